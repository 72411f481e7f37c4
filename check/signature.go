package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/schema"
)

// checkNode checks a node against its operator's schema, or the function that it calls.
func (c *checker) checkNode(n *graph.Node) {
	c.checkImport(n)
	c.checkAttributeForms(n)
	if err := n.CheckDevices(); err != nil {
		c.report(&deviceAnnotation, atNode(n), "%v", err)
	}
	if f := n.Callee(); f != nil {
		c.checkCall(n, f)
		return
	}
	op := schema.Of(n)
	switch {
	case op == nil:
		c.reportUnknown(n)
		return
	case n.Opset() < 1 && !op.Vendor: // which version is meant is anyone's guess
		c.faulty[n.ID()] = true
		return
	case n.Domain() == "" && n.Opset() > schema.NewestOpset, n.Domain() == schema.NHWC:
		return
	case op.Deprecated:
		c.reportRemoved(n, op)
	case op.Vendor && n.Domain() == "" && c.once("runtime", n.Op()):
		c.report(&runtimeOperator, atNode(n), "ONNX has no %s at opset %d", n.Op(), n.Opset())
	}
	c.checkFunctionOpset(n, op)
	c.checkCount(n, &inputCount, "input", n.Inputs(), op.Input, op.MinInputs, op.MaxInputs)
	c.checkCount(n, &outputCount, "output", n.Outputs(), op.Output, op.MinOutputs, op.MaxOutputs)
	c.checkAttributes(n, op)
	c.checkSubgraphs(n)
	if !c.misfed[n.Graph()] {
		c.checkTypes(n, op)
	}
	c.checkQuantization(n)
}

func (c *checker) reportUnknown(n *graph.Node) {
	newest, versions := schema.Newest(n.Domain()), schema.Versions(n.Domain(), n.Op())
	standard := n.Domain() == "" || strings.HasPrefix(n.Domain(), "ai.onnx.") && newest > 0
	switch {
	case n.Op() == "":
		c.report(&unknownOperator, atNode(n), "the node has no op_type")
	case c.missesOverload(n):
		c.reportWith(&unknownOperator, atNode(n), "correct the node's overload", "no function %s has the overload %q", operatorName(n), n.Overload())
	case len(versions) > 0:
		remedy := fmt.Sprintf("import %s at version %d or later, converting the other nodes", domainName(n.Domain()), versions[0].Since)
		c.reportWith(&unknownOperator, atNode(n), remedy, "%s came with opset %d, but opset %d is imported", n.Op(), versions[0].Since, n.Opset())
	case standard && n.Opset() <= newest:
		c.reportWith(&unknownOperator, atNode(n), operatorRemedy(n), "the domain %s has no operator %q", domainName(n.Domain()), n.Op())
	case c.once("custom", operatorName(n)):
		c.report(&customOperator, atNode(n), "%s is not known, so its nodes are not checked", operatorName(n))
	}
}

func (c *checker) missesOverload(n *graph.Node) bool {
	return slices.ContainsFunc(c.model.Functions(), func(f *graph.Function) bool {
		return f.Domain() == n.Domain() && f.Name() == n.Op()
	})
}

// operatorRemedy looks for the operator in other domains and letter cases.
func operatorRemedy(n *graph.Node) string {
	for op := range schema.All() {
		if strings.EqualFold(op.Name, n.Op()) {
			return fmt.Sprintf("use the operator %s of the domain %s", op.Name, domainName(op.Domain))
		}
	}
	return unknownOperator.Remedy
}

func (c *checker) reportRemoved(n *graph.Node, op *schema.Op) {
	remedy := removedOperator.Remedy
	successors := map[string]string{
		"Upsample": "Resize", "Scatter": "ScatterElements", "GroupNormalization": "the GroupNormalization of opset 21",
		"TreeEnsembleClassifier": "TreeEnsemble", "TreeEnsembleRegressor": "TreeEnsemble",
	}
	if successor, known := successors[op.Name]; known {
		remedy = "use " + successor
	}
	c.reportWith(&removedOperator, atNode(n), remedy, "%s is withdrawn from opset %d, and opset %d is imported", op.Name, op.Since, n.Opset())
}

// checkCount checks a node's inputs or its outputs.
func (c *checker) checkCount(n *graph.Node, rule *Rule, noun string, values []*graph.Value, formal func(int) *schema.Param, least, most int) {
	if len(values) > most {
		c.report(rule, atNode(n), "it has %d %ss, but %s has at most %d at opset %d", len(values), noun, n.Op(), most, n.Opset())
		return
	}
	for i := range max(least, len(values)) {
		p := formal(i)
		// Runtimes let a node leave out some of many outputs, as Loop's and Split's.
		if p == nil || i < len(values) && (values[i] != nil || p.Optional || p.Variadic && rule == &outputCount) {
			continue
		}
		if i >= len(values) && p.Optional {
			c.report(rule, atNode(n), "it has %d %ss, but %s needs %d at opset %d", len(values), noun, n.Op(), least, n.Opset())
			return
		}
		c.report(rule, atNode(n), "it lacks %s %d (%s), which %s needs at opset %d", noun, i, p.Name, n.Op(), n.Opset())
	}
}
