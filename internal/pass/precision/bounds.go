package precision

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A span holds every element of a tensor but NaN, whatever the inputs.
type span struct{ low, high float64 }

func anything() span { return span{math.Inf(-1), math.Inf(1)} }

// spanOf returns the least span with these numbers. A NaN, as from 0·∞, leaves it open.
func spanOf(numbers ...float64) span {
	if slices.ContainsFunc(numbers, math.IsNaN) {
		return anything()
	}
	return span{slices.Min(numbers), slices.Max(numbers)}
}

// reach and gap are the greatest and the least distance from zero.
func (s span) reach() float64 { return max(-s.low, s.high) }
func (s span) gap() float64   { return max(s.low, -s.high, 0) }

func (s span) finite() bool      { return !math.IsInf(s.reach(), 0) }
func (s span) union(t span) span { return span{min(s.low, t.low), max(s.high, t.high)} }
func (s span) negated() span     { return span{-s.high, -s.low} }
func (s span) plus(t span) span  { return spanOf(s.low+t.low, s.high+t.high) }
func (s span) atLeast(t span) span {
	return span{max(s.low, t.low), max(s.high, t.high)}
}
func (s span) atMost(t span) span { return s.negated().atLeast(t.negated()).negated() }

// through applies a monotonic function.
func (s span) through(f func(float64) float64) span { return spanOf(f(s.low), f(s.high)) }

// with applies a function that is monotonic in each argument.
func (s span) with(t span, f func(a, b float64) float64) span {
	return spanOf(f(s.low, t.low), f(s.low, t.high), f(s.high, t.low), f(s.high, t.high))
}

func (s span) times(t span) span {
	return s.with(t, func(a, b float64) float64 {
		if a == 0 || b == 0 {
			return 0
		}
		return a * b
	})
}

func (s span) inverse() span {
	if s.gap() == 0 {
		return anything()
	}
	return span{1 / s.high, 1 / s.low}
}

func (s span) power(exponent span) span {
	if s.low >= 0 || exponent.low == exponent.high && math.Mod(exponent.low, 2) == 0 {
		return span{s.gap(), s.reach()}.with(exponent, math.Pow)
	}
	return anything()
}

// spanOfType leaves the wide integers open: their limits say nothing of their size.
func spanOfType(t tensorvalue.Type) span {
	switch {
	case t == tensorvalue.Bool:
		return span{0, 1}
	case t.IsInteger() && t.Bits() <= 16:
		return spanOf(ops.IntegerRange(t))
	}
	return anything()
}

// bounds returns what can be proven of a node's result.
func (a *analysis) bounds(v *graph.Value) span {
	elem := a.elem(v)
	if elem.IsFloat() {
		return a.computedBounds(v)
	}
	if known, ok := a.facts.Of(v).Ints(); ok && len(known) > 0 {
		return span{float64(slices.Min(known)), float64(slices.Max(known))}
	}
	s, limits := a.computedBounds(v), spanOfType(elem)
	s = span{math.Floor(s.low), math.Ceil(s.high)}
	if s.union(limits) != limits || !elem.IsSigned() && s.low < 0 { // it wraps around
		return limits
	}
	return s
}

func (a *analysis) computedBounds(v *graph.Value) span {
	n := v.Producer()
	x, y := a.of(n.Input(0)).span, a.of(n.Input(1)).span
	if ops.Moves(n) || ops.IsCast(n) {
		return x
	}
	if n.Domain() != "" {
		return anything()
	}
	switch n.Op() {
	case "Sigmoid", "HardSigmoid", "Softmax", "Hardmax", "RandomUniformLike", "Bernoulli", "EyeLike":
		if n.Attr("low") == nil && n.Attr("high") == nil {
			return span{0, 1}
		}
	case "Tanh", "Sin", "Cos", "Erf", "Sign", "Softsign", "LpNormalization":
		return span{-1, 1}
	case "Atan", "Asin", "Acos":
		return span{-math.Pi, math.Pi}
	case "Log", "ReduceLogSum", "Asinh", "Acosh":
		return span{-750, 750} // of any finite double; infinities stay what they are
	case "Add":
		return x.plus(y)
	case "Sub":
		return x.plus(y.negated())
	case "Mul":
		return x.times(y)
	case "Div":
		return x.times(y.inverse())
	case "Pow":
		return x.power(y)
	case "Mod":
		return span{-y.reach(), y.reach()}
	case "Reciprocal":
		return x.inverse()
	case "Neg":
		return x.negated()
	case "Abs":
		return span{x.gap(), x.reach()}
	case "Relu":
		return x.atLeast(span{})
	case "Sqrt":
		return x.atLeast(span{}).through(math.Sqrt)
	case "Exp":
		return x.through(math.Exp)
	case "Floor", "Ceil", "Round":
		return span{math.Floor(x.low), math.Ceil(x.high)}
	case "Clip":
		low, high := a.clipBounds(n)
		return x.atLeast(low).atMost(high)
	case "Max":
		return a.fold(n.Inputs(), span.atLeast)
	case "Min":
		return a.fold(n.Inputs(), span.atMost)
	case "Concat":
		return a.fold(n.Inputs(), span.union)
	case "Where":
		return y.union(a.of(n.Input(2)).span)
	case "Pad":
		if fill, known := ops.PadValue(n, a.facts); known && (fill == nil || ops.AllAre(fill.Bytes(), 0)) {
			return x.union(span{})
		}
	case "ScatterND", "ScatterElements":
		if n.Attr("reduction") == nil || ops.String(n, "reduction") == "none" {
			return x.union(a.of(n.Input(2)).span)
		}
	case "Range":
		return x.union(y)
	case "ReduceMax", "ReduceMin", "ReduceMean", "GlobalAveragePool", "GlobalMaxPool", "AveragePool", "Trilu":
		return x.union(span{})
	case "ReduceSum", "CumSum":
		return x.times(a.terms(n))
	case "Shape", "Size", "NonZero":
		return upTo(a.facts.Of(n.Input(0)).Count().Int())
	case "ArgMax", "ArgMin":
		return a.along(n.Input(0), ops.Int(n, "axis"))
	case "TopK":
		if v.Index() == 0 {
			return x
		}
		return a.along(n.Input(0), ops.Int(n, "axis"))
	}
	return anything()
}

func (a *analysis) fold(values []*graph.Value, f func(span, span) span) span {
	if len(values) == 0 {
		return anything()
	}
	s := a.of(values[0]).span
	for _, v := range values[1:] {
		s = f(s, a.of(v).span)
	}
	return s
}

func (a *analysis) clipBounds(n *graph.Node) (low, high span) {
	bound := func(name string, i int, absent float64) span {
		if attribute := n.Attr(name); attribute != nil {
			return a.attribute(n, attribute).span
		}
		if n.Input(i) != nil {
			return a.of(n.Input(i)).span
		}
		return spanOf(absent)
	}
	return bound("min", 1, math.Inf(-1)), bound("max", 2, math.Inf(1))
}

// upTo bounds a position or a count. An empty tensor may have long dims.
func upTo(size int64, fixed bool) span {
	if !fixed || size == 0 {
		return span{0, math.Inf(1)}
	}
	return span{0, float64(size)}
}

func (a *analysis) along(v *graph.Value, axis int64) span {
	if at, ok := ops.Axis(axis, a.facts.Of(v).Rank()); ok {
		return upTo(a.facts.Of(v).Dim(at).Int())
	}
	return upTo(0, false)
}

// terms bounds how many elements go into one result of a sum.
func (a *analysis) terms(n *graph.Node) span {
	x := n.Input(0)
	if !n.Is("CumSum") {
		if r, err := ops.ReduceOf(n, a.facts, a.facts.Of(x).Rank()); err == nil && a.facts.Of(x).Ranked {
			count := span{0, 1}
			for _, axis := range r.Axes {
				count = count.times(a.along(x, int64(axis)))
			}
			return count
		}
	} else if axis, known := a.facts.Ints(n.Input(1)); known && len(axis) == 1 {
		return a.along(x, axis[0])
	}
	return upTo(0, false)
}
