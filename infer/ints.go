package infer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/attr"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// ErrVaries reports integers that are not known before the model runs.
var ErrVaries = errors.New("depends on the data, or on dims that are not fixed")

// Ints returns a copy of the list of integers that a node works with under a name,
// such as "axes", whether the node's opset has it as an attribute or as an input.
// Beyond [attr.Ints], it fills in the defaults that follow from shapes:
//
//   - kernel_shape, strides, dilations, pads and output_padding of a convolution or
//     a pool. The pads are those that apply, after auto_pad and output_shape.
//   - perm of Transpose, split of Split, and steps of Slice.
//   - axes of Slice, Squeeze and the reductions.
//
// The error matches ErrVaries, or one of package attr's, or says how the node is invalid.
func (f *Facts) Ints(n *graph.Node, name string) ([]int64, error) {
	list, err := f.statedInts(n, name)
	if name == "pads" && computesPads(n) || errors.Is(err, attr.ErrMissing) || err == nil && len(list) == 0 && ops.IsReduce(n) {
		if implied, why := f.impliedInts(n, name); !errors.Is(why, attr.ErrMissing) {
			list, err = implied, why
		}
	}
	if errors.Is(err, ops.ErrNotConstant) {
		err = ErrVaries
	}
	if err != nil {
		return nil, fmt.Errorf("%s of %s node %s: %w", name, n.Op(), n.Path(), err)
	}
	return slices.Clone(list), nil
}

func (f *Facts) statedInts(n *graph.Node, name string) ([]int64, error) {
	v := ops.Operand(n, name)
	if v == nil {
		list, err := attr.Ints(n, name)
		return list, errors.Unwrap(err) // Ints names the place itself
	}
	if list, known := f.table.Ints(v); known {
		return list, nil
	}
	return nil, ErrVaries
}

// impliedInts gives attr.ErrMissing for a list that has no default.
func (f *Facts) impliedInts(n *graph.Node, name string) ([]int64, error) {
	rule := f.defaultOf(n, name)
	switch input := f.Type(n.Input(0)); {
	case rule == nil:
		return nil, attr.ErrMissing
	case query.HasReference(n):
		return nil, attr.ErrReference
	case !input.Ranked:
		return nil, ErrVaries
	default:
		return rule(n, input.Shape)
	}
}

// A defaultRule derives a list from a node and the shape of its first input.
type defaultRule func(n *graph.Node, input []graph.Dim) ([]int64, error)

func (f *Facts) defaultOf(n *graph.Node, name string) defaultRule {
	switch {
	case isWindowed(n) && (slices.Contains([]string{"kernel_shape", "strides", "dilations", "pads"}, name) || name == "output_padding" && n.Is("ConvTranspose")):
		return func(n *graph.Node, input []graph.Dim) ([]int64, error) { return f.windowInts(n, name, input) }
	case n.Is("Transpose") && name == "perm":
		return func(n *graph.Node, input []graph.Dim) ([]int64, error) {
			perm, err := ops.Perm(n, len(input))
			return lists.Convert[int64](perm), err
		}
	case ops.IsReduce(n) && name == "axes":
		return func(n *graph.Node, input []graph.Dim) ([]int64, error) {
			reduce, err := ops.ReduceOf(n, f.table, len(input))
			return lists.Convert[int64](reduce.Axes), err
		}
	case n.Is("Slice") && (name == "axes" || name == "steps"):
		return func(n *graph.Node, _ []graph.Dim) ([]int64, error) { return f.sliceInts(n, name) }
	case n.Is("Squeeze") && name == "axes":
		return unitAxes
	case n.Is("Split") && name == "split":
		return f.evenSplit
	}
	return nil
}

// sliceInts needs only the number of bounds, which are often computed at run time.
func (f *Facts) sliceInts(n *graph.Node, name string) ([]int64, error) {
	count := len(ops.Ints(n, "starts"))
	if starts := ops.Operand(n, "starts"); starts != nil {
		shape, static := f.Type(starts).Static()
		if !static || len(shape) != 1 || shape[0] > int64(len(f.Type(n.Input(0)).Shape)) {
			return nil, ErrVaries
		}
		count = int(shape[0])
	}
	if name == "steps" {
		return slices.Repeat([]int64{1}, count), nil
	}
	return lists.Convert[int64](ops.Span(0, count)), nil
}

func unitAxes(_ *graph.Node, input []graph.Dim) (axes []int64, err error) {
	for i, d := range input {
		if size, fixed := d.Size(); !fixed {
			return nil, ErrVaries
		} else if size == 1 {
			axes = append(axes, int64(i))
		}
	}
	return axes, nil
}

func (f *Facts) evenSplit(n *graph.Node, input []graph.Dim) ([]int64, error) {
	axis, err := ops.AxisOf(n, len(input))
	if err != nil {
		return nil, err
	}
	size, fixed := input[axis].Size()
	if !fixed {
		return nil, ErrVaries
	}
	return ops.SplitOf(n, f.table, size)
}
