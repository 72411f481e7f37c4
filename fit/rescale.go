package fit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/pass/rescale"
)

// A measured is a state with the ranges of its values, and the prediction that knows them.
type measured struct {
	*state
	ranges infer.Ranges
	seen   *epcompat.Report
}

// measure takes the ranges of a model, with those of its weights, so that no later prediction reads them again.
func (o *Options) measure(m *graph.Model) (infer.Ranges, error) {
	if o.Measure == nil {
		return nil, nil
	}
	ranges, err := o.Measure(m)
	if err != nil {
		return nil, err
	}
	return rescale.WithConstants(m, ranges)
}

// look measures a state, unless its ranges are given.
func (s *search) look(now *state, ranges infer.Ranges) (m measured, err error) {
	if ranges == nil {
		if ranges, err = s.options.measure(now.editor.Model); err != nil {
			return m, err
		}
	}
	seen, err := epcompat.Analyze(now.editor.Model, s.target, epcompat.Options{Ranges: ranges, SkipRemedies: true})
	return measured{now, ranges, seen}, err
}

// rescale measures the model as the other cures have left it, and moves its values into the target's range if that helps.
func (s *search) rescale(now *state, original infer.Ranges) (measured, error) {
	if len(now.steps) > 0 {
		original = nil
	}
	before, err := s.look(now, original)
	if err != nil || !s.uses(cure.Rescale) || !slices.ContainsFunc(before.seen.Hazards, isOutOfRange) {
		return before, err
	}
	flat, err := s.inlineAll(before)
	if err != nil {
		return before, err
	}
	best := before
	for _, cures := range [][]*cure.Cure{{cure.Rescale}, {cure.SplitForScale, cure.Rescale}} {
		next, err := s.applyMeasured(flat, cures)
		if err != nil && !errors.Is(err, errNoChange) {
			return before, err
		} else if err == nil && next.better(best) {
			best = next
		}
		if !slices.ContainsFunc(best.seen.Hazards, isOutOfRange) && len(best.newSince(now)) == 0 {
			break
		}
	}
	return best, nil
}

func isOutOfRange(c epcompat.Cause) bool { return slices.Contains(cure.Rescale.Cures, c.Code) }

// inlineAll lays the values inside functions open to rescaling.
func (s *search) inlineAll(from measured) (measured, error) {
	now := from.state
	for s.uses(cure.InlineCalls) {
		var calls problem
		for n := range now.editor.Model.Graph().Nodes() {
			if n.Callee() != nil {
				calls.nodes = append(calls.nodes, n.ID())
			}
		}
		next, err := s.apply(now, cure.InlineCalls, calls, 0)
		if err != nil {
			break
		}
		now = next
	}
	if now == from.state {
		return from, nil
	}
	return s.look(now, nil)
}

// applyMeasured applies cures that need ranges, and after each cures what the target refuses of the new nodes.
func (s *search) applyMeasured(now measured, cures []*cure.Cure) (measured, error) {
	for _, c := range cures {
		if !s.uses(c) {
			return now, errNoChange
		}
		e := now.editor.Clone()
		firstNew := e.Model.NodeIDs()
		conditions := rescale.Conditions{Ranges: now.ranges, InHalves: now.seen.InFloat16, SquaresInHalves: now.seen.SquaresInFloat16}
		outcome, err := c.Apply(e, cure.Case{Measured: conditions})
		if err == nil && outcome.Count == 0 {
			err = errNoChange
		}
		if err == nil {
			err = cure.Tidy(e, firstNew, s.storesShapes)
		}
		if err != nil {
			return now, err
		}
		next, err := s.predict(e, append(slices.Clip(now.steps), step{c, outcome}))
		if err != nil {
			return now, err
		}
		if len(next.newSince(now.state)) > 0 {
			next, outcome.Ranges = s.improve(next), nil
		}
		if now, err = s.look(next, outcome.Ranges); err != nil {
			return now, err
		}
	}
	return now, nil
}

// better also prefers a cheaper part that must stay in float32, even one of more nodes.
func (m measured) better(than measured) bool {
	figures := func(r *epcompat.Report) (s score, macs int64) {
		for _, h := range r.Hazards {
			if isOutOfRange(h) && !h.Mild {
				macs += h.MACs
			}
		}
		return scoreOf(r), macs
	}
	mine, myMACs := figures(m.seen)
	theirs, theirMACs := figures(than.seen)
	if myMACs != theirMACs && mine.fatal == theirs.fatal {
		return myMACs < theirMACs
	}
	return mine.better(theirs)
}

// explainRanges says of each hazard that rescaling has left why it could not go, and what float32 would cost.
func (r *Result) explainRanges() {
	for i, left := range r.Remaining {
		if !isOutOfRange(left.Cause) || slices.Contains(r.options.Skip, cure.Rescale.Name) {
			continue
		}
		r.Remaining[i].Declined = []Decline{{Rule: cure.Rescale.Name, Reason: r.obstacle(left.Code)}}
		var names []string
		for _, n := range left.Nodes {
			names = append(names, n.Path()+" "+n.Op())
		}
		remedy := fmt.Sprintf("%s must stay in float32, on the CPU, which leaves %s about %s; `onnxtool extract` cuts the model there",
			console.Some(names), r.After.Target.EP, console.Count(partitionsWithout(r.Model, r.After, left.Nodes), "partition"))
		if left.Mild {
			remedy = "feed more samples, to see whether they pass it; if they do, " + remedy
		}
		r.Remaining[i].Remedy = remedy
	}
}

// obstacle says what holds the first value of a hazard at its scale.
func (r *Result) obstacle(code string) string {
	values := query.ValuesByName(r.Model)
	for _, found := range r.After.OutOfRange {
		if v := values[found.Value]; v != nil && found.Code == code && found.ReachesOutput {
			if why := rescale.Obstacle(v); why != "" {
				return why
			}
		}
	}
	return "no one factor brings both the largest and the smallest elements into the range"
}

// partitionsWithout estimates the partitions that are left if some more nodes run on the CPU: as many as the longest path enters the provider.
func partitionsWithout(m *graph.Model, r *epcompat.Report, nodes []*graph.Node) (partitions int) {
	taken, removed := map[*graph.Node]bool{}, map[*graph.Node]bool{}
	for _, n := range r.Nodes {
		taken[n.Node] = n.Placement == epcompat.OnEP && !slices.Contains(nodes, n.Node)
		removed[n.Node] = n.Placement == epcompat.Removed
	}
	stage := map[*graph.Node]int{} // odd on the provider
	for n := range m.Graph().Nodes() {
		for _, v := range query.Reads(n) {
			stage[n] = max(stage[n], stage[v.Producer()])
		}
		if !removed[n] && taken[n] != (stage[n]%2 == 1) {
			stage[n]++
		}
		partitions = max(partitions, (stage[n]+1)/2)
	}
	return partitions
}
