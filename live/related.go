package live

import (
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// A kinship tells the pairs that stand for one value from those that only look alike. After a rewrite,
// a node may be matched with one of the same operator that computes something else, and their difference means nothing.
type kinship struct {
	pairs []pair // in the order in which the first model computes them
	other map[*graph.Value]*graph.Value
	// sure holds the values that kept their name, or from which both models go on alike to an output or another of these.
	sure map[*graph.Value]bool
}

func newKinship(inner, outputs []pair) *kinship {
	k := &kinship{pairs: inner, other: map[*graph.Value]*graph.Value{}, sure: map[*graph.Value]bool{}}
	for _, p := range slices.Concat(inner, outputs) {
		k.other[p.a] = p.b
	}
	for _, p := range outputs {
		k.sure[p.a] = true
	}
	for _, p := range slices.Backward(inner) {
		k.sure[p.a] = k.sure[p.a] || p.a.Name() == p.b.Name() || slices.ContainsFunc(p.a.Uses(), func(use graph.Use) bool {
			return slices.ContainsFunc(use.Node.Outputs(), func(result *graph.Value) bool {
				reader := k.other[result].Producer()
				return k.sure[result] && sameOperation(use.Node, reader) && reader.Input(use.Index) == p.b
			})
		})
	}
	return k
}

// related returns the sure values, and those that both models compute alike from
// related ones or from ones that were seen to agree.
func (k *kinship) related(agreed func(*graph.Value) bool) map[*graph.Value]bool {
	related := maps.Clone(k.sure)
	for _, p := range k.pairs {
		a, b := p.a.Producer(), p.b.Producer()
		// Other readers hint that the node has absorbed one.
		alike := b != nil && a.Op() == b.Op() && slices.Equal(readerOps(p.a), readerOps(p.b))
		for i, v := range a.Inputs() {
			given := v.Producer() == nil || v.Constant() != nil
			alike = alike && (given || k.other[v] == b.Input(i) && (related[v] || agreed(v)))
		}
		related[p.a] = related[p.a] || alike
	}
	return related
}

func sameOperation(a, b *graph.Node) bool {
	return b != nil && a.Op() == b.Op() && !slices.ContainsFunc(a.Attrs(), func(mine *graph.Attribute) bool {
		theirs := b.Attr(mine.Name())
		return theirs != nil && mine.String() != theirs.String()
	})
}

func readerOps(v *graph.Value) []string {
	var names []string
	for _, use := range v.Uses() {
		names = append(names, use.Node.Op())
	}
	slices.Sort(names)
	return slices.Compact(names)
}
