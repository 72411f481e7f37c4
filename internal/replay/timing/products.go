package timing

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/cost"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// countedMACs returns the multiply-accumulates of the kernel's operator.
func (k *kernel) countedMACs() float64 {
	count, _ := cost.MACs(k.Node, k.facts).Int()
	return float64(count)
}

// filter returns the second operand of a product, and adds the traits of its numbers.
func (k *kernel) filter() tensor {
	filter := k.in(1)
	switch {
	case k.Node.Is("QLinearConv", "QLinearMatMul"):
		filter = k.in(3)
	case k.Node.Is("ConvInteger", "MatMulInteger"):
		k.numbers = "float" // the provider dequantizes both operands
		return filter
	}
	k.mark("channel-scales", hasChannelScales(k.facts, k.Node))
	k.mark("4-bit", filter.elem.Bits() == 4)
	k.mark("16-bit", filter.quantized && filter.elem.Bits() == 16)
	k.mark("unsigned", filter.quantized && !filter.elem.IsSigned())
	return filter
}

// hasChannelScales reports whether n, which may be nil, reads weights that have several scales.
func hasChannelScales(known *facts.Table, n *graph.Node) bool {
	if n == nil || !ops.IsDequantized(n.Input(1)) {
		return false
	}
	return !known.Of(n.Input(1).Producer().Input(1)).Count().Is(1)
}

// lastChannels returns an image with its channels at the end, where the provider puts them if the runtime has not.
func (k *kernel) lastChannels(t tensor) tensor {
	if k.Node.Domain() != "" || len(t.dims) < 3 {
		return t
	}
	return t.shaped(slices.Concat(t.dims[:1], t.dims[2:], t.dims[1:2])...)
}

func (k *kernel) convolution() {
	k.layout = inTileOrder
	filter, in, out := k.filter(), k.lastChannels(k.in(0)), k.lastChannels(k.outs[0])
	var sizes []int64
	for _, size := range filter.dims[min(2, len(filter.dims)):] {
		sizes = append(sizes, int64(size))
	}
	w, err := ops.WindowOf(k.Node, sizes)
	if err != nil || w.Group < 1 || len(sizes) == 0 {
		return
	}
	groups, size, from, to := float64(w.Group), float64(ops.Product(w.Kernel)), in.dim(-1), out.dim(-1)
	positions := out.positions()
	switch {
	case k.op == "ConvTranspose":
		k.Kind, positions = transposed, in.positions()
	case len(sizes) > 2:
		k.Kind = volume
	case groups == 1:
		k.Kind = convolution
	case groups == from:
		k.Kind = depthwise
	default:
		k.Kind = grouped
	}
	k.op = ""
	padded := size * roundUp(from/groups, tileDepth) * roundUp(to, tileDepth) // the weights, as the chip lays them out
	k.writes(out)
	k.reads(in)
	k.slides(w)
	k.amounts[macs] = k.countedMACs()
	k.amounts[tileMACs] = positions * padded
	k.amounts[denseMACs] = max(in.positions(), out.positions()) * size * roundUp(from, tileDepth) * roundUp(to, tileDepth)
	k.amounts[repeats] = groups
	k.amounts[others] = padded * filter.width() / vectorBytes
	if k.Kind == depthwise {
		k.amounts[denseMACs], k.amounts[repeats] = 0, 0
	}
	if k.numbers == "float" && len(sizes) == 2 && k.Kind != transposed && w.StridesDilation() {
		const slowness = 1e7
		k.Kind, k.traits, k.amounts = stalled, "", rates{repeats: slowness}
		return
	}
	dilation := slices.Max(w.Dilations)
	// A strip of tiles must be on the chip with all that its windows reach.
	const room = 8 << 20
	strip := from * (tileHeight + float64(w.Dilations[0]*(w.Kernel[0]-1))) * (in.dim(-2) + float64(w.Begin[len(sizes)-1]+w.End[len(sizes)-1])) * in.width()
	if k.Kind == convolution && k.numbers == "float" && len(sizes) == 2 && dilation > 1 && strip > room {
		k.Kind, k.traits, k.amounts = overflowing, "", rates{repeats: strip * out.pieces() * roundUp(to, tileDepth) / tileDepth}
		return
	}
	k.mark("crowded", k.Kind == convolution && dilation > 1 && from > 512 && strip > room/4)
	k.mark("long", slices.Max(w.Kernel) > tileHeight)
	k.mark("pointwise", size == 1)
	k.mark("wide", slices.Max(w.Kernel) > 5)
	k.mark("patches", slices.Max(w.Strides) > 2)
	k.mark("dilated", dilation > 1 && dilation <= tileHeight)
	k.mark("far", dilation > tileHeight)
	k.mark("few-channels", from <= 4)
	k.mark("varying", !filter.constant)
	k.mark("line", len(sizes) == 1 || out.dim(-3) == 1)
	k.mark("point", out.rows() == 1)
	k.mark("batched", out.dim(0) > 1)
}

func (k *kernel) product() {
	k.layout = inTileOrder
	left, right, out := k.in(0), k.filter(), k.outs[0]
	k.amounts[macs] = k.countedMACs()
	inner := k.amounts[macs] / max(out.elements(), 1)
	if k.Kind = product; right.constant && (len(right.dims) <= 2 || k.op == "MatMulNBits") {
		k.Kind, left, out = dense, left.shaped(out.rows(), inner), out.shaped(out.rows(), out.dim(-1))
		k.amounts[others] = right.bytes() / vectorBytes
		k.mark("long", inner > 1024)
	} else {
		k.amounts[repeats], k.amounts[others] = out.before(2), right.vectors()
	}
	k.writes(out)
	k.reads(left)
	k.amounts[tileMACs] = out.shaped(out.dim(-2), 1).positions() * out.before(2) * roundUp(inner, tileDepth) * roundUp(out.dim(-1), tileDepth)
	k.mark("point", out.dim(-2) == 1)
	k.mark("odd-rows", out.dim(-2) > 1 && out.dim(-2) != roundUp(out.dim(-2), tileHeight))
	k.mark("ragged", inner != roundUp(inner, tileDepth) || out.dim(-1) != roundUp(out.dim(-1), tileDepth))
	k.mark("batched", k.Kind == product && out.before(3) > 1)
	k.mark("heads", k.Kind == product && out.dim(-3) > 1)
}

func (k *kernel) attention() {
	k.Kind = attention
	k.amounts[macs] = k.countedMACs()
	query := k.in(0)
	head := query.dim(-1)
	if heads := max(ops.Int(k.Node, "q_num_heads"), ops.Int(k.Node, "num_heads")); len(query.dims) == 3 && heads > 0 {
		head /= float64(heads)
	}
	k.amounts[taps] = k.amounts[macs] / max(2*head, 1) // the scores
	k.amounts[others] = k.in(1).vectors()
}

func (k *kernel) recurrent() {
	k.Kind = recurrent
	steps := k.in(0).dim(0) * k.in(1).dim(0)
	k.amounts[macs], k.amounts[repeats] = k.countedMACs(), steps
	k.amounts[others] = steps * (k.in(1).vectors() + k.in(2).vectors()) / max(k.in(1).dim(0), 1)
}
