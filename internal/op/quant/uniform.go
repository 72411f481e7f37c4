package quant

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// AllAre reports whether v is a constant, dequantized or not, of one number that is not negative.
func AllAre(known ops.Constants, v *graph.Value, want float64) bool {
	grid, ok := Grid{Scale: 1}, true
	if dq := v.Producer(); ops.IsDequantize(dq) {
		v = dq.Input(0)
		grid, ok = Of(dq).Grid(known)
	}
	const slack = 1e-4 // for a 1 on a grid
	numbers := ops.Numbers(known, v)
	return ok && len(numbers) > 0 && !slices.ContainsFunc(numbers, func(x float64) bool { return !(math.Abs(float64(grid.Real(x))-want) <= slack*want) })
}
