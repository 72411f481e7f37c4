package epcompat

import "github.com/onnxtool/onnxtool/graph"

// A Report says where a model's nodes run on one target. More fields, and more
// values of its string types, may be added.
type Report struct {
	Target   Target // with its defaults filled in
	Evidence Evidence
	Loads    Answer

	// Compiles is true if the provider takes partitions, and false if it takes single nodes.
	Compiles   bool
	Partitions int
	// Boundaries lists the tensors that are copied between the provider and the CPU.
	Boundaries []Boundary

	// Nodes lists each node of the main graph and its subgraphs once, in file order.
	Nodes []Node
	// Causes says why nodes are not on the provider: fatal causes first, then the costliest.
	Causes []Cause
	// Hazards are forms that the provider takes, and then gets wrong or fails on.
	Hazards  []Cause
	Warnings []string

	sharesKnown bool // the nodes' shares of the MACs do not depend on a dim that is not fixed
}

// Evidence says how far an answer about a target can be trusted.
type Evidence string

// The kinds of evidence, the strongest first.
const (
	Measured   Evidence = "measured"   // checked against the real provider
	Documented Evidence = "documented" // from its source or manual
	Estimated  Evidence = "estimated"  // a closed compiler decides
)

// An Answer is yes, no or not known.
type Answer string

// The answers.
const (
	Yes   Answer = "yes"
	No    Answer = "no"
	Maybe Answer = "maybe"
)

// A Placement is where a node runs.
type Placement string

// The placements.
const (
	OnEP    Placement = "ep"      // on the target's first provider
	OnCPU   Placement = "cpu"     // on a later one
	Removed Placement = "removed" // it costs nothing at run time
	Unknown Placement = "unknown"
)

// A Node is the fate of one node of the model.
type Node struct {
	Node *graph.Node
	// Placement is the worst of those of the results, if the node becomes others.
	Placement Placement
	// Becomes lists the operators that the runtime fuses, inlines or expands the node into, if any.
	Becomes []string
	// EP names the provider that runs the node, if that is known.
	EP string
	// Partition numbers the node's partition from 1, or is 0.
	Partition int
	// Reason says why the node is not on the provider.
	Reason string
	// ByDesign marks a node that the provider leaves to the CPU on purpose, and at no real cost.
	ByDesign bool
	// MACs counts multiply-accumulates, with 1 for any dim that is not fixed.
	MACs int64
}

// A Cause is one reason, with all the nodes that it applies to.
type Cause struct {
	Code    string // stable; docs/compat.md lists them
	Op      string // the operator at fault, as the provider sees it; empty if no single one is
	Message string
	Remedy  string
	Fatal   bool // the model does not load
	// ByDesign marks what the provider leaves to the CPU on purpose, and at no real cost.
	ByDesign bool
	Nodes    []*graph.Node
	// Origin is the node at the root of a missing shape, which may itself be taken; or nil.
	Origin *graph.Node
	// AddedNodes counts the affected nodes that the runtime made, and that stand for none of the model.
	AddedNodes int
	// MACs is the sum over Nodes.
	MACs int64
	// PartitionsLost estimates how many fewer partitions there would be without this cause.
	PartitionsLost int
}

// A Boundary is a tensor that crosses between the provider and the CPU.
type Boundary struct {
	Name  string
	Type  graph.Type
	Bytes int64 // -1 if the shape is not fixed
	ToCPU bool
}

// A Verdict sums a report up.
type Verdict string

// The verdicts. Nodes that are on the CPU by design do not count.
const (
	Whole       Verdict = "whole"         // all on the provider, in one partition if it compiles
	Split       Verdict = "split"         // partly on the provider, or in several partitions
	AllOnCPU    Verdict = "all-on-cpu"    // nothing on the provider
	WillNotLoad Verdict = "will-not-load" // creating the session fails
	Undecided   Verdict = "undecided"     // nothing is refused, but not all is known
)

// Verdict returns the report in a word.
func (r *Report) Verdict() Verdict {
	count := map[Placement]int{}
	for _, n := range r.Nodes {
		if !n.ByDesign {
			count[n.Placement]++
		}
	}
	for _, c := range r.Causes {
		if !c.ByDesign && len(c.Nodes) == 0 {
			count[OnCPU] += c.AddedNodes
		}
	}
	switch {
	case r.Loads == No:
		return WillNotLoad
	case count[OnCPU] == 0 && count[Unknown] > 0:
		return Undecided
	case count[OnCPU] == 0 && r.Partitions <= 1:
		return Whole
	case count[OnEP] == 0 && r.Partitions == 0:
		return AllOnCPU
	}
	return Split
}

// Coverage is the provider's share, from 0 to 1, of what remains to be run.
// Unknown placements count against it.
type Coverage struct {
	Nodes float64
	MACs  float64
	// MACsKnown is false if the model has no MACs, or their share depends on dims that are not fixed.
	MACsKnown bool
}

// Coverage returns the provider's share of all nodes that remain.
func (r *Report) Coverage() Coverage { return r.coverage(true) }

// EffectiveCoverage is Coverage without the nodes that are on the CPU by design.
func (r *Report) EffectiveCoverage() Coverage { return r.coverage(false) }

func (r *Report) coverage(withByDesign bool) Coverage {
	var nodes, nodesTaken, macs, macsTaken float64
	for _, n := range r.Nodes {
		if n.Placement == Removed || n.ByDesign && !withByDesign {
			continue
		}
		nodes, macs = nodes+1, macs+float64(n.MACs)
		if n.Placement == OnEP {
			nodesTaken, macsTaken = nodesTaken+1, macsTaken+float64(n.MACs)
		}
	}
	c := Coverage{Nodes: 1}
	if nodes > 0 {
		c.Nodes = nodesTaken / nodes
	}
	if macs > 0 && (r.sharesKnown || macsTaken == 0 || nodesTaken == nodes) {
		c.MACs, c.MACsKnown = macsTaken/macs, true
	}
	if r.Loads == No {
		c.Nodes, c.MACs = 0, 0
	}
	return c
}
