package opset

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/lower"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// betterThanBody returns the expansion of an operator whose body in ONNX overflows, cancels,
// rounds or divides by zero where its kernel does not. It is nil for the others.
func betterThanBody(op string) adapter {
	switch op {
	case "Celu":
		return celu
	case "Clip":
		return (*site).clipByBounds
	case "DynamicQuantizeLinear":
		return dynamicQuantize
	case "LayerNormalization", "RMSNormalization":
		return layerNorm
	case "MeanVarianceNormalization":
		return meanVariance
	case "ReduceL2", "ReduceLogSum", "ReduceSumSquare":
		return bySum
	case "ReduceLogSumExp":
		return logSumExp
	case "Shrink":
		return shrink
	case "Softplus":
		return softplus
	case "ThresholdedRelu":
		return thresholdedRelu
	case "BlackmanWindow", "HammingWindow", "HannWindow":
		return cosineWindow
	}
	return nil
}

func celu(s *site) error {
	alpha := s.Float("alpha")
	if alpha == 1 {
		return s.replace(s.Op("Elu", s.In(0)))
	}
	return s.unary(func(x *graph.Value) *graph.Value { return lower.Celu(s.Builder, x, alpha) })
}

func softplus(s *site) error {
	return s.unary(func(x *graph.Value) *graph.Value {
		return s.Op("Add", s.Op("Relu", x), s.Op("Log", s.Op("Add", s.Op("Exp", s.Op("Neg", s.Op("Abs", x))), s.Number(x, 1))))
	})
}

// dynamicQuantize leaves NaN out of the range, and gives a range of one point the scale 1.
func dynamicQuantize(s *site) error {
	x := s.In(0)
	number := func(value float64) *graph.Value { return s.Scalar(tensorvalue.Float32, value) }
	numbers, whole := s.Op("Where", s.Op("Equal", x, x), x, number(0)), s.With(graph.IntAttr("keepdims", 0))
	below := s.Op("Relu", s.Op("Neg", whole.Op("ReduceMin", numbers)))
	span := s.Op("Add", s.Op("Relu", whole.Op("ReduceMax", numbers)), below)
	scale := s.Op("Where", s.Op("Greater", span, number(0)), s.Op("Div", span, number(255)), number(1))
	steps := s.Op("Div", below, scale)
	zero := s.Cast(s.Op("Round", s.Op("Where", s.Op("Less", steps, number(255)), steps, number(255))), tensorvalue.Uint8)
	return s.replace(s.Op("QuantizeLinear", x, scale, zero), scale, zero)
}

func meanVariance(s *site) error {
	var axes []int
	for _, axis := range ops.Ints(s.Node, "axes") {
		axes = append(axes, int(axis))
	}
	return s.replace(s.standardize(s.In(0), axes))
}

// standardize gives x mean 0 and variance 1 along some axes.
func (s *site) standardize(x *graph.Value, axes []int) *graph.Value {
	centred := s.Op("Sub", x, s.Along("ReduceMean", x, axes...))
	return s.Op("Div", centred, s.Op("Sqrt", s.Along("ReduceMean", s.Op("Mul", centred, centred), axes...)))
}

// reduce applies another reduction to x, over the node's axes.
func (s *site) reduce(op string, x *graph.Value, attrs ...*graph.Attribute) *graph.Value {
	return s.With(s.Node.Attrs()...).With(attrs...).Op(op, x, s.In(1))
}

// inReals gives x in a type that has roots and logarithms, and in which its square does not overflow sooner than in a kernel.
func (s *site) inReals(x *graph.Value) *graph.Value {
	switch elem := s.Editor.Elem(x); {
	case elem.IsInteger():
		return s.As(x, tensorvalue.Float64)
	case elem.Bits() == 16:
		return s.As(x, tensorvalue.Float32)
	}
	return x
}

func bySum(s *site) error {
	return s.aroundSum(func(terms *graph.Value) *graph.Value { return s.reduce("ReduceSum", terms) })
}

// aroundSum writes out what ReduceL2, ReduceLogSum and ReduceSumSquare do before and after they sum.
func (s *site) aroundSum(sum func(terms *graph.Value) *graph.Value) error {
	if err := s.needElem(); err != nil {
		return err
	}
	y := s.inReals(s.In(0))
	switch s.Node.Op() {
	case "ReduceL2":
		y = s.Op("Sqrt", sum(s.Op("Mul", y, y)))
	case "ReduceLogSum":
		y = s.Op("Log", sum(y))
	default:
		y = sum(s.Op("Mul", y, y))
	}
	if s.Elem().IsInteger() { // the kernels saturate
		least, most := ops.IntegerRange(s.Elem())
		y = s.Op("Max", s.By("Min", y, min(most, math.Nextafter(1<<63, 0))), s.Number(y, least))
	}
	return s.replace(s.As(y, s.Elem()))
}

// logSumExp takes the largest element out first, if that is finite.
func logSumExp(s *site) error {
	if err := s.needElem(); err != nil {
		return err
	}
	x := s.inReals(s.In(0))
	shift := func(attrs ...*graph.Attribute) *graph.Value {
		most := s.reduce("ReduceMax", x, attrs...)
		return s.Op("Where", s.Op("Less", s.Op("Abs", most), s.Number(x, math.Inf(1))), most, s.Number(x, 0))
	}
	inner := shift(graph.IntAttr("keepdims", 1))
	outer := inner
	if s.Int("keepdims") == 0 {
		outer = shift()
	}
	sum := s.reduce("ReduceSum", s.Op("Exp", s.Op("Sub", x, inner)))
	return s.replace(s.As(s.Op("Add", s.Op("Log", sum), outer), s.Elem()))
}

// cosineWindow computes in doubles, and rounds to float32 for integers, so that the peak is 1 and not just below.
func cosineWindow(s *site) error {
	weights := map[string][]float64{
		"HannWindow": {0.5, -0.5}, "HammingWindow": {25.0 / 46, 25.0/46 - 1}, "BlackmanWindow": {0.42, -0.5, 0.08},
	}[s.Node.Op()]
	size := s.As(s.Op("Reshape", s.In(0), s.Ints()), tensorvalue.Float64)
	number := func(value float64) *graph.Value { return s.Number(size, value) }
	period := size
	if s.Int("periodic") == 0 {
		period = s.Op("Sub", size, number(1))
	}
	places, y := s.Op("Range", number(0), size, number(1)), number(weights[0])
	for i, weight := range weights[1:] {
		angles := s.Op("Mul", places, s.Op("Div", number(2*math.Pi*float64(i+1)), period))
		y = s.Op("Add", y, s.Op("Mul", s.Op("Cos", angles), number(weight)))
	}
	result := ops.Elem(s.Node, "output_datatype")
	if result.IsInteger() {
		y = s.As(y, tensorvalue.Float32)
	}
	return s.replace(s.As(y, result))
}
