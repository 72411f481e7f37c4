package graph

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/wire"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// kindFields gives each kind's field in a TypeProto.
var kindFields = [...]int{
	TensorKind: typeTensor, SequenceKind: typeSequence, MapKind: typeMap,
	OptionalKind: typeOptional, SparseTensorKind: typeSparse, OpaqueKind: typeOpaque,
}

// lastMessage returns a singular message, merged as protobuf does if it occurs several times.
func lastMessage(kept wire.Fields, number int) wire.Fields {
	var merged wire.Fields
	for content := range kept.Messages(number) {
		if merged == nil {
			merged = content
		} else {
			merged = append(merged, content...)
		}
	}
	return merged
}

// decodeType gives the zero Type for what it cannot read; the bytes are kept anyway.
func decodeType(encoded wire.Fields, depth int) Type {
	var t Type
	if depth > maxNesting {
		return t
	}
	var content wire.Fields
	for kind := TensorKind; kind <= OpaqueKind && content == nil; kind++ {
		if content = lastMessage(encoded, kindFields[kind]); content != nil {
			t.Kind = kind
		}
	}
	item := func(number int) *Type {
		inner := decodeType(lastMessage(content, number), depth+1)
		return &inner
	}
	switch t.Kind {
	case TensorKind, SparseTensorKind:
		shape := lastMessage(content, tensorTypeShape)
		t.Elem, t.Ranked = tensorvalue.Type(content.Int(tensorTypeElem)), shape != nil
		for dim := range shape.Messages(shapeDim) {
			t.Shape = append(t.Shape, decodeDim(dim))
		}
	case SequenceKind, OptionalKind:
		t.Item = item(containerItem)
	case MapKind:
		t.Elem, t.Item = tensorvalue.Type(content.Int(mapKey)), item(mapItem)
	case OpaqueKind:
		t.Domain, t.Name = content.String(opaqueDomain), content.String(opaqueName)
	}
	return t
}

func decodeDim(encoded wire.Fields) Dim {
	if size, ok := encoded.LookupInt(dimSize); ok {
		return Fixed(size)
	}
	return Named(encoded.String(dimName))
}

// encodeType writes t over old, so that denotations and unknown fields stay.
func encodeType(t Type, old wire.Fields) wire.Fields {
	if t.Kind == UnknownKind || t.Kind > OpaqueKind {
		return nil
	}
	content := lastMessage(old, kindFields[t.Kind])
	withItem := func(number int) wire.Fields {
		return content.WithMessages(number, encodeType(t.item(), lastMessage(content, number)))
	}
	switch t.Kind {
	case TensorKind, SparseTensorKind:
		content = content.WithInt(tensorTypeElem, int64(t.Elem))
		if t.Ranked {
			content = content.WithMessages(tensorTypeShape, encodeShape(t.Shape, lastMessage(content, tensorTypeShape)))
		} else {
			content = content.Without(tensorTypeShape)
		}
	case SequenceKind, OptionalKind:
		content = withItem(containerItem)
	case MapKind:
		content = withItem(mapItem).WithInt(mapKey, int64(t.Elem))
	case OpaqueKind:
		content = content.WithString(opaqueDomain, t.Domain).WithString(opaqueName, t.Name)
	}
	for _, number := range kindFields[TensorKind:] {
		old = old.Without(number)
	}
	return old.WithMessages(kindFields[t.Kind], content)
}

func encodeShape(shape []Dim, old wire.Fields) wire.Fields {
	dims := slices.Collect(old.Messages(shapeDim))
	if len(dims) != len(shape) {
		dims = make([]wire.Fields, len(shape))
	}
	for i, d := range shape {
		if decodeDim(dims[i]) == d {
			continue
		}
		dims[i] = withText(dims[i].Without(dimSize), dimName, d.name)
		if d.fixed {
			dims[i] = dims[i].WithInt(dimSize, d.size)
		}
	}
	return old.WithMessages(shapeDim, dims...)
}
