package fit

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/rules/cure"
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
		if !slices.Contains(doubts, p.code) {
			all.nodes, each = append(all.nodes, p.nodes...), append(each, p)
		}
	}
	if len(each) > 1 {
		each = append([]problem{all}, each...)
	}
	best := now
	for _, p := range each {
		next, err := s.apply(now, cure.CutTail, p, 0)
		if err != nil {
			continue
		}
		for _, n := range now.report.Nodes {
			if next.editor.Model.NodeByID(n.Node.ID()) == nil {
				next.score.macs += float64(n.MACs)
			}
		}
		if next.score.macs <= now.score.macs && next.score.better(best.score) {
			best = next
			best.tail = next.steps[len(next.steps)-1].Tail
		}
	}
	return best
}
