package pattern

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// Saturation returns the bounds beyond which the readers of v tell no numbers apart, with a little to spare.
// They have 0 between them, and may be infinite.
func Saturation(v *graph.Value) (low, high float64) {
	if v.IsOutput() || !v.IsUsed() {
		return math.Inf(-1), math.Inf(1)
	}
	for _, use := range v.Uses() {
		below, above := saturationAt(use.Node, v)
		low, high = min(low, below), max(high, above)
	}
	return low, high
}

func saturationAt(n *graph.Node, v *graph.Value) (low, high float64) {
	const spare = 1.1
	low, high = math.Inf(-1), math.Inf(1)
	switch {
	case ops.IsReshape(n) || n.Is("Transpose"):
		return Saturation(n.Output(0))
	case n.Is("HardSwish"):
		low = -3 * spare
	case n.Is("Gelu"):
		low = -5
	case n.Is("Sigmoid"):
		return -12, 12
	case n.Is("Tanh"):
		return -6, 6
	case n.Is("HardSigmoid") && ops.Float(n, "alpha") > 0:
		alpha, beta := float64(ops.Float(n, "alpha")), float64(ops.Float(n, "beta"))
		return -spare * beta / alpha, spare * (1 - beta) / alpha
	case n.Is("Mul") && isGateOf(Other(n, v), v):
		low, _ = saturationAt(Other(n, v).Producer(), v)
	case n.Is("Mul"):
		if least := leastFactor(Other(n, v)); least > 0 {
			low, high = Saturation(n.Output(0))
			return low / least, high / least
		}
	}
	return low, high
}

func isGateOf(gate, x *graph.Value) bool {
	return gate != nil && gate.Producer().Is("Sigmoid", "HardSigmoid") && gate.Producer().Input(0) == x
}

// leastFactor returns the least element of a constant that has one for each channel at most, or else 0.
func leastFactor(v *graph.Value) float64 {
	const mostChannels = 1 << 16
	if t := v.Constant(); t != nil && t.Len() > 0 && t.Len() <= mostChannels {
		if numbers, err := tensors.Numbers(t); err == nil {
			return slices.Min(numbers)
		}
	}
	return 0
}
