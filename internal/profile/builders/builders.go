// Package builders holds what the profiles of CoreML, NNAPI, WebNN, XNNPACK, oneDNN, MIGraphX
// and TensorRT cannot say as data. These providers judge each operator by a check of its own.
package builders

import "github.com/onnxtool/onnxtool/internal/profile/unit"

// Dialect returns the predicates that these profiles name.
func Dialect() unit.Dialect {
	return unit.Dialect{
		Name: "builders",
		Predicates: []unit.Predicate{
			{Name: "no-empty-inputs", Doc: "no empty input, apart from the options of Resize and reductions", Check: noEmptyInputs},
			{Name: "fixed-beyond-batch", Doc: "input 0 of fixed shape, apart from its first dim", Check: fixedBeyondBatch},
			{Name: "row-bias", Doc: "a bias that is the same for every row", Check: rowBias},
			{Name: "subgraphs-taken", Doc: "every node of its subgraphs taken", Check: subgraphsTaken},
			{Name: "full-sequences", Doc: "sequence_lens, if given, constant and equal to the number of steps", Check: fullSequences},
			{Name: "same-both-ways", Doc: "the same activations in both directions", Check: sameBothWays},
			{Name: "resizes-two-axes", Doc: "at most two axes resized", Check: resizesTwoAxes},

			{Name: "coreml-type", Doc: "input 0 float32, or with MLProgram also float16 or int64", Check: coreMLType},
			{Name: "coreml-argmax", Doc: "a Cast of the result to int32 as its only reader", Check: coreMLArgMax},
			{Name: "coreml-cast", Doc: "after an ArgMax that is taken", Check: coreMLCast},
			{Name: "coreml-clip", Doc: "different bounds", Check: coreMLClip},
			{Name: "coreml-conv-size", Doc: "no dim above 16384", Check: coreMLConvSize},
			{Name: "coreml-equal-pads", Doc: "all pads equal", Check: unit.EqualPads},
			{Name: "coreml-pad", Doc: "only the last two axes padded", Check: coreMLPad},
			{Name: "coreml-prelu", Doc: "a fixed number of channels, and one slope or one for each", Check: coreMLPRelu},
			{Name: "coreml-resize", Doc: "only the last two axes resized, by whole factors (MLProgram: or to any sizes)", Check: coreMLResize},
			{Name: "coreml-split", Doc: "a fixed length along the axis, if the parts have given sizes", Check: coreMLSplit},

			{Name: "nnapi-quantization", Doc: "if quantized, uint8 with one constant scale (weights: or symmetric int8)", Check: nnapiQuantization},
			{Name: "nnapi-inner-uint8", Doc: "plain uint8 only from a node that is taken", Check: nnapiInnerUint8},
			{Name: "nnapi-clip", Doc: "bounds of 0 and 6, or -1 and 1", Check: nnapiClip},
			{Name: "nnapi-dilation", Doc: "no dilation in a grouped convolution that is not depthwise", Check: nnapiDilation},
			{Name: "nnapi-gemm-bias", Doc: "a bias with one element for each column", Check: nnapiGemmBias},
			{Name: "nnapi-batches", Doc: "the same batch dims in both operands", Check: nnapiBatches},
			{Name: "nnapi-resize", Doc: "only height and width resized, and shrunk only by whole factors", Check: nnapiResize},
			{Name: "equal-parts", Doc: "parts of equal size", Check: equalParts},
			{Name: "same-quantization", Doc: "if quantized, one scale and zero point throughout", Check: sameQuantization},
			{Name: "nnapi-probabilities", Doc: "if quantized, a result with scale 1/256 and zero point 0", Check: probabilities(0)},

			{Name: "xnnpack-activation", Doc: "right after a Conv or a pool that is taken and not quantized", Check: xnnpackActivation},
			{Name: "xnnpack-probabilities", Doc: "if quantized, a result with scale near 1/256 and zero point 0", Check: probabilities(1e-4)},
			{Name: "xnnpack-resize", Doc: "channels fixed and kept, and shrunk only by whole factors", Check: xnnpackResize},
			{Name: "xnnpack-softmax", Doc: "along the last axis, of fixed length", Check: xnnpackSoftmax},

			{Name: "part-of-gelu", Doc: "part of a Gelu", Check: partOfGelu},
			{Name: "no-broadcast", Doc: "inputs of one shape", Check: noBroadcast},
			{Name: "one-exponent", Doc: "an exponent of one element", Check: oneExponent},
			{Name: "migraphx-small", Doc: "no input of more than 300 elements", Check: migraphxSmall},
			{Name: "tensorrt-not-excluded", Doc: "not named in trt_op_types_to_exclude", Check: notExcluded},
			{Name: "zero-offset", Doc: "zero points of 0", Check: zeroOffset},
		},
	}
}
