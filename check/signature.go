package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// checkNode checks a node against its operator's schema, or the function that it calls.
func (c *checker) checkNode(n *graph.Node) {
	c.checkImport(n)
	c.checkAttributeForms(n)
	if err := n.Check(); err != nil {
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
	case newest == 0 && c.functionDomains[n.Domain()]:
		name := strings.TrimSuffix(query.OpName(n)+":"+n.Overload(), ":")
		c.reportWith(&unknownOperator, atNode(n), "correct the node's name or overload, or restore the function",
			"the model defines functions in the domain %s, but not %s", n.Domain(), name)
	case len(versions) > 0:
		remedy := fmt.Sprintf("import %s at version %d or later, converting the other nodes", query.DomainName(n.Domain()), versions[0].Since)
		c.reportWith(&unknownOperator, atNode(n), remedy, "%s came with opset %d, but opset %d is imported", n.Op(), versions[0].Since, n.Opset())
	case standard && n.Opset() <= newest:
		c.reportWith(&unknownOperator, atNode(n), c.operatorRemedy(n), "the domain %s has no operator %q", query.DomainName(n.Domain()), n.Op())
	case c.model.TypeFuncs()[query.OpName(n)] != nil: // that checks it
	case c.once("custom", query.OpName(n)):
		c.report(&customOperator, atNode(n), "%s is not known, so its nodes are not checked", query.OpName(n))
	}
}

// operatorRemedy looks for the operator in other domains, and then for a similar name.
// The search is slow, so only the first node of an operator gets it.
func (c *checker) operatorRemedy(n *graph.Node) string {
	if !c.once("remedy", query.OpName(n)) {
		return unknownOperator.Remedy
	}
	var names []string
	for op := range schema.All() {
		if op.Domain == n.Domain() {
			names = append(names, op.Name)
		} else if op.Name == n.Op() {
			return fmt.Sprintf("give the node the domain %s, which has a %s", query.DomainName(op.Domain), op.Name)
		}
	}
	if nearest := suggest.Nearest(n.Op(), slices.Compact(names)); nearest != "" {
		return "use the operator " + nearest + ", if that is meant"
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
		if p.Variadic { // the rest would say the same
			return
		}
	}
}
