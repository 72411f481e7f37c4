package rules

import (
	"hash/maphash"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// shareNodes returns the rule that removes common subexpressions.
func shareNodes() *edit.Rule {
	seed, seen := maphash.MakeSeed(), map[uint64]*graph.Node{}
	return &edit.Rule{
		Name: "share-nodes",
		Doc:  "compute once what two nodes compute alike",
		Rewrite: func(s edit.Site) error {
			e, n := s.Editor, s.Node
			if !mayHaveTwin(n) {
				return nil
			}
			key := nodeHash(seed, n)
			twin := seen[key]
			if twin == nil || twin == n || twin.Removed() || !sameNode(twin, n) {
				seen[key] = n
				return nil
			}
			if isQuantization(n) {
				return errQuantized
			}
			kept, dropped := twin, n
			if e.Precedes(n, twin) {
				kept, dropped = n, twin
			}
			seen[key] = kept
			e.ReplaceNode(dropped, kept.Outputs()...)
			return nil
		},
	}
}

// mayHaveTwin is false for nodes that vary, or may: those of unknown operators and with subgraphs.
func mayHaveTwin(n *graph.Node) bool {
	for _, v := range n.Inputs() {
		if v != nil && len(v.Uses()) < 2 {
			return false
		}
	}
	// An Identity that is left hands out a graph output, and a second one is there for the same reason.
	return len(n.Subgraphs()) == 0 && !ops.IsRandom(n) && !n.Is("Identity") && schema.Of(n) != nil && n.Callee() == nil
}

// operands returns n's inputs, in a standard order if swapping them is exact.
func operands(n *graph.Node) []*graph.Value {
	a, b := n.Input(0), n.Input(1)
	if len(n.Inputs()) == 2 && a != nil && b != nil && a.ID() > b.ID() && ops.IsCommutative(n) {
		return []*graph.Value{b, a}
	}
	return n.Inputs()
}

func nodeHash(seed maphash.Seed, n *graph.Node) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	maphash.WriteComparable(&h, n.Graph())
	maphash.WriteComparable(&h, n.Op())
	maphash.WriteComparable(&h, len(n.Outputs()))
	for _, v := range operands(n) {
		maphash.WriteComparable(&h, v)
	}
	sum := h.Sum64()
	for _, a := range n.Attrs() { // added up, since their order does not matter
		h.Reset()
		query.HashAttribute(&h, a)
		if t := a.Tensor(); t != nil && t.ByteSize() <= smallBytes {
			_, _ = t.WriteTo(&h) // an unreadable one equals no other
		}
		sum += h.Sum64()
	}
	return sum
}

func sameNode(a, b *graph.Node) bool {
	present := func(x, y *graph.Value) bool { return (x == nil) == (y == nil) }
	if a.Graph() != b.Graph() || a.Op() != b.Op() || a.Domain() != b.Domain() || len(a.Attrs()) != len(b.Attrs()) ||
		!slices.Equal(operands(a), operands(b)) || !slices.EqualFunc(a.Outputs(), b.Outputs(), present) {
		return false
	}
	return !slices.ContainsFunc(a.Attrs(), func(x *graph.Attribute) bool { return !sameAttr(x, b.Attr(x.Name())) })
}

func sameAttr(a, b *graph.Attribute) bool {
	if a.Kind() != b.Kind() {
		return false
	}
	sameBits := func(x, y float32) bool { return math.Float32bits(x) == math.Float32bits(y) }
	switch a.Kind() {
	case graph.AttrInt, graph.AttrInts, graph.AttrString, graph.AttrStrings:
		return a.Int() == b.Int() && slices.Equal(a.Ints(), b.Ints()) && a.Text() == b.Text() && slices.Equal(a.Texts(), b.Texts())
	case graph.AttrFloat, graph.AttrFloats:
		return sameBits(a.Float(), b.Float()) && slices.EqualFunc(a.Floats(), b.Floats(), sameBits)
	case graph.AttrTensor:
		if a.Tensor() == nil || b.Tensor() == nil || a.Tensor().ByteSize() > smallBytes || b.Tensor().ByteSize() > smallBytes {
			return false
		}
		x, errX := a.Tensor().Value()
		y, errY := b.Tensor().Value()
		return errX == nil && errY == nil && x.Equal(y)
	default:
		return false
	}
}
