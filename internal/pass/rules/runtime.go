package rules

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// ONNX Runtime finds attention, layer normalization and their kin by the exact
// nodes that exporters write. This file recognises the parts of those patterns
// that look redundant, since a node saved there costs a far larger fusion.

// isFusedParameter reports whether the vector c, which n applies to x, is the
// bias of a linear layer, or the scale or shift of a spelled-out normalization.
func isFusedParameter(e *edit.Editor, n *graph.Node, x, c *graph.Value) bool {
	if e.Rank(c) != 1 || e.Dims(c)[0].Is(1) {
		return false
	}
	if n.Is("Mul") {
		return e.Match(normalized, x) != nil || e.Match(castNormalized, x) != nil
	}
	return n.Is("Add") && (edit.Producer(x, "MatMul") != nil && e.Rank(x) != 2 ||
		e.Match(scaled, x) != nil || e.Match(castAndScaled, x) != nil)
}

var (
	normalized     = edit.Shared("Div", edit.Any(), edit.Shared("Sqrt"))
	castNormalized = edit.Shared("Cast", normalized)
	scaled         = edit.Op("Mul", normalized, edit.Any())
	castAndScaled  = edit.Op("Mul", castNormalized, edit.Any())
)

// isMaskUnsqueeze reports whether first and second lift a [batch, sequence]
// mask to [batch, 1, 1, sequence] on its way to being subtracted from one.
func isMaskUnsqueeze(e *edit.Editor, first, second *graph.Node) bool {
	if !first.Is("Unsqueeze") || !second.Is("Unsqueeze") {
		return false
	}
	firstAxes, _ := ops.Axes(first, e.Facts)
	secondAxes, _ := ops.Axes(second, e.Facts)
	return slices.Equal(firstAxes, []int64{1}) && slices.Equal(secondAxes, []int64{2}) && reachesSub(second.Output(0))
}

func reachesSub(v *graph.Value) bool {
	return slices.ContainsFunc(v.Uses(), func(use graph.Use) bool {
		if use.Node.Is("Cast") {
			return slices.ContainsFunc(use.Node.Output(0).Uses(), func(next graph.Use) bool { return next.Node.Is("Sub") })
		}
		return use.Node.Is("Sub")
	})
}
