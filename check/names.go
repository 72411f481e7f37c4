package check

import "github.com/onnxtool/onnxtool/graph"

// A scope holds the names that a graph has defined so far.
type scope struct {
	values map[string]*graph.Value
	outer  *scope
}

func (s *scope) find(name string) *graph.Value {
	for ; s != nil; s = s.outer {
		if v := s.values[name]; v != nil {
			return v
		}
	}
	return nil
}

// checkNames checks that each name in g and its subgraphs is defined, and only once.
func (c *checker) checkNames(g *graph.Graph, outer *scope) {
	s := &scope{make(map[string]*graph.Value, g.NumNodes()), outer}
	for _, v := range g.Inputs() {
		c.define(s, v)
	}
	for v := range g.Initializers() {
		c.define(s, v)
	}
	named := make(map[string]*graph.Node, g.NumNodes())
	for n := range g.Nodes() {
		if first := named[n.Name()]; first != nil && n.Name() != "" && g.Function() == nil {
			c.report(&duplicateNodeName, atNode(n), "%s has the same name, so ONNX Runtime will not load the model", first.Path())
		} else {
			named[n.Name()] = n
		}
		for i, v := range n.Inputs() {
			if v != nil && !v.IsDefined() {
				c.report(&undefinedValue, atNode(n), "input %d, %q, is defined by no input, initializer or node", i, v.Name())
			}
		}
		for _, sub := range n.Subgraphs() {
			c.checkNames(sub, s)
		}
		for _, v := range n.Outputs() {
			if v != nil {
				c.define(s, v)
			}
		}
	}
	c.checkOutputsDefined(g)
}

func (c *checker) define(s *scope, v *graph.Value) {
	first := s.find(v.Name())
	switch {
	case first == v: // an input with its initializer
	case v.Name() == "":
		c.report(&emptyName, atGraph(v.Graph()), "an input or initializer has no name")
	case first == nil:
	case v.Producer() != nil:
		c.report(&duplicateValue, atNode(v.Producer()), "%q is already defined by %s", v.Name(), definer(first))
	case first.Graph() == v.Graph():
		c.report(&duplicateValue, atValue(v), "%q is already defined by %s", v.Name(), definer(first))
	default:
		c.report(&shadowedName, atValue(v), "it hides the value that %s defines", definer(first))
	}
	s.values[v.Name()] = v
}

func definer(v *graph.Value) string {
	if n := v.Producer(); n != nil {
		return describeNode(n)
	}
	return atValue(v).String()
}

func (c *checker) checkOutputsDefined(g *graph.Graph) {
	for i, v := range g.Outputs() {
		switch {
		case v.Name() == "":
			c.report(&emptyName, atGraph(g), "output %d has no name", i)
		case !v.IsDefined():
			c.report(&undefinedOutput, atValue(v), "no input, initializer or node provides %q", v.Name())
		case v.Graph() != g && g.Owner() != nil:
			c.report(&outerOutput, atGraph(g), "output %d is %q, which %s defines", i, v.Name(), definer(v))
		}
	}
}
