package graph

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/base/slab"
)

// Clone returns an independent copy with the same node and value ids. Tensors
// are shared, and read from the original's files, so that must stay open. A clone needs no Close.
func (m *Model) Clone() *Model {
	copied := &Model{
		irVersion: m.irVersion, opsets: m.opsets, kept: m.kept, source: m.source, typeFuncs: m.typeFuncs,
		nodes: lists.Roomy[*Node](nil, len(m.nodes)), numValues: m.numValues,
	}
	c := &cloner{model: copied, values: make([]*Value, m.numValues), graphs: map[*Graph]*Graph{}}
	copied.graph = c.graph(m.graph)
	for _, f := range m.functions {
		function := *f
		function.body = c.graph(f.body)
		function.body.function = &function
		function.defaults = c.attributes(f.defaults)
		copied.listFunction(&function)
	}
	for _, info := range m.training {
		training := *info
		for i, g := range info.graphs {
			if g != nil {
				training.graphs[i] = c.graph(g)
			}
		}
		copied.training = append(copied.training, &training)
	}
	return copied
}

type cloner struct {
	model  *Model
	values []*Value // by id
	graphs map[*Graph]*Graph

	nodePool  slab.Of[Node]
	valuePool slab.Of[Value]
	edges     slab.Of[*Value]
	uses      slab.Of[Use]
	rares     slab.Of[rareValue]
	declared  slab.Of[declaration]
	lists     slab.Of[*declaration]
}

func (c *cloner) shell(g *Graph) *Graph {
	copied := c.graphs[g]
	if copied == nil {
		copied = &Graph{model: c.model, kept: g.kept}
		c.graphs[g] = copied
	}
	return copied
}

func (c *cloner) graph(g *Graph) *Graph {
	g.number() // a reader on another goroutine must not write positions while nodes are copied
	copied := c.shell(g)
	copied.inputs, copied.outputs, copied.undefined = c.list(g.inputs), c.list(g.outputs), c.list(g.undefined)
	copied.initializers = c.edges.Take(len(g.initializers))[:0]
	for v := range g.Initializers() {
		initializer := c.value(v)
		initializer.slot = int32(len(copied.initializers))
		copied.initializers = append(copied.initializers, initializer)
	}
	for n := range g.Nodes() {
		c.node(n, copied)
	}
	copied.inputInfo = c.declarations(g.inputInfo)
	copied.outputInfo = c.declarations(g.outputInfo)
	copied.valueInfo = c.declarations(g.valueInfo)
	return copied
}

func (c *cloner) node(n *Node, into *Graph) {
	copied := c.nodePool.One()
	*copied = *n
	copied.graph, copied.edges = into, c.edges.Take(len(n.edges))
	c.model.nodes[n.id] = copied
	into.link(copied, nil)
	for i, v := range n.edges {
		if v = c.value(v); i < int(n.numInputs) {
			copied.addUse(i, v)
		} else if v != nil {
			copied.edges[i], v.producer = v, copied
		}
	}
	if len(n.subgraphs) > 0 {
		copied.reform().subgraphs = nil
		copied.setAttrs(c.attributes(n.attrs))
	}
}

func (c *cloner) attributes(attrs []*Attribute) []*Attribute {
	attrs = slices.Clone(attrs)
	for i, a := range attrs {
		attrs[i] = a.withGraphs(c.graph)
	}
	return attrs
}

func (c *cloner) list(values []*Value) []*Value {
	copied := c.edges.Take(len(values))
	for i, v := range values {
		copied[i] = c.value(v)
	}
	return copied
}

func (c *cloner) value(v *Value) *Value {
	if v == nil {
		return nil
	}
	copied := c.values[v.id]
	if copied == nil {
		copied = c.valuePool.One()
		*copied = *v
		copied.graph, copied.producer, copied.uses = c.shell(v.graph), nil, c.uses.Take(len(v.uses))[:0]
		if v.rare != nil {
			copied.rare = c.rares.One()
			copied.rare.sparse = v.rare.sparse
			copied.rare.declarations = c.lists.Copy(v.rare.declarations) // each is replaced when its graph is copied
		}
		c.values[v.id] = copied
	}
	return copied
}

func (c *cloner) declarations(list []*declaration) []*declaration {
	copies := c.lists.Take(len(list))[:0]
	for _, d := range list {
		if d.value == nil {
			continue
		}
		copied := c.declared.One()
		*copied = *d
		copied.value = c.value(d.value)
		if i := slices.Index(copied.value.rest().declarations, d); i >= 0 {
			copied.value.rest().declarations[i] = copied
		}
		copies = append(copies, copied)
	}
	return copies
}
