package ops

import (
	"fmt"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// blockBody serves DepthToSpace and SpaceToDepth, each a Transpose between two Reshapes.
func blockBody(b *bodyWriter) []string {
	size := Int(b.node, "blocksize")
	block, area, shape := b.ints(size), b.ints(size*size), b.op("Shape", b.in(0))
	dim := func(i int64) string { return b.op("Slice", shape, b.ints(i), b.ints(i+1)) }
	n, c, h, w := dim(0), dim(1), dim(2), dim(3)
	channelsFirst := String(b.node, "mode") == "CRD"

	var split []string
	var perm []int64
	if b.node.Op() == "DepthToSpace" {
		wide, high := b.op("Mul", w, block), b.op("Mul", h, block)
		c = b.op("Div", c, area)
		split, perm = []string{n, block, block, c, h, w}, []int64{0, 3, 4, 1, 5, 2}
		if channelsFirst {
			split, perm = []string{n, c, block, block, h, w}, []int64{0, 1, 4, 2, 5, 3}
		}
		h, w = high, wide
	} else {
		h, w = b.op("Div", h, block), b.op("Div", w, block)
		split, perm = []string{n, c, h, block, w, block}, []int64{0, 3, 5, 1, 2, 4}
		if channelsFirst {
			perm = []int64{0, 1, 3, 5, 2, 4}
		}
		c = b.op("Mul", c, area)
	}
	const reshape = "Reshape<allowzero = 1>"
	moved := b.transpose(b.op(reshape, b.in(0), b.concat(0, split...)), perm...)
	return []string{b.op(reshape, moved, b.concat(0, n, c, h, w))}
}

func centerCropPadBody(b *bodyWriter) []string {
	var axes string
	if Has(b.node, "axes") {
		axes = b.ints(Ints(b.node, "axes")...)
	}
	dims := func(x string) string {
		if axes == "" {
			return b.op("Shape", x)
		}
		return b.op("Gather", b.op("Shape", x), axes)
	}
	two, target, have := b.ints(2), b.in(1), dims(b.in(0))
	missing := b.op("Sub", b.op("Max", have, target), have)
	before := b.op("Div", missing, two)
	padded := b.op("Pad", b.in(0), b.concat(0, before, b.op("Sub", missing, before)), "", axes)
	starts := b.op("Div", b.op("Sub", dims(padded), target), two)
	return []string{b.op("Slice", padded, starts, b.op("Add", starts, target), axes)}
}

func causalConvBody(b *bodyWriter) []string {
	x, weight, past := b.in(0), b.in(1), b.in(3)
	memory := b.op("Sub", b.dim(weight, 2), b.ints(1))
	if past == "" {
		past = b.op("CastLike", b.op("ConstantOfShape", b.concat(0, b.dim(x, 0), b.dim(x, 1), memory)), x)
	}
	padded := b.concat(2, past, x)
	y := b.op(fmt.Sprintf("Conv<group = %d>", b.size(0, 1)), padded, weight, b.in(2))
	if activation := String(b.node, "activation"); activation == "silu" || activation == "swish" {
		wide := b.cast(y, tensorvalue.Float32)
		y = b.op("CastLike", b.op("Mul", wide, b.op("Sigmoid", wide)), y)
	} else {
		y = b.op("Identity", y)
	}
	length := b.dim(padded, 2)
	return []string{y, b.op("Slice", padded, b.op("Sub", length, memory), length, b.ints(2))}
}
