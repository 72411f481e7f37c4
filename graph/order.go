package graph

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func (g *Graph) misnumber() {
	if !g.misnumbered.Load() { // a store is dear
		g.misnumbered.Store(true)
	}
}

func (g *Graph) number() {
	if g.misnumbered.Load() {
		g.renumber()
	}
}

func (g *Graph) renumber() {
	g.model.numbering.Lock()
	defer g.model.numbering.Unlock()
	if !g.misnumbered.Load() {
		return
	}
	position := int32(0)
	for n := range g.Nodes() {
		n.position = position
		position++
	}
	g.misnumbered.Store(false)
}

// Position returns the node's place in its graph. The first call after an edit visits every node.
func (n *Node) Position() int {
	n.graph.number()
	return int(n.position)
}

// Path names the node by position, as "#12" or "#12/then_branch/#3". In a
// function it starts with that function's name, as "local::Block/#3".
func (n *Node) Path() string { return n.graph.pathPrefix() + "#" + strconv.Itoa(n.Position()) }

func (g *Graph) pathPrefix() string {
	if g.function != nil {
		return g.function.String() + "/"
	}
	if g.owner == nil {
		return ""
	}
	for _, a := range g.owner.attrs {
		if a.Graph() == g {
			return g.owner.Path() + "/" + a.name + "/"
		}
		if i := slices.Index(a.Graphs(), g); i >= 0 {
			return fmt.Sprintf("%s/%s[%d]/", g.owner.Path(), a.name, i)
		}
	}
	return ""
}

// FindNode returns the node that has this path, or else the only one of this name.
func (m *Model) FindNode(pathOrName string) (*Node, error) {
	var paths []string
	var named *Node
	for g := range m.Graphs() {
		position, inGraph := strings.CutPrefix(pathOrName, g.pathPrefix()+"#")
		for n := range g.Nodes() {
			if inGraph && position == strconv.Itoa(n.Position()) {
				return n, nil
			}
			if n.name == pathOrName {
				named, paths = n, append(paths, n.Path())
			}
		}
	}
	switch len(paths) {
	case 0:
		return nil, fmt.Errorf("no node has the name or id %q; ids look like #12", pathOrName)
	case 1:
		return named, nil
	}
	return nil, fmt.Errorf("%d nodes are named %q; give an id, such as %s or %s", len(paths), pathOrName, paths[0], paths[1])
}

// ErrCycle reports nodes that depend on their own results.
var ErrCycle = errors.New("the graph has a cycle")

// Sorted returns the nodes so that each follows those whose results it or its
// subgraphs read, and otherwise in stored order. With ErrCycle it still
// returns every node. The graph is not changed.
func (g *Graph) Sorted() ([]*Node, error) {
	g.number()
	sorted := make([]*Node, 0, g.numNodes)
	for n := range g.Nodes() {
		if g.readsAhead(n, n.inputs) || g.readsAhead(n, n.Captures()) {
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
		stack = append(stack, frame{n, append(slices.Clip(n.inputs), n.Captures()...)})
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
