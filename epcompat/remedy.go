package epcompat

import (
	"cmp"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/rules/cure"
)

// remedy says what to do about a reason that concerns a final node, which may be nil, and its operator op.
func (l *causeList) remedy(why *profile.Reason, n *graph.Node, op string) string {
	if why.ByDesign {
		return cmp.Or(why.Remedy, "nothing is needed")
	}
	return cmp.Or(l.advice(why.Code, n, why.Remedy), why.Remedy, cure.ByHand(why.Code, l.Providers[0].EP, op))
}

// advice names a cure for the nodes of the file that a final node, which may be nil, speaks for; or is "".
func (l *causeList) advice(code string, n *graph.Node, manual string) string {
	if n == nil || l.adviser == nil {
		return ""
	}
	return l.adviser.Advice(code, l.fileNodes(n), manual)
}
