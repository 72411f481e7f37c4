package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func shapeOf(c *Call) {
	x := c.in(0)
	if !x.Ranked {
		c.setRank(0, 1)
		return
	}
	start, end := ops.ShapeRange(c.Node, x.Rank())
	c.set(0, sym.Int(int64(end-start)))
	if c.tracks(0) {
		c.setNumbers(0, numbers{values: x.Dims[start:end:end], denominator: 1})
	}
}

func size(c *Call) {
	c.set(0)
	if c.tracks(0) {
		c.setNumbers(0, numbers{values: []sym.Expr{c.in(0).Count()}, denominator: 1})
	}
}

func reshape(c *Call) {
	target, ok := c.operand("shape")
	if !ok {
		return
	}
	x, dims, open := c.in(0), slices.Clone(target), -1
	copiesZero := ops.Int(c.Node, "allowzero") == 0
	for i, d := range target {
		switch n, _ := d.Int(); {
		case n < -1 || (n == -1 && open >= 0):
			c.fail("the target shape %s may hold one -1 and no other negative value", formatDims(target))
			return
		case n == -1:
			open, dims[i] = i, one
		case d.Is(0) && copiesZero && x.Ranked && i >= x.Rank():
			c.fail("the target shape %s copies dim %d, but the input has rank %d", formatDims(target), i, x.Rank())
			return
		case d.Is(0) && copiesZero:
			dims[i] = x.Dim(i)
		case sym.Less(d, zero), c.MayBeEmpty && !c.meansItself(d, i):
			dims[i] = sym.Expr{}
		}
	}
	if missing := slices.Index(dims, sym.Expr{}); open < 0 && missing >= 0 && !c.Runtime {
		open, dims[missing] = missing, one // the element count settles one unknown dim
	}
	remainder := c.reshapeRemainder(x, target, dims, open >= 0)
	if open >= 0 {
		dims[open] = remainder
	}
	c.set(0, dims...)
	keepElements(c)
}

// meansItself reports whether entry i of a Reshape's target, if it comes to 0 or -1, still is the
// size of that axis. One that is 0 only if the input is empty counts too: the result is empty either way.
func (c *Call) meansItself(d sym.Expr, i int) bool {
	x := c.in(0)
	if d.IsInt() || !d.Known() || d == x.Dim(i) || sym.Less(zero, d) || d.NonNegative() && ops.Int(c.Node, "allowzero") != 0 {
		return true
	}
	return slices.Contains(x.Dims, d) || sym.Mod(x.Count(), d).Is(0)
}

// reshapeRemainder returns how many times the product of dims fits in x, and
// reports a conflict unless that is once, or a whole number if a dim is open.
func (c *Call) reshapeRemainder(x *Fact, target, dims []sym.Expr, open bool) sym.Expr {
	if !x.Ranked {
		return sym.Expr{}
	}
	have, want := append(make([]sym.Expr, 0, 8), x.Dims...), append(make([]sym.Expr, 0, 8), dims...)
	for i, d := range want { // cancelling first keeps the products small
		j := slices.Index(have, d)
		if c.Runtime && !d.Known() && i < len(have) && target[i].Is(0) {
			j = i
		} else if !d.Known() || d.IsInt() {
			continue
		}
		if j >= 0 {
			have[j], want[i] = one, one
		}
	}
	total, part := sym.Product(have...), sym.Product(want...)
	if total.IsInt() && part.IsInt() && (!open || !part.Is(0)) {
		if (open && !sym.Mod(total, part).Is(0)) || (!open && total != part) {
			c.fail("the input has shape %s and %s elements, which do not fit the target shape %s",
				formatDims(x.Dims), x.Count(), formatDims(target))
			return sym.Expr{}
		}
	}
	if !open {
		return one
	}
	return c.computed(sym.FloorDiv(total, part))
}

func flatten(c *Call) {
	x := c.in(0)
	if !x.Ranked {
		if !c.Runtime {
			c.setRank(0, 2)
		}
		return
	}
	axis, ok := x.Rank(), true
	if ops.Int(c.Node, "axis") != int64(axis) {
		axis, ok = c.axis(x.Rank())
	}
	if ok {
		c.set(0, sym.Product(x.Dims[:axis]...), sym.Product(x.Dims[axis:]...))
		keepElements(c)
	}
}

func squeeze(c *Call) {
	x := c.in(0)
	written, known := ops.Axes(c.Node, c)
	if !x.Ranked {
		return
	}
	if !known {
		c.changeRank(-1)
		return
	}
	axes, err := ops.Normalize(written, x.Rank())
	if c.failed(err) {
		return
	}
	all := len(axes) == 0 && (written == nil || !c.Runtime)
	dims := make([]sym.Expr, 0, x.Rank())
	for i, d := range x.Dims {
		switch named := slices.Contains(axes, i); {
		case named && sym.Differ(d, one):
			c.fail("axis %d of shape %s cannot be squeezed: its size is not 1", i, formatDims(x.Dims))
		case named || (all && d.Is(1)):
		case all && !sym.Differ(d, one):
			return // the rank depends on whether this dim is 1
		default:
			dims = append(dims, d)
		}
	}
	c.set(0, dims...)
	keepElements(c)
}

// changeRank is for axes whose number is known and whose values are not.
func (c *Call) changeRank(direction int) {
	if axes, ok := c.vector(1); ok && len(axes) > 0 && !c.Runtime {
		c.setRank(0, c.in(0).Rank()+direction*len(axes))
	}
}

func unsqueeze(c *Call) {
	if !c.in(0).Ranked {
		return
	}
	if written, known := ops.Axes(c.Node, c); known {
		c.insertOnes(written)
	} else {
		c.changeRank(1)
	}
}

func (c *Call) insertOnes(written []int64) {
	rest := c.in(0).Dims
	dims := make([]sym.Expr, len(rest)+len(written))
	axes, err := ops.Normalize(written, len(dims))
	if c.failed(err) {
		return
	}
	for i := range dims {
		if slices.Contains(axes, i) {
			dims[i] = one
		} else {
			dims[i], rest = rest[0], rest[1:]
		}
	}
	c.set(0, dims...)
	keepElements(c)
}

func transpose(c *Call) {
	x := c.in(0)
	if !x.Ranked {
		if perm := ops.Ints(c.Node, "perm"); len(perm) > 0 && !c.Runtime {
			c.setRank(0, len(perm))
		}
		return
	}
	perm, err := ops.Perm(c.Node, x.Rank())
	if c.failed(err) {
		return
	}
	dims := make([]sym.Expr, len(perm))
	for i, axis := range perm {
		dims[i] = x.Dims[axis]
	}
	c.set(0, dims...)
	if c.tracks(0) {
		c.moveElements(0, func(axis, index int) (int, int) { return perm[axis], index })
	}
}

func expand(c *Call) {
	target, ok := c.vector(1)
	if !ok || !c.in(0).Ranked {
		return
	}
	c.set(0, c.broadcastDims(c.in(0).Dims, target)...)
	if c.tracks(0) {
		if n, ok := c.spread(0); ok {
			c.setNumbers(0, n)
		}
	}
}

func tile(c *Call) {
	x := c.in(0)
	repeats, ok := c.vector(1)
	if !x.Ranked || !ok || c.Node.Opset() < 6 {
		c.setRank(0, x.Rank())
		return
	}
	if len(repeats) != x.Rank() {
		c.fail("repeats has %d values, but the input has rank %d", len(repeats), x.Rank())
		return
	}
	dims := make([]sym.Expr, len(repeats))
	for i, d := range x.Dims {
		dims[i] = c.computed(sym.Mul(d, repeats[i]))
	}
	c.set(0, dims...)
	if c.tracks(0) {
		c.moveElements(0, func(axis, index int) (int, int) {
			n, _ := x.Dims[axis].Int()
			return axis, index % int(max(n, 1))
		})
	}
}

func depthToSpace(c *Call) {
	if x, block, ok := c.blocks(); ok {
		area := sym.Mul(block, block)
		c.set(0, x[0], c.divide("the channels", x[1], area), sym.Mul(x[2], block), sym.Mul(x[3], block))
	}
}

func spaceToDepth(c *Call) {
	if x, block, ok := c.blocks(); ok {
		c.set(0, x[0], sym.Product(x[1], block, block), c.divide("the height", x[2], block), c.divide("the width", x[3], block))
	}
}

func (c *Call) blocks() (dims []sym.Expr, block sym.Expr, ok bool) {
	block, ok = c.positiveAttr("blocksize")
	return c.dims(0, 4), block, ok
}
