package rules

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/sym"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var errCopiesDim = errors.New("the second target may copy a dim of the first result")

// mergeReshapes also counts a Transpose that only moves axes of length 1 as a reshape.
var mergeReshapes = &edit.Rule{
	Name:  "merge-reshapes",
	Doc:   "merge runs of Reshape, Flatten, Squeeze and Unsqueeze",
	Ops:   []string{"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"},
	Match: matchReshapes,
}

func onlyReshapes(e *edit.Editor, n *graph.Node) bool {
	return ops.IsReshape(n) && n.Input(0) != nil || n.Is("Transpose") && keepsOrder(e, n)
}

func matchReshapes(e *edit.Editor, n *graph.Node) (func(), error) {
	first := n.Input(0).Producer()
	if n.Opset() < 5 || !onlyReshapes(e, first) || !onlyReshapes(e, n) || first.Is("Transpose") && n.Is("Transpose") {
		return nil, nil
	}
	x := first.Input(0)
	switch {
	case e.SameShape(x, n.Output(0)):
		return forward(e, n, x), nil
	case n.Is("Reshape") && ignoresInputDims(e, n, x):
		return func() { e.SetInput(n, 0, x) }, nil
	case isMaskUnsqueeze(e, first, n):
		return nil, errRuntimeFusion
	case !n.Is("Reshape") && edit.Sole(n.Input(0), first.Op()) == nil:
		return nil, nil
	}
	if apply := matchAxesChange(e, x, first, n); apply != nil {
		return apply, nil
	}
	target, ok := constantTarget(e, x, n)
	switch {
	case ok && n.Is("Reshape"):
		return func() { retarget(e, n, x, target) }, nil
	case ok:
		return rebuild(e, n, func(b edit.Builder) *graph.Value { return b.Reshape(x, target...) }), nil
	case n.Is("Reshape"):
		return nil, errCopiesDim
	}
	return nil, nil
}

// ignoresInputDims reports whether a Reshape would give the same shape if it read x:
// wherever its target may be 0, x has the dim that would be copied.
func ignoresInputDims(e *edit.Editor, n *graph.Node, x *graph.Value) bool {
	if ops.Int(n, "allowzero") != 0 {
		return true
	}
	target := e.Facts.Of(n.Input(1)).Elements
	if list, known := e.Facts.Ints(n.Input(1)); known {
		target = sym.Ints(list)
	}
	before, after := e.Dims(n.Input(0)), e.Dims(x)
	for i, d := range target {
		same := i < len(before) && i < len(after) && edit.SameDim(before[i], after[i])
		// Beyond the input's rank, a 0 was an error all along.
		beyond := e.Rank(n.Input(0)) >= 0 && i >= len(before)
		if !same && !beyond && !sym.Differ(d, sym.Int(0)) {
			return false
		}
	}
	return target != nil
}

// matchAxesChange makes one Squeeze or Unsqueeze of two nodes that only drop, or only add, axes of length 1.
func matchAxesChange(e *edit.Editor, x *graph.Value, first, n *graph.Node) func() {
	if !first.Is("Squeeze", "Unsqueeze") || !n.Is("Squeeze", "Unsqueeze") || e.Rank(x) < 0 || e.Rank(n.Output(0)) < 0 {
		return nil
	}
	op, short, long := "Unsqueeze", e.Dims(x), e.Dims(n.Output(0))
	if len(short) > len(long) {
		op, short, long = "Squeeze", long, short
	}
	var axes []int
	for axis, d := range long {
		switch {
		case len(short) > 0 && edit.SameDim(d, short[0]):
			short = short[1:]
		case d.Is(1):
			axes = append(axes, axis)
		default:
			return nil
		}
	}
	if len(short) > 0 || len(axes) == 0 {
		return nil
	}
	return rebuild(e, n, func(b edit.Builder) *graph.Value { return b.Along(op, x, axes...) })
}

// mergeKeepDims lets the node before a Squeeze or Unsqueeze give the right rank itself.
var mergeKeepDims = &edit.Rule{
	Name: "merge-keepdims",
	Doc:  "merge a Squeeze or Unsqueeze into the reduction or Gather before it",
	Ops:  []string{"Squeeze", "Unsqueeze"},
	Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
		first := n.Input(0).Producer()
		if !ops.IsReduce(first) && !first.Is("Gather") || edit.Sole(n.Input(0), first.Op()) == nil {
			return nil, nil
		}
		x, adds := first.Input(0), n.Is("Unsqueeze")
		written, known := ops.Axes(n, e.Facts)
		axes, err := ops.Normalize(written, e.Rank(x))
		if !known || err != nil || len(axes) == 0 {
			return nil, nil
		}
		slices.Sort(axes)
		if first.Is("Gather") {
			return matchGatherAxis(e, first, n, axes), nil
		}
		r, err := ops.ReduceOf(first, e.Facts, e.Rank(x))
		if err != nil || r.KeepDims == adds || !slices.Equal(r.Axes, axes) {
			return nil, nil
		}
		keep := graph.IntAttr("keepdims", 1-ops.Int(first, "keepdims"))
		return rebuild(e, n, func(b edit.Builder) *graph.Value { return b.With(keep).Like(first, first.Inputs()...) }), nil
	},
}

// matchGatherAxis trades a scalar index and an Unsqueeze for a vector of one index, or the reverse.
func matchGatherAxis(e *edit.Editor, gather, n *graph.Node, axes []int) func() {
	x, index := gather.Input(0), gather.Input(1)
	axis, err := ops.AxisOf(gather, e.Rank(x))
	list, known := smallInts(e, index)
	if err != nil || !slices.Equal(axes, []int{axis}) || !known || len(list) != 1 {
		return nil
	}
	value, rank := tensorvalue.Vector(list[0]), 0
	if n.Is("Squeeze") {
		value, rank = tensorvalue.Scalar(list[0]), 1
	}
	if e.Rank(index) != rank {
		return nil
	}
	return rebuild(e, n, func(b edit.Builder) *graph.Value { return b.Like(gather, x, b.Const(value)) })
}

// mergeFill is for a ConstantOfShape that is too large to fold.
var mergeFill = &edit.Rule{
	Name: "merge-fill",
	Doc:  "let a ConstantOfShape make the shape into which its result is rearranged",
	Ops:  []string{"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Expand", "Tile"},
	Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
		fill := edit.Sole(n.Input(0), "ConstantOfShape")
		if fill == nil {
			return nil, nil
		}
		shape, static := e.Facts.Of(n.Output(0)).Static()
		if !static {
			return nil, nil
		}
		return rebuild(e, n, func(b edit.Builder) *graph.Value { return b.Like(fill, b.Ints(shape...)) }), nil
	},
}
