package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func reduce(c *Call) {
	x := c.in(0)
	if !x.Ranked {
		if axes, known := ops.Axes(c.Node, c); known && len(axes) == 0 && !c.Runtime &&
			ops.Int(c.Node, "keepdims") == 0 && ops.Int(c.Node, "noop_with_empty_axes") == 0 {
			c.set(0)
		}
		return
	}
	r, err := ops.ReduceOf(c.Node, c, x.Rank())
	if c.failed(err) {
		if r.KeepDims && !c.Runtime {
			c.setRank(0, x.Rank())
		} else if !r.KeepDims {
			c.changeRank(-1)
		}
		return
	}
	c.set(0, reduced(x.Dims, r)...)
	if c.tracks(0) && len(r.Axes) == x.Rank() {
		reduceElements(c)
	}
}

func reduced(dims []sym.Expr, r ops.Reduce) []sym.Expr {
	out := make([]sym.Expr, 0, len(dims))
	for i, d := range dims {
		if !slices.Contains(r.Axes, i) {
			out = append(out, d)
		} else if r.KeepDims {
			out = append(out, one)
		}
	}
	return out
}

func reduceElements(c *Call) {
	var fold func(a, b sym.Expr) sym.Expr
	switch c.Node.Op() {
	case "ReduceProd":
		fold = sym.Mul
	case "ReduceSum":
		fold = sym.Add
	case "ReduceMax":
		fold = sym.Max
	case "ReduceMin":
		fold = sym.Min
	}
	n, ok := c.in(0).numbers()
	if !ok || fold == nil || len(n.values) == 0 || n.denominator != 1 {
		return
	}
	result, signed := n.values[0], !n.nonNegative(0)
	for i := 1; i < len(n.values); i++ {
		result, signed = fold(result, n.values[i]), signed || !n.nonNegative(i)
	}
	c.setNumbers(0, numbers{[]sym.Expr{result}, 1, signed})
}

func argReduce(c *Call) {
	if x := c.in(0); x.Ranked {
		if axis, ok := c.axis(x.Rank()); ok {
			c.set(0, reduced(x.Dims, ops.Reduce{Axes: []int{axis}, KeepDims: ops.Int(c.Node, "keepdims") != 0})...)
		}
	}
}
