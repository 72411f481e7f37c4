package graph

import (
	"errors"
	"fmt"
)

// ErrCycle reports nodes that depend on their own results.
var ErrCycle = errors.New("the graph has a cycle")

// Sorted returns the nodes so that each follows those whose results it or its
// subgraphs read, and otherwise in stored order. With ErrCycle it still
// returns every node. The graph is not changed.
func (g *Graph) Sorted() ([]*Node, error) {
	g.number()
	sorted := make([]*Node, 0, g.numNodes)
	for n := range g.Nodes() {
		if g.readsAhead(n, n.Inputs()) || g.readsAhead(n, n.Captures()) {
			return g.sortInto(sorted[:0])
		}
		sorted = append(sorted, n)
	}
	return sorted, nil
}

func (g *Graph) readsAhead(n *Node, values []*Value) bool {
	for _, v := range values {
		if p := v.Producer(); p != nil && p.graph == g && p.position >= n.position {
			return true
		}
	}
	return false
}

func (g *Graph) sortInto(sorted []*Node) ([]*Node, error) {
	const unseen, open, done = 0, 1, 2
	type frame struct {
		node  *Node
		needs []*Value
	}
	var err error
	var stack []frame
	state := make([]uint8, g.numNodes)
	enter := func(n *Node) {
		state[n.position] = open
		stack = append(stack, frame{n, append(n.Inputs(), n.Captures()...)})
	}
	for root := range g.Nodes() {
		if state[root.position] == unseen {
			enter(root)
		}
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			if len(top.needs) == 0 {
				state[top.node.position] = done
				sorted, stack = append(sorted, top.node), stack[:len(stack)-1]
				continue
			}
			producer := top.needs[0].Producer()
			top.needs = top.needs[1:]
			switch {
			case producer == nil || producer.graph != g:
			case state[producer.position] == unseen:
				enter(producer)
			case state[producer.position] == open && err == nil:
				err = fmt.Errorf("%w through node %s (%s)", ErrCycle, producer.Path(), producer.op)
			}
		}
	}
	return sorted, err
}

// Sort stores the nodes of the graph and its subgraphs in the order of Sorted.
func (g *Graph) Sort() error {
	for inner := range g.Graphs() {
		sorted, err := inner.Sorted()
		if err != nil {
			return err
		}
		inner.first, inner.last, inner.numNodes = nil, nil, 0
		for _, n := range sorted {
			inner.link(n, nil)
		}
	}
	return nil
}
