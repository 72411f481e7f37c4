package check

import (
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/attr"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/shape/constraint"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// checkCall checks a node against the function that it calls.
func (c *checker) checkCall(n *graph.Node, f *graph.Function) {
	body := f.Body()
	if len(n.Inputs()) > len(body.Inputs()) {
		c.report(&inputCount, atNode(n), "it has %d inputs, but function %s takes %d", len(n.Inputs()), f, len(body.Inputs()))
	}
	if len(n.Outputs()) > len(body.Outputs()) {
		c.report(&outputCount, atNode(n), "it has %d outputs, but function %s gives %d", len(n.Outputs()), f, len(body.Outputs()))
	}
	for i, formal := range body.Inputs() {
		if n.Input(i) == nil && slices.ContainsFunc(formal.Uses(), isRequired) {
			c.report(&inputCount, atNode(n), "it omits input %d (%s), which function %s needs", i, formal.Name(), f)
		}
	}
	if len(f.Attrs())+len(f.Defaults()) == 0 {
		return
	}
	for inner := range body.AllNodes() {
		for _, ref := range inner.Attrs() {
			if ref.Ref() != "" && declares(f, ref.Ref()) {
				c.checkArgument(n, inner, ref)
			}
		}
	}
}

func isRequired(use graph.Use) bool {
	op := schema.Of(use.Node)
	return op != nil && op.Input(use.Index) != nil && !op.Input(use.Index).Optional
}

// checkArgument checks what a call supplies for an attribute of the node inner, in the function.
func (c *checker) checkArgument(call, inner *graph.Node, ref *graph.Attribute) {
	given := attr.Lookup(call, ref.Ref())
	switch formal := schema.Of(inner).Attribute(ref.Name()); {
	case formal == nil:
	case given == nil && (formal.Required || inner.Is("Constant")):
		c.report(&missingAttribute, atNode(call), "it lacks the attribute %q, which %s needs", ref.Ref(), describeNode(inner))
	case given != nil && given.Kind() != formal.Kind:
		c.report(&attributeKind, atNode(call), "attribute %q is %v, but %s needs %v", ref.Ref(), given.Kind(), describeNode(inner), formal.Kind)
	}
}

// checkCalls runs after the functions have been checked on their own.
func (c *checker) checkCalls(g *graph.Graph) {
	if g.Function() != nil || len(c.model.Functions()) == 0 {
		return
	}
	for n := range g.Nodes() {
		if n.Callee() != nil && !c.faulty[n.ID()] {
			c.checkInstance(n)
		}
	}
}

// checkInstance checks the nodes of a function with the types, attributes and
// constants that one call gives them. What it finds is reported at the call.
func (c *checker) checkInstance(call *graph.Node) {
	// A node is visited before the nested call that runs it, which may turn out to be in a branch that is never taken.
	// And in a loop only its last visit holds. So its violation waits, by function and node id, as a report to be made.
	waiting := map[*graph.Function]map[int]func(){}
	takeFirst := func(f *graph.Function) func() {
		reports := waiting[f]
		if delete(waiting, f); len(reports) == 0 {
			return nil
		}
		return reports[slices.Min(slices.Collect(maps.Keys(reports)))]
	}
	c.call = call
	c.facts.VisitCall(call, func(n, resolved *graph.Node, of func(*graph.Value) *shape.Fact) {
		c.of = of
		report, within := takeFirst(n.Callee()), n.Graph().Function()
		if op := schema.Of(n); op != nil && n.Callee() == nil && !c.faulty[n.ID()] && !c.faulty[call.ID()] {
			c.checkResolved(n, resolved, op)
			report = c.laterReport(n, c.constraints.Any(n, resolved, of))
		}
		if delete(waiting[within], n.ID()); report != nil && c.mayRun(n.Graph()) {
			if waiting[within] == nil {
				waiting[within] = map[int]func(){}
			}
			waiting[within][n.ID()] = report
		}
	})
	c.of = c.facts.Of
	if report := takeFirst(call.Callee()); report != nil && !c.faulty[call.ID()] && c.mayRun(call.Graph()) {
		report()
	}
	c.call = nil
}

// checkResolved checks a node's signature, which must hold whether or not it runs.
func (c *checker) checkResolved(n, resolved *graph.Node, op *schema.Op) {
	c.checkTypes(n, op)
	if resolved == n {
		return
	}
	c.checkCount(n, &inputCount, "input", resolved.Inputs(), op.Input, op.MinInputs, op.MaxInputs)
	for _, ref := range n.Attrs() {
		switch a, formal := resolved.Attr(ref.Name()), op.Attribute(ref.Name()); {
		case ref.Ref() == "" || formal == nil:
		case a == nil && formal.Required && formal.Kind != graph.AttrGraph:
			c.report(&missingAttribute, atNode(n), "it lacks the attribute %q (%v)", formal.Name, formal.Kind)
		case a == nil:
		case a.Kind() != formal.Kind: // it was passed on through another function
			c.report(&attributeKind, atNode(n), "attribute %q is %v, but must be %v", a.Name(), a.Kind(), formal.Kind)
		default:
			c.reportViolation(n, constraint.Attribute(n, op, a))
		}
	}
}
