package view

import (
	"cmp"
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/limits"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// The kinds of cell.
const (
	nodeCell   = "node"
	inputCell  = "input"
	outputCell = "output"
	cutCell    = "cut" // where a neighbourhood ends
)

// A cell is the smallest box of a picture.
type cell struct {
	index  int // cells are in execution order
	kind   string
	node   *graph.Node   // of a node cell
	value  *graph.Value  // of any other
	marked *graph.Node   // whose mark it bears: its node, or in a function the call
	guests []*graph.Node // folded into it
	face   face          // once it has been asked for

	within *nest    // nil in the main graph
	scope  []string // its modules, outermost first
	named  bool     // the scope is its own, and not a guess from its neighbours

	inputs, outputs []*flow

	// While the cell is being divided from others:
	pool    *pool
	waiting int // sources that have not been taken; -1 once the cell has been
}

// isPort reports whether a cell is an input or output of the model itself.
func (c *cell) isPort() bool { return c.within == nil && (c.kind == inputCell || c.kind == outputCell) }

// A flow is a value on its way from one cell to others.
type flow struct {
	index int
	value *graph.Value
	from  *cell
	to    []*cell
}

// A nest is one subgraph of a node, or the body of a function at one call.
type nest struct {
	owner *cell
	query.Subgraph
	call *graph.Node // the outermost call that it lies in, or nil
}

// bodies returns the graphs that a node runs. That of a function has no attribute.
func bodies(n *graph.Node) []query.Subgraph {
	list := query.Subgraphs(n)
	if f := n.Callee(); f != nil {
		list = append(list, query.Subgraph{Graph: f.Body()})
	}
	return list
}

// A cellMaker walks the model. Readers that come before their producer, as in a cycle, wait for it.
type cellMaker struct {
	*Picture
	sources []*flow // by value id
	waiting map[*graph.Value][]*cell
	called  int // cells made for function bodies
}

func (p *Picture) addCells() {
	m := &cellMaker{Picture: p, sources: make([]*flow, p.model.ValueIDs()), waiting: map[*graph.Value][]*cell{}}
	if _, err := limits.Expansion(p.model); err != nil && !errors.Is(err, limits.ErrRecursive) {
		m.called = mostCalledCells
	}
	g := p.model.Graph()
	for _, v := range g.Inputs() {
		if !p.isConstant(v) {
			m.produce(p.add(&cell{kind: inputCell, value: v}), v)
		}
	}
	m.addNodes(g, nil)
	for _, v := range g.Outputs() {
		m.consume(p.add(&cell{kind: outputCell, value: v}), v)
	}
}

func (m *cellMaker) addNodes(g *graph.Graph, within *nest) {
	nodes, _ := g.Sorted() // a cycle is drawn too
	for _, n := range nodes {
		if m.folded[n.ID()] {
			continue
		}
		c := &cell{kind: nodeCell, node: n, marked: n, within: within}
		c.scope, c.named = scopeOf(n)
		var call *graph.Node
		if within != nil && within.call != nil {
			call, c.marked = within.call, within.call
			m.called++
		}
		inputs := m.addBodies(c, call)
		m.add(c)
		for _, v := range inputs {
			m.consume(c, v)
		}
		for _, v := range n.Outputs() {
			m.produce(c, v)
		}
	}
}

// addBodies draws what a node runs above the node itself, and returns what then
// flows into the node: the bodies' results, and the inputs that no body takes.
func (m *cellMaker) addBodies(owner *cell, call *graph.Node) []*graph.Value {
	var results []*graph.Value
	passed := 0
	for _, b := range bodies(owner.node) {
		inner := &nest{owner, b, call}
		if b.Attribute == "" {
			if !m.mayEnter(b.Graph, owner.within) {
				continue
			}
			inner.call = cmp.Or(call, owner.node)
		}
		for i, v := range b.Graph.Inputs() {
			argument := owner.node.Input(i)
			if b.Attribute == "" && (argument == nil || m.sources[argument.ID()] == nil) {
				m.sources[v.ID()] = nil // a weight needs no line
				continue
			}
			c := m.add(&cell{kind: inputCell, value: v, within: inner})
			m.consume(c, argument)
			m.produce(c, v)
		}
		m.addNodes(b.Graph, inner)
		results, passed = append(results, b.Graph.Outputs()...), max(passed, len(b.Graph.Inputs()))
	}
	inputs := owner.node.Inputs()
	return append(results, inputs[min(passed, len(inputs)):]...)
}

const mostCalledCells = 50_000

// mayEnter stops at recursion, and before nested calls multiply without bound.
func (m *cellMaker) mayEnter(function *graph.Graph, within *nest) bool {
	for ; within != nil; within = within.owner.within {
		if within.Graph == function {
			return false
		}
	}
	return m.called < mostCalledCells
}

func (m *cellMaker) produce(c *cell, v *graph.Value) {
	if v == nil {
		return
	}
	m.sources[v.ID()] = m.addFlow(c, v)
	for _, reader := range m.waiting[v] {
		m.sources[v.ID()].reach(reader)
	}
	delete(m.waiting, v)
}

func (m *cellMaker) consume(c *cell, v *graph.Value) {
	if v == nil {
		return
	}
	if f := m.sources[v.ID()]; f != nil {
		f.reach(c)
	} else if v.Producer() != nil && !m.isConstant(v) {
		m.waiting[v] = append(m.waiting[v], c)
	}
}

func (p *Picture) add(c *cell) *cell {
	c.index, p.cells = len(p.cells), append(p.cells, c)
	return c
}

func (p *Picture) addFlow(from *cell, v *graph.Value) *flow {
	f := &flow{index: len(p.flows), value: v, from: from}
	p.flows, from.outputs = append(p.flows, f), append(from.outputs, f)
	return f
}

func (f *flow) reach(c *cell) {
	if !slices.Contains(f.to[max(len(f.to)-1, 0):], c) {
		f.to, c.inputs = append(f.to, c), append(c.inputs, f)
	}
}
