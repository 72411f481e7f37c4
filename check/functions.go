package check

import (
	"errors"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/limits"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

func (c *checker) checkFunctions() {
	if len(c.model.Functions()) == 0 {
		return
	}
	callees, called := map[*graph.Function][]*graph.Function{}, map[*graph.Function]bool{}
	for g := range c.model.Graphs() {
		for n := range g.Nodes() {
			if f := n.Callee(); f != nil {
				callees[g.Function()], called[f] = append(callees[g.Function()], f), true
			}
		}
	}
	for _, f := range c.model.Functions() {
		c.functionDomains[f.Domain()] = true
		at := atGraph(f.Body())
		switch {
		case !c.once("function", f.String()):
			c.report(&duplicateFunction, at, "an earlier function has the same name")
		case f.Name() == "":
			c.report(&emptyName, at, "the function has no name")
		case !called[f]:
			c.report(&unusedFunction, at, "no node calls it")
		}
		c.checkImports(at, f.Opsets())
		names := f.Attrs()
		for _, a := range f.Defaults() {
			names = append(names, a.Name())
			c.checkTensorsOf(at, a)
		}
		for i, name := range names {
			if slices.Contains(names[:i], name) {
				c.report(&duplicateAttribute, at, "the attribute %q is declared twice", name)
			}
		}
	}
	c.checkRecursion(callees)
	if _, err := limits.Expansion(c.model); err != nil && !errors.Is(err, limits.ErrRecursive) {
		c.report(&functionExpansion, atGraph(c.model.Graph()), "%v", err)
	}
}

// checkRecursion searches the calls depth first, and reports each that leads back into the current chain.
func (c *checker) checkRecursion(callees map[*graph.Function][]*graph.Function) {
	const open, done = 1, 2
	state := map[*graph.Function]int{}
	for _, root := range c.model.Functions() {
		chain := []*graph.Function{root}
		for len(chain) > 0 && state[root] != done {
			top := chain[len(chain)-1]
			state[top] = open
			if len(callees[top]) == 0 {
				state[top], chain = done, chain[:len(chain)-1]
				continue
			}
			next := callees[top][0]
			callees[top] = callees[top][1:]
			if state[next] == 0 {
				chain = append(chain, next)
			} else if state[next] == open && c.once("recursion", next.String()) {
				var names []string
				for _, f := range chain[slices.Index(chain, next):] {
					names = append(names, f.String())
				}
				c.report(&recursiveFunction, atGraph(next.Body()), "it calls itself: %s -> %s", strings.Join(names, " -> "), next)
			}
		}
	}
}

func declares(f *graph.Function, attribute string) bool {
	return slices.Contains(f.Attrs(), attribute) || query.Attribute(f.Defaults(), attribute) != nil
}

// checkFunctionOpset checks that a node in a function means the same once it is inlined.
func (c *checker) checkFunctionOpset(n *graph.Node, op *schema.Op) {
	f, outer := n.Graph().Function(), c.model.Opset(n.Domain())
	if f == nil || outer < 1 || n.Opset() < 1 || schema.Lookup(n.Domain(), n.Op(), outer) == op {
		return
	}
	if c.once("function opset", f.String(), n.Op()) {
		c.report(&functionOpset, atNode(n), "%s is not the same at the function's opset %d and the model's %d", query.OpName(n), n.Opset(), outer)
	}
}
