package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func gather(c *Call) {
	x, indices := c.in(0), c.in(1)
	if !x.Ranked || !indices.Ranked {
		return
	}
	axis, ok := c.axis(x.Rank())
	if !ok {
		return
	}
	c.set(0, slices.Concat(x.Dims[:axis], indices.Dims, x.Dims[axis+1:])...)
	size, static := x.Dims[axis].Int()
	for _, e := range indices.Elements {
		if index, _ := e.Int(); static && e.IsInt() && (index < -size || index >= size) {
			c.fail("index %d is out of range for axis %d of shape %s", index, axis, formatDims(x.Dims))
			return
		}
	}
	if c.tracks(0) && indices.Elements != nil {
		gatherElements(c, axis, int(size))
	}
}

func gatherElements(c *Call, axis, size int) {
	n, ok := c.in(0).numbers()
	if !ok || len(n.values) == 0 {
		return
	}
	width := strides(c.in(0).Dims)[axis]
	count, _ := c.Out[0].smallCount(MaxElements)
	values := make([]sym.Expr, 0, count)
	for block := range slices.Chunk(n.values, size*width) {
		for _, e := range c.in(1).Elements {
			if index, ok := e.Int(); ok {
				at := (int(index) + size) % size * width
				values = append(values, block[at:at+width]...)
			} else {
				values = append(values, make([]sym.Expr, width)...)
			}
		}
	}
	n.values = values
	c.setNumbers(0, n)
}

func gatherAlongAxis(c *Call) {
	c.like(0, c.in(1))
	if rank := c.in(0).Rank(); rank >= 0 && c.in(1).Ranked {
		c.dims(1, rank)
		c.axis(rank)
	}
}

func gatherND(c *Call) {
	x, indices := c.in(0), c.in(1)
	if !x.Ranked || indices.Rank() < 1 {
		return
	}
	depth, ok := indices.Dim(-1).Int()
	batch := ops.Int(c.Node, "batch_dims")
	switch rank := int64(x.Rank()); {
	case !ok:
	case batch < 0 || batch > rank || depth > rank-batch:
		c.fail("indices of length %d and %d batch dims do not fit data of rank %d", depth, batch, rank)
	case c.Runtime && indices.Rank() == 1 && batch+depth == rank: // ONNX adds no dim, and so states no shape
	default:
		c.set(0, slices.Concat(indices.Dims[:indices.Rank()-1], x.Dims[batch+depth:])...)
	}
}

func scatterND(c *Call) {
	sameShape(c)
	x, indices, updates := c.in(0), c.in(1), c.in(2)
	depth, ok := indices.Dim(-1).Int()
	if !ok || !x.Ranked || !updates.Ranked {
		return
	}
	if depth > int64(x.Rank()) {
		c.fail("indices of length %d do not fit data of rank %d", depth, x.Rank())
		return
	}
	c.expect(2, slices.Concat(indices.Dims[:indices.Rank()-1], x.Dims[depth:])...)
}

func scatterAlongAxis(c *Call) {
	alongAxis(c)
	if c.in(1).Ranked {
		c.expect(2, c.in(1).Dims...)
	}
}

func oneHot(c *Call) {
	x := c.in(0)
	if !x.Ranked {
		return
	}
	if axis, ok := c.axis(x.Rank() + 1); ok {
		depth := c.scalar(1)
		if c.Runtime && c.Node.Opset() < 11 {
			depth = sym.Expr{}
		}
		c.set(0, slices.Insert(slices.Clone(x.Dims), axis, depth)...)
	}
}

func topK(c *Call) {
	x := c.in(0)
	if !x.Ranked {
		return
	}
	axis, ok := c.axis(x.Rank())
	if !ok {
		return
	}
	k := c.scalar(1)
	if c.Node.Opset() < 10 {
		k = c.intAttr("k")
	}
	if k.IsInt() && x.Dims[axis].IsInt() && sym.Less(x.Dims[axis], k) {
		c.fail("k is %s, but axis %d has size %s", k, axis, x.Dims[axis])
	}
	dims := lists.With(x.Dims, axis, k)
	if c.Runtime && c.Node.Opset() >= 10 && (!k.Known() || !x.Dims[axis].IsInt()) {
		dims = make([]sym.Expr, len(dims))
	}
	c.set(0, dims...)
	c.set(1, dims...)
}

func nonZero(c *Call) {
	rank := sym.Expr{}
	if x := c.in(0); x.Rank() > 0 || (x.Ranked && c.Runtime) { // runtimes disagree on scalars
		rank = sym.Int(int64(x.Rank()))
	}
	c.set(0, rank, c.countOfTrue(0, sym.Expr{}))
}

// countOfTrue counts the elements of input i that are not zero, if it is constant.
// Those past a fixed limit do not count.
func (c *Call) countOfTrue(i int, limit sym.Expr) sym.Expr {
	value := c.value(i)
	if value == nil || c.Runtime {
		return sym.Expr{}
	}
	reals, err := value.Float64s()
	if err != nil {
		return sym.Expr{}
	}
	if n, fixed := limit.Int(); fixed && n >= 0 && n < int64(len(reals)) {
		reals = reals[:n]
	}
	count := int64(0)
	for _, x := range reals {
		if x != 0 {
			count++
		}
	}
	return sym.Int(count)
}

func compress(c *Call) {
	x := c.in(0)
	if !ops.Has(c.Node, "axis") {
		c.set(0, c.countOfTrue(1, x.Count()))
	} else if x.Ranked {
		if axis, ok := c.axis(x.Rank()); ok {
			c.set(0, lists.With(x.Dims, axis, c.countOfTrue(1, x.Dims[axis]))...)
		}
	}
}

func unique(c *Call) {
	x, count := c.in(0), c.fresh(0, 0)
	along := x.Count()
	if !ops.Has(c.Node, "axis") {
		c.set(0, count)
	} else if along = (sym.Expr{}); x.Ranked {
		if axis, ok := c.axis(x.Rank()); ok {
			along = x.Dims[axis]
			c.set(0, lists.With(x.Dims, axis, count)...)
		}
	}
	if c.Runtime {
		along = sym.Expr{}
	}
	c.set(1, count)
	c.set(2, along)
	c.set(3, count)
}

func nonMaxSuppression(c *Call) { c.set(0, sym.Expr{}, sym.Int(3)) }
