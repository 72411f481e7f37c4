package shape

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func resize(c *Call) {
	x := c.in(0)
	if !x.Ranked {
		if sizes, ok := c.vector(3); ok && len(sizes) > 0 && !c.Runtime && !ops.Has(c.Node, "axes") {
			c.set(0, c.resizedTo(sizes)...)
		}
		return
	}
	r, err := ops.ResizeOf(c.Node, c, x.Rank())
	if c.failed(err) && (c.Faults != nil || (c.Runtime && r.Sizes == nil && r.Scales == nil && !c.has(3))) {
		c.setRank(0, x.Rank())
		return
	}
	if static, ok := x.Static(); ok && (r.Sizes != nil || r.Scales != nil) {
		output, _ := r.Output(static)
		c.set(0, sym.Ints(output)...)
		return
	}
	dims := slices.Clone(x.Dims)
	for i, d := range c.resizedAxes(&r) {
		dims[r.Axes[i]] = c.computed(d)
	}
	c.set(0, dims...)
}

// resizedAxes returns the new size of each of r.Axes, where something is symbolic.
func (c *Call) resizedAxes(r *ops.Resize) []sym.Expr {
	if sizes, ok := c.operand("sizes"); ok && len(sizes) == len(r.Axes) {
		return c.resizedTo(sizes)
	}
	out := make([]sym.Expr, len(r.Axes))
	scales, tracked := c.in(c.schema.InputIndex("scales")).numbers()
	for i, axis := range r.Axes {
		size := c.in(0).Dims[axis]
		if r.Scales != nil {
			out[i] = scaled(size, r.Scales[i])
		} else if tracked && len(scales.values) == len(out) && scales.denominator&(scales.denominator-1) == 0 {
			out[i] = sym.FloorDiv(sym.Mul(size, scales.values[i]), sym.Int(scales.denominator))
		}
	}
	return out
}

func (c *Call) resizedTo(sizes []sym.Expr) []sym.Expr {
	if policy := ops.String(c.Node, "keep_aspect_ratio_policy"); policy != "" && policy != "stretch" {
		return make([]sym.Expr, len(sizes))
	}
	return sizes
}

// scaled returns size times scale, rounded down as float32 arithmetic does it.
func scaled(size sym.Expr, scale float32) sym.Expr {
	if n, ok := size.Int(); ok {
		return ceilOf(math.Floor(float64(float32(n) * scale)))
	}
	if denominator, ok := binaryDenominator(float64(scale)); ok {
		return sym.FloorDiv(sym.Mul(size, sym.Int(int64(float64(scale)*float64(denominator)))), sym.Int(denominator))
	}
	return sym.Expr{}
}
