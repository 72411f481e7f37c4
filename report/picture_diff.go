package report

import (
	"io"
	"slices"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/view"
)

// DiffPage writes one HTML page that switches between the two models of a result, with the changes marked.
// With values, which are live.Comparison.Values, it opens on the first model, coloured by their error and with that
// plotted along it.
func DiffPage(w io.Writer, firstTitle, secondTitle string, first, second *graph.Model, result *diff.Result, values []diff.Culprit) error {
	before, after := diffOverlays(result)
	overlays := []view.Overlay{before}
	if len(values) > 0 {
		overlays = []view.Overlay{errorOverlay(values), before}
	}
	old, err := view.New(first, view.Options{Title: firstTitle, Overlays: overlays, Twin: result.Node})
	if err != nil {
		return err
	}
	current, err := view.New(second, view.Options{Title: secondTitle, Overlays: []view.Overlay{after}, Twin: result.Node})
	if err != nil {
		return err
	}
	pictures := []*view.Picture{current, old}
	if len(values) > 0 {
		slices.Reverse(pictures)
	}
	return view.WritePage(w, firstTitle+" → "+secondTitle, pictures...)
}

func diffOverlays(result *diff.Result) (before, after view.Overlay) {
	o := view.Overlay{
		Verdict: "equal", Tone: view.Good, Marks: map[*graph.Node]view.Mark{}, Ports: map[*graph.Value]view.Mark{},
		Legend: map[view.Class]string{view.Plain: "Unchanged", view.Changed: "Changed", view.Added: "Added", view.Deleted: "Removed"},
	}
	if !result.Equal() {
		o.Verdict, o.Tone = console.Count(len(result.Changes), "change"), view.Caution
	}
	var kinds []diff.Kind
	counts := map[diff.Kind]int{}
	for _, c := range result.Changes {
		if counts[c.Kind]++; counts[c.Kind] == 1 {
			kinds = append(kinds, c.Kind)
		}
		markChange(o.Marks, result, c.A, view.Mark{Class: view.Deleted, Text: "removed"})
		markChange(o.Marks, result, c.B, view.Mark{Class: view.Added, Text: "added"})
		markPorts(o.Ports, c)
		o.Findings = append(o.Findings, view.Finding{
			Section: "Changes", Message: c.String(), Detail: string(c.Kind),
			Nodes: slices.Concat(c.A, c.B), Ports: []*graph.Value{c.ValueA, c.ValueB},
		})
	}
	for _, kind := range kinds {
		o.Figures = append(o.Figures, view.Figure{Value: console.Number(counts[kind]), Label: string(kind)})
	}
	before, after = o, o
	before.Name, after.Name = "Before", "After"
	return before, after
}

func markPorts(marks map[*graph.Value]view.Mark, c diff.Change) {
	switch {
	case c.ValueA != nil && c.ValueB != nil:
		changed := view.Mark{Class: view.Changed, Text: "changed"}
		marks[c.ValueA], marks[c.ValueB] = changed, changed
	case c.ValueA != nil:
		marks[c.ValueA] = view.Mark{Class: view.Deleted, Text: "removed"}
	case c.ValueB != nil:
		marks[c.ValueB] = view.Mark{Class: view.Added, Text: "added"}
	}
}

// markChange marks nodes as changed, or as alone if the other model has none like them.
func markChange(marks map[*graph.Node]view.Mark, result *diff.Result, nodes []*graph.Node, alone view.Mark) {
	for _, n := range nodes {
		if marks[n] = alone; result.Node(n) != nil {
			marks[n] = view.Mark{Class: view.Changed, Text: "changed"}
		}
	}
}
