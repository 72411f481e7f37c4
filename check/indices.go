package check

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/sym"
)

func (c *checker) checkIndexing(n *graph.Node) {
	data, indices := c.of(n.Input(0)), c.of(n.Input(1))
	if n.Is("GatherND", "ScatterND") {
		first := ops.Int(n, "batch_dims")
		if depth, fixed := indices.Dim(-1).Int(); fixed && depth > 0 && first <= int64(data.Rank())-depth {
			c.checkIndices(n, 1, data.Dims[first:][:depth]...)
		}
		return
	}
	axis, err := ops.AxisOf(n, data.Rank())
	if err != nil {
		return
	}
	for i := 0; !n.Is("Gather") && indices.Ranked && i < max(data.Rank(), indices.Rank()); i++ {
		if d := data.Dim(i); indices.Rank() != data.Rank() || i != axis && d.IsInt() && indices.Dim(i).IsInt() && sym.Less(d, indices.Dim(i)) {
			c.report(&shapeMismatch, atNode(n), "the indices must have the data's rank, and exceed it only along the axis; %s", c.describeInputs(n))
			return
		}
	}
	c.checkIndices(n, 1, data.Dims[axis])
}

// checkIndices checks an input whose elements, in turn, index dims of the given sizes.
func (c *checker) checkIndices(n *graph.Node, input int, sizes ...sym.Expr) {
	if !slices.ContainsFunc(sizes, sym.Expr.IsInt) {
		return
	}
	if count, _ := c.of(n.Input(input)).Count().Int(); count > 0 && slices.Contains(sizes, sym.Int(0)) {
		c.report(&shapeMismatch, atNode(n), "%q indexes an axis that is empty; %s", n.Input(input).Name(), c.describeInputs(n))
		return
	}
	indices, _ := c.numbers(n.Input(input))
	for i, index := range indices {
		if size, fixed := sizes[i%len(sizes)].Int(); fixed && size >= 0 && (index < -float64(size) || index >= float64(size)) {
			c.report(&inputValue, atNode(n), "%q holds %.0f, but must be from %d to %d", n.Input(input).Name(), index, -size, size-1)
			return
		}
	}
}
