package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/replay/prepare"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxExpansions bounds the rounds in which operators give way to their definitions.
const maxExpansions = 16

func (r *Result) place() error {
	for range maxExpansions {
		for _, provider := range r.Providers {
			r.offer(r.Model.Graph(), provider)
		}
		changed, err := prepare.Expand(r.Editor, r.prepareOptions(), r.unassigned())
		if err != nil {
			return err
		}
		if !changed {
			break
		}
	}
	for _, n := range r.unassigned() {
		r.lastResort(n)
	}
	r.checkCapture()
	return nil
}

// offer asks one provider about a graph and its subgraphs.
func (r *Result) offer(g *graph.Graph, provider *profile.Target) {
	if provider.Traits.OwnersFirst {
		r.ask(g, provider)
	}
	for n := range g.Nodes() {
		for _, sub := range n.Subgraphs() {
			if provider.Traits.Subgraphs {
				r.offer(sub, provider)
			} else {
				r.refuseSubgraph(sub, provider)
			}
		}
	}
	if !provider.Traits.OwnersFirst {
		r.ask(g, provider)
	}
}

// ask offers a provider the nodes of one graph that no other has taken.
func (r *Result) ask(g *graph.Graph, provider *profile.Target) {
	if r.allAssigned(g) {
		return
	}
	c := r.capability(g, provider, provider.Claim(g, r.Facts, r.assigned))
	if provider.Traits.NHWC && len(c.groups) > 0 {
		c = r.askChannelsLast(g, provider, c)
	}
	for _, d := range c.refused {
		for _, n := range d.Nodes {
			r.refuse(n, provider, Assignment{Refusal: &d.Reason, Unit: d.Main, Unsure: d.Verdict == profile.Unknown})
		}
	}
	for _, group := range c.groups {
		r.assign(group, provider)
	}
	if provider.Traits.Clusters != nil {
		r.checkClusters(g, c.groups)
	}
}

func (r *Result) allAssigned(g *graph.Graph) bool {
	for n := range g.Nodes() {
		if !r.assigned(n) {
			return false
		}
	}
	return true
}

func (r *Result) refuseSubgraph(g *graph.Graph, provider *profile.Target) {
	why := reason.New(reason.Subgraph, nil, "the provider does not look inside the subgraphs of %s", g.Owner().Op())
	for n := range g.AllNodes() {
		if !r.assigned(n) {
			r.refuse(n, provider, Assignment{Refusal: why})
		}
	}
}

func (r *Result) refuse(n *graph.Node, provider *profile.Target, a Assignment) {
	if provider == r.Providers[0] {
		*r.Of(n) = a
	}
}

func (r *Result) assign(taken group, provider *profile.Target) {
	partition := 0
	if provider.Traits.Kind == profile.Compiling {
		r.groups++
		partition = r.groups
		if provider == r.Providers[0] {
			r.Partitions++
		}
	}
	take := func(n *graph.Node) {
		a := r.Of(n)
		if provider == r.Providers[0] {
			*a = Assignment{}
		}
		a.Provider, a.Partition = provider, partition
	}
	for _, d := range taken {
		for _, n := range d.Nodes {
			take(n)
			r.Of(n).Kernel = cmp.Or(d.Start, d.Main)
		}
		if d.Fatal != nil {
			r.fail(d.Main, *d.Fatal)
		}
		r.Of(d.Main).Hazards = d.Hazards
		for _, sub := range d.Main.Subgraphs() {
			for inner := range sub.AllNodes() {
				if partition != 0 && !r.assigned(inner) { // it is compiled along with its owner
					take(inner)
				}
			}
		}
	}
	if partition != 0 {
		r.checkEdges(taken, provider, partition)
		r.checkWithin(taken, provider)
	}
	if provider.Traits.NeedsInput && !isPrecompiled(*taken[0]) && r.readsOnlyConstants(taken) {
		why := reason.New(SmallPartition, nil, "its partition has no input that varies, which the provider claims and then cannot set up")
		why.Remedy = "fold these nodes into constants, or cure the causes that keep their readers off the provider"
		r.fail(taken[0].Main, *why)
	}
}

// checkWithin finds nodes that the provider takes one by one, but gets wrong together.
func (r *Result) checkWithin(taken group, provider *profile.Target) {
	for _, fault := range provider.Faults(r.Facts, taken) {
		if a := r.Of(fault.Node); fault.Fatal {
			r.fail(fault.Node, fault.Reason)
		} else {
			a.Hazards = append(slices.Clip(a.Hazards), fault.Reason)
		}
	}
}

// checkEdges finds tensors that the provider takes inside a partition, but not at its edge.
func (r *Result) checkEdges(taken group, provider *profile.Target, partition int) {
	outside := func(n *graph.Node) bool { return n == nil || r.Of(n).Partition != partition }
	crosses := provider.Edges(taken[0].Main.Graph(), r.Facts)
	var crossing []*graph.Value
	for _, d := range taken {
		for _, n := range d.Nodes {
			crossing = crossing[:0]
			for _, v := range n.Inputs() {
				if v != nil && outside(v.Producer()) && !r.Facts.Of(v).IsConstant() {
					crossing = append(crossing, v)
				}
			}
			for _, v := range n.Outputs() {
				if v.IsOutput() || slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return outside(use.Node) }) {
					crossing = append(crossing, v)
				}
			}
			if len(crossing) == 0 {
				continue
			}
			if why := crosses(n, crossing); why != nil {
				r.fail(n, *why)
			}
		}
	}
}

func (r *Result) unassigned() []*graph.Node {
	var nodes []*graph.Node
	for n := range r.Model.Graph().AllNodes() {
		if !r.assigned(n) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// lastResort deals with a node that not even the CPU provider has claimed.
func (r *Result) lastResort(n *graph.Node) {
	if schema.Of(n) == nil && n.Domain() != "" && n.Domain() != schema.Microsoft {
		why := reason.New(CustomOp, nil, "%s is no part of ONNX Runtime, so the model loads only with a library that implements it", profile.OpName(n))
		why.Remedy = "register that library with the session, or express the operator in standard ones"
		*r.Of(n) = Assignment{Refusal: why, Unsure: true}
		return
	}
	if op := schema.Of(n); n.Is("LinearAttention") && op != nil && op.HasBody {
		why := reason.New(reason.Unknown, nil, "ONNX Runtime expands it into a Scan, and where those nodes go is not known")
		*r.Of(n) = Assignment{Refusal: why, Unsure: true}
		return
	}
	d := r.cpu().ClaimNode(n, r.Facts)
	isHalf := func(v *graph.Value) bool { return r.Facts.Of(v).Elem == tensorvalue.Float16 }
	switch {
	case d.Verdict == profile.Unknown:
		r.Of(n).Unsure = true
	case d.Reason.Code == reason.Type && len(n.Subgraphs()) == 0 && slices.ContainsFunc(n.Inputs(), isHalf):
		// It runs in float32, between Casts.
		if r.cpu() == r.Providers[0] {
			*r.Of(n) = Assignment{}
		}
		r.Of(n).Provider = r.cpu()
	default:
		d.Reason.Message = fmt.Sprintf("no provider can run it; on the CPU, %s", d.Reason.Message)
		r.fail(n, d.Reason)
	}
}
