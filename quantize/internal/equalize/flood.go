package equalize

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A flood grows a strand through the nodes that commute with positive factors. Each method reports whether the strand can still be closed.
type flood struct {
	*finder
	strand  *strand
	operand int // of a Mul of two activations, the one to follow backwards
}

func (f *flood) join(v *graph.Value, along axes) bool {
	if known, member := f.strand.values[v]; member {
		return slices.Equal(known, along)
	}
	count := 1
	for _, axis := range along {
		count *= f.size(v, axis)
	}
	if count != f.strand.channels || f.taken[v] || v.Producer() == nil || v.Index() != 0 || f.Elem(v) != tensorvalue.Float32 {
		return false
	}
	f.strand.values[v] = along
	return f.behind(v, along) && !slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return !f.ahead(use, along) })
}

// behind deals with the node that computes a value of the strand.
func (f *flood) behind(v *graph.Value, along axes) bool {
	n, s := v.Producer(), f.strand
	switch axis := f.inputAxis(n); {
	case !f.Sound(n):
		return false
	case axis >= 0:
		chain := f.result(n)
		s.sources = append(s.sources, n)
		s.addPoint(chain[len(chain)-1], axis)
		return slices.Equal(along, axes{axis}) && (n.Input(2) == nil || f.vector(n, 2))
	case ops.IsNormalization(n):
		return slices.Equal(along, f.normAxes(n)) && f.vector(n, 1) && (n.Input(2) == nil || f.vector(n, 2))
	case n.Is("Mul") && (f.broadcast(n, 0, along, false) || f.broadcast(n, 1, along, false)):
		return true
	case n.Is("Mul"):
		operand, chosen := s.carriers[n]
		if !chosen {
			if operand = f.operand; n.Input(operand).Constant() != nil {
				operand = 1 - operand
			}
		}
		return f.carry(n, operand) && f.back(n, operand, along)
	case n.Is("MatMul"):
		return f.carry(n, 1) && f.back(n, 1, along)
	case n.Is("Add", "Sub"):
		return (f.broadcast(n, 0, along, false) || f.back(n, 0, along)) && (f.broadcast(n, 1, along, false) || f.back(n, 1, along))
	case n.Is("Clip"):
		s.clips = append(s.clips, n)
		return f.addNodes && f.isRectifier(n) && len(along) == 1 && f.back(n, 0, along)
	}
	return f.back(n, 0, along)
}

// ahead deals with a reader of a value of the strand.
func (f *flood) ahead(use graph.Use, along axes) bool {
	n := use.Node
	switch axis := f.inputAxis(n); {
	case n.Is("Shape", "Size"):
		return true
	case !f.Sound(n):
		return false
	case axis >= 0:
		f.strand.sinks = append(f.strand.sinks, n)
		f.strand.addPoint(n.Input(0), axis)
		return use.Index == 0 && slices.Equal(along, axes{axis})
	case n.Is("Mul") && f.broadcast(n, 1-use.Index, f.across(n, use.Index, along, true), true):
		return true
	case n.Is("Mul", "MatMul") && !f.carry(n, use.Index):
		return false
	}
	next := f.across(n, use.Index, along, true)
	return next != nil && f.join(n.Output(0), next)
}

func (f *flood) back(n *graph.Node, input int, along axes) bool {
	before := f.across(n, input, along, false)
	return before != nil && f.join(n.Input(input), before)
}

// carry notes that the factors reach a node by one operand. By both, they would count twice.
func (f *flood) carry(n *graph.Node, operand int) bool {
	if known, chosen := f.strand.carriers[n]; chosen {
		return known == operand
	}
	f.strand.carriers[n] = operand
	return true
}

// vector takes an input that is a constant with an element for each channel.
func (f *flood) vector(n *graph.Node, input int) bool {
	t := n.Input(input).Constant()
	if t == nil || t.Type() != tensorvalue.Float32 || !slices.Equal(t.Shape(), []int64{int64(f.strand.channels)}) {
		return false
	}
	f.strand.constants = append(f.strand.constants, constant{Use: graph.Use{Node: n, Index: input}})
	return true
}

// broadcast takes an operand that is a constant and spans the channels of the result.
func (f *flood) broadcast(n *graph.Node, input int, along axes, multiply bool) bool {
	t := n.Input(input).Constant()
	if t == nil || len(along) != 1 {
		return false
	}
	axis := along[0] - f.Rank(n.Output(0)) + len(t.Shape())
	if axis < 0 || axis >= len(t.Shape()) || t.Shape()[axis] != int64(f.strand.channels) {
		return false
	}
	f.strand.constants = append(f.strand.constants, constant{graph.Use{Node: n, Index: input}, axis, multiply})
	return true
}

// normAxes returns the axis along which a norm applies a vector of scales, or nil.
func (f *flood) normAxes(n *graph.Node) axes {
	switch {
	case n.Input(1) == nil:
		return nil
	case n.Is("InstanceNormalization", "GroupNormalization"):
		return axes{1}
	}
	return axes{f.Rank(n.Output(0)) - 1}
}

// across carries the channels' axes through a node, from an input to the result or back. It is nil if factors cannot pass there.
func (f *flood) across(n *graph.Node, input int, along axes, forward bool) axes {
	from, to := n.Input(input), n.Output(0)
	if !forward {
		from, to = to, from
	}
	if f.Rank(from) < 0 || f.Rank(to) < 0 {
		return nil
	}
	switch {
	case n.Is("Add", "Sub", "Mul"):
		return moved(along, func(axis int) int { return axis + f.Rank(to) - f.Rank(from) })
	case n.Is("MatMul"):
		if input == 1 && f.Rank(from) == f.Rank(to) && f.Rank(n.Input(0)) > 1 && !slices.Contains(along, f.Rank(from)-2) {
			return along
		}
	case input != 0:
	case n.Is("Relu", "LeakyRelu", "PRelu", "Clip", "Identity") && f.Rank(from) == f.Rank(to):
		return along
	case (ops.IsPool(n) || n.Is("GlobalAveragePool", "GlobalMaxPool")) && slices.Equal(along, axes{1}):
		return along
	case n.Is("ReduceMean", "ReduceSum", "ReduceMax"):
		return f.reduced(n, along, forward)
	case n.Is("Transpose"):
		perm, err := ops.Perm(n, f.Rank(from))
		if err == nil && forward {
			return moved(along, func(axis int) int { return slices.Index(perm, axis) })
		} else if err == nil {
			return moved(along, func(axis int) int { return perm[axis] })
		}
	case ops.IsReshape(n):
		return f.reshaped(from, to, along)
	}
	return nil
}

// moved maps axes, and is nil if one of them becomes negative.
func moved(along axes, to func(axis int) int) (result axes) {
	for _, axis := range along {
		if result = append(result, to(axis)); to(axis) < 0 {
			return nil
		}
	}
	return result
}

func (f *flood) reduced(n *graph.Node, along axes, forward bool) axes {
	rank := f.Rank(n.Input(0))
	reduce, err := ops.ReduceOf(n, f.Facts, rank)
	if err != nil {
		return nil
	}
	var origins []int // of the result's axes; -1 for one that has been reduced
	for axis := range rank {
		if !slices.Contains(reduce.Axes, axis) {
			origins = append(origins, axis)
		} else if reduce.KeepDims {
			origins = append(origins, -1)
		}
	}
	if forward {
		return moved(along, func(axis int) int { return slices.Index(origins, axis) })
	}
	return moved(along, func(axis int) int { return origins[axis] })
}

// reshaped finds the axes of to that lie in memory as along do in from.
func (f *flood) reshaped(from, to *graph.Value, along axes) (result axes) {
	inner := 1
	for axis := along[0]; axis < f.Rank(from); axis++ {
		if !slices.Contains(along, axis) {
			if inner *= f.size(from, axis); axis < along[len(along)-1] && f.size(from, axis) != 1 {
				return nil
			}
		}
	}
	if inner == 0 || !slices.IsSorted(along) {
		return nil
	}
	// Join checks that these axes hold just the channels.
	for axis, span := f.Rank(to)-1, 1; axis >= 0 && span < inner*f.strand.channels; axis-- {
		size := f.size(to, axis)
		if size == 0 || span < inner && span*size > inner {
			return nil
		}
		if span >= inner && size > 1 {
			result = slices.Insert(result, 0, axis)
		}
		span *= size
	}
	return result
}
