package precision

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// failsInHalves reports a form that ONNX Runtime's CPU provider runs in float32, but fails to load or to run in float16.
func (c *conversion) failsInHalves(n *graph.Node) bool {
	switch {
	case n.Is("ScatterElements", "ScatterND"):
		return isReference(n.Attr("reduction")) || n.Attr("reduction") != nil && ops.String(n, "reduction") != "none"
	case n.Is("MeanVarianceNormalization"): // its expansion holds float32 constants
		return true
	case n.Is("Attention"):
		mask := n.Input(ops.AttentionMask)
		return mask != nil && c.was[mask.ID()].IsInteger()
	}
	return false
}
