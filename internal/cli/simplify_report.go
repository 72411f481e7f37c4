package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/console"
	"github.com/onnxtool/onnxtool/transform"
)

func (a *app) listSimplifyRules() error {
	table := &console.Table{}
	for _, r := range transform.SimplifyRules() {
		table.Row(r.Name, r.Doc)
	}
	if a.json() {
		return a.writeJSON(struct {
			header
			Rules []transform.Rule `json:"rules"`
		}{newHeader(""), transform.SimplifyRules()})
	}
	a.out.Table(table)
	return nil
}

func countNodes(byOp map[string]int) (total int) {
	for _, count := range byOp {
		total += count
	}
	return total
}

func (a *app) printSimplified(r *transform.SimplifyReport) {
	before, after := countNodes(r.Before), countNodes(r.After)
	if before == after && len(r.Applied) == 0 {
		a.out.Printf("%s: %s.\n", console.Bold("Nothing to simplify"), console.Count(after, "node"))
	} else {
		a.out.Printf("%s: %s to %s.\n", console.Bold("Simplified"), console.Count(before, "node"), console.Number(after))
		a.printOpChanges(r.Before, r.After)
	}
	if r.Frozen > 0 {
		a.out.Printf("\nFroze %s.\n", console.Count(r.Frozen, "initializer"))
	}
	if len(r.Applied) > 0 {
		var uses []string
		for _, applied := range r.Applied {
			uses = append(uses, applied.Rule+" ×"+console.Number(applied.Count))
		}
		a.out.Printf("\n")
		a.out.Paragraph("Applied: ", strings.Join(uses, ", "))
	}
	if len(r.Declined) > 0 {
		a.out.Printf("\nDeclined:\n")
	}
	for _, d := range r.Declined {
		a.out.Paragraph("  "+d.Rule+" ", fmt.Sprintf("at %s: %s", someNodes(d.Nodes), d.Reason))
	}
	a.out.Printf("\n")
	for _, hint := range r.Hints() {
		a.out.Paragraph("", hint)
	}
}

// printOpChanges lists the operators whose number changed, the most reduced first.
func (a *app) printOpChanges(before, after map[string]int) {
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
	a.out.Printf("\n")
	a.out.Table(table)
}
