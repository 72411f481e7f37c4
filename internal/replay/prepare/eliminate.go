package prepare

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

func (r *replay) eliminateIdentity(n *graph.Node) {
	if r.bypass(n) {
		return
	}
	// The producer can take over a graph output that the Identity only renames.
	input, output := n.Input(0), n.Output(0)
	if p := parent(n, 0); p != nil && output.IsOutput() && len(output.Uses()) == 0 && pattern.Private(input, 1) {
		r.takeOutput(p, input.Index(), output)
		r.remove(n)
	}
}

func (r *replay) slicesNothing(n *graph.Node) bool {
	starts, ends := n.Attr("starts").Ints(), n.Attr("ends").Ints()
	if len(n.Inputs()) > 1 {
		starts, _ = r.ints(n.Input(1))
		ends, _ = r.ints(n.Input(2))
	}
	if len(starts) == 0 || len(starts) != len(ends) || !ops.AllAre(starts, 0) || !ops.AllAre(ends, math.MaxInt64) {
		return false
	}
	if n.Input(3) == nil { // without axes the runtime overlooks the steps
		return true
	}
	axes := n.Input(3).Constant()
	steps, known := r.ints(n.Input(4))
	return axes != nil && slices.Equal(axes.Shape(), []int64{int64(len(starts))}) &&
		(n.Input(4) == nil || known && len(steps) == len(starts) && ops.AllAre(steps, 1))
}

// eliminateUnsqueeze folds the form that has its axes as an attribute, ahead of other constants.
func (r *replay) eliminateUnsqueeze(n *graph.Node) {
	if ops.Has(n, "axes") && n.Input(0).Constant() != nil && len(n.Output(0).Uses()) > 0 && !isGraphOutput(n) {
		r.Refresh(n)
		r.fold(n)
	}
}

func (r *replay) expandsNothing(n *graph.Node) bool {
	target, _ := r.ints(n.Input(1))
	dims := r.Dims(n.Input(0))
	if len(target) == 0 || len(target) > len(dims) || r.Rank(n.Input(1)) != 1 {
		return false
	}
	for i, dim := range dims[len(dims)-len(target):] {
		if target[i] > 1 && !dim.Is(target[i]) {
			return false
		}
	}
	return true
}

func (r *replay) castsNothing(n *graph.Node) bool { return r.Elem(n.Input(0)) == ops.Elem(n, "to") }

func (r *replay) feedsOnlyShapes(n *graph.Node) bool {
	if !readOnlyBy(n.Output(0), "Shape") {
		return false
	}
	shape := n.Output(0).Uses()[0].Node
	return ops.Version(shape) >= 13 && r.knows(shape, "Shape", 19)
}

// hasNeutralOperand reports whether n adds or subtracts 0, or multiplies or divides by 1.
func (r *replay) hasNeutralOperand(n *graph.Node) bool {
	operand, neutral := n.Input(0), n.Input(1)
	if neutral.Constant() == nil && n.Is("Add", "Mul") {
		operand, neutral = neutral, operand
	}
	t := neutral.Constant()
	if t == nil || operand.Constant() != nil || t.Len() > 1 || len(t.Shape()) > r.Rank(operand) {
		return false
	}
	if t.Len() == 0 {
		return !r.release.Has(release.GuardsEmpty)
	}
	want := float32(0)
	if n.Is("Mul", "Div") {
		want = 1
	}
	got, ok := r.single(neutral)
	return ok && float32(got) == want && isPlainNumber(t.Type())
}
