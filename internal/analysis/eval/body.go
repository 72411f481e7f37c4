package eval

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// nodeSteps is what a node in a body costs, however small its tensors. It bounds endless loops.
const nodeSteps = 1 << 16

// A scope holds the values that are known so far inside a body.
type scope map[*graph.Value]*tensor

// lookUp returns the tensor of each value: one computed in the scope, or a constant of the model.
func (s scope) lookUp(list []*graph.Value) (found []*tensor, err error) {
	found = make([]*tensor, len(list))
	for i, v := range list {
		if v == nil {
			continue
		}
		if s[v] == nil {
			if v.Constant() == nil {
				return nil, declinef("%q is not constant", v.Name())
			}
			if s[v], err = v.Constant().Value(); err != nil {
				return nil, err
			}
		}
		found[i] = s[v]
	}
	return found, nil
}

// runBody computes the outputs of a subgraph or of a function's body. Inputs match by position.
func (c *call) runBody(g *graph.Graph, inputs []*tensor) ([]*tensor, error) {
	if c.scope == nil {
		c.scope = scope{}
	}
	for i, v := range g.Inputs()[:min(len(inputs), len(g.Inputs()))] {
		c.scope[v] = inputs[i]
	}
	nodes, err := g.Sorted()
	if err != nil {
		return nil, err
	}
	if err := c.spend(length(nodes), nodeSteps); err != nil {
		return nil, err
	}
	for _, n := range nodes {
		arguments, err := c.scope.lookUp(n.Inputs())
		if err != nil {
			return nil, err
		}
		results, err := run(n, arguments, c.budget, c.scope)
		if err != nil {
			return nil, err
		}
		for i, result := range results {
			c.scope[n.Output(i)] = result
		}
	}
	return c.scope.lookUp(g.Outputs())
}

// runAttribute computes the subgraph of an attribute, which must take the given inputs and give count outputs.
func (c *call) runAttribute(name string, inputs []*tensor, count int) ([]*tensor, error) {
	g := c.node.Attr(name).Graph()
	if g == nil || len(g.Inputs()) != len(inputs) || len(g.Outputs()) != count || slices.Contains(g.Outputs(), nil) {
		return nil, fmt.Errorf("%s must have %d inputs and %d outputs", name, len(inputs), count)
	}
	return c.runBody(g, inputs)
}

// selfContained reports whether the subgraphs of n read only constants, and hold only known operators.
func selfContained(n *graph.Node) bool {
	for _, g := range n.Subgraphs() {
		for inner := range g.AllNodes() {
			if kernelFor(inner) == nil {
				return false
			}
		}
	}
	return !slices.ContainsFunc(n.Captures(), func(v *graph.Value) bool { return v.Constant() == nil })
}
