package shape

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func matMul(c *Call) { c.multiply(c.in(0), c.in(1)) }

func qLinearMatMul(c *Call) { c.multiply(c.in(0), c.in(3)) }

// multiply gives output 0 the shape of NumPy's matrix product.
func (c *Call) multiply(x, y *Fact) {
	if !x.Ranked || !y.Ranked {
		return
	}
	a, b := x.Dims, y.Dims
	if len(a) == 0 || len(b) == 0 {
		c.fail("shapes %s and %s cannot be multiplied: one is a scalar", formatDims(a), formatDims(b))
		return
	}
	if inner := b[max(len(b)-2, 0)]; sym.Differ(a[len(a)-1], inner) {
		c.fail("shapes %s and %s cannot be multiplied: %s columns meet %s rows", formatDims(a), formatDims(b), a[len(a)-1], inner)
	}
	batch := c.broadcastDims(a[:max(len(a)-2, 0)], b[:max(len(b)-2, 0)])
	dims := append(make([]sym.Expr, 0, len(batch)+2), batch...)
	if len(a) > 1 {
		dims = append(dims, a[len(a)-2])
	}
	if len(b) > 1 {
		dims = append(dims, b[len(b)-1])
	}
	c.set(0, dims...)
}

func gemm(c *Call) { c.gemm(0, 1, 2) }

func (c *Call) gemm(left, right, bias int) {
	a, b := c.dims(left, 2), c.dims(right, 2)
	if ops.Int(c.Node, "transA") != 0 {
		a = []sym.Expr{a[1], a[0]}
	}
	if ops.Int(c.Node, "transB") != 0 {
		b = []sym.Expr{b[1], b[0]}
	}
	if c.Runtime && c.schema.Since < 13 && (!c.in(left).Ranked || !c.in(right).Ranked) {
		return
	}
	c.agree("the columns of A and the rows of B", a[1], b[0])
	c.set(0, a[0], b[1])
	c.broadcastsTo(bias, c.Out[0].Dims)
}

func det(c *Call) {
	if x, ok := c.atLeast(0, 2); ok {
		c.agree("the rows and columns", x[len(x)-2], x[len(x)-1])
		c.set(0, x[:len(x)-2]...)
	}
}

func einsum(c *Call) {
	e, err := ops.EinsumOf(c.Node, func(i int) int { return c.in(i).Rank() })
	switch {
	case err == nil:
	case !errors.Is(err, ops.ErrEinsumRank):
		c.failAttribute("%v", err)
		return
	default:
		if !slices.ContainsFunc(c.In, func(f *Fact) bool { return f == nil || !f.Ranked }) {
			c.fail("%v", err)
		}
		return
	}
	sizes := map[rune]sym.Expr{}
	for i, labels := range e.Operands {
		for axis, label := range labels {
			d := c.in(i).Dims[axis]
			if earlier, seen := sizes[label]; seen {
				var ok bool
				if d, ok = c.broadcastDim(earlier, d); !ok {
					c.fail("label %q of the equation stands for different sizes", max(label, '.'))
				} else if c.Runtime && label > 0 && !d.IsInt() {
					d = earlier
				}
			}
			sizes[label] = d
		}
	}
	dims := make([]sym.Expr, len(e.Result))
	for i, label := range e.Result {
		dims[i] = sizes[label]
	}
	c.set(0, dims...)
}

// recurrent serves RNN, GRU and LSTM.
func recurrent(c *Call) {
	x := c.dims(0, 3)
	directions := one
	if ops.String(c.Node, "direction") == "bidirectional" {
		directions = two
	}
	hidden := c.in(2).Dim(2)
	if ops.Has(c.Node, "hidden_size") {
		hidden = c.intAttr("hidden_size")
	} else if c.Runtime || c.Node.Domain() != "" {
		hidden = sym.Expr{}
	}
	if c.Node.Domain() == "" {
		rows := sym.Mul(hidden, gates(c.Node.Op()))
		c.expect(1, directions, rows, x[2])
		c.expect(2, directions, rows, hidden)
		c.expect(3, directions, sym.Mul(rows, two))
	}
	all, last := []sym.Expr{x[0], directions, x[1], hidden}, []sym.Expr{directions, x[1], hidden}
	batch := x[1]
	if ops.Int(c.Node, "layout") != 0 {
		all, last, batch = []sym.Expr{x[0], x[1], directions, hidden}, []sym.Expr{x[0], directions, hidden}, x[0]
	}
	if !c.Runtime {
		c.expect(4, batch)
		c.expect(5, last...)
		c.expect(6, last...)
	}
	c.set(0, all...)
	c.set(1, last...)
	c.set(2, last...)
}

func gates(op string) sym.Expr {
	switch op {
	case "LSTM":
		return sym.Int(4)
	case "GRU":
		return sym.Int(3)
	}
	return one
}

func loss(c *Call) {
	if ops.String(c.Node, "reduction") == "none" {
		c.like(0, c.in(1))
	} else {
		c.set(0)
	}
	c.like(1, c.in(0))
}
