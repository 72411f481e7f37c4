package cliff

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/htp"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
)

func form(code, message, operators, cures string, found, steep func(place) bool) *Form {
	return &Form{Code: code, Message: message, Cures: strings.Fields(cures), ops: strings.Fields(operators), found: found, steep: steep}
}

// Forms lists the steepest first, as a small gain does not show beside them.
func Forms() []*Form {
	heads := form("stacked-heads", "it joins heads that were computed together", "Reshape", "heads-one-by-one", joinsHeads, nil)
	attention := form("attention", "it computes its heads together", "Attention", "expand-function", place.inFloats, nil)
	attention.Then = heads
	fiveAxes := form("five-axes", "it moves five axes", "Transpose", "merge-axes", func(p place) bool { return len(p.in) == 5 && ops.IsReshape(readerOf(p.Node)) && p.isLarge() }, nil)
	fiveAxes.Variant = 1 // down to four
	return []*Form{
		form("strided-dilation", "it has both strides and dilations", "Conv", "stride-by-slices", stridesDilation, everywhere),
		form("idle-taps", "most taps of the kernel meet only padding", "Conv", "trim-kernel",
			func(p place) bool { return p.tapsPerLiveTap() > 1 }, func(p place) bool { return p.tapsPerLiveTap() >= 3 && p.paddedSize() >= 1<<22 }),
		form("far-taps", "its taps lie far apart on many channels", "Conv", "conv-by-channels",
			func(p place) bool { return p.reachedSize() > 0 }, func(p place) bool { return p.reachedSize() >= 1<<20 && p.tapsPerLiveTap() < 3 }),
		form("packed-transpose", "it takes a part of a batch that was transposed in five axes, as with q, k and v from one product",
			"Gather Squeeze Reshape", "select-before-transpose", func(p place) bool { return p.packed() != nil }, func(p place) bool { return p.packed()[0] > 1 || p.bits() == 16 }),
		form("six-axes", "it moves six axes or more, as with an image's windows", "Transpose", "merge-axes", hasSixAxes, everywhere),
		fiveAxes,
		form("tiny-image", "it averages a few pixels of many channels", "GlobalAveragePool AveragePool ReduceMean", "mean-of-rows", averagesTinyImage, everywhere),
		form("one-pixel", "it doubles a single pixel of many channels", "Resize", "spread-pixel", doublesPixel, everywhere),
		form("bare-group-norm", "it ends a group norm that the compiler does not know for one", "Reshape", "group-norm-in-full", endsBareGroupNorm,
			func(p place) bool { return len(p.out) == 4 }),
		form("few-rows", "it averages a few long rows", "ReduceMean", "mean-as-sum", averagesFewRows, everywhere),
		form("border-pool", "it leaves its padding out of the mean", "AveragePool", "count-padding pool-as-conv",
			func(p place) bool { return p.poolTrouble(false) == htp.UnevenBorder }, func(p place) bool { return p.poolTrouble(true) == htp.UnevenBorder }),
		form("odd-pool", "its strides do not suit the chip's tiles", "AveragePool", "stride-after-pool pool-as-conv",
			func(p place) bool { return p.poolTrouble(false) == htp.OddStrides }, func(p place) bool { return p.poolTrouble(true) == htp.OddStrides }),
		form("padded-pool", "it reads a Pad that it could do itself", "AveragePool", "fuse-pad",
			func(p place) bool { return p.Input(0).Producer().Is("Pad") }, nil),
		form("long-sequence", "it slides along a long sequence of many channels", "Conv", "conv-as-products", isLongSequence, everywhere),
		form("sequence", "it slides along a sequence", "Conv", "conv-as-products", func(p place) bool { return p.slidesOnSequence() && !isLongSequence(p) }, nil),
		form("short-indices", "it picks short rows by indices whose last axis is short", "Gather", "longest-indices-last", hasShortIndices, nil),
		form("one-bound", "it bounds a tensor by one number", "Max Min", "bound-as-clip", hasOneBound, everywhere),
		form("spatial-mean", "it averages an image, which a pool does faster", "ReduceMean", "mean-as-global-pool", isSpatialMean, nil),
		form("power", "it raises to a small whole power", "Pow", "pow-as-mul", isSmallPower, nil),
		form("spanning-pool", "its window spans an axis", "MaxPool", "pool-as-reduce", spansAxis, nil),
		form("wide-kernel", "it has many taps on few channels", "Conv", "stack-taps",
			func(p place) bool { return p.thinTaps(false) >= 5*5 }, func(p place) bool { return p.thinTaps(false) >= 9*9 && p.inFloats() && p.padsEvenly() }),
		form("wide-stem", "it strides with many taps on few channels", "Conv", "conv-on-blocks conv-on-blocks-unproved conv-by-parts",
			func(p place) bool { return p.thinTaps(true) >= 5*5 }, nil),
		form("stem", "it strides on few channels", "Conv", "conv-on-blocks conv-on-blocks-unproved",
			func(p place) bool { return p.thinTaps(true) >= 3*3 && p.thinTaps(true) < 5*5 }, nil),
		form("two-casts", "it turns bytes into floats by way of int32", "Cast", "cast-as-dequantize", func(p place) bool { return p.Input(0).Producer().Is("Cast") && p.isLarge() }, nil),
		attention, heads,
		form("large-resize", "it interpolates by a large factor", "Resize", "resize-by-axes resize-by-axes-unproved", isLargeResize, nil),
	}
}

func (p place) slidesOnSequence() bool {
	w, channels, ok := p.window()
	return ok && len(w.Kernel) == 1 && w.Group == 1 && channels >= 64 && w.Kernel[0] > 1 && w.Kernel[0] <= 5*w.Strides[0] && p.inFloats()
}

func isLongSequence(p place) bool { return p.slidesOnSequence() && ops.Product(p.in) >= 1<<20 }

func stridesDilation(p place) bool {
	w, _, ok := p.window()
	return ok && len(w.Kernel) == 2 && w.StridesDilation() && p.inFloats()
}

func (p place) poolTrouble(sure bool) htp.Trouble {
	w, _, ok := p.window()
	if trouble, certain := htp.PoolTrouble(p.Node, w, p.in[min(2, len(p.in)):], p.isTiled()); ok && largeInFloats(p) && (certain || !sure) {
		return trouble
	}
	return ""
}

// isTiled looks through the elementwise operators before the node, for a graph input or a reshape. Those give rows.
func (p place) isTiled() bool {
	v := p.Input(0)
	for n := v.Producer(); (ops.IsUnary(n) || ops.IsBroadcast(n)) && !p.known.Of(n.Input(0)).IsConstant(); n = v.Producer() {
		v = n.Input(0)
	}
	return v.Producer() != nil && !ops.IsReshape(v.Producer())
}

func averagesFewRows(p place) bool {
	return p.inFloats() && !cure.AveragesImage(p.Node, p.known, p.in) && ops.Product(p.out) == p.in[len(p.in)-1] &&
		htp.IsSlowMean(p.Node, float64(ops.Product(p.in)/ops.Product(p.out)), float64(ops.Product(p.out)))
}

func doublesPixel(p place) bool {
	return len(p.in) == 4 && p.in[1] >= 256 && p.in[2]*p.in[3] == 1 && p.out[2]*p.out[3] == 4 && ops.String(p.Node, "mode") == "nearest" && p.bits() != 16
}

// endsBareGroupNorm finds the last Reshape of a group norm that is not of an image, or that no Mul and Add by constants follow.
func endsBareGroupNorm(p place) bool {
	norm := edit.Producer(unquantized(p.Input(0)), "InstanceNormalization")
	if norm == nil || len(p.in) != 3 || len(p.out) < 3 || p.out[0] != 1 || p.out[1] <= p.in[1] || !p.isLarge() || !cure.OnlyNormalizes(norm, p.known) {
		return false
	}
	n := p.Node
	for _, op := range []string{"Mul", "Add"} {
		n = readerOf(n)
		if !n.Is(op) || !slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return p.known.Of(unquantized(v)).IsConstant() }) {
			return true
		}
	}
	return len(p.out) != 4
}

func hasSixAxes(p place) bool { return len(p.in) > 5 && p.isLarge() }

func averagesTinyImage(p place) bool {
	const fewPixels, manyChannels = 16, 256
	return cure.AveragesImage(p.Node, p.known, p.in) && p.in[1] > manyChannels && p.inFloats() && ops.Product(p.in[2:]) > 1 && ops.Product(p.in[2:]) < fewPixels
}

func (p place) tapsPerLiveTap() float64 {
	w, _, ok := p.window()
	ratio := 1.0
	for i := 0; ok && i < len(w.Kernel); i++ {
		if first, end := cure.LiveTaps(w, i, p.in[2+i]); first < end {
			ratio *= float64(w.Kernel[i]) / float64(end-first)
		}
	}
	return ratio
}

// paddedSize counts the elements of a Conv's input with its padding, for which the chip must find room.
func (p place) paddedSize() float64 {
	w, _, _ := p.window()
	size := float64(p.in[1])
	for i := range w.Kernel {
		size *= float64(p.in[2+i] + w.Begin[i] + w.End[i])
	}
	return size
}

// reachedSize counts what a dilated Conv in floats reads for one strip of results, if it has many channels.
func (p place) reachedSize() float64 {
	const manyChannels, strip = 512, 8
	w, channels, ok := p.window()
	if !ok || len(w.Kernel) != 2 || w.Group != 1 || channels <= manyChannels || ops.AllAre(w.Dilations, 1) || !p.inFloats() {
		return 0
	}
	return float64(channels) * (strip + float64(w.Dilations[0])*float64(w.Kernel[0]-1)) * float64(p.in[3]+w.Begin[1]+w.End[1])
}

// thinTaps counts those of a 2-D Conv that has overlapping windows, and leaves most of the matrix unit's channels empty.
func (p place) thinTaps(strided bool) int64 {
	w, channels, ok := p.window()
	if !ok || len(w.Kernel) != 2 || w.Group != 1 || !ops.AllAre(w.Dilations, 1) || w.Strides[0] != w.Strides[1] || w.Strides[0] > 1 != strided ||
		channels*w.Strides[0] > 16 || w.Kernel[0] <= w.Strides[0] {
		return 0
	}
	return ops.Product(w.Kernel)
}

// padsEvenly reports whether a 2-D Conv keeps the size of its image by a centred kernel, or does not pad.
func (p place) padsEvenly() bool {
	w, _, _ := p.window()
	return slices.Equal(w.Begin, w.End) && (ops.AllAre(w.Begin, 0) || slices.Equal(p.in[2:], p.out[2:]))
}

// packed returns the dims of the input of a Transpose of five axes, from whose result the node takes one part; or nil.
func (p place) packed() []int64 {
	source := unquantized(p.Input(0))
	if cut := source.Producer(); !p.Is("Gather") {
		if source = nil; cut.Is("Slice", "Split") {
			source = unquantized(cut.Input(0))
		}
	}
	if n := edit.Producer(source, "Transpose"); n != nil && len(p.in) == 5 && len(p.out) == 4 {
		return p.dims(n.Input(0))
	}
	return nil
}

func hasShortIndices(p place) bool {
	const short = 16
	indices := p.dims(p.Input(1))
	axis, err := ops.AxisOf(p.Node, len(p.in))
	return err == nil && len(indices) > 1 && indices[len(indices)-1] < short && slices.Max(indices) >= short && ops.Product(p.in[axis+1:]) < short && p.inFloats()
}

// isSmallPower leaves the square of a norm, by which the runtime knows and fuses it.
func isSmallPower(p place) bool {
	exponent, known := ops.Number(p.known, p.Input(1))
	return known && (exponent == 2 || exponent == 3 || exponent == 4) && pattern.Next(p.Node, "ReduceMean") == nil && largeInFloats(p)
}

func hasOneBound(p place) bool {
	isNumber := func(v *graph.Value) bool { _, known := ops.Number(p.known, v); return known }
	return len(p.Inputs()) == 2 && slices.ContainsFunc(p.Inputs(), isNumber) && largeInFloats(p)
}

func isSpatialMean(p place) bool {
	return len(p.in) == 4 && cure.AveragesImage(p.Node, p.known, p.in) && p.isLarge()
}

func spansAxis(p place) bool {
	w, _, ok := p.window()
	return ok && cure.SpannedAxes(w, p.in[2:]) != nil && ops.Product(w.Kernel) > 3 && largeInFloats(p)
}

func joinsHeads(p place) bool {
	joined := edit.Producer(unquantized(p.Input(0)), "Transpose")
	if joined == nil || len(p.in) != 4 || p.in[2] < 2 {
		return false
	}
	n := joined.Input(0).Producer()
	for ops.IsReshape(n) || ops.IsQuantizer(n) || n.Is("Identity") {
		n = n.Input(0).Producer()
	}
	return n.Is("MatMul") && unquantized(n.Input(1)).Constant() == nil
}

func isLargeResize(p place) bool {
	return ops.String(p.Node, "mode") != "nearest" && ops.Product(p.out) >= 16*ops.Product(p.in) && largeInFloats(p)
}
