package prepare

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/replay/order"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// duplicateDQ gives each reader of a DequantizeLinear its own copy, so that each
// can form a quantized unit. The first keeps the original, unless a graph output or a subgraph needs it.
func (r *replay) duplicateDQ(dq *graph.Node) {
	if !ops.IsDequantize(dq) {
		return
	}
	v := dq.Output(0)
	if len(v.Uses()) == 0 || child(dq) != nil {
		return
	}
	edges := order.Edges(v)
	if !v.IsOutput() && !query.IsCaptured(v) {
		edges = edges[1:]
	}
	for _, edge := range edges {
		if edge.Index != order.Captured {
			copied := r.recreate(dq, "/duplicated", graph.NodeSpec{Op: dq.Op(), Domain: dq.Domain(), Inputs: dq.Inputs(), Attrs: dq.Attrs()})
			r.setInput(edge.Node, edge.Index, copied.Output(0))
		}
	}
}

// integerRange is false for a type other than those of 8 and 16 bits.
func integerRange(elem tensorvalue.Type) (least, most float64, ok bool) {
	if !elem.IsInteger() || elem.Bits() != 8 && elem.Bits() != 16 {
		return 0, 0, false
	}
	least, most = ops.IntegerRange(elem)
	return least, most, true
}

// addDummyDQ turns the scalar that a Where chooses besides a dequantized value
// into a DequantizeLinear too, so that they form a quantized unit.
func (r *replay) addDummyDQ(where *graph.Node) {
	if !where.Is("Where") {
		return
	}
	dq, slot := parent(where, 1), 2
	if !ops.IsDequantize(dq) {
		dq, slot = parent(where, 2), 1
	}
	if !ops.IsDequantize(dq) || r.Rank(where.Input(slot)) != 0 || r.Elem(where.Input(slot)) != tensorvalue.Float32 ||
		r.Elem(dq.Input(1)) != tensorvalue.Float32 || localInitializer(dq, 1) == nil || localInitializer(dq, 2) == nil {
		return
	}
	elem := r.Elem(dq.Input(2))
	number, known := r.single(where.Input(slot))
	least, most, supported := integerRange(elem)
	if !known || !supported {
		return
	}
	integer, scale, zero := 1.0, number, 0.0
	if r.release.Has(release.DummyDQNeedsQ) {
		if q := onlyReader(where); !ops.IsQuantize(q) || r.Elem(q.Output(0)) != elem {
			return
		}
		integer, scale, zero = quantizeAlone(number, least, most)
	}
	at := r.At(where)
	dummy := r.addBeside(where, graph.NodeSpec{
		Op: dq.Op(), Domain: dq.Domain(), Name: where.Name() + "_dummy_dq",
		Inputs: []*graph.Value{at.Scalar(elem, integer), at.Scalar(tensorvalue.Float32, scale), at.Scalar(elem, zero)},
	})
	r.setInput(where, slot, dummy.Output(0))
}

// quantizeAlone represents a number by an end of the range, with zero in the middle.
func quantizeAlone(number, least, most float64) (integer, scale, zero float64) {
	zero = math.Trunc((least + most) / 2)
	switch {
	case number > 0:
		return most, number / (most - zero), zero
	case number < 0:
		return least, number / (least - zero), zero
	}
	return zero, 1, zero
}
