package rules_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A generator writes a random model out of the patterns that rules match, each
// as often as not with a twist that makes the rewrite wrong.
type generator struct {
	*rand.Rand
	opset     int
	dynamic   bool
	names     int
	nodes     []string
	constants []string
	pool      []tensor // the float tensors that later nodes may read
	read      map[string]bool
}

// A tensor's shape is the one that it has when the dynamic dims are 3.
type tensor struct {
	name  string
	shape []int
}

func (t tensor) rank() int { return len(t.shape) }

func count(shape []int) int {
	n := 1
	for _, d := range shape {
		n *= d
	}
	return n
}

func pick[T any](g *generator, options ...T) T { return options[g.IntN(len(options))] }

// usually returns right, or now and then one of the wrong ones.
func usually[T any](g *generator, right T, wrong ...T) T {
	if g.IntN(6) == 0 {
		return pick(g, wrong...)
	}
	return right
}

func list[T any](items []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(items), "[]"), " ", ", ")
}

func randomModel(seed uint64) string {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 7)), read: map[string]bool{}}
	g.opset = pick(g, 7, 9, 10, 11, 12, 13, 14, 17, 18, 20, 21, 23, 25)
	g.dynamic = g.IntN(2) == 0
	inputs := []string{"bool flag"}
	for i := range 2 {
		x := tensor{name: fmt.Sprint("x", i)}
		var dims []string
		for range pick(g, 1, 2, 2, 3, 4, 4) {
			dim := pick(g, "1", "2", "3", "4", "4")
			if g.dynamic {
				dim = pick(g, dim, dim, "n", "m")
			}
			dims, x.shape = append(dims, dim), append(x.shape, max(1, strings.Index(" 1234", dim)))
			if dim == "n" || dim == "m" {
				x.shape[x.rank()-1] = 3
			}
		}
		g.pool, inputs = append(g.pool, x), append(inputs, "float["+list(dims)+"] "+x.name)
	}
	for range 3 + g.IntN(8) {
		g.motif()
	}
	var outputs []string
	for _, t := range g.pool[2:] {
		if !g.read[t.name] || g.IntN(15) == 0 {
			outputs = append(outputs, declared(t))
		}
	}
	return fmt.Sprintf("<ir_version: 10, opset_import: [\"\" : %d]>\ng (%s) => (%s) <%s> {\n%s\n}",
		g.opset, strings.Join(inputs, ", "), strings.Join(outputs, ", "), strings.Join(g.constants, ", "), strings.Join(g.nodes, "\n"))
}

func declared(t tensor) string {
	if t.rank() == 0 {
		return "float " + t.name
	}
	return "float[" + list(slices.Repeat([]string{"?"}, t.rank())) + "] " + t.name
}

// motif adds one pattern, mostly after the latest.
func (g *generator) motif() {
	x := usually(g, g.pool[len(g.pool)-1], g.pool...)
	if count(x.shape) > 2000 || count(x.shape) == 0 || x.rank() > 5 {
		x = g.pool[0]
	}
	pick(g, g.arithmetic, g.arithmetic, g.unary, g.reshapes, g.reshapes, g.computedShape, g.transposes, g.slices, g.concat, g.split,
		g.casts, g.clips, g.reduce, g.expand, g.where, g.conv, g.conv, g.matmul, g.norm, g.gelu, g.hardSwish, g.branch, g.twin)(x)
}

func (g *generator) name() string {
	g.names++
	return fmt.Sprint("v", g.names)
}

// raw adds a node whose result stays out of the pool.
func (g *generator) raw(op string, inputs ...string) string {
	name := g.name()
	for _, input := range inputs {
		g.read[input] = true
	}
	g.nodes = append(g.nodes, fmt.Sprintf("%s = %s(%s)", name, op, strings.Join(inputs, ", ")))
	return name
}

func (g *generator) node(shape []int, op string, inputs ...string) tensor {
	t := tensor{g.raw(op, inputs...), shape}
	g.pool = append(g.pool, t)
	return t
}

// either adds a binary node with its operands in a random order.
func (g *generator) either(shape []int, op, a, b string) tensor {
	if g.IntN(2) == 0 {
		a, b = b, a
	}
	return g.node(shape, op, a, b)
}

func (g *generator) constant(elem string, shape []int, values string) string {
	name := g.name()
	if len(shape) > 0 {
		elem += "[" + list(shape) + "]"
	}
	g.constants = append(g.constants, fmt.Sprintf("%s %s = {%s}", elem, name, values))
	return name
}

func (g *generator) ints(values ...int) string {
	return g.constant("int64", []int{len(values)}, list(values))
}

func (g *generator) number(x float64) string { return g.constant("float", nil, fmt.Sprint(x)) }

// floats adds a constant whose elements are picked from those given, or else are random and positive.
func (g *generator) floats(shape []int, from ...float64) string {
	values := make([]float64, count(shape))
	for i := range values {
		if values[i] = float64(1+g.IntN(12)) / 8; from != nil {
			values[i] = pick(g, from...)
		}
	}
	return g.constant("float", shape, list(values))
}

// withInts adds a node whose list of integers is an input from opset since on, and an attribute before.
func (g *generator) withInts(shape []int, op, attrs, x, name string, since int, values ...int) tensor {
	inputs := []string{x}
	if g.opset >= since {
		inputs = append(inputs, g.ints(values...))
	} else {
		attrs = strings.TrimPrefix(attrs+", "+name+" = ["+list(values)+"]", ", ")
	}
	if attrs != "" {
		op += "<" + attrs + ">"
	}
	return g.node(shape, op, inputs...)
}

// axis writes an axis, from the back if the opset allows and chance wills.
func (g *generator) axis(axis, rank int) int {
	if g.opset >= 11 && g.IntN(2) == 0 {
		return axis - rank
	}
	return axis
}

// reduced writes a reduction's axis. The runtime ignores a negative one if the input is empty.
func (g *generator) reduced(axis, rank int) int {
	if g.dynamic {
		return axis
	}
	return g.axis(axis, rank)
}

// broadcastable returns a shape that broadcasts with x's, and the shape that results.
func (g *generator) broadcastable(x tensor) (shape, result []int) {
	result = slices.Clone(x.shape)
	for i := g.IntN(x.rank() + 1); i < x.rank(); i++ {
		if result[i] == 1 {
			result[i] = usually(g, 1, 2)
		}
		shape = append(shape, pick(g, 1, result[i]))
		if shape[len(shape)-1] == 1 {
			result[i] = x.shape[i]
		}
	}
	if len(shape) == x.rank() && g.IntN(4) == 0 {
		return append([]int{1}, shape...), append([]int{1}, result...)
	}
	return shape, result
}

func with(shape []int, axis, length int) []int {
	shape = slices.Clone(shape)
	shape[axis] = length
	return shape
}
