package inspection

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/analysis/summary"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

func (p printer) printCostLines(c summary.Cost) {
	compute := console.Magnitude(c.CountedMACs) + " MACs"
	formula := formulaNote(c.MACs)
	if c.Uncounted > 0 {
		compute += ", not counting " + console.Count(c.Uncounted, "node") + " of unknown cost"
		formula = strings.Replace(formula, "(", "(with them: ", 1)
	}
	compute += formula
	if c.MACs.Known() || c.CountedMACs > 0 {
		p.summaryLine("Compute", compute)
	}
	if c.Peak > 0 {
		p.summaryLine("Memory", console.Bytes(c.Peak)+" of activations at the peak")
	}
	var sizes []string
	for _, name := range slices.Sorted(maps.Keys(c.Assumed)) {
		sizes = append(sizes, fmt.Sprintf("%s=%d", name, c.Assumed[name]))
	}
	if len(sizes) > 0 {
		p.summaryLine("Assuming", console.JoinUpTo(sizes, summaryItems)+" (set others with --dim or --shape)")
	}
}

// formulaNote gives an amount's formula, if it has a short one.
func formulaNote(amount summary.Amount) string {
	const formulaLen = 120
	formula := strings.ReplaceAll(amount.String(), " * ", "*")
	if amount.Known() && !amount.IsInt() && len(formula) <= formulaLen {
		return " (" + formula + ")"
	}
	return ""
}

func (p printer) printLoads(title string, loads []summary.Load, all bool) {
	const nameLen = 64
	if len(loads) == 0 || len(loads) == 1 && !all { // a lone one says nothing that the totals do not
		return
	}
	if !all {
		loads = loads[:min(len(loads), summaryLoads)]
	}
	p.Printf("\n%s\n", console.Bold(title))
	table := &console.Table{Indent: 2, Align: "rrr"}
	for _, l := range loads {
		what := strings.TrimSpace(l.ID + " " + l.Op + " " + console.Shorten(l.Name, nameLen))
		table.Row(console.Percent(l.Share), console.Magnitude(l.MACs)+" MACs", console.Magnitude(l.Parameters)+" parameters", what)
	}
	p.Table(table)
}
