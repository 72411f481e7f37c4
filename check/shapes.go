package check

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape/constraint"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// checkShapes reports what inference finds at a node that is otherwise sound,
// and then what the operator demands beyond that.
func (c *checker) checkShapes(n *graph.Node) {
	if c.misfed[n.Graph()] {
		return
	}
	sound := !c.faulty[n.ID()]
	for _, p := range c.facts.ProblemsOf(n) {
		// One fault leads to more conflicts at the same node.
		if c.faulty[n.ID()] && p.Value == nil || !sound && p.Kind == facts.DeclaredType {
			continue
		}
		switch p.Kind {
		case facts.BadShape:
			c.report(&shapeMismatch, atNode(n), "%s; %s", p.Message, c.describeInputs(n))
		case facts.BadAttribute:
			c.reportWith(&attributeValue, atNode(n), "correct the attribute, or the constant input that stands for it", "%s", p.Message)
		case facts.DeclaredType:
			c.report(&declaredType, atNode(n), "%s", p.Message)
		case facts.DeclaredShape:
			if p.Value.IsOutput() && n.Graph() == c.model.Graph() {
				c.report(&declaredShape, atNode(n), "%s", p.Message)
			} else {
				c.report(&staleValueInfo, atNode(n), "%s", p.Message)
			}
		}
	}
	if !c.faulty[n.ID()] && c.mayRun(n.Graph()) {
		c.reportViolation(n, c.constraints.Any(n, n, c.of))
	}
}

// reportViolation does nothing for nil.
func (c *checker) reportViolation(n *graph.Node, v *constraint.Violation) {
	if report := c.laterReport(n, v); report != nil {
		report()
	}
}

// laterReport words a violation with the present facts, and returns a function that reports it, or nil.
func (c *checker) laterReport(n *graph.Node, v *constraint.Violation) func() {
	if v == nil {
		return nil
	}
	rule := [...]*Rule{
		constraint.AttributeValue: &attributeValue, constraint.ElemType: &invalidType, constraint.InputShape: &shapeMismatch,
		constraint.InputValue: &inputValue, constraint.InputCount: &inputCount, constraint.OutputCount: &outputCount,
		constraint.TypeMismatch: &typeMismatch,
	}[v.Kind]
	message := v.Message
	if v.Kind == constraint.InputShape {
		message += "; " + c.describeInputs(n)
	}
	return func() { c.reportWith(rule, atNode(n), cmp.Or(v.Remedy, rule.Remedy), "%s", message) }
}

// mayRun is false within a branch that a constant condition rules out, and a loop of no rounds.
// Exporters leave such branches, written for other shapes.
func (c *checker) mayRun(g *graph.Graph) bool {
	for ; g.Owner() != nil; g = g.Parent() {
		if owner := g.Owner(); owner.Is("If") {
			condition := c.of(owner.Input(0)).Elements
			if len(condition) == 1 && condition[0].IsInt() && g != ops.Branch(owner, !condition[0].Is(0)) {
				return false
			}
		} else if owner.Is("Loop") && (c.isZero(owner.Input(0)) || c.isZero(owner.Input(1))) {
			return false
		}
	}
	return true
}

func (c *checker) isZero(v *graph.Value) bool {
	elements := c.of(v).Elements
	return len(elements) == 1 && elements[0].Is(0)
}

func (c *checker) describeInputs(n *graph.Node) string {
	const shown = 6
	var inputs []string
	for _, v := range n.Inputs() {
		if v != nil && len(inputs) < shown {
			inputs = append(inputs, fmt.Sprintf("%q %s", v.Name(), c.of(v).Type()))
		}
	}
	return "it reads " + strings.Join(inputs, ", ")
}
