package quant

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A Layout says which elements of a tensor share a scale.
type Layout uint8

// The layouts.
const (
	Plain Layout = iota // not quantized
	PerTensor
	PerChannel
	PerBlock
)

// LayoutOf returns the layout of n, given the dims of its scale. Nil stands for dims that are not known, too.
func LayoutOf(n *graph.Node, scale []int64) Layout {
	switch {
	case BlockSize(n) > 0:
		return PerBlock
	case len(scale) > 1 || len(scale) == 1 && scale[0] != 1:
		return PerChannel
	}
	return PerTensor
}

// BlockSize returns how many elements along the axis share a scale, or 0 if n has no blocks.
func BlockSize(n *graph.Node) int64 { return n.Attr("block_size").Int() }

// WrittenAxis returns the axis along which n's scales vary, which may be negative. The default also holds for
// ONNX Runtime's operators, whose schemas state none.
func WrittenAxis(n *graph.Node) int64 {
	if a := n.Attr("axis"); a != nil {
		return a.Int()
	}
	return 1
}

// Axis counts WrittenAxis from the front, and reports whether it lies within the rank of n's data.
func Axis(n *graph.Node, rank int) (int, bool) { return ops.Axis(WrittenAxis(n), rank) }

// A Spread says which scale applies to each element of a tensor of a known shape.
type Spread struct {
	// ScaleShape is the shape that the scale must have. It is nil if there is only one scale.
	ScaleShape []int64

	outer, size, inner int64 // the elements before, along and behind the axis
	block, blocks      int64 // 0 unless blocked
}

// SpreadOf returns how n lays a number of scales over data of a shape.
func SpreadOf(n *graph.Node, shape []int64, scales int) (Spread, error) {
	if scales == 1 {
		return Spread{outer: 1, size: 1, inner: ops.Product(shape)}, nil
	}
	axis, ok := Axis(n, len(shape))
	if !ok || BlockSize(n) < 0 {
		return Spread{}, errors.New("axis or block_size is out of range")
	}
	s := Spread{outer: ops.Product(shape[:axis]), size: shape[axis], inner: ops.Product(shape[axis+1:])}
	if s.block = min(BlockSize(n), max(s.size, 1)); s.block == 0 {
		s.ScaleShape = []int64{s.size}
		return s, nil
	}
	s.blocks, s.ScaleShape = (s.size+s.block-1)/s.block, slices.Clone(shape)
	s.ScaleShape[axis] = s.blocks
	return s, nil
}

// Map sets each element of y to f of the same element of x, its scale and its zero point.
func (s Spread) Map(y, x, scales, zeros []float32, f func(x, scale, zero float32) float32) {
	if len(x) == 0 { // its other dims may be huge
		return
	}
	at := int64(0)
	for o := range s.outer {
		for k := range s.size {
			pair, step := k, int64(0)
			if s.block > 0 {
				pair, step = (o*s.blocks+k/s.block)*s.inner, 1
			}
			for range s.inner {
				y[at] = f(x[at], scales[pair], zeros[pair])
				at, pair = at+1, pair+step
			}
		}
	}
}
