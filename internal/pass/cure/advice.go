package cure

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An Adviser names cures for the nodes of one model on one target. It leaves the model as it is.
type Adviser struct {
	known     func() *facts.Table
	judge     Judge
	rehearsed map[rehearsal]Suggestion
}

type rehearsal struct {
	cure   *Cure
	node   *graph.Node
	judged bool
}

// A Judge returns the nodes of a small model that a target refuses.
type Judge func(*graph.Model) []Refusal

// A Refusal is a node with the code of its cause.
type Refusal struct {
	Node *graph.Node
	Code string
	// Elem is the type of the input or output at fault, if there is one.
	Elem tensorvalue.Type
	// Hazard is set if the target takes the node, and gets it wrong.
	Hazard bool
}

// NewAdviser asks for the model's facts only if it needs them, and then often.
func NewAdviser(known func() *facts.Table, judge Judge) *Adviser {
	return &Adviser{known: known, judge: judge, rehearsed: map[rehearsal]Suggestion{}}
}

// A Suggestion is a cure, with what its rehearsal has shown. The zero value suggests nothing.
type Suggestion struct {
	Cure *Cure
	// NeedsDims is set if the cure wants sizes that the model's inputs leave open.
	NeedsDims bool
	// LeavesCasts is set if it gains only along a run of such nodes, since the Casts around it are refused.
	LeavesCasts bool

	untried bool // it did not apply to the surroundings alone
	inVain  bool // without a Cure: it applied, and the target refused the result
}

// Mildest returns the mildest cure of a code that applies at one of the nodes. If judged is set, the target must
// also take what the cure leaves, at once or after further cures.
func (a *Adviser) Mildest(code string, nodes []*graph.Node, judged bool) Suggestion {
	list := For(code)
	slices.SortStableFunc(list, func(x, y *Cure) int { return int(x.Kind) - int(y.Kind) })
	for _, c := range list {
		for _, n := range nodes {
			if c.Suits != nil && !c.Suits(n) || c.Suits == nil && !c.Applies(query.OpName(n)) {
				continue
			}
			// A fusion keeps the type, so it helps with that only where the rehearsal shows it.
			unfounded := func(found Suggestion) bool { return found.untried && code == reason.Type && c == fuseLayerNorm }
			if found := a.recall(rehearsal{c, n, judged}); found.Cure != nil && !unfounded(found) {
				return found
			}
		}
	}
	return Suggestion{}
}

// Backfires reports whether a cure applies at a node, and leaves something that the target refuses.
func (a *Adviser) Backfires(c *Cure, n *graph.Node) bool {
	return a.recall(rehearsal{c, n, true}).inVain
}

func (a *Adviser) recall(r rehearsal) Suggestion {
	if _, done := a.rehearsed[r]; !done {
		a.rehearsed[r] = a.rehearse(r)
	}
	return a.rehearsed[r]
}

// rehearse tries a cure on a copy of the node's surroundings. One that suits the node fails only if it applies there, in vain.
func (a *Adviser) rehearse(r rehearsal) Suggestion {
	c, n := r.cure, r.node
	trusted, inVain := c.Suits != nil, false
	if trusted && (!r.judged || c.Everywhere || c == CutTail || c == changeOpset || ops.IsRecurrent(n)) { // too wide, or too slow
		return Suggestion{Cure: c}
	}
	for variant := range max(c.Variants, 1) {
		e, twin := excerpt(a.known(), n)
		if e == nil {
			break
		}
		firstNew, weighty := e.Model.NodeIDs(), hasMACs(e, twin) || len(n.Subgraphs()) > 0
		s := sequel{judge: a.judge, kind: c.Kind, subject: twin.ID(), weighty: weighty, placementsLeft: maxPlacements}
		if c == computeInFloat {
			s.partners = quantizersAround(twin)
		}
		switch outcome, err := c.Apply(e, Case{Nodes: []*graph.Node{twin}, Variant: variant}); {
		case outcome.Count > 0 && (!r.judged || s.isTaken(e, c, firstNew)):
			return Suggestion{Cure: c, LeavesCasts: s.leavesCasts}
		case outcome.Count > 0:
			inVain = true
		case c.Kind == Exact && errors.Is(err, ErrNotFixed) && HasOpenDims(a.known(), n.Graph().Model()):
			return Suggestion{Cure: c, NeedsDims: true}
		}
	}
	if trusted && !inVain {
		return Suggestion{Cure: c, untried: true}
	}
	return Suggestion{inVain: inVain}
}

// HasOpenDims reports whether a cure that lacks sizes may yet get them from the user.
func HasOpenDims(known *facts.Table, m *graph.Model) bool {
	return slices.ContainsFunc(m.Graph().Inputs(), func(v *graph.Value) bool { return !known.Of(v).IsStatic() })
}

// ByHand is the remedy for a code when nothing better is known. The operator may be empty.
func ByHand(code, ep, op string) string {
	listing := fmt.Sprintf("`onnxtool compat --ep %s`", ep)
	switch code {
	case reason.DynamicShape:
		return "give the tensor a fixed shape"
	case reason.NoBuilder, reason.NoKernel:
		if fix := map[string]string{"Loop": "it a fixed limit of steps", "Scan": "its inputs fixed shapes"}[op]; fix != "" {
			return "give " + fix + ", so that it can be unrolled; or export one step as a model, and repeat that"
		}
		return "express it in operators that the provider takes; " + listing + " lists them"
	case reason.Opset:
		return "convert the model to an opset that the provider takes"
	case reason.Type:
		return "cast to a type that the provider takes"
	case reason.Quantization:
		return "quantize again with types and scales that the provider takes"
	case reason.Rank:
		return "merge adjacent axes, so that the rank is lower"
	case reason.ConstantInput:
		return "make that input a constant: fold what computes it, and do not list initializers as inputs"
	case reason.Subgraph:
		return "make the condition or trip count constant so that the subgraph can be inlined, or export each branch as a model"
	case reason.Target:
		return "choose a device, chip or option (--ep-option KEY=VALUE) that takes it"
	case "stop-op":
		return "cut the model before that operator"
	case reason.Unknown:
		return "ask the real provider with --live"
	}
	if op != "" {
		listing = fmt.Sprintf("`onnxtool compat --ep %s --op %s`", ep, op)
	}
	return "write it in a form that the provider takes; " + listing + " lists the conditions"
}

func always(*graph.Node) bool { return true }
