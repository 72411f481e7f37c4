package report

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/view"
)

// placementOverlay puts a report in the words of the compat command.
func placementOverlay(r *epcompat.Report) view.Overlay {
	o := view.Overlay{
		Name: r.Target.Label(), Verdict: verdictWords(r), Tone: view.Caution, Figures: placementFigures(r),
		Marks: make(map[*graph.Node]view.Mark, len(r.Nodes)),
		Legend: map[view.Class]string{
			view.OnEP: "On " + r.Target.EP, view.OnCPU: "On " + fallbackWords(r.Target), view.ByDesign: "On CPU by design",
			view.Fatal: "Stops the load", view.Unknown: "Unknown", view.Removed: "Removed by the runtime",
		},
	}
	switch r.Verdict() {
	case epcompat.Whole:
		o.Tone = view.Good
	case epcompat.WillNotLoad, epcompat.AllOnCPU:
		o.Tone = view.Bad
	}
	for _, n := range r.Nodes {
		o.Marks[n.Node] = placementMark(n)
	}
	if r.Loads != epcompat.No {
		o.Copies = copiedValues(r.Boundaries)
	}
	for _, c := range r.Causes {
		for _, n := range c.Nodes {
			if c.Fatal {
				o.Marks[n] = view.Mark{Class: view.Fatal, Text: "stops the load", Reason: c.Message}
			}
		}
		o.Findings = append(o.Findings, causeFinding(r, c, "Causes"))
	}
	for _, c := range r.Hazards {
		o.Findings = append(o.Findings, causeFinding(r, c, "Hazards"))
	}
	return o
}

func copiedValues(boundaries []epcompat.Boundary) map[*graph.Value]bool {
	copied := map[*graph.Value]bool{}
	for _, b := range boundaries {
		if b.Value != nil {
			copied[b.Value] = true
		}
	}
	return copied
}

func placementFigures(r *epcompat.Report) (figures []view.Figure) {
	add := func(value, label string) { figures = append(figures, view.Figure{Value: value, Label: label}) }
	if r.Loads != epcompat.No {
		coverage := r.Coverage()
		add(console.Percent(coverage.Nodes), "of the nodes on "+r.Target.EP)
		if coverage.MACsKnown {
			add(macsWords(coverage), "of the MACs on "+r.Target.EP)
		}
		if r.Compiles {
			count, noun, _ := strings.Cut(console.Count(r.Partitions, "partition"), " ")
			add(count, noun)
		}
		if len(r.Boundaries) > 0 {
			add(crossingWords(r.Boundaries), "copied to or from the CPU")
		}
		if inner := len(slices.DeleteFunc(slices.Clone(r.Boundaries), func(b epcompat.Boundary) bool { return b.Value != nil })); inner > 0 {
			add(console.Number(inner), "of them inside nodes, and not drawn")
		}
	}
	add(string(r.Evidence), r.Target.Versions())
	return figures
}

func placementMark(n epcompat.Node) view.Mark {
	mark := view.Mark{Class: view.Unknown, Text: placementWords(n), Reason: n.Reason, Becomes: strings.Join(n.Becomes, ", "), Partition: n.Partition}
	switch {
	case n.ByDesign:
		mark.Class = view.ByDesign
	case n.Placement == epcompat.OnEP:
		mark.Class = view.OnEP
	case n.Placement == epcompat.OnCPU:
		mark.Class = view.OnCPU
	case n.Placement == epcompat.Removed:
		mark.Class, mark.Reason = view.Removed, "the runtime folds it to a constant, or drops it as redundant"
	}
	return mark
}

func causeFinding(r *epcompat.Report, c epcompat.Cause, section string) view.Finding {
	f := view.Finding{Section: section, Tone: view.Caution, Message: c.Message, Remedy: c.Remedy, Origin: c.Origin, Nodes: slices.Concat(c.Nodes, c.Near)}
	details := []string{costWords(r, c), c.Code}
	f.Detail = strings.Join(slices.DeleteFunc(details, func(s string) bool { return s == "" }), " · ")
	switch {
	case c.Fatal:
		f.Tone, f.Message = view.Bad, "Fatal: "+c.Message
	case c.ByDesign:
		f.Tone, f.Message, f.Remedy = "", "By design: "+c.Message, ""
	}
	return f
}
