package check

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// checkSubgraphs checks that the graphs of a control-flow node fit it.
func (c *checker) checkSubgraphs(n *graph.Node) {
	if len(n.Subgraphs()) == 0 || c.faulty[n.ID()] {
		return
	}
	inputs, outputs := len(n.Inputs()), len(n.Outputs())
	switch body := n.Attr("body").Graph(); {
	case n.Is("If"):
		c.checkBranches(n)
	case body == nil:
	case n.Is("Loop"):
		c.checkLoop(n, body)
	case n.Is("SequenceMap"):
		if c.checkArity(n, "body", inputs, outputs) {
			c.checkCarried(n, n.Inputs(), body.Inputs(), nil)
		}
	case n.Is("Scan") && ops.Version(n) > 8:
		states := inputs - int(ops.Int(n, "num_scan_inputs"))
		if states < 0 || states > outputs {
			c.report(&attributeValue, atNode(n), "num_scan_inputs is %d, for %d inputs and %d outputs", inputs-states, inputs, outputs)
		} else if c.checkArity(n, "body", inputs, outputs) {
			c.checkCarried(n, n.Inputs(), body.Inputs(), body.Outputs()[:states])
		}
	}
}

// checkArity reports whether the named subgraph has the right counts. It may have further inputs with defaults.
func (c *checker) checkArity(n *graph.Node, name string, inputs, outputs int) bool {
	g := n.Attr(name).Graph()
	if g == nil {
		return false
	}
	required := 0
	for _, v := range g.Inputs() {
		if !query.HasInitializer(v) {
			required++
		}
	}
	fits := inputs >= required && inputs <= len(g.Inputs())
	if !fits {
		c.misfed[g] = true
		c.report(&subgraphSignature, atNode(n), "%s has %d inputs, but the node gives it %d", name, len(g.Inputs()), inputs)
	}
	if len(g.Outputs()) != outputs {
		c.report(&subgraphSignature, atNode(n), "%s has %d outputs, but the node needs %d", name, len(g.Outputs()), outputs)
		return false
	}
	return fits
}

func (c *checker) checkBranches(n *graph.Node) {
	thenFits := c.checkArity(n, "then_branch", 0, len(n.Outputs()))
	if !c.checkArity(n, "else_branch", 0, len(n.Outputs())) || !thenFits {
		return
	}
	others := n.Attr("else_branch").Graph().Outputs()
	for i, v := range n.Attr("then_branch").Graph().Outputs() {
		if a, b := c.typeOf(v), c.typeOf(others[i]); a.conflicts(b) {
			c.report(&subgraphSignature, atNode(n), "output %d is %s (%q) in then_branch, but %s (%q) in else_branch", i, a, v.Name(), b, others[i].Name())
		}
	}
}

func (c *checker) checkLoop(n *graph.Node, body *graph.Graph) {
	carried := n.Inputs()[2:]
	if len(n.Outputs()) < len(carried) {
		c.report(&outputCount, atNode(n), "it carries %d values, but has only %d outputs", len(carried), len(n.Outputs()))
		return
	}
	if !c.checkArity(n, "body", len(n.Inputs()), len(n.Outputs())+1) {
		return
	}
	for _, fixed := range []struct {
		role  string
		value *graph.Value
		elem  tensorvalue.Type
	}{
		{"iteration number", body.Inputs()[0], tensorvalue.Int64},
		{"incoming condition", body.Inputs()[1], tensorvalue.Bool},
		{"outgoing condition", body.Outputs()[0], tensorvalue.Bool},
	} {
		if t := c.typeInBody(fixed.value); t.known() && t.elem != fixed.elem {
			c.report(&subgraphSignature, atNode(n), "the body's %s, %q, is %s, but must be %s", fixed.role, fixed.value.Name(), t, fixed.elem)
		}
	}
	c.checkCarried(n, carried, body.Inputs()[2:], body.Outputs()[1:][:len(carried)])
}

// typeInBody gives an input the type that it is declared with, where inference gives it the node's.
func (c *checker) typeInBody(v *graph.Value) bareType {
	if v.IsInput() {
		return bare(v.Type())
	}
	return c.typeOf(v)
}

// checkCarried checks that each value keeps its element type as it enters a
// body and, for the first few, as it leaves for the next round.
func (c *checker) checkCarried(n *graph.Node, initial, inputs, outputs []*graph.Value) {
	for i, v := range initial {
		first, others := c.typeOf(v), []*graph.Value{inputs[i]}
		if i < len(outputs) {
			others = append(others, outputs[i])
		}
		for _, other := range others {
			if t := c.typeInBody(other); first.known() && t.known() && t.elem != first.elem {
				c.report(&subgraphSignature, atNode(n), "%q starts as %s, but is %s as the body's %q", v.Name(), first, t, other.Name())
				break
			}
		}
	}
}
