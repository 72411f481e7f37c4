package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// maxTaps is the most elements along one axis that a rewrite reads for one result.
const maxTaps = 32

// weighed gives, along an axis, the weighted sum that each row lists. No row may be empty.
// A short row shares out the weight of its last tap, since a weight of 0 would turn an infinity into NaN.
func (s site) weighed(x *graph.Value, axis int, rows [][]eval.Tap) (sum *graph.Value) {
	const highest = 4 // QNN's compiler crashes on this arithmetic at a higher rank
	if dims, fixed := s.Sizes(x, 0); fixed && len(dims) > highest {
		lines := s.Reshape(x, ops.Product(dims[:axis]), dims[axis], ops.Product(dims[axis+1:]))
		return s.Reshape(s.weighed(lines, 1, rows), slices.Concat(dims[:axis], []int64{int64(len(rows))}, dims[axis+1:])...)
	}
	most := len(slices.MaxFunc(rows, func(a, b []eval.Tap) int { return len(a) - len(b) }))
	for k := range most {
		indices, weights := make([]int64, len(rows)), make([]float64, len(rows))
		for j, row := range rows {
			t := row[min(k, len(row)-1)]
			if indices[j], weights[j] = t.Index, t.Weight; k >= len(row)-1 {
				weights[j] /= float64(most - len(row) + 1)
			}
		}
		factors := s.Table(s.Editor.Elem(x), column(int64(len(rows)), s.Editor.Rank(x)-1-axis), func(j int64) float64 { return weights[j] })
		sum = s.Chain("Add", sum, s.Op("Mul", s.Pick(x, axis, indices), factors))
	}
	return sum
}

// nowhere is the index from which pickOrZero takes a zero.
const nowhere = -1

// pickOrZero is pick along an axis of fixed size, for indices that may be nowhere.
func (s site) pickOrZero(x *graph.Value, axis int, lists ...[]int64) (picked []*graph.Value) {
	size, _ := s.Size(x, axis)
	pads := make([]int64, 2*s.Editor.Rank(x))
	pads[len(pads)/2+axis] = 1
	padded := s.With(graph.IntsAttr("pads", pads...)).Op("Pad", x)
	for _, indices := range lists {
		from := x
		indices = slices.Clone(indices)
		for i, index := range indices {
			if index == nowhere {
				from, indices[i] = padded, size
			}
		}
		picked = append(picked, s.Pick(from, axis, indices))
	}
	return picked
}
