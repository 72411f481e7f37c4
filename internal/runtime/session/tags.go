package session

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
)

// The runtime's record knows nodes only by name, and it adds to a name at
// either end when it inlines, fuses or re-creates the node. So each node goes
// in under a tag that holds its id and can be found inside any such name.
const (
	tagStart = "onnxtool_node_"
	tagEnd   = "_"
)

func tagNodes(m *graph.Model) {
	for g := range m.Graphs() {
		// Twins keep sharing a name, because the runtime refuses them for it.
		first := map[string]int{}
		for n := range g.Nodes() {
			id, twin := first[n.Name()]
			if !twin || n.Name() == "" || n.Is("Constant") || g.Function() != nil {
				id = n.ID()
			}
			if !twin && !n.Is("Constant") {
				first[n.Name()] = id
			}
			n.SetName(tagStart + strconv.Itoa(id) + tagEnd)
		}
	}
}

// cutTag splits a text at its first tag.
func cutTag(m *graph.Model, text string) (before string, n *graph.Node, after string) {
	before, rest, _ := strings.Cut(text, tagStart)
	digits, after, _ := strings.Cut(rest, tagEnd)
	id, err := strconv.Atoi(digits)
	if err != nil {
		return text, nil, ""
	}
	return before, m.NodeByID(id), after
}

func originOf(m *graph.Model, name string) (origin *graph.Node, isCopy bool) {
	_, origin, suffix := cutTag(m, name)
	return origin, strings.Contains(suffix, "/duplicated")
}

// untag gives the nodes in a message their own names back, and lists them.
func untag(m *graph.Model, message string) (string, []*graph.Node) {
	var text strings.Builder
	var nodes []*graph.Node
	for message != "" {
		before, n, after := cutTag(m, message)
		text.WriteString(before)
		message = after
		if n == nil {
			continue
		}
		text.WriteString(cmp.Or(n.Name(), n.Path()))
		if !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	return text.String(), nodes
}
