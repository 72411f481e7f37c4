package cure

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// The formulas here overflow only where their function does, and keep the digits of a result near 0.

func mathFormula(s site, x *graph.Value) *graph.Value {
	one, size := s.Number(x, 1), s.Op("Abs", x)
	switch s.Node.Op() {
	case "Acosh": // log x + log(1 + sqrt(1 - 1/x²)), whose root is 1 long before x is infinite
		counts := ops.WholeUpTo(s.Elem())
		near := s.By("Min", x, min(math.Sqrt(counts)*8, counts))
		root := s.Op("Mul", s.Op("Sqrt", s.Op("Sub", near, one)), s.Op("Sqrt", s.Op("Add", near, one)))
		return s.Op("Add", s.Op("Log", x), s.log1p(s.Op("Div", root, near)))
	case "Asinh": // log(|x| + sqrt(x² + 1)), with the larger of |x| and 1 taken out
		larger, smaller := s.Op("Max", size, one), s.Op("Min", size, one)
		ratio := s.Op("Div", smaller, larger)
		square := s.Op("Mul", ratio, ratio)
		excess := s.Op("Add", smaller, s.Op("Div", square, s.Op("Add", s.Op("Sqrt", s.Op("Add", square, one)), one)))
		return s.Op("Mul", s.Op("Sign", x), s.Op("Add", s.Op("Log", larger), s.log1p(excess)))
	case "Atanh":
		return s.By("Mul", s.Op("Sub", s.log1p(x), s.log1p(s.Op("Neg", x))), 0.5)
	case "Cosh", "Sinh":
		root := s.Op("Exp", s.By("Mul", size, 0.5))
		half := s.Op("Mul", s.By("Mul", root, 0.5), root)
		cosh := s.Op("Add", half, s.Op("Div", s.Number(x, 0.25), half))
		if s.Node.Is("Cosh") {
			return cosh
		}
		return s.Op("Mul", cosh, s.Op("Tanh", x)) // a difference of powers would cancel near 0
	case "Reciprocal":
		return s.Op("Div", one, x)
	case "Tan":
		return s.Op("Div", s.Op("Sin", x), s.Op("Cos", x))
	}
	floor := s.Op("Floor", x)
	fraction, odd := s.Op("Sub", x, floor), s.Op("Sub", floor, s.By("Mul", s.Op("Floor", s.By("Mul", floor, 0.5)), 2))
	return s.Op("Add", floor, s.Op("Where", s.By("Equal", fraction, 0.5), odd, s.Cast(s.By("Greater", fraction, 0.5), s.Elem())))
}

// log1p gives log(1 + x) for a finite x, with a correction for what the sum has rounded away. Below 1/2 that is nothing.
func (s site) log1p(x *graph.Value) *graph.Value {
	sum := s.By("Add", x, 1)
	lost := s.Op("Sub", x, s.By("Sub", sum, 1))
	return s.Op("Add", s.Op("Log", sum), s.Op("Div", lost, s.By("Max", sum, 0.5)))
}

// arcFormula takes a part of the angle, so that it divides by no 0 at the ends.
func arcFormula(s site, x *graph.Value) *graph.Value {
	one := s.Number(x, 1)
	below, above := s.Op("Sub", one, x), s.Op("Add", one, x)
	if s.Node.Is("Acos") {
		return s.By("Mul", s.Op("Atan", s.Op("Div", s.Op("Sqrt", below), s.By("Add", s.Op("Sqrt", above), math.Sqrt2))), 4)
	}
	return s.By("Mul", s.Op("Atan", s.Op("Div", x, s.Op("Add", one, s.Op("Sqrt", s.Op("Mul", below, above))))), 2)
}
