package cost

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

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
	var total sym.Tally
	read := n.Inputs()
	switch {
	case n.Is("Shape", "Size"):
		read = nil
	case (ops.IsGather(n) || n.Is("Slice")) && len(read) > 0: // reads only what it picks
		read = slices.Concat(n.Outputs(), read[1:])
	}
	for _, values := range [][]*graph.Value{read, n.Outputs()} {
		for _, v := range values {
			if v != nil {
				total.Add(Size(of(v)))
			}
		}
	}
	return total.Expr()
}

// PeakMemory returns the most bytes that activations take at once, if the nodes
// run in the model's order and each value is freed after its last use. Inputs
// and outputs count. Weights, values computed from weights or shapes alone, and
// the inner values of a function do not. If the moment of the peak depends on
// symbolic dims, the result is an upper bound.
func PeakMemory(t *facts.Table) sym.Expr {
	values := t.Model().ValueIDs()
	m := memory{table: t, lastUse: make([]*graph.Node, values), active: make([]bool, values), sizes: map[form]sym.Expr{}}
	return m.peak(t.Model().Graph())
}

type memory struct {
	table   *facts.Table
	lastUse []*graph.Node     // by value id, in the value's own graph
	active  []bool            // by value id: it is computed from the contents of an input
	sizes   map[form]sym.Expr // as a model has few shapes, and products of symbols are dear
}

// A form is all that the size of a tensor of common rank depends on.
type form struct {
	elem tensorvalue.Type
	rank int
	dims [5]sym.Expr
}

func (m *memory) isActive(v *graph.Value) bool { return v != nil && m.active[v.ID()] }

func (m *memory) size(v *graph.Value) sym.Expr {
	if !m.isActive(v) {
		return zero
	}
	f := m.table.Of(v)
	key := form{elem: f.Elem, rank: f.Rank()}
	if f.Kind != graph.TensorKind || f.IsStatic() || copy(key.dims[:], f.Dims) < len(f.Dims) {
		return Size(f)
	}
	size, known := m.sizes[key]
	if !known {
		size = Size(f)
		m.sizes[key] = size
	}
	return size
}

func (m *memory) peak(g *graph.Graph) sym.Expr {
	nodes, _ := g.Sorted()
	for _, n := range nodes {
		for _, v := range query.Reads(n) {
			if v != nil && v.Graph() == g {
				m.lastUse[v.ID()] = n
			}
		}
	}
	var live, peak sym.Tally
	for _, v := range g.Inputs() {
		m.active[v.ID()] = v.Initializer() == nil
		live.Add(m.size(v))
	}
	peak.Set(&live)
	for _, n := range nodes {
		m.run(n, &live, &peak)
	}
	return peak.Expr()
}

// run changes the bytes that are live as running n does, and raises the peak.
func (m *memory) run(n *graph.Node, live, peak *sym.Tally) {
	for _, inner := range n.Subgraphs() {
		var during sym.Tally
		during.Set(live)
		during.Add(m.peak(inner))
		peak.Raise(&during)
	}
	inputs := query.Reads(n)
	if n.Is("Shape", "Size") || !slices.ContainsFunc(inputs, m.isActive) {
		m.release(n, inputs, live)
		return
	}
	for _, v := range n.Outputs() {
		if v != nil {
			m.active[v.ID()] = true
			if live.Add(m.size(v)); m.lastUse[v.ID()] == nil {
				m.lastUse[v.ID()] = n
			}
		}
	}
	peak.Raise(live)
	m.release(n, inputs, live)
	m.release(n, n.Outputs(), live)
}

// release frees those of the values that nothing needs after n.
func (m *memory) release(n *graph.Node, values []*graph.Value, live *sym.Tally) {
	for _, v := range values {
		if v != nil && m.lastUse[v.ID()] == n && !v.IsOutput() {
			live.Sub(m.size(v))
			m.lastUse[v.ID()] = nil
		}
	}
}
