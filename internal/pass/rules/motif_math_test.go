package rules_test

import (
	"fmt"
	"math"
	"slices"
)

func (g *generator) arithmetic(x tensor) {
	shape, result := g.broadcastable(x)
	op := pick(g, "Add", "Sub", "Mul", "Div")
	c := g.floats(shape, pick(g, []float64{0}, []float64{1}, []float64{1, 1, 1, 2}, []float64{0.01}, nil)...)
	if op == "Div" {
		g.node(result, op, x.name, g.floats(shape, usually(g, 1.0, 2)))
		return
	}
	g.either(result, op, x.name, c)
}

func (g *generator) unary(x tensor) {
	op := pick(g, "Identity", "Dropout", "Relu", "Neg", "Abs", "Tanh", "Sum")
	g.node(x.shape, usually(g, op, "Neg"), g.node(x.shape, op, x.name).name)
}

func (g *generator) twin(x tensor) {
	a := g.node(x.shape, "LeakyRelu<alpha = 0.5>", x.name)
	b := g.node(x.shape, pick(g, "LeakyRelu<alpha = 0.5>", "LeakyRelu<alpha = 0.25>", "Elu<alpha = 0.5>"), x.name)
	op := pick(g, "Sub", "Mul")
	g.node(x.shape, "Add", g.either(x.shape, op, a.name, b.name).name, g.either(x.shape, op, a.name, b.name).name)
}

// casts starts from an input, whose rounding no rule can change.
func (g *generator) casts(x tensor) {
	name := g.raw("Mul", g.raw("Abs", g.pool[0].name), g.number(50))
	for range 3 {
		name = g.raw(fmt.Sprintf("Cast<to = %d>", pick(g, 1, 1, 6, 7, 9, 11, 5, 4)), name)
	}
	total := g.node(nil, "ReduceSum<keepdims = 0>", g.node(g.pool[0].shape, "Cast<to = 1>", name).name)
	g.node(x.shape, "Mul", x.name, g.node(nil, "Atan", total.name).name)
}

func (g *generator) clip(x tensor, low, high float64) tensor {
	if g.opset < 11 {
		return g.node(x.shape, fmt.Sprintf("Clip<min = %.1f, max = %.1f>", low, high), x.name)
	}
	return g.node(x.shape, "Clip", x.name, usually(g, g.number(low), `""`), usually(g, g.number(high), `""`))
}

func (g *generator) clips(x tensor) {
	for range 2 {
		switch bound := func() float64 { return pick(g, -1, -0.5, 0, 0.5, 1) }; {
		case g.IntN(2) == 0:
			x = g.clip(x, bound(), bound())
		case g.IntN(2) == 0 && g.opset >= 8:
			x = g.either(x.shape, pick(g, "Max", "Min"), x.name, g.number(bound()))
		default:
			x = g.node(x.shape, "Relu", x.name)
		}
	}
}

func (g *generator) where(x tensor) {
	if g.opset < 9 {
		return
	}
	shape, result := g.broadcastable(x)
	bits := make([]int, count(shape))
	for i, bit := 0, g.IntN(2); i < len(bits); i++ {
		bits[i] = usually(g, bit, 1-bit)
	}
	condition := g.constant("bool", shape, list(bits))
	if g.IntN(3) == 0 {
		condition = g.raw("Not", g.raw("Xor", "flag", condition))
	}
	g.node(result, "Where", condition, x.name, pick(g, x.name, g.floats(shape)))
}

func (g *generator) pad(x tensor) tensor {
	pads, shape := make([]int, 2*x.rank()), slices.Clone(x.shape)
	for i := range pads {
		if axis := i % x.rank(); axis >= 2 || g.IntN(12) == 0 {
			pads[i] = pick(g, 0, 1, 1, max(-1, 1-shape[axis]))
			shape[axis] += pads[i]
		}
	}
	if g.opset >= 11 && g.IntN(3) == 0 {
		return g.node(shape, "Pad", x.name, g.ints(pads...), g.number(pick(g, 0.0, 1)))
	}
	return g.withInts(shape, "Pad", usually(g, "", `mode = "edge"`), x.name, "pads", 11, pads...)
}

func (g *generator) conv(x tensor) {
	for x.rank() < 3 {
		x = g.withInts(append(slices.Clone(x.shape), 1), "Unsqueeze", "", x.name, "axes", 13, x.rank())
	}
	if g.IntN(2) == 0 {
		x = g.pad(x)
	}
	op := pick(g, "Conv", "Conv", "ConvTranspose", "AveragePool", "MaxPool")
	groups, each := pick(g, 1, x.shape[1]), pick(g, 1, 2)
	shape := []int{x.shape[0], groups * each}
	var kernel, pads []int
	for _, d := range x.shape[2:] {
		k := min(d, pick(g, 1, 2, 3))
		p := g.IntN(k)
		kernel, pads, shape = append(kernel, k), append(pads, p), append(shape, d+p-k+1)
		if op == "ConvTranspose" {
			shape[len(shape)-1] = d - p + k - 1
		}
	}
	attrs := fmt.Sprintf("kernel_shape = [%s], pads = [%s]", list(kernel), list(append(pads, make([]int, len(pads))...)))
	weights := append([]int{groups * each, x.shape[1] / groups}, kernel...)
	switch op {
	case "AveragePool":
		attrs += fmt.Sprintf(", count_include_pad = %d", g.IntN(2))
		fallthrough
	case "MaxPool":
		g.affines(g.node(with(shape, 1, x.shape[1]), op+"<"+attrs+">", x.name))
		return
	case "ConvTranspose":
		weights[0], weights[1] = x.shape[1], each
	}
	inputs := []string{x.name, g.floats(weights, -0.5, 0.25, 1), g.floats(shape[1:2])}
	g.affines(g.node(shape, fmt.Sprintf("%s<%s, group = %d>", op, attrs, groups), inputs[:2+g.IntN(2)]...))
}

func (g *generator) affines(x tensor) {
	for i := g.IntN(4); i > 0 && x.rank() >= 2; i-- {
		channels := x.shape[1:2]
		switch g.IntN(4) {
		case 0:
			x = g.node(x.shape, "BatchNormalization<epsilon = 0.25>", x.name, g.floats(channels), g.floats(channels), g.floats(channels), g.floats(channels))
		case 1:
			g.arithmetic(x)
			x = g.pool[len(g.pool)-1]
		default:
			perChannel := g.floats(slices.Concat(channels, slices.Repeat([]int{1}, x.rank()-2)))
			x = g.either(x.shape, pick(g, "Add", "Sub", "Mul"), x.name, perChannel)
		}
	}
}

func (g *generator) matmul(x tensor) {
	if x.rank() == 0 {
		return
	}
	if x.rank() == 2 && g.IntN(3) == 0 {
		x = g.node([]int{x.shape[1], x.shape[0]}, "Transpose", x.name)
	}
	inner, columns := x.shape[x.rank()-1], pick(g, 1, 2, 3)
	shape := with(x.shape, x.rank()-1, columns)
	if x.rank() != 2 || g.IntN(2) == 0 {
		g.affines(g.node(shape, "MatMul", x.name, g.floats([]int{inner, columns})))
		return
	}
	op, weights := "Gemm<alpha = 0.5, beta = 2.0>", []int{inner, columns}
	if g.IntN(2) == 0 {
		op, weights = "Gemm<transB = 1>", []int{columns, inner}
	}
	g.affines(g.node(shape, op, x.name, g.floats(weights), g.floats(pick(g, nil, shape, shape[1:], with(shape, 1, 1)))))
}

func (g *generator) norm(x tensor) {
	if x.rank() == 0 {
		return
	}
	last := x.rank() - 1
	mean := func(of tensor, axis int) tensor {
		return g.withInts(with(of.shape, axis, 1), "ReduceMean", "", of.name, "axes", 18, g.reduced(axis, x.rank()))
	}
	if g.IntN(3) > 0 {
		m := mean(x, usually(g, last, 0))
		pair := usually(g, []string{x.name, m.name}, []string{m.name, x.name})
		x = g.node(x.shape, "Sub", pair...)
	}
	variance := mean(g.node(x.shape, "Pow", x.name, g.number(usually(g, 2.0, 4))), usually(g, last, 0))
	root := g.node(variance.shape, "Sqrt", g.either(variance.shape, "Add", variance.name, g.number(0.125)).name)
	x = g.node(x.shape, "Div", x.name, root.name)
	for _, op := range pick(g, []string{"Mul", "Add"}, []string{"Mul"}, []string{"Add"}, nil) {
		x = g.either(x.shape, op, x.name, g.floats(usually(g, x.shape[last:], nil, with(x.shape, last, 1))))
	}
}

func (g *generator) gelu(x tensor) {
	step := func(op string, t tensor, number float64) tensor {
		return g.either(x.shape, op, t.name, g.number(usually(g, number, number, number, number*1.01)))
	}
	var gate tensor
	if g.opset >= 9 && g.IntN(2) == 0 {
		gate = g.node(x.shape, "Erf", step("Mul", x, 1/math.Sqrt2).name)
	} else {
		cube := g.node(x.shape, "Mul", g.node(x.shape, "Mul", x.name, x.name).name, x.name)
		sum := g.either(x.shape, "Add", x.name, step("Mul", cube, 0.044715).name)
		gate = g.node(x.shape, "Tanh", step("Mul", sum, math.Sqrt(2/math.Pi)).name)
	}
	g.product(x, step("Add", gate, 1), 0.5)
}

func (g *generator) hardSwish(x tensor) {
	if g.IntN(2) == 0 {
		gate := g.node(x.shape, usually(g, "HardSigmoid<alpha = 0.16666667>", "HardSigmoid"), x.name)
		g.either(x.shape, "Mul", x.name, gate.name)
		return
	}
	g.product(x, g.clip(g.either(x.shape, "Add", x.name, g.number(usually(g, 3.0, 2))), 0, usually(g, 6.0, 4)), 1.0/6)
}

// product multiplies x, gate and a number in a random order.
func (g *generator) product(x, gate tensor, number float64) {
	factors := []string{usually(g, x.name, gate.name), gate.name, g.number(usually(g, number, 0.25))}
	g.Shuffle(3, func(i, j int) { factors[i], factors[j] = factors[j], factors[i] })
	g.either(x.shape, "Mul", g.node(x.shape, "Mul", factors[0], factors[1]).name, factors[2])
}
