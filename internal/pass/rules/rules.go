// Package rules holds the rewrites that onnxtool makes, by family of operator.
//
// A rule keeps a model's results, up to rounding where it says so, for every
// input that the model accepts. It matches at the last node of its pattern
// unless it says otherwise, and builds new nodes rather than changing those
// before that one, which others may read.
package rules

import (
	"errors"
	"slices"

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

		fuseIntoConv(b), fuseIntoGemm(b), fuseIntoBatchNorm(), FusePad, fuseGemm, fuseGemmTranspose,
		FuseLayerNorm, FuseRMSNorm, FuseGelu, fuseHardSwish,
	}
}

// forward hands v to the readers of the node's first output, unless another output is in use.
func forward(s edit.Site, v *graph.Value) error {
	if !v.IsDefined() || slices.ContainsFunc(s.Node.Outputs()[1:], (*graph.Value).IsUsed) {
		return nil
	}
	return s.Replace(v)
}

// rebuild replaces the result of last, a node after the site's, by what build makes there. A fusion that ends so can be asked.
func rebuild(s edit.Site, last *graph.Node, build func(b edit.Builder) *graph.Value) error {
	return s.Do(func() { s.Editor.Replace(last.Output(0), build(s.Editor.At(last))) })
}

// eitherWay returns the operands of a binary node in both orders.
func eitherWay(n *graph.Node) [2][2]*graph.Value {
	return [2][2]*graph.Value{{n.Input(0), n.Input(1)}, {n.Input(1), n.Input(0)}}
}
