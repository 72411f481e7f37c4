package graph

import (
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/base/wire"
)

// An AttrKind is what an attribute holds. The numbers are ONNX's.
type AttrKind int32

// The kinds of attribute.
const (
	AttrUndefined AttrKind = iota
	AttrFloat
	AttrInt
	AttrString
	AttrTensor
	AttrGraph
	AttrFloats
	AttrInts
	AttrStrings
	AttrTensors
	AttrGraphs
	AttrSparseTensor
	AttrSparseTensors
	AttrType
	AttrTypes
)

var attrKindNames = [...]string{
	"UNDEFINED", "FLOAT", "INT", "STRING", "TENSOR", "GRAPH", "FLOATS", "INTS", "STRINGS", "TENSORS", "GRAPHS",
	"SPARSE_TENSOR", "SPARSE_TENSORS", "TYPE_PROTO", "TYPE_PROTOS",
}

// attrFields gives the field of each kind but the types, which stay encoded.
var attrFields = [...]int{
	AttrFloat: attrFloat, AttrInt: attrInt, AttrString: attrString, AttrTensor: attrTensor, AttrGraph: attrGraph,
	AttrFloats: attrFloats, AttrInts: attrInts, AttrStrings: attrStrings, AttrTensors: attrTensors, AttrGraphs: attrGraphs,
	AttrSparseTensor: attrSparse, AttrSparseTensors: attrSparses,
}

// String returns ONNX's name for the kind.
func (k AttrKind) String() string {
	if k < 0 || int(k) >= len(attrKindNames) {
		return "kind " + strconv.Itoa(int(k))
	}
	return attrKindNames[k]
}

// An Attribute is a named constant of a node. It never changes, so nodes may
// share one unless it holds a graph. The accessor of any other kind, or on a
// nil Attribute, returns the zero value.
type Attribute struct {
	name    string
	kind    AttrKind
	present fieldSet
	float   float32
	integer int64
	ints    []int64
	tensor  *Tensor
	graph   *Graph
	rare    *rareAttribute
}

// rareAttribute keeps the common attributes small.
type rareAttribute struct {
	text, ref string
	floats    []float32
	texts     []string
	tensors   []*Tensor
	graphs    []*Graph
	sparse    *SparseTensor
	sparses   []*SparseTensor
	kept      wire.Fields // types too
	source    *source     // of text, which may name a file
}

var noRareAttribute rareAttribute

func (a *Attribute) rest() *rareAttribute {
	if a == nil || a.rare == nil {
		return &noRareAttribute
	}
	return a.rare
}

func newAttribute(name string, kind AttrKind, field int, rare *rareAttribute) *Attribute {
	return &Attribute{name: name, kind: kind, present: 1<<attrName | 1<<attrKind | 1<<field, rare: rare}
}

// IntAttr returns an INT attribute.
func IntAttr(name string, value int64) *Attribute {
	a := newAttribute(name, AttrInt, attrInt, nil)
	a.integer = value
	return a
}

// IntsAttr returns an INTS attribute.
func IntsAttr(name string, values ...int64) *Attribute {
	a := newAttribute(name, AttrInts, attrInts, nil)
	a.ints = slices.Clone(values)
	return a
}

// FloatAttr returns a FLOAT attribute.
func FloatAttr(name string, value float32) *Attribute {
	a := newAttribute(name, AttrFloat, attrFloat, nil)
	a.float = value
	return a
}

// FloatsAttr returns a FLOATS attribute.
func FloatsAttr(name string, values ...float32) *Attribute {
	return newAttribute(name, AttrFloats, attrFloats, &rareAttribute{floats: slices.Clone(values)})
}

// StringAttr returns a STRING attribute.
func StringAttr(name, value string) *Attribute {
	return newAttribute(name, AttrString, attrString, &rareAttribute{text: value})
}

// StringsAttr returns a STRINGS attribute.
func StringsAttr(name string, values ...string) *Attribute {
	return newAttribute(name, AttrStrings, attrStrings, &rareAttribute{texts: slices.Clone(values)})
}

// TensorAttr returns a TENSOR attribute.
func TensorAttr(name string, value *Tensor) *Attribute {
	a := newAttribute(name, AttrTensor, attrTensor, nil)
	a.tensor = value
	return a
}

// TensorsAttr returns a TENSORS attribute.
func TensorsAttr(name string, values ...*Tensor) *Attribute {
	return newAttribute(name, AttrTensors, attrTensors, &rareAttribute{tensors: slices.Clone(values)})
}

// GraphAttr returns a GRAPH attribute, for one node only. See Model.NewGraph.
func GraphAttr(name string, value *Graph) *Attribute {
	a := newAttribute(name, AttrGraph, attrGraph, nil)
	a.graph = value
	return a
}

// GraphsAttr returns a GRAPHS attribute, for one node only.
func GraphsAttr(name string, values ...*Graph) *Attribute {
	return newAttribute(name, AttrGraphs, attrGraphs, &rareAttribute{graphs: slices.Clone(values)})
}

// SparseTensorAttr returns a SPARSE_TENSOR attribute.
func SparseTensorAttr(name string, value *SparseTensor) *Attribute {
	return newAttribute(name, AttrSparseTensor, attrSparse, &rareAttribute{sparse: value})
}

// SparseTensorsAttr returns a SPARSE_TENSORS attribute.
func SparseTensorsAttr(name string, values ...*SparseTensor) *Attribute {
	return newAttribute(name, AttrSparseTensors, attrSparses, &rareAttribute{sparses: slices.Clone(values)})
}

// TypeAttr returns a TYPE_PROTO attribute.
func TypeAttr(name string, value Type) *Attribute {
	kept := wire.Fields{}.WithMessages(attrType, encodeType(value, nil))
	return newAttribute(name, AttrType, attrType, &rareAttribute{kept: kept})
}

// RefAttr returns an attribute for a node in a function, which takes the value
// of the function's attribute ref.
func RefAttr(name string, kind AttrKind, ref string) *Attribute {
	return newAttribute(name, kind, attrRef, &rareAttribute{ref: ref})
}

// WithName returns the same attribute under another name.
func (a *Attribute) WithName(name string) *Attribute {
	renamed := *a
	renamed.name = name
	return &renamed
}

// Name returns the attribute's name.
func (a *Attribute) Name() string { return a.name }

// Kind returns what the attribute holds.
func (a *Attribute) Kind() AttrKind {
	if a == nil {
		return AttrUndefined
	}
	if a.kind == AttrUndefined { // the oldest writers leave it out
		for kind, field := range attrFields[:AttrGraphs+1] {
			if a.present.has(field) {
				return AttrKind(kind)
			}
		}
	}
	return a.kind
}

// Ref returns the name of the function attribute that this one stands for, or "".
func (a *Attribute) Ref() string { return a.rest().ref }

// Int returns an INT.
func (a *Attribute) Int() int64 {
	if a == nil {
		return 0
	}
	return a.integer
}

// Ints returns INTS.
func (a *Attribute) Ints() []int64 {
	if a == nil {
		return nil
	}
	return a.ints
}

// Float returns a FLOAT.
func (a *Attribute) Float() float32 {
	if a == nil {
		return 0
	}
	return a.float
}

// Tensor returns a TENSOR.
func (a *Attribute) Tensor() *Tensor {
	if a == nil {
		return nil
	}
	return a.tensor
}

// Floats returns FLOATS.
func (a *Attribute) Floats() []float32 { return a.rest().floats }

// Text returns a STRING.
func (a *Attribute) Text() string { return a.rest().text }

// Texts returns STRINGS.
func (a *Attribute) Texts() []string { return a.rest().texts }

// Tensors returns TENSORS.
func (a *Attribute) Tensors() []*Tensor { return a.rest().tensors }

// Graph returns a GRAPH.
func (a *Attribute) Graph() *Graph {
	if a == nil {
		return nil
	}
	return a.graph
}

// Graphs returns GRAPHS.
func (a *Attribute) Graphs() []*Graph { return a.rest().graphs }

// SparseTensor returns a SPARSE_TENSOR.
func (a *Attribute) SparseTensor() *SparseTensor { return a.rest().sparse }

// SparseTensors returns SPARSE_TENSORS.
func (a *Attribute) SparseTensors() []*SparseTensor { return a.rest().sparses }

// Type returns a TYPE_PROTO.
func (a *Attribute) Type() Type { return decodeType(lastMessage(a.rest().kept, attrType), 0) }

// Types returns TYPE_PROTOS.
func (a *Attribute) Types() []Type {
	var types []Type
	for encoded := range a.rest().kept.Messages(attrTypes) {
		types = append(types, decodeType(encoded, 0))
	}
	return types
}

func (a *Attribute) allGraphs() []*Graph {
	if g := a.Graph(); g != nil {
		return append([]*Graph{g}, a.Graphs()...)
	}
	return a.Graphs()
}

// withGraphs returns the attribute with each graph replaced.
func (a *Attribute) withGraphs(replace func(*Graph) *Graph) *Attribute {
	if a.Graph() == nil && len(a.Graphs()) == 0 {
		return a
	}
	copied := *a
	if a.graph != nil {
		copied.graph = replace(a.graph)
	}
	if len(a.Graphs()) > 0 {
		copied.rare = new(*a.rare)
		copied.rare.graphs = lists.Map(a.rare.graphs, replace)
	}
	return &copied
}
