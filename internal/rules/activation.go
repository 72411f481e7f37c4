package rules

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/pattern"
)

// Exporters multiply the factors of an activation in every order, so these
// rules take a product apart and compare it with the formula.

// A product is a scalar times some values.
type product struct {
	scale   float64
	factors []*graph.Value
}

// maxFactors is enough for 0.044715 * x * x * x.
const maxFactors = 6

// productOf takes apart a Mul, or a Div by a scalar, and those that only it reads. It never takes apart x.
func productOf(e *edit.Editor, n *graph.Node, x *graph.Value) product {
	p := product{scale: 1}
	for pending, count := []*graph.Node{n}, 0; len(pending) > 0; pending = pending[1:] {
		for i, v := range pending[0].Inputs() {
			count++
			number, constant := scalar(e, v, x)
			inner := edit.Sole(v, "Mul", "Div")
			switch {
			case constant && pending[0].Is("Div") && i == 1:
				p.scale /= number
			case constant:
				p.scale *= number
			case v != x && count < maxFactors && isProduct(e, inner, x):
				pending = append(pending, inner)
			default:
				p.factors = append(p.factors, v)
			}
		}
	}
	return p
}

func isProduct(e *edit.Editor, n *graph.Node, like *graph.Value) bool {
	if n.Is("Div") {
		_, constant := scalar(e, n.Input(1), like)
		return constant
	}
	return n.Is("Mul")
}

// is reports whether the product is scale times exactly these factors, in any order.
func (p product) is(scale float64, factors ...*graph.Value) bool {
	rest := slices.Clone(p.factors)
	for _, v := range factors {
		i := slices.Index(rest, v)
		if i < 0 {
			return false
		}
		rest = slices.Delete(rest, i, i+1)
	}
	return len(rest) == 0 && near(p.scale, scale)
}

// scaled returns the x of which v is scale*x, through one node that only v's reader needs; or nil.
func scaled(e *edit.Editor, v *graph.Value, scale float64) *graph.Value {
	n := edit.Sole(v, "Mul", "Div")
	if n.Is("Div") && isScalar(e, n.Input(1), n.Input(0), 1/scale) {
		return n.Input(0)
	}
	if n.Is("Mul") {
		return otherThanScalar(e, n, scale)
	}
	return nil
}

// otherThanScalar returns the operand of a commutative node whose other one is that number, or nil.
func otherThanScalar(e *edit.Editor, n *graph.Node, number float64) *graph.Value {
	if n == nil {
		return nil
	}
	for _, pair := range eitherWay(n) {
		if isScalar(e, pair[1], pair[0], number) {
			return pair[0]
		}
	}
	return nil
}

// gated follows gate through the products that read it, to the one that is scale*x*gate; or nil.
func gated(e *edit.Editor, gate, x *graph.Value, scale float64) *graph.Node {
	v := gate
	for range 2 {
		n := pattern.Reader(v)
		if !isProduct(e, n, x) {
			break
		}
		if productOf(e, n, x).is(scale, x, gate) {
			return n
		}
		v = n.Output(0)
	}
	return nil
}

// FuseGelu matches at the Erf or Tanh, and changes results by rounding only.
var FuseGelu = &edit.Rule{
	Name: "fuse-gelu",
	Doc:  "recognise Gelu, exact or with tanh (opset 20)",
	Ops:  []string{"Erf", "Tanh"},
	Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
		add := pattern.Next(n, "Add")
		if add == nil || otherThanScalar(e, add, 1) != n.Output(0) {
			return nil, nil
		}
		x, attrs := scaled(e, n.Input(0), 1/math.Sqrt2), []*graph.Attribute(nil)
		if n.Is("Tanh") {
			x = cubicOf(e, scaled(e, n.Input(0), math.Sqrt(2/math.Pi)))
			attrs = append(attrs, graph.StringAttr("approximate", "tanh"))
		}
		if x == nil {
			return nil, nil
		}
		last := gated(e, add.Output(0), x, 0.5)
		if last == nil {
			return nil, nil
		}
		if err := canFuse(e, n, x, "Gelu", 20); err != nil {
			return nil, err
		}
		return rebuild(e, last, func(b edit.Builder) *graph.Value { return b.With(attrs...).Op("Gelu", x) }), nil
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
		pow := edit.Sole(scaled(e, term, coefficient), "Pow")
		if pow != nil && pow.Input(0) == x && isScalar(e, pow.Input(1), x, 3) {
			return x
		}
		if mul := edit.Sole(term, "Mul"); mul != nil && productOf(e, mul, x).is(coefficient, x, x, x) {
			return x
		}
	}
	return nil
}

// FuseHardSwish matches at the Clip or HardSigmoid, and changes results by rounding only.
var FuseHardSwish = &edit.Rule{
	Name: "fuse-hardswish",
	Doc:  "recognise HardSwish (opset 14), and HardSigmoid written with Clip",
	Ops:  []string{"Clip", "HardSigmoid"},
	Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
		x, scale := hardGate(e, n)
		if x == nil {
			return nil, nil
		}
		var reason error
		if last := gated(e, n.Output(0), x, scale); last != nil {
			if reason = canFuse(e, n, x, "HardSwish", 14); reason == nil {
				return rebuild(e, last, func(b edit.Builder) *graph.Value { return b.Op("HardSwish", x) }), nil
			}
		}
		next := pattern.Reader(n.Output(0))
		if !n.Is("Clip") || !isProduct(e, next, x) || !productOf(e, next, x).is(scale, n.Output(0)) || canFuse(e, n, x, "HardSigmoid", 7) != nil {
			return nil, reason
		}
		return rebuild(e, next, func(b edit.Builder) *graph.Value {
			return b.With(graph.FloatAttr("alpha", 1.0/6), graph.FloatAttr("beta", 0.5)).Op("HardSigmoid", x)
		}), nil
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
