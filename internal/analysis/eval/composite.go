package eval

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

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
	case (c.flag("is_causal") || mask != nil && mask.Type() == tensorvalue.Bool) && c.node.Output(3) != nil && c.int("qk_matmul_output_mode") == biasedScores:
		return declinef("runtimes disagree on the score of a key that is masked")
	case c.elem == tensorvalue.Float64:
		return declinef("runtimes disagree on masks in float64")
	case mask != nil && (mask.Type().IsInteger() || anyElement(mask, func(f float64) bool { return !(f <= math.MaxFloat32) })):
		return declinef("runtimes disagree on a mask of integers, NaN or positive infinity")
	case mask != nil && anyElement(mask, func(f float64) bool { return f == -ops.Largest(c.elem) }):
		return declinef("runtimes disagree on whether the lowest number hides a key")
	}
	return composite(c)
}
