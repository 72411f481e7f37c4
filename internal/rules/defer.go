package rules

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/eval"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Defer returns the first result of a node whose inputs are all constant, as a
// tensor that is computed when it is read. No budget applies.
func Defer(e *edit.Editor, n *graph.Node) (*graph.Tensor, error) {
	inputs, err := weights(n.Inputs()...)
	if err != nil {
		return nil, err
	}
	shape, static := e.Facts.Of(n.Output(0)).Static()
	if !static || !eval.Supports(n) {
		return nil, errNotComputable
	}
	frozen := snapshot(n)
	return graph.DeferredTensor(e.Elem(n.Output(0)), shape, func() (*tensorvalue.Value, error) {
		values, err := evaluate(eval.Limits{Elements: 1 << 40, Steps: 1 << 50}, frozen, inputs)
		if err != nil {
			return nil, err
		}
		return values[0], nil
	}), nil
}
