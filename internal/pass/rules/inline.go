package rules

import (
	"sync"

	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/limits"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// InlineIf removes control flow that never varies.
var InlineIf = &edit.Rule{
	Name: "inline-if",
	Doc:  "replace an If whose condition is known by the branch that runs",
	Ops:  []string{"If"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		condition, known := e.Facts.Ints(n.Input(0))
		if edit.Overridable(n.Input(0)) {
			return ErrOverridable
		}
		if !known || len(condition) != 1 {
			return nil
		}
		branch := ops.Branch(n, condition[0] != 0)
		if branch == nil || len(branch.Inputs()) > 0 || len(branch.Outputs()) != len(n.Outputs()) {
			return nil
		}
		e.InlineBranch(n, branch)
		return nil
	},
}

// InlineFunctions returns the rule that writes out calls of the model's own functions.
func InlineFunctions() *edit.Rule {
	var measured sync.Once
	var tooLarge error
	return &edit.Rule{
		Name: "inline-functions",
		Doc:  "replace calls of the model's functions by their bodies",
		Rewrite: func(s edit.Site) error {
			e, n := s.Editor, s.Node
			f := n.Callee()
			if f == nil {
				return nil
			}
			if measured.Do(func() { _, tooLarge = limits.Expansion(e.Model) }); tooLarge != nil {
				return tooLarge
			}
			if err := edit.CanInline(n, f); err != nil {
				return err
			}
			e.Inline(n, f)
			return nil
		},
	}
}
