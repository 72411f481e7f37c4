package cure

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/lower"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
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
			"Celu Elu HardSigmoid HardSwish LeakyRelu Mish PRelu Selu Shrink Softplus Softsign Swish ThresholdedRelu", formula(activationFormula),
			lacking(reason.Attribute, reason.Shape, reason.ConstantInput, "small-partition")...),
		operator("expand-gelu", "write a Gelu with Erf or Tanh", "Gelu", lowered(opset.Gelu), lacking(reason.Attribute)...),
		operator("halve-gelu-first", "write a Gelu x * ((erf + 1) / 2) as (x / 2) * (erf + 1)", "Erf", halveGeluFirst, reason.NoBuilder),
		operator("weight-second", "make the weight the second operand of the Mul that ends a norm", "Mul", weightSecond, reason.Context),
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
		if !s.Elem().Valid() {
			return edit.ErrNoType
		}
		if y := expression(s, s.In(0)); y != nil {
			return s.Replace(y)
		}
		return nil
	}
}

func chainOperands(s site) error {
	inputs := s.Node.Inputs()
	switch {
	case s.Node.Is("Sum"):
		return s.Replace(s.Chain("Add", inputs...))
	case s.Node.Is("Mean"):
		return s.Replace(s.By("Div", s.Chain("Add", inputs...), float64(len(inputs))))
	case len(inputs) != 2:
		return s.Replace(s.Chain(s.Node.Op(), inputs...))
	}
	return nil
}

func activationFormula(s site, x *graph.Value) *graph.Value {
	alpha, positive, negative := s.Float("alpha"), s.Op("Relu", x), s.By("Min", x, 0)
	switch s.Node.Op() {
	case "Celu":
		return lower.Celu(s.Builder, x, alpha)
	case "Elu":
		return s.Op("Add", positive, s.By("Mul", s.By("Sub", s.Op("Exp", negative), 1), alpha))
	case "Selu":
		return s.By("Mul", s.With(graph.FloatAttr("alpha", float32(alpha))).Op("Elu", x), s.Float("gamma"))
	case "HardSigmoid":
		return s.Clip(s.By("Add", s.By("Mul", x, alpha), s.Float("beta")), 0, 1)
	case "HardSwish":
		return s.Op("Mul", x, s.With(graph.FloatAttr("alpha", 1.0/6)).Op("HardSigmoid", x))
	case "LeakyRelu":
		return s.Op("Add", positive, s.By("Mul", negative, alpha))
	case "PRelu":
		if !s.boundsOf(s.In(1)).finite() {
			return s.Op("Where", s.By("Greater", x, 0), x, s.Op("Mul", x, s.In(1)))
		}
		return s.Op("Add", positive, s.Op("Mul", negative, s.In(1)))
	case "Mish":
		return s.Op("Mul", x, s.Op("Tanh", s.Op("Softplus", x)))
	case "Swish":
		return s.Op("Mul", x, s.Op("Sigmoid", s.By("Mul", x, alpha)))
	case "Softplus":
		return s.Op("Add", positive, s.log1p(s.Op("Exp", s.Op("Neg", s.Op("Abs", x)))))
	case "Softsign":
		return s.Op("Div", x, s.By("Add", s.Op("Abs", x), 1))
	case "Shrink":
		if !s.Elem().IsFloat() {
			return nil
		}
		return lower.Shrink(s.Builder, x, s.Float("bias"), s.Float("lambd"))
	}
	return lower.ThresholdedRelu(s.Builder, x, alpha)
}

// halveGeluFirst is for constants that are too coarse for a fusion into Gelu, as those of float16 are.
func halveGeluFirst(s site) error {
	add := pattern.Next(s.Node, "Add")
	halve := pattern.Next(add, "Mul")
	last := pattern.Next(halve, "Mul")
	if last == nil {
		return nil
	}
	sum, x := edit.Any(), edit.Any()
	m := s.Editor.Match(edit.Op("Mul", x, edit.Op("Mul", sum, edit.Scalar(0.5))), last.Output(0))
	if m == nil || m.Value(sum) != add.Output(0) {
		return nil
	}
	return s.Do(func() {
		b := s.Editor.At(last)
		s.Editor.Replace(last.Output(0), b.Op("Mul", b.By("Mul", m.Value(x), 0.5), m.Value(sum)))
	})
}

func weightSecond(s site) error {
	if scale := s.In(1).Producer(); scale.Is("Mul") && scale.Input(1).Producer().Is("Reciprocal") || scale.Is("Cast") {
		s.Editor.SetInputs(s.Node, s.In(1), s.In(0))
	}
	return nil
}

func signFormula(s site, x *graph.Value) *graph.Value {
	switch elem := s.Elem(); {
	case s.Node.Is("Neg"):
		return s.Op("Sub", s.Number(x, math.Copysign(0, -1)), x) // which also turns 0 into -0
	case elem == tensorvalue.Int32 || elem == tensorvalue.Int64:
		return s.Clip(x, -1, 1)
	case elem.IsFloat(): // zero and NaN stay
		return s.Op("Where", s.By("Greater", x, 0), s.Number(x, 1), s.Op("Where", s.By("Less", x, 0), s.Number(x, -1), x))
	}
	return nil
}

func logicFormula(s site, a *graph.Value) *graph.Value {
	if s.Elem() != tensorvalue.Bool {
		return nil
	}
	b := s.In(1)
	either := s.Op("Not", s.Op("And", s.Op("Not", a), s.Op("Not", b)))
	switch s.Node.Op() {
	case "Or":
		return either
	case "Xor":
		return s.Op("And", either, s.Op("Not", s.Op("And", a, b)))
	}
	return s.Op("Not", s.Op("Xor", a, b))
}

func testFormula(s site, x *graph.Value) *graph.Value {
	// Exporters widen to float64 first, which changes neither answer.
	if cast := edit.Producer(x, "Cast"); cast != nil && s.Elem() == tensorvalue.Float64 && s.Editor.Elem(cast.Input(0)).IsFloat() && s.Editor.Elem(cast.Input(0)).Bits() <= 32 {
		x = s.converted(cast.Input(0), tensorvalue.Float32)
	}
	if s.Node.Is("IsNaN") {
		return s.Op("Not", s.Op("Equal", x, x))
	}
	switch positive, negative := s.Int("detect_positive") != 0, s.Int("detect_negative") != 0; {
	case positive && negative:
		x = s.Op("Abs", x)
	case negative:
		x = s.Op("Neg", x)
	case !positive:
		return s.Op("Less", x, x)
	}
	// Of the positive numbers, only infinity does not shrink when halved. The Where and the Min
	// keep that true on accelerators for which every comparison with infinity is false.
	return s.By("Greater", s.Op("Where", s.Op("Greater", x, s.By("Mul", x, 0.5)), s.Number(x, 0), s.By("Min", x, 1)), 0)
}

func erfFormula(s site, x *graph.Value) *graph.Value {
	return s.Op("Tanh", s.Op("Mul", x, s.By("Add", s.By("Mul", s.Op("Mul", x, x), 0.1009), 2/math.SqrtPi)))
}

func clipAsMinMax(s site) error {
	const boundsAsInputs = 11
	if s.Opset() >= boundsAsInputs {
		return opset.Clip(s.Site)
	}
	return s.Replace(s.By("Min", s.By("Max", s.In(0), s.Float("min")), s.Float("max")))
}

// wholePower returns the exponent of a Pow that a few Muls can replace, or 0.
func (s site) wholePower() int {
	const highest = 64
	exponent := knownNumbers(s.Editor, s.In(1))
	if len(exponent) != 1 || exponent[0] != math.Trunc(exponent[0]) || exponent[0] < 1 || exponent[0] > highest || !s.Editor.SameShape(s.In(0), s.Node.Output(0)) {
		return 0
	}
	return int(exponent[0])
}

func powerIsKept(s site) error {
	const multiplied = 3 // runtimes compute higher powers of integers in float64
	power, exponent := s.wholePower(), s.Editor.Elem(s.In(1))
	if s.Elem().IsInteger() {
		_, most := ops.IntegerRange(s.Elem())
		counts := ops.WholeUpTo(tensorvalue.Float64)
		return unless(power <= multiplied || math.Pow(s.boundsOf(s.In(0)).reach(), float64(power)) <= min(most, counts), "its result is not known to fit")
	}
	counts := ops.WholeUpTo(s.Elem())
	given := knownNumbers(s.Editor, s.In(1))
	held := exponent == s.Elem() || exponent.Bits() < s.Elem().Bits() || exponent.IsInteger() && s.Elem().Bits() >= 32 ||
		s.boundsOf(s.In(1)).wholeWithin(counts) || given != nil && slices.Equal(given, knownNumbers(s.Editor, s.converted(s.In(1), s.Elem())))
	return unless(held, "the type of its base is not known to hold its exponent")
}

func powAsMul(s site) error {
	x, exponent := s.In(0), s.In(1)
	var y *graph.Value
	for bits := s.wholePower(); bits > 0; bits, x = bits/2, s.Op("Mul", x, x) {
		if bits%2 == 1 {
			y = s.Chain("Mul", y, x)
		}
	}
	counts := ops.WholeUpTo(s.Elem())
	switch {
	case y != nil:
		return s.Replace(y)
	case !s.Elem().IsFloat():
	case s.Editor.Elem(exponent).IsInteger() && !s.boundsOf(exponent).within(counts): // an odd one would be rounded to an even one
		even := s.By("Mul", s.By("Div", exponent, 2), 2)
		return s.Replace(s.Op("Mul", s.Op("Pow", x, s.converted(even, s.Elem())), s.Op("Pow", x, s.converted(s.Op("Sub", exponent, even), s.Elem()))))
	default:
		s.Editor.SetInput(s.Node, 1, s.converted(exponent, s.Elem()))
	}
	return nil
}
