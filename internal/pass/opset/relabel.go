package opset

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// relabel carries the node over as far as the schemas tell how: an attribute
// becomes an input or the reverse, a changed default is written out, and what
// the next version lacks goes if it is unused. With an error nothing has changed.
func (s *site) relabel() error {
	if !s.exists() {
		return s.needs("%s", s.Node.Op())
	}
	moved, err := s.inputsAsAttributes()
	if err = cmp.Or(err, s.checkAttributes(), s.checkOutputs()); err != nil {
		return err
	}
	if err := s.checkTypes(); err != nil {
		if !s.widen(nil) {
			return err
		}
		return nil
	}
	if last := s.next.Input(len(s.next.Inputs) - 1); last == nil || !last.Variadic {
		s.KeepInputs(len(s.next.Inputs))
	}
	s.moveAttributes()
	s.SetAttrs(moved...)
	for i := len(s.Node.Outputs()) - 1; i >= s.next.MaxOutputs; i-- {
		s.Node.SetOutput(i, nil)
	}
	return nil
}

// twinNames pairs the attributes and inputs that stand for each other under different names.
var twinNames = [...]struct{ op, attribute, input string }{{"Pad", "value", "constant_value"}, {"TopK", "k", "K"}}

func (s *site) twin(name string) string {
	for _, t := range twinNames {
		switch {
		case t.op != s.Node.Op():
		case t.attribute == name:
			return t.input
		case t.input == name:
			return t.attribute
		}
	}
	return name
}

// inputsAsAttributes returns the attributes for the inputs that the next version lacks.
func (s *site) inputsAsAttributes() (attrs []*graph.Attribute, err error) {
	for i, v := range s.Node.Inputs() {
		if v == nil || s.next.Input(i) != nil {
			continue
		}
		if s.old.Input(i) == nil {
			return nil, errors.New("it has too many inputs")
		}
		name := s.old.Input(i).Name
		formal := s.next.Attribute(s.twin(name))
		if formal == nil {
			return nil, s.needs("the input %s", name)
		}
		value := s.Editor.Facts.Constant(v)
		if value == nil {
			return nil, s.needs("an input %s that is not constant", name)
		}
		a := attributeOf(formal, value)
		if a == nil {
			return nil, s.needs("%s = %v", name, value)
		}
		if value.Len() > 0 || formal.Required {
			attrs = append(attrs, a)
		}
	}
	return attrs, nil
}

// attributeOf returns value as the formal attribute, or nil if it does not fit.
func attributeOf(formal *schema.Attribute, value *tensorvalue.Value) *graph.Attribute {
	ints, notInts := value.Int64s()
	wide, notNumbers := value.Float64s()
	floats := make([]float32, len(wide))
	for i, x := range wide {
		floats[i] = float32(x)
	}
	switch single := value.Len() == 1; {
	case formal.Kind == graph.AttrInts && notInts == nil:
		return graph.IntsAttr(formal.Name, ints...)
	case formal.Kind == graph.AttrInt && notInts == nil && single:
		return graph.IntAttr(formal.Name, ints[0])
	case formal.Kind == graph.AttrFloats && notNumbers == nil:
		return graph.FloatsAttr(formal.Name, floats...)
	case formal.Kind == graph.AttrFloat && notNumbers == nil && single && (float64(floats[0]) == wide[0] || math.IsNaN(wide[0])):
		return graph.FloatAttr(formal.Name, floats[0])
	}
	return nil
}

// lost reports whether the next version lacks an attribute that this one defines.
func (s *site) lost(name string) bool {
	return s.old.Attribute(name) != nil && s.next.Attribute(name) == nil
}

func (s *site) keepsReferences() bool {
	return !slices.ContainsFunc(s.Node.Attrs(), func(a *graph.Attribute) bool { return a.Ref() != "" && s.lost(a.Name()) })
}

func (s *site) checkAttributes() error {
	for _, a := range s.Node.Attrs() {
		name := a.Name()
		switch {
		case !s.lost(name) || isNeutral(a, s.old.Attribute(name)):
		case s.next.InputIndex(s.twin(name)) < 0:
			return s.needs("the attribute %s", name)
		case s.operand(a) == nil:
			return edit.ErrNoType
		}
	}
	return nil
}

// isNeutral reports whether the node means the same without the attribute.
func isNeutral(a *graph.Attribute, formal *schema.Attribute) bool {
	switch a.Name() {
	case "dilations":
		return ops.AllAre(a.Ints(), 1)
	case "consumed_inputs": // a hint on reusing memory
		return true
	}
	return sameScalar(a, formal.Value())
}

func sameScalar(a, b *graph.Attribute) bool {
	return a != nil && b != nil && a.Int() == b.Int() && a.Float() == b.Float() && a.Text() == b.Text()
}

// operand returns an attribute as the input that replaces it, or nil if its type is not known.
func (s *site) operand(a *graph.Attribute) *tensorvalue.Value {
	input := s.next.Input(s.next.InputIndex(s.twin(a.Name())))
	switch {
	case a.Kind() == graph.AttrInts:
		return tensorvalue.Vector(a.Ints()...)
	case a.Kind() == graph.AttrFloats:
		return tensorvalue.Vector(a.Floats()...)
	case a.Kind() == graph.AttrInt && s.Node.Is("TopK"):
		return tensorvalue.Vector(a.Int())
	case a.Kind() == graph.AttrInt:
		return tensorvalue.Scalar(a.Int())
	case input.TypeVar != s.next.Input(0).TypeVar:
		return tensorvalue.Scalar(a.Float())
	}
	value, _ := tensorvalue.Scalar(a.Float()).Convert(s.Elem())
	return value
}

func (s *site) moveAttributes() {
	for _, a := range slices.Clone(s.Node.Attrs()) {
		if !s.lost(a.Name()) {
			continue
		}
		// An input that is left out may have another default than the attribute had, as DFT's axis does.
		if i := s.next.InputIndex(s.twin(a.Name())); i >= 0 && s.operand(a) != nil {
			s.Editor.SetInput(s.Node, i, s.Const(s.operand(a)))
		}
		s.DropAttrs(a.Name())
	}
	for i := range s.old.Attributes {
		was := s.old.Attributes[i].Value()
		if will := s.next.Attribute(s.old.Attributes[i].Name).Value(); was != nil && will != nil && !sameScalar(was, will) && !ops.Has(s.Node, was.Name()) {
			s.SetAttrs(was)
		}
	}
}

func (s *site) checkOutputs() error {
	for i, v := range s.Node.Outputs() {
		if v != nil && s.next.Output(i) == nil && v.IsUsed() {
			return s.needs("its output %d", i)
		}
	}
	return nil
}
