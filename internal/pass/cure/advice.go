package cure

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// An Adviser names cures for the nodes of one model on one target. It leaves the model as it is.
type Adviser struct {
	known     func() *facts.Table
	judge     Judge
	rehearsed map[rehearsal]bool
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
}

// NewAdviser asks for the model's facts only if it needs them, and then often.
func NewAdviser(known func() *facts.Table, judge Judge) *Adviser {
	return &Adviser{known: known, judge: judge, rehearsed: map[rehearsal]bool{}}
}

// Mildest returns the mildest cure of a code that applies at one of the nodes, or nil. If judged is set, the target must
// also take what the cure leaves, at once or after further cures.
func (a *Adviser) Mildest(code string, nodes []*graph.Node, judged bool) *Cure {
	list := For(code)
	slices.SortStableFunc(list, func(x, y *Cure) int { return int(x.Kind) - int(y.Kind) })
	for _, c := range list {
		if slices.ContainsFunc(nodes, func(n *graph.Node) bool { return a.works(rehearsal{c, n, judged}) }) {
			return c
		}
	}
	return nil
}

// works rehearses a cure on a copy of the node's surroundings, unless the cure can tell by itself.
func (a *Adviser) works(r rehearsal) bool {
	c, n := r.cure, r.node
	if c.Suits != nil {
		return c.Suits(n)
	}
	if !c.Applies(query.OpName(n)) {
		return false
	}
	worked, done := a.rehearsed[r]
	for variant := 0; !done && !worked && variant < max(c.Variants, 1); variant++ {
		if e, twin := excerpt(a.known(), n); e != nil {
			firstNew, weighty := e.Model.NodeIDs(), hasMACs(e, twin) || len(n.Subgraphs()) > 0
			s := sequel{judge: a.judge, kind: c.Kind, subject: twin.ID(), weighty: weighty, placementsLeft: maxPlacements}
			outcome, err := c.Apply(e, Case{Nodes: []*graph.Node{twin}, Variant: variant})
			worked = outcome.Count > 0 && (!r.judged || s.isTaken(e, c, firstNew)) ||
				errors.Is(err, ErrNotFixed) && HasOpenDims(a.known(), n.Graph().Model())
		}
	}
	a.rehearsed[r] = worked
	return worked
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
		if op == "Loop" {
			return "give it a fixed limit of steps, so that it can be unrolled; or export one step as a model, and repeat that"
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
