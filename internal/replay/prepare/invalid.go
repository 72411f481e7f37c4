package prepare

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape/constraint"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// checkOperands finds the attributes, shapes and constants for which the runtime's inference or a kernel refuses the model.
func (r *replay) checkOperands() *Failure {
	if failure := r.checkInference(); failure != nil {
		return failure
	}
	for n := range r.Model.Graph().AllNodes() {
		if failure := r.checkConstraints(n); failure != nil {
			return failure
		}
	}
	return r.checkGatheredCounts()
}

func (r *replay) checkConstraints(n *graph.Node) *Failure {
	if v := constraint.AtLoad(n, r.Facts.Of); v != nil {
		return invalid(n, "%s: %s", n.Op(), v.Message)
	}
	return nil
}

func (r *replay) checkInference() *Failure {
	for _, p := range r.Facts.Problems() {
		if p.Node.Graph().Function() == nil && r.isFatal(p) {
			return invalid(p.Node, "%s: %s", p.Node.Op(), p.Message)
		}
	}
	return nil
}

// isFatal reports whether the runtime's inference meets the problem too. It
// misses many, and those show only when the model runs.
func (r *replay) isFatal(p facts.Problem) bool {
	n, attribute := p.Node, p.Kind == facts.BadAttribute
	if p.Kind == facts.DeclaredType || p.Kind == facts.DeclaredShape {
		return p.Kind == facts.DeclaredType
	}
	switch n.Op() {
	case "BitCast", "BlackmanWindow", "Concat", "DFT", "Det", "EyeLike", "Flatten", "GatherND", "GridSample", "HammingWindow", "HannWindow", "MatMul",
		"MatMulInteger", "MatMulNBits", "QLinearAdd", "QLinearMatMul", "QLinearMul", "Split", "StringConcat",
		"StringNormalizer", "TfIdfVectorizer", "Transpose", "Unique", "Upsample":
		return true
	case "AveragePool", "CenterCropPad", "Gather", "LpPool", "MaxPool", "MaxUnpool", "OneHot", "Pad", "QLinearAveragePool", "SplitToSequence":
		return attribute
	case "ArgMax", "ArgMin", "Compress", "Hardmax", "LogSoftmax", "Softmax":
		return attribute && ops.Version(n) >= 11
	case "BatchNormalization":
		return ops.Version(n) >= 14
	case "ConstantOfShape":
		return r.Rank(n.Input(0)) <= 1
	case "Einsum": // sizes that disagree show only later, ranks at once
		return attribute || !r.einsumRanksFit(n)
	case "Expand":
		target, _ := r.ints(n.Input(1))
		for i, size := range target {
			if d := r.Facts.Of(n.Input(0)).Dim(i - len(target)); size < 0 && d.IsInt() && !d.Is(1) { // -1 does not keep a dim, as it does in PyTorch
				return true
			}
		}
		return r.Rank(n.Input(1)) <= 1 && !ops.AnyNegative(target)
	case "Gemm":
		return r.release.Has(release.ChecksGemmSizes) || r.Rank(n.Input(0)) != 2 || r.Rank(n.Input(1)) != 2
	case "Multinomial":
		return r.Rank(n.Input(0)) != 2
	case "Reshape":
		target, _ := r.ints(n.Input(1))
		rank := r.Rank(n.Input(0))
		return ops.AnyNegative(target) || rank >= 0 && ops.Int(n, "allowzero") == 0 && slices.Contains(target[min(rank, len(target)):], 0)
	case "Resize":
		sizes, _ := r.ints(ops.Operand(n, "sizes"))
		return !ops.AnyNegative(sizes)
	case "Slice":
		return attribute && ops.Version(n) >= 10
	case "Squeeze", "Unsqueeze":
		axes, known := ops.Axes(n, r.Facts)
		return known && (n.Is("Unsqueeze") || len(slices.Compact(slices.Sorted(slices.Values(axes)))) == len(axes))
	case "TopK":
		k, _ := ops.IntsOperand(n, r.Facts, "K")
		return attribute || ops.Version(n) >= 10 && !ops.AnyNegative(k)
	case "Tile":
		repeats, known := r.ints(n.Input(1))
		return known && !ops.AnyNegative(repeats)
	}
	return ops.IsReduce(n) && attribute || ops.IsBroadcast(n) && !n.Is("PRelu") && (!n.Is("LessOrEqual", "GreaterOrEqual") || ops.Version(n) >= 16)
}

func (r *replay) einsumRanksFit(n *graph.Node) bool {
	_, err := ops.EinsumOf(n, func(i int) int { return r.Rank(n.Input(i)) })
	return !errors.Is(err, ops.ErrEinsumRank)
}
