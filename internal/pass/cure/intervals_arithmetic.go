package cure

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// rounded widens the interval of exact results by what a float type makes of them.
func rounded(a interval, t tensorvalue.Type) interval {
	largest, counts := ops.Largest(t), ops.WholeUpTo(t)
	if !t.IsFloat() || a.wholeWithin(counts) {
		return a
	}
	raised := func(bound float64) float64 {
		const slack = 1.0 / 64 // more than a long sum gains
		switch {
		case bound == 1 || math.IsInf(bound, 0):
			return bound
		case bound > largest*(1-slack):
			return math.Inf(1)
		case bound <= 0 && bound > -4/largest: // it may vanish
			return 0
		}
		return bound + math.Abs(bound)*slack
	}
	if a.low, a.high = -raised(-a.low), raised(a.high); math.IsNaN(a.low + a.high) { // a sum may overflow both ways
		return unbounded()
	}
	return a
}

// arithmetic bounds the exact results of a node.
func (r *ranges) arithmetic(n *graph.Node) interval {
	a := r.of(n.Input(0))
	switch n.Op() {
	case "Add":
		return a.plus(r.of(n.Input(1)))
	case "Sub":
		return a.minus(r.of(n.Input(1)))
	case "Mul":
		return a.times(r.of(n.Input(1)))
	case "Div", "Mod":
		return r.divided(n, a, r.of(n.Input(1)))
	case "Neg":
		return interval{}.minus(a)
	case "Abs":
		return interval{0, a.reach(), a.nan, a.fraction}
	case "Relu":
		return a.extreme(interval{}, math.Max)
	case "Floor", "Ceil", "Round":
		return interval{math.Floor(a.low), math.Ceil(a.high), a.nan, false}
	case "Sign":
		return interval{-1, 1, a.nan, false}
	case "Tanh", "Erf", "Sigmoid", "HardSigmoid":
		return interval{-1, 1, a.nan, true}
	case "Sin", "Cos", "Softmax":
		return interval{-1, 1, !a.finite(), true}
	case "ReduceSum", "CumSum":
		return a.summed(r.count(n.Input(0)))
	case "MatMul", "Conv", "ConvTranspose":
		if !a.finite() { // which spares reading the weights
			break
		}
		return a.times(r.of(n.Input(1))).summed(r.count(n.Input(1))).plus(r.of(n.Input(2)))
	case "AveragePool", "GlobalAveragePool":
		a.fraction = true
		return a.summed(r.count(n.Input(0))).join(interval{nan: !r.e.Facts.Of(n.Input(0)).IsStatic()})
	}
	return unbounded()
}

func (r *ranges) divided(n *graph.Node, a, b interval) interval {
	whole := r.e.Elem(n.Input(0)).IsInteger()
	switch {
	case whole && n.Is("Mod") && (a.low >= 0 && ops.Int(n, "fmod") != 0 || b.low >= 0 && ops.Int(n, "fmod") == 0):
		return between(0, max(b.reach()-1, 0))
	case whole && n.Is("Mod"):
		return between(-b.reach(), b.reach())
	case n.Is("Div") && (b.low > 0 || b.high < 0):
		a.fraction = true
		return a.combine(b, func(x, y float64) float64 { return x / y })
	case whole && a.low >= 0 && b.low >= 0:
		return between(0, a.high)
	case whole:
		return between(-a.reach(), a.reach())
	}
	return unbounded()
}
