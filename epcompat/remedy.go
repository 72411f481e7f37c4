package epcompat

import (
	"cmp"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/profile"
)

// Advice is what to do about a cause, in parts that a program can act on.
type Advice struct {
	// Rule names the mildest rule of package fit that applies, or is empty. Only fit finds out whether it helps.
	Rule   string
	Effect string // what the rule does
	Allow  string // the kind of rewrite that fit must be allowed for the rule; empty for an exact one
	Feed   bool   // the rule needs samples
	ByHand string // what to do without fit; may be empty if there is a Rule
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
	if text += "` to " + a.Effect; a.ByHand != "" {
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
	if c := l.adviser.Mildest(code, l.fileNodes(n)); c != nil {
		if a.Rule, a.Effect = c.Name, c.Doc; c.Kind != cure.Exact {
			a.Allow = c.Kind.String()
		}
	}
	return a
}
