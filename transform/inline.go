package transform

import (
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
)

// InlineFunctions replaces each call of one of the model's functions by the
// function's body, removes the functions, and returns the number of calls replaced.
// If a call cannot be replaced, the error says why, and m is valid but partly inlined.
func InlineFunctions(m *graph.Model) (int, error) {
	e, err := newEditor(m)
	if err != nil {
		return 0, err
	}
	result, err := e.Run([]*edit.Rule{rules.InlineFunctions()}, edit.RunOptions{})
	if err != nil {
		return 0, err
	}
	e.PruneFunctions()
	for n := range m.Graph().AllNodes() {
		if n.Callee() != nil {
			return len(result.Steps), fmt.Errorf("node %s still calls %s: %w", n.Path(), n.Callee(), whyNotInlined(result, n))
		}
	}
	return len(result.Steps), nil
}

func whyNotInlined(result *edit.Result, call *graph.Node) error {
	for _, d := range result.Declined {
		if d.Node == call {
			return d.Reason
		}
	}
	return errors.New("the call is invalid; `onnxtool check` says how")
}
