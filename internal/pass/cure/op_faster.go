package cure

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Slow is the code of the cures that only save time. Package cliff says where they may.
const Slow = "slow"

func speedCures() []*Cure {
	onBlocks := operator("conv-on-blocks", "write a strided Conv as a SpaceToDepth and a Conv with fewer taps", "Conv", convOnBlocks(true), Slow)
	cures := append(onBlocks.provided(finite(0), spreadsInfinity),
		operator("conv-by-parts", "write a strided Conv as a SpaceToDepth and a sum of Convs with fewer taps", "Conv", convOnBlocks(false), Slow),
		operator("stack-taps", "give a Conv shifted copies of its image as channels, and fewer taps", "Conv", stackTaps, Slow),
		operator("conv-as-products", "write a 1-D Conv as a sum of shifted MatMuls", "Conv", convAsProducts, Slow),
		operator("conv-by-channels", "write a Conv as a sum of Convs on a part of the channels each", "Conv", convByChannels, Slow),
		operator("trim-kernel", "drop the taps of a Conv that meet only padding", "Conv", trimKernel, Slow, reason.Context),
		operator("select-before-transpose", "take a part of a tensor before it is transposed", "Gather Squeeze Reshape", selectBeforeTranspose, Slow),
		operator("heads-one-by-one", "compute each head of an attention by itself", "Reshape", headsOneByOne, Slow),
		operator("longest-indices-last", "transpose around a Gather, so that the longest axis of its indices is their last", "Gather", longestIndicesLast, Slow),
		operator(rules.FusePad.Name, "fold a Pad with zeros into the AveragePool after it", "AveragePool", fusePad, Slow),
		operator("bound-as-clip", "write a Max or Min with a number as a Clip", "Max Min", boundAsClip, Slow),
		operator("pool-as-reduce", "write a MaxPool whose window spans whole axes as a ReduceMax", "MaxPool", poolAsReduce, Slow),
		operator("stride-after-pool", "write a strided AveragePool as one without strides, and a Slice", "AveragePool", strideAfterPool, Slow),
		operator("pool-as-conv", "write an AveragePool as a depthwise Conv", "AveragePool", poolAsConv, Slow, "average-pool-padding", "average-pool-narrow"),
		operator("stride-by-slices", "write a strided Conv as Slices and a Conv without strides", "Conv", strideBySlices, Slow, reason.Attribute, "depthwise-single-tap"),
		operator("mean-as-sum", "write a mean of a few rows as the sum of their shares", "ReduceMean", meanAsSum, Slow),
		operator("mean-of-rows", "write a mean over an image as one over the rows of a matrix", "GlobalAveragePool AveragePool ReduceMean", meanOfRows, Slow),
		operator("group-norm-in-full", "give a group norm the shape of an image, and a Mul and an Add by channel that do nothing", "Reshape", groupNormInFull, Slow),
		operator("cast-as-dequantize", "write a Cast of bytes to floats by way of int32 as a DequantizeLinear", "Cast", castAsDequantize, Slow),
		operator("spread-pixel", "enlarge a single pixel by interpolating, and not by picking the nearest", "Resize", spreadPixel, Slow),
	)
	for _, c := range cures {
		c.KeepsUnits = true
	}
	return cures
}

// castAsDequantize leaves a model that quantizes, as the runtime might then round the weights of the next operator too.
func castAsDequantize(s site) error {
	first := edit.Producer(s.In(0), "Cast")
	if first == nil || s.Editor.Elem(first.Input(0)) != tensorvalue.Uint8 || s.Elem() != tensorvalue.Int32 ||
		s.Editor.Elem(s.Node.Output(0)) != tensorvalue.Float32 || s.Opset() < 10 || len(query.Nodes(s.Editor.Model, ops.IsQuantize)) > 0 {
		return nil
	}
	return s.Replace(s.Op("DequantizeLinear", first.Input(0), s.Scalar(tensorvalue.Float32, 1), s.Scalar(tensorvalue.Uint8, 0)))
}

// spreadPixel changes nothing, as every tap is that pixel.
func spreadPixel(s site) error {
	dims, fixed := s.Sizes(s.In(0), 0)
	result, _ := s.Sizes(s.Node.Output(0), 0)
	if !fixed || len(dims) != 4 || len(result) != 4 || !slices.Equal(dims, []int64{result[0], result[1], 1, 1}) || !s.Elem().IsFloat() ||
		s.Text("mode") != "nearest" || s.Text("coordinate_transformation_mode") == "tf_crop_and_resize" || s.Opset() < 11 {
		return nil
	}
	// The runtime interpolates no channels, even by a scale that adds none.
	if scales := knownNumbers(s.Editor, s.In(2)); slices.ContainsFunc(scales, func(x float64) bool { return x > 1 && x < 2 }) {
		return nil
	}
	b := s.Except("mode", "nearest_mode", "coordinate_transformation_mode").With(graph.StringAttr("mode", "linear"))
	return s.Replace(b.Op("Resize", s.Node.Inputs()...))
}

// fusePad leaves an image that may be empty, on which a pool fails.
func fusePad(s site) error {
	if pad := s.In(0).Producer(); !pad.Is("Pad") || !isFixedAndFilled(s.Editor, pad) {
		return nil
	}
	return rules.FusePad.Rewrite(s.Site)
}

func longestIndicesLast(s site) error {
	indices, _ := s.Sizes(s.In(1), 0)
	axis, err := s.Axis()
	if err != nil || !isFixedAndFilled(s.Editor, s.Node) || len(indices) < 2 || indices[len(indices)-1] == slices.Max(indices) {
		return err
	}
	longest, last := slices.Index(indices, slices.Max(indices)), len(indices)-1
	return s.Replace(s.Swap(s.Like(s.Node, s.In(0), s.Swap(s.In(1), longest, last)), axis+longest, axis+last))
}

// boundAsClip states the other bound as infinite, since by default it is the largest finite number.
func boundAsClip(s site) error {
	for i := 0; i < 2 && len(s.Node.Inputs()) == 2 && s.Elem().IsFloat(); i++ {
		x := s.In(i)
		bound, known := ops.Number(s.Editor.Facts, s.In(1-i))
		if !known || bound != float64(float32(bound)) || !s.Editor.SameShape(x, s.Node.Output(0)) {
			continue
		} else if s.Node.Is("Max") {
			return s.Replace(s.Clip(x, bound, math.Inf(1)))
		}
		return s.Replace(s.Clip(x, math.Inf(-1), bound))
	}
	return nil
}

// SpannedAxes returns the axes that a window covers whole, or nil unless it is one element wide along all others.
func SpannedAxes(w ops.Window, dims []int64) (axes []int) {
	for i, size := range dims {
		switch before, after := w.Padding(i, size); {
		case before != 0 || after != 0:
			return nil
		case w.Kernel[i] == size && w.Dilations[i] == 1:
			axes = append(axes, 2+i)
		case w.Kernel[i] != 1 || w.Strides[i] != 1:
			return nil
		}
	}
	return axes
}

func poolAsReduce(s site) error {
	w, dims, err := s.fixedWindow()
	if err != nil || s.Wants(1) || SpannedAxes(w, dims) == nil {
		return err
	}
	return s.Replace(s.Along("ReduceMax", s.In(0), SpannedAxes(w, dims)...))
}

func strideAfterPool(s site) error {
	w, dims, err := s.fixedWindow()
	if err != nil || w.Ceil || ops.AllAre(w.Strides, 1) {
		return err
	} else if !ops.AllAre(slices.Concat(w.Begin, w.End), 0) {
		return errMiscompiled
	}
	dense := s.Except("strides", "auto_pad", "pads").Op("AveragePool", s.In(0))
	ends, _ := s.Sizes(dense, 2)
	return s.Replace(s.Slice(dense, make([]int64, len(dims)), ends, ops.Span(2, s.Rank()), w.Strides))
}

// AveragesImage reports whether a node gives one mean for each channel of an input of these dims.
func AveragesImage(n *graph.Node, known ops.Constants, dims []int64) bool {
	switch {
	case len(dims) < 3:
		return false
	case n.Is("ReduceMean"):
		r, err := ops.ReduceOf(n, known, len(dims))
		return err == nil && slices.Equal(r.Axes, ops.Span(2, len(dims)))
	case n.Is("AveragePool"):
		w, err := ops.WindowOf(n, nil)
		return err == nil && slices.Equal(w.Kernel, dims[2:]) && len(SpannedAxes(w, dims[2:])) == len(w.Kernel)
	}
	return n.Is("GlobalAveragePool")
}

// meanAsSum divides first, so that the sum overflows no sooner than the mean.
func meanAsSum(s site) error {
	r, err := ops.ReduceOf(s.Node, s.Editor.Facts, s.Rank())
	from, fixed := s.Sizes(s.In(0), 0)
	to, _ := s.Sizes(s.Node.Output(0), 0)
	if err != nil || !fixed || !s.Elem().IsFloat() || len(r.Axes) == 0 || ops.Product(from) == 0 {
		return nil //nolint:nilerr // not meant for this node
	}
	shares := s.By("Mul", s.In(0), float64(ops.Product(to))/float64(ops.Product(from)))
	return s.Replace(s.shaped(s.With(graph.IntAttr("keepdims", 1)).Along("ReduceSum", shares, r.Axes...), to))
}

// meanOfRows puts the channels last, where accelerators keep them, so that its Transpose cancels theirs.
func meanOfRows(s site) error {
	dims, fixed := s.Sizes(s.In(0), 0)
	if !fixed || !AveragesImage(s.Node, s.Editor.Facts, dims) {
		return nil
	}
	rows := s.shaped(s.Transpose(s.In(0), slices.Concat([]int{0}, ops.Span(2, len(dims)), []int{1})...), []int64{dims[0], ops.Product(dims[2:]), dims[1]})
	result, _ := s.Sizes(s.Node.Output(0), 0)
	return s.Replace(s.shaped(s.With(graph.IntAttr("keepdims", 0)).Along("ReduceMean", rows, 1), result))
}

// Named returns the cure of that name, or nil.
func Named(name string) *Cure {
	all := All()
	if i := slices.IndexFunc(all, func(c *Cure) bool { return c.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}
