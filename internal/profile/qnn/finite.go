package qnn

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// largestHalf is where the NPU's numbers end. Beyond it, it tells no NaN from an infinity or a large number.
const largestHalf = 65504

func mayBeInfinite(g *unit.Graph, u *unit.Unit) bool {
	const maxProducers = 32
	b := bounder{g, maxProducers}
	return !(b.magnitude(u.Node.Input(0)) <= largestHalf) // NaN is no bound
}

// A bounder asks a limited number of producers how large a value can be.
type bounder struct {
	*unit.Graph
	left int
}

// magnitude bounds the absolute values of the elements of v that are not NaN.
func (b *bounder) magnitude(v *graph.Value) float64 {
	const readable = 1 << 12
	if v == nil {
		return 0
	}
	f, n := b.Facts.Of(v), v.Producer()
	if dims, static := f.Static(); static && f.IsConstant() && ops.Product(dims) <= readable {
		return largest(b.Numbers(v))
	}
	switch b.left--; {
	case f.Elem == tensorvalue.Bool:
		return 1
	case f.Elem.IsInteger():
		low, high := ops.IntegerRange(f.Elem)
		return max(-low, high)
	case f.Elem == tensorvalue.Float16 && v.IsInput():
		return largestHalf // infinities that arrive in 16 bits are told apart
	case b.left < 0 || n == nil || v.Index() > 0 && !n.Is("Split"):
	case n.Is("Softmax", "Hardmax", "Sigmoid", "HardSigmoid", "Tanh", "Softsign", "Erf", "Sign", "Sin", "Cos", "LpNormalization"):
		return 1
	case n.Is("Asin", "Acos", "Atan"):
		return math.Pi
	case n.Is("Clip"):
		return b.clipped(n)
	case ops.IsDequantize(n):
		return 2 * b.magnitude(n.Input(0)) * b.magnitude(n.Input(1))
	default:
		return b.combined(n)
	}
	return math.Inf(1)
}

func (b *bounder) clipped(n *graph.Node) float64 {
	bounds, err := ops.ClipOf(n, b.Facts)
	if err != nil {
		return math.Inf(1)
	}
	x := b.magnitude(n.Input(0))
	return largest([]float64{min(max(-x, bounds.Min), bounds.Max), min(max(x, bounds.Min), bounds.Max)})
}

// combined bounds the result of an operator by those of its inputs.
func (b *bounder) combined(n *graph.Node) (bound float64) {
	of := func(i int) float64 { return b.magnitude(n.Input(i)) }
	switch {
	case ops.Rearranges(n), ops.IsGather(n), n.Is("Cast", "Trilu",
		"DepthToSpace", "SpaceToDepth", "Abs", "Neg", "Relu", "Dropout", "Gelu", "HardSwish",
		"ReduceMean", "AveragePool", "GlobalAveragePool", "MaxPool", "GlobalMaxPool", "ReduceMax", "ReduceMin"):
		return of(0)
	case n.Is("LeakyRelu"):
		return of(0) * max(1, math.Abs(float64(ops.Float(n, "alpha"))))
	case n.Is("Pad"):
		return max(of(0), of(2), math.Abs(float64(ops.Float(n, "value"))))
	case n.Is("ReduceSum", "CumSum"):
		return of(0) * size(b.Facts.Of(n.Input(0)).Count())
	case n.Is("MatMul"):
		return of(0) * of(1) * size(b.Facts.Of(n.Input(0)).Dim(-1))
	case n.Is("LayerNormalization", "RMSNormalization"):
		return math.Sqrt(size(b.Facts.Of(n.Input(0)).Count()))*of(1) + of(2)
	case n.Is("Sqrt"):
		return math.Sqrt(of(0))
	case n.Is("Exp"):
		return math.Exp(of(0))
	case n.Is("Add", "Sub"):
		return of(0) + of(1)
	case n.Is("Mul"):
		return of(0) * of(1)
	case n.Is("Div") && b.Facts.Of(n.Input(1)).Count().Is(1) && b.Facts.Of(n.Input(1)).IsConstant():
		return of(0) / of(1)
	case n.Is("Where", "Concat", "Max", "Min", "Mean"):
		for i := range n.Inputs() {
			bound = max(bound, of(i))
		}
		return bound
	}
	return math.Inf(1)
}

func size(e sym.Expr) float64 {
	if n, fixed := e.Int(); fixed {
		return float64(n)
	}
	return math.Inf(1)
}

// largest returns the greatest absolute value, which is infinite if the numbers are not known.
func largest(numbers []float64) (bound float64) {
	if numbers == nil {
		return math.Inf(1)
	}
	for _, x := range numbers {
		if math.Abs(x) > bound {
			bound = math.Abs(x)
		}
	}
	return bound
}
