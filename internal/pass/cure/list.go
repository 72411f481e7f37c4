package cure

import "slices"

// All lists the cures. Among those that do equally well, the first is taken.
func All() []*Cure {
	return slices.Concat(graphCures(), misreadCures(), operatorCures(), fallbackCures())
}

// graphCures work on shapes, patterns and quantization.
func graphCures() []*Cure {
	return []*Cure{
		PinDims, StoreShapes, freeze, Fold, InlineCalls, changeOpset, lowerVersions,
		fuseGelu, fuseLayerNorm, fuseRMSNorm, quantizedErf, fuseQuantizedGelu,
		qoperatorToQDQ, toUnsigned, quantizeMover, closeUnit, stateZeroPoint, ownWeights,
		mergeAxes, ifAsWhere,
	}
}

// fallbackCures are for what no rewrite of one operator removes.
func fallbackCures() []*Cure {
	return []*Cure{
		computeInFloat, requantizeWeights, undoDynamic, doubleToFloat,
		SplitForScale, Rescale,
		delayCaptures, denseExperts, PadRows, noiseAsInput, CapLength, maskAsWhere, CutTail, LiftLoop, CutMiddle,
	}
}
