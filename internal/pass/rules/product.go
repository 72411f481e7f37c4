package rules

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
)

// Exporters multiply the factors of an activation in every order, so the
// rules take a product apart and compare it with the formula.

// A product is a scalar times some values.
type product struct {
	scale   float64
	factors []*graph.Value
}

// maxFactors is enough for 0.044715 * x * x * x.
const maxFactors = 6

// maxCoefficient keeps out factors that cancel on paper, and overflow or underflow on the way.
const maxCoefficient = 64

// productOf takes apart a Mul, or a Div by a scalar, and those that only it reads. It never takes apart x.
func productOf(e *edit.Editor, n *graph.Node, x *graph.Value) product {
	p := product{scale: 1}
	for pending, count := []*graph.Node{n}, 0; len(pending) > 0; pending = pending[1:] {
		for i, v := range pending[0].Inputs() {
			count++
			number, constant := scalar(e, v, x)
			inner := edit.Sole(v, "Mul", "Div")
			switch {
			case constant && !onlyZeros.with(number).within(spread{1.0 / maxCoefficient, maxCoefficient}):
				p.factors = append(p.factors, v)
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

// unscaled returns the x of which v is scale*x, through one node that only v's reader needs; or nil.
func unscaled(e *edit.Editor, v *graph.Value, scale float64) *graph.Value {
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
