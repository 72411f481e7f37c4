package ops

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A bodyWriter spells out the body of one node in ONNX's text syntax. Its
// methods take and return the names of values.
type bodyWriter struct {
	node   *graph.Node
	typeOf func(*graph.Value) graph.Type
	exact  bool // see ExactBody
	text   strings.Builder
	values int
	// declined is set when the body depends on something that is not known.
	declined bool
}

// in returns the name of input i, or "" if the node omits it.
func (b *bodyWriter) in(i int) string {
	if b.node.Input(i) == nil {
		return ""
	}
	return "in" + strconv.Itoa(i)
}

func (b *bodyWriter) wants(output int) bool { return b.node.Output(output) != nil }

// elem returns the element type of input i, and declines if it is not known.
func (b *bodyWriter) elem(i int) tensorvalue.Type {
	var t tensorvalue.Type
	if v := b.node.Input(i); v != nil {
		t = b.typeOf(v).Elem
	}
	b.declined = b.declined || !t.Valid()
	return t
}

// rank returns the rank of input i, and declines if it is not known.
func (b *bodyWriter) rank(i int) int {
	var t graph.Type
	if v := b.node.Input(i); v != nil {
		t = b.typeOf(v)
	}
	b.declined = b.declined || !t.Ranked
	return len(t.Shape)
}

// size returns one dim of input i, and declines if it is not a number.
func (b *bodyWriter) size(i, axis int) int64 {
	if axis < b.rank(i) {
		if size, fixed := b.typeOf(b.node.Input(i)).Shape[axis].Size(); fixed {
			return size
		}
	}
	b.declined = true
	return 0
}

// opset returns the version of the default domain that the body must use.
func (b *bodyWriter) opset() int { return b.node.Graph().Opset("") }

// multi adds a node with count outputs. Head is the operator and its attributes.
func (b *bodyWriter) multi(count int, head string, inputs ...string) []string {
	outputs := make([]string, count)
	for i := range outputs {
		outputs[i] = "t" + strconv.Itoa(b.values)
		b.values++
	}
	for len(inputs) > 0 && inputs[len(inputs)-1] == "" {
		inputs = inputs[:len(inputs)-1]
	}
	fmt.Fprintf(&b.text, "%s = %s(%s)\n", strings.Join(outputs, ", "), head, lists.Join(inputs, ", ", strconv.Quote))
	return outputs
}

func (b *bodyWriter) op(head string, inputs ...string) string { return b.multi(1, head, inputs...)[0] }

func (b *bodyWriter) constant(literal string) string {
	return b.op("Constant<value = " + literal + ">")
}

// ints adds a constant int64 vector.
func (b *bodyWriter) ints(values ...int64) string {
	return b.constant(fmt.Sprintf("int64[%d] {%s}", len(values), joinInts(values)))
}

func (b *bodyWriter) scalarInt(value int64) string {
	return b.constant(fmt.Sprintf("int64 {%d}", value))
}

// float adds a constant float32 scalar, and floatVector a vector of one.
func (b *bodyWriter) float(value float32) string {
	return b.constant("float {" + floatLiteral(value) + "}")
}

func (b *bodyWriter) floatVector(value float32) string {
	return b.constant("float[1] {" + floatLiteral(value) + "}")
}

// typed adds a constant scalar of input 0's floating-point type.
func (b *bodyWriter) typed(value float64) string {
	switch t := b.elem(0); t {
	case tensorvalue.Float32:
		return b.float(float32(value))
	case tensorvalue.Float64:
		return b.constant(fmt.Sprintf("double {%.17e}", value))
	case tensorvalue.Float16, tensorvalue.BFloat16:
		if half, err := tensorvalue.Scalar(value).Convert(t); err == nil {
			return b.constant(fmt.Sprintf("%s {%d}", t, binary.LittleEndian.Uint16(half.Bytes())))
		}
	}
	b.declined = true
	return ""
}

// like adds a scalar that is cast to the type of the value x.
func (b *bodyWriter) like(value float32, x string) string { return b.op("CastLike", b.float(value), x) }

func (b *bodyWriter) cast(x string, to tensorvalue.Type) string {
	return b.op(fmt.Sprintf("Cast<to = %d>", to), x)
}

// dim gives one dim of x, as a vector.
func (b *bodyWriter) dim(x string, axis int) string {
	return b.op(fmt.Sprintf("Shape<start = %d, end = %d>", axis, axis+1), x)
}

// reshape gives x a shape that is computed from dims.
func (b *bodyWriter) reshape(x, shape string) string {
	if b.exact {
		return b.op("Reshape<allowzero = 1>", x, shape)
	}
	return b.op("Reshape", x, shape)
}

// splitLast divides the last of the three dims of input i among some heads.
func (b *bodyWriter) splitLast(i int, heads int64) string {
	x, count := b.in(i), b.ints(heads)
	return b.op("Reshape<allowzero = 1>", x, b.concat(0, b.dim(x, 0), b.dim(x, 1), count, b.op("Div", b.dim(x, 2), count)))
}

func (b *bodyWriter) concat(axis int, inputs ...string) string {
	return b.op(fmt.Sprintf("Concat<axis = %d>", axis), inputs...)
}

func (b *bodyWriter) transpose(x string, perm ...int64) string {
	return b.op("Transpose<perm = ["+joinInts(perm)+"]>", x)
}

// along applies op along one axis, which is an input from opset since, and an attribute before.
func (b *bodyWriter) along(op string, since int, x string, axis int64) string {
	if b.opset() >= since {
		return b.op(op, x, b.ints(axis))
	}
	return b.op(fmt.Sprintf("%s<axes = [%d]>", op, axis), x)
}

func joinInts(values []int64) string {
	return lists.Join(values, ", ", func(x int64) string { return strconv.FormatInt(x, 10) })
}

func floatLiteral(value float32) string {
	return strings.TrimPrefix(strings.ToLower(strconv.FormatFloat(float64(value), 'e', -1, 32)), "+")
}
