package profile

import "github.com/onnxtool/onnxtool/graph"

// foldable reports whether v is computed from constants and shapes alone, so that
// a compiler which knows the shapes of the inputs can work it out.
func (j *judge) foldable(v *graph.Value) bool {
	if j.varies == nil {
		j.varies = map[*graph.Value]bool{}
		sorted, _ := j.Sorted() // a graph with a cycle does not load
		for _, n := range sorted {
			varies := len(n.Subgraphs()) > 0
			for _, input := range n.Inputs() {
				varies = varies || input != nil && !j.foldable(input)
			}
			for _, output := range n.Outputs() {
				j.varies[output] = varies && !n.Is("Shape")
			}
		}
	}
	varies, computed := j.varies[v]
	return computed && !varies || v.Constant() != nil
}
