package rules

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// mergeClips keeps a bound absent if both are, since runtimes clip infinities to an absent one.
var mergeClips = &edit.Rule{
	Name: "merge-clips",
	Doc:  "merge a Clip with the Clip or Relu beside it, and a Max and Min of scalars into a Clip",
	Ops:  []string{"Clip", "Relu", "Max", "Min"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		y, outer, ok := boundsOf(e, n)
		if !ok || !e.Elem(y).IsFloat() {
			return nil
		}
		first := y.Producer()
		x, inner, ok := boundsOf(e, first)
		if !ok || edit.Sole(y, first.Op()) == nil {
			return nil
		}
		clamp := func(bound float64) float64 { return min(max(bound, outer.Min), outer.Max) }
		low, high := clamp(inner.Min), clamp(inner.Max)
		bounded := !math.IsInf(low, 0) && !math.IsInf(high, 0)
		switch elem := e.Elem(y); {
		case !bounded && (!n.Is("Clip") && !first.Is("Clip") || hasInfiniteOperand(e, n) || hasInfiniteOperand(e, first)):
			return nil
		case elem != tensorvalue.Float32 && (n.Opset() < 12 || elem != tensorvalue.Float64 && !n.Is("Clip") && !first.Is("Clip")):
			return nil // runtimes have no such Clip, or its bounds would be rounded
		}
		return s.Replace(clip(s.Builder, x, e.Elem(y), low, high))
	},
}

// boundsOf returns the operand of a node that clamps it, and the bounds, which are in order.
func boundsOf(e *edit.Editor, n *graph.Node) (x *graph.Value, c ops.Clip, ok bool) {
	c = ops.Clip{Min: math.Inf(-1), Max: math.Inf(1)}
	switch {
	case n.Is("Relu"):
		x, c.Min = n.Input(0), 0
	case n.Is("Clip"):
		var err error
		if c, err = ops.ClipOf(n, e.Facts); err == nil {
			x = n.Input(0)
		}
	case n.Is("Max", "Min") && len(n.Inputs()) == 2 && n.Opset() >= 8:
		for _, pair := range eitherWay(n) {
			if bound, ok := scalar(e, pair[1], pair[0]); ok && n.Is("Max") {
				x, c.Min = pair[0], bound
			} else if ok {
				x, c.Max = pair[0], bound
			}
		}
	}
	return x, c, x != nil && c.Min <= c.Max && !math.IsInf(c.Min, 1) && !math.IsInf(c.Max, -1)
}

// hasInfiniteOperand tells a Clip's bound that is written as infinite from an absent one.
func hasInfiniteOperand(e *edit.Editor, n *graph.Node) bool {
	if !n.Is("Clip") {
		return false
	}
	c, _ := ops.ClipOf(n, e.Facts)
	given := func(name string) bool { return n.Attr(name) != nil || ops.Operand(n, name) != nil }
	return math.IsInf(c.Min, 0) && given("min") || math.IsInf(c.Max, 0) && given("max")
}

func clip(b edit.Builder, x *graph.Value, elem tensorvalue.Type, low, high float64) *graph.Value {
	inputs := []*graph.Value{x, nil, nil}
	names := [...]string{"min", "max"}
	for i, bound := range [...]float64{low, high} {
		switch {
		case math.IsInf(bound, 0):
		case b.Opset() < 11:
			b = b.With(graph.FloatAttr(names[i], float32(bound)))
		default:
			inputs[i+1] = b.Scalar(elem, bound)
		}
	}
	return b.Op("Clip", inputs...)
}
