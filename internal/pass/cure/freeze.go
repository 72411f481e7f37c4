package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

var freeze = &Cure{
	Rule: edit.Rule{
		Name:  "freeze",
		Doc:   "make constants of the initializers that are also inputs",
		Cures: []string{reason.ConstantInput, reason.DynamicShape, reason.DataDependent, reason.Quantization, reason.Subgraph},
	},
	Kind:       Freeze,
	Suits:      func(n *graph.Node) bool { return slices.ContainsFunc(n.Inputs(), isDefaulted) },
	Everywhere: true,
	Whole:      func(e *edit.Editor, _ Case) (Outcome, error) { return Outcome{Count: e.Freeze()}, nil },
}

// isDefaulted reports whether v is an initializer that callers may override, or is dequantized from one.
func isDefaulted(v *graph.Value) bool {
	return edit.Overridable(v) || ops.IsDequantized(v) && slices.ContainsFunc(v.Producer().Inputs(), edit.Overridable)
}

// CanFreeze reports whether a model has an initializer that callers may override.
func CanFreeze(m *graph.Model) bool { return slices.ContainsFunc(m.Graph().Inputs(), edit.Overridable) }
