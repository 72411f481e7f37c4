package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// A region is connected nodes without twins, and those in their place on the other side.
type region struct {
	a, b     []*graph.Node
	position int // in the first side
}

// sets is a union-find structure.
type sets map[*vertex]*vertex

func (s sets) root(x *vertex) *vertex {
	for s[x] != nil {
		if above := s[s[x]]; above != nil {
			s[x] = above
		}
		x = s[x]
	}
	return x
}

func (s sets) unite(x, y *vertex) {
	if x.free() && y.free() {
		if x, y = s.root(x), s.root(y); x != y {
			s[x] = y
		}
	}
}

// findRegions returns them by position.
func findRegions(a, b *side) []*region {
	joined := sets{}
	for _, x := range slices.Concat(a.vertices, b.vertices) {
		joined.unite(x, x.owner)
		for slot, o := range x.operands {
			joined.unite(x, o.from)
			if x.twin != nil {
				joined.unite(o.from, x.twin.operand(slot).from)
			}
		}
	}
	var regions []*region
	byRoot := map[*vertex]*region{}
	for _, s := range []*side{a, b} {
		position := 0
		for _, x := range s.vertices {
			if s == a {
				position = x.position
			} else if x.twin != nil {
				position = x.twin.position + 1
			}
			if !x.free() || s.reported[x.node.Graph().Function()] {
				continue
			}
			r := byRoot[joined.root(x)]
			if r == nil {
				r = &region{position: position}
				byRoot[joined.root(x)], regions = r, append(regions, r)
			}
			if s == a {
				r.a = append(r.a, x.node)
			} else {
				r.b = append(r.b, x.node)
			}
		}
	}
	slices.SortStableFunc(regions, func(x, y *region) int { return cmp.Compare(x.position, y.position) })
	return regions
}

func (r *region) change() Change {
	c, a, b := Change{A: r.a, B: r.b}, outermost(r.a), outermost(r.b)
	switch {
	case len(a) == 0:
		c.Kind, c.Where, c.Message = Added, nodeText(b[0]), "added"+company(b)
	case len(b) == 0:
		c.Kind, c.Where, c.Message = Removed, nodeText(a[0]), "removed"+company(a)
	default:
		c.Kind, c.Where, c.Message = Replaced, nodeText(a[0]), opsText(a)+" replaced by "+opsText(b)
	}
	return c
}

// outermost leaves out the nodes that come and go with the owner of their subgraph.
func outermost(nodes []*graph.Node) []*graph.Node {
	listed := map[*graph.Node]bool{}
	for _, n := range nodes {
		listed[n] = true
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(n *graph.Node) bool { return listed[n.Graph().Owner()] })
}

// company says where the first of some nodes hangs, and what the others are.
func company(nodes []*graph.Node) (text string) {
	if v := nodes[0].Input(0); v != nil {
		text = fmt.Sprintf(" after %q", v.Name())
	}
	if len(nodes) > 1 {
		text += ", with " + opsText(nodes[1:])
	}
	return text
}

// opsText counts nodes by operator, as in "5 nodes (2 Add, Div, Mul, Sqrt)".
func opsText(nodes []*graph.Node) string {
	const most = 6
	if len(nodes) == 1 {
		return opText(nodes[0])
	}
	counts := map[string]int{}
	var ops []string
	for _, n := range nodes {
		op := opText(n)
		if counts[op]++; counts[op] == 1 {
			ops = append(ops, op)
		}
	}
	slices.SortStableFunc(ops, func(x, y string) int { return cmp.Compare(counts[y], counts[x]) })
	for i, op := range ops {
		if counts[op] > 1 {
			ops[i] = console.Number(counts[op]) + " " + op
		}
	}
	if len(ops) > most {
		ops = append(ops[:most], "...")
	}
	return console.Count(len(nodes), "node") + " (" + strings.Join(ops, ", ") + ")"
}
