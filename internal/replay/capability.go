package replay

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/replay/order"
)

// A group is the units that a provider takes together: a partition, or one unit for a kernel provider.
type group []*profile.Decision

// A capability is a provider's answer for one graph.
type capability struct {
	decisions []profile.Decision
	groups    []group
	refused   []*profile.Decision
}

// nodes returns all that the provider asks for.
func (c capability) nodes() []*graph.Node {
	var nodes []*graph.Node
	for _, taken := range c.groups {
		for _, d := range taken {
			nodes = append(nodes, d.Nodes...)
		}
	}
	return nodes
}

// capability turns the verdicts on units into what the provider asks for.
func (r *Result) capability(g *graph.Graph, provider *profile.Target, decisions []profile.Decision) capability {
	r.stopAt(g, provider.Traits.StopOps, decisions)
	c := capability{decisions: decisions}
	if provider.Traits.PrefersCPU {
		r.preferCPU(g, provider, decisions)
	}
	c.groups = r.groupsOf(g, provider, decisions)
	for i := range decisions {
		if decisions[i].Verdict != profile.Accepted {
			c.refused = append(c.refused, &decisions[i])
		}
	}
	return c
}

// groupsOf forms a provider's groups in its own way, and overrules the decisions on those that it then declines.
func (r *Result) groupsOf(g *graph.Graph, provider *profile.Target, decisions []profile.Decision) []group {
	var groups []group
	switch traits := provider.Traits; {
	case traits.Kind != profile.Compiling || slices.ContainsFunc(decisions, isPrecompiled):
		room := make([]*profile.Decision, len(decisions))
		groups = make([]group, 0, len(decisions))
		for i := range decisions {
			if decisions[i].Verdict == profile.Accepted {
				room[i] = &decisions[i]
				groups = append(groups, room[i:i+1:i+1])
			}
		}
	case traits.Clusters != nil:
		return r.clusters(g, provider, decisions)
	case traits.Runs != nil:
		return runs(g, provider, decisions)
	default:
		for _, candidate := range r.candidates(g, traits, decisions) {
			if why := r.notWorthTaking(candidate, traits); why != nil {
				overrule(candidate, why)
			} else {
				groups = append(groups, candidate)
			}
		}
	}
	return groups
}

// candidates returns the partitions that a compiling provider forms, unless the runtime rejects them.
func (r *Result) candidates(g *graph.Graph, traits profile.Traits, decisions []profile.Decision) []group {
	owner := slices.IndexFunc(decisions, func(d profile.Decision) bool { return len(d.Main.Captures()) > 0 })
	if !traits.OverlooksCaptures || owner < 0 {
		return r.newFlow(g, decisions).partitions()
	}
	groups := r.newFlow(g, decisions).overlookCaptures().partitions()
	if r.canFuse(g, decisions, groups) {
		return groups
	}
	why := reason.New(reason.Subgraph, nil,
		"the provider overlooks what the subgraphs of %s read and asks for a partition around that node, so ONNX Runtime gives it nothing",
		decisions[owner].Main.Op())
	why.Remedy = "remove the control flow: make its condition constant, or split the model there"
	for _, candidate := range groups {
		overrule(candidate, why)
	}
	return nil
}

func isPrecompiled(d profile.Decision) bool {
	return d.Verdict == profile.Accepted && d.Main.Op() == "EPContext"
}

func overrule(units group, why *profile.Reason) {
	for _, d := range units {
		d.Verdict, d.Reason = profile.Refused, *why
	}
}

// stopAt refuses the stop operators and all that depends on them.
func (r *Result) stopAt(g *graph.Graph, stopOps []string, decisions []profile.Decision) {
	if len(stopOps) == 0 {
		return
	}
	stoppedBy := map[*graph.Node]string{}
	for _, n := range order.Stored(g) {
		if n.Is(stopOps...) {
			stoppedBy[n] = n.Op()
		}
		for _, producer := range order.Producers(n) {
			if op := stoppedBy[producer]; op != "" {
				stoppedBy[n] = op
			}
		}
	}
	for i, d := range decisions {
		if op := stoppedBy[d.Main]; op != "" {
			overrule(group{&decisions[i]}, reason.New(StopOp, nil, "the provider leaves %s, and all that follows it, to the CPU", op))
		}
	}
}

// notWorthTaking applies the provider's filters to a partition.
func (r *Result) notWorthTaking(candidate group, traits profile.Traits) *profile.Reason {
	all := func(test func(*graph.Node) bool) bool {
		return !slices.ContainsFunc(candidate, func(d *profile.Decision) bool {
			return slices.ContainsFunc(d.Nodes, func(n *graph.Node) bool { return !test(n) })
		})
	}
	switch lone := candidate[0].Main; {
	case len(candidate) == 1 && len(candidate[0].Nodes) == 1 && slices.Contains(traits.DropLone, lone.Op()):
		return echo("it would be alone in its partition, which the provider declines")
	case len(traits.DropOnly) > 0 && all(func(n *graph.Node) bool { return slices.Contains(traits.DropOnly, n.Op()) }):
		return echo("its partition would hold only trivial operators, which the provider declines")
	case traits.DropConstant && r.readsOnlyConstants(candidate):
		return echo("its partition would have no input that varies, which the provider declines")
	}
	return nil
}

func (r *Result) readsOnlyConstants(candidate group) bool {
	inside := map[*graph.Node]bool{}
	for _, d := range candidate {
		for _, n := range d.Nodes {
			inside[n] = true
			for _, v := range n.Inputs() {
				if v != nil && !inside[v.Producer()] && !r.Facts.Of(v).IsConstant() {
					return false
				}
			}
		}
	}
	return true
}
