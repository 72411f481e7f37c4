package precision

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// maxPattern is how many nodes a pattern may span, which keeps the analysis linear.
const maxPattern = 8

// noBound is the least magnitude at which a bound on an input is taken to say that there is none.
const noBound = 1e30

// role returns what may become of a constant that does not fit, as one node reads it.
func (a *analysis) role(n *graph.Node, i int) Outcome {
	v := n.Input(i)
	if v == nil || denseConstant(v) == nil || len(n.Inputs()) > 4 || a.isDiscrete(v) {
		return Unconverted
	}
	switch e := a.of(v); {
	case e.gap() > a.largest/headroom && !a.othersHave(n, i, outOfRange) && (a.isMask(n, i) || a.isIdleBound(n, i)):
		return Clamped
	case e.has(small) && e.low > 0 && a.isEpsilon(n, i):
		return Raised
	}
	return Unconverted
}

// othersHave reports whether another input that varies has one of the traits. Where has to ask the same of constants.
func (a *analysis) othersHave(n *graph.Node, i int, t traits) bool {
	for j, v := range n.Inputs() {
		if j != i && !a.isDiscrete(v) && a.of(v).has(t) && (a.of(v).has(varies) || n.Is("Where")) {
			return true
		}
	}
	return false
}

// isMask reports one number that takes the place of elements so that they lose. Any other that is as far below the rest
// does the same, even in a row that has no others. A mask that is added is not one: in such a row it must swallow the scores.
func (a *analysis) isMask(n *graph.Node, i int) bool {
	if e := a.of(n.Input(i)); e.low != e.high || e.high > 0 {
		return false
	}
	if n.Is("Pad") {
		return i == 2 && a.padsOnlyEdges(n)
	}
	return n.Is("Where") && a.of(n.Input(3-i)).gain <= a.largest/headroom && onlyRanked(n.Output(0), maxPattern)
}

// onlyRanked reports whether all that becomes of v is a Softmax or the place of a maximum.
func onlyRanked(v *graph.Value, depth int) bool {
	return v != nil && !v.IsOutput() && depth > 0 && !slices.ContainsFunc(v.Uses(), func(use graph.Use) bool {
		n := use.Node
		if ops.Moves(n) && len(n.Outputs()) == 1 {
			return !onlyRanked(n.Output(0), depth-len(v.Uses()))
		}
		return !n.Is("Softmax", "Hardmax", "ArgMax", "Shape")
	})
}

// padsOnlyEdges reports a Pad for a MaxPool, each of whose windows holds an element of the input.
func (a *analysis) padsOnlyEdges(n *graph.Node) bool {
	pool := pattern.Reader(n.Output(0))
	if !pool.Is("MaxPool") {
		return false
	}
	pad, err := ops.PadOf(n, a.facts, a.facts.Of(n.Input(0)).Rank())
	w, invalid := ops.WindowOf(pool, nil)
	if err != nil || invalid != nil || len(pad.Begin) != len(w.Kernel)+2 || w.Ceil || w.Same() || !ops.AllAre(w.Dilations, 1) {
		return false
	}
	for axis := range pad.Begin {
		room := int64(1)
		if axis >= 2 {
			room = w.Kernel[axis-2] - max(w.Begin[axis-2], w.End[axis-2])
		}
		if max(pad.Begin[axis], pad.End[axis]) >= room {
			return false
		}
	}
	return true
}

// isIdleBound reports a bound that nothing within the range can reach. A lesser one shows how large
// the value may be, unless that is as a layer left it.
func (a *analysis) isIdleBound(n *graph.Node, i int) bool {
	e := a.of(n.Input(i))
	lower, upper := n.Is("Max") || n.Is("Clip") && i == 1, n.Is("Min") || n.Is("Clip") && i == 2
	grown := slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool {
		return v.Producer().Is("Mul", "Div", "Pow", "Exp", "Reciprocal", "ReduceSum", "ReduceSumSquare", "ReduceProd")
	})
	return (lower && e.high < 0 || upper && e.low > 0) && a.othersHave(n, i, varies) &&
		(e.gap() >= noBound || a.othersHave(n, i, learned) && !grown)
}

// isEpsilon reports a number that is added to the variance by which a layer's result is normalized. There it only
// keeps 0/0 away. An input is another matter: it may be normalized just because its scale is not known.
func (a *analysis) isEpsilon(n *graph.Node, i int) bool {
	if !n.Is("Add") {
		return false
	}
	squared, power := a.normOf(n.Input(1-i), maxPattern)
	if power != 2 || a.of(squared).traits&(learned|outOfRange) != learned {
		return false
	}
	for range maxPattern {
		if n = pattern.Reader(n.Output(0)); n == nil {
			break
		}
		if a.normalized(n) == squared {
			return true
		}
	}
	return false
}

// normalized returns x if n divides x by a norm of x, so that the result does not depend on its scale.
func (a *analysis) normalized(n *graph.Node) *graph.Value {
	matches := func(x, norm *graph.Value, want float64) bool {
		of, power := a.normOf(norm, maxPattern)
		return power == want && of == uncast(x)
	}
	switch x, y := n.Input(0), n.Input(1); {
	case n.Is("Div") && matches(x, y, 1), n.Is("Mul") && matches(x, y, -1):
		return uncast(x)
	case n.Is("Mul") && matches(y, x, -1):
		return uncast(y)
	}
	return nil
}

func uncast(v *graph.Value) *graph.Value {
	for i := 0; i < maxPattern && v != nil && ops.IsCast(v.Producer()); i++ {
		v = v.Producer().Input(0)
	}
	return v
}

// normOf finds v to be at least a norm of x, to some power. The power is 0 if it is not.
func (a *analysis) normOf(v *graph.Value, depth int) (x *graph.Value, power float64) {
	if v == nil || v.Producer() == nil || depth == 0 {
		return nil, 0
	}
	n := v.Producer()
	first, second := n.Input(0), n.Input(1)
	inner := func(v *graph.Value, times float64) (*graph.Value, float64) {
		x, power := a.normOf(v, depth-1)
		return x, power * times
	}
	switch exponent := a.of(second); {
	case ops.IsReduce(n) && ops.Int(n, "keepdims") == 0:
	case n.Is("Abs", "ReduceL1", "ReduceL2"):
		return uncast(first), 1
	case n.Is("ReduceSumSquare"), n.Is("Mul") && uncast(first) == uncast(second), n.Is("Pow") && exponent.span == spanOf(2):
		return uncast(first), 2
	case n.Is("Pow") && exponent.low == exponent.high:
		return inner(first, exponent.low)
	case n.Is("Sqrt"):
		return inner(first, 0.5)
	case n.Is("Reciprocal"):
		return inner(first, -1)
	case n.Is("Div") && a.of(first).span == spanOf(1):
		return inner(second, -1)
	case ops.IsCast(n), n.Is("ReduceMean", "ReduceSum", "ReduceMax", "Expand", "Identity"):
		return inner(first, 1)
	case n.Is("Add", "Max", "Clip") && n.Input(2) == nil && n.Attr("max") == nil:
		if !a.of(first).has(varies) && !n.Is("Clip") {
			first, second = second, first
		}
		if x, power := inner(first, 1); power > 0 && (a.of(second).low >= 0 || !n.Is("Add")) {
			return x, power
		}
	}
	return nil, 0
}

// mayAddMask reports a sum of an input and scores for a Softmax. Callers fill such an input with the lowest float.
func (a *analysis) mayAddMask(n *graph.Node) bool {
	if !n.Is("Add") || !a.of(n.Input(0)).has(varies) || !a.of(n.Input(1)).has(varies) || !slices.ContainsFunc(n.Inputs(), isGiven) {
		return false
	}
	for range maxPattern {
		if n = pattern.Reader(n.Output(0)); !ops.Moves(n) && !ops.IsCast(n) && !n.Is("Add", "Where", "Max") {
			break
		}
	}
	return n.Is("Softmax")
}

// isGiven reports elements of one of the model's inputs.
func isGiven(v *graph.Value) bool {
	for i := 0; i < maxPattern && v != nil && ops.Moves(v.Producer()); i++ {
		v = v.Producer().Input(0)
	}
	return v != nil && isModelInput(v)
}

// isMisfit reports a float attribute that is out of the range, and whose size matters.
func (a *analysis) isMisfit(n *graph.Node, attribute *graph.Attribute) bool {
	if kind := attribute.Kind(); kind != graph.AttrFloat && kind != graph.AttrFloats || attribute.Name() == "mask_filter_value" || attribute.Name() == "rotary_theta" {
		return false
	}
	switch e := a.attribute(n, attribute); {
	case attribute.Name() == "epsilon":
		return e.has(large) || e.has(small) && !a.of(n.Input(0)).has(learned)
	case n.Is("Clip"):
		return e.has(small) || e.has(large) && (e.gap() < noBound || math.Signbit(e.low) == (attribute.Name() == "max"))
	default:
		return e.has(outOfRange) || e.gain > a.largest/headroom
	}
}

// isBias reports an input that is added or joined to a layer's result, where an error below the range does not show.
func (a *analysis) isBias(n *graph.Node, i int) bool {
	additive := n.Is("Add", "Sub", "Concat") || i == 2 && (isProduct(n) && !n.Is("Einsum") || ops.IsNormalization(n)) ||
		n.Is("BatchNormalization") && (i == 2 || i == 3) || ops.IsRecurrent(n) && i == 3
	return additive && !a.of(n.Input(i)).has(varies) && a.of(n.Output(0)).traits&(learned|small) == learned
}
