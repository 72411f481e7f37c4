package profile

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// Edges returns a function that says why the load fails if these inputs and outputs of a node of g
// enter or leave its partition, or nil.
func (t *Target) Edges(g *graph.Graph, f *facts.Table) func(n *graph.Node, crossing []*graph.Value) *Reason {
	return t.newJudge(g, f).atEdge
}

func (j *judge) atEdge(n *graph.Node, crossing []*graph.Value) *Reason {
	defer j.Release()
	for i := range crossing {
		if why := j.crosses(n, crossing[i:i+1], crossing); why != nil {
			return why
		}
	}
	if len(crossing) < 2 {
		return nil
	}
	return j.crosses(n, crossing, crossing)
}

func (j *judge) crosses(n *graph.Node, crossing, all []*graph.Value) *Reason {
	u := j.Single(n)
	u.Crossing = all
	for _, operands := range [][]unit.Operand{u.Inputs, u.Outputs} {
		for i := range operands {
			if !slices.Contains(crossing, operands[i].Value) {
				operands[i] = unit.Omitted()
			}
		}
	}
	own, _ := j.target.Entry(OpName(n))
	for _, op := range []*Op{j.target.profile.Every, own} {
		for i := 0; op != nil && i < len(op.Boundary); i++ {
			if why := j.find(&op.Boundary[i], u); why != nil {
				why.Value = crossing[0]
				return why
			}
		}
	}
	return nil
}
