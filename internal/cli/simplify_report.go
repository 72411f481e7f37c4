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
	type rule struct {
		Name string `json:"name"`
		Doc  string `json:"doc"`
	}
	var rules []rule
	table := &console.Table{}
	for _, r := range transform.SimplifyRules() {
		rules = append(rules, rule(r))
		table.Row(r.Name, r.Doc)
	}
	if a.json() {
		return a.writeJSON(struct {
			header
			Rules []rule `json:"rules"`
		}{newHeader(""), rules})
	}
	a.out.Table(table)
	return nil
}

// simplified is the JSON document of simplify.
type simplified struct {
	header
	Before   nodeCounts      `json:"before"`
	After    nodeCounts      `json:"after"`
	Rewrites []appliedRule   `json:"rewrites"`
	Declined []declinedNodes `json:"declined"`
	Frozen   int             `json:"frozen_inputs"`
	Hints    []string        `json:"hints"`
	Verified *compared       `json:"verified,omitempty"`
	Output   written         `json:"output"`
}

// nodeCounts covers subgraphs and functions too.
type nodeCounts struct {
	Total int            `json:"node_count"`
	ByOp  map[string]int `json:"op_counts"`
}

type appliedRule struct {
	Rule  string `json:"rule"`
	Count int    `json:"count"`
}

type declinedNodes struct {
	Rule   string   `json:"rule"`
	Reason string   `json:"reason"`
	Nodes  []string `json:"nodes"`
}

func newSimplified(path string, r *transform.SimplifyReport, verified *compared, output written) simplified {
	doc := simplified{
		header: newHeader(path), Before: nodeCounts{countNodes(r.Before), r.Before}, After: nodeCounts{countNodes(r.After), r.After},
		Rewrites: []appliedRule{}, Declined: []declinedNodes{},
		Frozen: r.Frozen, Hints: simplifyHints(r), Verified: verified, Output: output,
	}
	for _, applied := range r.Applied {
		doc.Rewrites = append(doc.Rewrites, appliedRule(applied))
	}
	for _, declined := range r.Declined {
		doc.Declined = append(doc.Declined, declinedNodes(declined))
	}
	return doc
}

func countNodes(byOp map[string]int) (total int) {
	for _, count := range byOp {
		total += count
	}
	return total
}

func simplifyHints(r *transform.SimplifyReport) []string {
	hints := []string{}
	if r.NeedsFreeze {
		hints = append(hints, "Some initializers are also inputs, which blocks folding. If no caller feeds them, add --freeze.")
	}
	if r.NeedsGrowth {
		hints = append(hints, "To fold the large results too, raise --max-growth.")
	}
	if r.NeedsData {
		hints = append(hints, "With its weights at hand, more of the model would fold; `onnxtool check` says why they cannot be read.")
	}
	return hints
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
	for _, hint := range simplifyHints(r) {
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
