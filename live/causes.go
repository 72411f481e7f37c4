package live

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
)

// unforeseen is the code of a refusal that the prediction cannot explain.
const unforeseen = "unforeseen"

// reviseCauses keeps of the predicted causes and hazards what came true, and
// adds causes for the other refusals, in the provider's words if it gives any.
func reviseCauses(r *epcompat.Report, added int, reasonOf func(*graph.Node) string) {
	byNode := map[*graph.Node]*epcompat.Node{}
	for i := range r.Nodes {
		byNode[r.Nodes[i].Node] = &r.Nodes[i]
		if !r.Compiles {
			r.Nodes[i].Partition = 0
		}
	}
	taken := func(n *epcompat.Node) bool { return n.Placement == epcompat.OnEP }
	explained := func(n *epcompat.Node) bool { return n.Reason != "" }
	r.Hazards = narrow(r.Hazards, byNode, taken, func(predicted int) int { return predicted })
	causes := narrow(r.Causes, byNode, explained, func(predicted int) int {
		actual := min(predicted, added)
		added -= actual
		return actual
	})
	var surprises []epcompat.Cause
	for i := range r.Nodes {
		n := &r.Nodes[i]
		if n.Placement != epcompat.OnCPU || n.Reason != "" {
			continue
		}
		n.Reason = n.Node.Op() + ": " + cmp.Or(reasonOf(n.Node), "the provider does not take it, and does not say why")
		at := slices.IndexFunc(surprises, func(c epcompat.Cause) bool { return c.Message == n.Reason })
		if at < 0 {
			at, surprises = len(surprises), append(surprises, epcompat.Cause{Code: unforeseen, Message: n.Reason})
		}
		surprises[at].Nodes = append(surprises[at].Nodes, n.Node)
		surprises[at].MACs += n.MACs
	}
	if added > 0 {
		surprises = append(surprises, epcompat.Cause{Code: unforeseen, Message: "the provider does not take nodes that the runtime has added", AddedNodes: added})
	}
	r.Causes = append(surprises, causes...)
}

// narrow leaves in each cause the nodes to keep, and drops the
// causes that have none left or were to be fatal.
func narrow(causes []epcompat.Cause, byNode map[*graph.Node]*epcompat.Node, keep func(*epcompat.Node) bool, added func(predicted int) int) []epcompat.Cause {
	var kept []epcompat.Cause
	for _, c := range causes {
		if c.Fatal {
			continue
		}
		c.Nodes = slices.DeleteFunc(slices.Clone(c.Nodes), func(n *graph.Node) bool { return byNode[n] == nil || !keep(byNode[n]) })
		c.MACs = 0
		for _, n := range c.Nodes {
			c.MACs += byNode[n].MACs
		}
		if c.AddedNodes = added(c.AddedNodes); len(c.Nodes)+c.AddedNodes > 0 {
			kept = append(kept, c)
		}
	}
	return kept
}
