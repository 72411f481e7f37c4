package randomgraph

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A step adds nodes, mostly on x, and returns a float32 tensor or an int64 of
// shape [1]. It need not be valid, and may give up by returning nil.
type step func(b *builder, x *graph.Value) *graph.Value

func steps() []step {
	return []step{
		unary, binary, withConstant, selection, matMul, convolution, convolution, pooling, normalization, reduction,
		transpose, reshape, reshape, squeeze, slice, slice, concat, split, gather, pad, expand, resize, positions,
		dimension, arithmetic, arithmetic, arithmetic, throughFloat,
	}
}

func unary(b *builder, x *graph.Value) *graph.Value {
	return b.op(pick(b, "Relu", "Neg", "Abs", "Tanh", "Sigmoid", "Identity", "Dropout", "Erf"), x)
}

func binary(b *builder, x *graph.Value) *graph.Value {
	return b.op(pick(b, "Add", "Sub", "Max", "Min"), x, pick(b, b.tensors...))
}

func withConstant(b *builder, x *graph.Value) *graph.Value {
	constant := b.constant(tensorvalue.Scalar(pick[float32](b, 0, 1, 0.5, -2)))
	if b.IntN(2) == 0 {
		constant = b.op("Add", constant, b.weights(b.size(x, -1)))
	}
	return b.op(pick(b, "Add", "Sub", "Mul"), x, constant)
}

// selection is continuous in x, so that rounding cannot flip its result.
func selection(b *builder, x *graph.Value) *graph.Value {
	bound := b.weights()
	return b.op("Where", b.op(pick(b, "Less", "GreaterOrEqual"), x, bound), bound, x)
}

func matMul(b *builder, x *graph.Value) *graph.Value {
	columns := b.between(1, 6)
	return b.op("Tanh", b.op("Add", b.op("MatMul", x, b.weights(b.size(x, -1), columns)), b.weights(columns)))
}

// window returns a kernel for the spatial dims of x, with strides and pads, or nil if x has none.
func (b *builder) window(x *graph.Value) (kernel []int64, attrs []*graph.Attribute) {
	var strides, begin, end []int64
	for range b.of(x).Rank() - 2 {
		size := b.between(1, 3)
		kernel, strides = append(kernel, size), append(strides, b.between(1, 3))
		begin, end = append(begin, b.Int64N(size)), append(end, b.Int64N(size))
	}
	padding := graph.IntsAttr("pads", append(begin, end...)...)
	if b.IntN(4) == 0 {
		padding = graph.StringAttr("auto_pad", pick(b, "SAME_UPPER", "SAME_LOWER", "VALID"))
		for i := range strides {
			strides[i] = min(strides[i], kernel[i]) // runtimes disagree on negative padding
		}
	}
	return kernel, []*graph.Attribute{graph.IntsAttr("kernel_shape", kernel...), graph.IntsAttr("strides", strides...), padding}
}

func convolution(b *builder, x *graph.Value) *graph.Value {
	kernel, attrs := b.window(x)
	op, channels := "Conv", []int64{b.between(1, 4), b.size(x, 1)}
	if b.IntN(4) == 0 {
		op = "ConvTranspose"
		slices.Reverse(channels)
	}
	return b.node(op, list(x, b.weights(append(channels, kernel...)...)), attrs...)
}

func pooling(b *builder, x *graph.Value) *graph.Value {
	kernel, attrs := b.window(x)
	for _, t := range b.tables {
		for i, size := range kernel {
			if n, _ := t.Of(x).Dim(i + 2).Int(); n < size {
				return nil
			}
		}
	}
	if kernel == nil {
		return nil
	}
	return b.node(pick(b, "MaxPool", "AveragePool"), list(x), append(attrs, graph.IntAttr("ceil_mode", b.Int64N(2)))...)
}

func normalization(b *builder, x *graph.Value) *graph.Value {
	switch channels := b.size(x, 1); {
	case b.of(x).Rank() < 2:
		return nil
	case b.IntN(2) == 0:
		return b.node("Softmax", list(x), graph.IntAttr("axis", b.axis(x)))
	default:
		variance := b.constant(tensorvalue.Vector(slices.Repeat([]float32{4}, int(channels))...))
		return b.op("BatchNormalization", x, b.weights(channels), b.weights(channels), b.weights(channels), variance)
	}
}

func reduction(b *builder, x *graph.Value) *graph.Value {
	op, keep := pick(b, "ReduceMean", "ReduceMax"), graph.IntAttr("keepdims", b.Int64N(2))
	if b.opset < 18 {
		return b.node(op, list(x), keep, graph.IntsAttr("axes", b.axis(x)))
	}
	return b.node(op, list(x, b.ints(b.axis(x))), keep)
}

func transpose(b *builder, x *graph.Value) *graph.Value {
	var perm []int64
	for _, axis := range b.Perm(b.of(x).Rank()) {
		perm = append(perm, int64(axis))
	}
	if perm == nil {
		return nil
	}
	return b.node("Transpose", list(x), graph.IntsAttr("perm", perm...))
}

func (b *builder) join(parts ...*graph.Value) *graph.Value {
	return b.node("Concat", parts, graph.IntAttr("axis", 0))
}

func reshape(b *builder, x *graph.Value) *graph.Value {
	if b.IntN(4) == 0 {
		return b.node("Flatten", list(x), graph.IntAttr("axis", b.axis(x)))
	}
	parts := list(b.ints(-1))
	for range b.IntN(4) {
		var part *graph.Value
		if b.IntN(3) == 0 {
			part = b.ints(b.between(0, 3))
		} else {
			part = dimension(b, x)
		}
		parts = slices.Insert(parts, b.IntN(len(parts)+1), part)
	}
	return b.op("Reshape", x, b.join(parts...))
}

func squeeze(b *builder, x *graph.Value) *graph.Value {
	return b.op(pick(b, "Squeeze", "Unsqueeze"), x, b.ints(b.axis(x)))
}

func slice(b *builder, x *graph.Value) *graph.Value {
	start, step := b.number(x), pick[int64](b, 1, 1, 1, 2, 3, -1, -2)
	var end *graph.Value
	if b.IntN(3) == 0 {
		end = b.ints(math.MaxInt64 * (step / max(step, -step)))
	} else {
		end = b.number(x)
	}
	return b.op("Slice", x, start, end, b.ints(b.axis(x)), b.ints(step))
}

func concat(b *builder, x *graph.Value) *graph.Value {
	return b.node("Concat", list(x, pick(b, b.tensors...)), graph.IntAttr("axis", b.axis(x)))
}

func split(b *builder, x *graph.Value) *graph.Value {
	attrs := []*graph.Attribute{graph.IntAttr("axis", b.axis(x))}
	if b.opset >= 18 {
		attrs = append(attrs, graph.IntAttr("num_outputs", 2))
	}
	return b.multi("Split", 2, list(x), attrs...).Output(b.IntN(2))
}

func gather(b *builder, x *graph.Value) *graph.Value {
	indices := pick(b, tensorvalue.Scalar(b.between(-2, 1)), tensorvalue.Vector(b.between(-2, 1), 0))
	return b.node("Gather", list(x, b.constant(indices)), graph.IntAttr("axis", b.axis(x)))
}

// perAxis returns a vector of the given length that holds rest, but for one computed number.
func (b *builder) perAxis(number *graph.Value, length int, rest int64) *graph.Value {
	parts := list(number)
	for len(parts) < length {
		parts = slices.Insert(parts, b.IntN(len(parts)+1), b.ints(rest))
	}
	return b.join(parts...)
}

func pad(b *builder, x *graph.Value) *graph.Value {
	amount := b.op("Mod", b.number(x), b.ints(b.between(2, 4)))
	return b.op("Pad", x, b.perAxis(amount, 2*b.of(x).Rank(), 0))
}

func expand(b *builder, x *graph.Value) *graph.Value {
	return b.op(pick(b, "Expand", "Tile"), x, b.perAxis(b.op("Abs", b.number(x)), b.of(x).Rank(), 1))
}

func resize(b *builder, x *graph.Value) *graph.Value {
	if b.of(x).Rank() != 4 {
		return nil
	}
	return b.op("Resize", x, nil, b.constant(tensorvalue.Vector(1, 1, pick[float32](b, 0.5, 1, 2), pick[float32](b, 1.5, 2))))
}

func positions(b *builder, x *graph.Value) *graph.Value {
	start, limit := b.op("Squeeze", b.number(x)), b.op("Squeeze", b.number(x))
	indices := b.op("Range", start, limit, b.constant(tensorvalue.Scalar(pick[int64](b, 1, 1, 2, -1))))
	return b.cast(indices, tensorvalue.Float32)
}

func (b *builder) cast(x *graph.Value, to tensorvalue.Type) *graph.Value {
	return b.node("Cast", list(x), graph.IntAttr("to", int64(to)))
}

// number returns an int64 of shape [1]: a constant, a dim of x, or the result of an earlier step.
func (b *builder) number(x *graph.Value) *graph.Value {
	switch n := b.IntN(3); {
	case n == 0:
		return b.ints(b.between(-4, 4))
	case n == 1 || b.numbers == nil:
		return dimension(b, x)
	}
	return pick(b, b.numbers...)
}

func dimension(b *builder, x *graph.Value) *graph.Value {
	dims, axis := b.op("Shape", x), b.axis(x)
	if b.IntN(2) == 0 {
		return b.op("Gather", dims, b.ints(axis))
	}
	return b.op("Unsqueeze", b.op("Gather", dims, b.constant(tensorvalue.Scalar(axis))), b.ints(0))
}

func arithmetic(b *builder, x *graph.Value) *graph.Value {
	left, right := b.number(x), b.number(x)
	if op := pick(b, "Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Where"); op != "Where" {
		return b.op(op, left, right)
	}
	return b.op("Where", b.op(pick(b, "Equal", "Less"), left, b.ints(b.between(-1, 0))), right, left)
}

func throughFloat(b *builder, x *graph.Value) *graph.Value {
	factor := b.constant(tensorvalue.Scalar(pick[float32](b, 2, 3, 7, 0.5, 1.5, -2)))
	scaled := b.op(pick(b, "Mul", "Div"), b.cast(b.number(x), tensorvalue.Float32), factor)
	return b.cast(b.op(pick(b, "Floor", "Ceil", "Identity"), scaled), tensorvalue.Int64)
}
