package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func split(c *Call) {
	x := c.in(0)
	if !x.Ranked {
		return
	}
	axis, ok := c.axis(x.Rank())
	if !ok {
		return
	}
	offset := 0
	for i, part := range splitSizes(c, x.Dims[axis]) {
		c.set(i, lists.With(x.Dims, axis, part)...)
		if c.tracks(i) {
			c.moveElements(i, func(along, index int) (int, int) {
				if along == axis {
					index += offset
				}
				return along, index
			})
		}
		n, _ := part.Int()
		offset += int(n)
	}
}

func splitSizes(c *Call, total sym.Expr) []sym.Expr {
	parts := make([]sym.Expr, len(c.Out))
	size, static := total.Int()
	if !static {
		if size = -1; c.Runtime {
			return parts
		}
	}
	if sizes, err := ops.SplitOf(c.Node, c, size); !c.failed(err) {
		return sym.Ints(sizes)
	}
	switch {
	case c.Faults != nil:
	case c.has(1):
		if given, ok := c.vector(1); ok && len(given) == len(parts) {
			return given
		}
	case ops.Has(c.Node, "num_outputs"):
		chunk := sym.CeilDiv(total, sym.Int(int64(len(parts))))
		parts = slices.Repeat([]sym.Expr{chunk}, len(parts))
		parts[len(parts)-1] = sym.Sub(total, sym.Sum(parts[1:]...))
	default:
		parts = slices.Repeat([]sym.Expr{sym.FloorDiv(total, sym.Int(int64(len(parts))))}, len(parts))
	}
	return parts
}

func concat(c *Call) {
	c.concatenate(0, c.In)
	if c.tracks(0) {
		concatElements(c)
	}
}

// concatenate gives output out the shape of parts joined along the "axis" attribute.
func (c *Call) concatenate(out int, parts []*Fact) {
	first := slices.IndexFunc(parts, func(f *Fact) bool { return f.Ranked })
	if first < 0 || (c.Runtime && slices.ContainsFunc(parts, func(f *Fact) bool { return !f.Ranked })) {
		return
	}
	dims := slices.Clone(parts[first].Dims)
	axis, ok := c.concatAxis(len(dims))
	if !ok {
		return
	}
	dims[axis] = zero
	for _, part := range parts {
		if part.Ranked && part.Rank() != len(dims) {
			c.fail("shapes %s and %s differ in rank", formatDims(parts[first].Dims), formatDims(part.Dims))
			return
		}
		for i := range dims {
			if i == axis {
				dims[i] = sym.Add(dims[i], part.Dim(i))
			} else {
				dims[i] = c.agree("sizes off the axis of concatenation", dims[i], part.Dim(i))
			}
		}
	}
	if len(parts) > 1 {
		dims[axis] = c.computed(dims[axis])
	}
	c.set(out, dims...)
}

func (c *Call) concatAxis(rank int) (int, bool) {
	if c.Node.Op() == "Concat" && c.Node.Opset() < 4 && !ops.Has(c.Node, "axis") {
		return 1, rank > 1
	}
	return c.axis(rank)
}

func concatElements(c *Call) {
	out := numbers{denominator: 1}
	parts := make([]numbers, len(c.In))
	for i, f := range c.In {
		var ok bool
		if parts[i], ok = f.numbers(); !ok {
			return
		}
		out.denominator = commonDenominator(out.denominator, parts[i].denominator)
		if out.signed = out.signed || parts[i].signed; out.denominator > maxDenominator {
			return
		}
	}
	axis, _ := c.concatAxis(c.Out[0].Rank())
	rows, _ := sym.Product(c.Out[0].Dims[:axis]...).Int()
	count, _ := c.Out[0].smallCount(MaxElements)
	out.values = make([]sym.Expr, 0, count)
	for row := range int(rows) {
		for _, part := range parts {
			width := len(part.values) / int(rows)
			out.values = append(out.values, part.over(out.denominator)[row*width:(row+1)*width]...)
		}
	}
	c.setNumbers(0, out)
}
