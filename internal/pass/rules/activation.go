package rules

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// FuseGelu matches at the Erf or Tanh, and changes results by rounding only.
var FuseGelu = &edit.Rule{
	Name: "fuse-gelu",
	Doc:  "recognise Gelu, exact or with tanh (opset 20)",
	Ops:  []string{"Erf", "Tanh"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		add := pattern.Next(n, "Add")
		if add == nil || otherThanScalar(e, add, 1) != n.Output(0) {
			return nil
		}
		x, attrs := unscaled(e, n.Input(0), 1/math.Sqrt2), []*graph.Attribute(nil)
		if n.Is("Tanh") {
			x = cubicOf(e, unscaled(e, n.Input(0), math.Sqrt(2/math.Pi)))
			attrs = append(attrs, graph.StringAttr("approximate", "tanh"))
		}
		if x == nil {
			return nil
		}
		last := gated(e, add.Output(0), x, 0.5)
		if last == nil {
			return nil
		}
		if err := canFuse(e, n, x, "Gelu", 20); err != nil {
			return err
		}
		return rebuild(s, last, func(b edit.Builder) *graph.Value { return b.With(attrs...).Op("Gelu", x) })
	},
}

// cubicOf returns the x of which v is x + 0.044715*x^3, or nil.
func cubicOf(e *edit.Editor, v *graph.Value) *graph.Value {
	const coefficient = 0.044715
	add := edit.Sole(v, "Add")
	if add == nil {
		return nil
	}
	for _, pair := range eitherWay(add) {
		x, term := pair[0], pair[1]
		pow := edit.Sole(unscaled(e, term, coefficient), "Pow")
		if pow != nil && pow.Input(0) == x && isScalar(e, pow.Input(1), x, 3) {
			return x
		}
		if mul := edit.Sole(term, "Mul"); mul != nil && productOf(e, mul, x).is(coefficient, x, x, x) {
			return x
		}
	}
	return nil
}

// fuseHardSwish matches at the Clip or HardSigmoid, and changes results by rounding only.
var fuseHardSwish = &edit.Rule{
	Name: "fuse-hardswish",
	Doc:  "recognise HardSwish (opset 14), and HardSigmoid written with Clip",
	Ops:  []string{"Clip", "HardSigmoid"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		x, scale := hardGate(e, n)
		if x == nil {
			return nil
		}
		var reason error
		if last := gated(e, n.Output(0), x, scale); last != nil {
			if reason = canFuse(e, n, x, "HardSwish", 14); reason == nil {
				return rebuild(s, last, func(b edit.Builder) *graph.Value { return b.Op("HardSwish", x) })
			}
		}
		next := pattern.Reader(n.Output(0))
		if !n.Is("Clip") || !isProduct(e, next, x) || !productOf(e, next, x).is(scale, n.Output(0)) || canFuse(e, n, x, "HardSigmoid", 7) != nil {
			return reason
		}
		return rebuild(s, next, func(b edit.Builder) *graph.Value {
			return b.With(graph.FloatAttr("alpha", 1.0/6), graph.FloatAttr("beta", 0.5)).Op("HardSigmoid", x)
		})
	},
}

// hardGate returns the x of which n, once scaled, is clip(x/6 + 1/2, 0, 1); or nil.
func hardGate(e *edit.Editor, n *graph.Node) (x *graph.Value, scale float64) {
	if n.Is("HardSigmoid") {
		if near(float64(ops.Float(n, "alpha")), 1.0/6) && ops.Float(n, "beta") == 0.5 {
			return n.Input(0), 1
		}
		return nil, 0
	}
	if bounds, err := ops.ClipOf(n, e.Facts); err != nil || bounds != (ops.Clip{Min: 0, Max: 6}) {
		return nil, 0
	}
	return otherThanScalar(e, edit.Sole(n.Input(0), "Add"), 3), 1.0 / 6
}
