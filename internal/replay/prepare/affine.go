package prepare

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An affine is a scale and a shift for each output channel, which a convolution
// or product can take into its weights and bias.
type affine struct {
	sources []*graph.Tensor
	// of gives one channel's pair from the sources' elements for that channel.
	of func(numbers []float64) (scale, shift float64)
}

// fuseConvAdd takes a constant for each channel into the bias.
func (r *replay) fuseConvAdd(conv *graph.Node) {
	add := pattern.Next(conv, "Add")
	if add == nil || !r.hasFusibleWeights(conv) || !isPerChannel(add.Input(1).Constant(), conv) {
		return
	}
	r.shiftBias(conv, affine{constants(add.Input(1)), func(n []float64) (float64, float64) { return 1, n[0] }})
	r.fuseReader(conv, add)
}

// fuseConvMul takes a constant, or one for each channel, into the weights and bias.
func (r *replay) fuseConvMul(conv *graph.Node) {
	mul := pattern.Next(conv, "Mul")
	if mul == nil || !r.hasFusibleWeights(conv) {
		return
	}
	factor := mul.Input(1).Constant()
	if factor == nil || len(factor.Shape()) > 0 && !isPerChannel(factor, conv) {
		return
	}
	a := affine{[]*graph.Tensor{factor}, func(n []float64) (float64, float64) { return n[0], 0 }}
	if conv.Input(2) != nil {
		r.shiftBias(conv, a)
	}
	r.scaleWeights(conv, a)
	r.fuseReader(conv, mul)
}

// fuseConvNorm takes a BatchNormalization into the weights and bias.
func (r *replay) fuseConvNorm(conv *graph.Node) {
	norm := pattern.Next(conv, "BatchNormalization")
	if norm == nil || !r.hasFusibleWeights(conv) {
		return
	}
	if a, ok := normAffine(norm, conv); ok {
		r.shiftBias(conv, a)
		r.scaleWeights(conv, a)
		r.fuseReader(conv, norm)
	}
}

// fuseMatMulNorm makes a Gemm of a product of matrices and the BatchNormalization
// after it. The runtime looks past any Reshape and Transpose between them; from 1.32
// only if the product's columns become the channels.
func (r *replay) fuseMatMulNorm(matmul *graph.Node) {
	last, norm, columns := matmul, child(matmul), 1
	for r.knows(norm, "Reshape", 19) || r.knows(norm, "Transpose", 13) {
		last, norm, columns = norm, child(norm), r.axisAfter(norm, columns)
	}
	if columns != 1 && r.release.Has(release.GuardsFusions) {
		return
	}
	weights := matmul.Input(1).Constant()
	if !norm.Is("BatchNormalization") || r.Rank(matmul.Input(0)) != 2 || weights == nil || len(weights.Shape()) != 2 {
		return
	}
	a, ok := normAffine(norm, matmul)
	if !ok {
		return
	}
	gemm := r.add(matmul, graph.NodeSpec{Op: "Gemm", Name: "MatMulBnFusion_Gemm", Inputs: matmul.Inputs()})
	r.shiftBias(gemm, a)
	r.scaleWeights(gemm, a)
	r.takeOutput(gemm, 0, matmul.Output(0))
	if last == matmul {
		last = gemm
	}
	r.takeOutput(last, 0, norm.Output(0))
	r.fuse(gemm, matmul, norm)
}

// axisAfter returns the axis that a Reshape or Transpose makes of one of its input's, or -1 if none is known to be it.
func (r *replay) axisAfter(n *graph.Node, axis int) int {
	from, to := r.Dims(n.Input(0)), r.Dims(n.Output(0))
	switch {
	case axis < 0 || axis >= len(from):
		return -1
	case n.Is("Transpose") && !ops.Has(n, "perm"):
		return len(from) - 1 - axis
	case n.Is("Transpose"):
		return slices.Index(ops.Ints(n, "perm"), int64(axis))
	}
	stride := sym.Product(from[axis+1:]...)
	for i, dim := range to {
		if edit.SameDim(dim, from[axis]) && edit.SameDim(sym.Product(to[i+1:]...), stride) {
			return i
		}
	}
	return -1
}

func (r *replay) hasFusibleWeights(conv *graph.Node) bool {
	if !r.knows(conv, "Conv", 11) && (!r.release.Has(release.FusesDeconvNorm) || !conv.Is("ConvTranspose")) {
		return false
	}
	weights := conv.Input(1).Constant()
	if weights == nil || len(weights.Shape()) < 3 || weights.Len() == 0 || !isPlainFloat(weights.Type()) {
		return false
	}
	group := ops.Int(conv, "group")
	return group > 0 && weights.Shape()[0]%group == 0 && (len(conv.Inputs()) < 3 || isChannelVector(conv.Input(2).Constant(), conv))
}

// isPerChannel reports whether t broadcasts along the channels of conv's result alone.
func isPerChannel(t *graph.Tensor, conv *graph.Node) bool {
	if t == nil {
		return false
	}
	weights := conv.Input(1).Constant().Shape()
	axis := len(t.Shape()) - len(weights) + 1
	return (axis == 0 || axis == 1) && t.Shape()[axis] == weights[0] && t.Len() == weights[0]
}

func isChannelVector(t *graph.Tensor, n *graph.Node) bool {
	count, _ := channels(n)
	return t != nil && t.Type() == n.Input(1).Constant().Type() && slices.Equal(t.Shape(), []int64{count})
}

// channels returns how many output channels n has, and to which each element of its weights belongs.
func channels(n *graph.Node) (count int64, of func(element int64) int64) {
	weights := n.Input(1).Constant()
	shape, size := weights.Shape(), weights.Len()
	switch n.Op() {
	case "Conv":
		return shape[0], func(i int64) int64 { return i / (size / shape[0]) }
	case "ConvTranspose":
		group := ops.Int(n, "group")
		return shape[1] * group, func(i int64) int64 { return i/(size/group)*shape[1] + i/(size/shape[0]/shape[1])%shape[1] }
	}
	return shape[1], func(i int64) int64 { return i % shape[1] }
}

func normAffine(norm, n *graph.Node) (affine, bool) {
	sources := constants(norm.Inputs()[1:]...)
	if len(sources) != 4 || !isPlainFloat(sources[0].Type()) ||
		slices.ContainsFunc(sources, func(t *graph.Tensor) bool { return !isChannelVector(t, n) }) ||
		slices.ContainsFunc(norm.Outputs()[1:], func(v *graph.Value) bool { return v != nil }) {
		return affine{}, false
	}
	epsilon := float64(ops.Float(norm, "epsilon"))
	return affine{sources, func(numbers []float64) (float64, float64) {
		gain, bias, mean, variance := numbers[0], numbers[1], numbers[2], numbers[3]
		scale := gain / math.Sqrt(variance+epsilon)
		return scale, bias - mean*scale
	}}, true
}

// pairs reads the sources. One that has a single element serves every channel.
func (a affine) pairs(count int64) (scales, shifts []float64, err error) {
	sources := make([][]float64, len(a.sources))
	for i, t := range a.sources {
		if sources[i], err = tensors.Numbers(t); err != nil {
			return nil, nil, err
		}
	}
	scales, shifts = make([]float64, count), make([]float64, count)
	numbers := make([]float64, len(sources))
	for channel := range scales {
		for i, source := range sources {
			numbers[i] = source[channel%len(source)]
		}
		scales[channel], shifts[channel] = a.of(numbers)
	}
	return scales, shifts, nil
}

func (r *replay) scaleWeights(n *graph.Node, a affine) {
	weights := n.Input(1).Constant()
	count, channelOf := channels(n)
	r.setInput(n, 1, r.deferNumbers(n, weights.Type(), weights.Shape(), func() ([]float64, error) {
		scales, _, err := a.pairs(count)
		if err != nil {
			return nil, err
		}
		numbers, err := tensors.Numbers(weights)
		for i := range numbers {
			numbers[i] *= scales[channelOf(int64(i))]
		}
		return numbers, err
	}))
}

func (r *replay) shiftBias(n *graph.Node, a affine) {
	bias := n.Input(2).Constant()
	count, _ := channels(n)
	r.setInput(n, 2, r.deferNumbers(n, r.Elem(n.Input(1)), []int64{count}, func() ([]float64, error) {
		scales, shifts, err := a.pairs(count)
		if err != nil || bias == nil {
			return shifts, err
		}
		numbers, err := tensors.Numbers(bias)
		for i, number := range numbers {
			shifts[i] += number * scales[i]
		}
		return shifts, err
	}))
}

// deferNumbers adds a constant for n that is computed only if it is read.
func (r *replay) deferNumbers(n *graph.Node, elem tensorvalue.Type, shape []int64, compute func() ([]float64, error)) *graph.Value {
	return r.At(n).Tensor(r.deferTensor(elem, shape, func() (*tensorvalue.Value, error) {
		numbers, err := compute()
		if err != nil {
			return nil, err
		}
		return tensors.New(elem, shape, numbers)
	}))
}

func (r *replay) deferTensor(elem tensorvalue.Type, shape []int64, compute func() (*tensorvalue.Value, error)) *graph.Tensor {
	t := graph.DeferredTensor(elem, shape, compute)
	r.deferred[t] = true
	return t
}
