package check

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A bareType is a type without its shapes. It is comparable, and zero unless fully known.
type bareType struct {
	containers [3]graph.Kind // outermost first, down to the tensor
	key, elem  tensorvalue.Type
}

func bare(t graph.Type) bareType {
	var b bareType
	for depth := range b.containers {
		b.containers[depth] = t.Kind
		if t.Kind == graph.MapKind {
			b.key = t.Elem
		}
		if t.Item == nil {
			break
		}
		t = *t.Item
	}
	if b.elem = t.Elem; !isTensor(t) || !b.elem.Valid() {
		return bareType{}
	}
	return b
}

func (b bareType) known() bool { return b.elem != 0 }

func (b bareType) conflicts(other bareType) bool { return b.known() && other.known() && b != other }

func (b bareType) String() string {
	text := b.elem.String()
	for depth := len(b.containers) - 1; depth >= 0; depth-- {
		switch b.containers[depth] {
		case graph.SequenceKind:
			text = "seq(" + text + ")"
		case graph.OptionalKind:
			text = "optional(" + text + ")"
		case graph.SparseTensorKind:
			text = "sparse_tensor(" + text + ")"
		case graph.MapKind:
			text = fmt.Sprintf("map(%s, %s)", b.key, text)
		default:
		}
	}
	return text
}

// elemsIn returns the element types that a set allows in b's containers.
func (b bareType) elemsIn(set *schema.TypeSet) schema.Elems {
	const tensor, sequence, optional, dictionary = graph.TensorKind, graph.SequenceKind, graph.OptionalKind, graph.MapKind
	maps, mapSequences := set.IntMap, set.IntMapSequence
	if b.key == tensorvalue.String {
		maps, mapSequences = set.StringMap, set.StringMapSequence
	}
	switch b.containers {
	case [3]graph.Kind{tensor}:
		return set.Tensor
	case [3]graph.Kind{graph.SparseTensorKind}: // runtimes make sparse initializers dense
		return set.Sparse | set.Tensor
	case [3]graph.Kind{sequence, tensor}:
		return set.Sequence
	case [3]graph.Kind{optional, tensor}:
		return set.Optional
	case [3]graph.Kind{optional, sequence, tensor}:
		return set.OptionalSequence
	case [3]graph.Kind{dictionary, tensor}:
		return maps
	case [3]graph.Kind{sequence, dictionary, tensor}:
		return mapSequences
	}
	return 0
}

func (c *checker) typeOf(v *graph.Value) bareType {
	if v == nil {
		return bareType{}
	}
	fact := c.of(v)
	if fact.Kind == graph.TensorKind { // spares building the shape
		return bare(graph.Type{Kind: fact.Kind, Elem: fact.Elem})
	}
	return bare(fact.Type())
}

// An operand is one of a node's inputs or outputs, with the parameter that it stands for.
type operand struct {
	value  *graph.Value
	param  *schema.Param
	typ    bareType
	output bool
}

func (o operand) String() string {
	role := "input"
	if o.output {
		role = "output"
	}
	return fmt.Sprintf("%s %q (%s)", role, o.value.Name(), o.param.Name)
}

// checkTypes checks each value against its constraint, and against the others that share it.
func (c *checker) checkTypes(n *graph.Node, op *schema.Op) {
	var space [4]operand
	before := len(c.findings)
	bound := space[:0] // the first operand of each type variable
	for i, v := range n.Inputs() {
		bound = c.checkOperand(n, bound, operand{v, op.Input(i), c.typeOf(v), false})
	}
	for i, v := range n.Outputs() {
		// An output's type follows from the inputs, so it says nothing new once they are wrong.
		// Exporters put constants of any type before opset 9, and runtimes make them initializers.
		if len(c.findings) == before && !c.faulty[n.ID()] && !n.Is("Constant") {
			bound = c.checkOperand(n, bound, operand{v, op.Output(i), c.typeOf(v), true})
		}
	}
}

func (c *checker) checkOperand(n *graph.Node, bound []operand, o operand) []operand {
	if o.param == nil || !o.typ.known() {
		return bound
	}
	for _, first := range bound {
		if first.param.TypeVar == o.param.TypeVar && !o.param.Mixed {
			if first.typ != o.typ {
				c.report(&typeMismatch, atNode(n), "%s is %s, but %s is %s", first, first.typ, o, o.typ)
			}
			return bound
		}
	}
	if !o.typ.elemsIn(o.param.Types).Has(o.typ.elem) {
		c.reportWith(&unsupportedType, atNode(n), typeRemedy(n, o), "%s is %s, which %s does not allow there at opset %d", o, o.typ, n.Op(), n.Opset())
	}
	if o.param.TypeVar == "" || o.param.Mixed {
		return bound
	}
	return append(bound, o)
}

func typeRemedy(n *graph.Node, o operand) string {
	allowed := o.typ.elemsIn(o.param.Types)
	if allowed == 0 {
		return "give the kind of value, such as a tensor or a sequence, that the operator takes"
	}
	remedy := "use one of " + allowed.String()
	if _, only := allowed.Only(); only {
		remedy = "use " + allowed.String()
	}
	for _, later := range schema.Versions(n.Domain(), n.Op()) {
		p := later.Input(later.InputIndex(o.param.Name))
		if later.Since > n.Opset() && p != nil && o.typ.elemsIn(p.Types).Has(o.typ.elem) {
			return fmt.Sprintf("%s; or move to opset %d, which allows %s", remedy, later.Since, o.typ)
		}
	}
	return remedy
}
