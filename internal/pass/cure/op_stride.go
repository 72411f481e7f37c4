package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// strideBySlices slices the input along an axis whose taps all keep to one phase of the stride, and else the result.
func strideBySlices(s site) error {
	c, err := s.convolution()
	if err != nil || ops.AllAre(c.Strides, 1) {
		return err
	}
	x, before, dilations, later := s.In(0), slices.Clone(c.Begin), slices.Clone(c.Dilations), slices.Clone(c.Strides)
	for i, stride := range c.Strides {
		first := (stride - before[i]%stride) % stride
		if stride > 1 && (c.Kernel[i] == 1 || dilations[i]%stride == 0) && first < c.from[i] {
			x = s.Slice(x, []int64{first}, c.from[i:i+1], []int{2 + i}, []int64{stride})
			before[i], dilations[i], later[i] = (before[i]+first)/stride, max(dilations[i]/stride, 1), 1
		}
		c.to[i] = (c.to[i]-1)*later[i] + 1
	}
	y := c.slid(x, s.In(1), s.In(2), before, slices.Repeat([]int64{1}, len(later)), dilations)
	if ops.AllAre(later, 1) {
		return s.Replace(y)
	}
	if q := pattern.Reader(s.Node.Output(0)); ops.IsQuantize(q) && !s.Node.Output(0).IsOutput() {
		if r, ok := roundingOf(s.Editor, q); ok {
			y = s.rounded(r, y)
		}
	}
	return s.Replace(s.Slice(y, make([]int64, len(later)), c.to, ops.Span(2, s.Rank()), later))
}

func poolAsConv(s site) error {
	w, dims, err := s.fixedWindow()
	channels, fixed := s.Size(s.In(0), 1)
	if err != nil || !fixed || ops.IsDequantized(s.In(0)) {
		return err
	}
	taps := ops.Product(w.Kernel)
	if taps > maxTable/max(channels, 1) {
		return errTooLarge
	}
	c := convolution{site: s, Window: w}
	c.Group = channels
	c.to, _ = s.Sizes(s.Node.Output(0), 2)
	weights := s.Table(s.Elem(), slices.Concat([]int64{channels, 1}, w.Kernel), func(int64) float64 { return 1 / float64(taps) })
	y := c.slid(s.In(0), weights, nil, w.Begin, w.Strides, w.Dilations)
	if !w.Overhangs(dims) || s.Int("count_include_pad") != 0 && !w.Ceil {
		return s.Replace(y)
	}
	factors, err := s.borderFactors(w, dims)
	if err != nil {
		return err
	}
	return s.Replace(s.Op("Mul", y, factors))
}

// borderFactors turns the mean of each whole window into that of the elements which the pool counts.
func (s site) borderFactors(w ops.Window, dims []int64) (*graph.Value, error) {
	axes, sizes := make([]poolAxis, len(dims)), make([]int64, len(dims))
	for i, size := range dims {
		axis, err := s.poolAxis(w, i, size)
		if err != nil {
			return nil, err
		}
		axes[i], sizes[i] = axis, int64(len(axis.shares))
	}
	if ops.Product(sizes) > maxTable {
		return nil, errTooLarge
	}
	return s.Table(s.Elem(), sizes, func(at int64) float64 {
		factor := 1.0
		for i, size := range slices.Backward(sizes) {
			factor, at = factor*float64(w.Kernel[i])*axes[i].shares[at%size][0].Weight, at/size
		}
		return factor
	}), nil
}
