package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func qLinearBinary(c *Call) { c.broadcastFacts(c.in(0), c.in(3)) }

func mulInteger(c *Call) { c.broadcastFacts(c.in(0), c.in(2)) }

func qLinearWhere(c *Call) { c.broadcastFacts(c.in(0), c.in(1), c.in(4)) }

func qLinearConvEitherLayout(c *Call) { c.eitherLayout(qLinearConv) }

func qLinearPool(c *Call) { c.eitherLayout(pool) }

func qLinearGlobalPool(c *Call) { c.eitherLayout(globalPool) }

// qLinearConcat takes each part with its scale and zero point, after those of the output.
func qLinearConcat(c *Call) {
	var parts []*Fact
	for i := 2; i < len(c.In); i += 3 {
		parts = append(parts, c.In[i])
	}
	c.concatenate(0, parts)
}

func qGemm(c *Call) {
	if c.setElem(0, c.in(8).Elem); !c.has(8) {
		c.setElem(0, tensorvalue.Float32)
	}
	c.gemm(0, 3, 6)
}

func matMulInteger16(c *Call) {
	if c.setElem(0, tensorvalue.Int32); c.in(0).Elem == tensorvalue.Uint16 && c.in(1).Elem == tensorvalue.Uint16 {
		c.setElem(0, tensorvalue.Uint32)
	}
	matMul(c)
}

func reduceSumInteger(c *Call) {
	if c.setElem(0, tensorvalue.Int32); c.in(0).Elem == tensorvalue.Uint8 {
		c.setElem(0, tensorvalue.Uint32)
	}
	reduce(c)
}

// packedMatMul has weights whose shape, K by N, is given by attributes.
func packedMatMul(c *Call) {
	inner, outer := c.intAttr("K"), c.intAttr("N")
	if c.Node.Op() == "MatMulBnb4" && ops.Int(c.Node, "transB") == 0 {
		inner, outer = outer, inner
	}
	c.agree("the last dim of A and the rows of the weights", c.in(0).Dim(-1), inner)
	c.withLastDim(0, outer)
	c.like(1, c.in(0))
}

func packedProjections(c *Call) {
	c.withLastDim(0, c.intAttr("Nq"))
	c.withLastDim(1, c.intAttr("Nkv"))
	c.withLastDim(2, c.intAttr("Nkv"))
	c.like(3, c.in(0))
}

// rowMajorMatMul has weights with a row for each output.
func rowMajorMatMul(c *Call) { c.withLastDim(0, c.in(1).Dim(0)) }

func matMulFpQ4(c *Call) { c.withLastDim(0, c.vectorOf(2, 2)[1]) }

func qOrderedMatMul(c *Call) { c.multiply(c.in(0), c.in(2)) }

func gatherBlockQuantized(c *Call) {
	x, indices := c.in(0), c.in(1)
	axis, ok := ops.Axis(ops.Int(c.Node, "gather_axis"), x.Rank())
	if !ok || !indices.Ranked {
		return
	}
	dims := slices.Concat(x.Dims[:axis], indices.Dims, x.Dims[axis+1:])
	if x.Elem == tensorvalue.Uint8 && len(dims) > 0 { // several values to a byte
		dims[len(dims)-1] = sym.Mul(dims[len(dims)-1], sym.FloorDiv(sym.Int(8), c.intAttr("bits")))
	}
	c.set(0, dims...)
}
