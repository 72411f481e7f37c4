package opset

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxTable is the most elements of a constant that an expansion makes up. A larger one is computed in the graph.
const maxTable = 1 << 12

// loop adds a Loop that carries one value. Step gives its next state, and may give a scalar to collect.
// The result is what was collected, or else the last state.
func (s *site) loop(trips, first *graph.Value, step func(b edit.Builder, turn, state *graph.Value) (next, item *graph.Value)) *graph.Value {
	m := s.Editor.Model
	body, carried := m.NewGraph("step"), graph.Type{Kind: graph.TensorKind, Elem: s.Editor.Elem(first)}
	turn := body.AddInput(m.FreshName("turn"), graph.TensorType(tensorvalue.Int64))
	going := body.AddInput(m.FreshName("going"), graph.TensorType(tensorvalue.Bool))
	state := body.AddInput(m.FreshName("state"), carried)
	s.Editor.Facts.Set(state, s.Fact(first).WithoutValue())
	b := s.Editor.In(body)
	give := func(v *graph.Value, t graph.Type) {
		v.SetType(t)
		body.AddOutput(v)
	}
	give(b.Op("Identity", going), going.Type())
	next, item := step(b, turn, state)
	give(next, carried)
	if item != nil {
		give(item, graph.TensorType(carried.Elem))
	}
	results := s.With(graph.GraphAttr("body", body)).Multi("Loop", len(body.Outputs())-1, trips, s.Const(tensorvalue.Scalar(true)), first)
	return results[len(results)-1]
}

// accumulate gives length numbers from start on, each the one before plus delta. All three are scalars.
func (s *site) accumulate(length, start, delta *graph.Value) *graph.Value {
	return s.loop(length, start, func(b edit.Builder, _, last *graph.Value) (next, item *graph.Value) {
		return b.Op("Add", last, delta), b.Op("Identity", last)
	})
}

// count gives 0, 1, ... up to a scalar length, where there is no Range.
func (s *site) count(length *graph.Value) *graph.Value {
	const nonZeroOpset = 9
	given, _ := s.Editor.Facts.Ints(length)
	switch fixed := len(given) == 1 && given[0] >= 0; {
	case fixed && given[0] <= maxTable:
		return s.Ints(lists.Convert[int64](ops.Span(0, int(given[0])))...)
	case fixed: // whole rows of a table, cut to length
		const width = 1 << 8
		rows := s.Op("Mul", s.count(s.Integer(given[0]/width+1)), s.Integer(width))
		table := s.Op("Add", s.Unsqueeze(rows, 1), s.count(s.Integer(width)))
		return s.Slice(s.Reshape(table, -1), []int64{0}, given, []int{0}, nil)
	case s.target < nonZeroOpset:
		return s.accumulate(length, s.Integer(0), s.Integer(1))
	}
	ones := s.With(graph.TensorAttr("value", graph.NewTensor(tensorvalue.Vector[float32](1)))).Op("ConstantOfShape", s.Reshape(length, 1))
	return s.Squeeze(s.Op("NonZero", ones), 0)
}

// rangeByCount finds the length in doubles, as ONNX Runtime does. Fractions are added up one by one
// there, which drifts from their multiples.
func rangeByCount(s *site) error {
	if s.fold() {
		return nil
	}
	if err := s.needElem(); err != nil {
		return err
	}
	operands := func(t tensorvalue.Type) (start, limit, delta *graph.Value) {
		scalar := func(i int) *graph.Value {
			if s.Editor.Rank(s.In(i)) == 0 {
				return s.As(s.In(i), t)
			}
			return s.As(s.Op("Reshape", s.In(i), s.Ints()), t)
		}
		return scalar(0), scalar(1), scalar(2)
	}
	start, limit, delta := operands(tensorvalue.Float64)
	length := s.As(s.Op("Relu", s.Op("Ceil", s.Op("Div", s.Op("Sub", limit, start), delta))), tensorvalue.Int64)
	wide := s.Elem()
	if wide == tensorvalue.Int16 { // which older arithmetic lacks
		wide = tensorvalue.Int32
	}
	start, _, delta = operands(wide)
	if wide.IsFloat() && (!s.isSmallAndWhole(start) || !s.isSmallAndWhole(delta)) {
		return s.replace(s.accumulate(length, start, delta))
	}
	return s.replace(s.As(s.Op("Add", s.Op("Mul", s.As(s.count(length), wide), delta), start), s.Elem()))
}

func (s *site) isSmallAndWhole(v *graph.Value) bool {
	x, known := s.scalar(v)
	return known && x == math.Trunc(x) && math.Abs(x) <= 1<<16
}
