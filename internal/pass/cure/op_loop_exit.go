package cure

import (
	"errors"
	"fmt"
	"math"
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
	taken  []*graph.Value // for each step a bool scalar, or nil if it is always taken
	starts []int          // the id of each step's first node
}

// unrollPastExit computes as if the Loop never ended early. If proved is set, no step that it may leave out can fail.
func unrollPastExit(proved bool) rewrite {
	return func(s site) error {
		_, counted := s.single(s.In(0), 0)
		limit := math.Inf(1)
		if s.In(0) != nil {
			limit = s.boundsOf(s.In(0)).high
		}
		u, err := writable(s.unrollingOfLoop())
		if err != nil {
			return err
		}
		x := exit{unrolling: u}
		var running *graph.Value
		for goesOn := s.In(1); float64(u.steps()) < limit; goesOn = u.loopStep() {
			truth, hasCounter := s.truthOf(goesOn, maxDetour)
			if truth.high == 0 {
				break
			} else if u.steps() == u.mostSteps || u.steps() > 0 && !hasCounter && limit > float64(u.mostSteps) {
				return whyNotUnrolled(limit)
			} else if truth.low == 0 {
				running = s.Chain("And", running, s.AsScalar(goesOn))
			}
			if !counted {
				running = s.Chain("And", running, s.By("Greater", s.AsScalar(s.In(0)), float64(u.steps())))
			}
			x.taken, x.starts = append(x.taken, running), append(x.starts, s.Editor.Model.NodeIDs())
		}
		if len(x.taken) == 0 || x.taken[len(x.taken)-1] == nil {
			return nil // unroll-loop does that
		} else if n := x.guard(); n != nil && proved {
			return fmt.Errorf("its %s may fail in a step past the exit", n.Op())
		}
		return x.finish()
	}
}

func whyNotUnrolled(limit float64) error {
	if limit >= noLimit {
		return errNoCount
	}
	return errTooManySteps
}

// truthOf bounds a condition, which may be omitted. If it has a part that is known, a later step may know more of it.
func (s site) truthOf(v *graph.Value, steps int) (truth interval, partlyKnown bool) {
	if holds, known := s.single(v, 1); known {
		return between(float64(holds), float64(holds)), v != nil && v.Constant() == nil
	}
	switch n := v.Producer(); {
	case steps == 0:
	case n.Is("And", "Or"):
		a, aKnown := s.truthOf(n.Input(0), steps-1)
		b, bKnown := s.truthOf(n.Input(1), steps-1)
		if n.Is("And") {
			return a.extreme(b, math.Min), aKnown || bKnown
		}
		return a.extreme(b, math.Max), aKnown || bKnown
	case n.Is("Not"):
		truth, partlyKnown = s.truthOf(n.Input(0), steps-1)
		return between(1, 1).minus(truth), partlyKnown
	case n.Is("If"): // as a compiler writes "and" and "or"
		_, partlyKnown = s.truthOf(n.Input(0), steps-1)
		for _, branch := range n.Subgraphs() {
			result, known := s.truthOf(branch.Outputs()[v.Index()], steps-1)
			truth, partlyKnown = truth.join(result), partlyKnown || known
		}
		return truth, partlyKnown
	case (n.Is("Cast", "Identity") || ops.IsReshape(n)) && s.Editor.Elem(n.Input(0)) == tensorvalue.Bool:
		return s.truthOf(n.Input(0), steps-1)
	}
	return between(0, 1), false
}

// guard keeps the steps past the exit from failing: their indices become 0. It returns a node that may still fail, or nil.
func (x exit) guard() *graph.Node {
	e, r := x.Editor, newRanges(x.Editor)
	first, ends := slices.IndexFunc(x.taken, func(v *graph.Value) bool { return v != nil }), append(x.starts[1:], e.Model.NodeIDs())
	r.doubtedFrom = x.starts[first]
	for step := first; step < len(x.taken); step++ {
		for id := x.starts[step]; id < ends[step]; id++ {
			switch n := e.Model.NodeByID(id); {
			case n == nil || n.Removed():
			case (ops.IsGather(n) || ops.IsScatter(n)) && e.Facts.Of(n.Input(0)).IsStatic() && !e.Facts.Of(n.Input(0)).Count().Is(0):
				if b := e.At(n); !r.indexesWithin(n) {
					e.SetInput(n, 1, b.Op("Where", x.taken[step], n.Input(1), b.Number(n.Input(1), 0)))
					e.Facts.Update(n) // a constant index may have been out of range
				}
			case mayFail(e, n) || slices.ContainsFunc(n.Outputs(), func(v *graph.Value) bool { return hasOpenShape(e, v) }):
				return n
			}
		}
	}
	return nil
}

// indexesWithin reports whether the indices of a Gather or Scatter are valid.
func (r *ranges) indexesWithin(n *graph.Node) bool {
	size, indices := r.size(n.Input(0), ops.Int(n, "axis")), r.of(n.Input(1))
	if n.Is("GatherND", "ScatterND") {
		return indices.reach() == 0
	}
	return indices.low >= -size && indices.high < size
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
	for step, v := range history[1:] {
		if n := edit.Producer(v, "Concat"); n == nil || n.Input(0) != history[step] || !x.Fact(v).IsStatic() {
			return nil, errIrregularState
		}
	}
	axis, _ := ops.AxisOf(last.Producer(), x.Editor.Rank(last))
	return x.prefix(last, axis, func(step int) int64 {
		size, _ := x.Size(history[step], axis)
		return size
	}), nil
}

// A join is a ConcatFromSequence, with its axis counted from the front.
type join struct {
	node *graph.Node
	axis int
}

// appended returns the items of a list that starts empty and gains a tensor of one fixed shape in each step, and its only readers.
func (s site) appended(list *graph.Value, history []*graph.Value) (items []*graph.Value, joins []join, err error) {
	if list == nil || list.IsOutput() || edit.Producer(history[0], "SequenceEmpty") == nil {
		return nil, nil, errIrregularState
	}
	for step, v := range history[1:] {
		n := edit.Producer(v, "SequenceInsert")
		if n == nil || n.Input(0) != history[step] || n.Input(2) != nil || !s.Fact(n.Input(1)).IsStatic() {
			return nil, nil, errIrregularState
		}
		if items = append(items, n.Input(1)); !s.Editor.SameShape(items[0], items[step]) {
			return nil, nil, errIrregularState
		}
	}
	for _, use := range list.Uses() {
		axis, ranked := ops.Axis(ops.Int(use.Node, "axis"), s.Editor.Rank(items[0])+int(ops.Int(use.Node, "new_axis")))
		if !use.Node.Is("ConcatFromSequence") || !ranked {
			return nil, nil, errIrregularState
		}
		joins = append(joins, join{use.Node, axis})
	}
	return items, joins, nil
}

// joinList finds the results of the nodes that join a carried list.
func (x exit) joinList(list *graph.Value, history []*graph.Value, joined map[*graph.Value]*graph.Value) error {
	items, joins, err := x.appended(list, history)
	for _, j := range joins {
		all, each := x.stacked(items, j.axis), int64(1)
		if ops.Int(j.node, "new_axis") == 0 {
			all = x.Concat(j.axis, items...)
			each, _ = x.Size(items[0], j.axis)
		}
		joined[j.node.Output(0)] = x.prefix(all, j.axis, func(step int) int64 { return int64(step) * each })
	}
	return err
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
