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
			{Name: "no-gaps", Doc: "no omitted input that has a place", Check: noGaps},
			{Name: "no-output-gaps", Doc: "no omitted output that has a place", Check: noOutputGaps},
			{Name: "fixed-beyond-batch", Doc: "input 0 of fixed shape, apart from its first dim", Check: fixedBeyondBatch},
			{Name: "stored-operands", Doc: "initializers for all inputs but the first, even if they can be overridden", Check: storedOperands},
			{Name: "one-type", Doc: "inputs of one element type", Check: oneType},
			{Name: "no-ellipsis", Doc: "an equation without an ellipsis", Check: noEllipsis},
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
			{Name: "coreml-gemm-bias", Doc: "a bias that is one number, or one row", Check: coreMLGemmBias},
			{Name: "coreml-noop", Doc: "with noop_with_empty_axes, axes that are not stored as raw data", Check: coreMLNoop},
			{Name: "coreml-shape-range", Doc: "a start and an end that name an axis", Check: coreMLShapeRange},
			{Name: "coreml-pad", Doc: "only the last two axes padded, and none cropped", Check: coreMLPad},
			{Name: "coreml-prelu", Doc: "a fixed number of channels, and one slope or one for each", Check: coreMLPRelu},
			{Name: "coreml-resize", Doc: "only the last two axes resized, by whole factors (MLProgram: or to any sizes)", Check: coreMLResize},
			{Name: "coreml-split", Doc: "a fixed length along the axis, if the parts have given sizes", Check: coreMLSplit},

			{Name: "nnapi-quantization", Doc: "if quantized, uint8 with one constant scale (weights: or symmetric int8)", Check: nnapiQuantization},
			{Name: "nnapi-inner-uint8", Doc: "plain uint8 only from a node that is taken", Check: nnapiInnerUint8},
			{Name: "nnapi-clip", Doc: "bounds of 0 and 6, or -1 and 1", Check: nnapiClip},
			{Name: "nnapi-dilation", Doc: "no dilation in a grouped convolution that is not depthwise", Check: nnapiDilation},
			{Name: "nnapi-gemm-bias", Doc: "a bias with one element for each column", Check: nnapiGemmBias},
			{Name: "nnapi-batches", Doc: "the same batch dims in both operands", Check: nnapiBatches},
			{Name: "nnapi-pad-axes", Doc: "pads for every axis, in order", Check: nnapiPadAxes},
			{Name: "nnapi-resize", Doc: "only height and width resized, and shrunk only by whole factors", Check: nnapiResize},
			{Name: "equal-parts", Doc: "parts of equal size", Check: equalParts},
			{Name: "same-quantization", Doc: "if quantized, one scale and zero point throughout", Check: sameQuantization},
			{Name: "nnapi-probabilities", Doc: "if quantized, a result with scale 1/256 and zero point 0", Check: probabilities(0)},

			{Name: "webnn-last-axis", Doc: "no scale for each element of the last axis", Check: webNNLastAxis},
			{Name: "webnn-outer-constants", Doc: "in a subgraph, no weights of an outer graph", Check: webNNOuterConstants},
			{Name: "webnn-resize", Doc: "two axes named, or else only the last two resized", Check: webNNResize},
			{Name: "webnn-scale-rank", Doc: "a scale of no higher rank than the input", Check: webNNScaleRank},
			{Name: "webnn-scales", Doc: "a zero point, and a scalar scale unless there is one for each channel or block", Check: webNNScales},
			{Name: "webnn-total-length", Doc: "a total length equal to the cache's, or with several tokens to their number", Check: webNNTotalLength},

			{Name: "xnnpack-gemm-bias", Doc: "a bias whose first dim is one of the weights' dims", Check: xnnpackGemmBias},
			{Name: "xnnpack-activation", Doc: "right after a Conv or a pool that is taken and not quantized", Check: xnnpackActivation},
			{Name: "xnnpack-probabilities", Doc: "if quantized, a result with scale near 1/256 and zero point 0", Check: probabilities(1e-4)},
			{Name: "xnnpack-resize", Doc: "channels fixed and kept, and shrunk only by whole factors", Check: xnnpackResize},
			{Name: "xnnpack-softmax", Doc: "along the last axis, of fixed length", Check: xnnpackSoftmax},

			{Name: "part-of-gelu", Doc: "part of a Gelu", Check: partOfGelu},
			{Name: "no-broadcast", Doc: "inputs of one shape", Check: noBroadcast},
			{Name: "one-exponent", Doc: "an exponent of one element", Check: oneExponent},
			{Name: "migraphx-small", Doc: "no input of more than 300 elements", Check: migraphxSmall},
			{Name: "tensorrt-not-excluded", Doc: "not named in trt_op_types_to_exclude", Check: notExcluded},
			{Name: "tensorrt-tensors", Doc: "no rank above 8, and uint8 only where it is cast at the graph's edge", Check: tensorRTTensors},
			{Name: "tensorrt-activations", Doc: "activations spelt with a capital", Check: tensorRTActivations},
			{Name: "tensorrt-attention", Doc: "keys and values of one shape, and no mask if it is causal", Check: tensorRTAttention},
			{Name: "tensorrt-loop", Doc: "a trip count, if it gathers a result of each round", Check: tensorRTLoop},
			{Name: "tensorrt-matmul", Doc: "no vector times a batch of matrices", Check: tensorRTMatMul},
			{Name: "tensorrt-pool", Doc: "a kernel below 100,000 elements, and no average of padding alone", Check: tensorRTPool},
			{Name: "tensorrt-resize", Doc: "scales only for the last 3 axes if linear, or 2 if cubic", Check: tensorRTResize},
			{Name: "tensorrt-rotary", Doc: "positions with the input's batch size, and num_heads at rank 3", Check: tensorRTRotary},
			{Name: "tensorrt-scales", Doc: "positive scales, or whole blocks along one of the last two axes", Check: tensorRTScales},
			{Name: "tensorrt-slice", Doc: "axes, unless it has a start for each", Check: tensorRTSlice},
			{Name: "tensorrt-rtx-edges", Doc: "no float64, 16-bit integer or wide unsigned type at the graph's edge", Check: rtxEdges},
			{Name: "tensorrt-rtx-scatter", Doc: "no reduction", Check: rtxScatter},
			{Name: "lower-case-equation", Doc: "an equation in lower case", Check: lowerCaseEquation},
			{Name: "real-signal", Doc: "a real signal", Check: realSignal},
			{Name: "zero-offset", Doc: "zero points of 0", Check: zeroOffset},
		},
	}
}
