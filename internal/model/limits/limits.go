// Package limits has the bounds that several packages share, and that keep a
// small file from asking for endless work. docs/reference/files.md lists all bounds.
package limits

import (
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
)

// Rank is the highest rank that is inferred or computed. It is NumPy's too.
const Rank = 64

// Calls may nest callDepth deep, and expand to leastNodes plus growth times the nodes of the model.
const (
	callDepth  = 100
	leastNodes = 1 << 18
	growth     = 16
)

// ErrRecursive reports a function that calls itself, directly or through others.
var ErrRecursive = errors.New("calls itself")

// Expansion returns how many nodes the calls in the main graph become if all are
// written out, or an error if that is past the limits. It takes linear time.
func Expansion(m *graph.Model) (nodes int, err error) {
	if len(m.Functions()) == 0 {
		return 0, nil
	}
	limit := leastNodes + growth*m.NodeIDs()
	c := counter{functions: map[*graph.Function]*size{}, ceiling: float64(limit) + 1}
	var total size
	for _, f := range m.Functions() {
		if size := c.function(f); size.nodes > float64(limit) {
			total = size // even if nothing calls it, as its body is analysed too
		}
	}
	for n := range m.Graph().AllNodes() {
		if n.Callee() != nil {
			total = c.add(total, c.node(n))
		}
	}
	switch {
	case c.err != nil:
		return 0, c.err
	case c.depth > callDepth || total.depth > callDepth:
		return 0, fmt.Errorf("the model's functions call each other more than %d deep", callDepth)
	case total.nodes > float64(limit):
		return 0, fmt.Errorf("the model's functions expand to more than %d nodes", limit)
	}
	return int(total.nodes), nil
}

// A size is that of some nodes once written out. Counts are floats, which do not wrap around.
type size struct {
	nodes float64
	// references counts the attributes that come from the caller. Each may be a graph.
	references float64
	depth      int // of calls
}

type counter struct {
	functions map[*graph.Function]*size // nil while one is being counted
	ceiling   float64
	depth     int // stays high once it is past the limit
	err       error
}

func (c *counter) add(a, b size) size {
	return size{min(a.nodes+b.nodes, c.ceiling), min(a.references+b.references, c.ceiling), max(a.depth, b.depth)}
}

func (c *counter) graph(g *graph.Graph) (total size) {
	for n := range g.Nodes() {
		total = c.add(total, c.node(n))
	}
	return total
}

func (c *counter) attributes(attrs []*graph.Attribute) (total size) {
	for _, a := range attrs {
		if a.Ref() != "" {
			total.references++
		}
		if g := a.Graph(); g != nil {
			total = c.add(total, c.graph(g))
		}
		for _, g := range a.Graphs() {
			total = c.add(total, c.graph(g))
		}
	}
	return total
}

func (c *counter) node(n *graph.Node) size {
	given, f := c.attributes(n.Attrs()), n.Callee()
	if f == nil {
		return c.add(given, size{nodes: 1})
	}
	body := c.function(f)
	copies := size{given.nodes * body.references, given.references * body.references, given.depth}
	return c.add(copies, size{nodes: body.nodes + 1, depth: body.depth + 1})
}

func (c *counter) function(f *graph.Function) size {
	known, seen := c.functions[f]
	switch {
	case known != nil:
		return *known
	case seen:
		c.err = fmt.Errorf("function %s %w", f, ErrRecursive)
		return size{}
	}
	if c.depth++; c.depth > callDepth {
		return size{}
	}
	c.functions[f] = nil
	body, defaults := c.graph(f.Body()), c.attributes(f.Defaults())
	body = c.add(body, size{nodes: defaults.nodes * body.references, depth: defaults.depth})
	c.functions[f] = &body
	if c.depth <= callDepth {
		c.depth--
	}
	return body
}
