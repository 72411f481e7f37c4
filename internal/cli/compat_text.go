package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/console"
)

// maxCausesShown keeps a report on one screen, unless all nodes are asked for.
const maxCausesShown = 8

func (a *app) printReport(path string, r *epcompat.Report, everything bool) {
	a.out.Printf("%s on %s: %s\n\n", path, targetWords(r.Target), styledVerdict(r))
	a.printFigures(r)
	a.printCauses(r, "Causes", r.Causes, everything)
	a.printCauses(r, "Hazards (the provider takes these, then gets them wrong or fails)", r.Hazards, everything)
	if everything {
		a.printPlacements(r)
		a.printBoundaries(r.Boundaries)
	}
	a.printDisagreements(r, everything)
	a.printMissedGates(r)
}

func (a *app) printMissedGates(r *epcompat.Report) {
	for _, missed := range r.GatesMissed {
		a.out.Printf("\n%s %s: %s\n", console.Bad("Gate missed on"), targetWords(r.Target), missed)
	}
}

func (a *app) printFigures(r *epcompat.Report) {
	table := &console.Table{Indent: 2}
	if r.Loads != epcompat.No {
		coverage := r.Coverage()
		shares := console.Percent(coverage.Nodes) + " of the nodes"
		if coverage.MACsKnown {
			shares += ", " + macsWords(coverage) + " of the MACs"
		}
		table.Row("Coverage", shares)
		table.Row("Nodes", placementCounts(r))
		if r.Compiles {
			table.Row("Partitions", r.Partitions)
		}
		if len(r.Boundaries) > 0 {
			table.Row("Copies", crossingWords(r.Boundaries)+" to or from the CPU")
		}
	}
	table.Row("Evidence", string(r.Evidence)+" ("+versionWords(r.Target)+")")
	a.out.Table(table)
}

func placementCounts(r *epcompat.Report) string {
	counts, byDesign := map[epcompat.Placement]int{}, 0
	for _, n := range r.Nodes {
		if n.ByDesign {
			byDesign++
		} else {
			counts[n.Placement]++
		}
	}
	words := []string{console.Number(counts[epcompat.OnEP]) + " on " + r.Target.EP}
	add := func(count int, where string) {
		if count > 0 {
			words = append(words, console.Number(count)+" "+where)
		}
	}
	add(counts[epcompat.OnCPU], "on "+fallbackWords(r.Target))
	add(byDesign, "on CPU by design")
	add(counts[epcompat.Unknown], "unknown")
	add(counts[epcompat.Removed], "removed by the runtime")
	return strings.Join(words, ", ")
}

func (a *app) printCauses(r *epcompat.Report, title string, causes []epcompat.Cause, all bool) {
	if len(causes) == 0 {
		return
	}
	a.out.Printf("\n%s\n", console.Bold(title))
	for i, c := range causes {
		if i == maxCausesShown && !all {
			a.out.Printf("  and %d more; --nodes lists all\n", len(causes)-i)
			break
		}
		a.printCause(r, fmt.Sprintf("%3d. ", i+1), c)
	}
}

func (a *app) printCause(r *epcompat.Report, lead string, c epcompat.Cause) {
	message, indent := c.Message, strings.Repeat(" ", len(lead))
	switch {
	case c.Fatal:
		message = "FATAL: " + message
	case c.ByDesign:
		message = "by design: " + message
	}
	a.out.Paragraph(lead, message)
	details := slices.DeleteFunc([]string{costWords(r, c), whereWords(c)}, func(s string) bool { return s == "" })
	a.out.Printf("%s%s\n", indent, console.Faint(strings.TrimSpace(strings.Join(details, "; ")+" ["+c.Code+"]")))
	if c.Remedy != "" && !c.ByDesign {
		a.out.Paragraph(indent+"Remedy: ", c.Remedy)
	}
}

func placementWords(n epcompat.Node) string {
	switch {
	case n.EP == "" || n.Placement == epcompat.Unknown:
		return string(n.Placement)
	case n.Partition > 0:
		return fmt.Sprintf("%s, partition %d", n.EP, n.Partition)
	}
	return n.EP
}

func (a *app) printPlacements(r *epcompat.Report) {
	a.out.Printf("\n%s\n", console.Bold("Nodes"))
	table := &console.Table{Indent: 2}
	table.Header("id", "op", "name", "runs on", "")
	for _, n := range r.Nodes {
		note := n.Reason
		if len(n.Becomes) > 0 {
			note = strings.TrimSuffix("becomes "+strings.Join(n.Becomes, ", ")+"; "+note, "; ")
		}
		table.Row(n.Node.Path(), n.Node.Op(), console.Shorten(n.Node.Name(), 48), placementWords(n), note)
	}
	a.out.Table(table)
}

func (a *app) printBoundaries(boundaries []epcompat.Boundary) {
	if len(boundaries) == 0 {
		return
	}
	a.out.Printf("\n%s\n", console.Bold("Copies"))
	table := &console.Table{Indent: 2, Align: "lllr"}
	table.Header("tensor", "type", "to", "size")
	for _, b := range boundaries {
		size := "?"
		if b.Bytes >= 0 {
			size = console.Bytes(b.Bytes)
		}
		table.Row(console.Shorten(b.Name, 60), b.Type, b.To(), size)
	}
	a.out.Table(table)
}

func (a *app) explainNode(r *epcompat.Report, chosen *graph.Node) {
	at := slices.IndexFunc(r.Nodes, func(n epcompat.Node) bool { return n.Node == chosen })
	if at < 0 {
		return
	}
	n := r.Nodes[at]
	subject := nodeWords(chosen)
	if chosen.Name() != "" {
		subject += " (" + chosen.Op() + ")"
	}
	a.out.Printf("%s on %s: %s\n", subject, targetWords(r.Target), console.Bold(placementWords(n)))
	switch {
	case n.Placement == epcompat.Removed:
		a.out.Printf("  The runtime folds it to a constant, or drops it as redundant, before it asks a provider.\n")
	case len(n.Becomes) > 0:
		a.out.Printf("  The runtime turns it into %s.\n", strings.Join(n.Becomes, ", "))
	}
	if n.Reason != "" {
		a.out.Paragraph("  Refused: ", n.Reason)
	}
	unrelated := func(c epcompat.Cause) bool { return c.Origin != chosen && !slices.Contains(c.Nodes, chosen) }
	a.printCauses(r, "Causes", slices.DeleteFunc(slices.Clone(r.Causes), unrelated), true)
	a.printCauses(r, "Hazards", slices.DeleteFunc(slices.Clone(r.Hazards), unrelated), true)
}
