package cure

import (
	"cmp"
	"math"
	"runtime"
	"sync"
	"weak"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An interval bounds the elements of a tensor. An infinite bound may itself be one of them.
type interval struct {
	low, high     float64
	nan, fraction bool // whether an element may be NaN, and whether it may lie between two integers
}

func between(low, high float64) interval { return interval{low: low, high: high} }
func unbounded() interval                { return interval{math.Inf(-1), math.Inf(1), true, true} }

func (a interval) within(limit float64) bool { return !a.nan && a.reach() <= limit }
func (a interval) finite() bool              { return a.within(math.MaxFloat64) }
func (a interval) fitsInt32() bool           { return a.low >= math.MinInt32 && a.high <= math.MaxInt32 }
func (a interval) reach() float64            { return max(-a.low, a.high) }

// wholeWithin reports whether the elements are integers of at most that magnitude.
func (a interval) wholeWithin(limit float64) bool { return !a.fraction && a.within(limit) }

func (a interval) join(b interval) interval {
	return interval{min(a.low, b.low), max(a.high, b.high), a.nan || b.nan, a.fraction || b.fraction}
}

func (a interval) meet(b interval) interval {
	return interval{max(a.low, b.low), min(a.high, b.high), a.nan && b.nan, a.fraction && b.fraction}
}

// combine bounds an operation that rises or falls with each of two operands.
func (a interval) combine(b interval, op func(x, y float64) float64) interval {
	w, x, y, z := op(a.low, b.low), op(a.low, b.high), op(a.high, b.low), op(a.high, b.high)
	if math.IsNaN(w + x + y + z) {
		return unbounded()
	}
	return interval{min(w, x, y, z), max(w, x, y, z), a.nan || b.nan, a.fraction || b.fraction}
}

func (a interval) plus(b interval) interval {
	return a.combine(b, func(x, y float64) float64 { return x + y })
}

func (a interval) minus(b interval) interval {
	return a.combine(b, func(x, y float64) float64 { return x - y })
}

func (a interval) times(b interval) interval {
	if !a.finite() || !b.finite() { // a zero inside one may meet an infinity
		return unbounded()
	}
	return a.combine(b, func(x, y float64) float64 { return x * y })
}

// extreme bounds the Max or the Min of two operands.
func (a interval) extreme(b interval, pick func(x, y float64) float64) interval {
	return interval{pick(a.low, b.low), pick(a.high, b.high), a.nan || b.nan, a.fraction || b.fraction}
}

// summed bounds a sum of at most so many elements.
func (a interval) summed(terms float64) interval { return a.times(between(0, terms)) }

func intervalOfType(t tensorvalue.Type) interval {
	switch {
	case t == tensorvalue.Bool:
		return between(0, 1)
	case !t.IsInteger():
		return unbounded()
	}
	return between(ops.IntegerRange(t))
}

func intervalOfNumbers(numbers []float64) interval {
	bounds := between(math.Inf(1), math.Inf(-1))
	for _, x := range numbers {
		if math.IsNaN(x) {
			return unbounded()
		}
		if x < bounds.low || x > bounds.high || !bounds.fraction {
			bounds = bounds.join(interval{low: x, high: x, fraction: x != math.Trunc(x)})
		}
	}
	return bounds
}

// weightBounds has an interval for each weak.Pointer to a tensor that was read. A search asks many proofs about the same weights.
var weightBounds sync.Map

func intervalOfWeights(t *graph.Tensor) (_ interval, read bool) {
	key := weak.Make(t)
	known, _ := weightBounds.Load(key)
	if bounds, found := known.(interval); found {
		return bounds, true
	}
	value, err := t.Value()
	if err != nil {
		return interval{}, false
	}
	numbers, _ := value.Float64s() // ranges.of asks only about numbers
	bounds := intervalOfNumbers(numbers)
	weightBounds.Store(key, bounds)
	runtime.AddCleanup(t, weightBounds.Delete, any(key))
	return bounds, true
}

// ranges proves intervals from the nodes that compute a value, and from those that index with it.
// They hold in every run that succeeds, and in which no Cast to an integer meets a NaN.
type ranges struct {
	e     *edit.Editor
	known map[*graph.Value]interval
	depth int
	// longest stands for a dim, or a count of elements, that is not fixed.
	longest float64
	// doubtedFrom is the id of the first node that is not assumed to succeed.
	doubtedFrom int
}

// maxProof is how many nodes back a proof looks.
const maxProof = 32

func newRanges(e *edit.Editor) *ranges {
	return &ranges{e: e, known: map[*graph.Value]interval{}, longest: math.MaxInt64, doubtedFrom: math.MaxInt}
}

// boundsOf is for a site with one question.
func (s site) boundsOf(v *graph.Value) interval { return newRanges(s.Editor).of(v) }

// of gives 0 for nil, which suits an omitted bias or zero point.
func (r *ranges) of(v *graph.Value) interval {
	bounds, done := r.known[v]
	if done || v == nil {
		return bounds
	}
	elem := r.e.Elem(v)
	bounds = intervalOfType(elem)
	if r.depth < maxProof && (elem.IsInteger() || elem.IsFloat() && elem.Bits() >= 16) {
		r.depth++
		if computed := r.computed(v); elem.IsFloat() {
			bounds = computed
		} else if computed.low >= bounds.low && computed.high <= bounds.high { // or else it has wrapped around
			bounds = between(math.Trunc(computed.low), math.Trunc(computed.high))
		}
		bounds = bounds.meet(r.indexed(v))
		r.depth--
	}
	r.known[v] = bounds
	return bounds
}

// size bounds one dim from above.
func (r *ranges) size(v *graph.Value, axis int64) float64 {
	if at, ok := ops.Axis(axis, r.e.Rank(v)); ok {
		if size, fixed := r.e.Dims(v)[at].Int(); fixed {
			return float64(size)
		}
	}
	return r.longest
}

func (r *ranges) count(v *graph.Value) float64 {
	if count, fixed := r.e.Facts.Of(v).Count().Int(); fixed {
		return float64(count)
	}
	return r.longest
}

// indexed bounds a value that a Gather uses, as it is or reshaped: with any other the model fails.
func (r *ranges) indexed(v *graph.Value) interval {
	bounds := unbounded()
	for pending := []*graph.Value{v}; len(pending) > 0 && r.e.Elem(v).IsInteger(); pending = pending[1:] {
		for _, use := range pending[0].Uses() {
			switch n := use.Node; {
			case n.Graph() != v.Graph() || n.ID() >= r.doubtedFrom:
			case n.Is("Gather", "GatherElements", "ScatterElements") && use.Index == 1:
				size := r.size(n.Input(0), ops.Int(n, "axis"))
				bounds = bounds.meet(between(-size, size-1))
			case ops.IsReshape(n) && use.Index == 0:
				pending = append(pending, n.Output(0))
			}
		}
	}
	return bounds
}

func (r *ranges) computed(v *graph.Value) interval {
	const few = 1 << 10 // more quantized weights than this all but fill their type, and are not worth reading
	if count := r.count(v); count <= few || count <= maxTable && (r.e.Elem(v).Bits() > 16 || r.e.Elem(v).Bits() == 16 && r.e.Elem(v).IsFloat()) {
		if weights := r.e.Facts.Of(v).Source(); weights != nil && count > few {
			if bounds, read := intervalOfWeights(weights); read {
				return bounds
			}
		} else if numbers := knownNumbers(r.e, v); len(numbers) > 0 {
			return intervalOfNumbers(numbers)
		}
	}
	switch n := v.Producer(); {
	case ops.IsDequantize(n):
		return rounded(r.of(n.Input(0)).minus(r.of(n.Input(2))).times(r.of(n.Input(1))), r.e.Elem(v))
	case n == nil || n.Domain() != "" || schema.Of(n) == nil:
	case n.Is("Shape", "Size", "NonZero"):
		return between(0, max(r.count(n.Input(0)), r.longestDim(n.Input(0))))
	case n.Is("ArgMax", "ArgMin"), n.Is("TopK") && v.Index() == 1:
		return between(0, r.size(n.Input(0), ops.Int(n, "axis"))-1)
	case n.Is("MaxPool") && v.Index() == 1:
		return between(0, r.count(n.Input(0))-1)
	case n.Is("Range") && r.e.Elem(v).IsInteger():
		return r.of(n.Input(0)).join(r.of(n.Input(1)))
	case n.Is("Cast"):
		return rounded(r.of(n.Input(0)), r.e.Elem(v))
	case ops.Selects(n):
		return r.selected(n)
	case len(dataInputs(n)) > 0 && v.Index() == 0:
		return rounded(r.arithmetic(n), r.e.Elem(v))
	}
	return unbounded()
}

// longestDim covers the dims of an empty tensor, which its count does not bound.
func (r *ranges) longestDim(v *graph.Value) (longest float64) {
	for axis := range r.e.Rank(v) {
		longest = max(longest, r.size(v, int64(axis)))
	}
	return longest
}

func (r *ranges) selected(n *graph.Node) interval {
	data := dataInputs(n)
	switch {
	case len(data) == 0 || cmp.Or(ops.String(n, "reduction"), "none") != "none" || mayReduceNothing(r.e, n):
		return unbounded()
	case n.Is("Clip"):
		return r.clipped(n)
	case n.Is("Where"):
		return r.chosen(n).join(r.of(n.Input(2)))
	}
	bounds := r.of(n.Input(data[0]))
	for _, i := range data[1:] {
		switch next := r.of(n.Input(i)); n.Op() {
		case "Max":
			bounds = bounds.extreme(next, math.Max)
		case "Min":
			bounds = bounds.extreme(next, math.Min)
		default:
			bounds = bounds.join(next)
		}
	}
	if n.Is("Pad", "Trilu") {
		return bounds.join(intervalOfNumbers([]float64{0, float64(ops.Float(n, "value"))}))
	}
	return bounds
}

// mayReduceNothing reports whether n may be the extreme of no elements, which is the end of its type's range.
func mayReduceNothing(e *edit.Editor, n *graph.Node) bool {
	if !n.Is("ReduceMax", "ReduceMin") {
		return false
	}
	r, err := ops.ReduceOf(n, e.Facts, max(e.Rank(n.Input(0)), 0))
	for _, axis := range r.Axes {
		if size, _ := e.Dims(n.Input(0))[axis].Int(); size < 1 {
			return true
		}
	}
	return err != nil || e.Rank(n.Input(0)) < 0
}

func (r *ranges) clipped(n *graph.Node) interval {
	bound := func(name string, absent float64) interval {
		if v := ops.Operand(n, name); v != nil {
			return r.of(v)
		}
		if ops.Has(n, name) {
			absent = float64(ops.Float(n, name))
		}
		return intervalOfNumbers([]float64{absent})
	}
	return r.of(n.Input(0)).extreme(bound("min", math.Inf(-1)), math.Max).extreme(bound("max", math.Inf(1)), math.Min)
}

// chosen bounds what a Where takes from its first choice, which the condition may have compared.
func (r *ranges) chosen(where *graph.Node) interval {
	bounds := r.of(where.Input(1))
	if test := edit.Producer(where.Input(0), "Greater"); test != nil && test.Input(0) == where.Input(1) {
		bounds.nan, bounds.low = false, max(bounds.low, min(r.of(test.Input(1)).low, bounds.high))
	}
	return bounds
}
