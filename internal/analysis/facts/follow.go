package facts

import (
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// Follow gives what Infer gives for m and options without sizes. But it infers only the nodes that differ from those of the table's
// model, and those whose operands then have other facts. The more ids the models share, as clones do, the less there is to do.
// The table must be as it was inferred, and its model as it was then.
func (t *Table) Follow(m *graph.Model) *Table { return infer(m, t.options, nil, t.facts, t) }

// canLead reports whether a node and the facts of its operands mean the same in both tables. The receiver may be nil.
func (t *Table) canLead(next *Table) bool {
	return t != nil && !t.tooCostly && !t.cyclic && maps.Equal(t.dims, next.dims) && t.model.IRVersion() == next.model.IRVersion() &&
		slices.Equal(t.model.Opsets(), next.model.Opsets()) && len(t.model.TypeFuncs())+len(next.model.TypeFuncs()) == 0
}

// follow is graph for the main graph, given an earlier table that can lead.
func (w *walker) follow(earlier *Table) {
	t := w.table
	for _, v := range t.model.Graph().Inputs() {
		t.adopt(v, earlier)
	}
	kept := make([]bool, t.model.NodeIDs())
	for _, n := range w.sorted(t.model.Graph()) {
		if kept[n.ID()] = t.canInherit(n, earlier); kept[n.ID()] {
			w.steps--
		} else {
			w.node(n)
		}
		for _, v := range n.Outputs() {
			if v != nil && kept[n.ID()] {
				store(&t.facts, v, load(earlier.facts, v))
			} else if v != nil {
				t.adopt(v, earlier)
			}
		}
	}
	for name, s := range earlier.symbols {
		if s.kind != InputDim && s.node >= 0 && s.node < len(kept) && kept[s.node] {
			t.symbols[name] = s
		}
	}
}

func (t *Table) canInherit(n *graph.Node, earlier *Table) bool {
	old := earlier.model.NodeByID(n.ID())
	return query.Unchanged(old, n) && old.Graph() == earlier.model.Graph() && n.Callee() == nil && old.Callee() == nil &&
		len(earlier.problems[n.ID()]) == 0 &&
		!slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return v != nil && t.Of(v) != load(earlier.facts, v) })
}

// adopt takes the earlier fact of v if it says the same, which ends the spread of a change.
func (t *Table) adopt(v *graph.Value, earlier *Table) {
	if old, f := load(earlier.facts, v), load(t.facts, v); old != nil && f != nil && shape.Interchangeable(old, f) {
		store(&t.facts, v, old)
	}
}
