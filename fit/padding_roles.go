package fit

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A role is what a value is to the padding of one dim.
type role struct {
	sources uint64 // the inputs whose elements it depends on, modulo 64
	// learned is set once weights or a curve have acted on it. A mask comes from the inputs without that.
	learned  bool
	discrete bool // it comes from integers or a comparison alone
	triangle bool // a causal mask, which depends on no input
	shifted  bool // positions that count from the dim's size
	cover    cover
}

// A cover is what a mask has done to the padded elements of a value.
type cover uint8

const (
	uncovered cover = iota
	causal          // those after each position are biased
	biased          // they are far below the others, which suits a Softmax or a maximum
	zeroed          // they suit a sum too
)

// padding looks for the first node whose results for the real elements change with the padding of one dim.
type padding struct {
	*pinnedDim
	facts  *facts.Table
	needed map[*graph.Node]bool // in the main graph
	roles  []role               // by value id

	masked  bool        // some mask has been applied
	fromEnd *graph.Node // the first that counts positions from the padded end
}

func (p *padding) of(v *graph.Value) role {
	if v == nil {
		return role{}
	}
	return p.roles[v.ID()]
}

// search returns nil if there is no such node, and otherwise says what it does.
func (p *padding) search() (*graph.Node, string) {
	m := p.facts.Model()
	for i, v := range query.RequiredInputs(m) {
		p.roles[v.ID()] = role{sources: 1 << (i % 64), discrete: !p.facts.Of(v).Elem.IsFloat()}
	}
	// With a mask, the padding can go in front.
	if n, how := p.searchIn(m.Graph()); n != nil || p.masked {
		return n, how
	}
	return p.fromEnd, "counts from its end, where the padding lies"
}

func (p *padding) searchIn(g *graph.Graph) (*graph.Node, string) {
	nodes, _ := g.Sorted() // Run has refused a cycle, or reported it
	for _, n := range nodes {
		if g.Owner() == nil && !p.needed[n] {
			continue
		}
		r := p.roleOf(n)
		switch {
		case p.mixes(n):
			return n, "mixes its elements, and no input masks them"
		case r.shifted && slices.ContainsFunc(dataInputs(n), func(v *graph.Value) bool { return p.of(v).isContent() }):
			return n, "gets positions that count from its size"
		case p.fromEnd == nil && p.countsFromEnd(n):
			p.fromEnd = n
		}
		for _, body := range n.Subgraphs() {
			for i, v := range body.Inputs() {
				p.roles[v.ID()] = p.of(n.Input(i))
			}
			if inner, how := p.searchIn(body); inner != nil {
				return inner, how
			}
			for _, v := range body.Outputs() {
				r = r.join(p.of(v))
			}
		}
		for _, v := range n.Outputs() {
			if v != nil {
				p.roles[v.ID()] = r
			}
		}
	}
	return nil, ""
}

// isContent tells the data that the model works on from masks, positions and constants.
func (r role) isContent() bool { return r.sources != 0 && (r.learned || !r.discrete) }

func (r role) join(other role) role {
	return role{
		sources: r.sources | other.sources, learned: r.learned || other.learned,
		discrete: (r.discrete || r.sources == 0) && (other.discrete || other.sources == 0),
		triangle: r.triangle || other.triangle, shifted: r.shifted || other.shifted, cover: max(r.cover, other.cover),
	}
}

// dataInputs leaves out the inputs that only give a result its shape.
func dataInputs(n *graph.Node) []*graph.Value {
	switch {
	case n.Is("Shape", "Size", "ConstantOfShape", "EyeLike", "RandomNormalLike", "RandomUniformLike"):
		return nil
	case ops.IsReshape(n), ops.IsReduce(n), n.Is("CastLike", "Expand", "Pad", "Range", "Resize", "Slice", "Split", "Tile", "Trilu"):
		return n.Inputs()[:min(1, len(n.Inputs()))]
	}
	return n.Inputs()
}

// computing returns the nodes of the main graph whose elements reach an output, and do not just size one.
func computing(m *graph.Model) map[*graph.Node]bool {
	nodes := map[*graph.Node]bool{}
	for pending := slices.Clone(m.Graph().Outputs()); len(pending) > 0; pending = pending[1:] {
		if n := pending[0].Producer(); n != nil && !nodes[n] {
			if nodes[n] = true; len(n.Subgraphs()) > 0 {
				pending = append(pending, query.Reads(n)...)
			} else {
				pending = append(pending, dataInputs(n)...)
			}
		}
	}
	return nodes
}

// moves reports whether a node only rearranges, repeats or rounds elements.
func moves(n *graph.Node) bool {
	return ops.Rearranges(n) || ops.IsQuantizer(n) || ops.IsCast(n) || n.Is("Concat", "Dropout", "DynamicQuantizeLinear", "Pad", "Trilu")
}

// roleOf returns the role of a node's outputs.
func (p *padding) roleOf(n *graph.Node) (r role) {
	for _, v := range dataInputs(n) {
		r = r.join(p.of(v))
	}
	out := p.facts.Of(n.Output(0))
	picks := ops.IsGather(n)
	plain := moves(n) || ops.IsBroadcast(n) || ops.IsReduce(n) || n.Is("Abs", "Clip", "CumSum", "Neg", "Not", "Range", "Sign") ||
		strings.HasPrefix(n.Op(), "Scatter") || picks && (p.of(n.Input(0)).sources != 0 || !out.Elem.IsFloat())
	if !plain {
		r.learned, r.triangle = r.sources != 0, false
	}
	if out.Elem == tensorvalue.Bool {
		r.discrete, r.shifted = true, false
	}
	r.triangle = r.sources == 0 && (r.triangle || p.makesTriangle(n))
	r.shifted = r.shifted || r.sources == 0 && p.makesPositions(n)
	switch {
	case n.Is("Softmax"):
		r.cover = zeroed
	case ops.IsBroadcast(n):
		r.cover = p.coverOf(n, r.cover)
	case !moves(n) && !n.Is("Abs", "Ceil", "Clip", "Exp", "Floor", "Neg", "Relu", "Round", "Sqrt", "Tanh"):
		r.cover = uncovered
	}
	return r
}

// coverOf returns what an elementwise node, whose inputs have at best the given cover, leaves of the padded elements.
func (p *padding) coverOf(n *graph.Node, had cover) cover {
	gives := biased
	if n.Is("Mul", "Where") {
		gives = zeroed
	} else if n.Is("Add", "Sub") && slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return p.of(v).cover != zeroed }) {
		had = min(had, biased)
	}
	for i, v := range n.Inputs() {
		var others role
		for j, other := range n.Inputs() {
			if j != i {
				others = others.join(p.of(other))
			}
		}
		switch r := p.of(v); {
		case !others.isContent():
		case r.triangle:
			had = max(had, causal)
		case r.sources != 0 && !r.learned && (r.discrete || r.sources&^others.sources != 0) && p.variesInside(v):
			had, p.masked = max(had, gives), true
		}
	}
	return had
}

// variesInside reports whether a value has a dynamic dim after its batch. A mask's dims often have names of their own.
func (p *padding) variesInside(v *graph.Value) bool {
	f := p.facts.Of(v)
	return !f.Ranked || slices.ContainsFunc(f.Dims, p.grows) || f.Rank() > 1 && slices.ContainsFunc(f.Dims[1:], func(d sym.Expr) bool { return !d.IsInt() })
}

// makesTriangle knows the ways in which exporters build a causal mask: from a matrix, from two ranges, and from a stored square.
func (p *padding) makesTriangle(n *graph.Node) bool {
	first := p.facts.Of(n.Input(0))
	switch {
	case ops.IsInequality(n):
		return !first.IsStatic() && !p.facts.Of(n.Input(1)).IsStatic()
	case n.Is("Slice"):
		return first.IsStatic() && first.Rank() >= 2 && first.Dim(-1) == first.Dim(-2) && first.Count() == sym.Mul(first.Dim(-1), first.Dim(-1))
	}
	return n.Is("Trilu")
}

// makesPositions reports whether a node begins to count at the dim's size.
func (p *padding) makesPositions(n *graph.Node) bool {
	isSize := func(i int) bool { return slices.ContainsFunc(p.facts.Of(n.Input(i)).Elements, p.grows) }
	switch out := p.facts.Of(n.Output(0)); {
	case out.Elements != nil: // still a shape
		return false
	case n.Is("Range"):
		return isSize(0)
	case n.Is("Gather", "Slice"):
		return isSize(1) && p.facts.Of(n.Input(0)).IsStatic() && out.Elem.IsFloat() && !p.makesTriangle(n)
	case n.Is("Add"):
		return (isSize(0) || isSize(1)) && out.Elem.IsInteger() && !out.IsStatic()
	}
	return false
}

// countsFromEnd reports whether a node picks from the dim by a place that moves with its size.
func (p *padding) countsFromEnd(n *graph.Node) bool {
	if !n.Is("Gather", "Slice") || !p.of(n.Input(0)).isContent() {
		return false
	}
	axes, places := []int64{ops.Int(n, "axis")}, p.facts.Of(n.Input(1)).Elements
	if n.Is("Slice") {
		axes, _ = ops.Axes(n, p.facts)
	}
	for i, place := range places {
		axis := int64(i)
		if len(axes) > 0 {
			axis = axes[min(i, len(axes)-1)]
		}
		if at, _ := place.Int(); (at < 0 || p.grows(place)) && p.grows(p.facts.Of(n.Input(0)).Dim(int(axis))) {
			return true
		}
	}
	return false
}
