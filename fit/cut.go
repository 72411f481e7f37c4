package fit

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
)

// cut moves what is still refused, with all that follows it, into a second model. It
// comes last, and is kept only if no work that the provider had goes to that model.
func (s *search) cut(now *state, allow []Kind) *state {
	s.allowed = allow
	if !s.uses(cure.CutTail) {
		return now
	}
	var all problem
	var each []problem
	for _, p := range now.problems {
		if !p.mild {
			all.nodes, each = append(all.nodes, p.nodes...), append(each, p)
		}
	}
	if len(each) > 1 {
		each = append([]problem{all}, each...)
	}
	best := cutting{state: now, total: now.score}
	for _, p := range each {
		most := now.score.macs
		if best.total.fatal+best.total.hazards == 0 {
			most = best.total.macs
		}
		next := s.cutBefore(now, p, most, best)
		if next.state != nil && !next.isIdle(now) && next.total.macs <= now.score.macs && next.total.better(best.total) {
			best = next
		}
	}
	if s.restored(best.state, now) == now {
		return now
	}
	end, judged := *best.state, *best.standing
	judged.score = best.total
	end.standing, end.tail = &judged, end.steps[len(now.steps)].Tail
	return &end
}

// A cutting is the first model after a cut, with a score that counts the MACs of the second too.
type cutting struct {
	*state
	total score
	moves problem // the nodes of the second
}

// isIdle reports whether a cut leaves the provider nothing, or none of the MACs, so that a second model gains nothing.
func (c cutting) isIdle(uncut *state) bool {
	return c.score.allOnCPU() && uncut.score.allOnCPU() || c.total.macs > 0 && !c.computes
}

// cutBefore makes one cut, and cures what its new outputs bring; failing that, it cuts before those too.
// It moves at most so many MACs.
func (s *search) cutBefore(now *state, p problem, most float64, rival cutting) (best cutting) {
	allowed := s.allowed
	defer func() { s.allowed = allowed }()
	s.allowed = slices.DeleteFunc(slices.Clone(allowed), func(k Kind) bool { return k == Interface })
	for range maxChain {
		tail, moved := tailOf(now, p)
		if moved > most || isInVain(now, tail, moved, rival) { // no cure of the head wins that back, and an earlier cut moves more
			break
		}
		head, err := s.try(now, now.memoOf(tail), cure.CutTail, tail, 0)
		if err != nil {
			break
		}
		s.trialsLeft = maxTrials
		next := cutting{state: s.treatFresh(now, head, []attempt{{cure: cure.CutTail}}), moves: tail}
		next.total = next.score
		next.total.macs += moved
		if best.state == nil || next.total.better(best.total) {
			best = next
		}
		if len(next.newSince(now)) == 0 {
			break
		}
		for _, fresh := range head.newSince(now) {
			p.nodes = slices.Concat(p.nodes, fresh.nodes)
		}
	}
	return best
}

// tailOf returns the nodes that a cut before a problem moves, by which problems share a cut, and their MACs.
func tailOf(uncut *state, p problem) (tail problem, macs float64) {
	tail.nodes = lists.Map(cure.Tail(uncut.editor.Model, p.in(uncut.editor.Model)), (*graph.Node).ID)
	slices.Sort(tail.nodes)
	for _, n := range uncut.report.Nodes {
		if n.MACs > 0 && tail.has(cure.Outermost(n.Node).ID()) {
			macs += float64(n.MACs)
		}
	}
	return tail, macs
}
