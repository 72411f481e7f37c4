package graph

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/wire"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Value is a named edge: an input, an initializer or a node's output. In a
// broken model it may be none of them. A nil *Value is an omitted optional.
type Value struct {
	producer    *Node
	uses        []Use
	tensor      *Tensor
	rare        *rareValue
	id          int32
	slot        int32 // among the producer's outputs, or the graph's initializers
	outputCount int32
	isInput     bool
	annotated   bool
	dropped     bool // an edit took its definition away
	graph       *Graph
	name        string
}

// rareValue keeps the common values small.
type rareValue struct {
	declarations []*declaration // those of inputs first, then outputs, then value_info
	sparse       *SparseTensor
	places       map[Use]int // of the uses, once one is dropped from a long list
}

var noRareValue rareValue

// rest returns the rare part, to be read.
func (v *Value) rest() *rareValue {
	if v.rare == nil {
		return &noRareValue
	}
	return v.rare
}

// own returns the rare part, to be changed.
func (v *Value) own() *rareValue {
	if v.rare == nil {
		v.rare = &rareValue{}
	}
	return v.rare
}

// setInitializer takes at most one of the two.
func (v *Value) setInitializer(dense *Tensor, sparse *SparseTensor) {
	if v.tensor = dense; sparse != v.rest().sparse {
		v.own().sparse = sparse
	}
}

// A declaration is a ValueInfoProto.
type declaration struct {
	*statement
	value  *Value // nil once dropped
	listed bool   // belongs to an input or output
}

// A statement is all of a declaration but the name. It never changes, so clones share it.
type statement struct {
	typ  Type
	kept wire.Fields
}

var noStatement statement

func (d *declaration) setKept(kept wire.Fields) { d.statement = &statement{d.typ, kept} }

func newDeclaration(v *Value, t Type) *declaration {
	d := &declaration{statement: &noStatement, value: v, listed: true}
	d.setType(t)
	return d
}

func (d *declaration) setType(t Type) {
	if t.Kind == UnknownKind {
		d.statement = &statement{t, d.kept.Without(infoType)}
		return
	}
	d.statement = &statement{t, d.kept.WithMessages(infoType, encodeType(t, lastMessage(d.kept, infoType)))}
}

// state is setType, but lets new declarations of one type, which mostly come in a row, share their encoding.
// They share no dims, which the caller may change and state again.
func (m *Model) state(d *declaration, t Type) {
	switch last := &m.stated; {
	case len(d.kept) > 0 || t.Item != nil:
		d.setType(t)
	case last.typ.Equal(t):
		d.statement = &statement{t, last.kept}
	default:
		d.setType(t)
		t.Shape = append(last.typ.Shape[:0], t.Shape...)
		*last = statement{t, d.kept}
	}
}

func (d *declaration) live() bool {
	return d.value != nil && (d.listed || !d.value.dropped || d.value.IsDefined())
}

// ID returns a small number that is unique among the model's values and survives Clone.
func (v *Value) ID() int { return int(v.id) }

// Name returns the name, or "" for nil.
func (v *Value) Name() string {
	if v == nil {
		return ""
	}
	return v.name
}

// Graph returns the graph that defines the value.
func (v *Value) Graph() *Graph { return v.graph }

// Producer returns the node that computes the value, or nil.
func (v *Value) Producer() *Node {
	if v == nil {
		return nil
	}
	return v.producer
}

// Index returns the value's position among its producer's outputs.
func (v *Value) Index() int { return int(v.slot) }

// Uses returns the node inputs that read the value, in nested graphs too.
// Being a graph output is not among them. An edit invalidates the slice.
func (v *Value) Uses() []Use {
	if v == nil {
		return nil
	}
	return v.uses
}

// IsInput reports whether the value is an input of its graph.
func (v *Value) IsInput() bool { return v != nil && v.isInput }

// IsOutput reports whether any graph lists the value as an output.
func (v *Value) IsOutput() bool { return v != nil && v.outputCount > 0 }

// IsDefined reports whether an input, an initializer or a node provides the value.
func (v *Value) IsDefined() bool {
	return v != nil && (v.producer != nil || v.isInput || v.hasInitializer())
}

// IsUsed reports whether anything needs the value: a node, a graph's outputs,
// a quantisation annotation (as its parameter) or a training binding.
func (v *Value) IsUsed() bool {
	return v != nil && (len(v.uses) > 0 || v.outputCount > 0 || v.annotated && v.hasInitializer())
}

func (v *Value) hasInitializer() bool { return v.tensor != nil || v.rest().sparse != nil }

// Initializer returns the dense initializer, or nil. If the value is also an
// input it is only a default; see Constant.
func (v *Value) Initializer() *Tensor {
	if v == nil {
		return nil
	}
	return v.tensor
}

// SparseInitializer returns the sparse initializer, or nil.
func (v *Value) SparseInitializer() *SparseTensor {
	if v == nil {
		return nil
	}
	return v.rest().sparse
}

// Constant returns the tensor that the value holds in every run, or nil. That
// is an initializer which no caller can override, or the result of a Constant
// node in any of its forms. A sparse tensor is made dense when it is read.
func (v *Value) Constant() *Tensor {
	switch {
	case v == nil, v.isInput && v.graph.model.irVersion >= 4:
		return nil
	case v.rest().sparse != nil:
		return v.rest().sparse.Dense()
	case v.producer != nil && len(v.producer.attrs) == 1 && v.producer.op == "Constant" && v.producer.domain == "":
		return constantOf(v.producer.attrs[0])
	}
	return v.tensor
}

func constantOf(a *Attribute) *Tensor {
	if a.Ref() != "" {
		return nil
	}
	switch a.name {
	case "value":
		return a.Tensor()
	case "sparse_value":
		if sparse := a.SparseTensor(); sparse != nil {
			return sparse.Dense()
		}
	case "value_int":
		return NewTensor(tensorvalue.Scalar(a.Int()))
	case "value_ints":
		return NewTensor(tensorvalue.Vector(a.Ints()...))
	case "value_float":
		return NewTensor(tensorvalue.Scalar(a.Float()))
	case "value_floats":
		return NewTensor(tensorvalue.Vector(a.Floats()...))
	case "value_string":
		return NewTensor(tensorvalue.Scalar(a.Text()))
	case "value_strings":
		return NewTensor(tensorvalue.Vector(a.Texts()...))
	}
	return nil
}

// SetInitializer gives the value an initializer, and takes it from its
// producer if it has one. Before IR 4, it joins the main graph's inputs too.
func (v *Value) SetInitializer(t *Tensor) {
	g := v.graph
	v.detach()
	if !v.hasInitializer() {
		v.slot = int32(len(g.initializers))
		g.initializers = append(g.initializers, v)
	}
	v.setInitializer(t, nil)
	if g.listsInitializers() {
		if !v.isInput {
			g.listAsInput(v, t.valueType())
		}
		v.SetType(t.valueType())
	}
}

// MakeInput lists the value among its graph's inputs, and takes it from its
// producer if it has one. An initializer stays, as the default.
func (v *Value) MakeInput(t Type) {
	if v.isInput {
		v.SetType(t)
		return
	}
	v.detach()
	v.graph.listAsInput(v, t)
}

func (v *Value) detach() {
	if v.producer != nil {
		v.producer.Outputs()[v.slot] = nil
		v.producer, v.dropped = nil, true
	}
}

// Type returns the type that the model declares for the value, or else that
// of its initializer. It is the zero Type if there is neither; nothing is inferred.
func (v *Value) Type() Type {
	if v == nil {
		return Type{}
	}
	for _, d := range v.rest().declarations {
		if d.typ.Kind != UnknownKind {
			return d.typ
		}
	}
	if v.tensor != nil {
		return v.tensor.valueType()
	}
	if v.rest().sparse != nil {
		return v.rest().sparse.Dense().valueType()
	}
	return Type{}
}

// SetType declares the value's type, in value_info if it is no input or output.
// The zero Type withdraws the declaration.
func (v *Value) SetType(t Type) {
	if t.Kind != UnknownKind {
		v.declare()
	}
	for _, d := range slices.Clone(v.rest().declarations) {
		v.graph.model.state(d, t)
		if !d.listed && len(d.kept) == 0 {
			v.forget(d)
			d.value = nil
		}
	}
}

func (v *Value) declare() *declaration {
	if len(v.rest().declarations) == 0 {
		d := &declaration{statement: &noStatement, value: v}
		v.own().declarations = append(v.rest().declarations, d)
		v.graph.valueInfo = append(v.graph.valueInfo, d)
	}
	return v.rest().declarations[0]
}

func (v *Value) forget(d *declaration) {
	v.own().declarations = slices.DeleteFunc(v.rest().declarations, func(other *declaration) bool { return other == d })
}

func (v *Value) listAsOutput(d *declaration) {
	v.outputCount++
	at := 0
	if v.isInput {
		at = 1
	}
	v.own().declarations = slices.Insert(v.rest().declarations, at, d)
}

// Rename changes the name everywhere, also in quantisation annotations,
// sharding specs and training bindings. The caller keeps names unique.
func (v *Value) Rename(name string) {
	if v.annotated {
		v.renameMentions(name)
	}
	if n := v.producer; n != nil {
		n.renameInSharding(v.name, name)
	}
	for _, use := range v.uses {
		use.Node.renameInSharding(v.name, name)
	}
	v.name = name
	if names := v.graph.model.names; names != nil {
		names[name]++
	}
	for _, use := range v.uses {
		v.unshadow(use.Node.graph)
	}
}

// unshadow renames any value that would hide v from the nodes of reader.
func (v *Value) unshadow(reader *Graph) {
	m := v.graph.model
	if reader == v.graph || m.nameCounts()[v.name] < 2 {
		return
	}
	for g := reader; g != nil && g != v.graph; g = g.Parent() {
		if inner := g.Value(v.name); inner != nil {
			inner.Rename(m.FreshName(v.name))
		}
	}
}

// ReplaceUses makes every node that reads v read other instead. Graph outputs stay.
func (v *Value) ReplaceUses(other *Value) {
	if v == other {
		return
	}
	for _, use := range append(make([]Use, 0, 8), v.uses...) {
		use.Node.SetInput(use.Index, other)
	}
}
