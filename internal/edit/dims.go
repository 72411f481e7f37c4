package edit

import (
	"github.com/onnxtool/onnxtool/graph"
)

// DimsAt gives some dims of x as a vector. They are counted from the front.
func (b Builder) DimsAt(x *graph.Value, axes ...int) *graph.Value {
	if len(axes) == 0 {
		return b.Ints()
	}
	return b.Known(b.Op("Gather", b.Op("Shape", x), b.Ints(Int64s(axes)...)))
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
