package randomgraph

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// wideSteps are those that Options.Wide adds. They leave it to isInOpset to drop what the opset lacks.
func wideSteps() []step {
	return []step{
		anyUnary, anyUnary, anyUnary, activation, anyBinary, anyBinary, scaling, clip, logic, classification, integers, anyReduction, anyReduction,
		extremum, runningSum, anyNormalization, anyNormalization, anyPooling, depthwise, product, recurrence, attention,
		anyPad, anyResize, sampling, blocks, triangle, indexing, scatter, quantization, branch,
	}
}

func isInOpset(n *graph.Node) bool {
	op := schema.Of(n)
	return op != nil && !op.Deprecated && !op.Vendor && len(n.Inputs()) <= op.MaxInputs &&
		!slices.ContainsFunc(n.Attrs(), func(a *graph.Attribute) bool { return op.Attribute(a.Name()) == nil })
}

func (b *builder) word(words string) string { return pick(b, strings.Fields(words)...) }

func (b *builder) scalar(choices ...float32) *graph.Value {
	return b.constant(tensorvalue.Scalar(pick(b, choices...)))
}

func (b *builder) flag(name string) *graph.Attribute { return graph.IntAttr(name, b.Int64N(2)) }

// other returns a second operand for x: a tensor, or weights for its last dim.
func (b *builder) other(x *graph.Value) *graph.Value {
	if b.IntN(2) == 0 {
		return b.weights(b.size(x, -1))
	}
	return pick(b, b.tensors...)
}

func anyUnary(b *builder, x *graph.Value) *graph.Value {
	return b.op(b.word(`Exp Log Sqrt Reciprocal Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Floor Ceil Round Sign
		Softplus Softsign HardSwish Mish Gelu Selu`), x)
}

func activation(b *builder, x *graph.Value) *graph.Value {
	switch b.IntN(6) {
	case 0:
		return b.node("Gelu", list(x), graph.StringAttr("approximate", "tanh"))
	case 1:
		return b.node("Shrink", list(x), graph.FloatAttr("bias", pick[float32](b, 0, 0.25)))
	}
	return b.node(b.word("LeakyRelu Elu Celu HardSigmoid ThresholdedRelu"), list(x), graph.FloatAttr("alpha", pick[float32](b, 0.25, 1, 2, -0.5)))
}

func anyBinary(b *builder, x *graph.Value) *graph.Value {
	switch b.IntN(6) {
	case 0:
		return b.node("Mod", list(x, b.other(x)), graph.IntAttr("fmod", 1))
	case 1:
		return b.op(b.word("Sum Mean Max Min"), x, b.other(x), x)
	case 2:
		return b.op("Pow", x, b.scalar(2, 3, 0.5, -1, 1, 0))
	case 3:
		return b.op("PRelu", x, b.weights(b.size(x, -1)))
	}
	return b.op(b.word("Mul Div"), x, b.other(x))
}

// scaling leaves the range of float16, and comes back.
func scaling(b *builder, x *graph.Value) *graph.Value {
	factor := b.scalar(0x1p-30, 0x1p-18, 0x1p14, 0x1p30)
	return b.op("Div", b.op(b.word("Relu Abs Neg"), b.op("Mul", x, factor)), factor)
}

func clip(b *builder, x *graph.Value) *graph.Value {
	return b.op("Clip", x, pick(b, nil, b.scalar(-1, 0)), b.scalar(0.5, 6, 3.4028235e38))
}

func logic(b *builder, x *graph.Value) *graph.Value {
	condition := b.op(b.word("Equal Less LessOrEqual Greater GreaterOrEqual"), x, b.other(x))
	if b.IntN(2) == 0 {
		condition = b.op(b.word("And Or Xor"), b.op("Not", condition), b.op("Greater", x, b.weights()))
	}
	if b.IntN(3) == 0 {
		return b.cast(condition, tensorvalue.Float32)
	}
	return b.op("Where", condition, b.weights(), x)
}

func classification(b *builder, x *graph.Value) *graph.Value {
	return b.op("Where", b.op(b.word("IsNaN IsInf"), x), b.weights(), x)
}

// integers come from a comparison, as casting what is too large or not finite has no defined result.
func integers(b *builder, x *graph.Value) *graph.Value {
	elem := pick(b, tensorvalue.Int32, tensorvalue.Int64)
	number := func(choices ...int64) *graph.Value {
		value, _ := tensorvalue.Scalar(pick(b, choices...)).Convert(elem) // they fit
		return b.constant(value)
	}
	i := b.op("Where", b.op("Less", x, b.weights()), number(-7, 4099, 0), number(3, -30001, 16777217))
	if b.IntN(4) == 0 {
		return b.cast(b.op(b.word("Abs Neg Sign"), i), tensorvalue.Float32)
	}
	return b.cast(b.op(b.word("Add Sub Mul Div Mod Min Max"), i, number(2, -3, 5)), tensorvalue.Float32)
}

func anyReduction(b *builder, x *graph.Value) *graph.Value {
	op := "Reduce" + b.word("Sum Min Prod L1 L2 SumSquare LogSum LogSumExp")
	if b.opset < 18 && op != "ReduceSum" {
		return b.node(op, list(x), b.flag("keepdims"), graph.IntsAttr("axes", b.axis(x)))
	}
	return b.node(op, list(x, b.ints(b.axis(x))), b.flag("keepdims"))
}

func extremum(b *builder, x *graph.Value) *graph.Value {
	axis := graph.IntAttr("axis", b.axis(x))
	if b.IntN(3) == 0 {
		return b.multi("TopK", 2, list(x, b.ints(b.between(1, 2))), axis, b.flag("largest")).Output(0)
	}
	return b.cast(b.node(b.word("ArgMax ArgMin"), list(x), axis, b.flag("keepdims"), b.flag("select_last_index")), tensorvalue.Float32)
}

func runningSum(b *builder, x *graph.Value) *graph.Value {
	return b.node("CumSum", list(x, b.constant(tensorvalue.Scalar(b.axis(x)))), b.flag("exclusive"), b.flag("reverse"))
}

func anyNormalization(b *builder, x *graph.Value) *graph.Value {
	switch channels, last := b.size(x, 1), b.size(x, -1); b.IntN(7) {
	case 0, 1:
		return b.node(b.word("LogSoftmax Hardmax LpNormalization"), list(x), graph.IntAttr("axis", b.axis(x)))
	case 2:
		return b.op("LayerNormalization", x, b.weights(last), b.weights(last))
	case 3:
		return b.op("RMSNormalization", x, b.weights(last))
	case 4:
		return b.node("LRN", list(b.image(x)), graph.IntAttr("size", 3))
	case 5:
		return b.op("InstanceNormalization", b.image(x), b.weights(channels), b.weights(channels))
	default:
		return b.node("GroupNormalization", list(b.image(x), b.weights(channels), b.weights(channels)), graph.IntAttr("num_groups", channels))
	}
}

// image returns x if it has four dims, and otherwise the input that has.
func (b *builder) image(x *graph.Value) *graph.Value {
	if b.of(x).Rank() == 4 {
		return x
	}
	return b.tensors[0]
}

func anyPooling(b *builder, x *graph.Value) *graph.Value {
	x, kernel := b.image(x), graph.IntsAttr("kernel_shape", 1, 2)
	switch b.IntN(4) {
	case 0:
		return b.node("LpPool", list(x), kernel)
	case 1:
		return b.node(b.word("MaxPool AveragePool"), list(x), kernel, graph.IntsAttr("dilations", 1, 2))
	case 2:
		return b.node("AveragePool", list(x), kernel, graph.IntsAttr("pads", 0, 1, 0, 1), graph.IntAttr("count_include_pad", 1))
	}
	return b.op(b.word("GlobalAveragePool GlobalMaxPool"), x)
}

func depthwise(b *builder, x *graph.Value) *graph.Value {
	x = b.image(x)
	channels := b.size(x, 1)
	return b.node(b.word("Conv ConvTranspose"), list(x, b.weights(channels, 1, 1, 2), b.weights(channels)),
		graph.IntAttr("group", channels), graph.IntsAttr("dilations", 1, b.between(1, 2)))
}

func product(b *builder, x *graph.Value) *graph.Value {
	switch last := b.size(x, -1); b.IntN(3) {
	case 0:
		rows := b.node("Flatten", list(x), graph.IntAttr("axis", -1))
		return b.node("Gemm", list(rows, b.weights(3, last), b.weights(3)), graph.IntAttr("transB", 1), graph.FloatAttr("alpha", pick[float32](b, 1, 0.5)))
	case 1:
		return b.node("Einsum", list(x, b.weights(last, 2)), graph.StringAttr("equation", b.word("...i,ij->...j abi,ij->jab abci,ij->acj")))
	}
	return b.node("Einsum", list(x, x), graph.StringAttr("equation", b.word("bik,bjk->bij bhik,bhjk->bhij ...i,...i->...")))
}

func recurrence(b *builder, x *graph.Value) *graph.Value {
	if b.of(x).Rank() != 3 {
		return nil
	}
	op := b.word("RNN GRU LSTM")
	rows := 2 * map[string]int64{"RNN": 1, "GRU": 3, "LSTM": 4}[op]
	return b.node(op, list(x, b.weights(1, rows, b.size(x, -1)), b.weights(1, rows, 2)),
		graph.IntAttr("hidden_size", 2), graph.StringAttr("direction", b.word("forward reverse")))
}

func attention(b *builder, x *graph.Value) *graph.Value {
	x = b.image(x)
	if b.opset >= 23 {
		return b.node("Attention", list(x, x, x), b.flag("is_causal"))
	}
	scores := b.op("MatMul", x, b.node("Transpose", list(x), graph.IntsAttr("perm", 0, 1, 3, 2)))
	masked := b.op("Where", b.op("Less", scores, b.weights()), b.scalar(-1e9, -3.4028235e38), scores)
	return b.op("MatMul", b.op("Softmax", masked), x)
}

func anyPad(b *builder, x *graph.Value) *graph.Value {
	rank, mode := b.of(x).Rank(), b.word("constant reflect edge wrap")
	if rank == 0 || mode == "wrap" && b.opset < 19 {
		return nil
	}
	pads := make([]int64, 2*rank)
	pads[rank-1], pads[2*rank-1] = b.between(0, 2), b.between(0, 2)
	return b.node("Pad", list(x, b.ints(pads...), b.weights()), graph.StringAttr("mode", mode))
}

func anyResize(b *builder, x *graph.Value) *graph.Value {
	scales := b.constant(tensorvalue.Vector(1, 1, pick[float32](b, 1, 2, 3), pick[float32](b, 0.5, 1.5, 2)))
	return b.node("Resize", list(b.image(x), nil, scales), graph.StringAttr("mode", b.word("nearest linear cubic")),
		graph.StringAttr("coordinate_transformation_mode", b.word("half_pixel pytorch_half_pixel align_corners asymmetric")),
		graph.StringAttr("nearest_mode", b.word("floor ceil round_prefer_floor round_prefer_ceil")))
}

func sampling(b *builder, x *graph.Value) *graph.Value {
	x = b.image(x)
	batch := b.node("Slice", list(b.op("Shape", x), b.ints(0), b.ints(1)))
	grid := b.op("Expand", b.weights(1, 2, 3, 2), b.join(batch, b.ints(2, 3, 2)))
	return b.node("GridSample", list(x, grid), b.flag("align_corners"), graph.StringAttr("padding_mode", b.word("zeros border reflection")))
}

func blocks(b *builder, x *graph.Value) *graph.Value {
	size := graph.IntAttr("blocksize", 2)
	deep := b.node("DepthToSpace", list(b.image(x)), size, graph.StringAttr("mode", b.word("DCR CRD")))
	if b.IntN(2) == 0 {
		return b.node("SpaceToDepth", list(deep), size)
	}
	return deep
}

func triangle(b *builder, x *graph.Value) *graph.Value {
	return b.node("Trilu", list(b.image(x), b.constant(tensorvalue.Scalar(b.between(-1, 1)))), b.flag("upper"))
}

// indices returns a tensor of the given rank that holds 0 and -1 along its last dim.
func (b *builder) indices(rank int) *graph.Value {
	value, _ := tensorvalue.New(append(slices.Repeat([]int64{1}, rank-1), 2), []int64{0, -1}) // the sizes agree
	return b.constant(value)
}

func indexing(b *builder, x *graph.Value) *graph.Value {
	x = b.image(x)
	if b.IntN(2) == 0 {
		return b.op("GatherND", x, b.indices(2))
	}
	return b.node("GatherElements", list(x, b.indices(4)), graph.IntAttr("axis", -1))
}

func scatter(b *builder, x *graph.Value) *graph.Value {
	var attrs []*graph.Attribute
	if reduction := b.word("none add mul max min"); b.opset >= 18 {
		attrs = append(attrs, graph.StringAttr("reduction", reduction))
	}
	if x = b.image(x); b.IntN(2) == 0 {
		return b.node("ScatterND", list(x, b.indices(2), b.op("Neg", b.op("GatherND", x, b.indices(2)))), attrs...)
	}
	return b.node("ScatterElements", list(x, b.indices(4), b.weights(1, 1, 1, 2)), append(attrs, graph.IntAttr("axis", -1))...)
}

func quantization(b *builder, x *graph.Value) *graph.Value {
	scale, zero := b.scalar(0.125, 0.03), b.constant(pick(b, tensorvalue.Scalar[uint8](128), tensorvalue.Scalar[int8](0)))
	return b.op("DequantizeLinear", b.op("QuantizeLinear", x, scale, zero), scale, zero)
}

func branch(b *builder, x *graph.Value) *graph.Value {
	arm := func(name string) *graph.Attribute {
		g := b.graph.Model().NewGraph(name)
		y := g.AddNode(graph.NodeSpec{Op: b.word("Neg Softsign Relu"), Inputs: list(x), Outputs: []string{b.name()}}).Output(0)
		y.SetType(graph.TensorType(tensorvalue.Float32, make([]graph.Dim, b.of(x).Rank())...))
		g.AddOutput(y)
		return graph.GraphAttr(name, g)
	}
	return b.node("If", list(b.op("Less", dimension(b, x), b.ints(b.between(2, 6)))), arm("then_branch"), arm("else_branch"))
}
