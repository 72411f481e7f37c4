package edit

import "github.com/onnxtool/onnxtool/graph"

// Unshadow renames each result in a subgraph that has the name of an outer value.
// A file may reuse a name that the outer graph defines only later, and edits can
// move that definition forward. Run ends with it.
func (e *Editor) Unshadow() {
	names := map[*graph.Graph]map[string]bool{}
	defines := func(g *graph.Graph, name string) bool {
		if names[g] == nil {
			names[g] = map[string]bool{}
			for v := range g.Values() {
				names[g][v.Name()] = true
			}
		}
		return names[g][name]
	}
	for g := range e.Model.Graphs() {
		for outer := g.Parent(); outer != nil; outer = outer.Parent() {
			for v := range g.Values() {
				if v.Producer() != nil && defines(outer, v.Name()) {
					v.Rename(e.Model.FreshName(v.Name()))
				}
			}
		}
	}
}
