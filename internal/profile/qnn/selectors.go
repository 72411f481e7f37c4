package qnn

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// selector differs from the runtime's own in which operators it knows, and in asking less of them.
func selector(n *graph.Node) unit.Selector {
	s := unit.Standard(n)
	unary := unit.Selector{Least: 1, Most: 1, Alike: 1, Absorbs: unit.Redundant}
	switch n.Op() {
	case "TopK":
		return unit.Selector{}
	case "Softplus", "Swish", "ReduceL2", "ReduceLogSumExp", "MatMulNBits", "NonZero":
		s = unary
		s.Bare = n.Op() == "NonZero"
	case "RMSNormalization", "SimplifiedLayerNormalization":
		s = unit.Selector{Most: unit.Every, Alike: 1, Absorbs: unit.Redundant}
	case "GRU":
		s = unit.Selector{Least: 3, Most: 6, Alike: 1}
	case "MaxPool":
		if ops.Version(n) >= 12 {
			s = unit.Selector{Least: 1, Most: 1, Alike: 1, Moves: true}
		}
	case "BatchNormalization":
		s.Least, s.Bare = 2, true
	}
	if s.Moves {
		s.Moves, s.Also = false, sameScale
	}
	return s
}

// sameScale looks only at the first scale on each side, and at no zero point.
func sameScale(g *unit.Graph, u *unit.Unit) bool {
	in, out := u.Input(0).Quantizer, u.Output(0).Quantizer
	if in == nil || out == nil {
		return false
	}
	x, y := quant.Of(in).Scale, quant.Of(out).Scale
	a, b := g.Numbers(x), g.Numbers(y)
	return x == y || len(a) > 0 && len(b) > 0 && a[0] == b[0]
}

// afterDequantize holds for an operator that the model quantizes, whether or not the provider forms a unit of it.
func afterDequantize(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if ops.IsDequantize(u.Node.Input(0).Producer()) {
		return nil
	}
	return reason.New(reason.Quantization, u.Node.Input(0), "input 0 does not come from a DequantizeLinear")
}
