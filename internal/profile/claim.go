package profile

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// A Reason says why a node is refused, fails or is at risk. Package reason has the codes.
type Reason = reason.Reason

// A Verdict is a target's answer for a unit.
type Verdict uint8

// The verdicts.
const (
	Unknown Verdict = iota // the profile cannot tell
	Accepted
	Refused
)

// A Decision is the verdict on one unit: a node, or an operator with the nodes that quantize it.
// Units are also what partitions are formed of, so each unit of a fusion has its own Decision.
type Decision struct {
	Nodes   []*graph.Node // producers first
	Main    *graph.Node
	Verdict Verdict
	Reason  Reason // unless Accepted
	// Fatal is set if the provider takes the unit and then fails to compile it, so that the model does not load.
	Fatal   *Reason
	Hazards []Reason
	Fusion  string      // the name of the fusion that takes the unit; may be empty
	Start   *graph.Node // at which that fusion was matched, which tells it from others of its name
	Anchor  bool        // the unit makes its partition worth taking; see Runs
}

// Claim judges the nodes of g, but not those of its subgraphs. Each node that skip, which may be nil,
// lets through is in exactly one Decision. Decisions come in the order of their main nodes.
func (t *Target) Claim(g *graph.Graph, f *facts.Table, skip func(*graph.Node) bool) []Decision {
	return t.claim(g, f, skip, false, nil)
}

// ClaimAgain is Claim for the second pass of a provider that asks for NHWC. A channels-last node that is
// refused now fails the load. It overwrites the decisions of the first pass.
func (t *Target) ClaimAgain(g *graph.Graph, f *facts.Table, skip func(*graph.Node) bool, first []Decision) []Decision {
	return t.claim(g, f, skip, true, first)
}

// ClaimNode judges one node as if it had no neighbours, which is all that a kernel provider does.
func (t *Target) ClaimNode(n *graph.Node, f *facts.Table) Decision {
	j := t.newJudge(n.Graph(), f)
	defer j.Release()
	return j.decide(j.Single(n))
}

// A judge applies a target's rules to the units of one graph.
type judge struct {
	unit.Graph
	hearing
	target *Target
	varies map[*graph.Value]bool // of the nodes' outputs; see foldable
	quiet  bool                  // a condition is being tested, so only a doubt needs a message
}

func (t *Target) newJudge(g *graph.Graph, f *facts.Table) *judge {
	j := &judge{Graph: unit.Graph{Graph: g, Facts: f, Device: t.Device, SoC: t.SoC, Options: t.Options}, target: t}
	j.Judge = func(sub *graph.Graph) *Reason {
		for _, d := range t.claim(sub, f, nil, j.SecondPass, nil) {
			if d.Verdict != Accepted {
				return reason.New(reason.Subgraph, nil, "%s in a subgraph: %s", d.Main.Op(), d.Reason.Message)
			}
		}
		return nil
	}
	return j
}

func (t *Target) claim(g *graph.Graph, f *facts.Table, skip func(*graph.Node) bool, again bool, room []Decision) []Decision {
	j := t.newJudge(g, f)
	defer j.Release()
	j.SecondPass = again
	j.Divide(t.Selectors(), skip)
	if decisions := j.precompiled(); decisions != nil {
		return decisions
	}
	fused, mark := j.fuse(), code().dialects[t.Traits.Units].Mark
	decisions := room[:min(len(j.Units), cap(room))]
	if len(decisions) < len(j.Units) {
		decisions = make([]Decision, len(j.Units), len(j.Units)+len(j.Units)/16) // a second pass has some more
	}
	for i, u := range j.Units {
		if u.Fused() {
			decisions[i], u.Built = fused[u], true
			continue
		}
		if mark != nil {
			mark(&j.Graph, u)
		}
		decisions[i] = j.decide(u)
		u.Refusal = decisions[i].Reason.Code
		if decisions[i].Verdict == Accepted {
			op, _ := t.Entry(OpName(u.Node))
			u.Built = op == nil || op.NHWC == nil || u.ChannelsLast()
		}
		// What kept a fusion from forming says more than that its parts are not taken.
		if code := decisions[i].Reason.Code; code == reason.NoBuilder || code == reason.Rank {
			if whole, matched := fused[u]; matched {
				decisions[i].Reason = whole.Reason
			}
		}
	}
	return decisions
}

// precompiled decides on a graph that has EPContext nodes of this provider. It returns nil for any other.
func (j *judge) precompiled() []Decision {
	own := func(n *graph.Node) bool {
		return n.Op() == "EPContext" && n.Domain() == schema.Microsoft &&
			containsFold(j.target.Traits.ContextSources, ops.String(n, "source"))
	}
	if !slices.ContainsFunc(j.Units, func(u *unit.Unit) bool { return own(u.Node) }) {
		return nil
	}
	decisions := make([]Decision, len(j.Units))
	for i, u := range j.Units {
		decisions[i] = Decision{Nodes: u.Nodes, Main: u.Node, Verdict: Accepted}
		if own(u.Node) {
			decisions[i].Fatal, decisions[i].Hazards = j.target.judgeBuilds(j.Model())
			decisions[i].Fatal = cmp.Or(j.target.judgeSDK(u.Node), decisions[i].Fatal)
		} else {
			decisions[i].Verdict = Refused
			decisions[i].Reason = Reason{Code: reason.Context, Message: "in a precompiled model the provider takes only its EPContext nodes"}
		}
	}
	return decisions
}

// OpName returns the key under which a profile lists a node's operator.
func OpName(n *graph.Node) string {
	domain := n.Domain()
	if domain == schema.NHWC {
		if op := schema.Of(n); op != nil {
			domain = op.Domain
		}
	}
	if domain == "" {
		return n.Op()
	}
	return domain + "::" + n.Op()
}

// Entry returns the profile's entry for an operator, or nil. The caller must not change it.
func (t *Target) Entry(name string) (*Op, error) { return t.profile.entry(name) }

func (p *profile) entry(name string) (*Op, error) {
	if e := p.ops[name]; e != nil {
		return e.decoded()
	}
	return nil, nil
}

func (j *judge) decideAnew(u *unit.Unit) Decision {
	name := OpName(u.Node)
	op, err := j.target.Entry(name)
	var r *Reason
	switch traits := j.target.Traits; {
	case err != nil:
		r = reason.New(reason.Unknown, nil, "the profile's entry for %s is faulty: %v", name, err)
	case op != nil:
		return j.apply(u, op)
	case traits.NamesOnly && j.target.namesake(u.Node) != nil:
		return j.mistake(u)
	case traits.Unlisted == "accepted":
		return j.apply(u, &Op{})
	case traits.Unlisted == "unknown" && len(j.target.profile.ops) == 0:
		r = reason.New(reason.Unknown, nil, "only the provider's closed compiler can tell")
	case traits.Unlisted == "unknown":
		r = reason.New(reason.Unknown, nil, "the profile does not know %s", name)
	case traits.Kind == Kernel:
		r = reason.New(reason.NoKernel, nil, "the provider has no kernel for %s", name)
	default:
		r = reason.New(reason.NoBuilder, nil, "the provider does not implement %s", name)
	}
	return refusal(u, r)
}

func refusal(u *unit.Unit, r *Reason) Decision {
	d := Decision{Nodes: u.Nodes, Main: u.Node, Verdict: Refused, Reason: *r}
	if r.Code == reason.Unknown {
		d.Verdict = Unknown
	}
	return d
}

// apply judges a unit by its entry and the one for every operator.
func (j *judge) apply(u *unit.Unit, op *Op) Decision {
	entries := []*Op{op}
	if every := j.target.every; every != nil {
		entries = []*Op{every, op}
	}
	for _, e := range entries {
		r := j.check(&e.Rule, u)
		if r == nil && u.ChannelsLast() {
			r = j.check(e.NHWC, u)
		}
		if r != nil {
			return refusal(u, r)
		}
	}
	d := Decision{Nodes: u.Nodes, Main: u.Node, Verdict: Accepted}
	d.Anchor = op.Anchor != nil && j.check(op.Anchor, u) == nil
	for _, e := range entries {
		d.Fatal = cmp.Or(d.Fatal, j.check(e.Compiles, u))
		for i := range e.Hazards {
			if r := j.find(&e.Hazards[i], u); r != nil {
				d.Hazards = append(d.Hazards, *r)
			}
		}
	}
	if d.Fatal != nil && d.Fatal.Code == reason.Unknown {
		d.Fatal = nil
	}
	return d
}
