package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/cost"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxPlacements bounds the work of one rehearsal.
const maxPlacements = 6

// A sequel follows the rehearsal of a cure, as fit would, until the target takes what has become of one node.
type sequel struct {
	judge          Judge
	kind           Kind  // that may be used beside Exact
	subject        int   // the node's id
	partners       []int // the ids of the nodes that must be taken with it
	weighty        bool  // the node has MACs or subgraphs, and moving that work is worth other nodes on the CPU
	placementsLeft int
	leavesCasts    bool // in the excerpt that was judged last
}

// isTaken reports whether further cures make an excerpt good, to which the last one has added the nodes from an id on.
func (s *sequel) isTaken(e *edit.Editor, last *Cure, added int) bool {
	if last.Unfolded {
		added = e.Model.NodeIDs()
	}
	if s.placementsLeft--; s.placementsLeft < 0 || Tidy(e, added, true) != nil {
		return false
	}
	s.leavesCasts = false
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

// counts leaves out the Casts to and from a refused int64 or bool: along a run of cured nodes, those cancel. Others round or wrap, and stay.
func (s *sequel) counts(e *edit.Editor, r Refusal) bool {
	switch {
	case !slices.ContainsFunc(e.Origins(r.Node), func(id int) bool { return id == s.subject || slices.Contains(s.partners, id) }):
		return false
	case s.weighty:
		return r.Hazard || hasMACs(e, r.Node)
	case r.Node.ID() == s.subject || !ops.IsCast(r.Node) || r.Code != reason.Type:
		return true
	case r.Elem.Valid() && r.Elem != tensorvalue.Int64 && r.Elem != tensorvalue.Bool:
		return true
	}
	s.leavesCasts = true
	return false
}

// quantizersAround returns the ids of the nodes that quantize n.
func quantizersAround(n *graph.Node) (ids []int) {
	for _, v := range n.Inputs() {
		if ops.IsDequantized(v) {
			ids = append(ids, v.Producer().ID())
		}
	}
	for _, use := range n.Output(0).Uses() {
		if ops.IsQuantize(use.Node) {
			ids = append(ids, use.Node.ID())
		}
	}
	return ids
}

func hasMACs(e *edit.Editor, n *graph.Node) bool { return !cost.MACs(n, e.Facts).Is(0) }
