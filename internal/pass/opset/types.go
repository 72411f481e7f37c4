package opset

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A slot is an input or output of the node, with the parameter that it is at the next opset.
type slot struct {
	value *graph.Value
	param *schema.Param
}

func slots(values []*graph.Value, param func(int) *schema.Param) []slot {
	list := make([]slot, 0, len(values))
	for i, v := range values {
		if p := param(i); v != nil && p != nil {
			list = append(list, slot{v, p})
		}
	}
	return list
}

// checkTypes reports a type that the next version does not take. One that is not known passes.
func (s *site) checkTypes() error { return s.checkTypesOf(s.next) }

func (s *site) checkTypesOf(op *schema.Op) error {
	all := append(slots(s.Node.Inputs(), op.Input), slots(s.Node.Outputs(), op.Output)...)
	var shared []slot // the first for each type variable
	for _, at := range all {
		f := s.Fact(at.value)
		if !allows(at.param.Types, f) {
			return s.needs("%s of type %s", at.param.Name, bare(f.Type()))
		}
		if at.param.TypeVar == "" || at.param.Mixed || f.Kind != graph.TensorKind || !f.Elem.Valid() {
			continue
		}
		i := slices.IndexFunc(shared, func(first slot) bool { return first.param.TypeVar == at.param.TypeVar })
		if i < 0 {
			shared = append(shared, at)
		} else if first := s.Editor.Elem(shared[i].value); first != f.Elem {
			return s.needs("a mix of %s and %s", first, f.Elem)
		}
	}
	return nil
}

func allows(set *schema.TypeSet, f *shape.Fact) bool {
	if f.Kind == graph.TensorKind {
		return !f.Elem.Valid() || set.Tensor.Has(f.Elem)
	}
	t := f.Type()
	var elems schema.Elems
	switch {
	case t.Item == nil || t.Kind == graph.MapKind || t.Item.Kind == graph.MapKind:
		return true
	case t.Kind == graph.SequenceKind:
		elems = set.Sequence
	case t.Item.Kind == graph.SequenceKind && t.Item.Item != nil:
		elems, t = set.OptionalSequence, *t.Item
	default:
		elems = set.Optional
	}
	return elems != 0 && (!t.Item.Elem.Valid() || elems.Has(t.Item.Elem))
}

// bare names a type without its shape.
func bare(t graph.Type) string {
	switch {
	case t.Item == nil:
		return t.Elem.String()
	case t.Kind == graph.OptionalKind:
		return "optional(" + bare(*t.Item) + ")"
	}
	return "seq(" + bare(*t.Item) + ")"
}

// dataInput returns the position of the input whose type the operator computes in.
func (s *site) dataInput() int {
	if s.Node.Is("Where") {
		return 1
	}
	return 0
}

// widen replaces the node by one that computes in a type which holds all the same numbers,
// between Casts. It reports whether there is such a type, which suits too if that is not nil.
func (s *site) widen(suits func(narrow, wide tensorvalue.Type) bool) bool {
	data := s.dataInput()
	if s.Fact(s.In(data)).Kind != graph.TensorKind || len(s.Node.Subgraphs()) > 0 || s.Node.Is("Cast", "CastLike", "BitCast", "EyeLike") ||
		ops.IsRandom(s.Node) || ops.IsQuantizer(s.Node) {
		return false
	}
	main, narrow := s.old.Input(data), s.Editor.Elem(s.In(data))
	choices := widerTypes(narrow, s.Node)
	i := slices.IndexFunc(choices, func(t tensorvalue.Type) bool {
		return main.Types.Tensor.Has(t) && s.next.Input(data).Types.Tensor.Has(t) && (suits == nil || suits(narrow, t))
	})
	if i < 0 {
		return false
	}
	inputs := slices.Clone(s.Node.Inputs())
	for j, v := range inputs {
		if p := s.old.Input(j); v != nil && p != nil && (p.TypeVar == main.TypeVar || narrow.IsFloat() && s.Editor.Elem(v) == narrow) {
			inputs[j] = s.As(v, choices[i])
		}
	}
	outputs := s.With(s.Node.Attrs()...).Multi(s.Node.Op(), len(s.Node.Outputs()), inputs...)
	for j, old := range s.Node.Outputs() {
		if want := s.Editor.Elem(old); want.Valid() {
			outputs[j] = s.narrowed(outputs[j], want)
		}
	}
	return s.replace(outputs...) == nil
}

// narrowed casts a widened result back. The extreme of no elements lies outside the narrow type.
func (s *site) narrowed(y *graph.Value, to tensorvalue.Type) *graph.Value {
	mayBeOfNothing := s.Node.Is("ReduceMax", "ReduceMin") && !isPositive(s.Fact(s.In(0)).Count())
	switch {
	case to == tensorvalue.Bool && s.Node.Is("ReduceMax"):
		return s.By("Greater", y, 0)
	case to.IsInteger() && s.Editor.Elem(y).IsFloat() && mayBeOfNothing:
		least, most := ops.IntegerRange(to)
		y = s.Op("Clip", y, s.Number(y, least), s.Number(y, most))
	}
	return s.As(y, to)
}

// widerTypes lists the types in which n gives the results that it gives in t.
func widerTypes(t tensorvalue.Type, n *graph.Node) []tensorvalue.Type {
	unordered := n.Is("Pad", "Flatten", "Equal", "Where", "Expand", "Tile", "NonZero", "DepthToSpace", "SpaceToDepth")
	picks := unordered || n.Is("Max", "Min", "Clip", "Relu", "ReduceMax", "ReduceMin", "MaxPool", "TopK", "Less", "Greater", "ArgMax", "ArgMin")
	switch small := t == tensorvalue.Bool || t.IsInteger() && t.Bits() >= 8 && t.Bits() <= 16; {
	case t == tensorvalue.Float16 || t == tensorvalue.BFloat16:
		return []tensorvalue.Type{tensorvalue.Float32}
	case small && picks:
		return []tensorvalue.Type{tensorvalue.Float32, tensorvalue.Int32}
	case small && n.Is("Add", "Sub", "Mul", "Div"):
		return []tensorvalue.Type{tensorvalue.Int32}
	case picks && (t == tensorvalue.Int32 || t == tensorvalue.Uint32):
		return []tensorvalue.Type{tensorvalue.Int64, tensorvalue.Float64}
	case unordered && t == tensorvalue.Uint64: // the Casts keep every bit
		return []tensorvalue.Type{tensorvalue.Int64}
	}
	return nil
}
