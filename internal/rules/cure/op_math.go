package cure

import (
	"errors"
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func mathCures() []*Cure {
	return []*Cure{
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
		operator("pow-as-mul", "write a small whole power as Muls, or give the exponent the type of the base", "Pow", powAsMul, lacking(reason.Type)...),
		operator("expand-mod", "write a Mod as a division and a subtraction", "Mod", expandMod, lacking(reason.Attribute)...),
		operator("erf-by-tanh", "compute Erf with a Tanh", "Erf", formula(erfFormula), lacking("false-gelu")...).within("each value of Erf moves by at most 3.7e-4"),
	}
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
		return s.by("Mul", s.Op("Elu", s.by("Div", x, alpha)), alpha)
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
		return s.Op("Add", positive, s.Op("Mul", negative, s.in(1)))
	case "Mish":
		return s.Op("Mul", x, s.Op("Tanh", s.Op("Softplus", x)))
	case "Softplus":
		return s.Op("Add", positive, s.Op("Log", s.by("Add", s.Op("Exp", s.Op("Neg", s.Op("Abs", x))), 1)))
	case "Softsign":
		return s.Op("Div", x, s.by("Add", s.Op("Abs", x), 1))
	case "Shrink":
		if !s.elem().IsFloat() {
			return nil
		}
		bias, limit := s.float("bias"), s.float("lambd")
		above := s.Op("Where", s.by("Greater", x, limit), s.by("Sub", x, bias), s.number(x, 0))
		return s.Op("Where", s.by("Less", x, -limit), s.by("Add", x, bias), above)
	}
	return s.Op("Where", s.by("Greater", x, alpha), x, s.number(x, 0))
}

func (s site) clipped(x *graph.Value, low, high float64) *graph.Value {
	return s.With(graph.FloatAttr("min", float32(low)), graph.FloatAttr("max", float32(high))).Op("Clip", x)
}

func mathFormula(s site, x *graph.Value) *graph.Value {
	one, size := s.number(x, 1), s.Op("Abs", x)
	switch s.n.Op() {
	case "Acosh":
		return s.Op("Log", s.Op("Add", x, s.Op("Mul", s.Op("Sqrt", s.Op("Sub", x, one)), s.Op("Sqrt", s.Op("Add", x, one)))))
	case "Asinh": // by way of |x|, since a negative x would cancel the root
		return s.Op("Mul", s.Op("Sign", x), s.Op("Log", s.Op("Add", size, s.Op("Sqrt", s.Op("Add", s.Op("Mul", x, x), one)))))
	case "Atanh":
		return s.by("Mul", s.Op("Log", s.Op("Div", s.Op("Add", one, x), s.Op("Sub", one, x))), 0.5)
	case "Cosh", "Sinh":
		power := s.Op("Exp", size)
		cosh := s.by("Mul", s.Op("Add", power, s.Op("Div", one, power)), 0.5)
		if s.n.Is("Cosh") {
			return cosh
		}
		return s.Op("Mul", cosh, s.Op("Tanh", x)) // a difference of powers would cancel near 0
	case "Reciprocal":
		return s.Op("Div", one, x)
	case "Tan":
		return s.Op("Div", s.Op("Sin", x), s.Op("Cos", x))
	}
	floor := s.Op("Floor", x)
	fraction, odd := s.Op("Sub", x, floor), s.Op("Sub", floor, s.by("Mul", s.Op("Floor", s.by("Mul", floor, 0.5)), 2))
	return s.Op("Add", floor, s.Op("Where", s.by("Equal", fraction, 0.5), odd, s.Cast(s.by("Greater", fraction, 0.5), s.elem())))
}

// arcFormula halves the angle, so that it divides by no 0 at the ends.
func arcFormula(s site, x *graph.Value) *graph.Value {
	one := s.number(x, 1)
	cosine := s.Op("Sqrt", s.Op("Mul", s.Op("Sub", one, x), s.Op("Add", one, x)))
	angle := s.by("Mul", s.Op("Atan", s.Op("Div", x, s.Op("Add", one, cosine))), 2)
	if s.n.Is("Acos") {
		return s.Op("Sub", s.number(x, math.Pi/2), angle)
	}
	return angle
}

func signFormula(s site, x *graph.Value) *graph.Value {
	switch elem := s.elem(); {
	case s.n.Is("Neg"):
		return s.Op("Sub", s.number(x, 0), x)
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
	if cast := edit.Producer(x, "Cast"); cast != nil && s.elem() == tensorvalue.Float64 && s.e.Elem(cast.Input(0)).IsFloat() {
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

func erfFormula(s site, x *graph.Value) *graph.Value { return s.cubicTanh(x, 2/math.SqrtPi, 0.1009) }

func clipAsMinMax(s site) error {
	const boundsAsInputs = 11
	if s.Opset() >= boundsAsInputs {
		return opset.Clip.Apply(s.e, s.n)
	}
	bounds, err := ops.ClipOf(s.n, s.e.Facts)
	if err != nil {
		return err
	}
	return s.replace(s.by("Min", s.by("Max", s.in(0), bounds.Min), bounds.Max))
}

func powAsMul(s site) error {
	const highest = 64
	x, exponent := s.in(0), knownNumbers(s.e, s.in(1))
	if len(exponent) != 1 || exponent[0] != math.Trunc(exponent[0]) || exponent[0] < 1 || exponent[0] > highest || !s.e.SameShape(x, s.n.Output(0)) {
		if s.elem().IsFloat() {
			s.e.SetInput(s.n, 1, s.as(s.in(1), s.elem()))
		}
		return nil
	}
	var y *graph.Value
	for bits := int(exponent[0]); bits > 0; bits, x = bits/2, s.Op("Mul", x, x) {
		if bits%2 == 1 {
			y = s.chain("Mul", y, x)
		}
	}
	return s.replace(y)
}

func expandMod(s site) error {
	if !s.elem().IsFloat() {
		return opset.IntegerMod.Apply(s.e, s.n)
	}
	remainder := func(a, b *graph.Value) *graph.Value {
		return s.Op("Sub", a, s.Op("Mul", s.Op("Floor", s.Op("Div", a, b)), b))
	}
	if s.int("fmod") == 0 {
		return s.replace(remainder(s.in(0), s.in(1)))
	}
	return s.replace(s.Op("Mul", s.Op("Sign", s.in(0)), remainder(s.Op("Abs", s.in(0)), s.Op("Abs", s.in(1)))))
}
