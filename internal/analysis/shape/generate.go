package shape

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func ceilOf(x float64) sym.Expr {
	if math.IsNaN(x) || math.Abs(x) > 1<<62 {
		return sym.Expr{}
	}
	return sym.Int(int64(math.Ceil(x)))
}

func constantOfShape(c *Call) {
	fill := Stored(c.Node.Attr("value").Tensor())
	if c.setElem(0, fill.Elem); !ops.Has(c.Node, "value") {
		c.setElem(0, tensorvalue.Float32)
	}
	dims, ok := c.vector(0)
	if !ok {
		return
	}
	c.set(0, dims...)
	if c.tracks(0) && len(fill.Elements) == 1 {
		count, _ := c.Out[0].smallCount(MaxElements)
		c.setNumbers(0, numbers{values: slices.Repeat(fill.Elements, count), denominator: 1})
	}
}

func random(c *Call) {
	c.setElem(0, c.typeAttr("dtype", tensorvalue.Float32))
	c.set(0, sym.Ints(ops.Ints(c.Node, "shape"))...)
}

func multinomial(c *Call) {
	c.setElem(0, c.typeAttr("dtype", tensorvalue.Int32))
	c.set(0, c.dims(0, 2)[0], c.intAttr("sample_size"))
}

func eyeLike(c *Call) {
	typedLike(c)
	c.dims(0, 2)
}

func window(c *Call) {
	c.setElem(0, c.typeAttr("output_datatype", tensorvalue.Float32))
	c.set(0, c.scalar(0))
}

func melWeightMatrix(c *Call) {
	c.setElem(0, c.typeAttr("output_datatype", tensorvalue.Float32))
	c.set(0, oneSided(c.scalar(1)), c.scalar(0))
}

// oneSided returns how many bins of a real signal's spectrum are not mirror images.
func oneSided(length sym.Expr) sym.Expr { return sym.Add(sym.FloorDiv(length, two), one) }

func dft(c *Call) {
	x, ok := c.atLeast(0, 2)
	if !ok {
		return
	}
	inverse, half := ops.Int(c.Node, "inverse") != 0, ops.Int(c.Node, "onesided") != 0
	dims := lists.With(x, len(x)-1, two)
	if inverse && half {
		dims[len(x)-1] = one
	}
	written, known := ops.Int(c.Node, "axis"), true
	if c.has(2) {
		written, known = c.scalar(2).Int()
	} else if c.Node.Opset() >= 20 {
		written = -2
	}
	if !known {
		if half || c.has(1) {
			clear(dims[:len(x)-1])
		}
		c.set(0, dims...)
		return
	}
	axis, ok := ops.Axis(written, len(x))
	if !ok || axis == len(x)-1 {
		c.failAttribute("axis %d is not a signal dim of shape %s", written, formatDims(x))
		return
	}
	if c.has(1) {
		dims[axis] = c.scalar(1)
	} else if inverse && half {
		dims[axis] = sym.Mul(sym.Sub(x[axis], one), two)
	}
	if half && !inverse {
		dims[axis] = oneSided(dims[axis])
	}
	c.set(0, dims...)
}

func stft(c *Call) {
	x := c.in(0)
	length := c.in(2).Dim(0)
	if c.has(3) {
		length = c.agree("the window's length and frame_length", length, c.scalar(3))
	} else if !c.has(2) {
		length = x.Dim(1)
	}
	bins := length
	if ops.Int(c.Node, "onesided") != 0 {
		bins = oneSided(length)
	}
	frames := sym.Add(sym.FloorDiv(sym.Sub(x.Dim(1), length), c.scalar(1)), one)
	c.set(0, x.Dim(0), frames, bins, two)
}

func affineGrid(c *Call) {
	size, ok := c.vector(1)
	switch {
	case !ok:
	case len(size) != 4 && len(size) != 5:
		c.fail("size has %d values, but must have 4 or 5", len(size))
	default:
		axes := int64(len(size) - 2)
		c.expect(0, size[0], sym.Int(axes), sym.Int(axes+1))
		c.set(0, slices.Concat(size[:1], size[2:], []sym.Expr{sym.Int(axes)})...)
	}
}

func imageDecoder(c *Call) {
	channels := sym.Int(3)
	if ops.String(c.Node, "pixel_format") == "Grayscale" {
		channels = one
	}
	if c.Runtime {
		channels = sym.Expr{}
	}
	c.set(0, sym.Expr{}, sym.Expr{}, channels)
}

func rangeOf(c *Call) {
	c.setRank(0, 1)
	if c.in(0).Elem.IsFloat() && !slices.ContainsFunc(c.In, (*Fact).symbolic) {
		c.set(0, realRangeLength(c))
		return
	}
	start, limit, delta := c.whole(0), c.whole(1), c.whole(2)
	if !c.has(2) {
		delta = one
	}
	if delta.Is(0) {
		c.fail("delta is 0")
		return
	}
	length := sym.CeilDiv(sym.Sub(limit, start), delta)
	if n, ok := c.in(1).numbers(); !ok || len(n.values) != 1 || !n.nonNegative(0) || !start.Is(0) || !sym.Less(zero, delta) {
		length = sym.Max(length, zero)
	}
	c.set(0, length)
	if c.tracks(0) {
		count, _ := length.Int()
		values := make([]sym.Expr, count)
		for i := range values {
			values[i] = sym.Add(start, sym.Mul(sym.Int(int64(i)), delta))
		}
		c.setNumbers(0, numbers{values, 1, true})
	}
}

func realRangeLength(c *Call) sym.Expr {
	start, startOK := c.real(0)
	limit, limitOK := c.real(1)
	delta, deltaOK := c.real(2)
	steps := (limit - start) / delta
	if c.in(0).Elem != tensorvalue.Float64 && ceilOf(steps) != ceilOf(float64(float32(limit-start))/delta) {
		return sym.Expr{} // the answer depends on the runtime's precision
	}
	if !startOK || !limitOK || !deltaOK {
		return sym.Expr{}
	}
	return sym.Max(ceilOf(steps), zero)
}
