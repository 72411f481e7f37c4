package fit

import (
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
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
	best := now
	for _, p := range each {
		next := s.cutBefore(now, p)
		if next == nil || isIdle(next, now) {
			continue
		}
		if next.score.macs <= now.score.macs && next.score.better(best.score) {
			best = next
		}
	}
	return best
}

// isIdle reports whether a cut leaves the provider nothing, or none of the MACs, so that a second model gains nothing.
func isIdle(cut, uncut *state) bool {
	if cut.report.Verdict() == epcompat.AllOnCPU && uncut.report.Verdict() == epcompat.AllOnCPU {
		return true
	}
	return cut.score.macs > 0 && !slices.ContainsFunc(cut.report.Nodes, func(n epcompat.Node) bool { return n.Placement == epcompat.OnEP && n.MACs > 0 })
}

// cutBefore makes one cut, and cures what its new outputs bring; failing that, it cuts before those too.
func (s *search) cutBefore(now *state, p problem) (best *state) {
	allowed := s.allowed
	defer func() { s.allowed = allowed }()
	s.allowed = slices.DeleteFunc(slices.Clone(allowed), func(k Kind) bool { return k == Interface })
	for range maxChain {
		head, err := s.apply(now, cure.CutTail, p, 0)
		if err != nil {
			break
		}
		moved := movedMACs(now, head)
		if moved > now.score.macs { // no cure of the head wins that back, and an earlier cut moves more
			break
		}
		s.trialsLeft = maxTrials
		next := *s.finish(now, head, []attempt{{cure: cure.CutTail}})
		next.tail = head.steps[len(head.steps)-1].Tail
		next.score.macs += moved
		if best == nil || next.score.better(best.score) {
			best = &next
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

func movedMACs(uncut, head *state) (macs float64) {
	for _, n := range uncut.report.Nodes {
		if head.editor.Model.NodeByID(n.Node.ID()) == nil {
			macs += float64(n.MACs)
		}
	}
	return macs
}
