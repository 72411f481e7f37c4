package query

import (
	"hash/maphash"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// Unchanged reports whether n is what old, which may be nil, is in another clone of its model: the same operator and attributes,
// between the values of the same ids, with the same initializers and declared results. A node that has subgraphs never is.
func Unchanged(old, n *graph.Node) bool {
	return old != nil && len(n.Subgraphs()) == 0 && old.Op() == n.Op() && old.Domain() == n.Domain() && slices.Equal(old.Attrs(), n.Attrs()) &&
		slices.EqualFunc(old.Inputs(), n.Inputs(), sameOperand) && slices.EqualFunc(old.Outputs(), n.Outputs(), sameResult)
}

func sameOperand(old, v *graph.Value) bool {
	if old == nil || v == nil {
		return old == v
	}
	return old.ID() == v.ID() && old.Initializer() == v.Initializer() && old.IsInput() == v.IsInput()
}

func sameResult(old, v *graph.Value) bool {
	if old == nil || v == nil {
		return old == v
	}
	return old.ID() == v.ID() && old.IsOutput() == v.IsOutput() && old.Type().Equal(v.Type())
}

// HashAttribute adds an attribute's name, numbers and texts to a hash, but not its tensors or graphs.
func HashAttribute(h *maphash.Hash, a *graph.Attribute) {
	maphash.WriteComparable(h, [...]string{a.Name(), a.Text(), a.Ref()})
	maphash.WriteComparable(h, [...]int64{int64(a.Kind()), a.Int(), int64(math.Float32bits(a.Float())), int64(len(a.Ints()))})
	for _, x := range a.Ints() {
		maphash.WriteComparable(h, x)
	}
	for _, x := range a.Floats() {
		maphash.WriteComparable(h, math.Float32bits(x))
	}
	for _, text := range a.Texts() {
		maphash.WriteComparable(h, text)
	}
}
