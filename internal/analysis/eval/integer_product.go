package eval

import "github.com/onnxtool/onnxtool/internal/op/ops"

// alongDim reshapes a scale or zero point to broadcast against a tensor: one
// value to a scalar, and a vector to the dim that is fromEnd before the last.
func alongDim(v *tensor, fromEnd int) *tensor {
	switch {
	case v != nil && v.Len() == 1:
		v, _ = v.Reshape(nil) // the count stays
	case v != nil && v.Rank() == 1:
		v = alongAxis(v, 0, fromEnd+1)
	}
	return v
}

// An integerProduct computes MatMul or Conv on two operands from which their zero points are taken.
type integerProduct struct {
	// Which dim, counted from the end, a vector of parameters follows: of each
	// operand, and for the second operand also of the product.
	first, second, secondInResult int
	multiply                      func(a, b *tensor) (*tensor, error)
}

func matrixProduct(c *call) integerProduct {
	return integerProduct{first: 1, multiply: func(a, b *tensor) (*tensor, error) { return multiplied[int32](c, a, b) }}
}

func convolutionProduct(c *call) integerProduct {
	bias := c.known.Constant(ops.Operand(c.node, "B"))
	return integerProduct{second: c.rank() - 1, secondInResult: c.rank() - 2, multiply: func(x, w *tensor) (*tensor, error) {
		return convolved[int32](c, x, w, bias)
	}}
}

func (p integerProduct) of(c *call, a, aZero, b, bZero *tensor) (*tensor, error) {
	a, err := adjusted(c, a, alongDim(aZero, p.first), minus[int32])
	if err != nil {
		return nil, err
	}
	if b, err = adjusted(c, b, alongDim(bZero, p.second), minus[int32]); err != nil {
		return nil, err
	}
	return p.multiply(a, b)
}

// integerOp makes the kernel of MatMulInteger or ConvInteger.
func integerOp(productOf func(*call) integerProduct) kernel {
	return func(c *call) error {
		return c.emitExact(productOf(c).of(c, c.in[0], c.input(2), c.in[1], c.input(3)))
	}
}

// linearOp makes the kernel of QLinearMatMul or QLinearConv.
func linearOp(productOf func(*call) integerProduct) kernel {
	return func(c *call) error {
		scale, scaleErr := scalar[float32](c, 6, 1)
		zero, zeroErr := scalar[float32](c, 7, 0)
		if c.elem.IsFloat() || c.in[3].Type().IsFloat() || c.in[7].Type().IsFloat() || scaleErr != nil || zeroErr != nil {
			return declinef("it takes only integers, and one scale for the result")
		}
		p := productOf(c)
		sums, err := p.of(c, c.in[0], c.in[2], c.in[3], c.in[5])
		if err != nil {
			return err
		}
		factors, err := combined(c, alongDim(c.in[1], p.first), alongDim(c.in[4], p.secondInResult),
			func(a, b float32) float32 { return a * b / scale })
		if err != nil {
			return err
		}
		c.elem = c.in[7].Type()
		return c.emit(adjusted(c, sums, factors, func(sum, factor float32) float32 { return quantized(c, sum*factor, zero) }))
	}
}
