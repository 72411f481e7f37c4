package precision

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A plan says which of a node's parameters take the new type.
type plan struct {
	all  bool // every one that can: the node is a call, or control flow
	op   *schema.Op
	vars []string // otherwise those with these type variables
}

func (p plan) takes(param *schema.Param) bool {
	return p.all || param != nil && slices.Contains(p.vars, param.TypeVar)
}

func (p plan) input(i int) bool  { return p.all || p.op != nil && p.takes(p.op.Input(i)) }
func (p plan) output(i int) bool { return p.all || p.op != nil && p.takes(p.op.Output(i)) }

// trace marks the values that vary with the elements of an input.
func (c *conversion) trace(g *graph.Graph) {
	for _, v := range g.Inputs() {
		c.varies[v.ID()] = v.Constant() == nil
	}
	for n := range g.Nodes() {
		varies := len(n.Subgraphs()) > 0 || ops.IsRandom(n) ||
			!n.Is("Shape", "Size") && slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return v != nil && c.varies[v.ID()] })
		for _, v := range n.Outputs() {
			if v != nil {
				c.varies[v.ID()] = varies
			}
		}
		for _, sub := range n.Subgraphs() {
			c.trace(sub)
		}
	}
}

// planGraph goes backwards, so that a node knows what its readers take.
func (c *conversion) planGraph(g *graph.Graph) {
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
		c.plans[n.ID()].all = true
		return ""
	case op == nil:
		return "the operator is not known"
	case !c.isTyped(n):
		return "the type of a value is not known"
	case n.Is("If", "Loop", "Scan"):
		c.plans[n.ID()].all = true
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
	case ops.IsQuantize(n) || ops.IsDequantize(n) || slices.ContainsFunc(n.Inputs(), ops.IsDequantized):
		return "it is quantized"
	case typeAttribute(n) != "" && !n.Is("Cast", "ConstantOfShape"):
		return "runtimes generate only wider numbers"
	case slices.ContainsFunc(n.Inputs(), c.overflows):
		return fmt.Sprintf("a constant would overflow %v", c.To)
	case n.Is("AffineGrid") || c.isExact(n):
		return "it computes sizes or positions"
	}
	return ""
}

// isExact reports arithmetic on shapes and constants whose result must not be
// rounded: it becomes an integer or an angle, or a reader takes it only as it is.
func (c *conversion) isExact(n *graph.Node) bool {
	y := n.Output(0)
	if y == nil || c.varies[y.ID()] {
		return false
	}
	return n.Is("Sin", "Cos", "Floor", "Ceil", "Round", "Range") || c.changes(y) && slices.ContainsFunc(y.Uses(), func(use graph.Use) bool {
		if readsAnyType(use.Node) {
			return use.Node.Is("Cast") && !c.plans[use.Node.ID()].output(0)
		}
		return !c.plans[use.Node.ID()].input(use.Index)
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

// convertsBoundary reports whether a graph's inputs and outputs take the new type.
func (c *conversion) convertsBoundary(g *graph.Graph) bool {
	if owner := g.Owner(); owner != nil {
		return c.plans[owner.ID()].all
	}
	return c.Interface || g.Function() != nil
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
	return v.IsOutput() && c.typeIf(c.convertsBoundary(v.Graph()), v) == t || slices.ContainsFunc(v.Uses(), func(use graph.Use) bool {
		if use.Node.Is("Shape", "Size") {
			return false
		}
		p := c.plans[use.Node.ID()]
		return c.typeIf(p.input(use.Index) || use.Node.Is("Cast") && p.output(0), v) == t
	})
}
