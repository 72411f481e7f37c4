package check

import (
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/facts"
	"github.com/onnxtool/onnxtool/internal/ops"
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
		c.checkConstraints(n)
	}
}

// mayRun is false within a branch that a constant condition rules out.
// Exporters leave such branches, written for other shapes.
func (c *checker) mayRun(g *graph.Graph) bool {
	for ; g.Owner() != nil; g = g.Parent() {
		if owner := g.Owner(); owner.Is("If") {
			condition := c.of(owner.Input(0)).Elements
			if len(condition) == 1 && condition[0].IsInt() && g != ops.Branch(owner, !condition[0].Is(0)) {
				return false
			}
		}
	}
	return true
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
