package check

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// checkUse reports what nothing reads. Of a dead chain of nodes it names only the end.
func (c *checker) checkUse(g *graph.Graph) {
	for n := range g.Nodes() {
		if !c.faulty[n.ID()] && !slices.ContainsFunc(n.Outputs(), (*graph.Value).IsUsed) && len(g.Outputs()) > 0 {
			c.report(&deadNode, atNode(n), "no node or output reads its results")
		}
	}
	for v := range g.Initializers() {
		if !v.IsUsed() {
			c.report(&unusedInitializer, atValue(v), "no node or output reads it")
		}
	}
	for _, v := range g.Inputs() {
		if g == c.model.Graph() && !v.IsUsed() && !query.HasInitializer(v) {
			c.report(&unusedInput, atValue(v), "no node or output reads it")
		}
	}
}
