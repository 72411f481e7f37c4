package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// maxHeads bounds the copies that are made of an attention's nodes.
const maxHeads = 32

// selectBeforeTranspose spares the Transpose of five axes with which exporters take q, k and v from one product.
func selectBeforeTranspose(s site) error {
	source, axis, index, ok := s.selection()
	if n := edit.Producer(s.unrounded(source), "Transpose"); !ok || n == nil || !isFixedAndFilled(s.Editor, n) {
		return nil
	}
	u := unstacker{site: s, index: index, made: map[stackPlace]*graph.Value{}}
	return s.Replace(u.part(source, axis, 2))
}

// selection decodes a node that gives one place along an axis, without that axis.
func (s site) selection() (source *graph.Value, axis int, index int64, ok bool) {
	dims, fixed := s.Sizes(s.In(0), 0)
	if !fixed {
		return nil, 0, 0, false
	} else if s.Node.Is("Gather") {
		axis, err := s.Axis()
		indices, known := s.Editor.Facts.Ints(s.In(1))
		if err != nil || !known || s.Editor.Rank(s.In(1)) != 0 {
			return nil, 0, 0, false
		}
		at, within := ops.Axis(indices[0], int(dims[axis]))
		return s.In(0), axis, int64(at), within
	}
	part := s.unrounded(s.In(0))
	cut := part.Producer()
	if !cut.Is("Slice", "Split") {
		return nil, 0, 0, false
	}
	axis, index, ok = s.cutOf(part)
	result, _ := s.Sizes(s.Node.Output(0), 0)
	return cut.Input(0), axis, index, ok && dims[axis] == 1 && slices.Equal(result, without(dims, axis))
}

// cutOf returns where the result of a Slice or Split begins, if it is one stretch along one axis.
func (s site) cutOf(v *graph.Value) (axis int, start int64, ok bool) {
	n := v.Producer()
	dims, fixed := s.Sizes(n.Input(0), 0)
	if !fixed {
		return 0, 0, false
	} else if n.Is("Slice") {
		slice, err := ops.SliceOf(n, s.Editor.Facts, len(dims))
		if err != nil || len(slice.Axes) != 1 || slice.Steps[0] != 1 {
			return 0, 0, false
		}
		return slice.Axes[0], slice.Ranges(dims)[slice.Axes[0]].Start, true
	}
	axis, err := ops.AxisOf(n, len(dims))
	if err != nil {
		return 0, 0, false
	}
	sizes, err := ops.SplitOf(n, s.Editor.Facts, dims[axis])
	for _, size := range sizes[:min(v.Index(), len(sizes))] {
		start += size
	}
	return axis, start, err == nil
}

// headsOneByOne starts at the Reshape that joins the heads again.
func headsOneByOne(s site) error {
	const reach = 32 // nodes, from the projections to the result
	joined := edit.Producer(s.unrounded(s.In(0)), "Transpose")
	if joined == nil || s.Rank() != 4 || !isFixedAndFilled(s.Editor, s.Node) {
		return nil
	}
	stacked := joined.Input(0)
	dims, _ := s.Sizes(stacked, 0)
	if perm, _ := ops.Perm(joined, 4); !slices.Equal(perm, []int{0, 2, 1, 3}) || dims[1] < 2 || dims[1] > maxHeads {
		return nil
	}
	u := unstacker{site: s, made: map[stackPlace]*graph.Value{}, cutsWeights: true}
	heads := make([]*graph.Value, dims[1])
	for i := range heads {
		u.index = int64(i)
		heads[i] = u.part(stacked, 1, reach)
	}
	result, _ := s.Sizes(s.Node.Output(0), 0)
	return s.Replace(s.shaped(s.Concat(2, heads...), result))
}

// An unstacker computes one place along an axis from the same place of the operands, as far back as it can.
type unstacker struct {
	site
	index       int64
	cutsWeights bool
	made        map[stackPlace]*graph.Value
}

type stackPlace struct {
	value *graph.Value
	axis  int
	index int64
}

// part gives v at the index, without the axis. It rebuilds at most reach nodes on any path.
func (u unstacker) part(v *graph.Value, axis, reach int) *graph.Value {
	dims, _ := u.Sizes(v, 0)
	key := stackPlace{v, axis, min(u.index, dims[axis]-1)}
	if u.made[key] != nil {
		return u.made[key]
	}
	y := v
	if _, ok := dequantizedBy(u.Editor, v); ok && v.Producer().Input(0).Constant() != nil {
		dq := v.Producer()
		y = u.Like(dq, u.part(dq.Input(0), axis, 0), dq.Input(1), dq.Input(2))
	} else if dims[axis] > 1 {
		if y = u.rebuilt(v, axis, reach); y == nil {
			y = settled(u.Editor, u.Cut(v, axis, u.index, u.index+1))
		}
	}
	u.made[key] = u.shaped(y, without(dims, axis))
	return u.made[key]
}

// mayRebuild is false of a value that is computed whole in any case.
func (u unstacker) mayRebuild(v *graph.Value) bool {
	n := v.Producer()
	open := func(input *graph.Value) bool { _, fixed := u.Sizes(input, 0); return input != nil && !fixed }
	return n != nil && n.Domain() == "" && n.Graph() == u.Node.Graph() && !v.IsOutput() && v.Constant() == nil &&
		!ops.IsRandom(n) && !ops.IsQuantizer(n) && !open(n.Input(0)) && (ops.IsReshape(n) || !slices.ContainsFunc(n.Inputs(), open))
}

// rebuilt gives the elements of the part in any shape, or nil if v's node mixes the places.
func (u unstacker) rebuilt(v *graph.Value, axis, reach int) *graph.Value {
	if exact, _ := beforeRounding(u.Editor, v); exact != nil && !v.IsOutput() {
		y := u.rebuilt(exact, axis, reach)
		if y == nil || u.unrounded(v) == exact { // a node that only moves is quantized with all such nodes
			return y
		}
		return u.roundedAs(v, y)
	} else if reach == 0 || !u.mayRebuild(v) {
		return nil
	}
	n, rank := v.Producer(), u.Editor.Rank(v)
	dims, _ := u.Sizes(v, 0)
	operand := func(x *graph.Value) *graph.Value {
		if own := axis - rank + u.Editor.Rank(x); own >= 0 {
			return u.part(x, own, reach-1)
		}
		return x
	}
	operands := func(count int) []*graph.Value {
		inputs := slices.Clone(n.Inputs())
		for i := range count {
			inputs[i] = operand(inputs[i])
		}
		return inputs
	}
	again := u.With(n.Attrs()...)
	switch {
	case ops.IsReshape(n):
		return u.beforeReshape(n.Input(0), dims, axis, reach-1)
	case n.Is("Transpose"):
		if perm, err := ops.Perm(n, rank); err == nil {
			x, rest := u.part(n.Input(0), perm[axis], reach-1), closedUp(perm, perm[axis])
			if slices.IsSorted(rest) {
				return x
			}
			return u.Transpose(x, rest...)
		}
	case n.Is("Expand"):
		x := operand(n.Input(0))
		if own, _ := u.Sizes(x, 0); ops.Product(own)*dims[axis] == ops.Product(dims) {
			return x
		}
		return u.Op("Expand", x, u.Ints(without(dims, axis)...))
	case ops.IsUnary(n):
		return again.Op(n.Op(), operands(1)...)
	case ops.IsBroadcast(n), n.Is("MatMul") && axis < rank-2 && min(u.Editor.Rank(n.Input(0)), u.Editor.Rank(n.Input(1))) > 1:
		return again.Op(n.Op(), operands(len(n.Inputs()))...)
	case ops.IsSoftmax(n):
		if first, _, err := ops.SoftmaxAxes(n, rank); err == nil && first > axis {
			return u.OnAxis(first-1).Op(n.Op(), operands(1)...)
		}
	case n.Is("Concat"):
		if along, err := ops.AxisOf(n, rank); err == nil && along > axis {
			return u.Concat(along-1, operands(len(n.Inputs()))...)
		}
	case n.Is("Slice"):
		if along, start, ok := u.cutOf(v); ok && along > axis {
			return u.Cut(operand(n.Input(0)), along-1, start, start+dims[along])
		}
	case ops.IsReduce(n):
		if r, err := ops.ReduceOf(n, u.Editor.Facts, u.Editor.Rank(n.Input(0))); err == nil && r.KeepDims && len(r.Axes) > 0 && r.Axes[0] > axis {
			return u.Along(n.Op(), operand(n.Input(0)), closedUp(r.Axes, axis)...)
		}
	}
	return nil
}

// beforeReshape finds the axis of x that the axis of its reshaping begins.
func (u unstacker) beforeReshape(x *graph.Value, dims []int64, axis, reach int) *graph.Value {
	from, _ := u.Sizes(x, 0)
	for own, size := range from {
		switch width := size / dims[axis]; {
		case ops.Product(from[:own]) != ops.Product(dims[:axis]):
		case own+1 < len(from) && min(size, from[own+1]) > 1 && size*from[own+1] == dims[axis]: // heads that share keys
			group, member := u, u
			group.index, member.index = u.index/from[own+1], u.index%from[own+1]
			return member.part(group.part(x, own, reach), own, reach)
		case size%dims[axis] != 0:
		case width == 1:
			return u.part(x, own, reach)
		case own == len(from)-1 && u.cutsWeights:
			return u.columns(x, u.index*width, (u.index+1)*width, reach)
		default:
			return settled(u.Editor, u.Cut(x, own, u.index*width, (u.index+1)*width))
		}
	}
	return nil
}

// columns cuts the last axis of v, in the weights if v is a linear layer's result.
func (u unstacker) columns(v *graph.Value, start, end int64, reach int) *graph.Value {
	n, last := v.Producer(), u.Editor.Rank(v)-1
	if size, _ := u.Size(v, last); last < 0 || size == 1 {
		return v
	}
	isStored := func(v *graph.Value) bool { return v.Constant() != nil }
	switch {
	case reach == 0 || !u.mayRebuild(v):
	case n.Is("MatMul") && isStored(n.Input(1)) && u.Editor.Rank(n.Input(1)) == 2:
		return u.Op("MatMul", n.Input(0), u.columns(n.Input(1), start, end, 0))
	case n.Is("Add", "Mul") && slices.ContainsFunc(n.Inputs(), isStored):
		return u.Op(n.Op(), u.columns(n.Input(0), start, end, reach-1), u.columns(n.Input(1), start, end, reach-1))
	case n.Is("Slice", "Split"):
		if axis, offset, ok := u.cutOf(v); ok && axis == last {
			return u.columns(n.Input(0), offset+start, offset+end, reach-1)
		}
	}
	return settled(u.Editor, u.Cut(v, last, start, end))
}

// shaped gives v fixed dims, none of which is 0.
func (s site) shaped(v *graph.Value, dims []int64) *graph.Value {
	if now, _ := s.Sizes(v, 0); slices.Equal(now, dims) {
		return v
	}
	return settled(s.Editor, s.Op("Reshape", v, s.Ints(dims...)))
}

func without(dims []int64, axis int) []int64 { return slices.Delete(slices.Clone(dims), axis, axis+1) }

// closedUp numbers axes as they are once one is gone.
func closedUp(axes []int, gone int) (rest []int) {
	for _, axis := range axes {
		if axis > gone {
			rest = append(rest, axis-1)
		} else if axis < gone {
			rest = append(rest, axis)
		}
	}
	return rest
}
