package fixedcache

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A sink is one more score, a constant, that takes part in the Softmax of attention and has no value.
// The proof sees the Softmax without it: the weights of hidden keys are 0 either way.

// softmaxWithSink takes a Softmax along the last axis of scores, whose other dims are given.
func softmaxWithSink(b edit.Builder, scores, sink, others *graph.Value, axis int) *graph.Value {
	column := b.Op("Expand", sink, b.Concat(0, others, b.Ints(1)))
	return b.Cut(b.OnAxis(axis).Op("Softmax", b.Concat(axis, scores, column)), axis, 0, -1)
}

// liftSinks takes the sinks out of the model, until it is built.
func (p *Plan) liftSinks() error {
	e, err := edit.New(p.model, facts.Options{Proven: true})
	if err != nil {
		return err
	}
	p.sinks = map[*graph.Node]*graph.Tensor{}
	for _, n := range slices.Collect(p.model.Graph().Nodes()) {
		if !n.Is("Slice") || !dropsLast(e, n) {
			continue
		}
		weights := n.Input(0)
		for cast := edit.Sole(weights, "Cast"); cast != nil; cast = edit.Sole(weights, "Cast") {
			weights = cast.Input(0)
		}
		softmax := edit.Sole(weights, "Softmax")
		if softmax == nil || !isAlongLast(e, softmax) {
			continue
		}
		both := edit.Producer(softmax.Input(0), "Concat")
		if both == nil || len(both.Inputs()) != 2 || !isAlongLast(e, both) || !e.Facts.Of(both.Input(1)).Dim(-1).Is(1) {
			continue
		}
		sink := both.Input(1)
		if spread := edit.Producer(sink, "Expand"); spread != nil {
			sink = spread.Input(0)
		}
		if t := sink.Constant(); t != nil {
			p.sinks[softmax] = t
			e.SetInput(softmax, 0, both.Input(0))
			e.Replace(n.Output(0), n.Input(0))
		}
	}
	e.PruneAll()
	return nil
}

func isAlongLast(e *edit.Editor, n *graph.Node) bool {
	rank := e.Rank(n.Input(0))
	axis, err := ops.AxisOf(n, rank)
	return err == nil && axis == rank-1
}

// dropsLast reports whether a Slice takes all but the last place of the last axis.
func dropsLast(e *edit.Editor, n *graph.Node) bool {
	rank := e.Rank(n.Input(0))
	s, err := ops.SliceOf(n, stored{}, rank)
	return err == nil && slices.Equal(s.Axes, []int{rank - 1}) && s.Starts[0] == 0 && s.Ends[0] == -1 && s.Steps[0] == 1
}
