package fit

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// ownFaults are the codes of refusals that lie in a node itself, and so outlast the removal of those after it.
var ownFaults = []string{reason.NoBuilder, reason.NoKernel, reason.Type, reason.Rank, reason.Attribute, reason.Arity}

// isInVain tells without a prediction that a cut, which moves so many MACs, would leave
// the provider none, or would only move a part of the rival's tail and leave more on the CPU.
func isInVain(uncut *state, tail problem, moved float64, rival cutting) bool {
	var refused problem
	for _, p := range uncut.problems {
		if !p.mild && slices.Contains(ownFaults, p.code) {
			refused.nodes = append(refused.nodes, p.nodes...)
		}
	}
	slices.Sort(refused.nodes)
	nodes, off, hoped := 0, moved, 0.0
	for _, n := range uncut.report.Nodes {
		switch {
		case tail.has(cure.Outermost(n.Node).ID()):
		case isOff(n) && refused.has(n.Node.ID()):
			nodes, off = nodes+1, off+float64(n.MACs)
		default:
			hoped += float64(n.MACs)
		}
	}
	if uncut.score.fatal == 0 && off > 0 && hoped == 0 {
		return true
	}
	beyond := func(id int) bool { return !rival.moves.has(id) }
	return rival.total.fatal+rival.total.hazards == 0 && off >= rival.total.macs && nodes > rival.total.nodes && !slices.ContainsFunc(tail.nodes, beyond)
}
