package opset

import (
	"github.com/onnxtool/onnxtool/internal/edit"
)

// The lowerings are the adapters that also serve within one opset, for a target that lacks the operator or the form.
// Each must be given only nodes of the operators that it is named after.
var (
	AffineGrid      = lowering(affineGrid)
	BatchFirst      = lowering(sequenceFirst) // RNN, GRU and LSTM
	Body            = lowering(byBody)        // any operator
	CeilMode        = lowering(withoutCeilMode)
	Clip            = lowering((*site).clipByBounds)
	ConstantOfShape = lowering(constantOfShape)
	DFT             = lowering(dft) // with its axis as an attribute
	Einsum          = lowering(einsum)
	Gelu            = lowering(gelu)
	GridSample      = lowering(gridSample)
	GroupNorm       = lowering(groupNorm)
	InnerSoftmax    = lowering(softmaxOfLastAxis) // from opset 13
	IntegerMod      = lowering(integerMod)
	LastIndex       = lowering(firstIndexOnly) // ArgMax and ArgMin
	LayerNorm       = lowering(layerNorm)      // RMS norms too
	NegativeAxes    = lowering(positiveAxes)
	PadAxes         = lowering(padAllAxes)
	PadWrap         = lowering(padWithoutWrap)
	Quantization    = lowering(byArithmetic) // QuantizeLinear and DequantizeLinear
	STFT            = lowering(stft)
	Trilu           = lowering(trilu)
)

func lowering(adapt adapter) edit.Rewrite {
	return func(s edit.Site) error {
		c := &conversion{e: s.Editor, target: s.Opset(), warnings: map[int]string{}}
		return adapt(c.siteAt(s.Node, s.Opset()))
	}
}

func byBody(s *site) error {
	s.inlineBody()
	return nil
}

func byArithmetic(s *site) error {
	if !s.quantizeByArithmetic() {
		return s.needs("this quantized type")
	}
	return nil
}
