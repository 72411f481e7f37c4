package graph

import "slices"

// Captures returns the outer values that the node's subgraphs read, at any depth, each once.
func (n *Node) Captures() []*Value {
	if len(n.subgraphs) == 0 {
		return nil
	}
	return n.findCaptures()
}

func (n *Node) findCaptures() []*Value {
	c := captures{owner: n}
	c.search(n.subgraphs)
	return c.list
}

type captures struct {
	owner *Node
	list  []*Value
	seen  map[*Value]bool // the list again, once it is long
}

func (c *captures) search(graphs []*Graph) {
	for _, g := range graphs {
		for n := g.first; n != nil; n = n.next {
			c.note(g, n.Inputs())
		}
		c.note(g, g.outputs)
		for n := g.first; n != nil; n = n.next {
			c.search(n.subgraphs)
		}
	}
}

func (c *captures) note(g *Graph, values []*Value) {
	for _, v := range values {
		if v != nil && c.isOuter(v, g) && c.isNew(v) {
			c.list = append(c.list, v)
		}
	}
}

// isOuter reports whether a value that g reads belongs to no graph from there up to the owner.
func (c *captures) isOuter(v *Value, g *Graph) bool {
	for ; v.graph != g; g = g.owner.graph {
		if g.owner == c.owner || g.owner == nil {
			return true
		}
	}
	return false
}

func (c *captures) isNew(v *Value) bool {
	const short = 16
	if len(c.list) < short {
		return !slices.Contains(c.list, v)
	}
	if c.seen == nil {
		c.seen = map[*Value]bool{}
	}
	for _, listed := range c.list[len(c.seen):] {
		c.seen[listed] = true
	}
	return !c.seen[v]
}
