package eval

import (
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// This file lists the operators. The lists are switches, which cost nothing at start-up.

// kernelOf returns the kernel of an operator of the default domain, or nil.
func kernelOf(op string) kernel {
	if k := generalKernel(op); k != nil {
		return k
	}
	if k := movingKernel(op); k != nil {
		return unpacked(k)
	}
	if floatKernel[float32](op) == nil && integerKernel[int64](op) == nil {
		return nil
	}
	return func(c *call) error {
		return byComputeType(c, floatKernel[float32](op), floatKernel[float64](op),
			integerKernel[int32](op), integerKernel[int64](op), integerKernel[uint64](op))
	}
}

// byComputeType runs the kernel for the narrowest type that holds input 0
// exactly. Converting the result back then rounds or wraps it.
func byComputeType(c *call, f32, f64, i32, i64, u64 kernel) error {
	var k kernel
	switch t := c.elem; {
	case t == tensorvalue.Float64:
		k = f64
	case t.IsFloat():
		k = f32
	case t == tensorvalue.Uint64:
		k = u64
	case t == tensorvalue.Int64 || t == tensorvalue.Uint32:
		k = i64
	case t.IsInteger() || t == tensorvalue.Bool:
		k = i32
	}
	if k == nil {
		return declinef("no kernel for %v", c.elem)
	}
	return k(c)
}

// generalKernel lists the operators that see to their own types.
func generalKernel(op string) kernel {
	switch op {
	case "CausalConvWithState", "CenterCropPad", "NegativeLogLikelihoodLoss", "RotaryEmbedding",
		"SoftmaxCrossEntropyLoss", "SwiGLU":
		return composite
	case "AffineGrid":
		return affineGrid
	case "And":
		return binary(func(a, b bool) bool { return a && b })
	case "Attention":
		return onFinite(attention)
	case "BitCast":
		return bitCast
	case "BlackmanWindow":
		return cosineWindow(0.42, 0.5, 0.08)
	case "Cast":
		return cast
	case "CastLike":
		return castLike
	case "Constant":
		return constant
	case "ConstantOfShape":
		return constantOfShape
	case "ConvInteger":
		return integerOp(convolutionProduct)
	case "DequantizeLinear":
		return dequantizeLinear
	case "Dropout":
		return dropout
	case "DynamicQuantizeLinear":
		return dynamicQuantizeLinear
	case "Equal":
		return equal
	case "EyeLike":
		return eyeLike
	case "Flatten":
		return flatten
	case "GRU":
		return onFinite(recurrent(3, stepGRU))
	case "HammingWindow":
		return cosineWindow(25.0/46, 21.0/46, 0)
	case "HannWindow":
		return cosineWindow(0.5, 0.5, 0)
	case "Identity":
		return identity
	case "If":
		return branch
	case "Loop":
		return loop
	case "LSTM":
		return onFinite(recurrent(4, stepLSTM))
	case "MatMulInteger":
		return integerOp(matrixProduct)
	case "NonMaxSuppression":
		return onFinite(nonMaxSuppression)
	case "NonZero":
		return nonZero
	case "Not":
		return unary(func(x bool) bool { return !x })
	case "Or":
		return binary(func(a, b bool) bool { return a || b })
	case "QLinearConv":
		return linearOp(convolutionProduct)
	case "QLinearMatMul":
		return linearOp(matrixProduct)
	case "QuantizeLinear":
		return quantizeLinear
	case "Reshape":
		return reshape
	case "RNN":
		return onFinite(recurrent(1, stepRNN))
	case "Scan":
		return scan
	case "Shape":
		return shapeOf
	case "Size":
		return sizeOf
	case "Squeeze":
		return squeeze
	case "StringConcat":
		return concatStrings
	case "Unsqueeze":
		return unsqueeze
	case "Xor":
		return binary(func(a, b bool) bool { return a != b })
	}
	return nil
}

// movingKernel lists the operators that move elements of any type.
func movingKernel(op string) kernel {
	switch op {
	case "Compress":
		return compress
	case "Concat":
		return concat
	case "DepthToSpace":
		return depthToSpace
	case "Expand":
		return expand
	case "Gather":
		return gather
	case "GatherElements":
		return gatherBy(selectElements)
	case "GatherND":
		return gatherBy(selectSlices)
	case "MaxUnpool":
		return maxUnpool
	case "OneHot":
		return oneHot
	case "Pad":
		return pad
	case "Resize", "Upsample":
		return resize
	case "ReverseSequence":
		return reverseSequence
	case "Scatter", "ScatterElements":
		return scatterBy(selectElements)
	case "ScatterND":
		return scatterBy(selectSlices)
	case "Slice":
		return slice
	case "SpaceToDepth":
		return spaceToDepth
	case "Split":
		return split
	case "TensorScatter":
		return tensorScatter
	case "Tile":
		return tile
	case "Transpose":
		return transpose
	case "Trilu":
		return trilu
	case "Unique":
		return unique
	case "Where":
		return where
	}
	return nil
}

// floatKernel lists the operators on floats.
func floatKernel[T float](op string) kernel {
	switch op {
	case "AveragePool":
		return averagePool[T]
	case "BatchNormalization":
		return onFinite(batchNorm[T])
	case "Conv":
		return onFinite(conv[T])
	case "ConvTranspose":
		return onFinite(convTranspose[T])
	case "Det":
		return onFinite(det[T])
	case "Div":
		return binary(over[T])
	case "GlobalAveragePool":
		return globalPool(reduceMean[T])
	case "GlobalLpPool":
		return globalPool(lpNorm[T])
	case "GlobalMaxPool":
		return globalPool(reduceMax[T])
	case "GridSample":
		return onFinite(gridSample[T])
	case "GroupNormalization", "InstanceNormalization":
		return onFinite(groupNorm[T])
	case "Hardmax":
		return softmaxWith(hardmax[T])
	case "IsInf":
		return isInf[T]
	case "IsNaN":
		return func(c *call) error { return c.emitExact(mapped(c, c.in[0], isNaN[T])) }
	case "LayerNormalization", "RMSNormalization":
		return onFinite(layerNorm[T])
	case "LogSoftmax":
		return softmaxWith(logSoftmax[T])
	case "LpNormalization":
		return lpNormalization[T]
	case "LpPool":
		return lpPool[T]
	case "LRN":
		return onFinite(localResponseNorm[T])
	case "Mean":
		return mean[T]
	case "MeanVarianceNormalization":
		return meanVarianceNorm[T]
	case "Mod":
		return modFloats[T]
	case "ReduceLogSum":
		return reduction(reduceLogSum[T])
	case "ReduceLogSumExp":
		return reduction(reduceLogSumExp[T])
	case "Softmax":
		return softmaxWith(softmax[T])
	}
	if build := curveOf(op); build != nil {
		return alongCurve[T](build)
	}
	return numberKernel[T](op)
}

// integerKernel lists the operators on integers.
func integerKernel[T integer](op string) kernel {
	switch op {
	case "BitShift":
		return bitShift[T]
	case "BitwiseAnd":
		return binary(func(a, b T) T { return a & b })
	case "BitwiseNot":
		return unary(func(x T) T { return ^x })
	case "BitwiseOr":
		return binary(func(a, b T) T { return a | b })
	case "BitwiseXor":
		return binary(func(a, b T) T { return a ^ b })
	case "Div":
		return divideIntegers[T]
	case "Mod":
		return modIntegers[T]
	}
	return numberKernel[T](op)
}

// numberKernel lists the operators that treat floats and integers alike.
func numberKernel[T number](op string) kernel {
	switch op {
	case "Abs":
		return unary(absolute[T])
	case "Add":
		return binary(plus[T])
	case "ArgMax":
		return argExtreme(reduceMax[T])
	case "ArgMin":
		return argExtreme(reduceMin[T])
	case "Clip":
		return clip[T]
	case "Col2Im":
		return col2Im[T]
	case "CumProd":
		return cumulative(times[T], 1)
	case "CumSum":
		return cumulative(plus[T], 0)
	case "Einsum":
		return einsum[T]
	case "Gemm":
		return gemm[T]
	case "Greater":
		return comparison(func(a, b T) bool { return a > b })
	case "GreaterOrEqual":
		return comparison(func(a, b T) bool { return a >= b })
	case "Less":
		return comparison(func(a, b T) bool { return a < b })
	case "LessOrEqual":
		return comparison(func(a, b T) bool { return a <= b })
	case "MatMul":
		return matMul[T]
	case "Max":
		return variadic(larger[T])
	case "MaxPool":
		return maxPool[T]
	case "Min":
		return variadic(smaller[T])
	case "Mul":
		return binary(times[T])
	case "Neg":
		return unary(negate[T])
	case "Pow":
		return pow[T]
	case "PRelu":
		return prelu[T]
	case "Range":
		return rangeOf[T]
	case "Relu":
		return unary(relu[T])
	case "Shrink":
		return shrink[T]
	case "Sign":
		return unary(sign[T])
	case "Sub":
		return binary(minus[T])
	case "Sum":
		return variadic(plus[T])
	case "TopK":
		return topK[T]
	}
	return reductionKernel[T](op)
}

func reductionKernel[T number](op string) kernel {
	switch op {
	case "ReduceL1":
		return reduction(reduceL1[T])
	case "ReduceL2":
		return reduction(reduceL2[T])
	case "ReduceMax":
		return reduction(reduceMax[T])
	case "ReduceMean":
		return reduction(reduceMean[T])
	case "ReduceMin":
		return reduction(reduceMin[T])
	case "ReduceProd":
		return reduction(reduceProd[T])
	case "ReduceSum":
		return reduction(reduceSum[T])
	case "ReduceSumSquare":
		return reduction(reduceSumSquare[T])
	}
	return nil
}
