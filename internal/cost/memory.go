package cost

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/facts"
	"github.com/onnxtool/onnxtool/internal/shape"
	"github.com/onnxtool/onnxtool/internal/sym"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxCandidates bounds the moments of a run of which any may be the peak, depending on the dims.
const maxCandidates = 16

// Size returns the bytes that a value takes. Strings and maps count as nothing.
func Size(f *shape.Fact) sym.Expr {
	switch {
	case f.Kind == graph.MapKind || f.Elem == tensorvalue.String:
		return zero
	case f.Kind == graph.OptionalKind:
		return Size(f.Inside().Item)
	case f.Kind == graph.SequenceKind && f.Inside().Items == nil:
		if item := Size(f.Inside().Item); !item.Is(0) {
			return sym.Mul(item, f.Inside().Length)
		}
		return zero
	case f.Kind == graph.SequenceKind:
		total := zero
		for _, item := range f.Items {
			total = sym.Add(total, Size(item))
		}
		return total
	case !f.Elem.Valid():
		return sym.Expr{}
	case f.Elem.Bits()%8 == 0:
		return sym.Mul(f.Count(), sym.Int(int64(f.Elem.Bits()/8)))
	}
	return sym.CeilDiv(sym.Mul(f.Count(), sym.Int(int64(f.Elem.Bits()))), sym.Int(8))
}

// traffic returns the bytes that a node reads and writes.
func traffic(n *graph.Node, of lookup) sym.Expr {
	if n.Is("Constant") || len(n.Subgraphs()) > 0 {
		return zero
	}
	total, inputs := zero, n.Inputs()
	for _, v := range n.Outputs() {
		if v != nil {
			total = sym.Add(total, Size(of(v)))
		}
	}
	switch {
	case n.Is("Shape", "Size"):
		return total
	case n.Is("Gather", "GatherElements", "GatherND", "Slice") && len(inputs) > 0: // reads only what it picks
		total, inputs = sym.Add(total, total), inputs[1:]
	}
	for _, v := range inputs {
		if v != nil {
			total = sym.Add(total, Size(of(v)))
		}
	}
	return total
}

// PeakMemory returns the most bytes that activations take at once, if the nodes
// run in the model's order and each value is freed after its last use. Inputs
// and outputs count. Weights, values computed from weights or shapes alone, and
// the inner values of a function do not.
func PeakMemory(t *facts.Table) sym.Expr {
	m := memory{table: t, lastUse: make([]*graph.Node, t.Model().ValueIDs()), active: make([]bool, t.Model().ValueIDs())}
	return m.peak(t.Model().Graph())
}

type memory struct {
	table   *facts.Table
	lastUse []*graph.Node // by value id, in the value's own graph
	active  []bool        // by value id: it is computed from the contents of an input
}

func reads(n *graph.Node) []*graph.Value {
	if len(n.Subgraphs()) == 0 {
		return n.Inputs()
	}
	return slices.Concat(n.Inputs(), n.Captures())
}

func (m *memory) size(v *graph.Value) sym.Expr {
	if v == nil || !m.active[v.ID()] {
		return zero
	}
	return Size(m.table.Of(v))
}

func (m *memory) peak(g *graph.Graph) sym.Expr {
	nodes, _ := g.Sorted()
	for _, n := range nodes {
		for _, v := range reads(n) {
			if v != nil && v.Graph() == g {
				m.lastUse[v.ID()] = n
			}
		}
	}
	live := zero
	for _, v := range g.Inputs() {
		m.active[v.ID()] = v.Initializer() == nil
		live = sym.Add(live, m.size(v))
	}
	candidates := []sym.Expr{live}
	for _, n := range nodes {
		var highest sym.Expr
		highest, live = m.run(n, live)
		if candidates = keepHighest(candidates, highest); candidates == nil {
			return sym.Expr{}
		}
	}
	peak := candidates[0]
	for _, c := range candidates[1:] {
		peak = sym.Max(peak, c)
	}
	return peak
}

// run returns the bytes that are live while n runs, and after it.
func (m *memory) run(n *graph.Node, before sym.Expr) (during, after sym.Expr) {
	inputs := reads(n)
	active := !n.Is("Shape", "Size") && slices.ContainsFunc(inputs, func(v *graph.Value) bool { return v != nil && m.active[v.ID()] })
	during, after = before, before
	for _, v := range n.Outputs() {
		if v == nil {
			continue
		}
		m.active[v.ID()] = active
		size := m.size(v)
		if during = sym.Add(during, size); v.IsOutput() || m.lastUse[v.ID()] != nil {
			after = sym.Add(after, size)
		}
	}
	for _, inner := range n.Subgraphs() {
		during = sym.Max(during, sym.Add(before, m.peak(inner)))
	}
	for _, v := range inputs {
		if v != nil && m.lastUse[v.ID()] == n && !v.IsOutput() {
			after, m.lastUse[v.ID()] = sym.Sub(after, m.size(v)), nil
		}
	}
	return during, after
}

// keepHighest adds e to the candidates, and drops those that cannot be the
// highest. It returns nil if the highest cannot be known.
func keepHighest(candidates []sym.Expr, e sym.Expr) []sym.Expr {
	if !e.Known() {
		return nil
	}
	if slices.ContainsFunc(candidates, func(c sym.Expr) bool { return sym.AtMostWhenPositive(e, c) }) {
		return candidates
	}
	candidates = slices.DeleteFunc(candidates, func(c sym.Expr) bool { return sym.AtMostWhenPositive(c, e) })
	if len(candidates) == maxCandidates {
		return nil
	}
	return append(candidates, e)
}
