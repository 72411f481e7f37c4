package precision

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A port is where values pass into or out of a function or a subgraph. All that pass through it have one type.
type port struct {
	senders  []*graph.Value
	estimate estimate
	reached  bool // estimate is set
	carried  bool // a loop passes it from round to round
	kept     bool // it is not converted
	demanded bool // its senders are pinned
}

type graphOutput struct {
	graph *graph.Graph
	index int
}

// boundaries holds the ports of a model's functions and control flow.
type boundaries struct {
	sources map[*graph.Value]*port // of the inputs of bodies, and the outputs of the nodes that have one
	outputs map[graphOutput]*port
}

func bodies(n *graph.Node) []*graph.Graph {
	if f := n.Callee(); f != nil {
		return []*graph.Graph{f.Body()}
	}
	if ops.IsControlFlow(n) {
		return n.Subgraphs()
	}
	return nil
}

func findBoundaries(m *graph.Model) *boundaries {
	b := &boundaries{map[*graph.Value]*port{}, map[graphOutput]*port{}}
	for _, f := range m.Functions() {
		b.open(f.Body(), nil)
	}
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			b.connect(n)
		}
	}
	return b
}

// open gives a body its ports. It shares those of a sibling branch, and in a loop an output shares that of the input it becomes.
func (b *boundaries) open(g, sibling *graph.Graph) {
	for _, v := range g.Inputs() {
		b.sources[v] = &port{}
	}
	for i, v := range g.Outputs() {
		p := b.leaving(sibling, i)
		if carried := carriedInput(g, i); carried != nil {
			p = b.sources[carried]
			p.carried = true
		}
		if p == nil {
			p = &port{}
		}
		p.senders, b.outputs[graphOutput{g, i}] = append(p.senders, v), p
	}
}

func carriedInput(g *graph.Graph, output int) *graph.Value {
	switch n, inputs := g.Owner(), g.Inputs(); {
	case n.Is("Loop") && output+1 < len(inputs):
		return inputs[output+1]
	case n.Is("Scan") && output < len(inputs)-max(int(ops.Int(n, "num_scan_inputs")), 0):
		return inputs[output]
	}
	return nil
}

func (b *boundaries) connect(n *graph.Node) {
	var last *graph.Graph
	for _, g := range bodies(n) {
		if n.Callee() == nil {
			b.open(g, last)
		}
		last = g
	}
	if last == nil {
		return
	}
	for i, v := range n.Inputs() {
		if p := b.entering(n, i); p != nil && v != nil {
			p.senders = append(p.senders, v)
		}
	}
	for i, v := range n.Outputs() {
		if n.Is("Loop") {
			i++ // the body gives its condition first
		}
		if v != nil {
			b.sources[v] = b.leaving(last, i)
		}
	}
}

// entering, leaving and source return the port of a node's input, of a graph's output and of a value that comes from one; or nil.
func (b *boundaries) entering(n *graph.Node, i int) *port {
	if n.Is("Scan") && n.Opset() < 9 {
		i-- // the lengths come first
	}
	if list := bodies(n); len(list) > 0 && i >= 0 && i < len(list[0].Inputs()) {
		return b.sources[list[0].Inputs()[i]]
	}
	return nil
}

func (b *boundaries) leaving(g *graph.Graph, i int) *port { return b.outputs[graphOutput{g, i}] }
func (b *boundaries) source(v *graph.Value) *port         { return b.sources[v] }

func (p *port) converts() bool { return p == nil || !p.kept }
