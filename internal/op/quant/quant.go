// Package quant decodes quantization: where a QuantizeLinear or DequantizeLinear, ONNX's or ONNX Runtime's, has its
// parameters, which elements share them, and what numbers its integers stand for. A function that takes a node expects
// one of those; see ops.IsQuantizer.
package quant

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Params are the scale and the zero point of a tensor. An omitted zero point is nil, and stands for zeros.
type Params struct{ Scale, Zero *graph.Value }

// Of returns the parameters of a quantizer.
func Of(n *graph.Node) Params { return At(n, 1) }

// At returns the parameters whose scale is input i of any node, such as a QLinearConv.
func At(n *graph.Node, i int) Params { return Params{n.Input(i), n.Input(i + 1)} }

// Integers returns the quantized side of n: what it writes if it quantizes, and else what it reads.
func Integers(n *graph.Node) *graph.Value {
	if ops.IsQuantize(n) {
		return n.Output(0)
	}
	return n.Input(0)
}

// StatedType returns the type that n's attributes give its result, or Undefined.
func StatedType(n *graph.Node) tensorvalue.Type { return ops.Elem(n, "output_dtype") }

// QuantizedType returns the type that a QuantizeLinear writes, given that of its zero point or Undefined.
func QuantizedType(n *graph.Node, zero tensorvalue.Type) tensorvalue.Type {
	return cmp.Or(zero, StatedType(n), tensorvalue.Uint8)
}

// DequantizedType returns the type that a DequantizeLinear writes, given that of its scale.
func DequantizedType(n *graph.Node, scale tensorvalue.Type) tensorvalue.Type {
	return cmp.Or(StatedType(n), scale)
}

// SameZeros reports whether two lists of zero points say the same. An empty one is omitted.
func SameZeros(a, b []float64) bool {
	return slices.Equal(a, b) || ops.AllAre(a, 0) && ops.AllAre(b, 0)
}
