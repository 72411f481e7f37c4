package opset

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/lower"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// withoutBroadcast gives Max, Min, Sum and Mean inputs of one shape, or makes Adds of them.
func withoutBroadcast(s *site) error {
	inputs, y := slices.Clone(s.Node.Inputs()), s.Node.Output(0)
	if !slices.ContainsFunc(inputs, func(v *graph.Value) bool { return v != inputs[0] && !s.Editor.SameShape(v, inputs[0]) }) {
		return nil
	}
	if s.Node.Is("Sum", "Mean") {
		sum := s.Chain("Add", inputs...)
		if s.Node.Is("Mean") {
			sum = s.By("Div", sum, float64(len(inputs)))
		}
		return s.replace(sum)
	}
	whole := inputs[0]
	if i := slices.IndexFunc(inputs, func(v *graph.Value) bool { return s.Editor.SameShape(v, y) }); i >= 0 {
		whole = inputs[i]
	} else {
		for _, v := range inputs[1:] {
			whole = s.Op("Expand", whole, s.Known(s.Op("Shape", v)))
		}
	}
	dims := s.Known(s.Op("Shape", whole))
	for i, v := range inputs {
		if v != whole && !s.Editor.SameShape(v, y) {
			s.Editor.SetInput(s.Node, i, s.Op("Expand", v, dims))
		}
	}
	return nil
}

// needElem returns edit.ErrNoType unless an expansion can write constants for the first input.
func (s *site) needElem() error {
	if !s.Elem().Valid() {
		return edit.ErrNoType
	}
	return nil
}

// A formula computes an operator from its first input.
type formula func(x *graph.Value) *graph.Value

// unary replaces the node by a formula.
func (s *site) unary(f formula) error { return s.unaryIn(s.Elem(), f) }

// unaryInFloats is unary for a formula that compares. Integers and halves are computed
// as float32, as runtimes do, so that a threshold is not rounded.
func (s *site) unaryInFloats(f formula) error {
	if s.Elem() == tensorvalue.Float64 {
		return s.unary(f)
	}
	return s.unaryIn(tensorvalue.Float32, f)
}

func (s *site) unaryIn(t tensorvalue.Type, f formula) error {
	if err := s.needElem(); err != nil {
		return err
	}
	y := f(s.As(s.In(0), t))
	return s.replace(s.As(y, s.Editor.Elem(s.Node.Output(0))))
}

func sign(s *site) error {
	return s.unaryInFloats(func(x *graph.Value) *graph.Value {
		y := s.Op("Sub", s.Cast(s.By("Greater", x, 0), s.Editor.Elem(x)), s.Cast(s.By("Less", x, 0), s.Editor.Elem(x)))
		if s.Elem().IsInteger() || s.Elem().Bits() == 16 { // ONNX Runtime gives 0 for a NaN in halves
			return y
		}
		return s.Op("Add", y, s.Op("Mul", s.Op("Tanh", x), s.Number(x, 0))) // which is 0 for all but NaN
	})
}

func isNaN(s *site) error {
	return s.unaryInFloats(func(x *graph.Value) *graph.Value {
		return s.Op("Not", s.Op("Or", s.By("Greater", x, -1), s.By("Less", x, 1)))
	})
}

func shrink(s *site) error {
	return s.unaryInFloats(func(x *graph.Value) *graph.Value {
		return lower.Shrink(s.Builder, x, s.Float("bias"), s.Float("lambd"))
	})
}

func thresholdedRelu(s *site) error {
	return s.unaryInFloats(func(x *graph.Value) *graph.Value { return lower.ThresholdedRelu(s.Builder, x, s.Float("alpha")) })
}

func isInf(s *site) error {
	return s.unaryInFloats(func(x *graph.Value) *graph.Value {
		limit := func(detect string) float64 {
			if s.Int(detect) == 0 {
				return math.Inf(1)
			}
			return ops.Largest(s.Editor.Elem(x))
		}
		return s.Op("Or", s.By("Greater", x, limit("detect_positive")), s.By("Less", x, -limit("detect_negative")))
	})
}

func gelu(s *site) error {
	return s.unary(func(x *graph.Value) *graph.Value { return lower.Gelu(s.Builder, x, s.Text("approximate")) })
}

// withSignOf turns the remainder of a truncating division into that of a flooring one.
func (s *site) withSignOf(remainder, divisor *graph.Value) *graph.Value {
	zero := s.Number(divisor, 0)
	differs := s.Op("Or",
		s.Op("And", s.Op("Less", remainder, zero), s.Op("Greater", divisor, zero)),
		s.Op("And", s.Op("Greater", remainder, zero), s.Op("Less", divisor, zero)))
	return s.Op("Where", differs, s.Op("Add", remainder, divisor), remainder)
}

func integerMod(s *site) error {
	if !s.Elem().IsInteger() {
		return nil
	}
	wide := s.Elem()
	if wide.Bits() < 32 || wide == tensorvalue.Uint32 {
		wide = tensorvalue.Int64
	}
	a, b := s.As(s.In(0), wide), s.As(s.In(1), wide)
	rounds := s.Int("fmod") != 0 && s.Elem().Bits() == 64 && s.down()
	if rounds { // ONNX Runtime's fmod takes doubles
		a, b = s.As(s.As(a, tensorvalue.Float64), wide), s.As(s.As(b, tensorvalue.Float64), wide)
	}
	remainder := s.Op("Sub", a, s.Op("Mul", s.Op("Div", a, b), b))
	switch {
	case !s.Elem().IsSigned():
	case s.Int("fmod") == 0:
		remainder = s.withSignOf(remainder, b)
	case rounds: // the largest integers round up to 2^63, which has the right size and the wrong sign
		remainder = s.Op("Mul", s.Op("Abs", remainder), s.Op("Sign", s.In(0)))
	}
	return s.replace(s.As(remainder, s.Elem()))
}

// flooredMod serves floats, which need fmod before opset 28.
func flooredMod(s *site) error {
	if !s.Elem().IsFloat() || s.Int("fmod") != 0 {
		return nil
	}
	return s.replace(s.withSignOf(s.With(graph.IntAttr("fmod", 1)).Op("Mod", s.In(0), s.In(1)), s.In(1)))
}

func equalFloats(s *site) error {
	if !s.Elem().IsFloat() {
		return nil
	}
	a, b := s.In(0), s.In(1)
	if a == b {
		return s.replace(s.Op("Not", s.Op("IsNaN", a)))
	}
	apart := s.Op("Or", s.Op("Less", a, b), s.Op("Greater", a, b))
	return s.replace(s.Op("Not", s.Op("Or", apart, s.Op("Or", s.Op("IsNaN", a), s.Op("IsNaN", b)))))
}

func gemmWithBias(s *site) error {
	if s.In(2) != nil {
		return nil
	}
	s.DropAttrs("beta") // which may be infinite
	s.Editor.SetInput(s.Node, 2, s.Number(s.In(0), 0))
	return s.needElem()
}

// castInfinity makes infinity finite first, since a saturating cast to these types turns it into NaN before opset 24.
func castInfinity(s *site) error {
	to := s.Editor.Elem(s.Node.Output(0))
	if (to == tensorvalue.Float8E4M3FNUZ || to == tensorvalue.Float8E5M2FNUZ) && s.Int("saturate") != 0 && s.Elem().IsFloat() {
		x := s.As(s.In(0), tensorvalue.Float32)
		s.Editor.SetInput(s.Node, 0, s.Op("Clip", x, s.Number(x, -math.MaxFloat32), s.Number(x, math.MaxFloat32)))
	}
	return without("round_mode")(s)
}
