package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
)

// readBy is query.Reads in a new list, without the omitted inputs.
func readBy(n *graph.Node) []*graph.Value {
	return slices.DeleteFunc(slices.Clone(query.Reads(n)), func(v *graph.Value) bool { return v == nil })
}

// constantOf returns the tensor that v holds in every run, without reading a stored one; or nil.
func constantOf(known *facts.Table, v *graph.Value) *graph.Tensor {
	if t := v.Constant(); t != nil {
		return t
	}
	if value := known.Constant(v); value != nil {
		return graph.NewTensor(value)
	}
	return nil
}

// knownNumbers returns the elements of a constant, or nil. V may be nil.
func knownNumbers(e *edit.Editor, v *graph.Value) []float64 { return ops.Numbers(e.Facts, v) }

// isSingle reports whether v is known to have one element.
func isSingle(e *edit.Editor, v *graph.Value) bool { return e.Facts.Of(v).Count().Is(1) }

// settled returns a node's result as a constant, however large, if its inputs are known; otherwise v itself.
func settled(e *edit.Editor, v *graph.Value) *graph.Value {
	n := v.Producer()
	if n == nil {
		return v
	}
	for i, input := range n.Inputs() {
		if t := constantOf(e.Facts, input); t != nil && input.Constant() == nil {
			e.SetInput(n, i, e.At(n).Tensor(t))
		}
	}
	if t, err := rules.Defer(e, n); err == nil {
		return e.At(n).Tensor(t)
	}
	return v
}

// replaceOutput lists v in place of the graph output old, under its name. The readers of old stay with it.
func replaceOutput(e *edit.Editor, old, v *graph.Value) {
	g, name := old.Graph(), old.Name()
	for i, output := range g.Outputs() {
		if output == old {
			g.SetOutput(i, v)
		}
	}
	old.Rename(e.Model.FreshName(name))
	v.Rename(name)
}
