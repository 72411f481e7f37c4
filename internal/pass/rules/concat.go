package rules

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// mergeConcats works from the outermost Concat, so that a long chain is copied once.
var mergeConcats = &edit.Rule{
	Name: "merge-concats",
	Doc:  "merge nested Concats, drop their empty inputs, and cancel a Split before them",
	Ops:  []string{"Concat"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		if feedsConcat(e, n) {
			return nil
		}
		if split := n.Input(0).Producer(); split.Is("Split") && slices.Equal(split.Outputs(), n.Inputs()) && sameAxis(e, split, n) {
			return forward(s, split.Input(0))
		}
		parts := concatParts(e, n)
		if len(parts) == 0 || slices.Equal(parts, n.Inputs()) {
			return nil
		}
		e.SetInputs(n, parts...)
		return nil
	},
}

func feedsConcat(e *edit.Editor, n *graph.Node) bool {
	uses := n.Output(0).Uses()
	return len(uses) == 1 && isInnerConcat(e, n.Output(0), uses[0].Node)
}

// sparingInnerConcats leaves a long chain to mergeConcats, as folding it link by link would copy it again and again.
func sparingInnerConcats(fold *edit.Rule) *edit.Rule {
	sparing := *fold
	sparing.Rewrite = func(s edit.Site) error {
		if n := s.Node; n.Is("Concat") && feedsConcat(s.Editor, n) && sym.Less(sym.Int(shape.MaxElements), s.Fact(n.Output(0)).Count()) {
			return nil
		}
		return fold.Rewrite(s)
	}
	return &sparing
}

func concatParts(e *edit.Editor, n *graph.Node) []*graph.Value {
	axis, err := ops.AxisOf(n, e.Rank(n.Output(0)))
	var parts []*graph.Value
	for stack := slices.Clone(n.Inputs()); len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		switch dims := e.Dims(v); {
		case isInnerConcat(e, v, n):
			stack = append(stack, v.Producer().Inputs()...)
		case err != nil || axis >= len(dims) || !dims[axis].Is(0):
			parts = append(parts, v)
		}
	}
	slices.Reverse(parts)
	return parts
}

func isInnerConcat(e *edit.Editor, v *graph.Value, outer *graph.Node) bool {
	inner := edit.Sole(v, "Concat")
	return inner != nil && outer.Is("Concat") && sameAxis(e, inner, outer)
}

func sameAxis(e *edit.Editor, a, b *graph.Node) bool {
	rank := e.Rank(b.Output(0))
	i, errA := ops.AxisOf(a, rank)
	j, errB := ops.AxisOf(b, rank)
	return ops.Int(a, "axis") == ops.Int(b, "axis") || errA == nil && errB == nil && i == j
}
