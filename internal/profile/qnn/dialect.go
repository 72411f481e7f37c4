// Package qnn holds what the profiles of Qualcomm's provider cannot say as data.
package qnn

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// Dialect returns the selectors, predicates and fusions that the provider's profiles name.
func Dialect() unit.Dialect {
	return unit.Dialect{
		Name:      "qnn",
		Selectors: selector,
		Mark: func(g *unit.Graph, u *unit.Unit) {
			markQuantized(g, u)
			markFirstReader(g, u)
		},
		Faults: faults,
		Predicates: slices.Concat([]unit.Predicate{
			{Name: "after-dequantize", Doc: "input 0 from a DequantizeLinear", Check: afterDequantize},
			{Name: "last-axis", Doc: "only the last axis", Check: unit.LastAxis},
			{Name: "no-trailing-omission", Doc: "no empty name for the last input", Check: noTrailingOmission},
			{Name: "finite-scales", Doc: "finite scales", Check: finiteScales},
			{Name: "finite-input-scales", Doc: "inputs with finite scales", Check: finiteInputScales},
			{Name: "qnn-quantized-result", Doc: "a quantized result if the inputs are", Check: quantizedResult},
			{Name: "per-tensor", Doc: "one scale for the whole tensor", Check: perTensor},
			{Name: "qnn-no-double-input", Doc: "no float64 from an input of the graph", Check: noDoubleInput},
			{Name: "qnn-scalar-scales", Doc: "one scale for each tensor", Check: scalarScales},
			{Name: "qnn-channel-axis", Doc: "per-channel weights along the output channels", Check: channelAxis},
			{Name: "qnn-block-size", Doc: "weight blocks of whole 32-bit words", Check: blockSize},
			{Name: "qnn-einsum", Doc: "an equation that is one matrix product", Check: einsum},
			{Name: "qnn-gemm-bias", Doc: "one bias for each column", Check: gemmBias},
			{Name: "qnn-shared-bias", Doc: "a bias of shape [1,N] that is not its first input too, nor another Gemm's result", Check: sharedBias},
			{Name: "qnn-if", Doc: "two branches of one shape, wholly taken", Check: branches},
			{Name: "qnn-inverse", Doc: "2x2 matrices", Check: twoByTwo},
			{Name: "qnn-last-window", Doc: "no last window that starts in the padding", Check: lastWindow},
			{Name: "qnn-lrn-size", Doc: "an odd size", Check: oddSize},
			{Name: "qnn-nbits-blocks", Doc: "K a multiple of the block size", Check: wholeBlocks},
			{Name: "qnn-norm-scale", Doc: "a scale along the last axis only", Check: vectorScale},
			{Name: "qnn-pad-reflect", Doc: "reflected pads from 0 to below the dim", Check: reflectedPads},
			{Name: "qnn-reduce-axes", Doc: "at least one axis", Check: reducesSomething},
			{Name: "qnn-resize", Doc: "only the spatial axes, cubic by whole sizes", Check: spatialResize},
			{Name: "qnn-same-lengths", Doc: "sequences of one length", Check: sameLengths},
			{Name: "qnn-stft-real", Doc: "a real signal", Check: realSignal},
			{Name: "qnn-whole-unit", Doc: "quantized data only in a quantized unit", Check: wholeUnit},
			{Name: "qnn-one-reading", Doc: "no integer tensor that one node reads as quantized and another as plain", Check: oneReading},
			{Name: "qnn-nonzero-readers", Doc: "read only by operators that take padded indices", Check: paddedIndices},
			{Name: "qnn-norm-parameters", Doc: "a scale and a bias of rank 1, unless they vary beyond the last axis", Check: normParameters},
			{Name: "qnn-reduce-inner", Doc: "at rank 5, not the last axis unless it is the only one", Check: reducesOuter},
			{Name: "qnn-not-pinned", Doc: "not left to the CPU by the option op_affinity, as GroupQueryAttention is by default", Check: notPinned},
			{Name: "qnn-valid-affinity", Doc: "a valid file for op_affinity", Check: validAffinity},
			{Name: "qnn-whole-window", Doc: "no local window shorter than the cache", Check: wholeWindow},
			{Name: "qnn-one-layout", Doc: "no input to which an earlier node has given other dims", Check: oneLayout},
			{Name: "qnn-no-empty-tensor", Doc: "no empty tensor", Check: noEmptyTensor},
			{Name: "qnn-no-empty-broadcast", Doc: "no broadcast to a dim of 0", Check: noEmptyBroadcast},
			{Name: "qnn-concat-int64", Doc: "no int64 input of the graph after an empty input", Check: castsAfterEmpty},
			{Name: "qnn-one-input-scale", Doc: "one scale for a first input that varies, unless in a product", Check: oneInputScale},
			{Name: "qnn-output-shape", Doc: "no output_shape below the size of the input", Check: noShrinking},
			{Name: "qnn-column-scales", Doc: "per-channel weights along the last axis, unless they are one constant matrix", Check: columnScales},
		}, traps(), olderPredicates()),
		Fusions: []unit.Fusion{
			{Name: "qnn-requantize", Doc: "DequantizeLinear, QuantizeLinear", Op: "DequantizeLinear", Match: requantize},
			{Name: "qnn-cast-quantize", Doc: "Cast, QuantizeLinear", Op: "Cast", Match: castQuantize},
			{Name: "qnn-gelu", Doc: "Gelu spelled with Erf", Op: "Erf", Match: gelu},
			{Name: "qnn-quantized-gelu", Doc: "Gelu spelled with Erf, each step quantized", Op: "Erf", Match: quantizedGelu},
			{Name: "qnn-dynamic-matmul", Doc: "dynamically quantized MatMulInteger", Op: "MatMulInteger", Match: dynamicProduct},
			{Name: "qnn-dynamic-conv", Doc: "dynamically quantized ConvInteger", Op: "ConvInteger", Match: dynamicProduct},
			{Name: "qnn-dynamic-round-trip", Doc: "DynamicQuantizeLinear, DequantizeLinear", Op: "DynamicQuantizeLinear", Match: roundTrip},
			{Name: "qnn-space-to-depth", Doc: "SpaceToDepth through rank 6", Op: "Reshape", Match: spaceToDepth},
			{Name: "qnn-rank-6", Doc: "Reshape, Transpose, Reshape through rank 6 with a dim of 1", Op: "Reshape", Match: rankSix},
			{Name: "qnn-einsum-depth-to-space", Doc: "DepthToSpace as Reshape, Einsum, Reshape", Op: "Einsum", Match: depthToSpace},
			{Name: "qnn-gather-windows", Doc: "Gather, Transpose, Reshape through rank 6", Op: "Gather", Match: gatherWindows},
			{Name: "qnn-scale-of-scales", Doc: "MatMul on blocks whose scales are quantized", Op: "MatMul", Match: scaleOfScales},
			{Name: "qnn-gemm-scale-of-scales", Doc: "Gemm on blocks whose scales are quantized", Op: "Gemm", Match: scaleOfScales},
		},
	}
}

// notes are kept for one pass over a graph.
type notes struct {
	firstReaders map[*graph.Value]reading
	affinity     *affinity // nil until it is needed
}

func notesOf(g *unit.Graph) *notes {
	own, ok := g.Notes.(*notes)
	if !ok {
		own = &notes{firstReaders: map[*graph.Value]reading{}}
		g.Notes = own
	}
	return own
}
