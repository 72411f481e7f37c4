package shape

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/schema"
)

// A rule fills the outputs of a call. Their element types are already set where the schema decides them.
type rule = func(*Call)

// Knows reports whether the outputs of the node's operator can be inferred, here or by package facts.
func Knows(n *graph.Node) bool {
	return n.Is("Constant", "If", "Loop", "Scan", "SequenceMap") || (schema.Of(n) != nil && ruleFor(n.Domain(), n.Op()) != nil)
}

// ruleFor returns an operator's rule, or nil. The lists are switches so that they cost nothing at start-up.
func ruleFor(domain, op string) rule {
	switch domain {
	case "":
		return firstRule(op, elementwiseRule, movementRule, networkRule, otherRule)
	case schema.NHWC:
		if mirrored := firstRule(op, networkRule, movementRule, elementwiseRule); mirrored != nil {
			return func(c *Call) { channelsLast(c, mirrored) }
		}
	}
	return nil
}

func firstRule(op string, lists ...func(string) rule) rule {
	for _, list := range lists {
		if r := list(op); r != nil {
			return r
		}
	}
	return nil
}

func elementwiseRule(op string) rule {
	switch op {
	case "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "BitwiseNot", "Celu", "Cos", "Cosh", "Elu", "Erf", "Exp",
		"Gelu", "HardSigmoid", "HardSwish", "IsInf", "IsNaN", "LeakyRelu", "Log", "Mish", "Reciprocal",
		"RegexFullMatch", "Round", "Selu", "Shrink", "Sigmoid", "Sign", "Sin", "Sinh", "Softplus", "Softsign", "Sqrt",
		"Swish", "Tan", "Tanh", "ThresholdedRelu", "Affine", "ImageScaler", "ParametricSoftplus", "Scale", "ScaledTanh":
		return sameShape
	case "Abs", "Ceil", "Floor", "Neg", "Not", "Relu":
		return unaryArithmetic
	case "Add", "And", "Div", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max", "Min", "Mod", "Mul",
		"Or", "Pow", "Sub", "Sum", "Xor":
		return arithmetic
	case "BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Mean", "StringConcat", "SwiGLU":
		return broadcast
	case "Identity", "MemcpyFromHost", "MemcpyToHost":
		return identity
	case "Dropout":
		return sameShapes
	case "Where":
		return where
	case "Clip":
		return clip
	case "PRelu":
		return prelu
	case "Cast":
		return cast
	case "CastLike":
		return castLike
	case "BitCast":
		return bitCast
	case "Bernoulli", "RandomNormalLike", "RandomUniformLike":
		return typedLike
	case "QuantizeLinear":
		return quantize
	case "DequantizeLinear":
		return dequantize
	case "DynamicQuantizeLinear":
		return dynamicQuantize
	}
	return nil
}

func movementRule(op string) rule {
	switch op {
	case "Shape":
		return shapeOf
	case "Size":
		return size
	case "Reshape":
		return reshape
	case "Flatten":
		return flatten
	case "Squeeze":
		return squeeze
	case "Unsqueeze":
		return unsqueeze
	case "Transpose":
		return transpose
	case "Expand":
		return expand
	case "Tile":
		return tile
	case "DepthToSpace":
		return depthToSpace
	case "SpaceToDepth":
		return spaceToDepth
	case "Slice", "DynamicSlice":
		return slice
	case "Split":
		return split
	case "Concat":
		return concat
	case "Pad":
		return pad
	case "CenterCropPad":
		return centerCropPad
	case "Gather":
		return gather
	case "GatherElements":
		return gatherAlongAxis
	case "GatherND":
		return gatherND
	case "Scatter", "ScatterElements":
		return scatterAlongAxis
	case "ScatterND":
		return scatterND
	case "CumProd", "CumSum", "ReverseSequence", "TensorScatter", "Trilu":
		return sameShape
	case "ConstantOfShape":
		return constantOfShape
	case "Range":
		return rangeOf
	case "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd",
		"ReduceSum", "ReduceSumSquare":
		return reduce
	case "ArgMax", "ArgMin":
		return argReduce
	}
	return nil
}

func networkRule(op string) rule {
	switch op {
	case "MatMul", "MatMulInteger":
		return matMul
	case "QLinearMatMul":
		return qLinearMatMul
	case "Gemm":
		return gemm
	case "Einsum":
		return einsum
	case "Conv":
		return conv
	case "ConvInteger":
		return convInteger
	case "QLinearConv":
		return qLinearConv
	case "DeformConv":
		return deformConv
	case "ConvTranspose":
		return convTranspose
	case "AveragePool", "LpPool", "MaxPool":
		return pool
	case "GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool":
		return globalPool
	case "MaxUnpool":
		return maxUnpool
	case "MaxRoiPool":
		return maxRoiPool
	case "RoiAlign":
		return roiAlign
	case "GridSample":
		return gridSample
	case "Col2Im":
		return col2Im
	case "Resize", "Upsample":
		return resize
	case "BatchNormalization":
		return batchNorm
	case "InstanceNormalization":
		return instanceNorm
	case "GroupNormalization":
		return groupNorm
	case "LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization":
		return layerNorm
	case "LRN", "MeanVarianceNormalization", "RotaryEmbedding":
		return sameShape
	case "Hardmax", "LogSoftmax", "LpNormalization", "Softmax":
		return alongAxis
	case "GRU", "LSTM", "RNN":
		return recurrent
	case "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss":
		return loss
	}
	return nil
}

func otherRule(op string) rule {
	switch op {
	case "OneHot":
		return oneHot
	case "TopK":
		return topK
	case "NonZero":
		return nonZero
	case "Compress":
		return compress
	case "Unique":
		return unique
	case "NonMaxSuppression":
		return nonMaxSuppression
	case "Det":
		return det
	case "RandomNormal", "RandomUniform":
		return random
	case "Multinomial":
		return multinomial
	case "EyeLike":
		return eyeLike
	case "BlackmanWindow", "HammingWindow", "HannWindow":
		return window
	case "MelWeightMatrix":
		return melWeightMatrix
	case "DFT":
		return dft
	case "STFT":
		return stft
	case "AffineGrid":
		return affineGrid
	case "ImageDecoder":
		return imageDecoder
	case "StringNormalizer":
		return stringNormalizer
	case "StringSplit":
		return stringSplit
	case "TfIdfVectorizer":
		return tfIdfVectorizer
	case "SequenceEmpty":
		return sequenceEmpty
	case "SequenceConstruct":
		return sequenceConstruct
	case "SequenceInsert":
		return sequenceInsert
	case "SequenceErase":
		return sequenceErase
	case "SequenceAt":
		return sequenceAt
	case "SequenceLength", "OptionalHasElement":
		return length
	case "SplitToSequence":
		return splitToSequence
	case "ConcatFromSequence":
		return concatFromSequence
	case "Optional":
		return optional
	case "OptionalGetElement":
		return optionalGetElement
	}
	return nil
}
