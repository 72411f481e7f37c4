package opset

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
)

// A Lowering is an adapter that also serves within one opset, for a target that lacks the operator or the form.
type Lowering struct{ adapt adapter }

// The lowerings. Each must be given only nodes of the operators that it is named after.
var (
	AffineGrid      = Lowering{affineGrid}
	BatchFirst      = Lowering{sequenceFirst} // RNN, GRU and LSTM
	Body            = Lowering{byBody}        // any operator
	CeilMode        = Lowering{withoutCeilMode}
	Clip            = Lowering{(*site).clipByBounds}
	ConstantOfShape = Lowering{constantOfShape}
	DFT             = Lowering{dft} // with its axis as an attribute
	Einsum          = Lowering{einsum}
	Gelu            = Lowering{gelu}
	GridSample      = Lowering{gridSample}
	GroupNorm       = Lowering{groupNorm}
	InnerSoftmax    = Lowering{softmaxOfLastAxis} // from opset 13
	IntegerMod      = Lowering{integerMod}
	LastIndex       = Lowering{firstIndexOnly} // ArgMax and ArgMin
	LayerNorm       = Lowering{layerNorm}      // RMS norms too
	NegativeAxes    = Lowering{positiveAxes}
	PadAxes         = Lowering{padAllAxes}
	PadWrap         = Lowering{padWithoutWrap}
	Quantization    = Lowering{byArithmetic} // QuantizeLinear and DequantizeLinear
	STFT            = Lowering{stft}
	Trilu           = Lowering{trilu}
)

// Apply rewrites a valid node, leaves one that has not the form, or says why it cannot be done.
func (l Lowering) Apply(e *edit.Editor, n *graph.Node) error {
	version := n.Graph().Opset("")
	c := &conversion{e: e, target: version, warnings: map[int]string{}}
	return l.adapt(c.siteAt(n, version))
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
