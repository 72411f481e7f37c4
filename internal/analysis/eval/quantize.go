package eval

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A quantization holds the scales and zero points of QuantizeLinear or DequantizeLinear.
type quantization struct {
	scales, zeros []float32
	quant.Spread
}

func quantizationOf(c *call) (q quantization, err error) {
	scale, zero := c.in[1], c.input(2)
	q.scales, q.zeros = values[float32](scale), values[float32](zero)
	if zero == nil {
		q.zeros = make([]float32, scale.Len())
	}
	if len(q.zeros) != len(q.scales) {
		return q, fmt.Errorf("the scale has shape %v, but the zero point has %v", scale.Shape(), zero.Shape())
	}
	if q.Spread, err = quant.SpreadOf(c.node, c.shape(), scale.Len()); err != nil || q.ScaleShape == nil {
		return q, err
	}
	return q, c.needShape(1, q.ScaleShape...)
}

// quantized rounds x and shifts it. Converting the result to an integer type then saturates.
func quantized(c *call, x, zero float32) float32 {
	if isNaN(x) {
		c.undefined = "NaN as an integer"
	}
	return float32(math.RoundToEven(float64(x))) + zero
}

func quantizeLinear(c *call) error {
	to := quant.QuantizedType(c.node, tensorvalue.Undefined)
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
	q.Map(y, values[float32](c.in[0]), q.scales, q.zeros, f)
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
	q.Map(y, y, q.scales, q.zeros, func(x, scale, zero float32) float32 { return (x - zero) * scale })
	c.elem = quant.DequantizedType(c.node, c.in[1].Type())
	return c.emit(out, nil)
}

func dynamicQuantizeLinear(c *call) error {
	var low, high float32
	for _, x := range values[float32](c.in[0]) {
		low, high = min(low, x), max(high, x)
	}
	grid := quant.Covering(tensorvalue.Uint8, low, high)
	if low == high || !(grid.Scale > 0) || math.IsInf(grid.Scale, 0) {
		return declinef("runtimes disagree on a range that is empty or not finite")
	}
	scale, zero := float32(grid.Scale), float32(grid.Zero)
	c.elem = tensorvalue.Uint8
	return errors.Join(
		c.emit(mapped(c, c.in[0], func(x float32) float32 { return quantized(c, x/scale, zero) })),
		c.emitExact(tensorvalue.Scalar(scale), nil),
		c.emit(tensorvalue.Scalar(zero), nil))
}
