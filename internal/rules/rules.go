// Package rules holds the rewrites that onnxtool makes, by family of operator.
//
// A rule keeps a model's results, up to rounding where it says so, for every
// input that the model accepts. It matches at the last node of its pattern
// unless it says otherwise, and builds new nodes rather than changing those
// before that one, which others may read.
package rules

import (
	"errors"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
)

// Reasons for declining that a caller can do something about.
var (
	ErrOverridable = errors.New("it reads an initializer that callers may override")
	ErrGrowth      = errors.New("the result would make the model much larger")
	ErrNoData      = errors.New("the weights cannot be read")
)

var (
	errSecondReader  = errors.New("an intermediate result has another reader")
	errQuantized     = errors.New("it would undo or disturb quantization")
	errRuntimeFusion = errors.New("ONNX Runtime needs this form to find a larger fusion")
	errRounding      = errors.New("it would change the rounding of a low-precision type")
)

// Simplify returns the simplifier's rules, in the order in which they are
// tried. Some remember what they have seen, so a list serves one editor only.
func Simplify(b *Budget) []*edit.Rule {
	return []*edit.Rule{
		liftConstants, InlineFunctions(), InlineIf,

		dropIdentity, dropDropout, dropCast, dropReshape, dropSelection, dropTranspose,
		dropNeutralOperand, dropSingleOperand, dropPool, dropReduce, dropWhere,

		FoldShapes, sparingInnerConcats(FoldConstants(b)), FoldReshapeTarget, foldExpandTarget, FoldSequences,
		shareWeights(), shareNodes(), shareShapes(),

		mergeReshapes, mergeTransposes, mergeSlices, mergeCasts, mergeConcats, mergeClips, mergeUnary,
		dropExpand, mergeKeepDims, mergeFill,

		fuseIntoConv(b), fuseIntoGemm(b), fuseIntoBatchNorm(), fusePad, fuseGemm, fuseGemmTranspose,
		FuseLayerNorm, FuseRMSNorm, FuseGelu, fuseHardSwish,
	}
}

// forward is the edit that hands v to the readers of n's first output. It is
// nil, with the first output left as it is, when another output is in use.
func forward(e *edit.Editor, n *graph.Node, v *graph.Value) func() {
	for _, other := range n.Outputs()[1:] {
		if other.IsUsed() {
			return nil
		}
	}
	if !v.IsDefined() {
		return nil
	}
	return func() { e.Replace(n.Output(0), v) }
}

// rebuild is the edit that replaces n's first output by what build makes at n.
func rebuild(e *edit.Editor, n *graph.Node, build func(b edit.Builder) *graph.Value) func() {
	return func() { e.Replace(n.Output(0), build(e.At(n))) }
}

// eitherWay returns the operands of a binary node in both orders.
func eitherWay(n *graph.Node) [2][2]*graph.Value {
	return [2][2]*graph.Value{{n.Input(0), n.Input(1)}, {n.Input(1), n.Input(0)}}
}
