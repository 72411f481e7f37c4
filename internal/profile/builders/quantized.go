package builders

import (
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// A quantizedTensor is an operand with its parameters. The zero point may be nil.
type quantizedTensor struct {
	unit.Operand
	scale, zero *graph.Value
}

// quantizedTensors lists the quantized inputs, but no bias, and then the results. It reads a unit in any of its
// spellings: between DequantizeLinear and QuantizeLinear, as a QLinear operator, or as one of those two alone.
func quantizedTensors(u *unit.Unit) []quantizedTensor {
	n := u.Node
	var list []quantizedTensor
	switch op := n.Op(); {
	case op == "DequantizeLinear":
		list = append(list, quantizedTensor{u.Input(0), n.Input(1), n.Input(2)})
	case op == "QuantizeLinear":
		list = append(list, quantizedTensor{u.Output(0), n.Input(1), n.Input(2)})
	case strings.HasPrefix(op, "QLinear"):
		at := 3
		list = append(list, quantizedTensor{u.Input(0), n.Input(1), n.Input(2)})
		if len(u.Inputs) > at+2 {
			list, at = append(list, quantizedTensor{u.Input(at), n.Input(at + 1), n.Input(at + 2)}), at+3
		}
		list = append(list, quantizedTensor{u.Output(0), n.Input(at), n.Input(at + 1)})
	default:
		inputs := u.Inputs
		if op != "Concat" {
			inputs = inputs[:min(2, len(inputs))]
		}
		for _, o := range slices.Concat(inputs, u.Outputs) {
			if o.Quantizer != nil {
				list = append(list, quantizedTensor{o, o.Quantizer.Input(1), o.Quantizer.Input(2)})
			}
		}
	}
	return slices.DeleteFunc(list, func(q quantizedTensor) bool { return q.Value == nil })
}

func sameQuantization(g *unit.Graph, u *unit.Unit) *reason.Reason {
	list := quantizedTensors(u)
	for _, q := range list {
		zero, wanted := g.Numbers(q.zero), g.Numbers(list[0].zero)
		sameZero := slices.Equal(zero, wanted) || ops.AllAre(zero, 0) && ops.AllAre(wanted, 0)
		if !sameZero || !slices.Equal(g.Numbers(q.scale), g.Numbers(list[0].scale)) {
			return reason.New(reason.Quantization, q.scale, "its inputs and its result must have one scale and zero point")
		}
	}
	return nil
}

// probabilities returns a check that a quantized result has the zero point 0, and a scale within slack of 1/256.
func probabilities(slack float64) func(*unit.Graph, *unit.Unit) *reason.Reason {
	return func(g *unit.Graph, u *unit.Unit) *reason.Reason {
		list := quantizedTensors(u)
		if len(list) == 0 {
			return nil
		}
		result := list[len(list)-1]
		if scale := g.Numbers(result.scale); len(scale) == 1 && math.Abs(scale[0]-1.0/256) <= slack && ops.AllAre(g.Numbers(result.zero), 0) {
			return nil
		}
		return reason.New(reason.Quantization, result.scale, "its result must have the scale 1/256 and the zero point 0")
	}
}

func zeroOffset(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if ops.AllAre(g.Numbers(u.Input(2).Value), 0) {
		return nil
	}
	return reason.New(reason.Quantization, u.Input(2).Value, "its zero point is not 0").
		WithRemedy("quantize again, symmetrically and to int8")
}
