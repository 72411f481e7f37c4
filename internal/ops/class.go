package ops

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/schema"
)

// standardOp returns the node's operator if it belongs to the default domain, else "".
func standardOp(n *graph.Node) string {
	if n == nil || n.Domain() != "" {
		return ""
	}
	return n.Op()
}

// IsQuantize reports whether n, which may be nil, is ONNX's QuantizeLinear or ONNX Runtime's.
func IsQuantize(n *graph.Node) bool { return isStandardOrMicrosoft(n, "QuantizeLinear") }

// IsDequantize reports whether n, which may be nil, is ONNX's DequantizeLinear or ONNX Runtime's.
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
func IsRandom(n *graph.Node) bool {
	if n.Domain() == schema.Microsoft {
		switch n.Op() {
		case "BiasDropout", "BitmaskDropout", "BitmaskBiasDropout", "Sampling":
			return true
		}
	}
	switch standardOp(n) {
	case "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Multinomial", "Bernoulli":
		return true
	case "Dropout":
		return n.Input(2) != nil
	}
	return false
}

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
func IsUnary(n *graph.Node) bool {
	switch standardOp(n) {
	case "Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "BitwiseNot", "Cast", "CastLike", "Ceil", "Celu",
		"Clip", "Cos", "Cosh", "Elu", "Erf", "Exp", "Floor", "Gelu", "HardSigmoid", "HardSwish", "Identity", "IsInf",
		"IsNaN", "LeakyRelu", "Log", "Mish", "Neg", "Not", "Reciprocal", "Relu", "Round", "Selu", "Shrink", "Sigmoid",
		"Sign", "Sin", "Sinh", "Softplus", "Softsign", "Sqrt", "Swish", "Tan", "Tanh", "ThresholdedRelu":
		return true
	}
	return false
}

// IsBroadcast reports whether the node combines its inputs element by element,
// broadcasting them as NumPy does. Before opset 7 none does; see the
// "broadcast" and "axis" attributes.
func IsBroadcast(n *graph.Node) bool {
	switch standardOp(n) {
	case "Add", "And", "BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Div", "Equal", "Greater", "GreaterOrEqual",
		"Less", "LessOrEqual", "Max", "Mean", "Min", "Mod", "Mul", "Or", "Pow", "PRelu", "Sub", "Sum", "Where", "Xor":
		return n.Opset() >= 7
	}
	return false
}

// IsElementwise reports whether IsUnary or IsBroadcast holds.
func IsElementwise(n *graph.Node) bool { return IsUnary(n) || IsBroadcast(n) }

// IsCommutative reports whether the order of the node's inputs does not matter.
func IsCommutative(n *graph.Node) bool {
	switch standardOp(n) {
	case "Add", "And", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Equal", "Max", "Mean", "Min", "Mul", "Or", "Sum", "Xor":
		return IsBroadcast(n)
	}
	return false
}

// IsReduce reports whether the node is one that ReduceOf decodes.
func IsReduce(n *graph.Node) bool {
	switch standardOp(n) {
	case "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean", "ReduceMin",
		"ReduceProd", "ReduceSum", "ReduceSumSquare":
		return true
	}
	return false
}

// IsReshape reports whether the node gives the elements of input 0, in the same order, under another shape.
func IsReshape(n *graph.Node) bool { return n.Is("Reshape", "Flatten", "Squeeze", "Unsqueeze") }
