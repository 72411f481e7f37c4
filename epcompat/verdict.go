package epcompat

import "github.com/onnxtool/onnxtool/graph"

// A Report says where a model's nodes run on one target. More fields, and more
// values of its string types, may be added.
type Report struct {
	Target   Target // with its defaults filled in
	Chip     Chip   // the one that the target stands for
	Evidence Evidence
	Loads    Answer

	// Compiles is true if the provider takes partitions, and false if it takes single nodes.
	Compiles   bool
	Partitions int
	// Boundaries lists the tensors that are copied between the provider and the CPU.
	Boundaries []Boundary

	// Time is nil if the target has no cost model, the model does not load, or nothing of it is on the provider.
	// Untimed says why there is none all the same, as for a generation of chips without estimates.
	Time    *Time
	Untimed string

	// Nodes lists each node of the main graph and its subgraphs once, in file order.
	Nodes []Node
	// Causes says why nodes are not on the provider: fatal causes first, then the costliest.
	Causes []Cause
	// Hazards are forms that the provider takes, and then gets wrong or fails on.
	Hazards []Cause
	// Cliffs are forms that the provider takes, and is very slow at. Options.SkipRemedies leaves them out.
	Cliffs   []Cliff
	Warnings []string
	// WholeOn is only filled with Options.Alternatives, for a model that is not whole. It has the oldest newer version of the provider
	// that would take it whole, and the oldest such chip of the same or a later generation; or else the oldest pair of the two.
	WholeOn []Alternative

	// Measured is true if Options.Ranges was given. OutOfRange then lists the values
	// that do not fit the target's numbers, harmless ones too, in the order of their making.
	Measured   bool
	OutOfRange []OutOfRange

	// Live is true if the placement is the real runtime's, as package live gives it.
	// Disagreements then lists all that the prediction got wrong.
	Live          bool
	Disagreements []Disagreement
	// GatesMissed says how the report falls short of the last Gates that judged it.
	GatesMissed []string

	halves      halves
	about       *graph.Node // the only one that the JSON lists, if not nil
	sharesKnown bool        // the nodes' shares of the MACs do not depend on a dim that is not fixed
}

// About returns a copy of the report whose JSON has the figures of the whole model, and lists only the node n.
func (r *Report) About(n *graph.Node) *Report {
	narrowed := *r
	narrowed.about = n
	return &narrowed
}

// A Disagreement is something that a prediction got wrong.
type Disagreement struct {
	Node              *graph.Node // nil if it concerns the whole model
	Predicted, Actual string      // such as "qnn" and "cpu", or "1 partition" and "3 partitions"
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
	var onEP, onCPU, unknown int
	for i := range r.Nodes {
		switch n := &r.Nodes[i]; {
		case n.ByDesign:
		case n.Placement == OnEP:
			onEP++
		case n.Placement == OnCPU:
			onCPU++
		case n.Placement == Unknown:
			unknown++
		}
	}
	for _, c := range r.Causes {
		if !c.ByDesign && len(c.Nodes) == 0 {
			onCPU += c.AddedNodes
		}
	}
	switch {
	case r.Loads == No:
		return WillNotLoad
	case onCPU == 0 && unknown > 0:
		return Undecided
	case onCPU == 0 && r.Partitions <= 1:
		return Whole
	case onEP == 0 && r.Partitions == 0:
		return AllOnCPU
	}
	return Split
}

// CPUNodes counts the nodes that fall back, with those that the runtime adds and without those that do so by design.
func (r *Report) CPUNodes() (count int) {
	for _, n := range r.Nodes {
		if n.Placement == OnCPU && !n.ByDesign {
			count++
		}
	}
	for _, c := range r.Causes {
		if !c.ByDesign && !c.Fatal {
			count += c.AddedNodes
		}
	}
	return count
}

// HazardNodes counts the nodes that have a hazard, once for each.
func (r *Report) HazardNodes() (count int) {
	for _, h := range r.Hazards {
		count += len(h.Nodes) + h.AddedNodes
	}
	return count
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
