package check

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// checkOrder reports each cycle, or else that nodes are stored out of order.
func (c *checker) checkOrder(g *graph.Graph) {
	early := readBeforeWritten(g, (*graph.Node).Position)
	if len(early) == 0 {
		return
	}
	sorted, err := g.Sorted()
	if err == nil {
		c.report(&unsortedNodes, atNode(early[0].reader), "it reads %q, which %s produces later (inputs out of order: %d)",
			early[0].value.Name(), definer(early[0].value), len(early))
		return
	}
	// What the best order still reads too early closes a cycle.
	rank := make([]int, len(sorted))
	for i, n := range sorted {
		rank[n.Position()] = i
	}
	for _, e := range readBeforeWritten(g, func(n *graph.Node) int { return rank[n.Position()] }) {
		c.report(&cycle, atNode(e.reader), "it reads %q from %s, which depends on this node's result", e.value.Name(), definer(e.value))
	}
}

type edge struct {
	value  *graph.Value
	reader *graph.Node
}

func readBeforeWritten(g *graph.Graph, position func(*graph.Node) int) []edge {
	var edges []edge
	for n := range g.Nodes() {
		own := position(n)
		for _, v := range query.Reads(n) {
			if p := v.Producer(); p != nil && p.Graph() == g && position(p) >= own {
				edges = append(edges, edge{v, n})
			}
		}
	}
	return edges
}
