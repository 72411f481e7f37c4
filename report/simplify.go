package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/transform"
)

// Simplify writes which operators have gone, by which rules, and what was declined.
func Simplify(w io.Writer, r *transform.SimplifyReport) error {
	return write(w, func(p printer) { p.printSimplified(r) })
}

func (p printer) printSimplified(r *transform.SimplifyReport) {
	before, after := r.NodeCounts()
	if before == after && len(r.Applied) == 0 {
		p.Printf("%s: %s.\n", console.Bold("Nothing to simplify"), console.Count(after, "node"))
	} else {
		p.Printf("%s: %s to %s.\n", console.Bold("Simplified"), console.Count(before, "node"), console.Number(after))
		p.printOpChanges(r.Before, r.After)
	}
	if r.Frozen > 0 {
		p.Printf("\nFroze %s.\n", console.Count(r.Frozen, "initializer"))
	}
	if len(r.Applied) > 0 {
		var uses []string
		for _, applied := range r.Applied {
			uses = append(uses, applied.Rule+" ×"+console.Number(applied.Count))
		}
		p.Printf("\n")
		p.Paragraph("Applied: ", strings.Join(uses, ", "))
	}
	if len(r.Declined) > 0 {
		p.Printf("\nDeclined:\n")
	}
	for _, d := range r.Declined {
		p.Paragraph("  "+d.Rule+" ", fmt.Sprintf("at %s: %s", console.Some(d.Nodes), d.Reason))
	}
	p.Printf("\n")
	for _, hint := range r.Hints() {
		p.Paragraph("", hint)
	}
}

// printOpChanges lists the operators whose number changed, the most reduced first.
func (p printer) printOpChanges(before, after map[string]int) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	ops := slices.SortedFunc(maps.Keys(all), func(x, y string) int {
		return cmp.Or(cmp.Compare(after[x]-before[x], after[y]-before[y]), cmp.Compare(x, y))
	})
	table, same := &console.Table{Indent: 2, Align: "lrr"}, 0
	table.Header("Op", "Before", "After")
	for _, op := range ops {
		if before[op] == after[op] {
			same += after[op]
		} else {
			table.Row(op, console.Number(before[op]), console.Number(after[op]))
		}
	}
	if same > 0 {
		table.Row(console.Faint("unchanged"), console.Number(same), console.Number(same))
	}
	p.Printf("\n")
	p.Table(table)
}
