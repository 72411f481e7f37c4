package shape

import (
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// evaluate computes the outputs of a node on small constants, where its rule
// has not: their values if they are small, and shapes that depend on data.
func (c *Call) evaluate() {
	if len(c.In) == 0 || c.Out[0].IsConstant() {
		return
	}
	for i, f := range c.In {
		if !c.has(i) {
			continue
		}
		if _, small := f.smallCount(maxReadable); !small || !f.IsConstant() {
			return
		}
	}
	if !c.worthEvaluating() {
		return
	}
	inputs := make([]*tensorvalue.Value, len(c.In))
	for i := range inputs {
		if inputs[i] = c.value(i); inputs[i] == nil && c.has(i) {
			return
		}
	}
	outputs, err := eval.Limits{Elements: 1 << 14, Steps: 1 << 16}.Run(c.Node, inputs)
	if err != nil {
		return
	}
	for i, v := range outputs {
		if v != nil && i < len(c.Out) {
			c.Out[i] = *Computed(v)
		}
	}
}

func (c *Call) worthEvaluating() bool {
	// A quantised constant is not taken for the real one that it stands for.
	if ops.IsQuantizer(c.Node) || c.Node.Is("DynamicQuantizeLinear") || ops.IsRandom(c.Node) {
		return false
	}
	if c.Node.Is("NonZero", "Compress", "Unique", "NonMaxSuppression", "StringNormalizer", "StringSplit") {
		return eval.Supports(c.Node)
	}
	for i := range c.Out {
		if _, small := c.Out[i].smallCount(MaxElements); !small {
			return false
		}
	}
	return eval.Supports(c.Node)
}
