package unit

import (
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/base/slab"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// A Graph is one graph, divided into units.
type Graph struct {
	*graph.Graph
	Facts *facts.Table
	Units []*Unit // in the order of their operators

	Device, SoC string
	Options     map[string]string // with defaults filled in
	// SecondPass is set when the runtime asks again after changing layouts.
	SecondPass bool
	// Judge returns the first refusal among the nodes of a subgraph, or nil.
	Judge func(sub *graph.Graph) *reason.Reason
	// Notes is for what a dialect keeps from one unit to the next.
	Notes any

	byPosition []*Unit // of each node; nil before Divide
	room       *room
	nodes      slab.Of[*graph.Node]
}

// A room holds units. A graph is judged several times, and each pass can use that of the last.
type room struct {
	units    slab.Of[Unit]
	operands slab.Of[Operand]
}

var rooms = sync.Pool{New: func() any { return new(room) }}

// Release ends the life of the graph's units, but not of their lists of nodes.
func (g *Graph) Release() {
	if g.room != nil {
		g.room.units.Reset()
		g.room.operands.Reset()
		rooms.Put(g.room)
	}
	g.room, g.Units, g.byPosition, g.Notes = nil, nil, nil, nil
}

// Divide forms the units of the nodes that are not skipped. Both functions may be nil.
func (g *Graph) Divide(selectors func(*graph.Node) Selector, skip func(*graph.Node) bool) {
	g.byPosition, g.Units = make([]*Unit, g.NumNodes()), make([]*Unit, 0, g.NumNodes())
	free := func(n *graph.Node) bool {
		return n.Graph() == g.Graph && g.Of(n) == nil && (skip == nil || !skip(n))
	}
	if selectors != nil {
		for n := range g.Nodes() {
			if u := g.quantized(n, selectors, free); u != nil {
				g.register(u)
			}
		}
	}
	for n := range g.Nodes() {
		if free(n) {
			g.register(g.Single(n))
		}
		if u := g.Of(n); u != nil && u.Node == n {
			g.Units = append(g.Units, u)
		}
	}
}

func (g *Graph) register(u *Unit) {
	for _, n := range u.Nodes {
		g.byPosition[n.Position()] = u
	}
}

// Single returns n as a unit on its own.
func (g *Graph) Single(n *graph.Node) *Unit {
	ins := len(n.Inputs())
	if g.room == nil {
		g.room = rooms.Get().(*room) //nolint:forcetypeassert // nothing else is stored
	}
	operands := g.room.operands.Take(ins + len(n.Outputs()))
	for i := range operands {
		if i < ins {
			operands[i] = g.plain(n.Input(i))
		} else {
			operands[i] = g.plain(n.Output(i - ins))
		}
	}
	u := g.room.units.One()
	u.Node, u.Nodes, u.Inputs, u.Outputs = n, g.nodes.Take(1), operands[:ins:ins], operands[ins:]
	u.Nodes[0] = n
	return u
}

func (g *Graph) plain(v *graph.Value) Operand {
	if v == nil {
		return Omitted()
	}
	return Operand{Value: v, Fact: g.Facts.Of(v)}
}

// Integers returns the integer side of a QuantizeLinear or a DequantizeLinear.
func (g *Graph) Integers(quantizer *graph.Node) Operand {
	o := g.plain(quant.Integers(quantizer))
	o.Layout, o.Quantizer = quant.LayoutOf(quantizer, g.plain(quant.Of(quantizer).Scale).Shape()), quantizer
	return o
}

// Of returns the unit of a node, or nil if the node is skipped or nil.
func (g *Graph) Of(n *graph.Node) *Unit {
	if n == nil || g.byPosition == nil || n.Graph() != g.Graph {
		return nil
	}
	return g.byPosition[n.Position()]
}

// Producer returns the unit that computes v, if no fusion holds it and v is no graph output.
func (g *Graph) Producer(v *graph.Value) *Unit {
	if v.IsOutput() {
		return nil
	}
	return g.unfused(v.Producer())
}

// Reader returns the unit that has the only use of v, if no fusion holds it and v is no graph output.
func (g *Graph) Reader(v *graph.Value) *Unit { return g.unfused(pattern.Reader(v)) }

// Next returns the Reader of u's first output if it is an op. A nil u gives nil.
func (g *Graph) Next(u *Unit, op string) *Unit {
	if u == nil {
		return nil
	}
	if next := g.Reader(u.Output(0).Value); next.Is(op) {
		return next
	}
	return nil
}

func (g *Graph) unfused(n *graph.Node) *Unit {
	if u := g.Of(n); u != nil && !u.fused {
		return u
	}
	return nil
}
