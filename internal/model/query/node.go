package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
)

// OpName returns a node's operator as "Op", or as "domain::Op" outside the default domain.
func OpName(n *graph.Node) string {
	if n.Domain() == "" {
		return n.Op()
	}
	return n.Domain() + "::" + n.Op()
}

// SplitOpName is the inverse of OpName.
func SplitOpName(name string) (domain, op string) {
	if domain, op, ok := strings.Cut(name, "::"); ok {
		return domain, op
	}
	return "", name
}

// DomainName spells out the default domain.
func DomainName(domain string) string { return cmp.Or(domain, "ai.onnx") }

// Reads returns a node's inputs, with nil for an omitted one, and then what its
// subgraphs capture. The caller must not change the list.
func Reads(n *graph.Node) []*graph.Value {
	if len(n.Subgraphs()) == 0 {
		return n.Inputs()
	}
	return slices.Concat(n.Inputs(), n.Captures())
}

// InFunction reports whether n lies in the body of a function, at any depth.
func InFunction(n *graph.Node) bool { return n.Graph().Function() != nil }

// A Subgraph is a graph and its place among a node's attributes.
type Subgraph struct {
	Attribute string
	Index     int
	Graph     *graph.Graph
}

// Subgraphs returns those of n, in the file's order.
func Subgraphs(n *graph.Node) (list []Subgraph) {
	for _, a := range n.Attrs() {
		if g := a.Graph(); g != nil {
			list = append(list, Subgraph{a.Name(), 0, g})
		}
		for i, g := range a.Graphs() {
			list = append(list, Subgraph{a.Name(), i, g})
		}
	}
	return list
}

// StandIn returns a node with n's operator, opset and outputs in a model of its own, which no edit of n's model
// touches. It has these attributes, none of which may hold a graph, and lacks the inputs that are omitted.
func StandIn(n *graph.Node, attrs []*graph.Attribute, omitted func(*graph.Value) bool) *graph.Node {
	scratch := graph.New("", n.Graph().Opset(""))
	scratch.SetOpset(n.Domain(), n.Opset())
	spec := graph.NodeSpec{Op: n.Op(), Domain: n.Domain(), Inputs: make([]*graph.Value, len(n.Inputs())), Outputs: Names(n.Outputs()), Attrs: attrs}
	for i, v := range n.Inputs() {
		if !omitted(v) {
			spec.Inputs[i] = scratch.Graph().AddInput(v.Name(), graph.Type{})
		}
	}
	return scratch.Graph().AddNode(spec)
}
