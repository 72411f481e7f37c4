package timing

import (
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/htp"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// The kinds of operator. Those of one kind have the same quantities and traits.
const (
	convolution   = "convolution"
	depthwise     = "depthwise"
	grouped       = "grouped"
	transposed    = "transposed"
	volume        = "volume"      // a convolution with three axes
	overflowing   = "overflowing" // a convolution whose windows reach further than the chip has room for
	dense         = "dense"       // a product with weights
	product       = "product"     // of two values that vary
	attention     = "attention"
	recurrent     = "recurrent"
	unary         = "unary"
	binary        = "binary"
	fused         = "fused" // the compiler folds it into the operator before it
	convert       = "convert"
	pool          = "pool"
	reduce        = "reduce"
	pixelwise     = "pixelwise"  // a pool that the compiler has no quick form of
	stalled       = "stalled"    // a convolution with strides and dilations, for which it has one high price
	fewPixels     = "few-pixels" // a mean of so few that the compiler has no quick form of it for many channels
	softmax       = "softmax"
	norm          = "norm"
	resize        = "resize"
	reshape       = "reshape"
	transpose     = "transpose"
	deepTranspose = "deep-transpose" // of five axes or more
	slice         = "slice"
	unpacking     = "unpacking" // of a batch of five axes in floats, as of q, k and v from one product
	concat        = "concat"
	pad           = "pad"
	gather        = "gather"
	search        = "search" // for the largest elements
	scalar        = "scalar" // it works element by element, without vectors
)

// measure sets the kernel's class and amounts.
func (k *kernel) measure() {
	n, data := k.Node, k.data()
	k.numbers = data.numbers()
	if ops.IsCast(n) || n.Is("Where") {
		k.numbers = k.outs[0].numbers()
	}
	k.writes(k.outs[0])
	switch op := k.op; {
	case k.joinsGroupNorm():
		k.Kind, k.op, k.layout, k.amounts = fused, "GroupNormalization/part", inTileOrder, rates{calls: 1}
	case op == "Conv" || op == "ConvTranspose":
		k.convolution()
	case op == "MatMul" || op == "Gemm" || op == "MatMulNBits" || op == "Einsum":
		k.product()
	case op == "Attention":
		k.attention()
	case ops.IsRecurrent(n):
		k.recurrent()
	case ops.IsQuantizer(n) || ops.IsCast(n):
		k.Kind, k.layout = convert, asGiven
		k.mark("from-"+data.numbers(), ops.IsCast(n))
	case ops.IsReshape(n) || op == "Identity":
		k.reshape()
	case ops.IsUnary(n) || op == "Gelu" || op == "Pow":
		k.unary()
	case ops.IsBroadcast(n) || op == "BatchNormalization" || op == "RotaryEmbedding":
		k.binary()
	case op == "MaxPool" || op == "AveragePool" || op == "LpPool":
		k.pool()
	case ops.IsReduce(n) && op != "LayerNormalization" || op == "GlobalAveragePool" || op == "GlobalMaxPool":
		k.reduce()
	case ops.IsSoftmax(n):
		k.alongAxis(softmax)
	case op == "ArgMax" || op == "TopK":
		k.alongAxis(search)
		k.reads(data)
		k.amounts[taps] = data.elements() * k.outs[0].elements() / max(data.rows(), 1)
	case strings.HasSuffix(op, "Normalization") || op == "LRN":
		k.norm()
	case op == "Resize":
		k.resize()
	case op == "Transpose":
		k.transpose()
	case op == "DepthToSpace" || op == "SpaceToDepth":
		k.Kind, k.layout = pad, inTileOrder
		k.reads(data)
		k.mark("crd", ops.String(n, "mode") == "CRD")
	case op == "Slice" || op == "Split":
		k.slice()
	case op == "Concat":
		k.concat()
	case op == "Pad" || op == "Expand" || op == "Tile":
		k.Kind, k.layout = pad, asGiven
		k.mark("mirrored", op == "Pad" && ops.String(n, "mode") != "constant")
		k.mark("last", data.dim(-1) != k.outs[0].dim(-1))
	case op == "Gather":
		k.gather()
	case ops.IsGather(n) || ops.IsScatter(n) || slices.Contains([]string{"CumSum", "GridSample", "RoiAlign", "STFT"}, op):
		k.Kind = scalar
		k.reads(data)
	}
}

// pricedAs names the operator that the provider makes of another.
var pricedAs = map[string]string{
	"Erf": "Gelu", "QuickGelu": "HardSwish", "Swish": "HardSwish", "Upsample": "Resize", "ArgMin": "ArgMax", "Sum": "Add", "Mean": "Add",
	"ConvInteger": "Conv", "QLinearConv": "Conv", "MatMulInteger": "MatMul", "QLinearMatMul": "MatMul", "FusedMatMul": "MatMul",
	"SimplifiedLayerNormalization": "RMSNormalization", "GroupQueryAttention": "Attention", "CastLike": "Cast",
	"Flatten": "Reshape", "Squeeze": "Reshape", "Unsqueeze": "Reshape", "ReduceMin": "ReduceMax", "Min": "Max", "Cos": "Sin",
	"Less": "Greater", "LessOrEqual": "Greater", "GreaterOrEqual": "Greater", "GatherND": "Gather", "ScatterElements": "GatherElements",
}

// markShape adds the traits of shapes that the chip handles badly.
func (s *Step) markShape(t tensor) {
	s.mark("line", t.dim(-3) == 1)
	s.mark("batched", t.before(3) > 1)
	s.mark("shallow", t.dim(-1) < tileDepth/2)
	s.mark("ragged", t.dim(-1) >= tileDepth/2 && t.dim(-1) != roundUp(t.dim(-1), tileDepth))
	s.mark("rank-5", len(t.dims) > 4)
	s.mark("thin", t.dim(-1) == 1)
	s.mark("deep", t.dim(-1) >= 1000)
	s.mark("point", t.rows() == 1)
	s.mark("odd", t.dim(-3) == 1 && t.dim(-2) > 1 && t.dim(-2) != roundUp(t.dim(-2), tileHeight))
}

// followsProduct reports whether the kernel is the only reader of what the matrix unit computes.
func (k *kernel) followsProduct() bool {
	return k.afterKind(convolution, depthwise, grouped, transposed, volume, dense, fused) && len(k.data().value.Uses()) == 1
}

func (k *kernel) afterKind(kinds ...string) bool {
	before := k.follows
	if before != nil && before.Kind == reshape && before.layout == inTileOrder {
		before = before.follows
	}
	return before != nil && slices.Contains(kinds, before.Kind)
}

func (k *kernel) unary() {
	k.Kind, k.layout = unary, asGiven
	if k.Node.Is("Relu", "Clip") && k.followsProduct() {
		k.Kind = fused
		return
	}
	if k.Node.Is("Pow") {
		exponent, _ := ops.Number(k.facts, k.in(1).value)
		k.mark("square", exponent == 2)
	}
	// The matrix unit applies a curve to its results at little cost.
	applied := k.afterKind(convolution, depthwise, transposed, dense, fused)
	if k.op == "Gelu" && k.numbers == "float" && !applied {
		k.op = "Gelu/alone"
	}
	k.mark("applied", applied)
	k.mark("chained", k.follows != nil && (k.follows.Kind == unary || k.Node.Is("Relu") && k.follows.Kind == binary))
	k.markShape(k.outs[0])
}

func (k *kernel) binary() {
	k.Kind, k.layout = binary, asGiven
	out, other := k.outs[0], k.in(1)
	if other.value == k.data().value {
		other = k.in(0)
	}
	perChannel := other.elements() == other.dim(-1)
	if k.Node.Is("Add", "Mul", "Sub", "BatchNormalization") && other.constant && perChannel && k.followsProduct() {
		k.Kind = fused
		k.mark("after-channel-scales", hasChannelScales(k.facts, maker(k.Node)))
		return
	}
	switch {
	case other.elements() == 1:
		k.mark("by-scalar", true)
	case other.elements() == out.elements():
	case perChannel:
		k.mark("by-channel", true)
	case other.dim(-1) == 1:
		k.mark("by-row", true)
	default:
		k.mark("by-plane", true)
	}
	k.mark("constant", other.constant)
	k.markShape(out)
}

func (k *kernel) pool() {
	k.Kind, k.layout = pool, inTileOrder
	w, _ := ops.WindowOf(k.Node, nil)
	k.reads(k.in(0))
	k.slides(w)
	k.mark("padded", !ops.AllAre(w.Begin, 0))
	k.mark("wide", ops.Product(w.Kernel) > 9)
	k.mark("patches", slices.ContainsFunc(w.Strides, func(stride int64) bool { return stride > 2 }))
	k.markShape(k.outs[0])
	k.meanOfFew()
	in := k.lastChannels(k.in(0))
	sizes := lists.Map(in.dims[min(1, len(in.dims)):max(len(in.dims)-1, min(1, len(in.dims)))], func(size float64) int64 { return int64(size) })
	if trouble, certain := htp.PoolTrouble(k.Node, w, sizes, k.follows != nil && k.follows.layout == inTileOrder); certain && k.numbers == "float" {
		const slowness = 500
		k.Kind, k.op, k.traits, k.amounts = pixelwise, "", " "+string(trouble), rates{repeats: slowness * in.rows(), others: slowness * in.elements()}
		k.mark("line", len(sizes) == 1)
		k.mark("strided", !ops.AllAre(w.Strides, 1))
	}
}

// meanOfFew knows the cliff of a mean in floats over an image of a few pixels.
func (k *kernel) meanOfFew() {
	const few = 15
	in, out := k.in(0), k.outs[0]
	pixels := in.elements() / max(out.elements(), 1)
	if !slices.Contains([]string{"AveragePool", "GlobalAveragePool", "ReduceMean"}, k.op) || k.numbers != "float" ||
		pixels < 2 || pixels >= few {
		return
	}
	channels := in.dim(-1)
	isImage, isSlow := len(in.dims) >= 4 && out.elements() == in.dim(0)*channels, htp.IsSlowMean(k.Node, pixels, channels)
	if !isImage && (out.elements() != channels || !isSlow) {
		return
	}
	k.Kind, k.op, k.traits = fewPixels, "", ""
	if k.amounts = (rates{calls: out.dim(0), rows: in.rows()}); isSlow {
		k.amounts[repeats] = out.elements() * (channels - htp.FewestChannels) * (in.dim(-3) + 1)
	}
}

// slides counts the work of a window.
func (k *kernel) slides(w ops.Window) {
	size := float64(ops.Product(w.Kernel))
	k.amounts[windows], k.amounts[taps] = size*k.outs[0].tiles(), size*k.outs[0].elements()
	k.mark("strided", !ops.AllAre(w.Strides, 1))
}

func (k *kernel) reduce() {
	k.Kind, k.layout = reduce, asGiven
	in := k.in(0)
	k.reads(in)
	r, _ := ops.ReduceOf(k.Node, k.facts, len(in.dims))
	switch last := slices.Contains(r.Axes, len(in.dims)-1); {
	case !ops.IsReduce(k.Node) || !last && len(r.Axes) > 1:
		k.mark("spatial", true)
	case last && len(r.Axes) > 1:
		k.mark("trailing", true)
	case !last:
		k.mark("inner", true)
	}
	k.markShape(in)
	k.meanOfFew()
}

func (k *kernel) alongAxis(kind string) {
	k.Kind = kind
	in := k.in(0)
	axis, _ := ops.AxisOf(k.Node, len(in.dims))
	if k.mark("inner", axis != len(in.dims)-1); axis != len(in.dims)-1 {
		k.amounts[others] = in.shaped(in.elements()/max(in.dim(axis), 1), in.dim(axis)).vectors()
	}
	k.markShape(in)
}

func (k *kernel) resize() {
	k.Kind, k.layout = resize, inTileOrder
	in, out := k.in(0), k.outs[0]
	k.reads(in)
	if ops.String(k.Node, "mode") != "nearest" {
		k.op = "Resize/linear"
	}
	factor := out.dim(-2) / max(in.dim(-2), 1)
	if k.op == "Resize" && in.rows() == 1 && out.rows() == 4 {
		k.op, k.amounts[repeats] = "Resize/pixel", in.dim(-1)*in.dim(-1)/tileDepth
	}
	k.mark("doubled", factor == 2)
	k.mark("uneven", factor != roundUp(factor, 1))
	k.mark("corners", ops.String(k.Node, "coordinate_transformation_mode") == "align_corners")
	k.mark("asymmetric", ops.String(k.Node, "coordinate_transformation_mode") == "asymmetric")
	k.markShape(out)
}

func (k *kernel) reshape() {
	k.Kind = reshape
	in, out := k.in(0), k.outs[0]
	if in.dim(-1) == out.dim(-1) {
		k.layout = asGiven
		k.mark("same-rows", true)
	} else {
		k.reads(in)
	}
	k.markShape(out)
}

func (k *kernel) transpose() {
	in, out := k.in(0), k.outs[0]
	perm, _ := ops.Perm(k.Node, len(in.dims))
	moved := slices.DeleteFunc(perm, func(axis int) bool { return in.dim(axis) == 1 })
	if slices.IsSorted(moved) {
		k.op = "Reshape"
		k.reshape()
		return
	}
	k.Kind = transpose
	k.reads(in)
	runs := 1 // of axes that stay together
	for i := range moved[1:] {
		if moved[i+1] < moved[i] || slices.ContainsFunc(moved, func(axis int) bool { return moved[i] < axis && axis < moved[i+1] }) {
			runs++
		}
	}
	switch {
	case moved[len(moved)-1] == slices.Max(moved):
		k.op = "Transpose/rows"
	case runs > 2:
		k.op = "Transpose/mixed"
	}
	if len(moved) > 3 && len(in.dims) > 4 {
		k.deepTranspose(moved)
	}
	k.mark("from-shallow", in.dim(-1) < tileDepth/2)
	k.mark("from-ragged", in.dim(-1) != roundUp(in.dim(-1), tileDepth))
	k.mark("of-input", k.follows == nil)
	k.markShape(out)
}

// deepTranspose tells apart the transposes of five axes, of which the compiler has quick forms for only some.
func (k *kernel) deepTranspose(moved []int) {
	k.op = "Transpose/deep"
	if len(moved) < 5 {
		return
	}
	k.Kind, k.op = deepTranspose, "Transpose/"
	for _, axis := range moved {
		k.op += strconv.Itoa(slices.Index(slices.Sorted(slices.Values(moved)), axis))
	}
	before, after := maker(k.Node), reader(k.Node)
	restores := ops.IsReshape(before) && ops.IsReshape(after) && k.facts.Of(before.Input(0)).SameShape(k.facts.Of(after.Output(0)))
	k.mark("from-reshape", ops.IsReshape(before))
	k.mark("to-reshape", ops.IsReshape(after) && !restores)
	k.mark("restores", restores)
}

func (k *kernel) slice() {
	k.Kind, k.layout = slice, asGiven
	in := k.in(0)
	k.reads(in)
	k.amounts[repeats] = float64(len(k.outs))
	if k.Node.Is("Slice") {
		s, _ := ops.SliceOf(k.Node, k.facts, len(in.dims))
		k.mark("strided", !ops.AllAre(s.Steps, 1))
	}
	k.mark("last", in.dim(-1) != k.outs[0].dim(-1))
	k.markShape(k.outs[0])
	if k.Node.Is("Split") {
		k.unpacks(in.dim(0) != k.outs[0].dim(0))
	}
}

// unpacks knows the cliff of a kernel that takes parts along the first axis, or along another.
func (k *kernel) unpacks(first bool) {
	in, batch := k.in(0), 0
	if first {
		batch = 1
	}
	if k.numbers == "float" && len(in.dims) == 5 && !in.constant && in.dim(batch) > 1 {
		k.Kind, k.traits = unpacking, ""
		k.amounts = rates{calls: float64(len(k.outs)), repeats: k.outs[0].elements() * float64(len(k.outs))}
	}
}

func (k *kernel) concat() {
	k.Kind, k.layout = concat, asGiven
	k.amounts[repeats] = float64(len(k.ins))
	out := k.outs[0]
	last := k.in(0).dim(-1) != out.dim(-1)
	k.mark("last", last)
	k.mark("unaligned", last && slices.ContainsFunc(k.ins[:len(k.ins)-1], func(t tensor) bool { return t.dim(-1) != roundUp(t.dim(-1), tileDepth) }))
	k.markShape(out)
}

func (k *kernel) gather() {
	k.Kind = gather
	in, indices := k.in(0), k.in(1)
	axis, _ := ops.Axis(ops.Int(k.Node, "axis"), len(in.dims))
	k.amounts[repeats] = indices.elements()
	if in.constant {
		k.mark("of-table", true)
	} else {
		k.reads(in)
	}
	k.mark("last", axis == len(in.dims)-1)
	k.mark("single", indices.elements() == 1)
	k.mark("rank-5", len(in.dims) > 4)
	if indices.elements() == 1 && axis == 0 {
		k.unpacks(true)
	}
}
