// Package lower holds the formulas by which both the opset converter and the
// cures write an operator as simpler ones. Each computes in the type of x.
//
// They are for a model that a user keeps. Package ops has ONNX's own bodies,
// which the replay needs node for node, with their overflows.
package lower

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Gelu is written as exporters write it, so that runtimes fuse it again.
func Gelu(b edit.Builder, x *graph.Value, approximate string) *graph.Value {
	var gate *graph.Value
	if approximate == "tanh" {
		cubic := b.Op("Add", x, b.By("Mul", b.By("Pow", x, 3), 0.044715))
		gate = b.Op("Tanh", b.By("Mul", cubic, math.Sqrt(2/math.Pi)))
	} else {
		gate = b.Op("Erf", b.By("Div", x, math.Sqrt2))
	}
	return b.Op("Mul", b.By("Mul", x, 0.5), b.By("Add", gate, 1))
}

// Celu takes the power of nothing positive, so that it cannot overflow for a positive alpha.
func Celu(b edit.Builder, x *graph.Value, alpha float64) *graph.Value {
	decay := b.Op("Exp", b.By("Div", b.Op("Relu", b.Op("Neg", x)), -alpha))
	return b.Op("Add", b.Op("Relu", x), b.By("Mul", b.By("Sub", decay, 1), alpha))
}

// Shrink gives 0 within the limit, and moves the rest towards 0 by the bias.
func Shrink(b edit.Builder, x *graph.Value, bias, limit float64) *graph.Value {
	below := b.By("Less", x, -limit)
	outside := b.Op("Or", below, b.By("Greater", x, limit))
	if bias != 0 {
		x = b.Op("Add", x, b.Op("Where", below, b.Number(x, bias), b.Number(x, -bias)))
	}
	return b.Op("Where", outside, x, b.Number(x, 0))
}

// ThresholdedRelu gives 0 for all that is not above alpha.
func ThresholdedRelu(b edit.Builder, x *graph.Value, alpha float64) *graph.Value {
	return b.Op("Where", b.By("Greater", x, alpha), x, b.Number(x, 0))
}

// A Norm is a layer norm, or if it is not centred an RMS norm.
type Norm struct {
	Centred     bool
	Axes        []int
	Epsilon     float64
	Scale, Bias *graph.Value     // Bias may be nil
	Elem        tensorvalue.Type // of the result
}

// Of is written as exporters write it, so that runtimes fuse it again. The mean is nil unless the norm is centred.
func (n Norm) Of(b edit.Builder, x *graph.Value) (y, mean, deviation *graph.Value) {
	if n.Centred {
		mean = b.Along("ReduceMean", x, n.Axes...)
		x = b.Op("Sub", x, mean)
	}
	deviation = b.Op("Sqrt", b.By("Add", b.Along("ReduceMean", b.By("Pow", x, 2), n.Axes...), n.Epsilon))
	return b.Chain("Add", b.Op("Mul", b.As(b.Op("Div", x, deviation), n.Elem), n.Scale), n.Bias), mean, deviation
}
