package graph

// A Copier copies nodes into a graph, from the same model or another. It is
// how a function or branch is inlined, and how a part of a graph becomes a model.
type Copier struct {
	// Values maps each value that a copied node reads to the one that its copy
	// reads, or to nil to omit it. The Copier adds the values that it makes. A
	// value of the same model that is not in the map is read as it is. One of
	// another model is brought along: an initializer as such, anything else as a new input.
	Values map[*Value]*Value
	// Attr, if set, replaces each attribute that refers to a function's; nil drops it.
	Attr func(ref *Attribute) *Attribute
	// Name, if set, proposes the name of each copied value. A taken name gets a suffix.
	Name func(original string) string
}

// Node inserts a copy of n, with its subgraphs and metadata, before a node of
// into, or last if that is nil. Copy producers before their readers.
func (c *Copier) Node(into *Graph, before, n *Node) *Node {
	return (&copyJob{c, into}).node(into, before, n)
}

// Initializer adds a copy of an initializer to into.
func (c *Copier) Initializer(into *Graph, v *Value) *Value {
	copied := c.define(into, v)
	if v.rest().sparse == nil {
		copied.SetInitializer(v.tensor)
		return copied
	}
	copied.SetInitializer(v.rest().sparse.Dense())
	if into.function == nil && !into.listsInitializers() {
		copied.setInitializer(nil, v.rest().sparse)
	}
	return copied
}

// Function adds a copy of another model's function to into.
func (c *Copier) Function(into *Model, f *Function) *Function {
	copied := into.AddFunction(FunctionSpec{Domain: f.domain, Name: f.name, Overload: f.overload})
	copied.opsets, copied.body.kept = f.opsets, f.body.kept
	job := &copyJob{&Copier{}, copied.body}
	job.fill(copied.body, f.body)
	for _, a := range f.defaults {
		copied.defaults = append(copied.defaults, job.attribute(a))
	}
	return copied
}

func (c *Copier) define(into *Graph, v *Value) *Value {
	if copied := c.Values[v]; copied != nil && copied.graph == into && copied.isInput && v.isInput {
		return copied // an input that also has an initializer
	}
	name := v.name
	if c.Name != nil {
		name = c.Name(name)
	}
	copied := into.newValue(into.model.FreshName(name))
	if c.Values == nil {
		c.Values = map[*Value]*Value{}
	}
	c.Values[v] = copied
	return copied
}

// A copyJob knows the outermost graph, which receives what is brought along.
type copyJob struct {
	*Copier
	root *Graph
}

func (j *copyJob) read(v *Value) *Value {
	if copied, known := j.Values[v]; known || v == nil {
		return copied
	}
	switch {
	case v.graph.model == j.root.model:
		return v
	case v.hasInitializer() && v.Constant() != nil:
		return j.Initializer(j.root, v)
	}
	return j.input(j.root, v)
}

func (j *copyJob) input(into *Graph, v *Value) *Value {
	copied := j.define(into, v)
	into.listAsInput(copied, v.Type())
	if len(v.rest().declarations) > 0 {
		copied.rest().declarations[0].setKept(v.declared())
	}
	if v.hasInitializer() {
		j.Initializer(into, v)
	}
	return copied
}

func (j *copyJob) node(into *Graph, before, n *Node) *Node {
	spec := NodeSpec{Op: n.op, Domain: n.domain, Name: n.name, Outputs: []string{""}}
	for _, v := range n.Inputs() {
		spec.Inputs = append(spec.Inputs, j.read(v))
	}
	copied := into.InsertNode(before, spec)
	copied.kept = n.kept // no other node has its form yet
	copied.edges = append(copied.edges[:copied.numInputs], make([]*Value, len(n.Outputs()))...)
	for _, a := range n.attrs {
		if a = j.attribute(a); a != nil {
			copied.SetAttr(a)
		}
	}
	for i, v := range n.Outputs() {
		if v != nil {
			copied.SetOutput(i, j.define(into, v))
			copied.renameInSharding(v.name, copied.Output(i).name)
		}
	}
	for i, v := range n.Inputs() {
		copied.renameInSharding(v.Name(), copied.Input(i).Name())
	}
	return copied
}

func (j *copyJob) attribute(a *Attribute) *Attribute {
	if a.Ref() != "" && j.Attr != nil {
		name := a.name
		if a = j.Attr(a); a == nil {
			return nil
		}
		a = a.WithName(name)
	}
	return a.withGraphs(func(g *Graph) *Graph {
		copied := j.root.model.NewGraph("")
		copied.kept = g.kept
		j.fill(copied, g)
		return copied
	})
}

func (j *copyJob) fill(into, g *Graph) {
	for _, v := range g.inputs {
		j.input(into, v)
	}
	for v := range g.Initializers() {
		if !v.isInput {
			j.Initializer(into, v)
		}
	}
	sorted, _ := g.Sorted() // a cycle's values are read as if they were outer ones
	for _, n := range sorted {
		j.node(into, nil, n)
	}
	for i, v := range g.outputs {
		copied := j.read(v)
		if copied == nil {
			copied = into.newValue("")
		}
		into.AddOutput(copied)
		into.outputInfo[i].statement = g.outputInfo[i].statement
	}
	for _, d := range g.valueInfo {
		if copied := j.Values[d.value]; d.live() && copied != nil && copied.graph == into && len(copied.rest().declarations) == 0 {
			copied.declare().statement = d.statement
		}
	}
}
