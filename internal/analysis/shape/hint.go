package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A hint is a list of integers that ONNX Runtime has followed from a Shape
// node. Shape functions may read it, but it does not make the value a constant.
type hint struct {
	values []int64
	scalar bool
}

func (h *hint) equal(g *hint) bool { return h.scalar == g.scalar && slices.Equal(h.values, g.values) }

func (h *hint) isList() bool { return h != nil && !h.scalar }

func listHint(values []int64) *hint {
	if len(values) == 0 {
		return nil
	}
	return &hint{values: values}
}

// propagate returns the hint for output 0. Constants carry none, so that a
// Concat or an Add with a constant ends the trail.
func (c *Call) propagate() *hint {
	x, first := c.in(0), c.in(0).hint
	if op := c.Node.Op(); op == "Shape" && x.Ranked {
		start, end := ops.ShapeRange(c.Node, x.Rank())
		dims, _ := sym.Static(x.Dims[start:end])
		return listHint(dims)
	} else if first == nil {
		return nil
	}
	switch c.Node.Op() {
	case "Gather":
		return c.gatherHint(first)
	case "Cast":
		if first.isList() && c.schema.Since >= 13 {
			return first
		}
	case "Unsqueeze", "Squeeze":
		return &hint{values: first.values, scalar: c.Out[0].Rank() == 0}
	case "Concat":
		return c.concatHint()
	case "Add", "Sub", "Mul", "Div":
		return c.arithmeticHint(first, c.in(1).hint)
	}
	return nil
}

func (c *Call) arithmeticHint(a, b *hint) *hint {
	if b == nil {
		return nil
	}
	count := max(len(a.values), len(b.values))
	if count > 1 && (a.scalar || b.scalar || c.schema.Since < 14 || c.Node.Op() == "Div") {
		return nil
	}
	results := make([]sym.Expr, count)
	for i := range results {
		x, y := a.values[i%len(a.values)], b.values[i%len(b.values)]
		results[i] = c.apply(c.Node.Op(), operand{sym.Int(x), x >= 0}, operand{sym.Int(y), y >= 0})
	}
	values, ok := sym.Static(results)
	if !ok {
		return nil
	}
	return &hint{values: values, scalar: a.scalar && b.scalar}
}

func (c *Call) gatherHint(list *hint) *hint {
	indices, ok := c.in(1).Ints()
	if !ok || len(indices) != 1 || !list.isList() {
		return nil
	}
	at, ok := ops.Axis(indices[0], len(list.values))
	if !ok {
		return nil
	}
	return &hint{values: list.values[at : at+1], scalar: c.in(1).Rank() == 0}
}

func (c *Call) concatHint() *hint {
	var values []int64
	for _, f := range c.In {
		if !f.hint.isList() || c.schema.Since < 13 {
			return nil
		}
		values = append(values, f.hint.values...)
	}
	return listHint(values)
}
