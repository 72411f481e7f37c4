package prepare

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A quantization is a grid, and the type of its integers.
type quantization struct {
	elem tensorvalue.Type
	quant.Grid
}

// quantizationOf is false unless n has a scale and a zero point that are constant scalars.
func (r *replay) quantizationOf(n *graph.Node) (quantization, bool) {
	p := quant.Of(n)
	if p.Zero == nil || !r.isPerTensor(n) {
		return quantization{}, false
	}
	grid, known := p.Grid(r.Facts)
	return quantization{r.Elem(p.Zero), grid}, known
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

// intersect differs from quant.Covering as the runtime does here: a half rounds away from zero, and nothing is clamped.
func intersect(a, b quantization) quantization {
	least, most, _ := integerRange(a.elem)
	lowA, highA := a.Span(a.elem)
	lowB, highB := b.Span(a.elem)
	low, high := max(lowA, lowB), min(highA, highB)
	scale := (high - low) / float32(most-least)
	return quantization{a.elem, quant.Grid{Scale: float64(scale), Zero: math.Round(float64(float32(least) - low/scale))}}
}

func (r *replay) requantize(n *graph.Node, q quantization) {
	for i, number := range []float64{q.Scale, q.Zero} {
		old := n.Input(1 + i).Constant()
		dims := old.Shape()
		if !r.release.Has(release.KeepsScaleRank) {
			dims = append(slices.Clone(dims), 1)
		}
		if value, err := tensors.New(old.Type(), dims, []float64{number}); err == nil {
			r.setInput(n, 1+i, r.At(n).Const(value))
		}
	}
}
