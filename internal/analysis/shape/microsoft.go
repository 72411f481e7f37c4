package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// withLastDim gives output i the shape of input 0 with another last dim.
func (c *Call) withLastDim(i int, last sym.Expr) {
	if x, ok := c.atLeast(0, 1); ok {
		c.set(i, lists.With(x, len(x)-1, last)...)
	}
}

func fusedMatMul(c *Call) { c.multiply(c.transposed(0, "A"), c.transposed(1, "B")) }

// transposed applies the trans and transBatch attributes of an operand.
func (c *Call) transposed(i int, operand string) *Fact {
	f := c.in(i)
	if f.Rank() < 2 {
		return f
	}
	dims, last := slices.Clone(f.Dims), f.Rank()-1
	if ops.Int(c.Node, "transBatch"+operand) != 0 {
		dims = slices.Concat(dims[1:last], dims[:1], dims[last:])
	}
	if ops.Int(c.Node, "trans"+operand) != 0 {
		dims[last-1], dims[last] = dims[last], dims[last-1]
	}
	return Tensor(f.Elem, dims...)
}

func gemmFloat8(c *Call) {
	c.setElem(0, c.typeAttr("dtype", tensorvalue.Float32))
	gemm(c)
}

func nhwcConv(c *Call) {
	if w := c.in(1); w.Rank() >= 3 {
		c.In[1] = channelsFirst(w)
		channelsLast(c, conv)
		c.In[1] = w
	}
}

func nhwcPool(c *Call) { channelsLast(c, pool) }

// eitherLayout runs a rule in the layout that the "channels_last" attribute names.
func (c *Call) eitherLayout(r rule) {
	if ops.Int(c.Node, "channels_last") != 0 {
		channelsLast(c, r)
	} else {
		r(c)
	}
}

func convTransposeWithPads(c *Call) {
	c.convolveTransposed(1, 3)
	if dims := c.Out[0].Dims; len(dims) > 2 && c.has(2) {
		spatial := len(dims) - 2
		pads := c.vectorOf(2, 2*spatial)
		for i := range spatial {
			dims[i+2] = sym.Sub(dims[i+2], sym.Add(pads[i], pads[spatial+i]))
		}
	}
}

func biasSplitGelu(c *Call) { c.withLastDim(0, c.divide("the hidden size", c.in(0).Dim(-1), two)) }

func bitmaskDropout(c *Call) {
	sameShape(c)
	c.set(1, sym.CeilDiv(c.in(0).Count(), sym.Int(32)))
}

func cdist(c *Call) { c.set(0, c.dims(0, 2)[0], c.dims(1, 2)[0]) }

func cropAndResize(c *Call) {
	c.set(0, append([]sym.Expr{c.dims(1, 2)[0], c.dims(0, 4)[1]}, c.vectorOf(3, 2)...)...)
}

func expandDims(c *Call) {
	if axis, ok := c.scalar(1).Int(); ok && c.in(0).Ranked {
		c.insertOnes([]int64{axis})
	}
}

func scalarResult(c *Call) { c.set(0) }

func murmurHash(c *Call) {
	if c.setElem(0, tensorvalue.Int32); ops.Int(c.Node, "positive") != 0 {
		c.setElem(0, tensorvalue.Uint32)
	}
	sameShape(c)
}

func likeSecondInput(c *Call) { c.like(0, c.in(1)) }

func torchEmbedding(c *Call) {
	if indices := c.in(1); indices.Ranked {
		c.set(0, append(slices.Clone(indices.Dims), c.in(0).Dim(1))...)
	}
}

func unfoldTensor(c *Call) {
	x := c.in(0)
	if axis, ok := ops.Axis(ops.Int(c.Node, "dim"), x.Rank()); ok {
		size := c.intAttr("size")
		count := sym.Add(sym.FloorDiv(sym.Sub(x.Dims[axis], size), c.intAttr("step")), one)
		c.set(0, append(lists.With(x.Dims, axis, count), size)...)
	}
}

func unsortedUnique(c *Call) {
	count := c.fresh(0, 0)
	c.set(0, count)
	c.like(1, c.in(0))
	c.set(2, count)
}

func rfft(c *Call) {
	if x, ok := c.atLeast(0, 1); ok && ops.Int(c.Node, "onesided") != 0 {
		c.set(0, append(lists.With(x, len(x)-1, oneSided(x[len(x)-1])), two)...)
	}
}

func irfft(c *Call) {
	if x, ok := c.atLeast(0, 2); ok && ops.Int(c.Node, "onesided") != 0 {
		x = x[:len(x)-1]
		c.set(0, lists.With(x, len(x)-1, sym.Mul(sym.Sub(x[len(x)-1], one), two))...)
	}
}

func tokenizer(c *Call) {
	if x := c.in(0); x.Ranked {
		c.set(0, append(slices.Clone(x.Dims), sym.Expr{})...)
	}
}

func timeWarping(c *Call) { c.set(0, two, sym.Expr{}) }

func efficientNMS(c *Call) {
	batch, boxes := c.in(0).Dim(0), c.intAttr("max_output_boxes")
	c.set(0, batch, one)
	c.set(1, batch, boxes, sym.Int(4))
	c.set(2, batch, boxes)
	c.set(3, batch, boxes)
}

// reorderInput pads the channels to a multiple of a block whose size depends on the processor.
func reorderInput(c *Call) {
	x := c.in(0)
	if ops.Int(c.Node, "channels_last") != 0 && x.Rank() >= 3 {
		x = channelsFirst(x)
	}
	if x.Rank() < 3 {
		return
	}
	channels := x.Dims[1]
	if !sym.Mod(channels, sym.Int(16)).Is(0) {
		channels = sym.Expr{}
	}
	c.set(0, lists.With(x.Dims, 1, channels)...)
}

func reorderOutput(c *Call) {
	x, ok := c.atLeast(0, 3)
	if !ok {
		return
	}
	if dims := lists.With(x, 1, c.intAttr("channels")); ops.Int(c.Node, "channels_last") != 0 {
		c.set(0, movedLast(dims)...)
	} else {
		c.set(0, dims...)
	}
}

// blockedConv has weights whose channels are padded, so they need not match those of the input.
func blockedConv(c *Call) {
	if x, w, win, ok := c.convOperands(1); ok {
		c.set(0, c.slide(x, w[0], &win)...)
	}
}

func blockedUpsample(c *Call) {
	if x, scales := c.in(0), ops.Ints(c.Node, "scales"); x.Rank() == len(scales) {
		dims := sym.Ints(scales)
		for i, d := range x.Dims {
			dims[i] = sym.Mul(d, dims[i])
		}
		c.set(0, dims...)
	}
}

// optimizerStep serves Adagrad, Adam and Momentum. Their inputs are a rate, a
// count, the weights, their gradients and any state; their outputs, all but the gradients.
func optimizerStep(c *Call) {
	weights := len(c.In) - 2 - len(c.Out)
	for i := 0; i < len(c.Out) && weights > 0; i++ {
		c.Out[i] = *c.in(2 + i%weights).WithoutValue()
	}
}

func gradient(c *Call) {
	for i := range c.Out {
		c.Out[i] = *c.in(i).WithoutValue()
	}
}
