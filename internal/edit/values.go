package edit

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Fact returns what is known of v, which may be nil.
func (b Builder) Fact(v *graph.Value) *shape.Fact { return b.Editor.Facts.Of(v) }

// Number adds a scalar of the type of x.
func (b Builder) Number(x *graph.Value, value float64) *graph.Value {
	return b.Scalar(b.Editor.Elem(x), value)
}

// Integer adds an int64 scalar.
func (b Builder) Integer(value int64) *graph.Value { return b.Const(tensorvalue.Scalar(value)) }

// Known returns a constant in place of a new value that inference has computed.
func (b Builder) Known(v *graph.Value) *graph.Value {
	if value := b.Editor.Facts.Constant(v); value != nil {
		return b.Const(value)
	}
	return v
}

// As casts x, unless it has that type.
func (b Builder) As(x *graph.Value, to tensorvalue.Type) *graph.Value {
	if b.Editor.Elem(x) == to {
		return x
	}
	return b.Known(b.Cast(x, to))
}

// By applies an operator to x and a number.
func (b Builder) By(op string, x *graph.Value, value float64) *graph.Value {
	if op == "Mul" && value == 1 {
		return x
	}
	return b.Op(op, x, b.Number(x, value))
}

// Chain combines the values that are not nil, from left to right.
func (b Builder) Chain(op string, values ...*graph.Value) (y *graph.Value) {
	for _, v := range values {
		switch {
		case y == nil:
			y = v
		case v != nil:
			y = b.Op(op, y, v)
		}
	}
	return y
}

// Wide gives 16-bit floats as float32, for sums that may pass their range on the way to a result within it.
func (b Builder) Wide(x *graph.Value) *graph.Value {
	if elem := b.Editor.Elem(x); elem.IsFloat() && elem.Bits() < 32 {
		return b.Cast(x, tensorvalue.Float32)
	}
	return x
}
