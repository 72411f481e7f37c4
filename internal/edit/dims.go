package edit

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
)

// DimsAt gives some dims of x as a vector. They are counted from the front.
func (b Builder) DimsAt(x *graph.Value, axes ...int) *graph.Value {
	if len(axes) == 0 {
		return b.Ints()
	}
	return b.Known(b.Op("Gather", b.Op("Shape", x), b.Ints(lists.Convert[int64](axes)...)))
}

// Dim gives one dim of x as a scalar.
func (b Builder) Dim(x *graph.Value, axis int) *graph.Value {
	return b.Known(b.Squeeze(b.DimsAt(x, axis), 0))
}

// Count gives the product of some dims of x, as a vector of one.
func (b Builder) Count(x *graph.Value, axes ...int) *graph.Value {
	if len(axes) == 0 {
		return b.Ints(1)
	}
	total := b.DimsAt(x, axes[0])
	for _, axis := range axes[1:] {
		total = b.Known(b.Op("Mul", total, b.DimsAt(x, axis)))
	}
	return total
}

// Size returns one dim of x, and whether it is fixed and not 0.
func (b Builder) Size(x *graph.Value, axis int) (int64, bool) {
	size, fixed := b.Fact(x).Dim(axis).Int()
	return size, fixed && size > 0
}

// Sizes returns the dims of x from an axis on, and whether all are fixed and not 0.
func (b Builder) Sizes(x *graph.Value, from int) ([]int64, bool) {
	if b.Editor.Rank(x) < from {
		return nil, false
	}
	dims, fixed := sym.Static(b.Editor.Dims(x)[from:])
	return dims, fixed && !slices.Contains(dims, 0)
}

// DimsFrom gives the dims of x from first up to but not including end, as a vector.
func (b Builder) DimsFrom(x *graph.Value, first, end int) *graph.Value {
	if dims, fixed := sym.Static(b.Editor.Dims(x)[first:end]); fixed {
		return b.Ints(dims...)
	}
	return b.Cut(b.Op("Shape", x), 0, int64(first), int64(end))
}

// Shape gives all the dims of x, whose rank must be known.
func (b Builder) Shape(x *graph.Value) *graph.Value { return b.DimsFrom(x, 0, b.Editor.Rank(x)) }
