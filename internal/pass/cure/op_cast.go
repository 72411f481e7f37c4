package cure

import (
	"cmp"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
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
	to := s.Editor.Elem(s.Node.Output(0))
	if !isSmall(s.Elem()) || to == tensorvalue.Int32 || ops.IsQuantize(s.In(0).Producer()) {
		return nil
	}
	return s.Replace(s.Like(s.Node, s.Cast(s.In(0), tensorvalue.Int32)))
}

func castAsComparison(s site) error {
	if s.Editor.Elem(s.Node.Output(0)) != tensorvalue.Bool || !s.Elem().IsInteger() && !s.Elem().IsFloat() {
		return nil
	}
	return s.Replace(s.Op("Not", s.By("Equal", s.In(0), 0)))
}

func (s site) truncated(x *graph.Value) *graph.Value {
	return s.Op("Mul", s.Op("Floor", s.Op("Abs", x)), s.Op("Sign", x))
}

func truncateBeforeCast(s site) error {
	if s.Elem().IsFloat() && s.Editor.Elem(s.Node.Output(0)).IsInteger() && s.Editor.Elem(s.Node.Output(0)).Bits() >= 8 { // narrower ones are rounded
		s.Editor.SetInput(s.Node, 0, s.truncated(s.In(0)))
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
	inputs := slices.Clone(s.Node.Inputs())
	for _, i := range dataInputs(s.Node) {
		inputs[i] = convert(inputs[i])
	}
	results := s.Again(inputs...)
	for i, v := range results {
		if s.Wants(i) {
			results[i] = s.converted(v, s.Editor.Elem(s.Node.Output(i)))
		}
	}
	return s.Replace(results...)
}

// castAround leaves quantized data, whose Cast means something else to an accelerator.
func castAround(to tensorvalue.Type) rewrite {
	return func(s site) error {
		const float16Counts = 2048 // an accelerator may compute float32 in 16 bits
		data := dataInputs(s.Node)
		readsAsQuantized := func(use graph.Use) bool { return ops.IsDequantize(use.Node) }
		if len(data) == 0 || cmp.Or(s.Text("reduction"), "none") != "none" || mayReduceNothing(s.Editor, s.Node) || slices.ContainsFunc(s.Node.Output(0).Uses(), readsAsQuantized) {
			return nil
		}
		for _, i := range data {
			v := s.In(i)
			fits := isSmall(s.Editor.Elem(v))
			if to.IsFloat() {
				fits = !s.Editor.Elem(v).IsFloat() && s.boundsOf(v).within(float16Counts)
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
	if s.Elem().Bits() != 8 || !s.Elem().IsInteger() || s.Text("mode") == "cubic" || s.Int("antialias") != 0 || ops.IsQuantize(s.In(0).Producer()) {
		return nil
	}
	scale, zero := s.Scalar(tensorvalue.Float32, 1), s.Number(s.In(0), 0)
	inputs := slices.Clone(s.Node.Inputs())
	inputs[0] = s.Op("DequantizeLinear", s.In(0), scale, zero)
	y := s.Like(s.Node, inputs...)
	if s.Text("mode") == "linear" {
		y = s.truncated(y)
	}
	return s.Replace(s.Op("QuantizeLinear", y, scale, zero))
}

func widenFloats(s site) error {
	if len(s.Node.Inputs()) == 0 || len(s.Node.Subgraphs()) > 0 || s.Node.Is("Cast", "CastLike", "BitCast") || ops.IsQuantize(s.Node) {
		return nil
	}
	isHalf := func(v *graph.Value) bool {
		return s.Fact(v).Kind == graph.TensorKind && s.Editor.Elem(v).IsFloat() && s.Editor.Elem(v).Bits() == 16
	}
	isOdd := func(v *graph.Value) bool { return v != nil && s.Fact(v).Kind != graph.TensorKind }
	if data := dataInputs(s.Node); len(data) == 0 || !isHalf(s.In(data[0])) || slices.ContainsFunc(s.Node.Outputs(), isOdd) {
		return nil
	}
	return s.retyped(func(v *graph.Value) *graph.Value { return s.Cast(v, tensorvalue.Float32) })
}

// copyToOutput uses Max, since runtimes remove an Identity, and an Add of 0 too.
func copyToOutput(s site) error {
	if y := s.Node.Output(0); len(s.Node.Outputs()) != 1 || !y.IsOutput() || s.Editor.Elem(y) != tensorvalue.Int64 {
		return nil
	}
	inputs := slices.Clone(s.Node.Inputs())
	if s.Elem().IsFloat() {
		inputs[0] = s.truncated(inputs[0])
	}
	y := s.Like(s.Node, inputs...)
	return s.Replace(s.Op("Max", y, y))
}
