package opset

import (
	"slices"
	"strings"
	"sync"

	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// A change is a version at which an operator begins to mean something else, or begins at all.
type change struct {
	version  int
	ops      string // separated by spaces
	up, down adapter
}

const reductions = "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare"

// changes lists all that a relabel would get wrong, and the expansions that ONNX
// does not define or that runtimes know better in another form.
func changes() []change {
	return slices.Concat(legacyChanges(), experimentalChanges(), []change{
		{8, "Max Min Sum Mean", nil, withoutBroadcast},
		{8, "Expand", nil, expandAsTile},
		{9, "Scan", scanBatch, scanBatch},
		{9, "Constant", nil, constantAsInitializer},
		{9, "ConstantOfShape", nil, constantOfShape},
		{9, "BatchNormalization", batchNormByChannel, nil},
		{9, "IsNaN", nil, isNaN},
		{9, "Where", nil, whereByGather},
		{9, "Sign", nil, sign},
		{9, "Shrink", nil, shrink},
		{10, "AveragePool MaxPool", nil, withoutCeilMode},
		{10, "Dropout", withoutMask, withoutMask},
		{10, "Slice", nil, sliceWithoutSteps},
		{10, "Upsample", upsampleAsResize, nil},
		{10, "Resize", nil, resizeAsUpsample},
		{10, "ThresholdedRelu", nil, thresholdedRelu},
		{10, "IsInf", nil, isInf},
		{10, "Mod", nil, integerMod},
		{10, "TopK", nil, positiveCount},
		{11, "ArgMax ArgMin Compress Concat Flatten Hardmax LogSoftmax Scan Slice Softmax Split Squeeze Unsqueeze ReduceSum " + reductions, nil, positiveAxes},
		{11, "Gather OneHot", nil, positiveIndices},
		{11, "If", nil, branchesOfOneShape},
		{11, "TopK", nil, largestOnly},
		{11, "Clip", clipWithBothBounds, clipWithAttributes},
		{11, "Gemm", nil, gemmWithBias},
		{11, "Equal", nil, equalFloats},
		{11, "Resize", resizeWithModes, resizeWithoutModes},
		{11, "Scatter", renamed("ScatterElements"), nil},
		{11, "ScatterElements", nil, scatterElementsAsScatter},
		{11, "DepthToSpace", nil, depthToSpaceByColumn},
		{11, "Range", nil, rangeByCount},
		{11, "Constant", nil, constantAsTensor},
		{12, "Constant", nil, constantAsTensor},
		{12, "ArgMax ArgMin", nil, firstIndexOnly},
		{12, "Dropout", dropoutWithInputs, inferenceDropout},
		{12, "Clip", clipWithBothBounds, integerBounds},
		{12, "Max Min", nil, integerBounds},
		{12, "Pow", nil, powOfOneType},
		{12, "Einsum", nil, einsum},
		{13, "Hardmax LogSoftmax Softmax", softmaxOfOneAxis, softmaxOfLastAxis},
		{13, "Resize", resizeWithOptionalInputs, resizeWithRequiredInputs},
		{13, "ReduceSum", nil, reduceWithoutNoop},
		{13, "Split", nil, splitWithFixedSizes},
		{13, "QuantizeLinear DequantizeLinear", nil, olderQuantization},
		{14, "BatchNormalization", inferenceBatchNorm, inferenceBatchNorm},
		{14, "GRU LSTM RNN", nil, sequenceFirst},
		{14, "Reshape", nil, withoutAllowZero},
		{14, "Relu", nil, integerBounds},
		{14, "Trilu", nil, trilu},
		{15, "Shape", nil, wholeShape},
		{15, "BatchNormalization", nil, batchNormOfOneType},
		{16, "RoiAlign", roiAlignWithMode, roiAlignWithoutMode},
		{16, "GridSample", nil, gridSample},
		{16, "ScatterElements ScatterND", nil, scatterByLoop},
		{17, "LayerNormalization", nil, layerNorm},
		{17, "DFT", nil, dft},
		{17, "STFT", nil, stft},
		{18, reductions, nil, reduceWithoutNoop},
		{18, "Split", splitWithCount, splitWithoutCount},
		{18, "Pad", nil, padAllAxes},
		{18, "Resize", nil, resizeAllAxes},
		{18, "LpPool", nil, withoutCeilMode},
		{18, "ScatterElements ScatterND", nil, scatterWithoutExtremes},
		{18, "OptionalGetElement OptionalHasElement", nil, optionalsOnly},
		{18, "GroupNormalization", nil, groupNorm},
		{19, "Cast CastLike", nil, without("saturate")},
		{19, "Pad", nil, padWithoutWrap},
		{19, "Resize", nil, resizeWithoutSymmetry},
		{19, "QuantizeLinear DequantizeLinear", nil, olderQuantization},
		{20, "DFT", dftAxis, dftAxis},
		{20, "GridSample", gridSampleModes, gridSampleModes},
		{20, "AffineGrid", nil, affineGrid},
		{20, "Gelu", nil, gelu},
		{21, "GroupNormalization", groupNormByChannel, groupNorm},
		{21, "QuantizeLinear DequantizeLinear", nil, olderQuantization},
		{22, "AveragePool LpPool MaxPool", withoutEmptyWindow, withoutEmptyWindow},
		{23, "QuantizeLinear DequantizeLinear", nil, olderQuantization},
		{23, "RMSNormalization", nil, layerNorm},
		{24, "Attention", attentionFullMask, attentionShortMask},
		{24, "TensorScatter", nil, tensorScatter},
		{24, "Cast CastLike", nil, castInfinity},
		{27, "Range", nil, without("stash_type")},
		{28, "Mod", nil, flooredMod},
	})
}

type adapterKey struct {
	op       string
	from, to int
}

var (
	adapters     map[adapterKey]adapter
	adaptersOnce sync.Once
)

// adapterFor returns nil if the schemas say all there is to say.
func adapterFor(op string, from, to int) adapter {
	adaptersOnce.Do(func() {
		adapters = map[adapterKey]adapter{}
		for _, c := range changes() {
			for op := range strings.FieldsSeq(c.ops) {
				adapters[adapterKey{op, c.version - 1, c.version}] = c.up
				adapters[adapterKey{op, c.version, c.version - 1}] = c.down
			}
		}
	})
	return adapters[adapterKey{op, from, to}]
}

// without drops an attribute that does not matter to the types which the next opset has.
func without(name string) adapter {
	return func(s *site) error {
		if s.checkTypes() == nil {
			s.DropAttrs(name)
		}
		return nil
	}
}

// renamed gives the node the name that its operator has at the next opset.
func renamed(op string) adapter {
	return func(s *site) error {
		s.Editor.SetOp(s.Node, "", op)
		s.next = schema.Lookup("", op, s.to)
		return nil
	}
}
