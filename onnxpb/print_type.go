package onnxpb

import "strings"

func (p *printer) valueInfo(v *ValueInfoProto) {
	if v.GetType().GetValue() == nil {
		p.declaredName(v.GetName())
		return
	}
	p.valueType(v.GetType())
	p.print(" ", nameText(v.GetName()))
}

func (p *printer) valueType(t *TypeProto) {
	switch t := t.GetValue().(type) {
	case *TypeProto_TensorType:
		p.elemType(t.TensorType.GetElemType())
		p.shape(t.TensorType.GetShape())
		return
	case *TypeProto_SparseTensorType:
		p.print("sparse_tensor(")
		p.elemType(t.SparseTensorType.GetElemType())
		p.shape(t.SparseTensorType.GetShape())
	case *TypeProto_SequenceType:
		p.print("seq(")
		p.valueType(t.SequenceType.GetElemType())
	case *TypeProto_OptionalType:
		p.print("optional(")
		p.valueType(t.OptionalType.GetElemType())
	case *TypeProto_MapType:
		p.print("map(")
		p.elemType(t.MapType.GetKeyType())
		p.print(", ")
		p.valueType(t.MapType.GetValueType())
	case *TypeProto_OpaqueType:
		p.print("opaque(")
		if domain := t.OpaqueType.GetDomain(); domain != "" {
			p.print(dottedText(domain), ", ")
		}
		if name := t.OpaqueType.GetName(); name != "" {
			p.print(dottedText(name))
		}
	default:
		p.print("undefined[]")
		return
	}
	p.print(")")
}

func (p *printer) elemType(code int32) {
	name, ok := TensorProto_DataType_name[code]
	if !ok {
		p.failf("element type %d has no name", code)
	}
	p.print(strings.ToLower(name))
}

func (p *printer) shape(s *TensorShapeProto) {
	if s != nil && len(s.GetDim()) == 0 {
		return // a scalar
	}
	printList(p, "[", s.GetDim(), func(d *TensorShapeProto_Dimension) {
		switch d := d.GetValue().(type) {
		case *TensorShapeProto_Dimension_DimValue:
			p.int64(d.DimValue)
		case *TensorShapeProto_Dimension_DimParam:
			p.name(d.DimParam)
		default:
			p.print("?")
		}
	}, "]")
}

// tensorType writes the type of a tensor that has data.
func (p *printer) tensorType(elem int32, dims []int64) {
	p.elemType(elem)
	if len(dims) > 0 {
		printList(p, "[", dims, p.int64, "]")
	}
}
