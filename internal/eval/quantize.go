package eval

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A quantization holds the scales and zero points of QuantizeLinear or
// DequantizeLinear, and says which elements each pair applies to.
type quantization struct {
	scales, zeros []float32
	lanes
	block int64 // elements along the axis that share a pair; 0 unless blocked
}

func quantizationOf(c *call) (quantization, error) {
	scale, zero := c.in[1], c.input(2)
	q := quantization{scales: values[float32](scale), zeros: values[float32](zero), block: c.int("block_size")}
	if zero == nil {
		q.zeros = make([]float32, scale.Len())
	}
	if len(q.zeros) != len(q.scales) {
		return q, fmt.Errorf("the scale has shape %v, but the zero point has %v", scale.Shape(), zero.Shape())
	}
	if scale.Len() == 1 {
		q.lanes, q.block = lanesOf(c.shape(), 0, 0), 0
		return q, nil
	}
	axis, err := c.axis()
	if err != nil || q.block < 0 {
		return q, errors.New("axis or block_size is out of range")
	}
	q.lanes = lanesAlong(c.shape(), axis)
	if q.block == 0 {
		return q, c.needShape(1, q.size)
	}
	q.block = min(q.block, max(q.size, 1))
	return q, c.needShape(1, withDim(c.shape(), axis, q.blocks())...)
}

func (q *quantization) blocks() int64 { return (q.size + q.block - 1) / q.block }

// apply sets each element of y to f of the same element of x, its scale and its zero point.
func (q *quantization) apply(y, x []float32, f func(x, scale, zero float32) float32) {
	at := int64(0)
	for o := range q.outer {
		for k := range q.size {
			pair, step := k, int64(0)
			if q.block > 0 {
				pair, step = (o*q.blocks()+k/q.block)*q.inner, 1
			}
			for range q.inner {
				y[at] = f(x[at], q.scales[pair], q.zeros[pair])
				at, pair = at+1, pair+step
			}
		}
	}
}

// quantized rounds x and shifts it. Converting the result to an integer type then saturates.
func quantized(c *call, x, zero float32) float32 {
	if isNaN(x) {
		c.undefined = "NaN as an integer"
	}
	return float32(math.RoundToEven(float64(x))) + zero
}

func quantizeLinear(c *call) error {
	to := c.typeAttr("output_dtype", tensorvalue.Uint8)
	if zero := c.input(2); zero != nil {
		to = zero.Type()
	}
	if c.typeAttr("precision", c.in[1].Type()) != tensorvalue.Float32 || c.elem.Bits() < 32 || to.Bits() > 16 {
		return declinef("runtimes disagree on rounding in a type other than float32, and on results of 32 bits")
	}
	q, err := quantizationOf(c)
	if err != nil {
		return err
	}
	out, y, err := allocate[float32](c, c.shape())
	if err != nil {
		return err
	}
	f := func(x, scale, zero float32) float32 { return quantized(c, x/scale, zero) }
	if to.IsFloat() {
		f = func(x, scale, zero float32) float32 {
			if zero != 0 {
				c.undefined = "a float type with a zero point"
			}
			return x / scale
		}
	}
	q.apply(y, values[float32](c.in[0]), f)
	if to.Bits() < 8 && to.IsInteger() && anyElement(out, func(f float64) bool { return !fits(f, tensorvalue.Int32) }) {
		return declinef("ONNX Runtime does not saturate numbers beyond int32 to %v", to)
	}
	options := convertOptions(c)
	if doubt := castDoubt(c, out, to, options); to.IsFloat() && doubt != "" {
		return declinef("runtimes disagree on %s", doubt)
	}
	return c.emitExact(out.ConvertWith(to, options))
}

func dequantizeLinear(c *call) error {
	q, err := quantizationOf(c)
	if err != nil {
		return err
	}
	if c.elem == tensorvalue.Int32 && slices.ContainsFunc(q.zeros, func(zero float32) bool { return zero != 0 }) {
		return declinef("int32 takes no zero point")
	}
	if err := c.reserve(c.shape()...); err != nil {
		return err
	}
	out, err := c.in[0].Convert(tensorvalue.Float32)
	if err != nil {
		return err
	}
	y := values[float32](out)
	q.apply(y, y, func(x, scale, zero float32) float32 { return (x - zero) * scale })
	c.elem = c.typeAttr("output_dtype", c.in[1].Type())
	return c.emit(out, nil)
}

func dynamicQuantizeLinear(c *call) error {
	var low, high float32
	for _, x := range values[float32](c.in[0]) {
		low, high = min(low, x), max(high, x)
	}
	scale := (high - low) / math.MaxUint8
	if !(scale > 0) || math.IsInf(float64(scale), 0) {
		return declinef("runtimes disagree on a range that is empty or not finite")
	}
	zero := quantized(c, min(-low/scale, math.MaxUint8), 0)
	c.elem = tensorvalue.Uint8
	return errors.Join(
		c.emit(mapped(c, c.in[0], func(x float32) float32 { return quantized(c, x/scale, zero) })),
		c.emitExact(tensorvalue.Scalar(scale), nil),
		c.emit(tensorvalue.Scalar(zero), nil))
}
