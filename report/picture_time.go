package report

import (
	"cmp"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/view"
)

// The shares of the time that the slowest nodes take together, and those with the next slowest.
const slowestShare, slowShare = 0.5, 0.8

const mostSlowNodes = 10

// timeOverlay colours the nodes of a report that has a time by their share of it.
func timeOverlay(r *epcompat.Report) view.Overlay {
	t := r.Time
	o := view.Overlay{
		Name: "Time on " + r.Target.Label(), Verdict: "about " + microseconds(t.Microseconds),
		Marks: map[*graph.Node]view.Mark{}, Times: map[*graph.Node]float64{}, Copies: copiedValues(r.Boundaries),
		Legend: map[view.Class]string{
			view.Slowest: "The slowest, half of the time", view.Slow: "The next 30%", view.OnEP: "The rest",
			view.Unknown: "No price", view.ByDesign: "On " + fallbackWords(r.Target) + ", not counted", view.Removed: "No time of its own",
		},
		Figures: []view.Figure{
			{Value: console.Percent(t.Copies / t.Predicted), Label: "copies in and out"},
			{Value: console.Percent(t.Spills / t.Predicted), Label: "spills"},
			{Value: "not measured", Label: "predicts Qualcomm's estimate " + chipWords(r)},
		},
	}
	for _, n := range r.Nodes {
		if o.Marks[n.Node] = (view.Mark{Class: view.Removed, Text: "no time of its own"}); n.Placement == epcompat.OnCPU {
			o.Marks[n.Node] = view.Mark{Class: view.ByDesign, Text: placementWords(n) + ", not counted", Reason: n.Reason}
		}
	}
	for _, module := range r.SlowestModules() {
		o.Findings = append(o.Findings, view.Finding{Section: "Slowest modules", Message: shareOfTime(module.Microseconds, t), Detail: module.Name, Nodes: module.Nodes})
	}
	slower := 0.0
	for i, n := range slowestNodes(r) {
		mark := view.Mark{Class: view.OnEP, Text: shareOfTime(n.Microseconds, t)}
		if slower < slowestShare {
			mark.Class = view.Slowest
		} else if slower < slowShare {
			mark.Class = view.Slow
		}
		slower += n.Microseconds / t.Predicted
		if o.Marks[n.Node], o.Times[n.Node] = mark, n.Microseconds; i < mostSlowNodes {
			detail := n.Node.Op() + " " + cmp.Or(n.Node.Name(), n.Node.Path())
			o.Findings = append(o.Findings, view.Finding{Section: "Slowest nodes", Message: mark.Text, Detail: detail, Nodes: []*graph.Node{n.Node}})
		}
	}
	for _, n := range t.Unpriced {
		o.Marks[n] = view.Mark{Class: view.Unknown, Text: "no price, not counted"}
	}
	return o
}

func shareOfTime(amount float64, t *epcompat.Time) string {
	return microseconds(amount) + ", " + console.Percent(amount/t.Predicted) + " of the time"
}
