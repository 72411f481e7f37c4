package ops

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// standardOp returns the node's operator if it belongs to the default domain, else "".
func standardOp(n *graph.Node) string {
	if n == nil || n.Domain() != "" {
		return ""
	}
	return n.Op()
}

// The questions of this file take a nil node too, apart from IsTraining. Most read the table of traits.

// IsQuantize reports whether n is ONNX's QuantizeLinear or ONNX Runtime's.
func IsQuantize(n *graph.Node) bool { return isStandardOrMicrosoft(n, "QuantizeLinear") }

// IsDequantize reports whether n is ONNX's DequantizeLinear or ONNX Runtime's.
func IsDequantize(n *graph.Node) bool { return isStandardOrMicrosoft(n, "DequantizeLinear") }

// IsQuantizer reports whether IsQuantize or IsDequantize holds. Package quant decodes such a node.
func IsQuantizer(n *graph.Node) bool { return IsQuantize(n) || IsDequantize(n) }

// IsDequantized reports whether v, which may be nil, is the result of a DequantizeLinear.
func IsDequantized(v *graph.Value) bool { return IsDequantize(v.Producer()) }

func isStandardOrMicrosoft(n *graph.Node, op string) bool {
	return n != nil && n.Op() == op && (n.Domain() == "" || n.Domain() == schema.Microsoft)
}

// IsRandom reports whether the node's results may vary from run to run. That
// includes a Dropout that is given a training mode; see IsTraining.
func IsRandom(n *graph.Node) bool { return has(n, random) || n.Is("Dropout") && n.Input(2) != nil }

// IsTraining reports whether a Dropout or BatchNormalization may run in training mode.
func IsTraining(n *graph.Node, c Constants) bool {
	if v := Operand(n, "training_mode"); v != nil {
		mode := c.Constant(v)
		return mode == nil || slices.ContainsFunc(mode.Bytes(), func(b byte) bool { return b != 0 })
	}
	if n.Is("BatchNormalization") && Version(n) < 14 {
		return n.Output(1) != nil
	}
	return Int(n, "training_mode") != 0
}

// IsUnary reports whether the node computes each element of its one output from
// the element of input 0 at the same place. Any other inputs are scalars, or give only a type.
func IsUnary(n *graph.Node) bool { return has(n, unary) }

// IsBroadcast reports whether the node combines its inputs element by element,
// broadcasting them as NumPy does. Before opset 7 none does; see the
// "broadcast" and "axis" attributes.
func IsBroadcast(n *graph.Node) bool { return has(n, broadcast) && n.Opset() >= 7 }

// IsElementwise reports whether IsUnary or IsBroadcast holds.
func IsElementwise(n *graph.Node) bool { return IsUnary(n) || IsBroadcast(n) }

// IsCommutative reports whether the order of the node's inputs does not matter.
func IsCommutative(n *graph.Node) bool { return has(n, commutative) && IsBroadcast(n) }

// IsReduce reports whether the node is one that ReduceOf decodes.
func IsReduce(n *graph.Node) bool { return has(n, reduce) }

// IsReshape reports whether the node gives the elements of input 0, in the same order, under another shape.
func IsReshape(n *graph.Node) bool { return has(n, reshape) }

// Rearranges reports whether the node reshapes, reorders, repeats or cuts input 0 in a pattern that needs no indices.
func Rearranges(n *graph.Node) bool { return has(n, reshape|rearrange) }

// Moves reports whether each element of the node's results is one of input 0, chosen by its place alone.
func Moves(n *graph.Node) bool { return has(n, reshape|rearrange|gather|move) }

// KeepsScale reports whether the node works on quantized integers as it does on the numbers that they stand for,
// with the same scale on both sides. Its data is input 0, or for Concat every input.
func KeepsScale(n *graph.Node) bool { return has(n, keepsScale) }

// ScaleKeepers lists the operators for which KeepsScale holds.
func ScaleKeepers() []string { return having(keepsScale) }

// Selects reports whether the node only moves or compares elements, and so gives the same in any type that holds them.
func Selects(n *graph.Node) bool { return has(n, selects) }

// Selectors lists the operators for which Selects holds.
func Selectors() []string { return having(selects) }

// IsWeighted reports whether the node is a convolution or a matrix product, with its weights as input 1.
func IsWeighted(n *graph.Node) bool { return has(n, weighted) }

// IsGather reports whether the node reads input 0 at the indices of input 1.
func IsGather(n *graph.Node) bool { return has(n, gather) }

// IsScatter reports whether the node writes input 2 into input 0 at the indices of input 1.
func IsScatter(n *graph.Node) bool { return has(n, scatter) }

// IsCast reports whether the node converts each element to another type.
func IsCast(n *graph.Node) bool { return has(n, cast) }

// IsRounding reports whether the node rounds each element to a whole number.
func IsRounding(n *graph.Node) bool { return has(n, rounding) }

// IsInequality reports whether the node tells which of two elements is the greater.
func IsInequality(n *graph.Node) bool { return has(n, inequality) }

// IsSoftmax reports whether the node is a Softmax, or one of the two that treat their axis as it does.
func IsSoftmax(n *graph.Node) bool { return has(n, softmax) }

// IsPool reports whether the node pools over a sliding window.
func IsPool(n *graph.Node) bool { return has(n, pool) }

// IsNormalization reports whether the node divides input 0 by a spread that it measures on that input.
func IsNormalization(n *graph.Node) bool { return has(n, normalization) }

// IsRecurrent reports whether the node is one of ONNX's recurrent layers.
func IsRecurrent(n *graph.Node) bool { return has(n, recurrent) }

// IsControlFlow reports whether the node branches or loops.
func IsControlFlow(n *graph.Node) bool { return has(n, controlFlow) }
