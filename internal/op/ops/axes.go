package ops

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// Axis counts a possibly negative axis from the front, and reports whether it lies within rank.
func Axis(axis int64, rank int) (int, bool) {
	if axis < 0 {
		axis += int64(rank)
	}
	if axis < 0 || axis >= int64(rank) {
		return 0, false
	}
	return int(axis), true
}

// AxisOf returns the node's "axis" attribute, or its default, counted from the front.
func AxisOf(n *graph.Node, rank int) (int, error) {
	return checkedAxis(Int(n, "axis"), rank)
}

func checkedAxis(axis int64, rank int) (int, error) {
	i, ok := Axis(axis, rank)
	if !ok {
		return 0, fmt.Errorf("axis %d is out of range for rank %d", axis, rank)
	}
	return i, nil
}

// Axes returns a node's "axes" as written, from the attribute or the input. See IntsOperand.
func Axes(n *graph.Node, c Constants) (axes []int64, known bool) {
	return IntsOperand(n, c, "axes")
}

// Normalize counts each axis from the front, keeping their order. An axis out of range or repeated is an error.
func Normalize(axes []int64, rank int) ([]int, error) {
	list := make([]int, 0, len(axes))
	for _, axis := range axes {
		i, err := checkedAxis(axis, rank)
		if err != nil {
			return nil, err
		}
		if slices.Contains(list, i) {
			return nil, fmt.Errorf("axes %v name axis %d twice", axes, i)
		}
		list = append(list, i)
	}
	return list, nil
}

// axesOrAll is Normalize, with no axes standing for all of them.
func axesOrAll(axes []int64, rank int) ([]int, error) {
	if len(axes) > 0 {
		return Normalize(axes, rank)
	}
	return Span(0, rank), nil
}

// A Reduce is what a Reduce* node does.
type Reduce struct {
	// Axes are sorted. With noop_with_empty_axes there may be none; the
	// elementwise part of the operator, such as ReduceL1's Abs, still applies.
	Axes     []int
	KeepDims bool
}

// ReduceOf decodes a Reduce* node whose input has the given rank.
func ReduceOf(n *graph.Node, c Constants, rank int) (Reduce, error) {
	r := Reduce{KeepDims: Int(n, "keepdims") != 0}
	axes, known := Axes(n, c)
	switch {
	case !known:
		return r, ErrNotConstant
	case len(axes) > 0:
		// Runtimes accept an axis that is named twice.
		for _, axis := range axes {
			i, err := checkedAxis(axis, rank)
			if err != nil {
				return r, err
			}
			r.Axes = append(r.Axes, i)
		}
		slices.Sort(r.Axes)
		r.Axes = slices.Compact(r.Axes)
	case Int(n, "noop_with_empty_axes") == 0:
		r.Axes = Span(0, rank)
	}
	return r, nil
}

// SoftmaxAxes returns the dims, from first up to but not including end, over
// which Softmax, LogSoftmax or Hardmax normalises. Before opset 13 these are
// all the dims from the axis on.
func SoftmaxAxes(n *graph.Node, rank int) (first, end int, err error) {
	first, err = AxisOf(n, rank)
	if Version(n) < 13 {
		return first, rank, err
	}
	return first, first + 1, err
}

// Perm returns the permutation of a Transpose whose input has the given rank.
func Perm(n *graph.Node, rank int) ([]int, error) {
	written := Ints(n, "perm")
	perm, err := axesOrAll(written, rank)
	switch {
	case len(written) == 0:
		slices.Reverse(perm)
	case err != nil || len(written) != rank || slices.Min(written) < 0:
		return nil, fmt.Errorf("perm %v is not a permutation of the input's %d axes", written, rank)
	}
	return perm, nil
}

// ShapeRange returns the dims, from start up to but not including end, that a Shape node reports.
func ShapeRange(n *graph.Node, rank int) (start, end int) {
	last := int64(rank)
	if Has(n, "end") {
		last = Int(n, "end")
	}
	r := Clamp(Int(n, "start"), last, 1, int64(rank))
	return int(r.Start), int(r.Start + r.Len)
}
