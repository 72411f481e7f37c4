package graph

import (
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
func (n *Node) Path() string { return string(n.appendPath(make([]byte, 0, 64))) }

func (n *Node) appendPath(path []byte) []byte {
	return strconv.AppendInt(append(n.graph.appendPrefix(path), '#'), int64(n.Position()), 10)
}

func (g *Graph) appendPrefix(path []byte) []byte {
	if g.function != nil {
		return append(path, g.function.String()+"/"...)
	}
	if g.owner == nil {
		return path
	}
	for _, a := range g.owner.attrs {
		if a.Graph() == g {
			return append(g.owner.appendPath(path), "/"+a.name+"/"...)
		}
		if i := slices.Index(a.Graphs(), g); i >= 0 {
			return append(g.owner.appendPath(path), "/"+a.name+"["+strconv.Itoa(i)+"]/"...)
		}
	}
	return path
}

// FindNode returns the node that has this path, or else the only one of this name.
func (m *Model) FindNode(pathOrName string) (*Node, error) {
	var paths []string
	var named *Node
	for g := range m.Graphs() {
		position, inGraph := strings.CutPrefix(pathOrName, string(g.appendPrefix(nil))+"#")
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
