package cure

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// admit reports whether the true elements of n's results stay as they are, and asks for the guards that this takes.
func (p *padding) admit(n *graph.Node) bool {
	axes := p.axesOf(n.Input(0))
	switch {
	case n.Is("Shape", "Size"):
		return true
	case !p.e.Sound(n) || len(n.Subgraphs()) > 0 || !p.linesUp(n):
		return false
	case n.Is("Div", "Mod") && p.e.Elem(n.Input(1)).IsInteger():
		return p.keepsPadding(n) && p.guard(n, 1, 1, p.axesOf(n.Input(1))...)
	case ops.IsElementwise(n), n.Is("Transpose", "Expand", "RandomNormalLike", "RandomUniformLike"), ops.IsQuantizer(n):
		return p.keepsPadding(n)
	case ops.IsReshape(n):
		return p.reshapesInOrder(n.Input(0), n.Output(0))
	case n.Is("MatMul"):
		return p.admitMatMul(n)
	case n.Is("Einsum"):
		return p.admitEinsum(n)
	case ops.IsGather(n), n.Is("ScatterND"):
		return p.admitIndexing(n)
	case slices.ContainsFunc(n.Inputs()[1:], p.isPadded) && !n.Is("Concat"):
		return false
	case n.Is("Conv", "ConvTranspose"):
		return p.admitConv(n, axes)
	}
	working, known := p.workingAxes(n)
	crossed := slices.DeleteFunc(axes, func(axis int) bool { return !slices.Contains(working, axis) })
	return known && (len(crossed) == 0 || !p.scattered && p.admitAlong(n, crossed))
}

// keepsPadding reports whether each padded size of the inputs is one of the result's.
func (p *padding) keepsPadding(n *graph.Node) bool {
	for _, v := range n.Inputs() {
		for _, axis := range p.axesOf(v) {
			if !slices.Contains(p.e.Dims(n.Output(0)), p.e.Dims(v)[axis]) {
				return false
			}
		}
	}
	return true
}

// reshapesInOrder reports whether each padded axis keeps the elements before it, so that the true ones stay in front.
func (p *padding) reshapesInOrder(from, to *graph.Value) bool {
	same := func(i, j int) bool {
		return edit.SameDim(sym.Product(p.e.Dims(from)[:i]...), sym.Product(p.e.Dims(to)[:j]...)) && (!p.scattered || p.e.Dims(from)[i] == p.e.Dims(to)[j])
	}
	return slices.EqualFunc(p.axesOf(from), p.axesOf(to), same)
}

func (p *padding) admitMatMul(n *graph.Node) bool {
	for input, v := range n.Inputs() {
		inner := max(p.e.Rank(v)-1-input, 0)
		if slices.Contains(p.axesOf(v), inner) && (p.scattered || !p.guard(n, input, 0, inner)) {
			return false
		}
	}
	return p.e.Rank(n.Output(0)) >= 0
}

// admitEinsum zeroes the spare elements along the labels that are summed over.
func (p *padding) admitEinsum(n *graph.Node) bool {
	sum, err := ops.EinsumOf(n, func(i int) int { return p.e.Rank(n.Input(i)) })
	if err != nil {
		return false
	}
	sizes := map[rune][]sym.Expr{}
	for input, v := range n.Inputs() {
		for axis, d := range p.e.Dims(v) {
			label := sum.Operands[input][axis]
			sizes[label] = append(sizes[label], d)
		}
	}
	for input, v := range n.Inputs() {
		for _, axis := range p.axesOf(v) {
			if !p.broadcast(sizes[sum.Operands[input][axis]]...) {
				return false
			} else if !slices.Contains(sum.Result, sum.Operands[input][axis]) && (p.scattered || !p.guard(n, input, 0, axis)) {
				return false
			}
		}
	}
	return true
}

// admitIndexing sets spare indices to 0, since what was computed from spare elements may be out of range.
func (p *padding) admitIndexing(n *graph.Node) bool {
	if n.Is("ScatterND") {
		p.scatters = append(p.scatters, n)
		onRows := func(v *graph.Value) bool {
			return slices.Equal(p.axesOf(v), []int{0}) && p.e.Dims(v)[0] == p.e.Dims(n.Input(0))[0]
		}
		return onRows(n.Input(0)) && onRows(n.Input(1)) && onRows(n.Input(2))
	}
	if n.Is("GatherND") {
		axes := p.axesOf(n.Input(1))
		return !p.isPadded(n.Input(0)) && !slices.Contains(axes, p.e.Rank(n.Input(1))-1) && p.guard(n, 1, 0, axes...)
	}
	axis, err := ops.AxisOf(n, p.e.Rank(n.Input(0)))
	return err == nil && !slices.Contains(p.axesOf(n.Input(0)), axis) && p.guard(n, 1, 0, p.axesOf(n.Input(1))...)
}

// admitConv zeroes the spare elements, which then stand for the padding that the window saw before.
func (p *padding) admitConv(n *graph.Node, axes []int) bool {
	kernel, static := p.e.Facts.Of(n.Input(1)).Static()
	if !static || len(kernel) < 3 || slices.Contains(axes, 1) {
		return false
	}
	w, err := ops.WindowOf(n, kernel[2:])
	for _, axis := range axes {
		switch i := axis - 2; {
		case axis == 0:
		case err != nil || p.scattered || w.OutputShape != nil || w.Same() && w.Strides[i] > 1:
			return false
		case (w.Kernel[i] > 1 || w.End[i] > 0) && !p.guard(n, 0, 0, axis):
			return false
		}
	}
	return true
}

// workingAxes returns the axes of input 0 along which n looks at more than one element, or moves them.
func (p *padding) workingAxes(n *graph.Node) (axes []int, known bool) {
	rank := p.e.Rank(n.Input(0))
	span := func(first, end int, err error) ([]int, bool) {
		for axis := first; axis < end; axis++ {
			axes = append(axes, axis)
		}
		return axes, err == nil
	}
	switch {
	case rank < 0:
	case ops.IsSoftmax(n):
		return span(ops.SoftmaxAxes(n, rank))
	case n.Is(alongOneAxis...):
		axis, err := ops.AxisOf(n, rank)
		return []int{axis}, err == nil && p.keepsConcatenated(n)
	case n.Is("LayerNormalization", "RMSNormalization"):
		axis, err := ops.AxisOf(n, rank)
		return span(axis, rank, err)
	case n.Is("Gemm") && ops.Int(n, "transA") == 0, n.Is("BatchNormalization") && !ops.IsTraining(n, p.e.Facts):
		return []int{1}, true
	case query.OpName(n) == "com.microsoft::MatMulNBits":
		return []int{rank - 1}, true
	case n.Is("MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool", "InstanceNormalization", "GroupNormalization"):
		return span(1, rank, nil)
	case n.Is("CumSum"):
		given, constant := p.e.Facts.Ints(n.Input(1))
		list, err := ops.Normalize(given, rank)
		return list, constant && err == nil
	case ops.IsReduce(n):
		r, err := ops.ReduceOf(n, p.e.Facts, rank)
		return r.Axes, err == nil
	case n.Is("Slice"):
		s, err := ops.SliceOf(n, p.e.Facts, rank)
		return s.Axes, err == nil
	case n.Is("Pad"):
		pad, err := ops.PadOf(n, p.e.Facts, rank)
		for axis := range pad.Begin {
			if pad.Begin[axis] != 0 || pad.End[axis] != 0 {
				axes = append(axes, axis)
			}
		}
		return axes, err == nil
	}
	return nil, false
}

// keepsConcatenated is false for a Concat whose first input does not show where the others are padded.
func (p *padding) keepsConcatenated(n *graph.Node) bool {
	return !n.Is("Concat") || slices.Equal(p.axesOf(n.Input(0)), p.axesOf(n.Output(0)))
}

// admitAlong deals with an operator that works along padded axes whose spare elements come last.
func (p *padding) admitAlong(n *graph.Node, axes []int) bool {
	rank, isFloat := p.e.Rank(n.Input(0)), p.e.Elem(n.Input(0)).IsFloat()
	switch {
	case n.Is("ReduceSum", "ReduceL1", "ReduceL2", "ReduceSumSquare", "CumSum"):
		return p.guard(n, 0, 0, axes...)
	case n.Is("ReduceProd"):
		return p.guard(n, 0, 1, axes...)
	case n.Is("Softmax", "LogSoftmax", "ReduceMax", "ReduceLogSumExp"):
		return isFloat && p.guard(n, 0, math.Inf(-1), axes...)
	case n.Is("ReduceMin"):
		return isFloat && p.guard(n, 0, math.Inf(1), axes...)
	case n.Is("Pad"):
		pad, _ := ops.PadOf(n, p.e.Facts, rank)
		fill := append(knownNumbers(p.e, n.Input(2)), 0)[0]
		return pad.Mode == "constant" && n.Opset() >= 11 && (n.Input(2) == nil || knownNumbers(p.e, n.Input(2)) != nil) &&
			!slices.ContainsFunc(axes, func(axis int) bool { return pad.End[axis] < 0 }) && p.guard(n, 0, fill, axes...)
	case n.Is("Slice"):
		s, _ := ops.SliceOf(n, p.e.Facts, rank)
		for i, axis := range s.Axes {
			if slices.Contains(axes, axis) && (s.Starts[i] < 0 || s.Steps[i] < 0) {
				return false
			}
		}
		return true
	}
	return false
}
