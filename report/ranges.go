package report

import (
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// printOutOfRange lists the values that do not fit, those that reach an output first.
func (p printer) printOutOfRange(r *epcompat.Report, all bool) {
	if len(r.OutOfRange) == 0 {
		if r.Measured {
			p.Printf("\nOn the samples, no value leaves the range of the target's numbers.\n")
		}
		return
	}
	var harmful, harmless []epcompat.OutOfRange
	for _, v := range r.OutOfRange {
		if v.ReachesOutput {
			harmful = append(harmful, v)
		} else {
			harmless = append(harmless, v)
		}
	}
	shown := slices.Concat(harmful, harmless)
	if !all {
		const harmlessShown = 3
		shown = slices.Concat(harmful[:min(len(harmful), maxCausesShown)], harmless[:min(len(harmless), harmlessShown)])
	}
	p.Printf("\n%s\n", console.Bold("Out of the range of float16, on the samples"))
	table := &console.Table{Indent: 2, Align: "llrl"}
	table.Header("value", "node", "size", "")
	for _, v := range shown {
		name, effect := console.Shorten(v.Value, 60), console.Faint("harmless")
		if v.Squares {
			name = "squares of " + name
		}
		if v.ReachesOutput {
			effect = console.Bad("reaches an output")
		}
		table.Row(name, v.Node.Path()+" "+v.Node.Op(), console.Size(v.Size), effect)
	}
	p.Table(table)
	if more := len(r.OutOfRange) - len(shown); more > 0 {
		p.Printf("  and %d more; %d of all %d reach an output; --nodes lists them\n", more, len(harmful), len(r.OutOfRange))
	}
}
