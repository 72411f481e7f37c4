// Package eval computes one node on constant inputs, in pure Go.
//
// Its results replace nodes in a model, so no result beats a doubtful one. It
// declines what is random or undefined, such as an integer division by zero,
// and where ONNX's specification and ONNX Runtime disagree. Elsewhere it
// follows ONNX Runtime, up to the rounding of floats.
package eval

import (
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// ErrUnsupported reports a node that may be valid, but that this package does not compute.
var ErrUnsupported = errors.New("not evaluated")

// Limits bound the memory and the time of one evaluation. A node that needs more is declined.
type Limits struct {
	Elements int64 // in any one tensor
	Steps    int64 // in all: roughly, elements written and products summed
}

// Supports reports whether Run knows the node's operator. If the node has
// subgraphs, Run must also know all their operators, and what they capture must
// be constants of the model. Run may still decline the inputs.
func Supports(n *graph.Node) bool {
	return kernelFor(n) != nil && (len(n.Subgraphs()) == 0 || selfContained(n))
}

// Run returns the value of each output of n, given the value of each input.
// Omitted inputs and outputs are nil. Run never changes an input, but a result
// may share its memory, as that of a Reshape does.
//
// The error is ErrUnsupported when Run declines. Any other says how the node
// or an input is invalid.
func Run(n *graph.Node, inputs []*tensorvalue.Value) ([]*tensorvalue.Value, error) {
	return Limits{Elements: 1 << 30, Steps: 1 << 34}.Run(n, inputs)
}

// Run is the package's Run under other limits.
func (l Limits) Run(n *graph.Node, inputs []*tensorvalue.Value) ([]*tensorvalue.Value, error) {
	return run(n, inputs, &l, nil)
}

func run(n *graph.Node, inputs []*tensor, budget *Limits, s scope) ([]*tensor, error) {
	c := &call{node: n, in: inputs, known: ops.Given(n, inputs), budget: budget, scope: s}
	outputs, err := c.evaluate()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.Op(), err)
	}
	return outputs, nil
}

func kernelFor(n *graph.Node) kernel {
	switch {
	case schema.Of(n) == nil:
		return nil
	case ops.IsQuantizer(n):
	case n.Domain() != "":
		return nil
	}
	return kernelOf(n.Op())
}

func (c *call) evaluate() ([]*tensor, error) {
	k := kernelFor(c.node)
	if k == nil {
		return nil, declinef("no kernel for the operator")
	}
	if err := c.checkSignature(); err != nil {
		return nil, err
	}
	if x := c.input(0); x != nil {
		c.elem = x.Type()
	}
	if err := k(c); err != nil {
		return nil, err
	}
	if c.undefined != "" {
		return nil, declinef("there is no agreed result for %s", c.undefined)
	}
	return c.outputs()
}

// outputs gives the results that the node asks for their final types.
func (c *call) outputs() ([]*tensor, error) {
	results := make([]*tensor, len(c.node.Outputs()))
	for i, wanted := range c.node.Outputs() {
		if wanted == nil {
			continue
		}
		if i >= len(c.out) || c.out[i].value == nil {
			return nil, declinef("output %d is not computed", i)
		}
		out, param := c.out[i], schema.Of(c.node).Output(i)
		if param == nil || !param.Types.Tensor.Has(out.typ) {
			return nil, fmt.Errorf("output %d cannot be %v", i, out.typ)
		}
		var err error
		if results[i] = out.value; out.value.Type() != out.typ {
			results[i], err = out.value.Convert(out.typ)
		}
		if err = errors.Join(err, c.checkSize(out.value.Shape())); err != nil {
			return nil, err
		}
	}
	return results, nil
}
