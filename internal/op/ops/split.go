package ops

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// SplitOf returns the size of each output of a Split node along its axis (see
// AxisOf). Size is that dim of the input, or negative if it is not known, in
// which case an even split gives ErrNotConstant.
func SplitOf(n *graph.Node, c Constants, size int64) ([]int64, error) {
	sizes, known := IntsOperand(n, c, "split")
	if !known {
		return nil, ErrNotConstant
	}
	if len(sizes) == 0 {
		return evenSplit(n, size)
	}
	if len(sizes) != len(n.Outputs()) {
		return nil, fmt.Errorf("split has %d sizes for %d outputs", len(sizes), len(n.Outputs()))
	}
	var total int64
	for _, part := range sizes {
		if total += part; part < 0 || total < 0 {
			return nil, fmt.Errorf("split %v holds a size that is negative or too large", sizes)
		}
	}
	if size >= 0 && total != size {
		return nil, fmt.Errorf("split %v adds up to %d, but the axis has size %d", sizes, total, size)
	}
	return sizes, nil
}

func evenSplit(n *graph.Node, size int64) ([]int64, error) {
	parts := int64(len(n.Outputs()))
	uneven := Has(n, "num_outputs")
	switch {
	case parts == 0 || uneven && Int(n, "num_outputs") != parts:
		return nil, fmt.Errorf("num_outputs is %d, but the node has %d outputs", Int(n, "num_outputs"), parts)
	case size < 0:
		return nil, ErrNotConstant
	case size%parts == 0:
		return slices.Repeat([]int64{size / parts}, int(parts)), nil
	}
	chunk := size/parts + 1
	last := size - chunk*(parts-1)
	if !uneven || last < 0 {
		return nil, fmt.Errorf("an axis of size %d cannot be split evenly in %d", size, parts)
	}
	return append(slices.Repeat([]int64{chunk}, int(parts)-1), last), nil
}
