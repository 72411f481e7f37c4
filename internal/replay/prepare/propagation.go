package prepare

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// checkGatheredCounts follows the releases whose inference takes one dim, gathered from a shape, for a scalar.
func (r *replay) checkGatheredCounts() *Failure {
	if !r.release.Has(release.GathersScalarDims) || r.release.Has(release.KeepsGatheredRank) {
		return nil
	}
	for n := range r.Model.Graph().AllNodes() {
		if n.Is("TopK") && r.isGatheredDim(n.Input(1), maxPropagation) {
			return &Failure{
				Code: reason.ConstantInput, Node: n,
				Message: fmt.Sprintf("TopK: ONNX Runtime %s takes a k that is gathered from a shape for a scalar, and refuses it", r.release),
				Remedy:  "make k a constant, take it with Slice, or use ONNX Runtime 1.28 or later",
			}
		}
	}
	return nil
}

const maxPropagation = 4

// isGatheredDim looks through the nodes that the runtime removes, after which it infers again.
func (r *replay) isGatheredDim(v *graph.Value, depth int) bool {
	n := v.Producer()
	from := func(i int) bool { return r.isGatheredDim(n.Input(i), depth-1) }
	switch {
	case depth == 0:
	case n.Is("Gather"):
		shape, index := n.Input(0).Producer(), n.Input(1)
		return shape.Is("Shape") && r.Facts.Of(shape.Input(0)).IsStatic() && index != nil && index.Constant() != nil && index.Constant().Len() == 1
	case n.Is("Identity"), n.Is("Cast") && r.castsNothing(n):
		return from(0)
	case n.Is("Add", "Mul", "Div"):
		return from(0) && from(1) || r.hasNeutralOperand(n) && (from(0) || from(1))
	}
	return false
}
