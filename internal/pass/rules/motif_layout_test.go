package rules_test

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func (g *generator) reshapes(x tensor) {
	for range 1 + g.IntN(3) {
		axis := g.IntN(x.rank() + 1)
		switch one := slices.Index(x.shape, 1); g.IntN(4) {
		case 0:
			x = g.node([]int{count(x.shape[:axis]), count(x.shape[axis:])}, fmt.Sprintf("Flatten<axis = %d>", axis), x.name)
		case 1:
			x = g.withInts(slices.Insert(slices.Clone(x.shape), axis, 1), "Unsqueeze", "", x.name, "axes", 13, g.axis(axis, x.rank()+1))
		case 2:
			if one >= 0 {
				x = g.withInts(slices.Delete(slices.Clone(x.shape), one, one+1), "Squeeze", "", x.name, "axes", 13, g.axis(one, x.rank()))
				break
			}
			fallthrough
		default:
			shape := append(slices.Clone(x.shape[:axis]), count(x.shape[axis:]))
			target := slices.Clone(shape)
			for i := range axis {
				target[i] = usually(g, 0, shape[i])
			}
			target[axis] = usually(g, -1, shape[axis])
			x = g.node(shape, "Reshape", x.name, g.ints(target...))
		}
	}
}

// computedShape reshapes x, or a relative, to a shuffle of its own dims, as exporters spell that.
func (g *generator) computedShape(x tensor) {
	var parts []string
	var shape []int
	order := usually(g, []int{0, 1, 2, 3, 4}[:x.rank()], g.Perm(x.rank()))
	open := g.IntN(2*x.rank() + 1)
	for i, axis := range order {
		dim := g.raw("Gather", g.raw("Shape", x.name), g.constant("int64", nil, fmt.Sprint(axis)))
		part := g.withInts(nil, "Unsqueeze", "", dim, "axes", 13, 0).name
		if g.pool = g.pool[:len(g.pool)-1]; i == open {
			part = g.ints(-1)
		}
		if shape = append(shape, x.shape[axis]); i > 0 && i != open && i-1 != open && g.IntN(3) == 0 {
			part = g.raw("Mul", parts[len(parts)-1], part)
			last := len(parts) - 1
			parts, shape = parts[:last], append(shape[:last], shape[last]*x.shape[axis])
		}
		parts = append(parts, part)
	}
	op := "Reshape"
	if g.opset >= 14 && g.IntN(3) == 0 {
		op = "Reshape<allowzero = 1>"
	}
	g.node(append(shape, 1), op, x.name, g.raw("Concat<axis = 0>", append(parts, g.ints(1))...))
}

func (g *generator) transposes(x tensor) {
	for i := 0; i < 2 && x.rank() > 0; i++ {
		perm := g.Perm(x.rank())
		shape := make([]int, x.rank())
		for i, axis := range perm {
			shape[i] = x.shape[axis]
		}
		if x = g.node(shape, "Transpose<perm = ["+list(perm)+"]>", x.name); g.IntN(3) == 0 {
			x = g.node(shape, "Sin", x.name)
		}
	}
}

func (g *generator) slice(x tensor, axis, start, end, step int) tensor {
	if g.opset < 10 {
		step = 1
	}
	shape := with(x.shape, axis, int(ops.Clamp(int64(start), int64(end), int64(step), int64(x.shape[axis])).Len))
	if g.opset < 10 {
		return g.node(shape, fmt.Sprintf("Slice<starts = [%d], ends = [%d], axes = [%d]>", start, end, axis), x.name)
	}
	return g.node(shape, "Slice", x.name, g.ints(start), g.ints(end), g.ints(g.axis(axis, x.rank())), g.ints(step))
}

func (g *generator) slices(x tensor) {
	for i := 0; i < 2 && x.rank() > 0; i++ {
		if axis := g.IntN(x.rank()); g.IntN(3) == 0 {
			x = g.slice(x, axis, pick(g, -1, -2, 9), pick(g, math.MinInt64, -9, 0), pick(g, -1, -1, -2))
		} else {
			x = g.slice(x, axis, pick(g, 0, 0, 1, -2), pick(g, math.MaxInt64, 3, 4, -1), pick(g, 1, 1, 2))
		}
	}
}

// split cuts x in two, and mostly joins the parts again.
func (g *generator) split(x tensor) {
	if x.rank() == 0 {
		return
	}
	axis := g.IntN(x.rank())
	cut := g.IntN(x.shape[axis] + 1)
	a, b := g.slice(x, axis, usually(g, 0, 1), cut, 1), g.slice(x, axis, usually(g, cut, cut+1, 0), pick(g, math.MaxInt64, x.shape[axis]), usually(g, 1, 2))
	if g.IntN(3) > 0 {
		g.either(with(x.shape, axis, a.shape[axis]+b.shape[axis]), fmt.Sprintf("Concat<axis = %d>", axis), a.name, b.name)
	}
}

func (g *generator) concat(x tensor) {
	for i := 0; i < 2 && x.rank() > 0; i++ {
		axis := usually(g, 0, x.rank()-1)
		extra := pick(g, 0, 1)
		other := pick(g, x, tensor{g.floats(with(x.shape, axis, extra)), with(x.shape, axis, extra)})
		if g.dynamic { // the runtime joins empty tensors that do not fit, and leaves the result unset
			other = x
		}
		x = g.either(with(x.shape, axis, x.shape[axis]+other.shape[axis]), fmt.Sprintf("Concat<axis = %d>", g.axis(axis, x.rank())), x.name, other.name)
	}
}

func (g *generator) reduce(x tensor) {
	if x.rank() == 0 {
		return
	}
	axis := g.IntN(x.rank())
	shape := slices.Delete(slices.Clone(x.shape), axis, axis+1)
	if op := pick(g, "ReduceMax", "ReduceMean", "ReduceL1", "Gather"); op == "Gather" {
		x = g.node(shape, fmt.Sprintf("Gather<axis = %d>", axis), x.name, g.constant("int64", nil, fmt.Sprint(g.IntN(x.shape[axis]))))
	} else {
		x = g.withInts(shape, op, "keepdims = 0", x.name, "axes", 18, g.reduced(axis, x.rank()))
	}
	axis = usually(g, axis, 0)
	g.withInts(slices.Insert(slices.Clone(shape), axis, 1), "Unsqueeze", "", x.name, "axes", 13, axis)
}

func (g *generator) expand(x tensor) {
	if g.opset < 8 {
		return
	}
	shape, result := g.broadcastable(x)
	small := g.node(shape, "Mul", g.floats(shape), g.node(nil, "ReduceMax<keepdims = 0>", g.pool[0].name).name)
	wide := g.node(result, "Expand", small.name, pick(g, g.raw("Shape", x.name), g.ints(result...)))
	g.either(result, "Sub", wide.name, pick(g, x.name, small.name))
}

// branch wraps a pattern in an If, whose condition may be constant.
func (g *generator) branch(x tensor) {
	nodes, pool := len(g.nodes), len(g.pool)
	pick(g, g.unary, g.clips, g.casts, g.gelu, g.hardSwish)(x)
	inner, result := strings.Join(g.nodes[nodes:], "\n"), g.pool[len(g.pool)-1]
	g.nodes, g.pool = g.nodes[:nodes], g.pool[:pool]
	other := tensor{g.name(), x.shape}
	g.node(x.shape, fmt.Sprintf("If<then_branch = a () => (%s) {\n%s\n}, else_branch = b () => (%s) { %s = %s(%s) }>",
		declared(result), inner, declared(other), other.name, pick(g, "Identity", "Neg"), x.name),
		pick(g, "flag", "flag", g.constant("bool", nil, "1"), g.constant("bool", nil, "0")))
}
