package builders

import (
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// A quantizedTensor is an operand with its parameters.
type quantizedTensor struct {
	unit.Operand
	quant.Params
}

// quantizedTensors lists the quantized inputs, but no bias, and then the results. It reads a unit in any of its
// spellings: between DequantizeLinear and QuantizeLinear, as a QLinear operator, or as one of those two alone.
func quantizedTensors(u *unit.Unit) []quantizedTensor {
	n := u.Node
	var list []quantizedTensor
	switch op := n.Op(); {
	case op == "DequantizeLinear":
		list = append(list, quantizedTensor{u.Input(0), quant.Of(n)})
	case op == "QuantizeLinear":
		list = append(list, quantizedTensor{u.Output(0), quant.Of(n)})
	case strings.HasPrefix(op, "QLinear"):
		at := 3
		list = append(list, quantizedTensor{u.Input(0), quant.Of(n)})
		if len(u.Inputs) > at+2 {
			list, at = append(list, quantizedTensor{u.Input(at), quant.At(n, at+1)}), at+3
		}
		list = append(list, quantizedTensor{u.Output(0), quant.At(n, at)})
	default:
		inputs := u.Inputs
		if op != "Concat" {
			inputs = inputs[:min(2, len(inputs))]
		}
		for _, o := range slices.Concat(inputs, u.Outputs) {
			if o.Quantizer != nil {
				list = append(list, quantizedTensor{o, quant.Of(o.Quantizer)})
			}
		}
	}
	return slices.DeleteFunc(list, func(q quantizedTensor) bool { return q.Value == nil })
}

func sameQuantization(g *unit.Graph, u *unit.Unit) *reason.Reason {
	list := quantizedTensors(u)
	for _, q := range list {
		if !quant.SameZeros(g.Numbers(q.Zero), g.Numbers(list[0].Zero)) || !slices.Equal(g.Numbers(q.Scale), g.Numbers(list[0].Scale)) {
			return reason.New(reason.Quantization, q.Scale, "its inputs and its result must have one scale and zero point")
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
		if scale := g.Numbers(result.Scale); len(scale) == 1 && math.Abs(scale[0]-1.0/256) <= slack && ops.AllAre(g.Numbers(result.Zero), 0) {
			return nil
		}
		return reason.New(reason.Quantization, result.Scale, "its result must have the scale 1/256 and the zero point 0")
	}
}

func zeroOffset(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if ops.AllAre(g.Numbers(u.Input(2).Value), 0) {
		return nil
	}
	return reason.New(reason.Quantization, u.Input(2).Value, "its zero point is not 0").
		WithRemedy("quantize again, symmetrically and to int8")
}
