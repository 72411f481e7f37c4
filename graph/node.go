package graph

import "slices"

// A Node applies an operator, or calls a function.
type Node struct {
	*form
	next      *Node
	edges     []*Value // the inputs, then the outputs
	numInputs int32
	id        int32
	position  int32
	removed   bool
	hasName   bool // the file has the field, if only an empty one
	graph     *Graph
	prev      *Node
	name      string
}

// A NodeSpec describes a node to add.
type NodeSpec struct {
	Op, Domain, Overload string
	Name                 string
	Inputs               []*Value // nil omits an optional one
	Outputs              []string // "" omits an optional one; with none, there is one output with a fresh name
	Attrs                []*Attribute
}

// AddNode appends a node. The caller keeps output names unique, and imports the
// domain with [Model.SetOpset].
func (g *Graph) AddNode(spec NodeSpec) *Node { return g.InsertNode(nil, spec) }

// InsertNode adds a node before another of the graph, or last if that is nil.
func (g *Graph) InsertNode(before *Node, spec NodeSpec) *Node {
	m := g.model
	n := &Node{id: int32(len(m.nodes)), graph: g, name: spec.Name}
	n.form = &form{op: spec.Op, domain: canonicalDomain(spec.Domain), kept: withText(nil, nodeOverload, spec.Overload)}
	m.nodes = append(m.nodes, n)
	g.link(n, before)
	n.edges, n.numInputs = make([]*Value, len(spec.Inputs), len(spec.Inputs)+max(len(spec.Outputs), 1)), int32(len(spec.Inputs))
	for i, v := range spec.Inputs {
		n.SetInput(i, v)
	}
	if len(spec.Outputs) == 0 {
		n.AddOutput(m.FreshName(spec.Op))
	}
	for _, name := range spec.Outputs {
		n.AddOutput(name)
	}
	attrs := slices.Grow([]*Attribute(nil), len(spec.Attrs))
	for _, a := range spec.Attrs {
		attrs = withAttr(attrs, a)
	}
	n.setAttrs(slices.Clip(attrs))
	return n
}

func (g *Graph) link(n, before *Node) {
	n.prev, n.next = g.last, before
	if before == nil {
		g.last = n
	} else {
		if before.graph != g || before.removed {
			panic("graph: a node is placed before one that is not in the graph")
		}
		n.prev, before.prev = before.prev, n
		g.misnumber()
	}
	if n.prev == nil {
		g.first = n
	} else {
		n.prev.next = n
	}
	n.position = int32(g.numNodes)
	g.numNodes++
}

// unlink leaves n.next, so that a loop which stands on n can go on.
func (g *Graph) unlink(n *Node) {
	if n.prev == nil {
		g.first = n.next
	} else {
		n.prev.next = n.next
	}
	if n.next == nil {
		g.last = n.prev
	} else {
		n.next.prev = n.prev
	}
	g.numNodes--
	g.misnumber()
}

// Remove takes the node and its subgraphs out of the model. Its outputs become
// undefined, so their readers must have been given other values.
func (n *Node) Remove() {
	if n.removed {
		return
	}
	n.graph.unlink(n)
	n.removed, n.graph.model.nodes[n.id] = true, nil // a replay adds and removes more nodes than a model has
	for i := range n.Inputs() {
		n.dropUse(i)
	}
	for _, v := range n.Outputs() {
		if v != nil {
			v.producer, v.dropped = nil, true
		}
	}
	for _, sub := range n.subgraphs {
		sub.dissolve()
	}
}

func (g *Graph) dissolve() {
	for n := range g.Nodes() {
		n.Remove()
	}
	for i := len(g.outputs) - 1; i >= 0; i-- {
		g.RemoveOutput(i)
	}
}

// MoveBefore places the node before another of its graph, or last if that is nil.
func (n *Node) MoveBefore(before *Node) {
	if n != before && !n.removed {
		n.graph.unlink(n)
		n.graph.link(n, before)
	}
}

// ID returns a small number that is unique among the model's nodes and
// survives Clone. A later node has a higher one.
func (n *Node) ID() int { return int(n.id) }

// Graph returns the graph that holds, or held, the node.
func (n *Node) Graph() *Graph { return n.graph }

// Removed reports whether the node has left the model. It still tells its op, attributes and inputs.
func (n *Node) Removed() bool { return n.removed }

// Next returns the node stored after this one, or nil.
func (n *Node) Next() *Node {
	next := n.next
	for next != nil && next.removed {
		next = next.next
	}
	return next
}

// Op returns the operator's or function's name.
func (n *Node) Op() string { return n.op }

// Domain returns the operator's domain, "" for ai.onnx.
func (n *Node) Domain() string { return n.domain }

// Overload returns the name that tells functions of one name apart.
func (n *Node) Overload() string { return n.kept.String(nodeOverload) }

// Is reports whether the node is one of these ai.onnx operators. It is false for nil.
func (n *Node) Is(ops ...string) bool {
	return n != nil && slices.Contains(ops, n.op) && n.domain == ""
}

// SetOp changes the operator and nothing else.
func (n *Node) SetOp(domain, op string) {
	f := n.reform()
	f.domain, f.op = canonicalDomain(domain), op
}

// Opset returns the imported version of the node's domain, or 0.
func (n *Node) Opset() int { return n.graph.Opset(n.domain) }

// Name returns the name, which may be empty or repeated; see Path.
func (n *Node) Name() string { return n.name }

// SetName renames the node.
func (n *Node) SetName(name string) { n.name = name }

// Inputs returns the inputs, with nil for an omitted one.
func (n *Node) Inputs() []*Value { return n.edges[:n.numInputs:n.numInputs] }

// Outputs returns the outputs, with nil for an omitted one.
func (n *Node) Outputs() []*Value { return slices.Clip(n.edges[n.numInputs:]) }

// Input returns input i, or nil if it is omitted or beyond the last.
func (n *Node) Input(i int) *Value { return valueAt(n.Inputs(), i) }

// Output returns output i, or nil if it is omitted or beyond the last.
func (n *Node) Output(i int) *Value { return valueAt(n.Outputs(), i) }

func valueAt(values []*Value, i int) *Value {
	if i < 0 || i >= len(values) {
		return nil
	}
	return values[i]
}

// SetInput replaces input i, adding omitted inputs before it if need be.
func (n *Node) SetInput(i int, v *Value) {
	if n.removed || v != nil && v.graph.model != n.graph.model {
		panic("graph: SetInput on a removed node, or with a value of another model")
	}
	if missing := i + 1 - int(n.numInputs); missing > 0 {
		n.edges, n.numInputs = slices.Concat(n.Inputs(), make([]*Value, missing), n.Outputs()), int32(i+1)
	}
	if old := n.edges[i]; old != nil && v != nil {
		n.renameInSharding(old.name, v.name)
	}
	n.dropUse(i)
	n.addUse(i, v)
	if v != nil {
		v.unshadow(n.graph)
	}
}

// SetInputs replaces all inputs.
func (n *Node) SetInputs(inputs ...*Value) {
	for i := range n.Inputs() {
		n.dropUse(i)
	}
	n.edges, n.numInputs = append(make([]*Value, len(inputs), len(inputs)+len(n.Outputs())), n.Outputs()...), int32(len(inputs))
	for i, v := range inputs {
		n.SetInput(i, v)
	}
}

// AddOutput appends an output, or an omitted one if name is empty.
func (n *Node) AddOutput(name string) *Value {
	var v *Value
	if name != "" {
		v = n.graph.newValue(name)
	}
	n.SetOutput(len(n.Outputs()), v)
	return v
}

// SetOutput makes the node the producer of v, a value of the same graph that
// is no input, in place of whatever defined it. So v keeps its name, readers
// and declared type. The former output i becomes undefined. A nil v omits the
// output, and shortens the list if it is the last.
func (n *Node) SetOutput(i int, v *Value) {
	if v != nil && (v.graph != n.graph || v.isInput && !n.graph.listsInitializers()) {
		panic("graph: SetOutput with an input, or a value of another graph")
	}
	if old := n.Output(i); old != nil {
		old.detach()
	}
	if v == nil && i == len(n.Outputs())-1 {
		for len(n.Outputs()) > 0 && n.edges[len(n.edges)-1] == nil {
			n.edges = n.edges[:len(n.edges)-1]
		}
		return
	}
	for len(n.Outputs()) <= i {
		n.edges = append(n.edges, nil)
	}
	if v != nil {
		v.detach()
		n.graph.RemoveInitializer(v)
		n.Outputs()[i], v.producer, v.slot = v, n, int32(i)
	}
}

// Attrs returns the attributes in stored order.
func (n *Node) Attrs() []*Attribute { return n.attrs }

// Attr returns the stored attribute of that name, or nil. Package attr fills in defaults.
func (n *Node) Attr(name string) *Attribute {
	for _, a := range n.attrs {
		if a.name == name {
			return a
		}
	}
	return nil
}

// SetAttr adds an attribute, or replaces the one of its name. The node becomes
// the owner of any graph in it, and a graph that it replaces leaves the model.
func (n *Node) SetAttr(a *Attribute) {
	n.reform()
	n.setAttrs(withAttr(slices.Clone(n.attrs), a))
}

// RemoveAttr drops the attribute of that name, if there is one.
func (n *Node) RemoveAttr(name string) {
	n.reform()
	n.setAttrs(slices.DeleteFunc(slices.Clone(n.attrs), func(a *Attribute) bool { return a.name == name }))
}

// Subgraphs returns the graphs that the node's attributes hold.
func (n *Node) Subgraphs() []*Graph { return n.subgraphs }
