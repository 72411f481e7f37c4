package unit

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// A Fault is what goes wrong at a node because of the other nodes in its partition.
type Fault struct {
	Node *graph.Node
	reason.Reason
	Fatal bool // the model does not load; otherwise it is a hazard
}

// Restore returns the unit that an operator and the nodes around it have formed in an earlier pass.
func (g *Graph) Restore(n *graph.Node, nodes []*graph.Node) *Unit {
	u := g.Single(n)
	if u.Nodes = nodes; !u.Quantized() {
		return u
	}
	for i, v := range n.Inputs() {
		if dq := v.Producer(); slices.Contains(nodes, dq) {
			u.Inputs[i] = g.Integers(dq)
		}
	}
	for _, q := range nodes {
		if ops.IsQuantize(q) {
			u.Outputs[q.Input(0).Index()] = g.Integers(q)
		}
	}
	return u
}
