package opset

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// number adds a scalar of the type of x.
func (s *site) number(x *graph.Value, value float64) *graph.Value {
	return s.Scalar(s.e.Elem(x), value)
}

// integer adds an int64 scalar.
func (s *site) integer(value int64) *graph.Value { return s.Const(tensorvalue.Scalar(value)) }

// scalar returns the one number that v holds, if that is known.
func (s *site) scalar(v *graph.Value) (float64, bool) {
	if value := s.e.Facts.Constant(v); value != nil && value.Len() == 1 {
		if list, err := value.Float64s(); err == nil {
			return list[0], true
		}
	}
	return 0, false
}

// as casts x, unless it has that type.
func (s *site) as(x *graph.Value, to tensorvalue.Type) *graph.Value {
	if s.e.Elem(x) == to {
		return x
	}
	return s.known(s.Cast(x, to))
}

// known returns a constant in place of a new value that is one.
func (s *site) known(v *graph.Value) *graph.Value {
	if value := s.e.Facts.Constant(v); value != nil {
		return s.Const(value)
	}
	return v
}

// dims gives some dims of x as a vector. They are counted from the front.
func (s *site) dims(x *graph.Value, axes ...int) *graph.Value {
	if len(axes) == 0 {
		return s.Ints()
	}
	return s.known(s.Op("Gather", s.Op("Shape", x), s.Ints(edit.Int64s(axes)...)))
}

// dim gives one dim of x as a scalar.
func (s *site) dim(x *graph.Value, axis int) *graph.Value {
	return s.known(s.Squeeze(s.dims(x, axis), 0))
}

// product gives the product of some dims of x, as a vector of one.
func (s *site) product(x *graph.Value, axes ...int) *graph.Value {
	if len(axes) == 0 {
		return s.Ints(1)
	}
	total := s.dims(x, axes[0])
	for _, axis := range axes[1:] {
		total = s.known(s.Op("Mul", total, s.dims(x, axis)))
	}
	return total
}

// size returns one dim of x, if it is a number.
func (s *site) size(x *graph.Value, axis int) (int64, bool) { return s.fact(x).Dim(axis).Int() }

// column returns the Reshape target that lays a vector along one axis of the first input.
func (s *site) column(axis int) []int64 {
	return append([]int64{-1}, slices.Repeat([]int64{1}, s.rank()-1-axis)...)
}

// spread lays out values, which hold some rows with an entry for each of axes,
// as rows with an entry for every dim. The others come from fill, which is laid out so.
func (s *site) spread(values, fill *graph.Value, rows int, axes []int) *graph.Value {
	rank := s.rank()
	picks := ops.Span(0, rows*rank)
	for row := range rows {
		for i, axis := range axes {
			picks[row*rank+axis] = rows*rank + row*len(axes) + i
		}
	}
	return s.known(s.Op("Gather", s.Concat(0, fill, values), s.Ints(edit.Int64s(picks)...)))
}

// indices gives 0, 1, ... for one dim of x.
func (s *site) indices(x *graph.Value, axis int) *graph.Value {
	size := s.dim(x, axis)
	return s.known(s.Op("Range", s.number(size, 0), size, s.number(size, 1)))
}
