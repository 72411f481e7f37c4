package epcompat

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/profile"
)

func compiles(provider *profile.Target) bool { return provider.Traits.Kind == profile.Compiling }

func newReport(target Target, m *mapping, weights nodeWeights, adviser *cure.Adviser) *Report {
	first := m.Providers[0]
	r := &Report{
		Target: target, Loads: Yes, Compiles: compiles(first), Partitions: m.Partitions,
		Chip:       Chip{first.Chip.Name, first.SoC, slices.Clone(first.Chip.Lacks)},
		Boundaries: m.boundaries(), sharesKnown: weights.sharesKnown,
	}
	for _, provider := range m.Providers[:max(1, len(m.Providers)-1)] {
		r.Warnings = append(r.Warnings, provider.Warnings...)
		r.Evidence = Evidence(profile.Weakest(string(r.Evidence), provider.Evidence))
	}
	causes, hazards := newCauseList(m, weights, adviser), newCauseList(m, weights, adviser)
	for _, failure := range m.Failures {
		causes.addFailure(&failure)
	}
	causeOf := make([]*causeEntry, m.Model.NodeIDs())
	for _, n := range m.final {
		a := m.Of(n)
		for i := range a.Hazards {
			hazards.addWithNodes(n, &a.Hazards[i])
		}
		if a.Refusal != nil {
			causeOf[n.ID()] = causes.add(n, a.Refusal)
			causeOf[n.ID()].AddedNodes++ // until a node of the file claims it
		}
		if a.Provider == nil {
			r.Loads = Maybe
		}
	}
	if len(m.Failures) > 0 {
		r.Loads = No
	}
	r.Nodes = listNodes(m, weights.macs, causeOf)
	causes.withdrawFruitless()
	r.Causes, r.Hazards = causes.sorted(r.Compiles && r.Partitions > 1), hazards.sorted(false)
	return r
}

// listNodes gives each node of the file its fate, and files it under its cause.
func listNodes(m *mapping, macs []int64, causeOf []*causeEntry) []Node {
	nodes := make([]Node, 0, m.file.NodeIDs())
	claimed := make([]bool, len(causeOf))
	claim := func(final *graph.Node) {
		if cause := causeOf[final.ID()]; cause != nil && !claimed[final.ID()] {
			claimed[final.ID()] = true
			cause.AddedNodes--
		}
	}
	for n := range m.file.Graph().AllNodes() {
		decisive, becomes := m.follow(n)
		node := Node{Node: n, Placement: Removed, Becomes: becomes}
		if decisive != nil {
			a := m.Of(decisive)
			node.Placement, node.Partition, node.MACs = m.placement(decisive), a.Partition, macs[n.ID()]
			if a.Provider != nil {
				node.EP = a.Provider.EP
			}
			if cause := causeOf[decisive.ID()]; cause != nil {
				node.Reason, node.ByDesign = cause.Message, cause.ByDesign
				cause.Nodes = append(cause.Nodes, n)
				for _, result := range m.fates[n.ID()].results {
					if causeOf[result.ID()] == cause {
						claim(result)
					}
				}
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}
