package onnxpb

import (
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/scan"
)

// listKinds pairs each kind of single value with the kind of a list of them.
var listKinds = [...]struct{ item, list AttributeProto_AttributeType }{
	{AttributeProto_FLOAT, AttributeProto_FLOATS},
	{AttributeProto_INT, AttributeProto_INTS},
	{AttributeProto_STRING, AttributeProto_STRINGS},
	{AttributeProto_TENSOR, AttributeProto_TENSORS},
	{AttributeProto_GRAPH, AttributeProto_GRAPHS},
	{AttributeProto_SPARSE_TENSOR, AttributeProto_SPARSE_TENSORS},
	{AttributeProto_TYPE_PROTO, AttributeProto_TYPE_PROTOS},
}

// kindPair returns the single and list kinds of which kind is one.
func kindPair(kind AttributeProto_AttributeType) (item, list AttributeProto_AttributeType) {
	for _, pair := range listKinds {
		if kind == pair.item || kind == pair.list {
			return pair.item, pair.list
		}
	}
	return AttributeProto_UNDEFINED, AttributeProto_UNDEFINED
}

func kindWord(kind AttributeProto_AttributeType) string { return strings.ToLower(kind.String()) }

// attribute reads name[: kind] = value.
func (p *parser) attribute() *AttributeProto {
	name := p.name("an attribute name")
	kind := AttributeProto_UNDEFINED
	if p.Accept(":") {
		code, ok := enumValue(AttributeProto_AttributeType_value, p.Text)
		if !ok {
			p.Expected("an attribute kind such as int, ints, float, string, tensor or graph")
		}
		p.Next()
		kind = AttributeProto_AttributeType(code)
	}
	p.Expect("=")
	var a *AttributeProto
	switch {
	case p.Accept("@"):
		a = &AttributeProto{RefAttrName: new(p.name("the name of an attribute of the function"))}
		if kind != AttributeProto_UNDEFINED {
			a.Type = &kind
		}
	case p.Is("["):
		a = p.attributeList(kind)
	default:
		a = p.attributeValue(kind)
	}
	a.Name = &name
	return a
}

// attributeList reads [values]. Unless declared, the first value sets the kind.
func (p *parser) attributeList(declared AttributeProto_AttributeType) *AttributeProto {
	start := p.Token
	item, list := kindPair(declared)
	if declared != list {
		p.Failf("an attribute of kind %s takes no list; declare it as %s", kindWord(item), kindWord(list))
	}
	a := new(AttributeProto)
	p.list("[", "]", func() {
		v := p.attributeValue(item)
		item, list = kindPair(v.GetType())
		appendItem(a, v)
	})
	if list == AttributeProto_UNDEFINED {
		p.FailAt(start, `an empty list needs its kind, as in "axes: ints = []"`)
	}
	a.Type = &list
	return a
}

func appendItem(list, v *AttributeProto) {
	switch v.GetType() {
	case AttributeProto_FLOAT:
		list.Floats = append(list.Floats, v.GetF())
	case AttributeProto_INT:
		list.Ints = append(list.Ints, v.GetI())
	case AttributeProto_STRING:
		list.Strings = append(list.Strings, v.GetS())
	case AttributeProto_TENSOR:
		list.Tensors = append(list.Tensors, v.GetT())
	case AttributeProto_GRAPH:
		list.Graphs = append(list.Graphs, v.GetG())
	case AttributeProto_SPARSE_TENSOR:
		list.SparseTensors = append(list.SparseTensors, v.GetSparseTensor())
	default:
		list.TypeProtos = append(list.TypeProtos, v.GetTp())
	}
}

// attributeValue reads one value, which must be of the wanted kind if there is one.
func (p *parser) attributeValue(want AttributeProto_AttributeType) *AttributeProto {
	start := p.Token
	a := new(AttributeProto)
	switch {
	case p.atGraph(want):
		a.Type, a.G = AttributeProto_GRAPH.Enum(), p.graph()
	case p.atType():
		a = p.typeOrTensor()
	case p.Kind == scan.String:
		a.Type, a.S = AttributeProto_STRING.Enum(), []byte(p.quoted())
	case p.Kind == scan.Int && want != AttributeProto_FLOAT:
		a.Type, a.I = AttributeProto_INT.Enum(), new(p.integer(64))
	case p.Kind == scan.Int, p.Kind == scan.Float, isFloatWord(p.Text):
		a.Type, a.F = AttributeProto_FLOAT.Enum(), new(float32(p.float(32)))
	default:
		p.Expected("a number, a string in double quotes, a list, a tensor, a type or a graph")
	}
	if want != AttributeProto_UNDEFINED && want != a.GetType() {
		p.FailAt(start, "expected a value of kind %s, found one of kind %s", kindWord(want), kindWord(a.GetType()))
	}
	return a
}

func (p *parser) atGraph(want AttributeProto_AttributeType) bool {
	return want == AttributeProto_GRAPH || p.IsName() && !p.atType() && p.After().Is("(")
}

// typeOrTensor reads a type, and then a tensor of that type if one follows.
func (p *parser) typeOrTensor() *AttributeProto {
	typ := p.valueType()
	if !p.IsName() && !p.Is("=") && !p.Is("{") && !p.Is("[") {
		return &AttributeProto{Type: AttributeProto_TYPE_PROTO.Enum(), Tp: typ}
	}
	name := p.optionalName()
	p.Accept("=")
	if typ.GetSparseTensorType() != nil {
		return &AttributeProto{Type: AttributeProto_SPARSE_TENSOR.Enum(), SparseTensor: p.sparseData(typ, name)}
	}
	return &AttributeProto{Type: AttributeProto_TENSOR.Enum(), T: p.tensorData(typ, name)}
}
