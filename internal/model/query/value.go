// Package query answers the small questions about a model that many packages
// ask, and that package graph need not promise. It knows no operator.
package query

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
)

// HasInitializer reports whether v has a dense or a sparse initializer.
func HasInitializer(v *graph.Value) bool {
	return v.Initializer() != nil || v.SparseInitializer() != nil
}

// Stored returns the tensor that the file holds for v, or nil. It may be a mere
// default, and a sparse one is given as dense.
func Stored(v *graph.Value) *graph.Tensor {
	if sparse := v.SparseInitializer(); sparse != nil {
		return sparse.Dense()
	}
	if t := v.Initializer(); t != nil {
		return t
	}
	return v.Constant()
}

// IsSparse reports whether v is stored as a sparse tensor.
func IsSparse(v *graph.Value) bool {
	return v.SparseInitializer() != nil || v.Producer().Is("Constant") && v.Producer().Attr("sparse_value") != nil
}

// Names returns the name of each value.
func Names(values []*graph.Value) []string { return lists.Map(values, (*graph.Value).Name) }

// ShapesConflict reports whether two tensor types differ in rank or in a fixed dim.
func ShapesConflict(a, b graph.Type) bool {
	return a.Ranked && b.Ranked && !slices.EqualFunc(a.Shape, b.Shape, func(x, y graph.Dim) bool {
		first, fixed := x.Size()
		second, alsoFixed := y.Size()
		return !fixed || !alsoFixed || first == second
	})
}

// Ancestry returns the values that outputs depend on, with themselves, and the
// nodes that compute them. It does not look behind a value at which stop,
// which may be nil, is true.
func Ancestry(outputs []*graph.Value, stop func(*graph.Value) bool) (values map[*graph.Value]bool, nodes map[*graph.Node]bool) {
	values, nodes = map[*graph.Value]bool{}, map[*graph.Node]bool{}
	for pending := slices.Clone(outputs); len(pending) > 0; {
		v := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if v == nil || values[v] {
			continue
		}
		values[v] = true
		if n := v.Producer(); n != nil && !nodes[n] && (stop == nil || !stop(v)) {
			nodes[n] = true
			pending = append(pending, Reads(n)...)
		}
	}
	return values, nodes
}

// IsCaptured reports whether a node in a subgraph reads the value.
func IsCaptured(v *graph.Value) bool {
	return slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return use.Node.Graph() != v.Graph() })
}
