// Package unit presents a graph as providers judge it: in units, each an operator
// with the DequantizeLinear and QuantizeLinear nodes that make it a quantized one.
// The Go code that belongs to one provider builds on it.
package unit

import (
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/facts"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/schema"
	"github.com/onnxtool/onnxtool/internal/shape"
	"github.com/onnxtool/onnxtool/internal/slab"
)

// A Layout says which elements of a tensor share a scale.
type Layout uint8

// The layouts.
const (
	Plain Layout = iota // not quantized
	PerTensor
	PerChannel
	PerBlock
)

// An Operand is an input or an output of a unit. If it is omitted, Value is nil and the Fact says nothing.
type Operand struct {
	Value *graph.Value // beyond the DequantizeLinear or QuantizeLinear, if there is one
	*shape.Fact
	Layout    Layout
	Quantizer *graph.Node // the node of the unit that gives the scale; may be nil
}

// Omitted returns the operand that a unit does not have.
func Omitted() Operand { return Operand{Fact: shape.Unknown} }

// A Unit is what a provider takes or refuses as one.
type Unit struct {
	Node *graph.Node // the operator
	// Nodes holds the DequantizeLinears, the operator, a Relu or Clip that the unit absorbs, and the QuantizeLinears.
	Nodes           []*graph.Node
	Inputs, Outputs []Operand
	// Built is set once the provider has taken the unit, unless it puts off its checks until the layout has changed.
	Built bool
	// Refusal is the code with which the provider has refused the unit, if it has.
	Refusal string

	fused bool
	// Crossing holds the values that enter or leave the partition, for the rules of a boundary.
	Crossing []*graph.Value
}

// Input returns input i, which may be omitted or beyond the last.
func (u *Unit) Input(i int) Operand { return at(u.Inputs, i) }

// Output returns output i, which may be omitted or beyond the last.
func (u *Unit) Output(i int) Operand { return at(u.Outputs, i) }

func at(operands []Operand, i int) Operand {
	if i < 0 || i >= len(operands) {
		return Omitted()
	}
	return operands[i]
}

// Is reports whether the unit, which may be nil, is one of these ONNX operators.
func (u *Unit) Is(names ...string) bool { return u != nil && u.Node.Is(names...) }

// Quantized reports whether the unit is more than one node.
func (u *Unit) Quantized() bool { return len(u.Nodes) > 1 }

// ChannelsLast reports whether the runtime has moved the operator to the NHWC layout.
func (u *Unit) ChannelsLast() bool { return u.Node.Domain() == schema.NHWC }

// Shape returns the operand's dims, or nil unless they are all fixed.
func (o Operand) Shape() []int64 {
	if dims, ok := o.Static(); ok {
		return dims
	}
	return nil
}

// Constant reports whether the operand is the same in every run.
func (o Operand) Constant() bool { return o.Value != nil && o.Value.Constant() != nil }

// A Predicate is a condition that a profile names because data cannot say it.
type Predicate struct {
	Name string // permanent
	Doc  string // what it demands, for the description of a target
	// Check returns nil if the condition holds.
	Check func(g *Graph, u *Unit) *reason.Reason
}

// A Fusion is a pattern of units that a provider takes as one operator.
type Fusion struct {
	Name string // permanent
	Doc  string
	Op   string // of the unit at which matching starts
	// Match returns the pattern's units, and the operator that they amount to, or nil.
	Match func(g *Graph, start *Unit) (parts []*Unit, whole *Unit)
}

// A Dialect is the Go code of one provider.
type Dialect struct {
	Name      string
	Selectors func(n *graph.Node) Selector // nil if the provider has none of its own
	// Mark, which may be nil, adjusts a unit's operands just before it is judged.
	Mark       func(g *Graph, u *Unit)
	Predicates []Predicate
	Fusions    []Fusion
}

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
	g.room, g.Units, g.byPosition = nil, nil, nil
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
	o := g.plain(quantizer.Input(0))
	if ops.IsQuantize(quantizer) {
		o = g.plain(quantizer.Output(0))
	}
	o.Layout, o.Quantizer = PerTensor, quantizer
	scale := g.plain(quantizer.Input(1)).Shape()
	switch {
	case ops.Int(quantizer, "block_size") > 0:
		o.Layout = PerBlock
	case len(scale) > 1 || len(scale) == 1 && scale[0] != 1:
		o.Layout = PerChannel
	}
	return o
}

// Fuse withdraws units from further fusions.
func Fuse(parts []*Unit) {
	for _, u := range parts {
		u.fused = true
	}
}

// Fused reports whether a fusion holds the unit.
func (u *Unit) Fused() bool { return u.fused }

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
func (g *Graph) Reader(v *graph.Value) *Unit {
	if v.IsOutput() || len(v.Uses()) != 1 {
		return nil
	}
	return g.unfused(v.Uses()[0].Node)
}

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

// Symmetric reports whether a quantized operand's zero points all lie at the middle of its type's range.
// Zero points that cannot be read count as symmetric.
func (g *Graph) Symmetric(o Operand) bool {
	if o.Quantizer == nil {
		return true
	}
	var middle int64
	if !o.Elem.IsSigned() && o.Elem.Bits() > 0 {
		middle = 1 << (o.Elem.Bits() - 1)
	}
	if o.Quantizer.Input(2) == nil {
		return middle == 0
	}
	points, _ := g.Integral(o.Quantizer.Input(2))
	for _, point := range points {
		if point != middle {
			return false
		}
	}
	return true
}

// Integral returns the elements of a constant of any integer type.
func (g *Graph) Integral(v *graph.Value) ([]int64, bool) {
	if v == nil {
		return nil, false
	}
	value := g.Facts.Constant(v)
	if value == nil {
		return nil, false
	}
	ints, err := value.Int64s()
	return ints, err == nil
}

// Numbers returns the elements of a constant, or nil.
func (g *Graph) Numbers(v *graph.Value) []float64 {
	if v == nil {
		return nil
	}
	value := g.Facts.Constant(v)
	if value == nil {
		return nil
	}
	numbers, err := value.Float64s()
	if err != nil {
		return nil
	}
	return numbers
}
