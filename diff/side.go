package diff

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// A side is one model as a single graph of vertices. The nodes of subgraphs
// stand before their owner, so that a capture is an edge like any other.
type side struct {
	functions    map[string]*graph.Function // by full name
	model        *graph.Model
	vertices     []*vertex // in topological order
	ports        map[*graph.Graph]*ports
	defines      []*vertex                // by value id
	weights      []*weight                // by value id
	reported     map[*graph.Function]bool // as added or removed
	fingerprints map[io.ReaderAt]string   // of the files of compiled parts
	err          error
}

// ports are the vertices of a graph's inputs and outputs.
type ports struct{ inputs, outputs []*vertex }

// A vertex is a node, or else a port. Constants are not vertices, but operands.
type vertex struct {
	node     *graph.Node
	value    *graph.Value // of a port
	isOutput bool
	owner    *vertex // of the subgraph that it lies in
	position int

	operands []operand // without omitted ones at the end
	results  []operand // the output ports of its subgraphs
	readers  []reader

	op    uint64 // the operator, and the kind of place that it is in
	label uint64 // with its attributes and constants
	context
	twin *vertex
}

// An operand is a result of a vertex, a constant, an undefined value, or omitted.
type operand struct {
	value  *graph.Value
	from   *vertex
	index  int
	weight *weight
}

// A reader has result index of a vertex as its operand slot.
type reader struct {
	*vertex
	slot, index int
}

func newSide(m *graph.Model) *side {
	s := &side{model: m, ports: map[*graph.Graph]*ports{}, defines: make([]*vertex, m.ValueIDs()), weights: make([]*weight, m.ValueIDs())}
	s.vertices = make([]*vertex, 0, m.NodeIDs())
	s.reported = map[*graph.Function]bool{}
	s.addGraph(m.Graph(), nil, 0)
	s.functions = map[string]*graph.Function{}
	for _, f := range m.Functions() {
		s.functions[f.String()] = cmp.Or(s.functions[f.String()], f)
		s.addGraph(f.Body(), nil, hashText(f.String()))
	}
	for _, x := range s.vertices {
		s.connect(x)
	}
	return s
}

func (s *side) add(x *vertex) *vertex {
	x.position, x.label = len(s.vertices), x.op
	s.vertices = append(s.vertices, x)
	return x
}

func (s *side) addGraph(g *graph.Graph, owner *vertex, scope uint64) *ports {
	p := &ports{}
	s.ports[g] = p
	for v := range g.Values() {
		if t := query.Stored(v); t != nil {
			s.weights[v.ID()] = s.read(v.Name(), t)
		}
		if v.IsInput() && (v.Constant() == nil || g != s.model.Graph()) {
			s.defines[v.ID()] = s.add(&vertex{value: v, owner: owner, op: mix(scope, hashText("input"), uint64(len(p.inputs)))})
			p.inputs = append(p.inputs, s.defines[v.ID()])
		}
	}
	nodes, _ := g.Sorted() // a cycle only weakens the evidence for a match
	for _, n := range nodes {
		if n.Output(0).Constant() == nil {
			s.addNode(n, owner, scope)
		}
	}
	for i, v := range g.Outputs() {
		p.outputs = append(p.outputs, s.add(&vertex{value: v, isOutput: true, owner: owner, op: mix(scope, hashText("output"), uint64(i))}))
	}
	return p
}

func (s *side) addNode(n *graph.Node, owner *vertex, scope uint64) {
	x := &vertex{node: n, owner: owner, op: mix(scope, hashText(n.Domain()), hashText(n.Op()), hashText(n.Overload()))}
	for _, sub := range subgraphs(n) {
		for _, port := range s.addGraph(sub.Graph, x, mix(scope, hashText(sub.Attribute), uint64(sub.Index))).outputs {
			x.results = append(x.results, operand{from: port})
		}
	}
	s.add(x)
	for _, v := range n.Outputs() {
		if v != nil {
			s.defines[v.ID()] = x
		}
	}
}

// subgraphs returns those of n in an order that does not depend on the file's.
func subgraphs(n *graph.Node) []query.Subgraph {
	list := query.Subgraphs(n)
	slices.SortStableFunc(list, func(x, y query.Subgraph) int { return strings.Compare(x.Attribute, y.Attribute) })
	return list
}

// eachSubgraph visits the subgraphs that two nodes have in the same place.
func eachSubgraph(a, b *graph.Node, visit func(x, y query.Subgraph)) {
	others := subgraphs(b)
	for _, x := range subgraphs(a) {
		if i := slices.IndexFunc(others, func(y query.Subgraph) bool { return x.Attribute == y.Attribute && x.Index == y.Index }); i >= 0 {
			visit(x, others[i])
		}
	}
}

// connect gives x its operands and its label.
func (s *side) connect(x *vertex) {
	var inputs []*graph.Value
	if x.isOutput {
		inputs = []*graph.Value{x.value}
	} else if x.node != nil {
		inputs = trimmed(x.node.Inputs())
		x.label = mix(x.label, s.hashAttributes(x.node), uint64(len(trimmed(x.node.Outputs()))))
	}
	x.operands = make([]operand, len(inputs))
	for i, v := range inputs {
		o := s.operand(v)
		x.operands[i] = o
		if o.from != nil {
			o.from.readers = append(o.from.readers, reader{x, i, o.index})
		} else if o.weight != nil {
			x.label = mix(x.label, uint64(i), o.weight.hash)
		}
	}
	for i, o := range x.results {
		o.from.readers = append(o.from.readers, reader{x, -1 - i, 0})
	}
}

func (s *side) operand(v *graph.Value) operand {
	switch {
	case v == nil:
		return operand{}
	case s.defines[v.ID()] == nil:
		return operand{value: v, weight: s.weights[v.ID()]}
	case v.Producer() == nil:
		return operand{value: v, from: s.defines[v.ID()]}
	}
	return operand{value: v, from: s.defines[v.ID()], index: v.Index()}
}

func trimmed(values []*graph.Value) []*graph.Value {
	for len(values) > 0 && values[len(values)-1] == nil {
		values = values[:len(values)-1]
	}
	return values
}

// operand returns the one in a slot, which is omitted if it lies beyond the last.
func (x *vertex) operand(slot int) operand {
	if slot < len(x.operands) {
		return x.operands[slot]
	}
	return operand{}
}

// free reports whether x is a node without a twin.
func (x *vertex) free() bool { return x != nil && x.node != nil && x.twin == nil }

// source returns the vertex behind the first operand that has one, or nil.
func (x *vertex) source() *vertex {
	for _, o := range x.operands {
		if o.from != nil {
			return o.from
		}
	}
	return nil
}
