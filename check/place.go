package check

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// A place is what a finding is about. The zero place is the model. It is put
// into words only if there is a finding.
type place struct {
	node  *graph.Node
	value *graph.Value
	graph *graph.Graph
}

func atNode(n *graph.Node) place   { return place{node: n} }
func atValue(v *graph.Value) place { return place{value: v} }
func atGraph(g *graph.Graph) place { return place{graph: g} }

func (p place) String() string {
	switch {
	case p.node != nil:
		return describeNode(p.node)
	case p.value != nil && p.value.Graph() == p.value.Graph().Model().Graph():
		return describeValue(p.value)
	case p.value != nil:
		return describeValue(p.value) + " of " + describeGraph(p.value.Graph())
	case p.graph != nil:
		return describeGraph(p.graph)
	}
	return "model"
}

// describeNode gives the node's id and operator, then its name, or else that of its result.
func describeNode(n *graph.Node) string {
	text := strings.TrimSpace(n.Path() + " " + n.Op())
	switch {
	case n.Name() != "":
		return text + " " + strconv.Quote(n.Name())
	case n.Output(0) != nil:
		return text + " -> " + strconv.Quote(n.Output(0).Name())
	}
	return text
}

func describeValue(v *graph.Value) string {
	role := "value"
	switch {
	case query.HasInitializer(v):
		role = "initializer"
	case v.IsInput():
		role = "input"
	case v.IsOutput():
		role = "output"
	}
	return role + " " + strconv.Quote(v.Name())
}

func describeGraph(g *graph.Graph) string {
	switch {
	case g.Owner() != nil:
		return fmt.Sprintf("subgraph %q in %s", g.Name(), describeNode(g.Owner()))
	case g.Function() != nil:
		return "function " + g.Function().String()
	}
	return "graph " + strconv.Quote(g.Name())
}

// someNames lists the first few values by name, and counts the rest.
func someNames(values []*graph.Value) string {
	const shown = 3
	var names []string
	for _, v := range values[:min(shown, len(values))] {
		names = append(names, strconv.Quote(v.Name()))
	}
	if len(values) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(values)-shown)
	}
	return strings.Join(names, ", ")
}
