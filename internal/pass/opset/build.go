package opset

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// scalar returns the one number that v holds, if that is known.
func (s *site) scalar(v *graph.Value) (float64, bool) {
	if value := s.Editor.Facts.Constant(v); value != nil && value.Len() == 1 {
		if list, err := value.Float64s(); err == nil {
			return list[0], true
		}
	}
	return 0, false
}

// column returns the Reshape target that lays a vector along one axis of the first input.
func (s *site) column(axis int) []int64 {
	return append([]int64{-1}, slices.Repeat([]int64{1}, s.Rank()-1-axis)...)
}

// spread lays out values, which hold some rows with an entry for each of axes,
// as rows with an entry for every dim. The others come from fill, which is laid out so.
func (s *site) spread(values, fill *graph.Value, rows int, axes []int) *graph.Value {
	rank := s.Rank()
	picks := ops.Span(0, rows*rank)
	for row := range rows {
		for i, axis := range axes {
			picks[row*rank+axis] = rows*rank + row*len(axes) + i
		}
	}
	return s.Known(s.Op("Gather", s.Concat(0, fill, values), s.Ints(lists.Convert[int64](picks)...)))
}

// indices gives 0, 1, ... for one dim of x.
func (s *site) indices(x *graph.Value, axis int) *graph.Value {
	size := s.Dim(x, axis)
	return s.Known(s.Op("Range", s.Number(size, 0), size, s.Number(size, 1)))
}
