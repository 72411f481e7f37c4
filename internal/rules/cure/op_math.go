package cure

import (
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/lower"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func mathCures() []*Cure {
	pow := operator("pow-as-mul", "write a small whole power as Muls, or give the exponent the type of the base", "Pow", powAsMul, lacking(reason.Type)...).
		provided(powerIsKept, "a power of integers that overflows wraps around, and an exponent is rounded to the type of the base")
	erf := operator("erf-by-tanh", "compute Erf with a Tanh", "Erf", formula(erfFormula), lacking("false-gelu")...).within("each value of Erf moves by at most 3.7e-4")
	return slices.Concat([]*Cure{
		operator("chain-operands", "write a Sum, Mean, Min or Max as operators of two inputs", "Sum Mean Min Max", chainOperands, lacking(reason.Arity, reason.Type)...),
		operator("expand-activation", "write an activation by its formula",
			"Celu Elu HardSigmoid HardSwish LeakyRelu Mish PRelu Selu Shrink Softplus Softsign ThresholdedRelu", formula(activationFormula),
			lacking(reason.Attribute, reason.Shape, reason.ConstantInput)...),
		operator("expand-gelu", "write a Gelu with Erf or Tanh", "Gelu", lowered(opset.Gelu), lacking(reason.Attribute)...),
		operator("expand-math", "write an elementary function by its formula", "Acosh Asinh Atanh Cosh Reciprocal Round Sinh Tan", formula(mathFormula), lacking()...),
		operator("arcs-by-atan", "write Asin and Acos with Atan", "Acos Asin", formula(arcFormula), lacking(reason.Type)...),
		operator("expand-sign", "write Neg as a Sub, and Sign as a Clip or comparisons", "Neg Sign", formula(signFormula), lacking(reason.Type)...),
		operator("expand-logic", "write a logical operator with the others", "Equal Or Xor", formula(logicFormula), lacking(reason.Type)...),
		operator("test-by-comparison", "write IsInf and IsNaN as comparisons", "IsInf IsNaN", formula(testFormula), lacking(reason.Type)...),
		operator("clip-as-min-max", "write a Clip as Max and Min", "Clip", clipAsMinMax, lacking(reason.ConstantInput)...),
	}, pow, modCures(), []*Cure{erf})
}

// formula makes a rewrite of an expression in the first input, which is nil where it does not hold.
func formula(expression func(s site, x *graph.Value) *graph.Value) rewrite {
	return func(s site) error {
		if !s.elem().Valid() {
			return errors.New("the type of its input is not known")
		}
		if y := expression(s, s.in(0)); y != nil {
			return s.replace(y)
		}
		return nil
	}
}

func chainOperands(s site) error {
	inputs := s.n.Inputs()
	switch {
	case s.n.Is("Sum"):
		return s.replace(s.chain("Add", inputs...))
	case s.n.Is("Mean"):
		return s.replace(s.by("Div", s.chain("Add", inputs...), float64(len(inputs))))
	case len(inputs) != 2:
		return s.replace(s.chain(s.n.Op(), inputs...))
	}
	return nil
}

func activationFormula(s site, x *graph.Value) *graph.Value {
	alpha, positive, negative := s.float("alpha"), s.Op("Relu", x), s.by("Min", x, 0)
	switch s.n.Op() {
	case "Celu":
		return lower.Celu(s.Builder, x, alpha)
	case "Elu":
		return s.Op("Add", positive, s.by("Mul", s.by("Sub", s.Op("Exp", negative), 1), alpha))
	case "Selu":
		return s.by("Mul", s.With(graph.FloatAttr("alpha", float32(alpha))).Op("Elu", x), s.float("gamma"))
	case "HardSigmoid":
		return s.clipped(s.by("Add", s.by("Mul", x, alpha), s.float("beta")), 0, 1)
	case "HardSwish":
		return s.Op("Mul", x, s.With(graph.FloatAttr("alpha", 1.0/6)).Op("HardSigmoid", x))
	case "LeakyRelu":
		return s.Op("Add", positive, s.by("Mul", negative, alpha))
	case "PRelu":
		if !s.boundsOf(s.in(1)).finite() {
			return s.Op("Where", s.by("Greater", x, 0), x, s.Op("Mul", x, s.in(1)))
		}
		return s.Op("Add", positive, s.Op("Mul", negative, s.in(1)))
	case "Mish":
		return s.Op("Mul", x, s.Op("Tanh", s.Op("Softplus", x)))
	case "Softplus":
		return s.Op("Add", positive, s.log1p(s.Op("Exp", s.Op("Neg", s.Op("Abs", x)))))
	case "Softsign":
		return s.Op("Div", x, s.by("Add", s.Op("Abs", x), 1))
	case "Shrink":
		if !s.elem().IsFloat() {
			return nil
		}
		return lower.Shrink(s.Builder, x, s.float("bias"), s.float("lambd"))
	}
	return lower.ThresholdedRelu(s.Builder, x, alpha)
}

func (s site) clipped(x *graph.Value, low, high float64) *graph.Value {
	return s.With(graph.FloatAttr("min", float32(low)), graph.FloatAttr("max", float32(high))).Op("Clip", x)
}

func signFormula(s site, x *graph.Value) *graph.Value {
	switch elem := s.elem(); {
	case s.n.Is("Neg"):
		return s.Op("Sub", s.number(x, math.Copysign(0, -1)), x) // which also turns 0 into -0
	case elem == tensorvalue.Int32 || elem == tensorvalue.Int64:
		return s.clipped(x, -1, 1)
	case elem.IsFloat(): // zero and NaN stay
		return s.Op("Where", s.by("Greater", x, 0), s.number(x, 1), s.Op("Where", s.by("Less", x, 0), s.number(x, -1), x))
	}
	return nil
}

func logicFormula(s site, a *graph.Value) *graph.Value {
	if s.elem() != tensorvalue.Bool {
		return nil
	}
	b := s.in(1)
	either := s.Op("Not", s.Op("And", s.Op("Not", a), s.Op("Not", b)))
	switch s.n.Op() {
	case "Or":
		return either
	case "Xor":
		return s.Op("And", either, s.Op("Not", s.Op("And", a, b)))
	}
	return s.Op("Not", s.Op("Xor", a, b))
}

func testFormula(s site, x *graph.Value) *graph.Value {
	// Exporters widen to float64 first, which changes neither answer.
	if cast := edit.Producer(x, "Cast"); cast != nil && s.elem() == tensorvalue.Float64 && s.e.Elem(cast.Input(0)).IsFloat() && s.e.Elem(cast.Input(0)).Bits() <= 32 {
		x = s.as(cast.Input(0), tensorvalue.Float32)
	}
	if s.n.Is("IsNaN") {
		return s.Op("Not", s.Op("Equal", x, x))
	}
	switch positive, negative := s.int("detect_positive") != 0, s.int("detect_negative") != 0; {
	case positive && negative:
		x = s.Op("Abs", x)
	case negative:
		x = s.Op("Neg", x)
	case !positive:
		return s.Op("Less", x, x)
	}
	// Of the positive numbers, only infinity does not shrink when halved. The Where and the Min
	// keep that true on accelerators for which every comparison with infinity is false.
	return s.by("Greater", s.Op("Where", s.Op("Greater", x, s.by("Mul", x, 0.5)), s.number(x, 0), s.by("Min", x, 1)), 0)
}

func erfFormula(s site, x *graph.Value) *graph.Value {
	return s.Op("Tanh", s.Op("Mul", x, s.By("Add", s.By("Mul", s.Op("Mul", x, x), 0.1009), 2/math.SqrtPi)))
}

func clipAsMinMax(s site) error {
	const boundsAsInputs = 11
	if s.Opset() >= boundsAsInputs {
		return opset.Clip.Apply(s.e, s.n)
	}
	return s.replace(s.by("Min", s.by("Max", s.in(0), s.float("min")), s.float("max")))
}

// wholePower returns the exponent of a Pow that a few Muls can replace, or 0.
func (s site) wholePower() int {
	const highest = 64
	exponent := knownNumbers(s.e, s.in(1))
	if len(exponent) != 1 || exponent[0] != math.Trunc(exponent[0]) || exponent[0] < 1 || exponent[0] > highest || !s.e.SameShape(s.in(0), s.n.Output(0)) {
		return 0
	}
	return int(exponent[0])
}

func powerIsKept(s site) error {
	const multiplied = 3 // runtimes compute higher powers of integers in float64
	power, exponent := s.wholePower(), s.e.Elem(s.in(1))
	if s.elem().IsInteger() {
		_, most := ops.IntegerRange(s.elem())
		_, counts := floatLimits(tensorvalue.Float64)
		return unless(power <= multiplied || math.Pow(s.boundsOf(s.in(0)).reach(), float64(power)) <= min(most, counts), "its result is not known to fit")
	}
	_, counts := floatLimits(s.elem())
	given := knownNumbers(s.e, s.in(1))
	held := exponent == s.elem() || exponent.Bits() < s.elem().Bits() || exponent.IsInteger() && s.elem().Bits() >= 32 ||
		s.boundsOf(s.in(1)).wholeWithin(counts) || given != nil && slices.Equal(given, knownNumbers(s.e, s.as(s.in(1), s.elem())))
	return unless(held, "the type of its base is not known to hold its exponent")
}

func powAsMul(s site) error {
	x, exponent := s.in(0), s.in(1)
	var y *graph.Value
	for bits := s.wholePower(); bits > 0; bits, x = bits/2, s.Op("Mul", x, x) {
		if bits%2 == 1 {
			y = s.chain("Mul", y, x)
		}
	}
	_, counts := floatLimits(s.elem())
	switch {
	case y != nil:
		return s.replace(y)
	case !s.elem().IsFloat():
	case s.e.Elem(exponent).IsInteger() && !s.boundsOf(exponent).within(counts): // an odd one would be rounded to an even one
		even := s.by("Mul", s.by("Div", exponent, 2), 2)
		return s.replace(s.Op("Mul", s.Op("Pow", x, s.as(even, s.elem())), s.Op("Pow", x, s.as(s.Op("Sub", exponent, even), s.elem()))))
	default:
		s.e.SetInput(s.n, 1, s.as(exponent, s.elem()))
	}
	return nil
}
