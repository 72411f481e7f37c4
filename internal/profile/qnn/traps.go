package qnn

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// traps are the conditions under which the profile reports hazards.
func traps() []unit.Predicate {
	return []unit.Predicate{
		unit.When("pads-last-axis", "padding on the last axis", padsLastAxis),
		unit.When("qnn-other-neighbours", "a rounding that picks other pixels than the provider's", picksOtherPixels),
		unit.When("partial-window", "a last window that ceil_mode adds", hasPartialWindow),
		unit.When("indices-may-be-negative", "indices that may be negative", mayBeNegative),
		unit.When("truncates-for-cast", "a fraction cut off before another Cast", truncatesForCast),
		unit.When("returns-to-integer", "a result that is cast back to an integer", returnsToInteger),
		unit.When("mean-of-squares", "the mean of the squares of values that are not centred", isMeanOfSquares),
		unit.When("short-sequence", "a constant length below the sequence's", isShortSequence),
		unit.When("qnn-false-gelu", "constants other than those of Gelu", isFalseGelu),
		unit.When("hands-out-column", "one column of a matrix that the partition has computed", handsOutColumn),
		unit.When("may-be-infinite", "an input that may be infinite in 16 bits", mayBeInfinite),
		unit.When("depthwise-output-padding", "a group for each channel, and padding at the end of the output", padsDepthwiseOutput),
		unit.When("short-rows-in-planes", "rows of at most 32 elements in several planes, with more than 8 rows or planes", hasShortRowsInPlanes),
		unit.When("tiled-output-padding", "a small kernel of the size of its strides, and an output beyond its reach", padsTiledOutput),
		unit.When("pads-beyond-kernel", "floats, with no stride or dilation, and a first window that lies in the padding", padsBeyondKernel),
		unit.When("strided-dilation", "strides and dilations together", stridesDilation),
		unit.When("depthwise", "a group for each channel and filter", isDepthwise),
		unit.When("qnn-long-strides", "a stride of 4 or more, several windows, and not a kernel of 3 with strides of 4", hasLongStrides),
		unit.When("qnn-stranded-column", "asymmetric interpolation by 2, 4 or 8, to a width that is as much above a multiple of 32", strandsLastColumn),
		unit.When("qnn-outreached-fold", "one row of a multiple of 8 elements, padded on both sides by more than an eighth", outreachesFold),
		unit.When("qnn-mispadded-pool", "padding for which the compiler has no right kernel", mispadsPool),
		unit.When("qnn-slice-into-padding", "a Pad before it, from the start of whose data it reaches into the padding", slicesIntoPadding),
		unit.When("qnn-pads-within-tile", "padding at the end alone of the last axis, short of a multiple of 32, and at the end of another", padsWithinTile),
		unit.When("qnn-unfilled-pad", "a quantized Pad at the end alone of its rows, before the change of layout", readsUnfilledPad),
		unit.When("qnn-narrow-pool", "no strides, and a tall result of 2 to 8 columns", poolsNarrowImage),
		unit.When("two-or-fourfold", "an image enlarged by 2 or 4 each way", enlargesTwoOrFourfold),
		unit.When("fractional-resize", "an axis that is not enlarged by a whole number", resizesByFraction),
		unit.When("negative-padding-point", "no stated value, and a zero point below 0", padsBelowZeroPoint),
		unit.When("qnn-halves-one-axis", "single taps on more than 32 channels, and a stride of 2 along one axis alone", halvesOneAxis),
		unit.When("qnn-oblong-halving", "strides of 2, and a kernel that is not square", halvesByOblong),
		unit.When("qnn-group-norm-with-gain", "a scale or bias of its own, within a group norm", losesGroupGain),
		unit.When("qnn-group-norm-without-bias", "a group norm around it that ends in a Mul", lacksGroupBias),
		unit.When("same-output-padding", "output_padding beyond the size that auto_pad asks for", outgrowsKernel),
		unit.When("qnn-scaled-softmax", "a Mul by a constant scalar before it", isScaledSoftmax),
		unit.When("qnn-misscaled-softmax", "a Mul by a negative scalar before it", isMisscaledSoftmax),
		unit.When("qnn-weight-first-norm", "a constant first, and then a spelled-out RMS norm", weighsNormFirst),
		unit.When("qnn-splits-line-channels", "single taps on one row or column, and then a split of the channels into two axes", splitsLineChannels),
		unit.When("compares-broadcast-bound", "a broadcast against a constant, whose result is compared to give floats", comparesBroadcastBound),
		unit.When("scales-along-sum", "weights with a scale for each term of the sums", scalesAlongSum),
		unit.When("channel-activations", "a first input or a result with a scale for each channel", hasChannelActivations),
		unit.When("int4-without-zero-point", "int4 with no zero point, not in blocks", lacksInt4ZeroPoint),
	}
}

func handsOutColumn(g *unit.Graph, u *unit.Unit) bool {
	matrix := u.Node.Input(0)
	dims, _ := g.Facts.Of(matrix).Static()
	return len(dims) == 2 && dims[0] > 1 && g.Facts.Of(u.Node.Input(1)).Rank() == 0 && ops.Int(u.Node, "axis")%2 != 0 &&
		matrix.Producer() != nil && !slices.Contains(u.Crossing, matrix)
}

func hasShortRowsInPlanes(_ *unit.Graph, u *unit.Unit) bool {
	shape := u.Input(0).Shape()
	last := len(shape) - 1
	return last >= 2 && shape[last] <= 32 && shape[last-2] > 1 && max(shape[last-2], shape[last-1]) > 8
}

func padsLastAxis(g *unit.Graph, u *unit.Unit) bool {
	pads, _ := ops.IntsOperand(u.Node, g.Facts, "pads")
	return len(pads) >= 2 && (pads[len(pads)/2-1] > 0 || pads[len(pads)-1] > 0)
}

// picksOtherPixels compares nearest_mode with what the provider does whatever it says:
// round down for asymmetric coordinates, which it also takes for PyTorch's, else to the nearest, halves up.
func picksOtherPixels(_ *unit.Graph, u *unit.Unit) bool {
	const compared = 4096 // the picks repeat long before
	coordinates, mode := ops.String(u.Node, "coordinate_transformation_mode"), ops.String(u.Node, "nearest_mode")
	from, to := u.Input(0).Shape(), u.Output(0).Shape()
	if mode == "" || len(from) != len(to) {
		return false
	}
	for axis := range from {
		in, out := float64(from[axis]), float64(to[axis])
		for i := range min(to[axis], compared) {
			x, actual := (float64(i)+0.5)*in/out-0.5, "round_prefer_ceil"
			switch coordinates {
			case "asymmetric":
				x, actual = float64(i)*in/out, "floor"
			case "align_corners":
				x = float64(i) * (in - 1) / max(out-1, 1)
			case "tf_half_pixel_for_nn":
				return false
			}
			x = min(max(x, 0), in-1)
			picked := nearest(x, actual)
			if coordinates == "pytorch_half_pixel" && out > 1 {
				picked = math.Floor(float64(i) * in / out)
			}
			if nearest(x, mode) != picked {
				return true
			}
		}
	}
	return false
}

func nearest(x float64, mode string) float64 {
	switch mode {
	case "floor":
		return math.Floor(x)
	case "ceil":
		return math.Ceil(x)
	case "round_prefer_floor":
		return math.Ceil(x - 0.5)
	}
	return math.Floor(x + 0.5)
}

func hasPartialWindow(_ *unit.Graph, u *unit.Unit) bool {
	return anyCeilAxis(u, func(span, stride, _ int64) bool { return span%stride != 0 })
}

// maxSteps bounds each walk from a node to its context.
const maxSteps = 8

func mayBeNegative(_ *unit.Graph, u *unit.Unit) bool {
	v := u.Input(1).Value
	for range maxSteps {
		switch p := v.Producer(); {
		case v == nil || v.Constant() != nil, p.Is("ArgMax", "ArgMin", "TopK", "NonZero", "Abs", "Where"):
			return false // Where is how a negative index is cured
		case p != nil && (ops.IsReshape(p) || p.Is("Cast", "Expand", "Tile", "Transpose", "Slice", "Gather")):
			v = p.Input(0)
		default:
			return true
		}
	}
	return true
}

func truncatesForCast(_ *unit.Graph, u *unit.Unit) bool {
	source := u.Input(0).Value.Producer()
	if source.Is("Mul") && source.Input(0).Producer().Is("Floor", "Sign") && source.Input(1).Producer().Is("Floor", "Sign") {
		return false
	}
	return !source.Is("Floor", "Ceil", "Round") &&
		slices.ContainsFunc(u.Output(0).Value.Uses(), func(use graph.Use) bool { return use.Node.Is("Cast") })
}

func returnsToInteger(g *unit.Graph, u *unit.Unit) bool {
	v := u.Output(0).Value
	for range maxSteps {
		next := g.Reader(v)
		if next == nil || !ops.IsElementwise(next.Node) && !ops.IsReshape(next.Node) || result(next) == nil {
			return false
		}
		if v = result(next); next.Is("Cast") {
			return next.Output(0).Elem.IsInteger()
		}
	}
	return false
}

// isMeanOfSquares passes over the variance in a LayerNormalization, which the provider fuses.
func isMeanOfSquares(g *unit.Graph, u *unit.Unit) bool {
	square := u.Input(0).Value.Producer()
	switch {
	case square.Is("Pow") && slices.Equal(g.Numbers(square.Input(1)), []float64{2}):
	case square.Is("Mul") && square.Input(0) == square.Input(1):
	default:
		return false
	}
	return !square.Input(0).Producer().Is("Sub")
}

func isShortSequence(g *unit.Graph, u *unit.Unit) bool {
	lengths, _ := g.Integral(u.Input(4).Value)
	dims := u.Input(0).Shape()
	return len(lengths) > 0 && len(dims) > 0 && lengths[0] < dims[0]
}

// isFalseGelu looks at the operands that the fusion has gathered after its input.
func isFalseGelu(g *unit.Graph, whole *unit.Unit) bool {
	var have []float64
	for _, o := range whole.Inputs[1:] {
		if !o.Constant() || !slices.Equal(slices.Compact(append(o.Shape(), 1)), []int64{1}) {
			return true
		}
		have = append(have, g.Numbers(o.Value)...)
	}
	if len(have) != 3 {
		return false
	}
	root := math.Sqrt2
	if whole.Is("Mul") {
		root = 1 / root
	}
	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-2 }
	return !slices.EqualFunc(have, []float64{root, 1, 0.5}, near) && !slices.EqualFunc(have, []float64{root, 0.5, 0.5}, near)
}
