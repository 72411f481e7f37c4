package dynamic

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// A tie lists axes of a node's inputs that must have one length, or with broadcasts the length 1.
type tie struct {
	node       *graph.Node
	members    []member
	broadcasts bool
}

type member struct{ slot, axis int }

func (t tie) dims(table *facts.Table) (dims []sym.Expr) {
	for _, m := range t.members {
		dims = append(dims, table.Of(t.node.Input(m.slot)).Dim(m.axis))
	}
	return dims
}

// tiesOf returns the ties of the operators in which a constant is likely to meet a freed dim.
func tiesOf(table *facts.Table, n *graph.Node) (ties []tie) {
	rank := func(slot int) int { return table.Of(n.Input(slot)).Rank() }
	add := func(broadcasts bool, members ...member) {
		members = slices.DeleteFunc(members, func(m member) bool { return m.slot < 0 || m.axis < 0 || m.axis >= rank(m.slot) })
		if len(members) > 1 {
			ties = append(ties, tie{n, members, broadcasts})
		}
	}
	// aligned ties the inputs' axes from the end, but for the last few and one other.
	aligned := func(broadcasts bool, spared, except int, slots ...int) {
		longest := 0
		for _, slot := range slots {
			longest = max(longest, rank(slot))
		}
		for axis := range longest - spared {
			var members []member
			for _, slot := range slots {
				members = append(members, member{slot, axis - longest + rank(slot)})
			}
			if axis != except {
				add(broadcasts, members...)
			}
		}
	}
	every := ops.Span(0, len(n.Inputs()))
	switch axis, _ := ops.AxisOf(n, rank(0)); {
	case ops.IsBroadcast(n):
		aligned(true, 0, -1, every...)
	case n.Is("MatMul", "MatMulInteger"):
		aligned(true, 2, -1, 0, 1)
	case n.Is("Gemm"):
		add(true, member{0, int(ops.Int(n, "transA"))}, member{2, rank(2) - 2})
	case n.Is("Concat"):
		aligned(false, 0, axis, every...)
	case n.Is("GatherElements"):
		aligned(false, 0, axis, 0, 1)
	case n.Is("ScatterElements", "Scatter"):
		aligned(false, 0, axis, 0, 1, 2)
	case n.Is("GridSample"):
		add(false, member{0, 0}, member{1, 0})
	case n.Is("Attention"):
		add(true, member{0, 0}, member{3, rank(3) - 4})
		add(true, member{0, rank(0) - 2}, member{3, rank(3) - 2})
		add(true, member{1, rank(1) - 2}, member{3, rank(3) - 1})
	case n.Is("RotaryEmbedding") && n.Input(3) != nil:
		add(false, member{0, 0}, member{3, 0})
		add(false, member{0, rank(0) - 2}, member{3, 1})
	case n.Is("RotaryEmbedding"):
		add(false, member{0, 0}, member{1, 0}, member{2, 0})
		add(false, member{0, rank(0) - 2}, member{1, 1}, member{2, 1})
	case isRecurrent(n):
		batch := 1 - timeAxis(n)
		add(false, member{0, batch}, member{lengthsSlot, 0}, member{5, batch}, member{6, batch})
	case n.Domain() != schema.Microsoft:
	case n.Op() == "QLinearAdd", n.Op() == "QLinearMul":
		aligned(true, 0, -1, 0, 3)
	case n.Op() == "FusedMatMul" && ops.Int(n, "transBatchA")+ops.Int(n, "transBatchB") == 0:
		aligned(true, 2, -1, 0, 1)
	case n.Op() == "SkipLayerNormalization", n.Op() == "SkipSimplifiedLayerNormalization":
		aligned(false, 1, -1, 0, 1)
	case n.Op() == "EmbedLayerNormalization":
		aligned(false, 0, -1, 0, 1, 7, 8)
	case n.Op() == "Attention", n.Op() == "MultiHeadAttention", n.Op() == "GroupQueryAttention":
		slot := func(name string) int { return schema.Of(n).InputIndex(name) }
		mask, bias := max(slot("mask_index"), slot("key_padding_mask"), slot("seqlens_k")), slot("attention_bias")
		add(false, member{0, 0}, member{mask, 0}, member{slot("key"), 0}, member{slot("value"), 0})
		add(true, member{0, 0}, member{bias, 0})
		add(false, member{0, 1}, member{bias, 2})
		add(false, member{max(slot("key"), 0), 1}, member{bias, 3})
	}
	return ties
}

// lengthsSlot is that of a recurrent layer's sequence_lens.
const lengthsSlot = 4

func isRecurrent(n *graph.Node) bool {
	return ops.IsRecurrent(n) || n.Domain() == schema.Microsoft && n.Op() == "DynamicQuantizeLSTM"
}

func timeAxis(recurrent *graph.Node) int { return int(min(ops.Int(recurrent, "layout"), 1)) }

// leader returns the layout of the tie's first axis that grows, or nil.
func (t *tracker) leader(tie tie) layout {
	if i := slices.IndexFunc(tie.dims(t.Facts), t.grows); i >= 0 {
		return t.layoutOf(tie.node.Input(tie.members[i].slot), tie.members[i].axis)
	}
	return nil
}

// lags reports whether d, which is tied to an axis of this layout, has stayed at the old size.
func (t *tracker) lags(d sym.Expr, lead layout, broadcasts bool) bool {
	return d.Is(t.old(lead.dim())) && (!broadcasts || !d.Is(1))
}

// meetTies extends the inputs that have the old size where another one grows.
func (r *repairer) meetTies(n *graph.Node) (changed bool) {
	if isRecurrent(n) {
		changed = r.dropFullLengths(n)
	}
	for _, t := range tiesOf(r.Facts, n) {
		lead := r.leader(t)
		for i, d := range t.dims(r.Facts) {
			if m := t.members[i]; lead != nil && r.lags(d, lead, t.broadcasts) {
				if v := r.extend(axisOf{n.Input(m.slot), m.axis}, lead, t.broadcasts); v != nil {
					r.SetInput(n, m.slot, v)
					changed = true
				}
			}
		}
	}
	return changed
}

// dropFullLengths removes sequence_lens that only repeat the old length, which is what none mean.
func (r *repairer) dropFullLengths(n *graph.Node) bool {
	lengths, known := r.Facts.Ints(n.Input(lengthsSlot))
	if x := r.Facts.Of(n.Input(0)); !known || !r.anyGrows(n.Input(0)) || !ops.AllAre(lengths, r.old(x.Dim(timeAxis(n)))) {
		return false
	}
	r.SetInput(n, lengthsSlot, nil)
	return true
}
