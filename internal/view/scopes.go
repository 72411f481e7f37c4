package view

import (
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/summary"
)

// The kinds of group.
const (
	scopeGroup     = "scope"
	ownerGroup     = "owner" // a node with the graphs that it runs
	branchGroup    = "branch"
	partitionGroup = "partition"
	restGroup      = "rest" // what lies between partitions
	runGroup       = "run"  // consecutive cells, gathered only because they are many
)

// A step is one level of the way from the whole picture down to a cell.
type step struct {
	kind, title string
	id          int // tells steps of one title apart
}

// A pathFinder returns the step at a depth of the way to a cell, which has no kind once it is there.
type pathFinder func(c *cell, depth int) step

// scopeOf returns a node's modules, with a bare number joined to its list as in
// "layers.3". It reports false if the node's name says nothing of them.
func scopeOf(n *graph.Node) (scope []string, named bool) {
	const deepest = 16
	for _, part := range summary.Scope(n) {
		if len(scope) > 0 && strings.Trim(part, "0123456789") == "" {
			scope[len(scope)-1] += "." + part
		} else if len(scope) < deepest {
			scope = append(scope, part)
		}
	}
	return scope, len(scope) > 0 || strings.Contains(n.Name(), "/")
}

// inheritScopes puts a cell with no scope of its own into the one that its
// neighbours share, which it would otherwise cut in two. A few inputs and
// outputs stay outside, but a language model's cache goes to its layers.
func (p *Picture) inheritScopes() {
	const fewPorts = 12
	g := p.model.Graph()
	manyPorts := len(g.Outputs())+len(slices.DeleteFunc(slices.Clone(g.Inputs()), p.isConstant)) > fewPorts
	after := make([][]string, len(p.cells))
	for _, c := range slices.Backward(p.cells) {
		if c.kind != nodeCell && (c.within != nil || !manyPorts) {
			c.named = true
		}
		if after[c.index] = c.scope; !c.named {
			after[c.index] = sharedScope(c.readers(), func(c *cell) []string { return after[c.index] })
		}
	}
	for _, c := range p.cells {
		if c.named {
			continue
		}
		before := sharedScope(c.sources(), func(c *cell) []string { return c.scope })
		switch {
		case len(c.inputs) == 0:
			c.scope = after[c.index]
		case len(c.outputs) == 0:
			c.scope = before
		default:
			c.scope = commonPrefix(before, after[c.index])
		}
	}
}

func sharedScope(cells []*cell, scope func(*cell) []string) (shared []string) {
	for i, c := range cells {
		if i == 0 {
			shared = scope(c)
		}
		shared = commonPrefix(shared, scope(c))
	}
	return shared
}

func commonPrefix(a, b []string) []string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// scopePaths returns the way to each cell by module, subgraph and function.
func (p *Picture) scopePaths() pathFinder {
	owners := map[*cell]bool{}
	for _, c := range p.cells {
		if c.within != nil {
			owners[c.within.owner] = true
		}
	}
	paths, toNest := make([][]step, len(p.cells)), map[*nest][]step{}
	for _, c := range slices.Backward(p.cells) { // an owner follows its bodies
		var path []step
		scope := c.scope
		if in := c.within; in != nil {
			if toNest[in] == nil {
				if toNest[in] = paths[in.owner.index]; in.Attribute != "" {
					toNest[in] = slices.Concat(toNest[in], []step{{kind: branchGroup, title: in.Attribute}})
				}
			}
			path, scope = slices.Clip(toNest[in]), scope[len(commonPrefix(scope, in.owner.scope)):]
		}
		for _, name := range scope {
			path = append(path, step{kind: scopeGroup, title: name})
		}
		if owners[c] {
			path = append(path, step{ownerGroup, c.node.Op(), c.index})
		}
		paths[c.index] = path
	}
	return func(c *cell, depth int) step {
		if path := paths[c.index]; depth < len(path) {
			return path[depth]
		}
		return step{}
	}
}

// partitionPaths is like scopePaths, with each cell's partition first.
func (p *Picture) partitionPaths(o *Overlay) pathFinder {
	numbers := p.partitionNumbers(o)
	byScope, firsts := p.scopePaths(), make([]step, len(p.cells))
	for _, c := range slices.Backward(p.cells) {
		if c.within != nil {
			numbers[c.index] = numbers[c.within.owner.index]
		}
		if n := numbers[c.index]; n > 0 {
			firsts[c.index] = step{kind: partitionGroup, title: "Partition " + strconv.Itoa(n)}
		} else if c.kind == nodeCell || c.within != nil || len(c.scope) > 0 {
			firsts[c.index] = step{kind: restGroup, title: o.Legend[OnCPU]}
		}
	}
	return func(c *cell, depth int) step {
		switch first := firsts[c.index]; {
		case first.kind == "":
			return byScope(c, depth)
		case depth == 0:
			return first
		}
		return byScope(c, depth-1)
	}
}

// partitionNumbers puts a removed node with its readers if they agree, and otherwise with its source.
func (p *Picture) partitionNumbers(o *Overlay) []int {
	const undecided = -1
	numbers := make([]int, len(p.cells))
	for _, c := range slices.Backward(p.cells) {
		mark := o.Marks[c.marked]
		if numbers[c.index] = mark.Partition; mark.Class != Removed {
			continue
		}
		numbers[c.index] = undecided
		readers := c.readers()
		if len(readers) > 0 && !slices.ContainsFunc(readers, func(r *cell) bool { return numbers[r.index] != numbers[readers[0].index] }) {
			numbers[c.index] = numbers[readers[0].index]
		}
	}
	for _, c := range p.cells {
		if numbers[c.index] == undecided && len(c.inputs) > 0 {
			numbers[c.index] = numbers[c.inputs[0].from.index]
		}
	}
	return numbers
}
