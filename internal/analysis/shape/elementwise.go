package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// sameShape gives output 0 the shape of input 0.
func sameShape(c *Call) { c.like(0, c.in(0)) }

// sameShapes gives every output the shape of input 0.
func sameShapes(c *Call) {
	for i := range c.Out {
		c.like(i, c.in(0))
	}
}

func identity(c *Call) { c.Out[0] = *c.in(0) }

// broadcast gives output 0 the shape that all inputs broadcast to.
func broadcast(c *Call) {
	if c.Node.Domain() == "" && c.Node.Opset() < 7 && c.Node.Op() != "Where" {
		sameShape(c)
		return
	}
	c.broadcastFacts(c.In...)
}

func (c *Call) broadcastFacts(facts ...*Fact) {
	var dims []sym.Expr
	for _, f := range facts {
		if !f.Ranked {
			return
		}
		dims = c.broadcastDims(dims, f.Dims)
	}
	c.set(0, dims...)
}

// broadcastDims returns a itself where it can, so that most nodes allocate no dims.
func (c *Call) broadcastDims(a, b []sym.Expr) []sym.Expr {
	long, short := a, b
	if len(long) < len(short) {
		long, short = short, long
	}
	out, owned := long, false
	for i, y := range short {
		j := len(long) - len(short) + i
		d, ok := c.broadcastDim(long[j], y)
		if !ok {
			c.fail("shapes %s and %s cannot be broadcast together", formatDims(a), formatDims(b))
		}
		if d != long[j] {
			if !owned {
				out, owned = slices.Clone(long), true
			}
			out[j] = d
		}
	}
	return out
}

// broadcastDim takes the larger of two different symbols, since one of them
// must be 1 unless they are equal. That is wrong only for 0 with 1; see MayBeEmpty.
func (c *Call) broadcastDim(a, b sym.Expr) (d sym.Expr, ok bool) {
	switch {
	case a == b || b.Is(1):
		return a, true
	case a.Is(1):
		return b, true
	case a.IsInt() && b.IsInt():
		return sym.Expr{}, false
	case a.IsInt():
		return a, true
	case b.IsInt():
		return b, true
	case c.MayBeEmpty:
		return sym.Broadcast(a, b), true
	}
	return c.computed(sym.Max(a, b)), true
}

// broadcastsTo reports a conflict unless input i broadcasts to dims without growing them.
func (c *Call) broadcastsTo(i int, dims []sym.Expr) {
	own := c.in(i).Dims
	for j := 1; j <= min(len(own), len(dims)); j++ {
		if d := own[len(own)-j]; d.IsInt() && !d.Is(1) && sym.Differ(d, dims[len(dims)-j]) {
			c.fail("%s has shape %s, which does not broadcast to %s", c.inputName(i), formatDims(own), formatDims(dims))
			return
		}
	}
}

func prelu(c *Call) {
	sameShape(c)
	if c.Node.Opset() >= 7 {
		c.broadcastsTo(1, c.in(0).Dims)
	}
}

func cast(c *Call) {
	c.setElem(0, ops.Elem(c.Node, "to"))
	castLike(c)
}

func castLike(c *Call) {
	sameShape(c)
	castElements(c)
}

// typedLike is for an operator whose "dtype" defaults to the type of input 0.
func typedLike(c *Call) {
	c.setElem(0, c.typeAttr("dtype", c.in(0).Elem))
	sameShape(c)
}

func bitCast(c *Call) {
	c.setElem(0, ops.Elem(c.Node, "to"))
	sameShape(c)
}

// alongAxis is for an operator that keeps the shape and has an "axis" attribute.
func alongAxis(c *Call) {
	sameShape(c)
	if x := c.in(0); x.Rank() > 0 && (c.Node.Opset() >= 11 || ops.Int(c.Node, "axis") != int64(x.Rank())) {
		c.axis(x.Rank())
	}
}

func quantize(c *Call) {
	if !c.has(2) {
		c.setElem(0, quant.QuantizedType(c.Node, tensorvalue.Undefined))
	}
	sameShape(c)
	checkScale(c)
}

func dequantize(c *Call) {
	if c.Node.Domain() == "" && c.Node.Opset() >= 19 {
		c.setElem(0, quant.DequantizedType(c.Node, c.in(1).Elem))
	}
	sameShape(c)
	checkScale(c)
}

// checkScale compares the scales of a per-axis quantisation with that axis.
func checkScale(c *Call) {
	x, scale := c.in(0), c.in(1)
	if x.Rank() < 1 || scale.Rank() != 1 || !sym.Less(one, scale.Dims[0]) || quant.BlockSize(c.Node) > 0 {
		return
	}
	if c.Node.Domain() == "" && c.Node.Opset() >= 13 {
		if axis, ok := c.axis(x.Rank()); ok {
			c.agree("the number of scales and the size of their axis", scale.Dims[0], x.Dims[axis])
		}
	}
	if zero := c.in(2); zero.Rank() == 1 {
		c.agree("the numbers of scales and zero points", scale.Dims[0], zero.Dims[0])
	}
}

func dynamicQuantize(c *Call) {
	sameShape(c)
	c.set(1)
	c.set(2)
}
