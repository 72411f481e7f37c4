package precision

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A plan says which of a node's parameters take the new type.
type plan struct {
	ports bool // those whose ports do: the node is a call, or control flow
	op    *schema.Op
	vars  []string // otherwise those with these type variables
}

func (p plan) covers(param *schema.Param) bool {
	return param != nil && slices.Contains(p.vars, param.TypeVar)
}

// takes and gives report whether an input of a node, and a node's result, are to have the new type.
func (c *conversion) takes(n *graph.Node, i int) bool {
	p := c.plans[n.ID()]
	return p.ports && c.entering(n, i).converts() || p.op != nil && p.covers(p.op.Input(i))
}

func (c *conversion) gives(v *graph.Value) bool {
	if v == nil || v.Producer() == nil {
		return false
	}
	p := c.plans[v.Producer().ID()]
	return p.ports && c.source(v).converts() || p.op != nil && p.covers(p.op.Output(v.Index()))
}

// planGraph goes backwards, so that a node knows what its readers take.
func (c *conversion) planGraph(g *graph.Graph) {
	for i, v := range g.Outputs() {
		if c.changes(v) {
			c.givenAs[v] = append(c.givenAs[v], c.typeIf(c.convertsOutput(g, i), v))
		}
	}
	for _, n := range slices.Backward(slices.Collect(g.Nodes())) {
		if !n.Is("Constant") && (slices.ContainsFunc(n.Inputs(), c.changes) || slices.ContainsFunc(n.Outputs(), c.changes)) || len(n.Subgraphs()) > 0 {
			if reason := c.planNode(n); reason != "" {
				c.report.Kept = append(c.report.Kept, Kept{n, reason})
			}
		}
		for _, sub := range n.Subgraphs() {
			c.planGraph(sub)
		}
	}
}

// planNode returns why the node stays as it is, or "" if there is nothing to tell.
func (c *conversion) planNode(n *graph.Node) string {
	op := schema.Of(n)
	switch {
	case c.kept[n]:
		return "as asked"
	case n.Callee() != nil:
		c.plans[n.ID()].ports = true
		return ""
	case op == nil:
		return "the operator is not known"
	case !c.isTyped(n):
		return "the type of a value is not known"
	case ops.IsControlFlow(n):
		c.plans[n.ID()].ports = true
		return ""
	case readsAnyType(n) && !slices.ContainsFunc(n.Outputs(), c.changes):
		return ""
	}
	if reason := c.reasonToKeep(n); reason != "" {
		return reason
	}
	p := plan{op: op, vars: c.freeVariables(n, op)}
	if len(p.vars) == 0 {
		return fmt.Sprintf("it takes no %v at opset %d", c.To, n.Opset())
	}
	if !n.Is("Cast") || c.wantedAs(n.Output(0), c.To) { // a Cast need not round what all its readers widen again
		c.plans[n.ID()] = p
		c.report.Nodes++
	}
	return ""
}

// readsAnyType reports a node that takes its input as it comes.
func readsAnyType(n *graph.Node) bool { return n.Is("Cast", "Shape", "Size") }

func (c *conversion) isTyped(n *graph.Node) bool {
	values := slices.Concat(n.Inputs(), n.Outputs())
	for _, g := range n.Subgraphs() {
		values = slices.Concat(values, g.Inputs(), g.Outputs())
	}
	return !slices.ContainsFunc(values, func(v *graph.Value) bool {
		return v != nil && !c.was[v.ID()].Valid() && !c.isContainer(v) && v.IsUsed()
	})
}

func (c *conversion) isContainer(v *graph.Value) bool { return c.e.Facts.Of(v).Kind > graph.TensorKind }

func (c *conversion) reasonToKeep(n *graph.Node) string {
	switch {
	case slices.ContainsFunc(n.Inputs(), c.isContainer) || slices.ContainsFunc(n.Outputs(), c.isContainer) || len(n.Subgraphs()) > 0:
		return "sequences, maps and optionals keep their type"
	case n.Is("BitCast"):
		return "it depends on the bits"
	case n.Attr(typeAttribute(n)) != nil && n.Attr(typeAttribute(n)).Ref() != "":
		return "the function's caller gives its type"
	case !c.narrows():
		return ""
	case ops.IsQuantizer(n) || slices.ContainsFunc(n.Inputs(), ops.IsDequantized):
		return "it is quantized"
	case typeAttribute(n) != "" && !n.Is("Cast", "ConstantOfShape"):
		return "runtimes generate only wider numbers"
	case c.Measured.Kept[n] != "":
		return c.Measured.Kept[n]
	case c.pins[n.ID()].reason != "":
		return c.pins[n.ID()].reason
	case c.To == tensorvalue.Float16 && c.failsInHalves(n):
		return "ONNX Runtime's CPU provider cannot run this form in float16"
	case c.isExact(n):
		return "it prepares a constant for a node that is left"
	}
	return ""
}

// isExact reports arithmetic on shapes and constants whose result a reader takes only as it is.
func (c *conversion) isExact(n *graph.Node) bool {
	y := n.Output(0)
	return c.changes(y) && !c.of(y).has(varies) && slices.ContainsFunc(y.Uses(), func(use graph.Use) bool {
		if readsAnyType(use.Node) {
			return use.Node.Is("Cast") && !c.gives(use.Node.Output(0))
		}
		return !c.takes(use.Node, use.Index)
	})
}

// freeVariables lists the node's type variables that can take the new type.
// That of an output must follow an input or an attribute.
func (c *conversion) freeVariables(n *graph.Node, op *schema.Op) (vars []string) {
	add := func(v *graph.Value, p *schema.Param) {
		if c.changes(v) && p != nil && p.TypeVar != "" && p.Types.Tensor.Has(c.To) && !slices.Contains(vars, p.TypeVar) {
			vars = append(vars, p.TypeVar)
		}
	}
	for i, v := range n.Inputs() {
		if coordinates := n.Is("Resize") && i > 0; !readsAnyType(n) && (!coordinates || !c.narrows()) {
			add(v, op.Input(i))
		}
	}
	if typeAttribute(n) != "" {
		add(n.Output(0), op.Output(0))
	}
	return vars
}

// typeAttribute names the attribute that sets the type of a node's result, if there is one.
func typeAttribute(n *graph.Node) string {
	switch {
	case n.Is("Cast"):
		return "to"
	case n.Is("ConstantOfShape"):
		return "value"
	case n.Is("Bernoulli", "EyeLike", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"):
		return "dtype"
	case n.Is("BlackmanWindow", "HammingWindow", "HannWindow", "MelWeightMatrix"):
		return "output_datatype"
	case n.Is("DequantizeLinear") && ops.Version(n) >= 23:
		return "output_dtype"
	}
	return ""
}

// convertsPort reports whether an input or output of a graph takes the new type. Those of the model have no port.
func (c *conversion) convertsPort(g *graph.Graph, p *port) bool {
	if owner := g.Owner(); owner != nil {
		return c.plans[owner.ID()].ports && p.converts()
	}
	return (c.Interface || g.Function() != nil) && p.converts()
}

// convertsOutput leaves a result of the model that may not fit.
func (c *conversion) convertsOutput(g *graph.Graph, i int) bool {
	return c.convertsPort(g, c.leaving(g, i)) && !c.of(g.Outputs()[i]).has(outOfRange) && !c.Measured.misfits(g.Outputs()[i])
}

// typeIf returns the new type if v is one to take it and converts is true, and otherwise v's own.
func (c *conversion) typeIf(converts bool, v *graph.Value) tensorvalue.Type {
	if converts && c.changes(v) {
		return c.To
	}
	return c.was[v.ID()]
}

// wantedAs reports whether any reader, or the graph as its output, takes v in that type.
func (c *conversion) wantedAs(v *graph.Value, t tensorvalue.Type) bool {
	return slices.Contains(c.givenAs[v], t) || slices.ContainsFunc(v.Uses(), func(use graph.Use) bool {
		n := use.Node
		return !n.Is("Shape", "Size") && c.typeIf(c.takes(n, use.Index) || n.Is("Cast") && c.gives(n.Output(0)), v) == t
	})
}
