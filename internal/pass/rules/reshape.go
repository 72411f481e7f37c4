package rules

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var errCopiesDim = errors.New("the second target may copy a dim of the first result")

// mergeReshapes also counts a Transpose that only moves axes of length 1 as a reshape.
var mergeReshapes = &edit.Rule{
	Name:    "merge-reshapes",
	Doc:     "merge runs of Reshape, Flatten, Squeeze and Unsqueeze",
	Ops:     []string{"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"},
	Rewrite: mergeReshapePair,
}

func onlyReshapes(e *edit.Editor, n *graph.Node) bool {
	return ops.IsReshape(n) && n.Input(0) != nil || n.Is("Transpose") && keepsOrder(e, n)
}

func mergeReshapePair(s edit.Site) error {
	e, n := s.Editor, s.Node
	first := n.Input(0).Producer()
	if n.Opset() < 5 || !onlyReshapes(e, first) || !onlyReshapes(e, n) || first.Is("Transpose") && n.Is("Transpose") {
		return nil
	}
	x := first.Input(0)
	switch {
	case e.SameShape(x, n.Output(0)):
		return forward(s, x)
	case n.Is("Reshape") && ignoresInputDims(e, n, x):
		e.SetInput(n, 0, x)
		return nil
	case isMaskUnsqueeze(e, first, n):
		return errRuntimeFusion
	case !n.Is("Reshape") && edit.Sole(n.Input(0), first.Op()) == nil:
		return nil
	}
	if y := oneAxesChange(s, x, first); y != nil {
		return s.Replace(y)
	}
	target, ok := constantTarget(e, x, n)
	switch {
	case ok && n.Is("Reshape"):
		retarget(e, n, x, target)
		return nil
	case ok:
		return s.Replace(s.Reshape(x, target...))
	case n.Is("Reshape"):
		return errCopiesDim
	}
	return nil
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

// oneAxesChange makes one Squeeze or Unsqueeze of two nodes that only drop, or only add, axes of length 1; or nil.
func oneAxesChange(s edit.Site, x *graph.Value, first *graph.Node) *graph.Value {
	e, n := s.Editor, s.Node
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
	return s.Along(op, x, axes...)
}

// mergeKeepDims lets the node before a Squeeze or Unsqueeze give the right rank itself.
var mergeKeepDims = &edit.Rule{
	Name: "merge-keepdims",
	Doc:  "merge a Squeeze or Unsqueeze into the reduction or Gather before it",
	Ops:  []string{"Squeeze", "Unsqueeze"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		first := n.Input(0).Producer()
		if !ops.IsReduce(first) && !first.Is("Gather") || edit.Sole(n.Input(0), first.Op()) == nil {
			return nil
		}
		x, adds := first.Input(0), n.Is("Unsqueeze")
		written, known := ops.Axes(n, e.Facts)
		axes, err := ops.Normalize(written, e.Rank(x))
		if !known || err != nil || len(axes) == 0 {
			return nil
		}
		slices.Sort(axes)
		if first.Is("Gather") {
			return mergeGatherAxis(s, first, axes)
		}
		r, err := ops.ReduceOf(first, e.Facts, e.Rank(x))
		if err != nil || r.KeepDims == adds || !slices.Equal(r.Axes, axes) {
			return nil
		}
		keep := graph.IntAttr("keepdims", 1-ops.Int(first, "keepdims"))
		return s.Replace(s.With(keep).Like(first, first.Inputs()...))
	},
}

// mergeGatherAxis trades a scalar index and an Unsqueeze for a vector of one index, or the reverse.
func mergeGatherAxis(s edit.Site, gather *graph.Node, axes []int) error {
	e, n := s.Editor, s.Node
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
	return s.Replace(s.Like(gather, x, s.Const(value)))
}

// mergeFill is for a ConstantOfShape that is too large to fold.
var mergeFill = &edit.Rule{
	Name: "merge-fill",
	Doc:  "let a ConstantOfShape make the shape into which its result is rearranged",
	Ops:  []string{"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Expand", "Tile"},
	Rewrite: func(s edit.Site) error {
		n := s.Node
		fill := edit.Sole(n.Input(0), "ConstantOfShape")
		if fill == nil {
			return nil
		}
		shape, static := s.Editor.Facts.Of(n.Output(0)).Static()
		if !static {
			return nil
		}
		return s.Replace(s.Like(fill, s.Ints(shape...)))
	},
}
