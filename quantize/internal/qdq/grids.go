package qdq

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/quantize/internal/calibrate"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Grid is a scale and a zero point, with the type of their integers.
type Grid struct {
	quant.Grid
	Elem tensorvalue.Type
}

// leastScale keeps the product of two scales, which a bias has, a normal float32.
const leastScale = 0x1p-60

type gridKey struct {
	value     *graph.Value
	bits      int
	symmetric bool
}

func (l *Layout) seen(v *graph.Value) calibrate.Interval {
	if v.Constant() != nil {
		return l.constants[v]
	}
	return l.Stats.Seen(origin(v).Name())
}

// gridOf returns the grid that suits a value's numbers. A symmetric one has 16 bits.
func (l *Layout) gridOf(v *graph.Value, bits int, symmetric bool) Grid {
	key := gridKey{v, bits, symmetric}
	g, known := l.grids[key]
	if !known {
		elem := l.types[bits]
		if symmetric {
			elem = tensorvalue.Int16
		}
		g = l.chooseGrid(v, elem, symmetric)
		l.grids[key] = g
	}
	return g
}

func (l *Layout) chooseGrid(v *graph.Value, elem tensorvalue.Type, symmetric bool) Grid {
	seen := l.seen(v)
	covered, bounds := seen, calibrate.Everything
	if v.Constant() == nil {
		if s := l.StepOf(origin(v)); s != nil && s.Clip != nil {
			bounds = l.clipOf(s.Clip)
		}
		covered = l.Stats.Interval(origin(v).Name(), elem.Bits(), calibrate.Matters(v).Within(bounds))
	}
	if covered.Length() == 0 {
		covered.High = min(1, bounds.High)
	}
	// Masks, positions and exponents must stay exact.
	if exact, ok := wholeGrid(elem, seen, symmetric, v.Constant() == nil); ok && bounds == calibrate.Everything &&
		(elem.Bits() > 8 || v.Constant() != nil || seen.Length() <= 1 || ops.IsCast(origin(v).Producer())) {
		return exact
	}
	return covering(elem, covered, symmetric)
}

func covering(elem tensorvalue.Type, covered calibrate.Interval, symmetric bool) Grid {
	g := quant.Covering(elem, float32(covered.Low), float32(covered.High))
	if symmetric {
		g = quant.Grid{Scale: float64(float32(max(-covered.Low, covered.High) / math.MaxInt16))}
	}
	g.Scale = max(g.Scale, leastScale)
	return Grid{g, elem}
}

func isWhole(i calibrate.Interval) bool {
	return i.Low == math.Trunc(i.Low) && i.High == math.Trunc(i.High)
}

// wholeGrid returns a grid that holds each whole number of an interval that ends on such, if there is one.
func wholeGrid(elem tensorvalue.Type, seen calibrate.Interval, symmetric, withRoom bool) (Grid, bool) {
	if !isWhole(seen) {
		return Grid{}, false
	}
	if seen.Length() == 0 {
		seen = calibrate.Interval{Low: -1, High: 1}
	}
	room := 1.0
	if withRoom && elem.Bits() > 8 {
		room = 2
	}
	g := covering(elem, seen, symmetric)
	if g.Scale > 1 {
		return Grid{}, false
	}
	g.Scale = min(math.Exp2(math.Ceil(math.Log2(g.Scale*room))), 1)
	if least, _ := ops.IntegerRange(elem); !symmetric {
		g.Zero = least + max(g.Zero-least, -seen.Low/g.Scale)
		if _, high := g.Span(elem); float64(high) < seen.High {
			g.Zero = least - seen.Low/g.Scale
		}
	}
	return g, true
}

// resultGrid returns the grid of a result of a step that does not keep its input's.
func (l *Layout) resultGrid(s *Step, v *graph.Value, bits int) Grid {
	span := s.demand.Span
	if span == nil {
		return l.gridOf(v, bits, false)
	}
	covered := calibrate.Interval{Low: span[0], High: span[1]}
	if s.demand.Open {
		covered.High -= covered.Length() / math.Exp2(float64(bits))
	}
	return covering(l.types[bits], covered, false)
}

// An Edge is a value as one node reads it. It is rounded to 8 bits if either of its steps has that width.
type Edge struct {
	Value *graph.Value
	// Use has no node for an output of the graph.
	Use graph.Use
	// From and To lead the steps that write and read the value. One may be nil.
	From, To *Step
	Narrow   Grid
}

// Edges lists where 8 bits can cost accuracy. Between steps that share a grid, nothing is rounded.
func (l *Layout) Edges() (edges []Edge) {
	add := func(v *graph.Value, use graph.Use, to *Step) {
		e := Edge{Value: v, Use: use, To: to}
		if s := l.StepOf(v); s != nil {
			e.From = s.Leader
			e.Narrow = l.narrowResult(s.Leader)
		} else if to != nil {
			e.Narrow = l.gridOf(v, 8, false)
		} else {
			return
		}
		edges = append(edges, e)
	}
	for n := range l.Editor.Model.Graph().Nodes() {
		s := l.steps[n]
		if s != nil && (s.Leader != s || s.Clip == n || s.demand.SameGrid) || n.Is("Shape", "Size") {
			continue
		}
		for i, v := range n.Inputs() {
			switch use := (graph.Use{Node: n, Index: i}); {
			case !l.isFloat(v) || v.Constant() != nil && v.Constant().Len() == 1:
			case s != nil && slices.Contains(l.onGrid(s), i):
				add(v, use, s)
			default:
				add(v, use, nil)
			}
		}
	}
	for i, v := range l.Editor.Model.Graph().Outputs() {
		add(v, graph.Use{Index: i}, nil)
	}
	return edges
}

// narrowResult returns the grid that a leading step writes at 8 bits.
func (l *Layout) narrowResult(s *Step) Grid {
	if s.demand.SameGrid {
		return l.gridOf(s.Node.Input(0), 8, false)
	}
	return l.resultGrid(s, s.Results()[0], 8)
}
