package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/transform"
)

// converted is the result of convert.
type converted struct {
	header
	Before    modelVersions              `json:"before"`
	After     modelVersions              `json:"after"`
	Opset     *transform.OpsetReport     `json:"opset,omitempty"`
	Precision *transform.PrecisionReport `json:"precision,omitempty"`
	delivered
}

type modelVersions struct {
	Opset     int `json:"opset"`
	IRVersion int `json:"ir_version"`
}

func versionsOf(m *graph.Model) modelVersions { return modelVersions{m.Opset(""), m.IRVersion()} }

func (a *app) reportBlockers(path string, blocked *transform.BlockedError) error {
	if err := a.writeJSON(struct {
		header
		Error    problem            `json:"error"`
		Blockers []transform.Remark `json:"blockers"`
	}{newHeader(path), problem{"blocked", blocked.Error()}, blocked.Blockers}); err != nil || a.json() {
		return cmp.Or[error](err, errNo)
	}
	a.out.Printf("%s to opset %d, so nothing was written:\n", console.Bad("Cannot convert"), blocked.Opset)
	a.printRemarks(blocked.Blockers)
	return errNo
}

func (a *app) printConverted(c *converted) {
	if c.Opset != nil {
		a.out.Printf("Opset %d to %d, IR version %d to %d.\n", c.Before.Opset, c.After.Opset, c.Before.IRVersion, c.After.IRVersion)
		a.printOpCounts("adapted", c.Opset.Adapted)
		a.printOpCounts("expanded", c.Opset.Expanded)
		if len(c.Opset.Inlined) > 0 {
			a.out.Printf("  inlined: %s\n", strings.Join(c.Opset.Inlined, ", "))
		}
	} else if c.Before != c.After {
		a.out.Printf("IR version %d to %d.\n", c.Before.IRVersion, c.After.IRVersion)
	}
	if c.Precision != nil {
		a.printPrecision(c.Precision)
	}
	a.printDelivered(c.delivered)
}

func (a *app) printOpCounts(title string, counts map[string]int) {
	var parts []string
	for _, op := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s %s", console.Number(counts[op]), op))
	}
	if len(parts) > 0 {
		a.out.Printf("  %s: %s\n", title, strings.Join(parts, ", "))
	}
}

func (a *app) printPrecision(p *transform.PrecisionReport) {
	a.out.Printf("Converted %s and %s to %s, with %s.\n",
		console.Count(p.Nodes, "node"), console.Count(p.Tensors, "tensor"), p.To, console.Count(p.Casts, "new Cast"))
	if p.Rescaled > 0 {
		a.out.Printf("Scaled %s by powers of two, so that those of the samples fit.\n", console.Count(p.Rescaled, "value"))
	}
	if len(p.Kept) > 0 {
		a.out.Printf("Not converted:\n")
		a.printRemarks(p.Kept)
	}
	if len(p.OutOfRange) == 0 {
		return
	}
	const shown = 10
	outcomes := map[string]string{
		"kept":    "not converted",
		"clamped": "a mask or an idle bound, clamped to the largest finite number",
		"raised":  "an epsilon, raised to the smallest number above zero",
	}
	a.out.Printf("%s of %s:\n", console.Caution("Out of the range"), p.To)
	table := &console.Table{Indent: 2, Align: "lrl"}
	for _, misfit := range p.OutOfRange[:min(shown, len(p.OutOfRange))] {
		fate := "would overflow: "
		if -1 < misfit.Extreme && misfit.Extreme < 1 {
			fate = "would vanish: "
		}
		table.Row(misfit.Tensor, fmt.Sprintf("%.3g", misfit.Extreme), fate+outcomes[misfit.Outcome])
	}
	a.out.Table(table)
	if more := len(p.OutOfRange) - shown; more > 0 {
		a.out.Printf("  and %d more, which --format json lists\n", more)
	}
}
