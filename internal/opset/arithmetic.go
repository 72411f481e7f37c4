package opset

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// withoutBroadcast gives Max, Min, Sum and Mean inputs of one shape, or makes Adds of them.
func withoutBroadcast(s *site) error {
	inputs, y := slices.Clone(s.n.Inputs()), s.n.Output(0)
	if !slices.ContainsFunc(inputs, func(v *graph.Value) bool { return v != inputs[0] && !s.e.SameShape(v, inputs[0]) }) {
		return nil
	}
	if s.n.Is("Sum", "Mean") {
		sum := inputs[0]
		for _, v := range inputs[1:] {
			sum = s.Op("Add", sum, v)
		}
		if s.n.Is("Mean") {
			sum = s.Op("Div", sum, s.number(sum, float64(len(inputs))))
		}
		return s.replace(sum)
	}
	dims, fixed := s.fact(y).Static()
	if !fixed {
		return s.needs("broadcasting to a shape that is not fixed")
	}
	for i, v := range inputs {
		if !s.e.SameShape(v, y) {
			s.e.SetInput(s.n, i, s.Op("Expand", v, s.Ints(dims...)))
		}
	}
	return nil
}

// needElem returns errType unless an expansion can write constants for the first input.
func (s *site) needElem() error {
	if !s.elem().Valid() {
		return errType
	}
	return nil
}

// unary replaces the node by a formula in its first input. Integers are computed as floats, as runtimes do.
func (s *site) unary(formula func(x *graph.Value, number func(float64) *graph.Value) *graph.Value) error {
	if err := s.needElem(); err != nil {
		return err
	}
	x, integer := s.in(0), s.elem().IsInteger()
	if integer {
		x = s.Cast(x, tensorvalue.Float32)
	}
	y := formula(x, func(value float64) *graph.Value { return s.number(x, value) })
	if integer {
		y = s.Cast(y, s.elem())
	}
	return s.replace(y)
}

func sign(s *site) error {
	return s.unary(func(x *graph.Value, number func(float64) *graph.Value) *graph.Value {
		return s.Op("Sub", s.Cast(s.Op("Greater", x, number(0)), s.e.Elem(x)), s.Cast(s.Op("Less", x, number(0)), s.e.Elem(x)))
	})
}

func shrink(s *site) error {
	bias, limit := float64(ops.Float(s.n, "bias")), float64(ops.Float(s.n, "lambd"))
	if limit < 0 {
		return s.needs("a negative lambd")
	}
	return s.unary(func(x *graph.Value, number func(float64) *graph.Value) *graph.Value {
		outside := s.Cast(s.Op("Greater", s.Op("Abs", x), number(limit)), s.e.Elem(x))
		return s.Op("Mul", outside, s.Op("Sub", x, s.Op("Mul", s.Op("Sign", x), number(bias))))
	})
}

func thresholdedRelu(s *site) error {
	return s.unary(func(x *graph.Value, number func(float64) *graph.Value) *graph.Value {
		return s.Op("Where", s.Op("Greater", x, number(float64(ops.Float(s.n, "alpha")))), x, number(0))
	})
}

func isInf(s *site) error {
	return s.unary(func(x *graph.Value, number func(float64) *graph.Value) *graph.Value {
		limit := func(detect string) float64 {
			switch {
			case s.int(detect) == 0:
				return math.Inf(1)
			case s.elem() == tensorvalue.Float64:
				return math.MaxFloat64
			}
			return math.MaxFloat32
		}
		return s.Op("Or", s.Op("Greater", x, number(limit("detect_positive"))), s.Op("Less", x, number(-limit("detect_negative"))))
	})
}

// gelu is written as exporters write it, so that runtimes fuse it again.
func gelu(s *site) error {
	return s.unary(func(x *graph.Value, number func(float64) *graph.Value) *graph.Value {
		var gate *graph.Value
		if s.text("approximate") == "tanh" {
			cubic := s.Op("Add", x, s.Op("Mul", s.Op("Pow", x, number(3)), number(0.044715)))
			gate = s.Op("Tanh", s.Op("Mul", cubic, number(math.Sqrt(2/math.Pi))))
		} else {
			gate = s.Op("Erf", s.Op("Div", x, number(math.Sqrt2)))
		}
		return s.Op("Mul", s.Op("Mul", x, number(0.5)), s.Op("Add", gate, number(1)))
	})
}

// withSignOf turns the remainder of a truncating division into that of a flooring one.
func (s *site) withSignOf(remainder, divisor *graph.Value) *graph.Value {
	zero := s.number(divisor, 0)
	differs := s.Op("Or",
		s.Op("And", s.Op("Less", remainder, zero), s.Op("Greater", divisor, zero)),
		s.Op("And", s.Op("Greater", remainder, zero), s.Op("Less", divisor, zero)))
	return s.Op("Where", differs, s.Op("Add", remainder, divisor), remainder)
}

func integerMod(s *site) error {
	if !s.elem().IsInteger() {
		return nil
	}
	wide := s.elem()
	if wide.Bits() < 32 || wide == tensorvalue.Uint32 {
		wide = tensorvalue.Int64
	}
	a, b := s.as(s.in(0), wide), s.as(s.in(1), wide)
	remainder := s.Op("Sub", a, s.Op("Mul", s.Op("Div", a, b), b))
	if s.int("fmod") == 0 && s.elem().IsSigned() {
		remainder = s.withSignOf(remainder, b)
	}
	return s.replace(s.as(remainder, s.elem()))
}

// flooredMod serves floats, which need fmod before opset 28.
func flooredMod(s *site) error {
	if !s.elem().IsFloat() || s.int("fmod") != 0 {
		return nil
	}
	return s.replace(s.withSignOf(s.With(graph.IntAttr("fmod", 1)).Op("Mod", s.in(0), s.in(1)), s.in(1)))
}

func equalFloats(s *site) error {
	if !s.elem().IsFloat() {
		return nil
	}
	a, b := s.in(0), s.in(1)
	apart := s.Op("Or", s.Op("Less", a, b), s.Op("Greater", a, b))
	return s.replace(s.Op("Not", s.Op("Or", apart, s.Op("Or", s.Op("IsNaN", a), s.Op("IsNaN", b)))))
}

// bound gives the Max or Min of x and limit. Wide integers, which no float holds, are compared.
func (s *site) bound(op string, x, limit *graph.Value) *graph.Value {
	switch {
	case limit == nil:
		return x
	case !s.elem().IsInteger():
		return s.Op(op, x, limit)
	case op == "Max":
		return s.Op("Where", s.Op("Less", x, limit), limit, x)
	}
	return s.Op("Where", s.Op("Greater", x, limit), limit, x)
}

func (s *site) clipByBounds() error {
	return s.replace(s.bound("Min", s.bound("Max", s.in(0), s.in(1)), s.in(2)))
}

func integerBounds(s *site) error {
	y := s.in(0)
	switch {
	case !s.elem().IsInteger() || s.elem().Bits() < 32:
		return nil
	case s.n.Is("Clip"):
		return s.clipByBounds()
	case s.n.Is("Relu"):
		return s.replace(s.bound("Max", y, s.number(y, 0)))
	}
	for _, v := range s.n.Inputs()[1:] {
		y = s.bound(s.n.Op(), y, v)
	}
	return s.replace(y)
}

func clipWithAttributes(s *site) error {
	bounds, _ := ops.ClipOf(s.n, s.e.Facts)
	if _, err := s.inputsAsAttributes(); err != nil || bounds.Min > bounds.Max {
		return s.clipByBounds()
	}
	return nil
}

func powOfOneType(s *site) error {
	if exponent := s.e.Elem(s.in(1)); exponent.Valid() && s.elem().IsFloat() {
		s.e.SetInput(s.n, 1, s.as(s.in(1), s.elem()))
	} else if s.elem().IsInteger() { // runtimes compute these in doubles too
		return s.replace(s.as(s.Op("Pow", s.as(s.in(0), tensorvalue.Float64), s.as(s.in(1), tensorvalue.Float64)), s.elem()))
	}
	return nil
}

func gemmWithBias(s *site) error {
	if s.in(2) != nil {
		return nil
	}
	s.e.SetInput(s.n, 2, s.number(s.in(0), 0))
	return s.needElem()
}

// castInfinity notes the one result that opset 24 changed.
func castInfinity(s *site) error {
	to := s.e.Elem(s.n.Output(0))
	if (to == tensorvalue.Float8E4M3FNUZ || to == tensorvalue.Float8E5M2FNUZ) && s.int("saturate") != 0 {
		s.warn("infinity becomes NaN before opset 24, and the largest number from then on")
	}
	return without("round_mode")(s)
}
