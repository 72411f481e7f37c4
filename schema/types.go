package schema

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	table "github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Allows reports whether t, whatever its shape, is among the parameter's Types.
func (p Param) Allows(t graph.Type) bool { return slices.ContainsFunc(p.Types, shapeless(t).Equal) }

func shapeless(t graph.Type) graph.Type {
	if t.Ranked, t.Shape = false, nil; t.Item != nil {
		t.Item = new(shapeless(*t.Item))
	}
	return t
}

func listTypes(set *table.TypeSet) (types []graph.Type) {
	add := func(elems table.Elems, kind graph.Kind, containers ...graph.Type) {
		for _, elem := range elems.List() {
			t := graph.Type{Kind: kind, Elem: elem}
			for _, outer := range slices.Backward(containers) {
				outer.Item = new(t)
				t = outer
			}
			types = append(types, t)
		}
	}
	sequence, optional := graph.Type{Kind: graph.SequenceKind}, graph.Type{Kind: graph.OptionalKind}
	intMap, stringMap := graph.Type{Kind: graph.MapKind, Elem: tensorvalue.Int64}, graph.Type{Kind: graph.MapKind, Elem: tensorvalue.String}
	add(set.Tensor, graph.TensorKind)
	add(set.Sparse, graph.SparseTensorKind)
	add(set.Sequence, graph.TensorKind, sequence)
	add(set.Optional, graph.TensorKind, optional)
	add(set.OptionalSequence, graph.TensorKind, optional, sequence)
	add(set.IntMap, graph.TensorKind, intMap)
	add(set.StringMap, graph.TensorKind, stringMap)
	add(set.IntMapSequence, graph.TensorKind, sequence, intMap)
	add(set.StringMapSequence, graph.TensorKind, sequence, stringMap)
	return types
}
