package graph

import (
	"strings"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// AddOp is [Graph.AddNode] for a node of one output, which it returns under a
// fresh name. The operator is written "Op" or "domain::Op", and a nil input is an
// omitted one. It checks nothing; the Builder of package rewrite takes attributes,
// adapts to the opset and knows shapes.
func (g *Graph) AddOp(op string, inputs ...*Value) *Value {
	spec := NodeSpec{Op: op, Inputs: inputs}
	if domain, name, found := strings.Cut(op, "::"); found {
		spec.Domain, spec.Op = domain, name
	}
	return g.AddNode(spec).Output(0)
}

// AddConstant adds a constant under name, with a suffix if that is taken. It is
// an initializer where the graph can hold one, and otherwise a Constant node.
// The value must not change afterwards.
func (g *Graph) AddConstant(name string, value *tensorvalue.Value) *Value {
	name, t := g.model.FreshName(name), NewTensor(value)
	if g.function == nil && (g == g.model.graph || g.model.irVersion >= 4) {
		return g.AddInitializer(name, t)
	}
	return g.AddNode(NodeSpec{Op: "Constant", Outputs: []string{name}, Attrs: []*Attribute{TensorAttr("value", t)}}).Output(0)
}
