package graph

// A pendingGraph holds what is known by name only, until the whole file has been read.
type pendingGraph struct {
	inputs, outputs, valueInfo []pendingDeclaration
	dense                      []*Tensor
	sparse                     []*SparseTensor
}

type pendingDeclaration struct {
	name *symbol
	*declaration
}

// A scope binds names to the values of one graph.
type scope struct {
	*decoder
	graph  *Graph
	hidden []hiddenBinding
}

type hiddenBinding struct {
	name  *symbol
	value *Value
}

func (d *decoder) resolveModel() {
	main := d.resolve(d.m.graph)
	for _, info := range d.m.training {
		for i, g := range info.graphs {
			if g != nil {
				inner := d.resolve(g)
				bindingKeyPaths[i].each(info.kept, d.markAnnotated)
				bindingValuePaths[i].each(info.kept, d.markAnnotated)
				inner.leave()
			}
		}
	}
	main.leave()
	for _, f := range d.m.functions {
		d.resolve(f.body).leave()
		for _, a := range f.defaults {
			for _, g := range a.allGraphs() {
				d.resolve(g).leave()
			}
		}
	}
}

func (d *decoder) markAnnotated(name []byte) {
	if s := d.symbols.find(name); s != nil && s.value != nil {
		s.value.annotated = true
	}
}

// resolve binds all definitions before any use, as nodes may be unsorted.
func (d *decoder) resolve(g *Graph) *scope {
	s, p := &scope{decoder: d, graph: g}, d.pending[g]
	s.defineInputs(p)
	for n := range g.Nodes() {
		for i := range n.Outputs() {
			if name := d.edgeName(n, len(n.Inputs())+i); name.name != "" {
				v := s.define(name)
				n.Outputs()[i], v.producer, v.slot = v, n, int32(i)
			}
		}
	}
	for n := range g.Nodes() {
		for i := range n.Inputs() {
			if name := d.edgeName(n, i); name.name != "" {
				n.addUse(i, s.lookUp(name))
			}
		}
		for _, sub := range n.subgraphs {
			d.resolve(sub).leave()
		}
	}
	s.attachDeclarations(p)
	if g.function == nil {
		for _, path := range annotationPaths {
			path.each(g.kept, d.markAnnotated)
		}
	}
	return s
}

func (d *decoder) edgeName(n *Node, edge int) *symbol {
	return d.symbols.at(*d.edgeNames.At(*d.firstEdge.At(n.ID()) + edge))
}

func (s *scope) defineInputs(p *pendingGraph) {
	g := s.graph
	for _, input := range p.inputs {
		v := s.define(input.name)
		v.isInput, input.value, input.listed = true, v, true
		g.inputs, g.inputInfo = append(g.inputs, v), append(g.inputInfo, input.declaration)
		if g.function == nil { // a function's inputs have their types in value_info
			v.own().declarations = []*declaration{input.declaration}
		}
	}
	for _, t := range p.dense {
		s.defineInitializer(t.name).tensor = t
	}
	for _, sparse := range p.sparse {
		name := ""
		if sparse.values != nil {
			name = sparse.values.name
		}
		s.defineInitializer(name).own().sparse = sparse
	}
}

func (s *scope) defineInitializer(name string) *Value {
	g, named := s.graph, s.named(name)
	v := named.value
	if v == nil || v.graph != g || v.hasInitializer() {
		v = s.define(named)
	}
	v.slot = int32(len(g.initializers))
	g.initializers = append(g.initializers, v)
	return v
}

func (s *scope) attachDeclarations(p *pendingGraph) {
	g := s.graph
	for _, output := range p.outputs {
		v := s.lookUp(output.name)
		output.value, output.listed = v, true
		g.outputs, g.outputInfo = append(g.outputs, v), append(g.outputInfo, output.declaration)
		v.outputCount++
		if g.function == nil && v.graph == g {
			v.own().declarations = append(v.rest().declarations, output.declaration)
		}
	}
	for _, info := range p.valueInfo {
		v := s.lookUp(info.name)
		info.value = v
		g.valueInfo = append(g.valueInfo, info.declaration)
		if v.graph == g {
			v.own().declarations = append(v.rest().declarations, info.declaration)
		}
	}
}

// define makes a value. If the graph defines the name twice, readers get the first.
func (s *scope) define(name *symbol) *Value {
	v := s.values.One()
	v.id, v.name, v.graph, v.uses = int32(s.m.numValues), name.name, s.graph, s.uses.Take(1)[:0]
	s.m.numValues++
	if name.value == nil || name.value.graph != s.graph {
		if s.graph != s.m.graph || len(s.m.functions) > 0 { // otherwise no scope follows this one
			s.hidden = append(s.hidden, hiddenBinding{name, name.value})
		}
		name.value = v
	}
	return v
}

func (s *scope) lookUp(name *symbol) *Value {
	if name.value == nil {
		s.graph.undefined = append(s.graph.undefined, s.define(name))
	}
	return name.value
}

func (s *scope) leave() {
	for _, binding := range s.hidden {
		binding.name.value = binding.value
	}
}
