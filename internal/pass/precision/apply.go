package precision

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// retype gives each value of g and its subgraphs the type that the plans ask of its source.
func (c *conversion) retype(g *graph.Graph) {
	for _, v := range slices.Collect(g.Values()) {
		switch {
		case !c.changes(v):
		case denseConstant(v) != nil:
			if c.wantedAs(v, c.To) && !c.wantedAs(v, c.was[v.ID()]) {
				c.store(v, denseConstant(v))
			} else if c.wantedAs(v, c.was[v.ID()]) {
				c.reportKept(v)
			}
		case c.gives(v):
			c.now[v.ID()] = c.To
			c.retypeAttribute(v.Producer())
		case v.IsInput() && c.convertsPort(g, c.source(v)) && v.SparseInitializer() == nil && c.misfits[v] == nil && !c.Measured.misfits(v):
			c.now[v.ID()] = c.To
			if t := v.Initializer(); t != nil {
				c.store(v, t)
			}
		case v.Initializer() != nil:
			c.report.Defaults++
			c.reportKept(v)
		default:
			c.reportKept(v)
		}
	}
	for n := range g.Nodes() {
		for _, sub := range n.Subgraphs() {
			c.retype(sub)
		}
	}
}

// denseConstant returns the dense tensor that v always holds, or nil.
func denseConstant(v *graph.Value) *graph.Tensor {
	if query.IsSparse(v) {
		return nil
	}
	return v.Constant()
}

// store converts a constant in its place.
func (c *conversion) store(v *graph.Value, t *graph.Tensor) {
	c.now[v.ID()] = c.To
	n := v.Producer()
	if n == nil {
		v.SetInitializer(c.converted(v, t))
		return
	}
	n.RemoveAttr("value_float")
	n.RemoveAttr("value_floats")
	n.SetAttr(graph.TensorAttr("value", c.converted(v, t)))
}

func (c *conversion) retypeAttribute(n *graph.Node) {
	switch name := typeAttribute(n); name {
	case "":
	case "value":
		n.SetAttr(graph.TensorAttr(name, c.converted(n.Output(0), ops.Fill(n))))
	default:
		n.SetAttr(graph.IntAttr(name, int64(c.To)))
	}
}

// connect gives each reader in g and its subgraphs the type that it takes, and corrects the declarations.
func (c *conversion) connect(g *graph.Graph) {
	values, nodes := slices.Collect(g.Values()), slices.Collect(g.Nodes())
	for _, n := range nodes {
		for i, v := range n.Inputs() {
			if !c.changes(v) || readsAnyType(n) {
				continue
			}
			if want := c.typeIf(c.takes(n, i), v); want != c.now[v.ID()] {
				c.e.SetInput(n, i, c.copyFor(n, v, want))
			}
		}
		for _, sub := range n.Subgraphs() {
			c.connect(sub)
		}
	}
	c.connectOutputs(g)
	for _, v := range values {
		if c.changes(v) {
			declare(v, c.now[v.ID()])
		}
	}
	for _, n := range slices.Backward(nodes) {
		c.dropIdleCast(n)
	}
}

// declare corrects the element type that the model states for v, if it states one.
func declare(v *graph.Value, elem tensorvalue.Type) {
	if t := v.Type(); t.Kind == graph.TensorKind && t.Elem != elem {
		t.Elem = elem
		v.SetType(t)
	}
}

// A copyKey names a value in another type, as the nodes of one graph read it.
type copyKey struct {
	value *graph.Value
	in    *graph.Graph
}

// copyFor returns v in its other type, for a reader and all that follow it in its graph.
func (c *conversion) copyFor(reader *graph.Node, v *graph.Value, to tensorvalue.Type) *graph.Value {
	key := copyKey{v, reader.Graph()}
	if made := c.copies[key]; made != nil {
		return made
	}
	var made *graph.Value
	if t := denseConstant(v); t != nil {
		made = c.e.At(reader).Tensor(c.converted(v, t))
	} else {
		made = c.e.At(reader).Cast(v, to)
		c.report.Casts++
	}
	made.Rename(c.e.Model.FreshName(v.Name() + "_" + to.String()))
	c.copies[key] = made
	return made
}

// connectOutputs ends g with a Cast wherever a value is not of the type that g gives.
func (c *conversion) connectOutputs(g *graph.Graph) {
	casts := map[*graph.Value]*graph.Value{}
	for i, v := range slices.Clone(g.Outputs()) {
		if !c.changes(v) {
			continue
		}
		want := c.typeIf(c.convertsOutput(g, i), v)
		if want == c.now[v.ID()] {
			continue
		}
		if casts[v] == nil {
			casts[v] = c.castOutput(g, v, want)
		}
		g.SetOutput(i, casts[v])
		declare(casts[v], want)
	}
}

// castOutput returns v in another type, under v's name if that is g's to give.
func (c *conversion) castOutput(g *graph.Graph, v *graph.Value, to tensorvalue.Type) *graph.Value {
	cast, name := c.e.In(g).Cast(v, to), v.Name()
	c.report.Casts++
	if v.Graph() == g && (!v.IsInput() || v.Constant() != nil) {
		v.Rename(c.e.Model.FreshName(name + "_" + c.now[v.ID()].String()))
		cast.Rename(name)
	}
	return cast
}

// dropIdleCast removes a Cast that the conversion has left with nothing to do.
func (c *conversion) dropIdleCast(n *graph.Node) {
	x, y := n.Input(0), n.Output(0)
	if !n.Is("Cast") || x == nil || y == nil || x.ID() >= len(c.now) || y.ID() >= len(c.now) || c.kept[n] {
		return
	}
	if (c.changes(x) || c.changes(y)) && c.now[x.ID()] == c.now[y.ID()] && (!y.IsOutput() || !edit.NeedsIdentity(y, x)) {
		c.e.Replace(y, x)
	}
}
