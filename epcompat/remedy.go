package epcompat

import (
	"cmp"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/replay"
)

// Advice is what to do about a cause, in parts that a program can act on.
type Advice struct {
	// Rule names the mildest rule of package fit that works on the nodes around the cause and adds no
	// partition, or is empty.
	Rule   string
	Effect string // what the rule does
	Allow  string // the kind of rewrite that fit must be allowed for the rule; empty for an exact one
	Feed   bool   // the rule needs samples
	Dims   bool   // the rule helps only once the inputs have fixed dims
	ByHand string // what to do without fit; may be empty if there is a Rule

	found cure.Suggestion
}

// String puts the advice in words, as Cause.Remedy has it.
func (a Advice) String() string {
	if a.Rule == "" {
		return a.ByHand
	}
	text := "try `onnxtool fit"
	if a.Feed {
		text += " --feed"
	}
	if a.Allow != "" {
		text += " --allow " + a.Allow
	}
	if text += "`"; a.Dims {
		text += ", with sizes for the free dims,"
	}
	if text += " to " + a.Effect; a.ByHand != "" {
		text += "; by hand, " + a.ByHand
	}
	return text
}

// adviceOn says what to do about a reason that concerns a final node, which may be nil, and its operator op.
func (l *causeList) adviceOn(why *profile.Reason, n *graph.Node, op string) Advice {
	if why.ByDesign {
		return Advice{ByHand: cmp.Or(why.Remedy, "nothing is needed")}
	}
	a := l.withCure(Advice{ByHand: cmp.Or(l.switchRemedy(n), why.Remedy)}, why.Code, n)
	if a == (Advice{}) {
		a.ByHand = cure.ByHand(why.Code, l.Providers[0].EP, op)
	}
	return a
}

// withCure adds a cure, if there is one, for the nodes of the file that a final node, which may be nil, speaks for.
func (l *causeList) withCure(a Advice, code string, n *graph.Node) Advice {
	if n == nil || l.adviser == nil {
		return a
	}
	harmless := !l.OnFirst(n) && len(l.Failures) == 0 // fit would rather leave nodes on the CPU than a hazard or a failure
	if found := l.adviser.Mildest(code, l.fileNodes(n), harmless); found.Cure != nil {
		c := found.Cure
		a.Dims, a.found = found.NeedsDims, found
		if a.Rule, a.Effect = c.Name, c.Doc; c.Kind != cure.Exact {
			a.Allow = c.Kind.String()
		}
	}
	return a
}

// refusalsOn judges an adviser's small models. It leaves out the refusals that come from their being small or lacking sizes.
func refusalsOn(providers []*profile.Target) cure.Judge {
	return func(m *graph.Model) (refusals []cure.Refusal) {
		table, _ := facts.Infer(m, facts.Options{Runtime: true}) // only sizes can be wrong
		result, err := replay.New(table, [][]*profile.Target{providers}).Place(0)
		if err != nil {
			return nil
		}
		placed := newMapping(m, result)
		for n := range m.Graph().Nodes() {
			decisive, _ := placed.follow(n)
			if decisive == nil {
				continue
			}
			for _, hazard := range placed.Of(decisive).Hazards {
				if !hazard.Mild {
					refusals = append(refusals, cure.Refusal{Node: n, Code: hazard.Code, Hazard: true})
				}
			}
			switch why := placed.Of(decisive).Refusal; {
			case why == nil || why.ByDesign || why.Code == reason.ConstantInput && cure.HasOpenDims(table, m):
			case why.Code == reason.DynamicShape, why.Code == replay.SmallPartition, why.Code == replay.CPUPreferred:
			default:
				refusals = append(refusals, cure.Refusal{Node: n, Code: why.Code, Elem: placed.Facts.Of(why.Value).Elem})
			}
		}
		return refusals
	}
}
