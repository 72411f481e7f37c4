package transform

import (
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// A MissingInputsError lists what a part depends on besides the inputs that were named.
// Either list completes them.
type MissingInputsError struct {
	Names   []string // inputs of the model
	Nearest []string // the values next to the cut that follow from those; they give the smaller part
}

func (e *MissingInputsError) Error() string {
	if len(e.Nearest) == 0 || slices.Equal(e.Nearest, e.Names) {
		return "the outputs also depend on " + quoteAll(e.Names) + "; add that to the inputs, or cut at values that follow from it"
	}
	return "the outputs also depend on " + quoteAll(e.Nearest) + "; add that to the inputs, or " + quoteAll(e.Names) + ", from which it follows"
}

func quoteAll(names []string) string { return lists.Join(names, ", ", strconv.Quote) }

// nearestMissing returns the values at which what follows from the missing inputs
// alone meets what follows from the named ones. The graph is the sorted part.
func nearestMissing(g *graph.Graph, named, missing []*graph.Value) []*graph.Value {
	inside, outside, entering := lists.Set(named), lists.Set(missing), map[*graph.Value]bool{}
	for n := range g.Nodes() {
		reads := query.Reads(n)
		within := slices.ContainsFunc(reads, func(v *graph.Value) bool { return inside[v] })
		before := !within && slices.ContainsFunc(reads, func(v *graph.Value) bool { return outside[v] })
		for _, v := range reads {
			entering[v] = entering[v] || within && outside[v]
		}
		for _, v := range n.Outputs() {
			if v != nil {
				inside[v], outside[v] = within, before
			}
		}
	}
	// An output that the named inputs do not reach has no cut to be next to.
	apart := slices.DeleteFunc(slices.Clone(g.Outputs()), func(v *graph.Value) bool { return !outside[v] })
	needed, _ := query.Ancestry(apart, func(v *graph.Value) bool { return entering[v] })
	return slices.DeleteFunc(slices.Collect(g.Values()), func(v *graph.Value) bool {
		return !entering[v] && (!needed[v] || !slices.Contains(missing, v))
	})
}
