package graph

import (
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/internal/base/lists"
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
func Dims(sizes ...int64) []Dim { return lists.Map(sizes, Fixed) }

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
	return "[" + lists.Join(t.Shape, ",", Dim.String) + "]"
}
