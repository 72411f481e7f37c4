package rules

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxDeferredWork keeps a web of deferred tensors from being computed exponentially often.
const maxDeferredWork = 16

// deferred puts off a run of nodes with a large result until the model is saved, or returns nil.
func (f *folder) deferred(e *edit.Editor, run []*graph.Node, size int64) (results []*graph.Tensor) {
	if size <= smallBytes {
		return nil
	}
	known := map[*graph.Value]*graph.Tensor{}
	for _, n := range run {
		inputs, room := f.operands(n, known)
		work := 1
		for _, t := range inputs {
			work += f.work[t]
		}
		if work > maxDeferredWork || !alwaysSucceeds(e, n) {
			return nil
		}
		frozen := snapshot(n)
		results = make([]*graph.Tensor, len(n.Outputs()))
		for i, v := range n.Outputs() {
			if !v.IsUsed() {
				continue
			} else if count, fixed := e.Facts.Of(v).Count().Int(); !fixed || !e.Facts.Of(v).IsStatic() || len(run) > 1 && count > room {
				return nil
			}
			results[i] = deferredResult(e, v, frozen, inputs)
			known[v], f.work[results[i]] = results[i], work
		}
	}
	return results
}

// Defer returns the first result of a node whose inputs are all constant, as a
// tensor that is computed when it is read. No budget applies.
func Defer(e *edit.Editor, n *graph.Node) (*graph.Tensor, error) {
	inputs, err := weights(n.Inputs()...)
	if err != nil {
		return nil, err
	}
	if !e.Facts.Of(n.Output(0)).IsStatic() || !eval.Supports(n) {
		return nil, errNotComputable
	}
	return deferredResult(e, n.Output(0), snapshot(n), inputs), nil
}

// deferredResult returns v, whose shape is fixed, as a tensor that a snapshot of its node computes when it is read.
func deferredResult(e *edit.Editor, v *graph.Value, frozen *graph.Node, inputs []*graph.Tensor) *graph.Tensor {
	i := v.Index()
	shape, _ := e.Facts.Of(v).Static()
	return graph.DeferredTensor(e.Elem(v), shape, func() (*tensorvalue.Value, error) {
		values, err := evaluate(eval.Limits{Elements: 1 << 40, Steps: 1 << 50}, frozen, inputs)
		if err != nil {
			return nil, err
		}
		return values[i], nil
	})
}

// snapshot copies n into a model of its own, where later edits cannot reach it.
func snapshot(n *graph.Node) *graph.Node {
	g := graph.New("", n.Opset()).Graph()
	c := &graph.Copier{Values: map[*graph.Value]*graph.Value{}}
	for _, v := range n.Inputs() {
		if v != nil {
			c.Values[v] = g.AddInput(v.Name(), graph.Type{})
		}
	}
	return c.Node(g, nil, n)
}

// alwaysSucceeds reports whether the evaluator computes n whatever its inputs hold, given that its shapes fit.
func alwaysSucceeds(e *edit.Editor, n *graph.Node) bool {
	plain := func(v *graph.Value) bool { return significantBits(e.Elem(v)) > 0 }
	switch {
	case n.Opset() < 7 || !plain(n.Input(0)) || !plain(n.Output(0)):
		return false
	case n.Is("Slice"):
		steps, _ := ops.IntsOperand(n, e.Facts, "steps")
		return !ops.AnyNegative(steps)
	case n.Is("Cast", "Add", "Sub", "Mul", "Div", "Neg"):
		return e.Elem(n.Output(0)).IsFloat()
	}
	return ops.IsReshape(n) || n.Is("Identity", "Transpose", "Concat", "Split")
}
