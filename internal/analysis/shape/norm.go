package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func batchNorm(c *Call) {
	sameShape(c)
	channels := c.in(0).Dim(1)
	if c.in(0).Rank() == 1 {
		channels = one
	}
	if c.Node.Opset() < 9 && ops.Has(c.Node, "spatial") && ops.Int(c.Node, "spatial") == 0 {
		return
	}
	for i := 1; i <= 4; i++ {
		c.expect(i, channels)
	}
	if !c.Runtime || c.Node.Opset() >= 14 {
		for i := 1; i < len(c.Out); i++ {
			c.set(i, firstKnown(channels, c.in(1).Dim(0)))
		}
	}
}

func instanceNorm(c *Call) {
	sameShape(c)
	c.expect(1, c.in(0).Dim(1))
	c.expect(2, c.in(0).Dim(1))
}

func groupNorm(c *Call) {
	sameShape(c)
	groups, ok := c.positiveAttr("num_groups")
	if !ok {
		return
	}
	c.divide("the channels", c.in(0).Dim(1), groups)
	if c.Node.Opset() >= 21 {
		instanceNorm(c)
	}
}

// layerNorm also serves the RMS forms. Later outputs are statistics over the normalised dims.
func layerNorm(c *Call) {
	sameShape(c)
	for i := 1; i < len(c.Out); i++ {
		c.setElem(i, c.typeAttr("stash_type", tensorvalue.Float32))
	}
	x := c.in(0)
	if !x.Ranked {
		return
	}
	axis, ok := c.axis(x.Rank())
	if !ok {
		return
	}
	for i := 1; i < len(c.In); i++ {
		if !sym.Differ(c.in(i).Count(), sym.Product(x.Dims[axis:]...)) {
			continue // runtimes take a flat scale too
		}
		c.broadcastsTo(i, x.Dims)
	}
	for i := 1; i < len(c.Out); i++ {
		c.set(i, slices.Concat(x.Dims[:axis], slices.Repeat([]sym.Expr{one}, x.Rank()-axis))...)
	}
}
