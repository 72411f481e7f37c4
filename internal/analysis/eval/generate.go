package eval

import (
	"errors"
	"fmt"
	"math"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The operators of this file make tensors from a few numbers.

func constant(c *call) error {
	t := c.node.Output(0).Constant()
	if t == nil {
		return declinef("the node holds no dense tensor")
	}
	return c.emitExact(t.Value())
}

func constantOfShape(c *call) error {
	fill, err := ops.Fill(c.node).Value()
	if err != nil {
		return err
	}
	if fill.Len() != 1 {
		return fmt.Errorf("value has shape %v, but must have one element", fill.Shape())
	}
	c.elem = fill.Type()
	fill = unpack(fill)
	return c.emit(c.filled(fill.Type(), c.ints("input"), fill))
}

func eyeLike(c *call) error {
	if c.rank() != 2 {
		return fmt.Errorf("the input has shape %v, but must be a matrix", c.shape())
	}
	shape, k := c.shape(), c.int("k")
	y, err := resultAs[bool](c, c.typeAttr("dtype", c.elem), shape)
	if err != nil {
		return err
	}
	for i := range shape[0] {
		if k >= -i && k < shape[1]-i {
			y[i*shape[1]+i+k] = true
		}
	}
	return nil
}

func rangeOf[T number](c *call) error {
	start, startErr := scalar[T](c, 0, 0)
	limit, limitErr := scalar[T](c, 1, 0)
	delta, deltaErr := scalar[T](c, 2, 1)
	if err := errors.Join(startErr, limitErr, deltaErr); err != nil {
		return err
	}
	count := max(math.Ceil((float64(limit)-float64(start))/float64(delta)), 0)
	inexact := c.elem.IsInteger() && max(math.Abs(float64(start)), math.Abs(float64(limit))) > 1<<53
	if delta == 0 || !(count < 1<<53) || inexact {
		return declinef("the range from %v to %v by %v has no agreed length", start, limit, delta)
	}
	if c.elem.Bits() == 16 && c.elem.IsFloat() && c.typeAttr("stash_type", tensorvalue.Float32) != tensorvalue.Float32 {
		return declinef("a stash_type other than float32")
	}
	y, err := result[T](c, []int64{int64(count)})
	for i := range y {
		y[i] = start
		start += delta // as ONNX Runtime does, rounding errors and all
	}
	return err
}

// cosineWindow makes the kernel of the window a - b cos(x) + d cos(2x).
func cosineWindow(a, b, d float64) kernel {
	return func(c *call) error {
		size, err := scalar[int64](c, 0, 0)
		if err != nil {
			return err
		}
		period, to := float64(size), c.typeAttr("output_datatype", tensorvalue.Float32)
		if !c.flag("periodic") {
			period--
		}
		if !to.IsFloat() || period == 0 {
			return declinef("runtimes disagree on integer windows, and on a period of zero")
		}
		y, err := resultAs[float64](c, to, []int64{size})
		for i := range y {
			x := 2 * math.Pi * float64(i) / period
			y[i] = a - b*math.Cos(x) + d*math.Cos(2*x)
		}
		return err
	}
}
