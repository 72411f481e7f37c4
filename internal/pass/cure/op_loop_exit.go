package cure

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var errIrregularState = errors.New("a value that it carries neither keeps a fixed shape nor only grows at its end")

// An exit tells which of the steps that were written out the Loop would have taken.
type exit struct {
	*unrolling
	taken []*graph.Value // for each step a bool scalar, or nil if it is always taken
}

// unrollPastExit computes as if the Loop never ended early. If proved is set, no step that it may leave out can fail.
func unrollPastExit(proved bool) rewrite {
	return func(s site) error {
		_, counted := s.single(s.In(0), 0)
		limit := s.boundsOf(s.In(0)).high
		if s.In(0) == nil || limit >= 1<<30 { // which exporters write for no limit
			return errNoCount
		}
		u, err := s.unrollingOfLoop()
		if err != nil {
			return err
		} else if limit > float64(u.mostSteps) {
			return errTooManySteps
		}
		x, goesOn, firstDoubtful := exit{unrolling: u}, s.In(1), -1
		for running := (*graph.Value)(nil); float64(u.steps()) < limit; goesOn = u.loopStep() {
			if holds, known := s.single(goesOn, 1); !known {
				running = s.Chain("And", running, s.AsScalar(goesOn))
			} else if holds == 0 {
				break
			}
			if !counted {
				running = s.Chain("And", running, s.By("Greater", s.AsScalar(s.In(0)), float64(u.steps())))
			}
			if x.taken = append(x.taken, running); running != nil && firstDoubtful < 0 {
				firstDoubtful = s.Editor.Model.NodeIDs()
			}
		}
		if firstDoubtful < 0 {
			return nil // unroll-loop does that
		} else if n := firstFallible(s.Editor, firstDoubtful); n != nil && proved {
			return fmt.Errorf("its %s may fail in a step past the exit", n.Op())
		}
		return x.finish()
	}
}

// firstFallible returns a node, from an id on, that may fail although all nodes before that id succeed; or nil.
func firstFallible(e *edit.Editor, first int) *graph.Node {
	r := newRanges(e)
	r.doubtedFrom = first
	for id := first; id < e.Model.NodeIDs(); id++ {
		switch n := e.Model.NodeByID(id); {
		case n == nil || n.Removed():
		case n.Is("Gather", "GatherElements", "ScatterElements"):
			size, fixed := e.Facts.Of(n.Input(0)).Dim(int(ops.Int(n, "axis"))).Int()
			if indices := r.of(n.Input(1)); !fixed || indices.low < -float64(size) || indices.high >= float64(size) {
				return n
			}
		case mayFail(e, n) || slices.ContainsFunc(n.Outputs(), func(v *graph.Value) bool { return hasOpenShape(e, v) }):
			return n
		}
	}
	return nil
}

func hasOpenShape(e *edit.Editor, v *graph.Value) bool {
	return v != nil && e.Facts.Of(v).Kind != graph.SequenceKind && !e.Facts.Of(v).IsStatic()
}

func (x exit) finish() error {
	results, joined := make([]*graph.Value, len(x.carried())), map[*graph.Value]*graph.Value{}
	for i := range results {
		var history []*graph.Value
		for _, state := range x.states {
			history = append(history, state[i])
		}
		var err error
		if x.Wants(i) && x.Fact(history[0]).Kind == graph.SequenceKind {
			err = x.joinList(x.Node.Output(i), history, joined)
		} else if x.Wants(i) {
			results[i], err = x.lastState(history)
		}
		if err != nil {
			return err
		}
	}
	for _, items := range x.emitted {
		results = append(results, x.prefix(x.stacked(items, 0), 0, func(step int) int64 { return int64(step) }))
	}
	for i, v := range slices.Clone(x.Node.Outputs()) {
		if x.Wants(i) && results[i] != nil {
			x.Editor.Replace(v, results[i])
		}
		for _, use := range slices.Clone(v.Uses()) {
			x.Editor.Replace(use.Node.Output(0), joined[use.Node.Output(0)])
		}
	}
	return nil
}

// lastState gives the value that the Loop ends with, of those before each step and after the last.
func (x exit) lastState(history []*graph.Value) (*graph.Value, error) {
	differs := func(v *graph.Value) bool { return !x.Editor.SameShape(v, history[0]) }
	if !slices.ContainsFunc(history, differs) {
		return x.latest(func(step int) *graph.Value { return history[step] }), nil
	}
	last := history[len(history)-1]
	axis, _ := ops.AxisOf(last.Producer(), x.Editor.Rank(last))
	for step, v := range history[1:] {
		if n := edit.Producer(v, "Concat"); n == nil || n.Input(0) != history[step] || !x.Fact(v).IsStatic() {
			return nil, errIrregularState
		}
	}
	return x.prefix(last, axis, func(step int) int64 {
		size, _ := x.Size(history[step], axis)
		return size
	}), nil
}

// joinList finds the results of the nodes that join a list, which starts empty and gains a tensor of one shape in each step.
func (x exit) joinList(list *graph.Value, history []*graph.Value, joined map[*graph.Value]*graph.Value) error {
	var items []*graph.Value
	for step, v := range history[1:] {
		n := edit.Producer(v, "SequenceInsert")
		if n == nil || n.Input(0) != history[step] || n.Input(2) != nil || !x.Fact(n.Input(1)).IsStatic() {
			return errIrregularState
		}
		if items = append(items, n.Input(1)); !x.Editor.SameShape(items[0], items[step]) {
			return errIrregularState
		}
	}
	if list.IsOutput() || edit.Producer(history[0], "SequenceEmpty") == nil {
		return errIrregularState
	}
	for _, use := range list.Uses() {
		n := use.Node
		stacks := int(ops.Int(n, "new_axis"))
		axis, ranked := ops.Axis(ops.Int(n, "axis"), x.Editor.Rank(items[0])+stacks)
		if !n.Is("ConcatFromSequence") || !ranked {
			return errIrregularState
		}
		all, each := x.stacked(items, axis), int64(1)
		if stacks == 0 {
			all = x.Concat(axis, items...)
			each, _ = x.Size(items[0], axis)
		}
		joined[n.Output(0)] = x.prefix(all, axis, func(step int) int64 { return int64(step) * each })
	}
	return nil
}

// latest selects among values by the number of steps that were taken.
func (x exit) latest(after func(steps int) *graph.Value) *graph.Value {
	y := after(0)
	for step, taken := range x.taken {
		switch next := after(step + 1); {
		case taken == nil:
			y = next
		case x.Editor.Elem(y) == tensorvalue.Bool: // runtimes have no Where for it
			y = x.Op("Or", x.Op("And", taken, next), x.Op("And", x.Op("Not", taken), y))
		default:
			y = x.Op("Where", taken, next, y)
		}
	}
	return y
}

// prefix cuts an axis to the length that it has after the steps that were taken.
func (x exit) prefix(all *graph.Value, axis int, length func(steps int) int64) *graph.Value {
	end := x.latest(func(steps int) *graph.Value { return x.Ints(length(steps)) })
	return x.Op("Slice", all, x.Ints(0), end, x.Ints(int64(axis)))
}
