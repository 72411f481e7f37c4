package calibrate

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// Matters returns the interval beyond which the readers of v tell no numbers apart, with a little to spare.
func Matters(v *graph.Value) (all Interval) {
	if v.IsOutput() || !v.IsUsed() {
		return Everything
	}
	const spare = 1.1
	for _, use := range v.Uses() {
		one, n := Everything, use.Node
		switch {
		case ops.IsReshape(n) || n.Is("Transpose"):
			one = Matters(n.Output(0))
		case n.Is("HardSwish"):
			one.Low = -3 * spare
		case n.Is("Gelu"):
			one.Low = -5
		case n.Is("Sigmoid"):
			one = Interval{Low: -12, High: 12}
		case n.Is("Tanh"):
			one = Interval{Low: -6, High: 6}
		case n.Is("HardSigmoid") && ops.Float(n, "alpha") > 0:
			alpha, beta := float64(ops.Float(n, "alpha")), float64(ops.Float(n, "beta"))
			one = Interval{Low: -spare * beta / alpha, High: spare * (1 - beta) / alpha}
		case n.Is("Mul") && isSigmoidOf(pattern.Other(n, v), v):
			one.Low = -12
		case n.Is("Mul"):
			if least := leastFactor(pattern.Other(n, v)); least > 0 {
				one = Matters(n.Output(0))
				one = Interval{one.Low / least, one.High / least}
			}
		}
		all = all.Join(one)
	}
	return all
}

func isSigmoidOf(gate, x *graph.Value) bool {
	return gate.Producer().Is("Sigmoid") && gate.Producer().Input(0) == x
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
