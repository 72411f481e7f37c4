// Package order lists nodes and edges as ONNX Runtime does.
//
// Which of two equal nodes survives, and which nodes share a partition, depend
// on these orders. They derive from the sequence in which the runtime created
// the nodes, for which a node's ID stands: a replay must add nodes in the same
// sequence. Constant nodes must have become initializers.
package order

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// ByIndex returns the nodes of g in the order of their creation.
func ByIndex(g *graph.Graph) []*graph.Node {
	m := g.Model()
	if m.NodeIDs() > sparseIDs*g.NumNodes() {
		nodes := Stored(g)
		slices.SortFunc(nodes, byID)
		return nodes
	}
	nodes := make([]*graph.Node, 0, g.NumNodes())
	for id := range m.NodeIDs() {
		if n := m.NodeByID(id); n != nil && n.Graph() == g {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// With more ids than this for each node, as in a subgraph, comparing is quicker than going through all.
const sparseIDs = 16

func byID(a, b *graph.Node) int { return cmp.Compare(a.ID(), b.ID()) }

// Topological returns the nodes of g in the runtime's default order: depth
// first from the nodes that feed no other, the latest created first, with each
// node after its producers. The graph must have no cycle.
func Topological(g *graph.Graph) []*graph.Node {
	stack := make([]int32, 0, g.NumNodes()) // of ids, with all bits flipped once the node's producers are above it
	for n := range g.Nodes() {
		if isLeaf(n) {
			stack = append(stack, int32(n.ID()))
		}
	}
	slices.Sort(stack)
	m, seen := g.Model(), make([]bool, g.NumNodes())
	sorted, producers := make([]*graph.Node, 0, g.NumNodes()), make([]*graph.Node, 0, 8)
	for len(stack) > 0 {
		top := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; top < 0 {
			sorted = append(sorted, m.NodeByID(int(^top)))
		} else if n := m.NodeByID(int(top)); !seen[n.Position()] {
			stack, seen[n.Position()] = append(stack, ^top), true
			producers = ProducersInto(producers[:0], n)
			for _, p := range producers {
				stack = append(stack, int32(p.ID()))
			}
		}
	}
	return sorted
}

func isLeaf(n *graph.Node) bool {
	for _, v := range n.Outputs() {
		if len(v.Uses()) > 0 {
			return false
		}
	}
	return true
}

// Producers returns the nodes of n's graph that n or its subgraphs read from,
// once for each edge, in the order of their creation.
func Producers(n *graph.Node) []*graph.Node { return ProducersInto(nil, n) }

// ProducersInto is Producers, in the room of an empty list.
func ProducersInto(empty []*graph.Node, n *graph.Node) []*graph.Node {
	list := appendProducers(appendProducers(empty, n, n.Inputs()), n, n.Captures())
	if len(list) > 2 {
		slices.SortFunc(list, byID)
	} else if len(list) == 2 && list[0].ID() > list[1].ID() {
		list[0], list[1] = list[1], list[0]
	}
	return list
}

func appendProducers(list []*graph.Node, reader *graph.Node, values []*graph.Value) []*graph.Node {
	for _, v := range values {
		if p := v.Producer(); p != nil && p.Graph() == reader.Graph() {
			list = append(list, p)
		}
	}
	return list
}

// Captured is the Index of an edge to a node whose subgraphs read the value.
const Captured = -1

// Edges returns a new list of the readers of v within the graph that defines
// it, by order of creation and then by input. All reads from the subgraphs of
// one node make a single edge to that node, after its others.
func Edges(v *graph.Value) []graph.Use {
	edges := slices.Clone(v.Uses())
	for i, use := range edges {
		edges[i] = Lift(use, v.Graph())
	}
	slices.SortFunc(edges, func(a, b graph.Use) int {
		return cmp.Or(byID(a.Node, b.Node), cmp.Compare(uint(a.Index), uint(b.Index)))
	})
	return slices.Compact(edges)
}

// Lift returns the edge that a use makes in g, which holds the reader or encloses it.
func Lift(use graph.Use, g *graph.Graph) graph.Use {
	for use.Node.Graph() != g {
		use = graph.Use{Node: use.Node.Graph().Owner(), Index: Captured}
	}
	return use
}

// Stored returns the nodes of g as they are stored. Each step of a replay leaves them in the order of Topological.
func Stored(g *graph.Graph) []*graph.Node {
	return slices.AppendSeq(make([]*graph.Node, 0, g.NumNodes()), g.Nodes())
}

// Store stores the nodes of g in the order of Topological, and returns them.
func Store(g *graph.Graph) []*graph.Node {
	nodes := Topological(g)
	for _, n := range nodes {
		n.MoveBefore(nil)
	}
	return nodes
}
