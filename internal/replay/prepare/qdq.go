package prepare

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/replay/order"
	"github.com/onnxtool/onnxtool/internal/tensors"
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
	if !v.IsOutput() && !isCaptured(v) {
		edges = edges[1:]
	}
	for _, edge := range edges {
		if edge.Index != order.Captured {
			copied := r.recreate(dq, "/duplicated", graph.NodeSpec{Op: dq.Op(), Domain: dq.Domain(), Inputs: dq.Inputs(), Attrs: dq.Attrs()})
			r.setInput(edge.Node, edge.Index, copied.Output(0))
		}
	}
}

// A quantization maps the integers from least to most onto an interval.
type quantization struct {
	elem        tensorvalue.Type
	scale, zero float64
}

// integerRange is false for a type other than those of 8 and 16 bits.
func integerRange(elem tensorvalue.Type) (least, most float64, ok bool) {
	if !elem.IsInteger() || elem.Bits() != 8 && elem.Bits() != 16 {
		return 0, 0, false
	}
	least, most = ops.IntegerRange(elem)
	return least, most, true
}

// quantizationOf is false unless n has a scale and a zero point that are constant scalars.
func (r *replay) quantizationOf(n *graph.Node) (quantization, bool) {
	scale, hasScale := r.single(n.Input(1))
	zero, hasZero := r.single(n.Input(2))
	return quantization{r.Elem(n.Input(2)), scale, zero}, hasScale && hasZero && r.isScalar(n.Input(1)) && r.isScalar(n.Input(2))
}

// roundTrip returns the quantization of q, if only DequantizeLinears that undo it read it.
func (r *replay) roundTrip(q *graph.Node) (quantization, bool) {
	if !ops.IsQuantize(q) || isGraphOutput(q) || len(q.Output(0).Uses()) == 0 {
		return quantization{}, false
	}
	there, ok := r.quantizationOf(q)
	for _, use := range q.Output(0).Uses() {
		if !ok || !ops.IsDequantize(use.Node) || use.Node.Graph() != q.Graph() || r.Elem(use.Node.Input(1)) != r.Elem(q.Input(1)) {
			return quantization{}, false
		}
		back, known := r.quantizationOf(use.Node)
		ok = known && back == there
	}
	return there, ok
}

// removeDoubleQDQ merges two round trips in a row into one, over the interval
// that both cover. It does not enter subgraphs.
func (r *replay) removeDoubleQDQ() {
	for _, q := range r.sorted[r.Model.Graph()] {
		if q.Removed() || !ops.IsQuantize(q) || !ops.IsDequantize(child(q)) || !ops.IsQuantize(child(child(q))) {
			continue
		}
		dq := child(q)
		next := child(dq)
		first, ok := r.roundTrip(q)
		second, alsoOK := r.roundTrip(next)
		_, _, supported := integerRange(first.elem)
		sameInputs := slices.Equal(dq.Inputs()[1:], next.Inputs()[1:])
		if !ok || !alsoOK || !supported || first.elem != second.elem ||
			!sameInputs && (r.Elem(q.Input(1)) != tensorvalue.Float32 || r.Elem(next.Input(1)) != tensorvalue.Float32) {
			continue
		}
		if first != second {
			common := intersect(first, second)
			r.requantize(q, common)
			for _, use := range next.Output(0).Uses() {
				r.requantize(use.Node, common)
			}
		}
		r.ReplaceUses(next.Output(0), q.Output(0))
		r.remove(next, dq)
	}
}

// intersect computes in float32, as the runtime does.
func intersect(a, b quantization) quantization {
	least, most, _ := integerRange(a.elem)
	at := func(q quantization, integer float64) float32 { return float32(integer-q.zero) * float32(q.scale) }
	low, high := max(at(a, least), at(b, least)), min(at(a, most), at(b, most))
	scale := (high - low) / float32(most-least)
	return quantization{a.elem, float64(scale), math.Round(float64(float32(least) - low/scale))}
}

func (r *replay) requantize(n *graph.Node, q quantization) {
	for i, number := range []float64{q.scale, q.zero} {
		old := n.Input(1 + i).Constant()
		dims := old.Shape()
		if !r.keepsScaleRank {
			dims = append(slices.Clone(dims), 1)
		}
		if value, err := tensors.New(old.Type(), dims, []float64{number}); err == nil {
			r.setInput(n, 1+i, r.At(n).Const(value))
		}
	}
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
	if r.dummyDQNeedsQ {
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

// onlyReader is child for a node whose result may be a graph output as well.
func onlyReader(n *graph.Node) *graph.Node {
	if uses := n.Output(0).Uses(); len(uses) == 1 && uses[0].Node.Graph() == n.Graph() {
		return uses[0].Node
	}
	return nil
}
