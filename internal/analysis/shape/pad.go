package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func pad(c *Call) {
	x := c.in(0)
	if !x.Ranked {
		return
	}
	p, err := ops.PadOf(c.Node, c, x.Rank())
	if c.failed(err) {
		if c.setRank(0, x.Rank()); !c.Runtime && c.Faults == nil {
			padBySymbols(c)
		}
		return
	}
	dims := make([]sym.Expr, x.Rank())
	for i, d := range x.Dims {
		dims[i] = sym.Sum(d, sym.Int(p.Begin[i]), sym.Int(p.End[i]))
	}
	c.set(0, dims...)
}

func padBySymbols(c *Call) {
	dims := slices.Clone(c.in(0).Dims)
	written, known := ops.Axes(c.Node, c)
	axes, ok := c.axesOrAll(written, len(dims))
	if !known || !ok {
		return
	}
	pads, ok := c.vector(1)
	if !ok || len(pads) != 2*len(axes) {
		pads = make([]sym.Expr, 2*len(axes))
	}
	for i, axis := range axes {
		dims[axis] = sym.Sum(dims[axis], pads[i], pads[len(axes)+i])
	}
	c.set(0, dims...)
}

func centerCropPad(c *Call) {
	dims := slices.Clone(c.in(0).Dims)
	if !c.in(0).Ranked {
		return
	}
	if axes, ok := c.axesOrAll(ops.Ints(c.Node, "axes"), len(dims)); ok {
		for i, d := range c.vectorOf(1, len(axes)) {
			dims[axes[i]] = d
		}
		c.set(0, dims...)
	}
}
