package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// AgreeOnShapes matters because a provider compiles for the inferred shape, and no true one may be stored against it.
var AgreeOnShapes = &Cure{
	Rule: edit.Rule{
		Name:  "agree-on-shapes",
		Doc:   "restate a node for which ONNX infers another shape than the runtime computes",
		Cures: []string{reason.InferenceGap, "same-output-padding"},
	},
	Whole: func(e *edit.Editor, _ Case) (Outcome, error) {
		nodes := slices.DeleteFunc(slices.Collect(e.Model.Graph().AllNodes()), func(n *graph.Node) bool { return !e.Facts.IsMisinferred(n) })
		count, err := rewriteEach(e, nodes, agreeOnShape)
		if count > 0 {
			e.Settle()
			correctOutputs(e)
		}
		return Outcome{Count: count}, err
	},
}

func agreeOnShape(s site) error {
	switch s.Node.Op() {
	case "AveragePool", "MaxPool", "LpPool":
		if err := padForCeilMode(s); err == nil || s.Node.Is("LpPool") {
			return err
		}
		return poolBySlices(s)
	case "ConvTranspose":
		return dropOutputPadding(s)
	case "STFT":
		s.Editor.SetAttr(s.Node, graph.IntAttr("onesided", s.Int("onesided")))
	case "Squeeze":
		s.Editor.SetInputs(s.Node, s.In(0))
		s.Editor.RemoveAttr(s.Node, "axes")
	case "Einsum":
		return opset.Einsum(s.Site)
	}
	return nil
}

// correctOutputs replaces the declared sizes that came from the wrong inference.
func correctOutputs(e *edit.Editor) {
	disputed := e.Facts.Disputed()
	for g := range e.Model.Graph().Graphs() {
		for _, v := range g.Outputs() {
			if t := e.Facts.TypeOf(v); v.Producer() != nil && !disputed[v] && query.ShapesConflict(t, v.Type()) {
				v.SetType(t)
			}
		}
	}
}
