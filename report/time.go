package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// maxSlowestShown is how many nodes, and how many modules, the report names.
const maxSlowestShown = 5

func microseconds(amount float64) string {
	return console.Duration((&epcompat.Time{Microseconds: amount}).Duration())
}

// timeWords gives the time with what it is, and what it is not.
func timeWords(r *epcompat.Report) string {
	t := r.Time
	switch {
	case t == nil:
		return "not known: " + r.Untimed
	case t.Live:
		return fmt.Sprintf("%s by Qualcomm's own estimate (predicted: %s); not measured on a chip", microseconds(t.Microseconds), microseconds(t.Predicted))
	}
	return "about " + microseconds(t.Microseconds) + ", a prediction of Qualcomm's estimate; not measured on a chip"
}

func chipWords(r *epcompat.Report) string {
	t := r.Time
	words := "for " + t.Chip
	if !t.Live && t.EPVersion != "" && t.EPVersion != r.Target.EPVersion {
		words += " with " + r.Target.EP + " " + t.EPVersion
	}
	if t.Borrowed {
		words += fmt.Sprintf(", as %s of its generation has no estimates", t.Asked)
	}
	return words
}

// leftOutWords names what a time does not count. It is empty if it counts all.
func leftOutWords(r *epcompat.Report) string {
	var words []string
	if count := r.CPUNodes(); count > 0 {
		words = append(words, console.Count(count, "node")+" on "+fallbackWords(r.Target))
	}
	if t := r.Time; len(t.Unpriced) > 0 && !t.Live {
		var names []string
		for _, n := range t.Unpriced {
			names = append(names, n.Op())
		}
		slices.Sort(names)
		words = append(words, fmt.Sprintf("%s with no price (%s)", console.Count(len(names), "node"), console.Some(slices.Compact(names))))
	}
	return strings.Join(words, ", and ")
}

func addTimeRows(table *console.Table, r *epcompat.Report) {
	if r.Time != nil || r.Untimed != "" {
		table.Row("Time", timeWords(r))
	}
	if r.Time == nil {
		return
	}
	table.Row("", chipWords(r))
	if words := leftOutWords(r); words != "" {
		table.Row("", "leaves out "+words)
	}
}

// slowestNodes returns the nodes that take time, the slowest first.
func slowestNodes(r *epcompat.Report) (nodes []*epcompat.Node) {
	for i := range r.Nodes {
		if r.Nodes[i].Microseconds != 0 {
			nodes = append(nodes, &r.Nodes[i])
		}
	}
	slices.SortStableFunc(nodes, func(a, b *epcompat.Node) int { return cmp.Compare(b.Microseconds, a.Microseconds) })
	return nodes
}

func partsWords(t *epcompat.Time) string {
	var words []string
	for i, part := range []float64{t.Compute, t.Copies, t.Spills, t.Overhead} {
		if part > 0 {
			words = append(words, console.Percent(part/t.Predicted)+" "+[]string{"operators", "copies in and out", "spills", "starting"}[i])
		}
	}
	return strings.Join(words, ", ")
}

func (p printer) printTime(r *epcompat.Report) {
	t := r.Time
	if t == nil {
		return
	}
	p.Printf("\n%s\n  %s\n", console.Bold("Where the time goes, as predicted"), partsWords(t))
	table := &console.Table{Indent: 2, Align: "rrl"}
	row := func(amount float64, kind, name string) {
		table.Row(microseconds(amount), console.Percent(amount/t.Predicted), kind, name)
	}
	if modules := r.SlowestModules(); len(modules) > 1 {
		for _, module := range modules[:min(len(modules), maxSlowestShown)] {
			row(module.Microseconds, "module", console.Shorten(module.Name, 60))
		}
	}
	nodes := slowestNodes(r)
	for _, n := range nodes[:min(len(nodes), maxSlowestShown)] {
		row(n.Microseconds, n.Node.Op(), strings.TrimSpace(n.Node.Path()+" "+console.Shorten(n.Node.Name(), 54)))
	}
	p.Table(table)
}

// nodeTimeWords is empty for a node that takes no time.
func nodeTimeWords(n epcompat.Node) string {
	switch {
	case n.Unpriced:
		return "no price"
	case n.Microseconds == 0:
		return ""
	}
	return microseconds(n.Microseconds)
}

func (p printer) printCliffs(r *epcompat.Report) {
	for i, c := range r.Cliffs {
		if i == 0 {
			p.Printf("\n%s\n", console.Bold("Cliffs (the provider takes these, but an equivalent is several times faster)"))
		}
		p.Paragraph(fmt.Sprintf("%3d. ", i+1), c.Message)
		p.Printf("     %s\n", console.Faint(fmt.Sprintf("%s; %s [%s]", console.Count(len(c.Nodes), "node"), whereWords(epcompat.Cause{Nodes: c.Nodes}), c.Code)))
		p.Paragraph("     Remedy: ", "try `onnxtool fit --faster`, which has the rule "+c.Rule)
	}
}
