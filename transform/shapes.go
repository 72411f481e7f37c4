package transform

import (
	"iter"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// ShapeOptions are the sizes for FixShapes.
type ShapeOptions struct {
	Dims   map[string]int64   // sizes for named dims
	Shapes map[string][]int64 // shapes for inputs
}

// FixShapes gives sizes to the inputs. The outputs and the stored shapes follow.
// If CheckShapes refuses the sizes, m is unchanged.
func FixShapes(m *graph.Model, o ShapeOptions) error {
	if err := CheckShapes(m, o); err != nil {
		return err
	}
	return pin(m, o)
}

func pin(m *graph.Model, o ShapeOptions) error {
	e, err := edit.New(m, facts.Options{Dims: o.Dims, Shapes: o.Shapes, Proven: true})
	if err == nil {
		e.Pin()
	}
	return err
}

// StoreShapes writes the inferred type of each computed value into the model,
// in place of any stored one, and returns how many values have one now.
func StoreShapes(m *graph.Model) (count int, err error) {
	e, err := newEditor(m)
	if err != nil {
		return 0, err
	}
	disputed := e.Facts.Disputed()
	for g := range m.Graphs() {
		if g.Function() != nil && m.IRVersion() < 10 { // functions have no place for them
			continue
		}
		for v := range g.Values() {
			if v.Producer() == nil || disputed[v] {
				continue
			}
			if t := restated(v.Type(), e.Facts.TypeOf(v), v.IsOutput()); isTyped(t) {
				v.SetType(t)
				count++
			}
		}
	}
	return count, nil
}

// restated is the inferred type, with the declared one where that is silent.
// With keepNames, a declared name gives way only to a number.
func restated(declared, inferred graph.Type, keepNames bool) graph.Type {
	if !isTyped(inferred) || !inferred.Ranked && isTyped(declared) {
		return declared
	}
	inferred.Shape = slices.Clone(inferred.Shape)
	for i, d := range inferred.Shape {
		if _, fixed := d.Size(); !fixed && len(declared.Shape) == len(inferred.Shape) && (d.Name() == "" || keepNames && declared.Shape[i].Name() != "") {
			inferred.Shape[i] = declared.Shape[i]
		}
	}
	return inferred
}

// StripShapes removes the stored types of all values but inputs and outputs, and returns how many there were.
func StripShapes(m *graph.Model) (count int) {
	for g := range m.Graphs() {
		before := len(g.Declarations())
		g.ClearValueInfo()
		count += before - len(g.Declarations())
	}
	return count
}

// conflicts reports whether no value can have both types.
func conflicts(a, b graph.Type) bool {
	switch {
	case !isTyped(a) || !isTyped(b):
		return false
	case a.Kind != b.Kind || a.Elem != b.Elem:
		return true
	case a.Item != nil && b.Item != nil:
		return conflicts(*a.Item, *b.Item)
	}
	return query.ShapesConflict(a, b)
}

// dimNames returns the set of names in the values' declared shapes, without placeholders.
func dimNames(values iter.Seq[*graph.Value]) map[string]bool {
	names := map[string]bool{}
	for v := range values {
		for _, d := range v.Type().Shape {
			if query.DimName(d) != "" {
				names[d.Name()] = true
			}
		}
	}
	return names
}

func isTyped(t graph.Type) bool {
	return t.Kind != graph.UnknownKind && (t.Kind != graph.TensorKind || t.Elem.Valid())
}
