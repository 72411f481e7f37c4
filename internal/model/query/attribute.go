package query

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// Attribute returns the first of that name in a list, or nil.
func Attribute(list []*graph.Attribute, name string) *graph.Attribute {
	for _, a := range list {
		if a.Name() == name {
			return a
		}
	}
	return nil
}

// HasReference reports whether n takes an attribute from the caller of its function.
func HasReference(n *graph.Node) bool {
	return slices.ContainsFunc(n.Attrs(), func(a *graph.Attribute) bool { return a.Ref() != "" })
}

// Tensors returns those that an attribute of any kind holds, with sparse ones as dense.
func Tensors(a *graph.Attribute) []*graph.Tensor {
	tensors := slices.Clone(a.Tensors())
	if t := a.Tensor(); t != nil {
		tensors = append(tensors, t)
	}
	for _, sparse := range append(slices.Clone(a.SparseTensors()), a.SparseTensor()) {
		if sparse != nil {
			tensors = append(tensors, sparse.Dense())
		}
	}
	return tensors
}
