package replay_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A tensor is a float32 value of a generated model.
type tensor struct {
	name string
	dims []int
}

// A generator writes a model that is rich in Transposes and in what they meet, in ONNX's text syntax.
type generator struct {
	*rand.Rand
	opset     int
	quantized bool // most results pass through QuantizeLinear and DequantizeLinear
	tensors   []tensor
	unread    []tensor
	weights   []tensor
	constants []string
	nodes     []string
}

func oneOf[T any](g *generator, options ...T) T { return options[g.IntN(len(options))] }

func commas[T any](list []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ",")
}

func product(dims []int) int {
	count := 1
	for _, dim := range dims {
		count *= dim
	}
	return count
}

func with(dims []int, axis, size int) []int {
	return slices.Replace(slices.Clone(dims), axis, axis+1, size)
}

func without(dims []int, axis int) []int { return slices.Delete(slices.Clone(dims), axis, axis+1) }

func transposeModel(seed uint64) (text string, input []int) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	g.opset, g.quantized = oneOf(g, 11, 12, 13, 15, 17, 18, 20, 21, 23), g.IntN(3) == 0
	input = oneOf(g, []int{1, 4, 4, 4}, []int{1, 2, 4, 6}, []int{2, 4, 2, 2}, []int{1, 4, 1, 6}, []int{1, 4, 6})
	g.tensors = []tensor{g.quantize(tensor{"x", input})}
	steps := []func(tensor) tensor{
		g.transpose, g.transpose, g.transpose, g.transpose, g.unary, g.binary, g.binary, g.weighted, g.weighted,
		g.conv, g.conv, g.conv, g.pool, g.resize, g.reshape, g.reshape, g.reduce, g.join, g.split, g.move, g.rerank, g.branch,
	}
	for range 2 + g.IntN(9) {
		x := g.tensors[len(g.tensors)-1]
		if g.IntN(5) == 0 {
			x = oneOf(g, g.tensors...)
		}
		if y := oneOf(g, steps...)(x); y.name != x.name {
			y = g.quantize(y)
			g.unread = slices.DeleteFunc(g.unread, func(t tensor) bool { return t.name == x.name && g.IntN(12) > 0 })
			g.tensors, g.unread = append(g.tensors, y), append(g.unread, y)
		}
	}
	if len(g.unread) == 0 {
		g.unread = []tensor{g.node(input, "Relu(x)")}
	}
	var outputs []string
	for _, y := range g.unread {
		outputs = append(outputs, fmt.Sprintf("float[%s] %s", commas(y.dims), y.name))
	}
	g.constant("float", nil, 0) // the list may not be empty
	return fmt.Sprintf("<ir_version: 10, opset_import: [\"\" : %d]>\ng (float[%s] x, bool flag) => (%s)\n<%s> {\n%s\n}",
		g.opset, commas(input), strings.Join(outputs, ", "), strings.Join(g.constants, ", "), strings.Join(g.nodes, "\n")), input
}

func (g *generator) node(dims []int, format string, args ...any) tensor {
	name := fmt.Sprint("n", len(g.nodes))
	g.nodes = append(g.nodes, fmt.Sprintf("[%s] %[1]s = ", name)+strings.ReplaceAll(fmt.Sprintf(format, args...), "$", name))
	return tensor{name, dims}
}

// constant declares an initializer. Elements that are not given are random.
func (g *generator) constant(elem string, dims []int, values ...any) string {
	for len(values) < product(dims) {
		values = append(values, 1+g.IntN(9))
	}
	if dims != nil {
		elem += "[" + commas(dims) + "]"
	}
	name := fmt.Sprint("k", len(g.constants))
	g.constants = append(g.constants, fmt.Sprintf("%s %s = {%s}", elem, name, commas(values)))
	return name
}

func (g *generator) ints(values ...int) string {
	return g.constant("int64", []int{len(values)}, boxed(values)...)
}

func boxed(values []int) (list []any) {
	for _, v := range values {
		list = append(list, v)
	}
	return list
}

func (g *generator) quantize(x tensor) tensor {
	if !g.quantized || g.IntN(10) == 0 {
		return x
	}
	parameters := g.constant("float", nil, oneOf(g, 0.5, 0.5, 0.5, 0.25)) + ", " + g.constant("uint8", nil, 128)
	return g.node(x.dims, "DequantizeLinear(%s, %s)", g.node(x.dims, "QuantizeLinear(%s, %s)", x.name, parameters).name, parameters)
}

// weight returns a constant operand, which may be one that another node reads too.
func (g *generator) weight(dims ...int) string {
	i := slices.IndexFunc(g.weights, func(w tensor) bool { return slices.Equal(w.dims, dims) })
	if i < 0 || g.IntN(2) == 0 {
		elem := map[bool]string{false: "float", true: "uint8"}[g.quantized]
		i, g.weights = len(g.weights), append(g.weights, tensor{g.constant(elem, dims), dims})
	}
	switch name := g.weights[i].name; {
	case !g.quantized:
		return name
	case g.opset >= 13 && g.IntN(8) == 0:
		return g.node(dims, "DequantizeLinear<axis=0>(%s, %s)", name, g.constant("float", dims[:1])).name
	default:
		return g.node(dims, "DequantizeLinear(%s, %s, %s)", name, g.constant("float", nil, 0.5), g.constant("uint8", nil, 0)).name
	}
}

func (g *generator) transpose(x tensor) tensor {
	rank := len(x.dims)
	perm := g.Perm(rank)
	if roll := g.IntN(5); roll < 4 && rank > 2 {
		slices.Sort(perm)
		if roll < 2 {
			perm = append(without(perm, 1), 1)
		} else {
			perm = slices.Insert(perm[:rank-1], 1, rank-1)
		}
	}
	var dims []int
	for _, axis := range perm {
		dims = append(dims, x.dims[axis])
	}
	return g.node(dims, "Transpose<perm=[%s]>(%s)", commas(perm), x.name)
}

func (g *generator) unary(x tensor) tensor {
	softmax := fmt.Sprintf("Softmax<axis=%d>", g.IntN(len(x.dims)))
	return g.node(x.dims, "%s(%s)", oneOf(g, "Relu", "Sigmoid", "Elu", "Tanh", "Erf", "Softsign", softmax, softmax), x.name)
}

// partner returns a tensor that broadcasts to x.
func (g *generator) partner(x tensor, sameRank bool) tensor {
	return oneOf(g, slices.DeleteFunc(slices.Clone(g.tensors), func(y tensor) bool {
		skipped := len(x.dims) - len(y.dims)
		return skipped < 0 || !slices.EqualFunc(x.dims[skipped:], y.dims, func(a, b int) bool { return a == b || b == 1 && !sameRank }) ||
			sameRank && skipped > 0
	})...)
}

func (g *generator) binary(x tensor) tensor {
	return g.node(x.dims, "%s(%s, %s)", oneOf(g, "Add", "Mul", "Sub", "Max"), g.partner(x, false).name, x.name)
}

func (g *generator) weighted(x tensor) tensor {
	dims := slices.Clone(x.dims[g.IntN(len(x.dims)):])
	for i := range dims {
		if g.IntN(3) == 0 || i > 0 && product(dims) > 32 {
			dims[i] = 1
		}
	}
	return g.node(x.dims, "%s(%s, %s)", oneOf(g, "Add", "Sub", "Mul", "PRelu"), x.name, g.weight(dims...))
}

func (g *generator) conv(x tensor) tensor {
	if len(x.dims) < 3 || len(x.dims) > 5 {
		return x
	}
	channels := oneOf(g, 4, x.dims[1])
	kernel := append([]int{channels, x.dims[1]}, slices.Repeat([]int{1}, len(x.dims)-2)...)
	return g.node(with(x.dims, 1, channels), "Conv(%s, %s)", x.name, g.weight(kernel...))
}

func (g *generator) pool(x tensor) tensor {
	if len(x.dims) < 3 || len(x.dims) > 4 {
		return x
	}
	ones := slices.Repeat([]int{1}, len(x.dims)-2)
	switch g.IntN(3) {
	case 0:
		return g.node(slices.Concat(x.dims[:2], ones), "GlobalAveragePool(%s)", x.name)
	case 1:
		return g.node(x.dims, "InstanceNormalization(%s, %s, %[2]s)", x.name, g.constant("float", x.dims[1:2]))
	}
	return g.node(x.dims, "%s<kernel_shape=[%s]>(%s)", oneOf(g, "MaxPool", "AveragePool"), commas(ones), x.name)
}

func (g *generator) resize(x tensor) tensor {
	if len(x.dims) < 3 || len(x.dims) > 4 || g.opset < 13 {
		return x
	}
	dims := with(x.dims, 2, 2*x.dims[2])
	if g.IntN(2) == 0 {
		return g.node(dims, "Resize(%s, , , %s)", x.name, g.ints(dims...))
	}
	return g.node(dims, "Resize(%s, , %s)", x.name, g.constant("float", []int{len(dims)}, []any{1, 1, 2, 1}[:len(dims)]...))
}

func (g *generator) reshape(x tensor) tensor {
	dims, axis := x.dims, g.IntN(len(x.dims))
	switch one := slices.Index(dims, 1); {
	case one >= 0 && g.IntN(3) == 0:
		dims = slices.Insert(without(dims, one), axis, 1)
	case axis > 0 && len(dims) > 2 && g.IntN(2) == 0:
		dims = without(with(dims, axis-1, dims[axis-1]*dims[axis]), axis)
	case len(dims) < 6:
		part := 2 - dims[axis]%2
		dims = slices.Insert(with(dims, axis, dims[axis]/part), axis, part)
	}
	return g.node(dims, "Reshape(%s, %s)", x.name, g.ints(oneOf(g, dims, with(dims, g.IntN(len(dims)), -1))...))
}

// along writes an operator whose axes are an attribute before some opset, and an input from then on.
func (g *generator) along(dims []int, op, attrs string, since int, x tensor, axis int) tensor {
	if g.opset < since {
		return g.node(dims, "%s<%s>(%s)", op, strings.TrimSuffix(fmt.Sprintf("axes=[%d], %s", axis, attrs), ", "), x.name)
	}
	if attrs != "" {
		op += "<" + attrs + ">"
	}
	return g.node(dims, "%s(%s, %s)", op, x.name, g.ints(axis))
}

func (g *generator) reduce(x tensor) tensor {
	axis := g.IntN(len(x.dims))
	dims, attrs := with(x.dims, axis, 1), "keepdims=1"
	if len(dims) > 1 && g.IntN(2) == 0 {
		dims, attrs = without(dims, axis), "keepdims=0"
	}
	switch g.IntN(4) {
	case 0:
		return g.node(dims, "Cast<to=1>(%s)", g.node(dims, "ArgMax<axis=%d, %s>(%s)", axis, attrs, x.name).name)
	case 1:
		return g.along(dims, "ReduceSum", attrs, 13, x, axis-len(x.dims))
	}
	return g.along(dims, "ReduceMean", attrs, 18, x, axis)
}

func (g *generator) join(x tensor) tensor {
	axis := g.IntN(len(x.dims))
	return g.node(with(x.dims, axis, 2*x.dims[axis]), "Concat<axis=%d>(%s, %s)", axis, x.name, g.partner(x, true).name)
}

func (g *generator) split(x tensor) tensor {
	axis := g.IntN(len(x.dims))
	if x.dims[axis]%2 != 0 {
		return x
	}
	half := with(x.dims, axis, x.dims[axis]/2)
	first, count := fmt.Sprint("n", len(g.nodes)), map[bool]string{true: ", num_outputs=2"}[g.opset >= 18]
	g.nodes = append(g.nodes, fmt.Sprintf("[%s] %[1]s, %[1]sb = Split<axis=%d%s>(%s)", first, axis, count, x.name))
	other := g.quantize(tensor{first + "b", half})
	g.tensors, g.unread = append(g.tensors, other), append(g.unread, other)
	return tensor{first, half}
}

func (g *generator) move(x tensor) tensor {
	rank, axis := len(x.dims), g.IntN(len(x.dims))
	switch g.IntN(4) {
	case 0:
		return g.node(with(x.dims, axis, x.dims[axis]+1), "Pad(%s, %s)", x.name, g.ints(with(make([]int, 2*rank), axis, 1)...))
	case 1:
		return g.node(with(x.dims, axis, 2*x.dims[axis]), "Tile(%s, %s)", x.name, g.ints(with(slices.Repeat([]int{1}, rank), axis, 2)...))
	case 2:
		return g.node(with(x.dims, 0, 1), "Slice(%s, %s, %s)", x.name, g.ints(0), g.ints(1))
	}
	return g.node(with(x.dims, axis, 1), "Slice(%s, %s, %s, %s)", x.name, g.ints(0), g.ints(1), g.ints(axis))
}

func (g *generator) rerank(x tensor) tensor {
	axis := g.IntN(len(x.dims))
	switch {
	case len(x.dims) == 1 || len(x.dims) < 5 && g.IntN(3) == 0:
		return g.along(slices.Insert(slices.Clone(x.dims), axis, 1), "Unsqueeze", "", 13, x, axis)
	case x.dims[axis] == 1:
		return g.along(without(x.dims, axis), "Squeeze", "", 13, x, axis)
	}
	return g.node(without(x.dims, axis), "Gather<axis=%d>(%s, %s)", axis, x.name, g.constant("int64", nil, 1))
}

func (g *generator) branch(x tensor) tensor {
	condition := "flag"
	if g.IntN(3) > 0 {
		largest := g.node(nil, "ReduceMax<keepdims=0>(%s)", oneOf(g, g.tensors...).name)
		condition = g.node(nil, "Greater(%s, %s)", largest.name, g.constant("float", nil, 0)).name
	}
	return g.node(x.dims, "If(%[4]s) <then_branch = a () => (float[%[1]s] $a) { [$a] $a = Sin(%[2]s) }, else_branch = b () => (float[%[1]s] $b) { [$b] $b = Cos(%[3]s) }>",
		commas(x.dims), x.name, g.partner(x, true).name, condition)
}
