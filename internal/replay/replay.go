// Package replay repeats how ONNX Runtime places a model's nodes: it prepares
// the graph, asks each provider in turn, and forms partitions.
package replay

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/profile"
)

// The codes of the reasons that arise here rather than in a profile.
const (
	SmallPartition = "small-partition" // the provider could take the node, but not alone
	StopOp         = "stop-op"         // the provider leaves an operator and all after it
	CustomOp       = "custom-op"       // the runtime does not know the operator
	CPUPreferred   = "cpu-preferred"   // the node's inputs are on the CPU, and the provider leaves it there
	GraphCapture   = "graph-capture"   // a graph that is recorded for replay copies tensors or branches
	PartitionCycle = "partition-cycle" // the provider forms partitions that wait for each other
)

// An Assignment is what became of one node of the final graph.
type Assignment struct {
	// Provider is the one that took the node; nil if none did, or none was asked.
	Provider *profile.Target
	// Partition numbers the group in which a compiling provider took the node, from 1.
	Partition int
	// Kernel is the same node for all that the provider computes as one: a unit, or a fusion of units.
	Kernel *graph.Node
	// Refusal says why the first provider did not take the node.
	Refusal *profile.Reason
	// Unit is the operator of the refused unit, which may be another node.
	Unit *graph.Node
	// Unsure is set if the first provider's profile cannot tell.
	Unsure  bool
	Hazards []profile.Reason
}

// A Failure is a reason why the model does not load.
type Failure struct {
	Node *graph.Node // of the final graph; nil if it concerns the whole model
	profile.Reason
	// Note says why a refusal, which is usually harmless, fails the load. It may be empty.
	Note string
}

// A Result is the graph as the providers saw it last, and where each node went.
type Result struct {
	*edit.Editor
	// Providers are in order of priority, and the last is the CPU.
	Providers []*profile.Target
	// Partitions counts those of the first provider.
	Partitions int
	Failures   []Failure

	assignments []Assignment // by node id
	groups      int
	fallen      *profile.Target      // the provider that has given its device up; see fallBack
	tagged      map[*graph.Node]bool // during a second pass, what the first has asked for
}

// Of returns the assignment of a node of the final graph.
func (r *Result) Of(n *graph.Node) *Assignment {
	if n.ID() >= len(r.assignments) {
		r.assignments = append(r.assignments, make([]Assignment, r.Model.NodeIDs()-len(r.assignments))...)
	}
	return &r.assignments[n.ID()]
}

// OnFirst reports whether the first provider took the node.
func (r *Result) OnFirst(n *graph.Node) bool { return r.Of(n).Provider == r.Providers[0] }

func (r *Result) assigned(n *graph.Node) bool {
	return n.ID() < len(r.assignments) && r.assignments[n.ID()].Provider != nil
}

func (r *Result) cpu() *profile.Target { return r.Providers[len(r.Providers)-1] }

func (r *Result) fail(n *graph.Node, why profile.Reason) {
	r.Failures = append(r.Failures, Failure{Node: n, Reason: why})
}
