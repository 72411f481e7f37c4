package opset

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// whereByGather picks each element from both operands laid end to end. A sum of products
// would be shorter, but it turns the infinity that is not picked into NaN.
func whereByGather(s *site) error {
	a, b := s.In(1), s.In(2)
	if s.Editor.Rank(a) < 0 || s.Editor.Rank(b) < 0 {
		return edit.ErrNoRank
	}
	first := s.Reshape(a, -1)
	inA, inB := s.positions(a), s.Op("Add", s.positions(b), s.Dim(first, 0))
	picks := s.Op("Add", inB, s.Op("Mul", s.Cast(s.In(0), tensorvalue.Int64), s.Op("Sub", inA, inB)))
	return s.replace(s.Op("Gather", s.Concat(0, first, s.Reshape(b, -1)), picks))
}

// positions gives the place of each element of x in row-major order.
func (s *site) positions(x *graph.Value) *graph.Value {
	places := s.Integer(0)
	for axis := range s.Editor.Rank(x) {
		size := s.Dim(x, axis)
		if axis == 0 {
			places = s.count(size)
		} else {
			places = s.Op("Add", s.Unsqueeze(s.Op("Mul", places, size), axis), s.count(size))
		}
	}
	return places
}

// branchesOfOneShape refuses an If whose branches surely differ in shape, which older inference rejects.
func branchesOfOneShape(s *site) error {
	then, otherwise := ops.Branch(s.Node, true), ops.Branch(s.Node, false)
	if then != nil && otherwise != nil && !slices.EqualFunc(then.Outputs(), otherwise.Outputs(), func(a, b *graph.Value) bool {
		return !s.Fact(a).ConflictsInShape(s.Fact(b))
	}) {
		return s.needs("a result whose shape depends on the branch")
	}
	return nil
}
