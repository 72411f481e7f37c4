package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/cost"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// maxPlacements bounds the work of one rehearsal.
const maxPlacements = 6

// A sequel follows the rehearsal of a cure, as fit would, until the target takes what has become of one node.
type sequel struct {
	judge          Judge
	kind           Kind // that may be used beside Exact
	subject        int  // the node's id
	weighty        bool // the node has MACs or subgraphs, and moving that work is worth other nodes on the CPU
	placementsLeft int
}

// isTaken reports whether further cures make an excerpt good, to which the last one has added the nodes from an id on.
func (s *sequel) isTaken(e *edit.Editor, last *Cure, added int) bool {
	if last.Unfolded {
		added = e.Model.NodeIDs()
	}
	if s.placementsLeft--; s.placementsLeft < 0 || Tidy(e, added, true) != nil {
		return false
	}
	left := slices.DeleteFunc(s.judge(e.Model), func(r Refusal) bool { return !s.counts(e, r) })
	if len(left) == 0 {
		return true
	}
	var alike []*graph.Node
	for _, r := range left {
		if r.Code == left[0].Code && r.Node.Op() == left[0].Node.Op() {
			alike = append(alike, r.Node)
		}
	}
	return slices.ContainsFunc(For(left[0].Code), func(c *Cure) bool { return s.goesOn(e, c, alike) })
}

func (s *sequel) goesOn(from *edit.Editor, c *Cure, nodes []*graph.Node) bool {
	if c.Kind != Exact && c.Kind != s.kind || c == CutTail {
		return false
	}
	if matches, _ := c.Matches(from, nodes); !matches {
		return false
	}
	for variant := 0; variant < max(c.Variants, 1) && s.placementsLeft > 0; variant++ {
		e, at := from.Clone(), Case{Variant: variant}
		for _, n := range nodes {
			at.Nodes = append(at.Nodes, e.Model.NodeByID(n.ID()))
		}
		if outcome, _ := c.Apply(e, at); outcome.Count > 0 && s.isTaken(e, c, from.Model.NodeIDs()) {
			return true
		}
	}
	return false
}

// counts leaves out the Casts to and from a refused type: along a run of cured nodes, most of them cancel.
func (s *sequel) counts(e *edit.Editor, r Refusal) bool {
	switch {
	case !slices.Contains(e.Origins(r.Node), s.subject):
		return false
	case s.weighty:
		return hasMACs(e, r.Node)
	}
	return r.Node.ID() == s.subject || !ops.IsCast(r.Node) || r.Code != reason.Type
}

func hasMACs(e *edit.Editor, n *graph.Node) bool { return !cost.MACs(n, e.Facts).Is(0) }
