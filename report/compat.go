package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// Compat writes where a model runs, and why not on the chip. Several reports give one table
// with a row for each target, unless o.All is set.
func Compat(w io.Writer, o Options, reports ...*epcompat.Report) error {
	return write(w, func(p printer) {
		p.versions = differInVersion(reports)
		if len(reports) > 1 && !o.All {
			p.printMatrix(o.model(), reports)
			return
		}
		p.printEach(reports, func(r *epcompat.Report) { p.printReport(o.model(), r, o.All) })
	})
}

// Node writes what becomes of one node of the model in each report, and why.
func Node(w io.Writer, n *graph.Node, reports ...*epcompat.Report) error {
	return write(w, func(p printer) {
		p.versions = differInVersion(reports)
		p.printEach(reports, func(r *epcompat.Report) { p.explainNode(r, n) })
		p.printReleases(reports...)
	})
}

func (p printer) printEach(reports []*epcompat.Report, one func(*epcompat.Report)) {
	for i, r := range reports {
		if i > 0 {
			p.Printf("\n")
		}
		one(r)
	}
}

// maxCausesShown keeps a report on one screen, unless all nodes are asked for.
const maxCausesShown = 8

func (p printer) printReport(path string, r *epcompat.Report, everything bool) {
	p.Printf("%s on %s: %s\n\n", path, p.label(r), styledVerdict(r))
	p.printFigures(r)
	p.printAlternatives(r)
	p.printCauses(r, "Causes", r.Causes, everything)
	p.printCauses(r, "Hazards (the provider takes these, then gets them wrong or fails)", r.Hazards, everything)
	p.printOutOfRange(r, everything)
	p.printTime(r)
	p.printCliffs(r)
	if everything {
		p.printPlacements(r)
		p.printBoundaries(r.Boundaries)
	}
	p.printDisagreements(r, everything)
	p.printMissedGates(r)
}

func (p printer) printMissedGates(r *epcompat.Report) {
	for _, missed := range r.GatesMissed {
		p.Printf("\n%s %s: %s\n", console.Bad("Gate missed on"), p.label(r), missed)
	}
}

func (p printer) printFigures(r *epcompat.Report) {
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
	addTimeRows(table, r)
	table.Row("Evidence", string(r.Evidence)+" ("+r.Target.Versions()+")")
	p.Table(table)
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

func (p printer) printCauses(r *epcompat.Report, title string, causes []epcompat.Cause, all bool) {
	if len(causes) == 0 {
		return
	}
	p.Printf("\n%s\n", console.Bold(title))
	for i, c := range causes {
		if i == maxCausesShown && !all {
			p.Printf("  and %d more; --nodes lists all\n", len(causes)-i)
			break
		}
		p.printCause(r, fmt.Sprintf("%3d. ", i+1), c)
	}
}

func (p printer) printCause(r *epcompat.Report, lead string, c epcompat.Cause) {
	message, indent := c.Message, strings.Repeat(" ", len(lead))
	switch {
	case c.Fatal:
		message = "FATAL: " + message
	case c.ByDesign:
		message = "by design: " + message
	}
	p.Paragraph(lead, message)
	details := slices.DeleteFunc([]string{costWords(r, c), whereWords(c)}, func(s string) bool { return s == "" })
	p.Printf("%s%s\n", indent, console.Faint(strings.TrimSpace(strings.Join(details, "; ")+" ["+c.Code+"]")))
	if c.Remedy != "" && !c.ByDesign {
		p.Paragraph(indent+"Remedy: ", c.Remedy)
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

func (p printer) printPlacements(r *epcompat.Report) {
	p.Printf("\n%s\n", console.Bold("Nodes"))
	table, titles := &console.Table{Indent: 2}, []string{"id", "op", "name", "runs on", ""}
	if r.Time != nil {
		table.Align, titles = "llllr", slices.Insert(titles, len(titles)-1, "time")
	}
	table.Header(titles...)
	for _, n := range r.Nodes {
		note := n.Reason
		if len(n.Becomes) > 0 {
			note = strings.TrimSuffix("becomes "+strings.Join(n.Becomes, ", ")+"; "+note, "; ")
		}
		cells := []any{n.Node.Path(), n.Node.Op(), console.Shorten(n.Node.Name(), 48), placementWords(n)}
		if r.Time != nil {
			cells = append(cells, nodeTimeWords(n))
		}
		table.Row(append(cells, note)...)
	}
	p.Table(table)
}

func (p printer) printBoundaries(boundaries []epcompat.Boundary) {
	if len(boundaries) == 0 {
		return
	}
	p.Printf("\n%s\n", console.Bold("Copies"))
	table := &console.Table{Indent: 2, Align: "lllr"}
	table.Header("tensor", "type", "to", "size")
	for _, b := range boundaries {
		size := "?"
		if b.Bytes >= 0 {
			size = console.Bytes(b.Bytes)
		}
		table.Row(console.Shorten(b.Name, 60), b.Type, b.To(), size)
	}
	p.Table(table)
}

func (p printer) explainNode(r *epcompat.Report, chosen *graph.Node) {
	at := slices.IndexFunc(r.Nodes, func(n epcompat.Node) bool { return n.Node == chosen })
	if at < 0 {
		return
	}
	n := r.Nodes[at]
	subject := nodeWords(chosen)
	if chosen.Name() != "" {
		subject += " (" + chosen.Op() + ")"
	}
	p.Printf("%s on %s: %s\n", subject, p.label(r), console.Bold(placementWords(n)))
	switch {
	case n.Placement == epcompat.Removed:
		p.Printf("  The runtime folds it to a constant, or drops it as redundant, before it asks a provider.\n")
	case len(n.Becomes) > 0:
		p.Printf("  The runtime turns it into %s.\n", strings.Join(n.Becomes, ", "))
	}
	if words := nodeTimeWords(n); r.Time != nil && words != "" {
		p.Printf("  Predicted time: %s, of %s in all.\n", words, microseconds(r.Time.Predicted))
	}
	if n.Reason != "" {
		p.Paragraph("  Refused: ", n.Reason)
	}
	unrelated := func(c epcompat.Cause) bool { return c.Origin != chosen && !slices.Contains(c.Nodes, chosen) }
	p.printCauses(r, "Causes", slices.DeleteFunc(slices.Clone(r.Causes), unrelated), true)
	p.printCauses(r, "Hazards", slices.DeleteFunc(slices.Clone(r.Hazards), unrelated), true)
}
