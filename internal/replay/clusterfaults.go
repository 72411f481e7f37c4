package replay

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/replay/order"
)

// checkClusters fails the load for the faults of forming partitions as profile.Clusters describes, and then gives up those that do not compile.
func (r *Result) checkClusters(g *graph.Graph, taken []group) {
	if len(taken) == 0 {
		return
	}
	if hasCycle(g, taken) {
		r.fail(nil, profile.Reason{
			Code: PartitionCycle, Message: "the provider adds a lone node to a partition that depends on it through the CPU, so that the graph gets a cycle",
			Remedy: "cure the other causes, so that the graph is cut elsewhere or not at all",
		})
	}
	if g.Owner() == nil && len(taken[0]) == g.NumNodes() && slices.ContainsFunc(g.Outputs(), isLoneConstant) {
		r.fail(nil, profile.Reason{
			Code: reason.GraphIO, Message: "an output is constant, and the provider compiles the whole graph without that constant",
			Remedy: "remove that output, and keep its value beside the model",
		})
	}
	const remedy = "remove the control flow: unroll or inline it, or split the model there"
	if owner := g.Owner(); owner != nil && len(taken[0]) == g.NumNodes() && slices.ContainsFunc(taken[0], r.readsOuterValue) {
		r.fail(owner, profile.Reason{
			Code: reason.Subgraph, Remedy: remedy,
			Message: "the provider compiles a subgraph of " + owner.Op() + " without the values that it reads from outside",
		})
	}
	for _, d := range slices.Concat(taken...) {
		if r.holdsOtherPartition(d.Main) {
			r.fail(d.Main, profile.Reason{
				Code: reason.Subgraph, Remedy: remedy,
				Message: "the provider compiles parts of the subgraphs of " + d.Main.Op() + " first, and then cannot read the node itself",
			})
		}
	}
	r.fallBack(taken)
}

func isLoneConstant(v *graph.Value) bool { return v.Initializer() != nil && len(v.Uses()) == 0 }

func (r *Result) readsOuterValue(d *profile.Decision) bool {
	return slices.ContainsFunc(d.Main.Inputs(), func(v *graph.Value) bool {
		return v != nil && v.Graph() != d.Main.Graph() && !r.Facts.Of(v).IsConstant()
	})
}

func (r *Result) holdsOtherPartition(n *graph.Node) bool {
	for _, sub := range n.Subgraphs() {
		for inner := range sub.AllNodes() {
			if partition := r.Of(inner).Partition; partition != 0 && partition != r.Of(n).Partition {
				return true
			}
		}
	}
	return false
}

// hasCycle reports whether the graph has a cycle once each partition is one node.
func hasCycle(g *graph.Graph, taken []group) bool {
	sorted := order.Stored(g)
	vertexOf := make([]int32, len(sorted))
	for i := range vertexOf {
		vertexOf[i] = int32(i)
	}
	for _, partition := range taken {
		for _, d := range partition {
			vertexOf[d.Main.Position()] = int32(partition[0].Main.Position())
		}
	}
	f := make(flow, len(sorted))
	f.connect(sorted, vertexOf)
	for i := range f {
		f[i].wanted = true
	}
	// A sweep that wants every vertex misses those that wait for each other.
	reached := f.partitions()
	return len(reached) == 0 || len(reached[0]) < len(f)
}
