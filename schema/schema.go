// Package schema gives the signature of every version of every operator that
// ONNX and ONNX Runtime define: inputs, outputs, their types, and attributes
// with their defaults.
//
// An operator is written "Op" or "domain::Op". What this package returns belongs to the caller.
package schema

import (
	"iter"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	table "github.com/onnxtool/onnxtool/internal/op/schema"
)

// An Op is one version of an operator. It applies from opset Since until the next version.
type Op struct {
	Domain string // "" for ai.onnx
	Name   string
	Since  int

	Deprecated  bool // the operator is withdrawn at Since
	RuntimeOnly bool // ONNX Runtime defines it and ONNX does not

	Inputs, Outputs []Param
	// The fewest that a node lists, counting omitted ones that a later one follows.
	MinInputs, MinOutputs int

	Attrs []Attr // sorted by name
}

// A Param is a formal input or output.
type Param struct {
	Name string
	// TypeVar names the type constraint, or is empty if the type is fixed.
	// Parameters that share one have the same type, unless Mixed.
	TypeVar string
	Types   []graph.Type // all that it may have, without shapes

	Optional bool
	Variadic bool // it stands for all the remaining values
	Mixed    bool // those may differ in type
}

// An Attr is a formal attribute.
type Attr struct {
	Name     string
	Kind     graph.AttrKind
	Required bool
	// Default is nil if there is none, or if it follows from shapes; Facts.Ints in package infer gives those.
	Default *graph.Attribute
}

// Lookup returns the version of an operator that applies at an opset of its
// domain, or nil if there is none. The result may be Deprecated.
func Lookup(op string, opset int) *Op {
	domain, name := query.SplitOpName(op)
	return newOp(table.Lookup(domain, name, opset))
}

// Of returns the version that applies to a node. It is nil for a nil node, a
// custom operator and a call of one of the model's functions.
func Of(n *graph.Node) *Op {
	if n == nil || n.Callee() != nil {
		return nil
	}
	return newOp(table.Of(n))
}

// Versions returns the versions of an operator, oldest first, or nil if it is unknown.
func Versions(op string) []*Op {
	var versions []*Op
	for _, version := range table.Versions(query.SplitOpName(op)) {
		versions = append(versions, newOp(version))
	}
	return versions
}

// All yields every version of every operator, sorted by domain, name and version.
func All() iter.Seq[*Op] {
	return func(yield func(*Op) bool) {
		for op := range table.All() {
			if !yield(newOp(op)) {
				return
			}
		}
	}
}

// NewestOpset returns the newest opset of a domain that this package describes, or 0.
func NewestOpset(domain string) int { return table.Newest(domain) }

func newOp(op *table.Op) *Op {
	if op == nil {
		return nil
	}
	public := &Op{
		Domain: op.Domain, Name: op.Name, Since: op.Since, Deprecated: op.Deprecated, RuntimeOnly: op.Vendor,
		Inputs: newParams(op.Inputs), Outputs: newParams(op.Outputs), MinInputs: op.MinInputs, MinOutputs: op.MinOutputs,
	}
	for _, a := range op.Attributes {
		public.Attrs = append(public.Attrs, Attr{a.Name, a.Kind, a.Required, a.Value()})
	}
	return public
}

func newParams(params []table.Param) []Param {
	public := make([]Param, len(params))
	for i, p := range params {
		public[i] = Param{p.Name, p.TypeVar, listTypes(p.Types), p.Optional, p.Variadic, p.Mixed}
	}
	return public
}
