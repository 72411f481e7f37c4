package prepare

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/tensors"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A quantization maps the integers from least to most onto an interval.
type quantization struct {
	elem        tensorvalue.Type
	scale, zero float64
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
