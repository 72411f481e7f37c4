package eval

import (
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/tensors"
	"github.com/onnxtool/onnxtool/tensorvalue"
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

func (c *call) emitAll(results []*tensor, err error) error {
	c.emitEach(results...)
	return err
}

// composite computes an operator through the operators that ONNX defines it to consist of.
func composite(c *call) error {
	f, ok := ops.Body(c.node, func(v *graph.Value) graph.Type {
		if x := c.known.Constant(v); x != nil {
			return tensors.TypeOf(x)
		}
		return graph.Type{}
	})
	if !ok {
		return declinef("it has no definition for these inputs")
	}
	// The body belongs to another model, and omits what the node omits.
	for i, v := range f.Body().Inputs() {
		if c.input(i) == nil {
			v.ReplaceUses(nil)
		}
	}
	c.scope = nil
	return c.emitAll(c.runBody(f.Body(), c.in))
}

func affineGrid(c *call) error {
	if size := c.ints("size"); c.flag("align_corners") && slices.Contains(size[min(len(size), 2):], 1) {
		return declinef("runtimes disagree on align_corners with a size of 1")
	}
	return composite(c)
}

func attention(c *call) error {
	const biasedScores = 2
	mask := c.input(ops.AttentionMask)
	switch {
	case !(c.float("softcap") >= 0 && c.float("scale") >= 0):
		return declinef("runtimes disagree on a negative softcap or scale")
	case c.flag("is_causal") && c.node.Output(3) != nil && c.int("qk_matmul_output_mode") == biasedScores:
		return declinef("runtimes disagree on the score of a key that is masked")
	case c.elem == tensorvalue.Float64:
		return declinef("runtimes disagree on masks in float64")
	case mask != nil && (mask.Type().IsInteger() || anyElement(mask, func(f float64) bool { return !(f <= math.MaxFloat32) })):
		return declinef("runtimes disagree on a mask of integers, NaN or positive infinity")
	}
	return composite(c)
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
