package onnxpb

import (
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/scan"
)

// enumValue looks up a word of the syntax, which spells the schema's enum
// names in lower case.
func enumValue(values map[string]int32, word string) (int32, bool) {
	value, ok := values[strings.ToUpper(word)]
	return value, ok && word == strings.ToLower(word)
}

// isTypeWord reports whether a type can start with word.
func isTypeWord(word string) bool {
	switch word {
	case "seq", "map", "optional", "sparse_tensor", "opaque":
		return true
	}
	_, ok := enumValue(TensorProto_DataType_value, word)
	return ok
}

func (p *parser) atType() bool { return p.Kind == scan.Word && isTypeWord(p.Text) }

// valueInfo reads a name, after its type if it has one.
func (p *parser) valueInfo() *ValueInfoProto {
	v := new(ValueInfoProto)
	if after := p.After(); after.IsName() || after.Is("[") || after.Is("(") {
		v.Type = p.valueType()
	}
	v.Name = new(p.name("a name"))
	return v
}

func (p *parser) valueType() *TypeProto {
	defer p.nest()()
	if p.Kind != scan.Word || !p.After().Is("(") {
		elem := p.elemType()
		return &TypeProto{Value: &TypeProto_TensorType{&TypeProto_Tensor{ElemType: elem, Shape: p.shape()}}}
	}
	keyword := p.Next()
	p.Expect("(")
	t := new(TypeProto)
	switch keyword.Text {
	case "seq":
		t.Value = &TypeProto_SequenceType{&TypeProto_Sequence{ElemType: p.valueType()}}
	case "optional":
		t.Value = &TypeProto_OptionalType{&TypeProto_Optional{ElemType: p.valueType()}}
	case "map":
		key := p.elemType()
		p.Expect(",")
		t.Value = &TypeProto_MapType{&TypeProto_Map{KeyType: key, ValueType: p.valueType()}}
	case "sparse_tensor":
		elem := p.elemType()
		t.Value = &TypeProto_SparseTensorType{&TypeProto_SparseTensor{ElemType: elem, Shape: p.shape()}}
	case "opaque":
		t.Value = &TypeProto_OpaqueType{p.opaque()}
	default:
		p.FailAt(keyword, "expected seq, map, optional, sparse_tensor or opaque, found %v", keyword)
	}
	p.Expect(")")
	return t
}

func (p *parser) elemType() *int32 {
	code, ok := enumValue(TensorProto_DataType_value, p.Text)
	if !ok || p.Kind != scan.Word {
		p.Expected("an element type such as float, double, float16 or int64")
	}
	p.Next()
	return &code
}

// shape reads what follows an element type: nothing for a scalar, and empty
// brackets for an unknown rank.
func (p *parser) shape() *TensorShapeProto {
	shape := new(TensorShapeProto)
	if !p.Is("[") {
		return shape
	}
	p.list("[", "]", func() {
		dim := new(TensorShapeProto_Dimension)
		switch {
		case p.Accept("?"):
		case p.IsName():
			dim.Value = &TensorShapeProto_Dimension_DimParam{p.optionalName()}
		default:
			dim.Value = &TensorShapeProto_Dimension_DimValue{p.integer(64)}
		}
		shape.Dim = append(shape.Dim, dim)
	})
	if len(shape.Dim) == 0 {
		return nil
	}
	return shape
}

// opaque reads nothing, a name, or a domain and a name.
func (p *parser) opaque() *TypeProto_Opaque {
	o := new(TypeProto_Opaque)
	dotted := func() *string {
		if p.Is(")") {
			return nil
		}
		return nonEmpty(strings.Join(p.dottedName("the name of an opaque type"), "."))
	}
	o.Name = dotted()
	if p.Accept(",") {
		o.Domain = o.Name
		o.Name = dotted()
	}
	return o
}
