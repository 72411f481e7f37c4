package graph

import (
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/internal/wire"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Dim is the length of one axis: a number, a name, or (the zero Dim) unknown.
type Dim struct {
	name  string
	size  int64
	fixed bool
}

// Fixed returns a Dim of that size. A negative size means unknown, as some exporters write it.
func Fixed(size int64) Dim {
	if size < 0 {
		return Dim{}
	}
	return Dim{size: size, fixed: true}
}

// Named returns a symbolic Dim.
func Named(name string) Dim { return Dim{name: name} }

// Dims returns a fixed Dim for each size.
func Dims(sizes ...int64) []Dim {
	dims := make([]Dim, len(sizes))
	for i, size := range sizes {
		dims[i] = Fixed(size)
	}
	return dims
}

// Size returns the length, if it is a number.
func (d Dim) Size() (int64, bool) { return d.size, d.fixed }

// Name returns the name or expression of a symbolic Dim, or "".
func (d Dim) Name() string { return d.name }

// String returns the number, the name, or "?".
func (d Dim) String() string {
	switch {
	case d.fixed:
		return strconv.FormatInt(d.size, 10)
	case d.name != "":
		return d.name
	}
	return "?"
}

// A Kind is the sort of thing that a value is.
type Kind uint8

// The kinds of value.
const (
	UnknownKind Kind = iota
	TensorKind
	SequenceKind
	MapKind
	OptionalKind
	SparseTensorKind
	OpaqueKind
)

// A Type describes a value. The zero Type says nothing.
type Type struct {
	Kind   Kind
	Elem   tensorvalue.Type // of a tensor's elements, or a map's keys
	Ranked bool             // whether Shape is known to have the right length
	Shape  []Dim
	Item   *Type  // what a sequence or optional holds, or a map's values
	Domain string // of an opaque type
	Name   string // of an opaque type
}

// TensorType returns the type of a tensor of known rank; with no dims, a scalar.
func TensorType(elem tensorvalue.Type, shape ...Dim) Type {
	return Type{Kind: TensorKind, Elem: elem, Ranked: true, Shape: shape}
}

// Static returns the sizes of all axes, if each is a number.
func (t Type) Static() ([]int64, bool) {
	sizes := make([]int64, len(t.Shape))
	for i, d := range t.Shape {
		if !d.fixed {
			return nil, false
		}
		sizes[i] = d.size
	}
	return sizes, t.Ranked
}

// Equal reports whether both say the same.
func (t Type) Equal(other Type) bool {
	return t.Kind == other.Kind && t.Elem == other.Elem && t.Ranked == other.Ranked && slices.Equal(t.Shape, other.Shape) &&
		t.Domain == other.Domain && t.Name == other.Name && (t.Item == other.Item || t.item().Equal(other.item()))
}

func (t Type) item() Type {
	if t.Item == nil {
		return Type{}
	}
	return *t.Item
}

// String returns a form such as "float32[batch,3]" or "seq(int64[])". An unknown rank is "[...]".
func (t Type) String() string {
	switch t.Kind {
	case TensorKind:
		return t.Elem.String() + t.shapeString()
	case SparseTensorKind:
		return "sparse(" + t.Elem.String() + t.shapeString() + ")"
	case SequenceKind:
		return "seq(" + t.item().String() + ")"
	case OptionalKind:
		return "optional(" + t.item().String() + ")"
	case MapKind:
		return "map(" + t.Elem.String() + "," + t.item().String() + ")"
	case OpaqueKind:
		return "opaque(" + t.Domain + "," + t.Name + ")"
	}
	return "?"
}

func (t Type) shapeString() string {
	if !t.Ranked {
		return "[...]"
	}
	dims := make([]string, len(t.Shape))
	for i, d := range t.Shape {
		dims[i] = d.String()
	}
	return "[" + strings.Join(dims, ",") + "]"
}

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
