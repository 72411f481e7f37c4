package cure

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A site adds to the engine's what only cures need.
type site struct{ edit.Site }

// maxTable is the most elements of a constant or a temporary that a rewrite makes up.
const maxTable = 1 << 22

// ErrNotFixed is why a cure declines a node whose sizes it must know.
var ErrNotFixed = errors.New("it needs dims that are fixed and not 0")

var errTooLarge = errors.New("the equivalent would be too large")

// converted is As that converts a constant of any size in the file.
func (s site) converted(x *graph.Value, to tensorvalue.Type) *graph.Value {
	if s.Editor.Elem(x) == to {
		return x
	}
	return settled(s.Editor, s.Cast(x, to))
}

// replaceReshaped gives the node's output to y, in the shape of the input. A dim that is 0 at run time must not be taken for "as in y".
func (s site) replaceReshaped(y *graph.Value) error {
	const allowsZero = 14
	x, b := s.In(0), s.Builder
	_, restFixed := s.Sizes(x, 1)
	for axis, d := range s.Editor.Dims(x) {
		if _, fixed := s.Size(x, axis); fixed || axis == 0 && restFixed || edit.SameDim(d, s.Fact(y).Dim(axis)) {
			continue
		}
		if s.Opset() < allowsZero {
			return ErrNotFixed
		}
		b = s.With(graph.IntAttr("allowzero", 1))
	}
	return s.Replace(b.Op("Reshape", y, s.Shape(x)))
}

// planes keeps the first two axes of x, and merges the others into the last of so many. It needs no -1, which fails beside a dim of 0.
func (s site) planes(x *graph.Value, rank int) *graph.Value {
	area := s.Ints(1)
	if s.Editor.Rank(x) > 2 {
		area = s.Op("ReduceProd", s.DimsFrom(x, 2, s.Editor.Rank(x)))
	}
	return s.Op("Reshape", x, s.Concat(0, s.Ints(append([]int64{0}, column(0, rank-3)...)...), area))
}

// counting adds the constant 0, 1, ... with as many axes of size 1 after it.
func (s site) counting(elem tensorvalue.Type, size int64, after int) *graph.Value {
	return s.Table(elem, column(size, after), func(i int64) float64 { return float64(i) })
}

// column is the shape of a vector that broadcasts along an axis with so many after it.
func column(size int64, after int) []int64 {
	return append([]int64{size}, slices.Repeat([]int64{1}, after)...)
}

// timesMatrix multiplies each line of x along an axis by a matrix of fixed size.
func (s site) timesMatrix(x *graph.Value, axis int, matrix *graph.Value) *graph.Value {
	const highest = 4 // accelerators multiply nothing of a higher rank
	last := s.Editor.Rank(x) - 1
	x = s.Swap(x, axis, last)
	if _, restFixed := s.Sizes(x, 1); last < highest || !restFixed { // a Reshape takes a dim of 0 for a copy
		return s.Swap(s.Op("MatMul", x, matrix), axis, last)
	}
	y := s.Op("MatMul", s.OnAxis(last).Op("Flatten", x), matrix)
	return s.Swap(s.Op("Reshape", y, s.Concat(0, s.DimsFrom(x, 0, last), s.DimsFrom(matrix, 1, 2))), axis, last)
}
