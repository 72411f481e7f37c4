package openvino

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// npuPredicates describe forms on which the NPU's compiler fails.
func npuPredicates() []unit.Predicate {
	return []unit.Predicate{
		unit.When("openvino-pool-all-border", "a padded window that nowhere lies wholly inside the input", poolIsAllBorder),
		unit.When("openvino-pool-indices", "indices of the maxima of a computed tensor, which are read", readsPoolIndices),
		unit.When("openvino-own-transpose", "a batch of matrices times their own transposes, with rows that are no multiple of 16", timesOwnTranspose),
		unit.When("openvino-channel-shuffle", "the middle of a shuffle of channels", shufflesChannels),
		unit.When("openvino-quantized-scales", "scales that are dequantized from 8 bits", hasQuantizedScales),
		unit.When("openvino-scattered-axes", "a reduction to four axes, of axes that alternate with the others more than three times", reducesScatteredAxes),
		unit.When("openvino-uneven-lengths", "sequence lengths that differ", hasUnevenLengths),
	}
}

// poolIsAllBorder follows the compiler, which pools the border in pieces, and the middle from the first window without padding on.
func poolIsAllBorder(g *unit.Graph, u *unit.Unit) bool {
	w, err := ops.WindowOf(u.Node, nil)
	dims := u.Input(0).Dims
	if err != nil || len(dims) != len(w.Kernel)+2 {
		return false
	}
	padded, cramped := false, false
	for i, kernel := range w.Kernel {
		size, fixed := dims[i+2].Int()
		if !fixed {
			continue
		}
		begin, end := w.Padding(i, size)
		if begin > 0 {
			size -= max(w.Strides[i]-begin, 0)
		}
		padded, cramped = padded || begin+end > 0, cramped || kernel > size
	}
	return padded && cramped
}

func readsPoolIndices(_ *unit.Graph, u *unit.Unit) bool {
	indices := u.Node.Output(1)
	return indices != nil && (indices.IsOutput() || len(indices.Uses()) > 0) && u.Node.Input(0).Producer() != nil
}

// timesOwnTranspose holds from as many matrices on as the compiler multiplies in one step. It then pads the one tensor twice.
func timesOwnTranspose(g *unit.Graph, u *unit.Unit) bool {
	const alignment = 16
	grouped := int64(4)
	if g.SoC == "5020" { // it has fewer tiles
		grouped = 2
	}
	a, b, result := u.Node.Input(0), u.Node.Input(1), u.Output(0).Shape()
	rows := len(result) - 2
	if rows < 1 || result[rows] != result[rows+1] || result[rows]%alignment == 0 {
		return false
	}
	matrices := int64(1)
	for _, size := range result[:rows] {
		matrices *= size
	}
	if u.Is("Einsum") {
		return matrices >= grouped && a == b
	}
	return matrices >= grouped && (mirrored(g, a) == b || mirrored(g, b) == a)
}

// mirrored returns the value of which v has the last two axes swapped, or nil.
func mirrored(g *unit.Graph, v *graph.Value) *graph.Value {
	if rank := g.Facts.Of(v).Rank(); swaps(v.Producer(), rank, rank-2) {
		return v.Producer().Input(0)
	}
	return nil
}

// swaps reports whether n is a Transpose of just one axis and the next.
func swaps(n *graph.Node, rank, axis int) bool {
	if !n.Is("Transpose") || axis < 0 || axis+1 >= rank {
		return false
	}
	perm, err := ops.Perm(n, rank)
	if err != nil {
		return false
	}
	perm = slices.Clone(perm)
	perm[axis], perm[axis+1] = perm[axis+1], perm[axis]
	return slices.IsSorted(perm)
}

func shufflesChannels(g *unit.Graph, u *unit.Unit) bool {
	before := u.Node.Input(0).Producer()
	if !before.Is("Reshape") || !swaps(u.Node, u.Input(0).Rank(), 1) {
		return false
	}
	image := g.Facts.Of(before.Input(0))
	return image.Rank() == 4 && len(readers(u.Node, func(after *graph.Node) bool {
		return after.Is("Reshape") && slices.Equal(g.Facts.Of(after.Output(0)).Dims, image.Dims)
	})) > 0
}

// hasQuantizedScales leaves out 16 bits, which the compiler folds.
func hasQuantizedScales(g *unit.Graph, u *unit.Unit) bool {
	return slices.ContainsFunc(sizingInputs(u.Node), func(v *graph.Value) bool {
		return ops.IsDequantize(v.Producer()) && g.Facts.Of(v.Producer().Input(0)).Elem.Bits() <= 8
	})
}

// reducesScatteredAxes follows the compiler, which merges neighbouring axes of one kind. If more than four are left, it takes a result of four for ready.
func reducesScatteredAxes(g *unit.Graph, u *unit.Unit) bool {
	const kernelRank = 4
	dims := u.Input(0).Dims
	r, err := ops.ReduceOf(u.Node, g.Facts, len(dims))
	if err != nil || u.Output(0).Rank() != kernelRank {
		return false
	}
	var reduced []bool
	for axis, dim := range dims {
		size, fixed := dim.Int()
		if is := slices.Contains(r.Axes, axis); !is || !fixed || size != 1 {
			reduced = append(reduced, is)
		}
	}
	return len(slices.Compact(reduced)) > kernelRank
}

func hasUnevenLengths(g *unit.Graph, u *unit.Unit) bool {
	lengths, known := g.Facts.Ints(u.Node.Input(sequenceLengths))
	return known && len(lengths) > 0 && !ops.AllAre(lengths, lengths[0])
}
