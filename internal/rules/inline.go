package rules

import (
	"errors"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
)

// InlineIf removes control flow that never varies.
var InlineIf = &edit.Rule{
	Name: "inline-if",
	Doc:  "replace an If whose condition is known by the branch that runs",
	Ops:  []string{"If"},
	Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
		condition, known := e.Facts.Ints(n.Input(0))
		if edit.Overridable(n.Input(0)) {
			return nil, ErrOverridable
		}
		if !known || len(condition) != 1 {
			return nil, nil
		}
		branch := n.Attr("else_branch").Graph()
		if condition[0] != 0 {
			branch = n.Attr("then_branch").Graph()
		}
		if branch == nil || len(branch.Inputs()) > 0 || len(branch.Outputs()) != len(n.Outputs()) {
			return nil, nil
		}
		return func() { e.InlineBranch(n, branch) }, nil
	},
}

// maxInlined is the most nodes that one call may become. Nested calls multiply.
const maxInlined = 1 << 20

var errEndless = errors.New("the function calls itself, or would become over a million nodes")

// InlineFunctions returns the rule that writes out calls of the model's own functions.
func InlineFunctions() *edit.Rule {
	sizes := map[*graph.Function]int{}
	return &edit.Rule{
		Name: "inline-functions",
		Doc:  "replace calls of the model's functions by their bodies",
		Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
			f := n.Callee()
			if f == nil {
				return nil, nil
			}
			if inlinedSize(f, sizes) >= maxInlined {
				return nil, errEndless
			}
			if err := edit.CanInline(n, f); err != nil {
				return nil, err
			}
			return func() { e.Inline(n, f) }, nil
		},
	}
}

// inlinedSize returns how many nodes a call of f becomes in the end, up to maxInlined.
func inlinedSize(f *graph.Function, sizes map[*graph.Function]int) int {
	if size, ok := sizes[f]; ok {
		return size
	}
	sizes[f] = maxInlined // what a recursive call finds
	size := 0
	for n := range f.Body().AllNodes() {
		size++
		if callee := n.Callee(); callee != nil {
			size = min(size+inlinedSize(callee, sizes), maxInlined)
		}
	}
	sizes[f] = size
	return size
}
