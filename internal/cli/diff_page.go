package cli

import (
	"io"
	"path/filepath"
	"slices"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/console"
	"github.com/onnxtool/onnxtool/internal/view"
)

// writeDiffPage draws both models on one page, the second on top.
func (a *app) writeDiffPage(page outputFlags, paths []string, first, second *graph.Model, result *diff.Result) (*written, error) {
	titles := []string{filepath.Base(paths[0]), filepath.Base(paths[1])}
	if titles[0] == titles[1] {
		titles = paths
	}
	before, after := diffOverlays(result)
	old, err := view.New(first, view.Options{Title: titles[0], Overlays: []view.Overlay{before}})
	if err != nil {
		return nil, err
	}
	current, err := view.New(second, view.Options{Title: titles[1], Overlays: []view.Overlay{after}})
	if err != nil {
		return nil, err
	}
	saved, err := a.writePicture(page, func(w io.Writer) error {
		return view.WritePage(w, titles[0]+" → "+titles[1], current, old)
	})
	return &saved, err
}

func diffOverlays(result *diff.Result) (before, after view.Overlay) {
	o := view.Overlay{
		Verdict: "equal", Tone: view.Good, Marks: map[*graph.Node]view.Mark{},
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
		o.Findings = append(o.Findings, view.Finding{
			Section: "Changes", Message: c.String(), Detail: string(c.Kind), Nodes: slices.Concat(c.A, c.B),
		})
	}
	for _, kind := range kinds {
		o.Figures = append(o.Figures, view.Figure{Value: console.Number(counts[kind]), Label: string(kind)})
	}
	before, after = o, o
	before.Name, after.Name = "Before", "After"
	return before, after
}

// markChange marks nodes as changed, or as alone if the other model has none like them.
func markChange(marks map[*graph.Node]view.Mark, result *diff.Result, nodes []*graph.Node, alone view.Mark) {
	for _, n := range nodes {
		if marks[n] = alone; result.Node(n) != nil {
			marks[n] = view.Mark{Class: view.Changed, Text: "changed"}
		}
	}
}
