package cure

import (
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
)

// InlineCalls lays the nodes of a function open to the other cures, whatever their trouble is.
var InlineCalls = &Cure{
	Rule: edit.Rule{Name: "inline-calls", Doc: "replace a call of one of the model's functions by its body"},
	Whole: func(e *edit.Editor, c Case) (Outcome, error) {
		count, err := runOnce(e, rules.InlineFunctions(), c.Nodes)
		e.PruneFunctions()
		return Outcome{Count: count}, err
	},
}
