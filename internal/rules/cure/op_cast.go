package cure

import (
	"cmp"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func castCures() []*Cure {
	selectors := strings.Join(ops.Selectors(), " ")
	return []*Cure{
		operator("cast-by-int32", "cast a small integer or a bool by way of int32", "Cast", castByInt32, reason.Type, "cast-uint8-to-float"),
		operator("cast-as-comparison", "write a Cast to bool as a comparison with 0", "Cast", castAsComparison, reason.Type, "cast-negative-to-bool"),
		operator("truncate-before-cast", "cut off the fraction before a Cast to an integer", "Cast", truncateBeforeCast, "cast-keeps-fraction"),
		operator("compute-in-int32", "cast small integers and bools to int32 around an operator that only selects", selectors, castAround(tensorvalue.Int32), reason.Type),
		operator("select-in-floats", "cast small integers and bools to float32 around an operator that only selects", selectors, castAround(tensorvalue.Float32), reason.Type),
		operator("select-as-quantized", "treat 8-bit images as quantized with a scale of 1", "MaxPool Resize", selectAsQuantized, reason.Type),
		operator("widen-floats", "cast 16-bit floats to float32 around an operator", "", widenFloats, reason.Type),
		operator("copy-to-output", "pass an int64 result through one more node on its way out of the graph", "Cast Gather GatherND Split Transpose", copyToOutput, reason.Type),
	}
}

// isSmall reports whether int32 holds every value of a type, with room to spare.
func isSmall(t tensorvalue.Type) bool {
	return t == tensorvalue.Bool || t.IsInteger() && (t.Bits() == 8 || t.Bits() == 16)
}

func castByInt32(s site) error {
	to := s.e.Elem(s.n.Output(0))
	if !isSmall(s.elem()) || to == tensorvalue.Int32 || ops.IsQuantize(s.in(0).Producer()) {
		return nil
	}
	return s.replace(s.Like(s.n, s.Cast(s.in(0), tensorvalue.Int32)))
}

func castAsComparison(s site) error {
	if s.e.Elem(s.n.Output(0)) != tensorvalue.Bool || !s.elem().IsInteger() && !s.elem().IsFloat() {
		return nil
	}
	return s.replace(s.Op("Not", s.by("Equal", s.in(0), 0)))
}

func (s site) truncated(x *graph.Value) *graph.Value {
	return s.Op("Mul", s.Op("Floor", s.Op("Abs", x)), s.Op("Sign", x))
}

func truncateBeforeCast(s site) error {
	if s.elem().IsFloat() && s.e.Elem(s.n.Output(0)).IsInteger() && s.e.Elem(s.n.Output(0)).Bits() >= 8 { // narrower ones are rounded
		s.e.SetInput(s.n, 0, s.truncated(s.in(0)))
	}
	return nil
}

// dataVar names the type parameter of a node's data.
func dataVar(n *graph.Node) string {
	if n.Is("Where") {
		return schema.Of(n).Input(1).TypeVar
	}
	return schema.Of(n).Input(0).TypeVar
}

// dataInputs lists the inputs that have the type of the data, and so are no indices, axes or conditions.
func dataInputs(n *graph.Node) (list []int) {
	for i, v := range n.Inputs() {
		if v != nil && dataVar(n) != "" && schema.Of(n).Input(i).TypeVar == dataVar(n) {
			list = append(list, i)
		}
	}
	return list
}

// retyped replaces the node by one on converted data, and casts the results back.
func (s site) retyped(convert func(*graph.Value) *graph.Value) error {
	inputs := slices.Clone(s.n.Inputs())
	for _, i := range dataInputs(s.n) {
		inputs[i] = convert(inputs[i])
	}
	results := s.again(inputs...)
	for i, v := range results {
		if s.wants(i) {
			results[i] = s.as(v, s.e.Elem(s.n.Output(i)))
		}
	}
	return s.replace(results...)
}

// castAround leaves quantized data, whose Cast means something else to an accelerator.
func castAround(to tensorvalue.Type) rewrite {
	return func(s site) error {
		const float16Counts = 2048 // an accelerator may compute float32 in 16 bits
		data := dataInputs(s.n)
		readsAsQuantized := func(use graph.Use) bool { return ops.IsDequantize(use.Node) }
		if len(data) == 0 || cmp.Or(s.text("reduction"), "none") != "none" || mayReduceNothing(s.e, s.n) || slices.ContainsFunc(s.n.Output(0).Uses(), readsAsQuantized) {
			return nil
		}
		for _, i := range data {
			v := s.in(i)
			fits := isSmall(s.e.Elem(v))
			if to.IsFloat() {
				fits = !s.e.Elem(v).IsFloat() && s.boundsOf(v).within(float16Counts)
			}
			if !fits || ops.IsQuantize(v.Producer()) {
				return nil
			}
		}
		return s.retyped(func(v *graph.Value) *graph.Value { return s.Cast(v, to) })
	}
}

// selectAsQuantized uses no Cast, through which a runtime would push its Transposes to where the target cannot take them.
func selectAsQuantized(s site) error {
	if s.elem().Bits() != 8 || !s.elem().IsInteger() || s.text("mode") == "cubic" || s.int("antialias") != 0 || ops.IsQuantize(s.in(0).Producer()) {
		return nil
	}
	scale, zero := s.Scalar(tensorvalue.Float32, 1), s.number(s.in(0), 0)
	inputs := slices.Clone(s.n.Inputs())
	inputs[0] = s.Op("DequantizeLinear", s.in(0), scale, zero)
	y := s.Like(s.n, inputs...)
	if s.text("mode") == "linear" {
		y = s.truncated(y)
	}
	return s.replace(s.Op("QuantizeLinear", y, scale, zero))
}

func widenFloats(s site) error {
	if len(s.n.Inputs()) == 0 || len(s.n.Subgraphs()) > 0 || s.n.Is("Cast", "CastLike", "BitCast") || ops.IsQuantize(s.n) {
		return nil
	}
	isHalf := func(v *graph.Value) bool {
		return s.e.Facts.Of(v).Kind == graph.TensorKind && s.e.Elem(v).IsFloat() && s.e.Elem(v).Bits() == 16
	}
	isOdd := func(v *graph.Value) bool { return v != nil && s.e.Facts.Of(v).Kind != graph.TensorKind }
	if data := dataInputs(s.n); len(data) == 0 || !isHalf(s.in(data[0])) || slices.ContainsFunc(s.n.Outputs(), isOdd) {
		return nil
	}
	return s.retyped(func(v *graph.Value) *graph.Value { return s.Cast(v, tensorvalue.Float32) })
}

// copyToOutput uses Max, since runtimes remove an Identity, and an Add of 0 too.
func copyToOutput(s site) error {
	if y := s.n.Output(0); len(s.n.Outputs()) != 1 || !y.IsOutput() || s.e.Elem(y) != tensorvalue.Int64 {
		return nil
	}
	inputs := slices.Clone(s.n.Inputs())
	if s.elem().IsFloat() {
		inputs[0] = s.truncated(inputs[0])
	}
	y := s.Like(s.n, inputs...)
	return s.replace(s.Op("Max", y, y))
}
