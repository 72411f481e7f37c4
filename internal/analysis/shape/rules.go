package shape

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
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
	case schema.Microsoft:
		return firstRule(op, microsoftRule, quantizedRule, transformerRule)
	case schema.ML:
		return mlRule(op)
	case schema.NCHWc:
		return blockedRule(op)
	case schema.Preview, schema.Training:
		return previewRule(op)
	case schema.NHWC:
		return mirroredRule(op)
	}
	return nil
}

// mirroredRule serves the operators that ONNX Runtime's layout transformation makes channels-last.
func mirroredRule(op string) rule {
	mirrored := firstRule(op, networkRule, movementRule, microsoftRule, quantizedRule)
	switch op {
	case "Resize", "Upsample": // the transformation permutes their scales and sizes too
		return mirrored
	case "QLinearAveragePool":
		mirrored = pool
	case "QLinearGlobalAveragePool":
		mirrored = globalPool
	case "QLinearConvTranspose":
		mirrored = qLinearConvTranspose
	}
	if mirrored == nil {
		return nil
	}
	return func(c *Call) { channelsLast(c, mirrored) }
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
	case "Attention":
		return attention
	case "LinearAttention":
		return linearAttention
	case "CausalConvWithState":
		return causalConv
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
	case "EfficientNMS_TRT":
		return efficientNMS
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
func mlRule(op string) rule {
	switch op {
	case "Binarizer", "Imputer", "Normalizer", "Scaler":
		return sameShape
	case "LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier":
		return classifier
	case "LinearRegressor", "SVMRegressor", "TreeEnsemble", "TreeEnsembleRegressor":
		return regressor
	case "ArrayFeatureExtractor":
		return arrayFeatureExtractor
	case "CastMap":
		return castMap
	case "CategoryMapper":
		return categoryMapper
	case "LabelEncoder":
		return labelEncoder
	case "DictVectorizer":
		return dictVectorizer
	case "FeatureVectorizer":
		return featureVectorizer
	case "OneHotEncoder":
		return oneHotEncoder
	case "ZipMap":
		return zipMap
	}
	return nil
}

func previewRule(op string) rule {
	switch op {
	case "FlexAttention":
		return attention
	case "Adagrad", "Adam", "Momentum":
		return optimizerStep
	case "Gradient":
		return gradient
	}
	return nil
}
