package shape

func microsoftRule(op string) rule {
	switch op {
	case "BiasAdd", "BiasGelu", "BiasSoftmax", "FastGelu", "GatedAdd", "Gelu", "GroupNorm", "Inverse", "QuickGelu",
		"SampleOp", "Trilu":
		return sameShape
	case "BiasDropout", "SkipGroupNorm":
		return sameShapes
	case "ComplexMul", "ComplexMulConj":
		return broadcast
	case "FusedConv":
		return conv
	case "NhwcConv", "NhwcFusedConv":
		return nhwcConv
	case "NhwcMaxPool":
		return nhwcPool
	case "MaxpoolWithMask":
		return pool
	case "ConvTransposeWithDynamicPads":
		return convTransposeWithPads
	case "FusedGemm":
		return gemm
	case "GemmFloat8":
		return gemmFloat8
	case "GemmFastGelu":
		return matMul
	case "FusedMatMul", "FusedMatMulActivation", "SparseToDenseMatMul", "TransposeMatMul":
		return fusedMatMul
	case "AttnLSTM", "DynamicQuantizeLSTM":
		return recurrent
	case "BiasSplitGelu":
		return biasSplitGelu
	case "BitmaskBiasDropout", "BitmaskDropout":
		return bitmaskDropout
	case "CDist":
		return cdist
	case "CropAndResize":
		return cropAndResize
	case "ExpandDims":
		return expandDims
	case "GatherND":
		return gatherND
	case "GridSample":
		return gridSample
	case "IsAllFinite":
		return scalarResult
	case "MurmurHash3":
		return murmurHash
	case "NGramRepeatBlock":
		return likeSecondInput
	case "Pad":
		return pad
	case "Range":
		return rangeOf
	case "TorchEmbedding":
		return torchEmbedding
	case "UnfoldTensor":
		return unfoldTensor
	case "Unique":
		return unsortedUnique
	case "Rfft":
		return rfft
	case "Irfft":
		return irfft
	case "Tokenizer":
		return tokenizer
	case "DynamicTimeWarping":
		return timeWarping
	}
	return nil
}

func quantizedRule(op string) rule {
	switch op {
	case "QuantizeLinear":
		return quantize
	case "DequantizeLinear":
		return dequantize
	case "DequantizeWithOrder", "QLinearLeakyRelu", "QLinearSigmoid", "QLinearSoftmax", "QOrderedAttention",
		"QOrderedGelu", "QOrderedLayerNormalization", "QOrderedLongformerAttention", "QuantizeWithOrder":
		return sameShape
	case "QLinearAdd", "QLinearMul":
		return qLinearBinary
	case "MulInteger":
		return mulInteger
	case "QLinearWhere":
		return qLinearWhere
	case "QLinearConv":
		return qLinearConvEitherLayout
	case "QLinearAveragePool":
		return qLinearPool
	case "QLinearGlobalAveragePool":
		return qLinearGlobalPool
	case "QLinearConcat":
		return qLinearConcat
	case "QLinearReduceMean":
		return reduce
	case "ReduceSumInteger":
		return reduceSumInteger
	case "QGemm":
		return qGemm
	case "DynamicQuantizeMatMul", "MatMulIntegerToFloat":
		return matMul
	case "MatMulInteger16":
		return matMulInteger16
	case "MatMulBnb4", "MatMulNBits", "MatMulNBitsMlp":
		return packedMatMul
	case "MatMulNBitsQkv":
		return packedProjections
	case "MatMulBlockQuantizedFp4Weight", "MatMulBlockQuantizedFp8Weight":
		return rowMajorMatMul
	case "MatMulFpQ4":
		return matMulFpQ4
	case "QOrderedMatMul":
		return qOrderedMatMul
	case "GatherBlockQuantized":
		return gatherBlockQuantized
	}
	return nil
}

func transformerRule(op string) rule {
	switch op {
	case "GatedRMSNorm", "LongformerAttention", "MRotaryEmbedding", "MoE", "QMoE", "RotaryEmbedding":
		return sameShape
	case "LinearAttentionGate":
		return sameShapes
	case "Attention", "DecoderMaskedSelfAttention", "PackedAttention", "QAttention":
		return projectedAttention
	case "DecoderMaskedMultiHeadAttention", "MultiHeadAttention":
		return multiHeadAttention
	case "GroupQueryAttention":
		return groupQueryAttention
	case "PagedAttention", "SparseAttention":
		return attentionInPlace
	case "PackedMultiHeadAttention":
		return packedMultiHeadAttention
	case "DecoderAttention":
		return decoderAttention
	case "LinearAttention":
		return linearAttention
	case "CausalConvWithState":
		return causalConv
	case "EmbedLayerNormalization", "QEmbedLayerNormalization":
		return embedLayerNorm
	case "SkipLayerNormalization", "SkipSimplifiedLayerNormalization":
		return skipLayerNorm
	case "GemmaRotaryEmbedding":
		return gemmaRotaryEmbedding
	case "RelativePositionBias":
		return relativePositionBias
	case "GatedRelativePositionBias":
		return gatedRelativePositionBias
	case "RemovePadding":
		return removePadding
	case "RestorePadding":
		return restorePadding
	case "BeamSearch", "GreedySearch", "Sampling", "WhisperBeamSearch":
		return generation
	}
	return nil
}

func blockedRule(op string) rule {
	switch op {
	case "Conv":
		return blockedConv
	case "AveragePool", "MaxPool":
		return pool
	case "GlobalAveragePool", "GlobalMaxPool":
		return globalPool
	case "ReorderInput":
		return reorderInput
	case "ReorderOutput":
		return reorderOutput
	case "Upsample":
		return blockedUpsample
	}
	return nil
}
