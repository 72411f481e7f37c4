package query

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// RequiredInputs returns those that a caller must feed.
func RequiredInputs(m *graph.Model) []*graph.Value {
	return slices.DeleteFunc(slices.Clone(m.Graph().Inputs()), HasInitializer)
}

// ValuesByName indexes the values of the main graph.
func ValuesByName(m *graph.Model) map[string]*graph.Value {
	values := map[string]*graph.Value{}
	for v := range m.Graph().Values() {
		values[v.Name()] = v
	}
	return values
}

// Nodes returns the nodes of every graph and function for which keep is true.
func Nodes(m *graph.Model, keep func(*graph.Node) bool) (nodes []*graph.Node) {
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if keep(n) {
				nodes = append(nodes, n)
			}
		}
	}
	return nodes
}

// IsTrainable reports whether the model has the graphs of a training_info.
func IsTrainable(m *graph.Model) bool {
	for g := range m.Graphs() {
		if g != m.Graph() && g.Owner() == nil && g.Function() == nil {
			return true
		}
	}
	return false
}
