package cure

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An interval bounds the elements of an integer tensor.
type interval struct{ low, high float64 }

func unbounded() interval { return interval{math.Inf(-1), math.Inf(1)} }

func (a interval) within(limit float64) bool { return a.low >= -limit && a.high <= limit }
func (a interval) fitsInt32() bool           { return a.low >= math.MinInt32 && a.high <= math.MaxInt32 }
func (a interval) reach() float64            { return max(-a.low, a.high) }
func (a interval) join(b interval) interval  { return interval{min(a.low, b.low), max(a.high, b.high)} }
func (a interval) meet(b interval) interval  { return interval{max(a.low, b.low), min(a.high, b.high)} }

func intervalOfType(t tensorvalue.Type) interval {
	switch {
	case t == tensorvalue.Bool:
		return interval{0, 1}
	case !t.IsInteger():
		return unbounded()
	}
	least, most := ops.IntegerRange(t)
	return interval{least, most}
}

// ranges proves intervals from the nodes that compute a value, and from those that index with it.
type ranges struct {
	e     *edit.Editor
	known map[*graph.Value]interval
	depth int
}

// maxProof is how many nodes back a proof looks.
const maxProof = 32

func newRanges(e *edit.Editor) *ranges { return &ranges{e: e, known: map[*graph.Value]interval{}} }

func (r *ranges) of(v *graph.Value) interval {
	bounds, done := r.known[v]
	if done {
		return bounds
	}
	bounds = intervalOfType(r.e.Elem(v))
	if r.depth < maxProof && r.e.Elem(v).IsInteger() {
		r.depth++
		// What leaves the type has wrapped around, and may be anything.
		if computed := r.computed(v); computed.meet(bounds) == computed {
			bounds = computed
		}
		bounds = bounds.meet(r.indexed(v))
		r.depth--
	}
	r.known[v] = bounds
	return bounds
}

// size returns a dim, or for one that is not fixed the most that providers address.
func (r *ranges) size(v *graph.Value, axis int64) float64 {
	if at, ok := ops.Axis(axis, r.e.Rank(v)); ok {
		if size, fixed := r.e.Dims(v)[at].Int(); fixed {
			return float64(size)
		}
	}
	return math.MaxInt32
}

func (r *ranges) count(v *graph.Value) float64 {
	if count, fixed := r.e.Facts.Of(v).Count().Int(); fixed {
		return float64(count)
	}
	return math.MaxInt32
}

// indexed bounds a value that a Gather uses, as it is or reshaped: with any other the model fails.
func (r *ranges) indexed(v *graph.Value) interval {
	bounds := unbounded()
	for pending := []*graph.Value{v}; len(pending) > 0; pending = pending[1:] {
		for _, use := range pending[0].Uses() {
			switch n := use.Node; {
			case n.Graph() != v.Graph():
			case n.Is("Gather", "GatherElements", "ScatterElements") && use.Index == 1:
				size := r.size(n.Input(0), ops.Int(n, "axis"))
				bounds = bounds.meet(interval{-size, size - 1})
			case ops.IsReshape(n) && use.Index == 0:
				pending = append(pending, n.Output(0))
			}
		}
	}
	return bounds
}

func (r *ranges) computed(v *graph.Value) interval {
	n := v.Producer()
	if numbers := knownNumbers(r.e, v); len(numbers) > 0 {
		return interval{slices.Min(numbers), slices.Max(numbers)}
	}
	switch {
	case n == nil || n.Domain() != "" || schema.Of(n) == nil:
	case n.Is("Shape", "Size", "NonZero"):
		return interval{0, r.count(n.Input(0))}.join(r.longest(n.Input(0)))
	case n.Is("ArgMax", "ArgMin"), n.Is("TopK") && v.Index() == 1:
		return interval{0, r.size(n.Input(0), ops.Int(n, "axis")) - 1}
	case n.Is("MaxPool") && v.Index() == 1:
		return interval{0, r.count(n.Input(0)) - 1}
	case n.Is("Range"):
		return r.of(n.Input(0)).join(r.of(n.Input(1)))
	case n.Is("Cast"):
		if clip := edit.Producer(n.Input(0), "Clip"); clip != nil { // of floats too; NaN has no defined integer
			if bounds, err := ops.ClipOf(clip, r.e.Facts); err == nil && bounds.Min <= bounds.Max {
				return interval{math.Floor(bounds.Min), math.Ceil(bounds.Max)}
			}
		}
		return r.of(n.Input(0))
	case n.Is(strings.Fields(selectors)...):
		return r.selected(n)
	case len(dataInputs(n)) > 0:
		return r.arithmetic(n)
	}
	return unbounded()
}

// longest covers the dims of an empty tensor, which its count does not bound.
func (r *ranges) longest(v *graph.Value) (bounds interval) {
	for axis := range r.e.Rank(v) {
		bounds.high = max(bounds.high, r.size(v, int64(axis)))
	}
	return bounds
}

func (r *ranges) selected(n *graph.Node) interval {
	data := dataInputs(n)
	if len(data) == 0 || cmp.Or(ops.String(n, "reduction"), "none") != "none" {
		return unbounded()
	}
	if n.Is("Clip") && len(data) == 3 {
		return r.of(n.Input(1)).join(r.of(n.Input(2)))
	}
	bounds := r.of(n.Input(data[0]))
	for _, i := range data[1:] {
		bounds = bounds.join(r.of(n.Input(i)))
	}
	if n.Is("Pad", "Trilu") {
		return bounds.join(interval{})
	}
	return bounds
}

func (r *ranges) arithmetic(n *graph.Node) interval {
	a := r.of(n.Input(0))
	switch n.Op() {
	case "Add":
		b := r.of(n.Input(1))
		return interval{a.low + b.low, a.high + b.high}
	case "Sub":
		b := r.of(n.Input(1))
		return interval{a.low - b.high, a.high - b.low}
	case "Mul":
		b := r.of(n.Input(1))
		corners := []float64{a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high}
		return interval{slices.Min(corners), slices.Max(corners)}
	case "Div":
		if a.low >= 0 && r.of(n.Input(1)).low >= 0 {
			return interval{0, a.high}
		}
		return interval{-a.reach(), a.reach()}
	case "Neg", "Abs", "Sign":
		return interval{-a.reach(), a.reach()}
	case "Mod":
		b := r.of(n.Input(1))
		return interval{-b.reach(), b.reach()}
	case "ReduceSum", "CumSum":
		terms := r.count(n.Input(0))
		return interval{min(a.low*terms, 0), max(a.high*terms, 0)}
	}
	return unbounded()
}
