package edit

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// Pin writes the dims and shapes of the editor's options into the model's
// inputs, and gives the outputs the sizes that follow from them.
func (e *Editor) Pin() {
	if len(e.Facts.Options().Dims)+len(e.Facts.Options().Shapes) == 0 {
		return
	}
	g, disputed := e.Model.Graph(), e.Facts.Disputed()
	for _, v := range slices.Concat(g.Inputs(), g.Outputs()) {
		if pinned, changed := e.withInferredSizes(v); changed && !disputed[v] {
			v.SetType(pinned)
		}
	}
	for g := range g.Graphs() {
		for v := range g.Values() {
			if bound, changed := withSizes(v.Type(), e.Facts.Options().Dims); changed {
				v.SetType(bound)
			}
		}
	}
	e.RefreshTypes()
}

// withInferredSizes returns v's declared type with every size that the facts have as a number.
func (e *Editor) withInferredSizes(v *graph.Value) (t graph.Type, changed bool) {
	declared, inferred := v.Type(), e.Facts.Of(v).Type()
	if declared.Kind != graph.TensorKind || !inferred.Ranked {
		return declared, false
	}
	t = declared
	if t.Ranked, t.Shape = true, slices.Clone(t.Shape); !declared.Ranked || len(t.Shape) != len(inferred.Shape) {
		t.Shape = make([]graph.Dim, len(inferred.Shape))
	}
	for i, d := range inferred.Shape {
		if _, fixed := d.Size(); fixed {
			t.Shape[i] = d
		}
	}
	return t, !t.Equal(declared)
}

func withSizes(declared graph.Type, sizes map[string]int64) (t graph.Type, changed bool) {
	t = declared
	t.Shape = slices.Clone(t.Shape)
	for i, d := range t.Shape {
		if size, ok := sizes[query.DimName(d)]; ok {
			t.Shape[i], changed = graph.Fixed(size), true
		}
	}
	return t, changed
}

// RefreshTypes withdraws each entry of value_info that the facts contradict. A
// runtime would believe it, or refuse the model once it can see the conflict.
// Entries for values that do not exist go too, and a subgraph's output that has
// become an initializer takes the type of its tensor.
func (e *Editor) RefreshTypes() {
	for g := range e.Model.Graph().Graphs() {
		for _, d := range g.Declarations() {
			if v := d.Value; !v.IsOutput() && (!v.IsDefined() || v.Producer() != nil && e.contradicts(v, d.Type)) {
				v.SetType(graph.Type{})
			}
		}
		for _, v := range g.Outputs() {
			if g.Owner() != nil && v.Initializer() != nil && !v.IsInput() && e.contradicts(v, v.Type()) {
				v.SetType(e.Facts.Of(v).Type())
			}
		}
	}
}

func (e *Editor) contradicts(v *graph.Value, declared graph.Type) bool {
	f := e.Facts.Of(v)
	switch {
	case declared.Kind != graph.TensorKind || f.Kind != graph.TensorKind:
		return false
	case f.Elem.Valid() && f.Elem != declared.Elem:
		return true
	case !f.Ranked || !declared.Ranked:
		return false
	case len(declared.Shape) != f.Rank():
		return true
	}
	for i, d := range declared.Shape {
		size, fixed := d.Size()
		if inferred := f.Dims[i]; fixed && !inferred.Is(size) && e.Facts.Resolved(inferred) {
			return true
		}
	}
	return false
}
