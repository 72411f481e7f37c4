package qnn

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func perTensor(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if g.Integers(u.Node).Layout != quant.PerTensor {
		return reason.New(reason.Quantization, u.Input(1).Value, "has more than one scale, and is no part of a quantized operator")
	}
	return nil
}

func scalarScales(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	for _, i := range []int{1, 4, 6} {
		if lastDim(u.Input(i)) != 1 {
			return reason.New(reason.Quantization, u.Input(i).Value, "input %d holds more than one scale", i)
		}
	}
	return nil
}

func channelAxis(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	weights := u.Input(1)
	if weights.Layout < quant.PerChannel {
		return nil
	}
	want := 0
	if u.Node.Op() == "ConvTranspose" {
		want = 1
	}
	if weights.Layout == quant.PerBlock && want == 0 && weights.Rank() == 4 && weights.Shape() != nil && weights.Shape()[1] > 1 {
		return nil
	}
	if axis := channelOf(weights.Quantizer, weights); axis != want || weights.Layout == quant.PerBlock {
		return reason.New(reason.Quantization, weights.Value, "the weights have scales along axis %d; it must be %d", axis, want)
	}
	return nil
}

func blockSize(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	weights := u.Input(1)
	if weights.Layout != quant.PerBlock {
		return nil
	}
	if size := quant.BlockSize(weights.Quantizer); size*int64(weights.Elem.Bits())%32 != 0 {
		return reason.New(reason.Quantization, weights.Value, "blocks of %d weights do not fill whole 32-bit words", size)
	}
	return nil
}

func finiteInputScales(g *unit.Graph, u *unit.Unit) *reason.Reason {
	for _, o := range u.Inputs {
		if why := finiteScale(g, o.Quantizer); why != nil {
			return why
		}
	}
	return nil
}

func finiteScales(g *unit.Graph, u *unit.Unit) *reason.Reason {
	for _, n := range u.Nodes {
		if !ops.IsQuantize(n) && (n != u.Node || !ops.IsDequantize(n) || u.Input(0).Constant()) {
			continue
		}
		if why := finiteScale(g, n); why != nil {
			return why
		}
	}
	return finiteInputScales(g, u)
}

// finiteScale catches what calibration makes of a tensor that holds infinity, such as an attention mask.
func finiteScale(g *unit.Graph, quantizer *graph.Node) *reason.Reason {
	if quantizer == nil || g.Integers(quantizer).Layout != quant.PerTensor {
		return nil
	}
	if scale := g.Numbers(quant.Of(quantizer).Scale); len(scale) == 1 && (math.IsInf(scale[0], 0) || math.IsNaN(scale[0])) {
		return reason.New(reason.Quantization, quant.Of(quantizer).Scale, "a scale is infinite or NaN").
			WithRemedy("clip infinite values, such as those of a mask, and quantize the model again")
	}
	return nil
}

// quantizedResult lets a Gemm's QuantizeLinear stand beyond the Reshape that the runtime adds when it makes the Gemm.
func quantizedResult(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if u.Input(0).Layout == quant.Plain || u.Output(0).Layout != quant.Plain {
		return nil
	}
	if reshape := g.Next(u, "Reshape"); u.Is("Gemm") && reshape != nil {
		if last := g.Reader(result(reshape)); last != nil && ops.IsQuantize(last.Node) {
			return nil
		}
	}
	return reason.New(reason.Quantization, result(u), "the inputs are quantized, but no QuantizeLinear follows")
}

// scalesAlongSum reports whether a product's weights have their scales along the axis that is summed over.
func scalesAlongSum(_ *unit.Graph, u *unit.Unit) bool {
	weights, summed := u.Input(1), max(u.Input(1).Rank()-2, 0)
	if u.Is("Gemm") && ops.Int(u.Node, "transB") != 0 {
		summed = 1
	}
	return weights.Layout == quant.PerChannel && channelOf(weights.Quantizer, weights) == summed
}

func multiplies(u *unit.Unit) bool { return convolves(u) || u.Is("Gemm", "MatMul") }

func hasChannelActivations(_ *unit.Graph, u *unit.Unit) bool {
	return u.Output(0).Layout == quant.PerChannel && !u.Is("Transpose") || u.Input(0).Layout == quant.PerChannel && multiplies(u)
}

// overlooksChannels reports whether the validator takes the scales of a first input for one, on which the compiler fails.
func overlooksChannels(g *unit.Graph, u *unit.Unit) bool {
	o := u.Input(0)
	return o.Quantizer != nil && u.Quantized() && !o.Constant() && !multiplies(u) && !u.Is("Transpose") && g.Integers(o.Quantizer).Layout == quant.PerChannel
}

func oneInputScale(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if overlooksChannels(g, u) {
		return reason.New(reason.Quantization, u.Input(0).Value, "input 0 has a scale for each channel").WithRemedy("quantize it with one scale")
	}
	return nil
}

// columnScales passes over the weights of a fully connected layer, whose axis the validator does not check.
func columnScales(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	weights := u.Input(1)
	if weights.Layout != quant.PerChannel || weights.Constant() && weights.Rank() <= 2 || channelOf(weights.Quantizer, weights) == weights.Rank()-1 {
		return nil
	}
	return reason.New(reason.Quantization, weights.Value, "the weights have scales along an axis other than the last")
}

// lacksInt4ZeroPoint follows the provider, which learns from the zero point that integers have only 4 bits.
func lacksInt4ZeroPoint(g *unit.Graph, u *unit.Unit) bool {
	return slices.ContainsFunc(u.Nodes, func(n *graph.Node) bool {
		return ops.IsDequantize(n) && quant.Of(n).Zero == nil && g.Facts.Of(n.Input(0)).Elem == tensorvalue.Int4 && g.Integers(n).Layout != quant.PerBlock
	})
}
