package transpose

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// A handler knows how a Transpose gets past one kind of operator. The zero handler does not.
type handler struct {
	// inputs lists those that must be transposed together.
	inputs func(*optimizer, *graph.Node) []int
	// push makes the move, or edits nothing and returns false.
	push func(move) bool
	// absorbs is set if the runtime expects no Transpose to come out at the other side.
	absorbs bool
}

func (o *optimizer) handlerOf(n *graph.Node) handler {
	switch {
	case o.taken(n):
	case n.Is("Elu") && !o.release.Has(release.TransposesElu), n.Is("Gather") && !o.release.Has(release.TransposesGather):
	case n.Domain() == "":
		return standardHandler(n.Op())
	case n.Domain() == schema.Microsoft:
		return microsoftHandler(n.Op())
	}
	return handler{}
}

// standardHandler has the runtime's list, which lacks some elementwise operators, such as Mish.
func standardHandler(op string) handler {
	h := handler{inputs: firstInput}
	switch op {
	case "Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cast", "CastLike", "Ceil", "Celu", "Clip",
		"Cos", "Cosh", "Elu", "Erf", "Exp", "Floor", "Gelu", "HardSigmoid", "HardSwish", "Identity", "IsInf",
		"IsNaN", "LeakyRelu", "Log", "Neg", "Not", "Reciprocal", "Relu", "Round", "Selu", "Shrink", "Sigmoid",
		"Sign", "Sin", "Sinh", "Softplus", "Softsign", "Sqrt", "Tan", "Tanh", "ThresholdedRelu":
		h.push = move.elementwise
	case "Add", "And", "BitShift", "Div", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max",
		"Mean", "Min", "Mod", "Mul", "Or", "Pow", "PRelu", "Sub", "Sum", "Where", "Xor":
		h.inputs, h.push = nonScalarInputs, move.broadcast
	case "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean", "ReduceMin",
		"ReduceProd", "ReduceSum", "ReduceSumSquare":
		h.push = move.reduce
	case "ArgMax", "ArgMin":
		h.push = move.argExtreme
	case "Hardmax", "LogSoftmax", "Softmax":
		h.push = move.softmax
	case "QuantizeLinear", "DequantizeLinear":
		h.push = move.quantize
	case "Concat":
		h.inputs, h.push = everyNth(0, 1), move.alongAxis
	case "Split":
		h.push = move.alongAxis
	case "Gather":
		h.push = move.gather
	case "Pad":
		h.push = move.pad
	case "Slice":
		h.push = move.slice
	case "Squeeze":
		h.push = move.squeeze
	case "Unsqueeze":
		h.push = move.unsqueeze
	case "Tile":
		h.push = move.tile
	case "Shape":
		h.push, h.absorbs = move.shape, true
	case "Transpose":
		h.push, h.absorbs = move.transpose, true
	case "Reshape":
		h.push, h.absorbs = move.reshape, true
	case "MaxPool", "Resize":
		// These give way only on the CPU, after partitioning. The costs count on them all the same.
		h.push = func(move) bool { return false }
	}
	return h
}

func microsoftHandler(op string) handler {
	h := handler{inputs: firstInput}
	switch op {
	case "QuantizeLinear", "DequantizeLinear":
		h.push = move.quantize
	case "QLinearLeakyRelu", "QLinearSigmoid":
		h.push = move.elementwise
	case "QLinearAdd", "QLinearMul":
		h.inputs, h.push = func(*optimizer, *graph.Node) []int { return []int{0, 3} }, move.broadcast
	case "QLinearConcat":
		h.inputs, h.push = everyNth(2, 3), move.alongAxis
	case "QLinearAveragePool", "QLinearGlobalAveragePool":
		h.push = move.eitherLayout
	case "QLinearReduceMean":
		h.push = move.reduce
	case "QLinearSoftmax":
		h.push = move.softmax
	}
	return h
}

func firstInput(*optimizer, *graph.Node) []int { return []int{0} }

func everyNth(first, step int) func(*optimizer, *graph.Node) []int {
	return func(_ *optimizer, n *graph.Node) (list []int) {
		for i := first; i < len(n.Inputs()); i += step {
			list = append(list, i)
		}
		return list
	}
}

func nonScalarInputs(o *optimizer, n *graph.Node) (list []int) {
	for i, v := range n.Inputs() {
		if o.Rank(v) != 0 {
			list = append(list, i)
		}
	}
	return list
}
