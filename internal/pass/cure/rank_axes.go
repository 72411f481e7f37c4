package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// alongOneAxis are the operators that treat all axes alike but the one that their attribute "axis" names.
var alongOneAxis = []string{"ArgMax", "ArgMin", "Split", "TopK", "LpNormalization", "Concat"}

// A rebuilder makes the node again on an input of lower rank, in which its working axes have the given places.
type rebuilder func(x *graph.Value, axes []int) []*graph.Value

// alongAxes lowers an operator that works along some axes, by merging each run of the others.
func (l lowering) alongAxes() func() {
	dims := l.dims(l.n.Input(0))
	axes, rebuild := l.workingAxes(dims)
	if rebuild == nil {
		return nil
	}
	var starts []int
	for axis := range dims {
		if axis == 0 || slices.Contains(axes, axis) || slices.Contains(axes, axis-1) {
			starts = append(starts, axis)
		}
	}
	if len(starts) > l.limit {
		return nil
	}
	return func() {
		places := make([]int, len(axes))
		for i, axis := range axes {
			places[i] = slices.Index(starts, axis)
		}
		l.finish(rebuild(l.reshaped(l.n.Input(0), mergeRuns(dims, starts)), places)...)
	}
}

// workingAxes returns a nil rebuilder for a node that it cannot lower.
func (l lowering) workingAxes(dims []int64) ([]int, rebuilder) {
	switch n := l.n; {
	case ops.IsSoftmax(n):
		first, end, err := ops.SoftmaxAxes(n, len(dims))
		if err == nil && (end == first+1 || n.Opset() < 13) {
			return []int{first}, l.withAxis
		}
	case n.Is(alongOneAxis...), n.Is("Gather"):
		if axis, err := ops.AxisOf(n, len(dims)); err == nil && (!n.Is("Gather") || l.e.Facts.Of(n.Input(1)).IsStatic()) {
			return []int{axis}, l.withAxis
		}
	case n.Is("LayerNormalization"):
		axis, err := ops.AxisOf(n, len(dims))
		if err == nil && axis == len(dims)-1 && len(n.Outputs()) == 1 && l.e.Rank(n.Input(1)) == 1 && l.e.Rank(n.Input(2)) <= 1 {
			return []int{axis}, l.withAxis
		}
	case n.Is("CumSum"):
		if given, known := l.e.Facts.Ints(n.Input(1)); known && len(given) == 1 {
			axis, _ := ops.Axis(given[0], len(dims))
			return []int{axis}, func(x *graph.Value, axes []int) []*graph.Value {
				return []*graph.Value{l.b.Like(n, x, l.b.Scalar(tensorvalue.Int64, float64(axes[0])))}
			}
		}
	case ops.IsReduce(n):
		if r, err := ops.ReduceOf(n, l.e.Facts, len(dims)); err == nil && len(r.Axes) > 0 {
			return r.Axes, func(x *graph.Value, axes []int) []*graph.Value { return []*graph.Value{l.b.Along(n.Op(), x, axes...)} }
		}
	case n.Is("Slice"):
		if s, err := ops.SliceOf(n, l.e.Facts, len(dims)); err == nil {
			return s.Axes, func(x *graph.Value, axes []int) []*graph.Value {
				return []*graph.Value{l.b.Slice(x, s.Starts, s.Ends, axes, s.Steps)}
			}
		}
	case n.Is("Pad", "Tile"):
		return l.grownAxes(dims)
	}
	return nil, nil
}

// withAxis rebuilds an operator that has an attribute "axis".
func (l lowering) withAxis(x *graph.Value, axes []int) []*graph.Value {
	inputs := slices.Clone(l.n.Inputs())
	inputs[0] = x
	switch {
	case l.n.Is("Gather") && l.e.Rank(inputs[1]) > 1:
		inputs[1] = l.reshaped(inputs[1], []int64{ops.Product(l.dims(inputs[1]))})
	case l.n.Is("Concat"):
		for i, v := range inputs[1:] {
			dims := slices.Clone(l.dims(x))
			dims[axes[0]] = ops.Product(l.dims(v)) * dims[axes[0]] / ops.Product(dims)
			inputs[1+i] = l.reshaped(v, dims)
		}
	}
	return l.b.With(l.n.Attrs()...).OnAxis(axes[0]).Multi(l.n.Op(), len(l.n.Outputs()), inputs...)
}

// grownAxes is workingAxes for Pad and Tile, which list an amount for every axis.
func (l lowering) grownAxes(dims []int64) ([]int, rebuilder) {
	var lists [][]int64
	idle := int64(0)
	if repeats, known := l.e.Facts.Ints(l.n.Input(1)); l.n.Is("Tile") && known {
		lists, idle = [][]int64{repeats}, 1
	} else if pad, err := ops.PadOf(l.n, l.e.Facts, len(dims)); l.n.Is("Pad") && err == nil && l.n.Opset() >= 11 {
		lists = [][]int64{pad.Begin, pad.End}
	} else {
		return nil, nil
	}
	var working []int
	for axis := range dims {
		if slices.ContainsFunc(lists, func(list []int64) bool { return list[axis] != idle }) {
			working = append(working, axis)
		}
	}
	return working, func(x *graph.Value, axes []int) []*graph.Value {
		rank := l.e.Rank(x)
		amounts := slices.Repeat([]int64{idle}, rank*len(lists))
		for k, list := range lists {
			for i, axis := range working {
				amounts[k*rank+axes[i]] = list[axis]
			}
		}
		return []*graph.Value{l.b.Like(l.n, x, l.b.Ints(amounts...), l.n.Input(2))}
	}
}
