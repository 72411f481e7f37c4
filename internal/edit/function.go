package edit

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// maskedDomain is where a node hides while rules run.
const maskedDomain = "onnxtool.masked"

// maskReferences makes every node whose attributes depend on a function's caller
// look like an unknown operator, so that no rule reads a reference as a value.
func (e *Editor) maskReferences(f *graph.Function) (unmask func()) {
	domains := map[*graph.Node]string{}
	for n := range f.Body().AllNodes() {
		if slices.ContainsFunc(n.Attrs(), func(a *graph.Attribute) bool { return a.Ref() != "" }) {
			domains[n] = n.Domain()
			n.SetOp(maskedDomain, n.Op())
		}
	}
	return func() {
		for n, domain := range domains {
			n.SetOp(domain, n.Op())
		}
	}
}
