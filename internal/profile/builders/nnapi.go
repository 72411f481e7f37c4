package builders

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func nnapiQuantization(g *unit.Graph, u *unit.Unit) *reason.Reason {
	for i, q := range quantizedTensors(u) {
		signedWeights := i == 1 && q.Elem == tensorvalue.Int8 && isOp(u, "Conv", "QLinearConv", "Gemm", "MatMul", "QLinearMatMul")
		scales := g.Numbers(q.Scale)
		switch {
		case q.Elem != tensorvalue.Uint8 && !signedWeights:
			return reason.New(reason.Quantization, q.Value, "a tensor is quantized to %s; the provider takes uint8, and int8 for weights", q.Elem)
		case scales == nil || q.Zero != nil && g.Numbers(q.Zero) == nil:
			return reason.New(reason.ConstantInput, q.Scale, "its scales and zero points must be constant")
		case signedWeights && !ops.AllAre(g.Numbers(q.Zero), 0):
			return reason.New(reason.Quantization, q.Zero, "its int8 weights must be symmetric")
		case len(scales) == 1:
		case !signedWeights || u.Is("MatMul", "QLinearMatMul") || int64(len(scales)) != dim(q.Operand, 0):
			return reason.New(reason.Quantization, q.Scale, "a tensor has more than one scale, which only int8 weights of Conv and Gemm may")
		case g.Options["api_level"] < "29":
			return reason.New(reason.Target, q.Scale, "a scale for each channel needs the option api_level to be at least 29").
				WithRemedy("give the provider --ep-option api_level=29")
		}
	}
	return nil
}

// nnapiInnerUint8 holds because a uint8 tensor gets its scale from the node that computes it.
func nnapiInnerUint8(g *unit.Graph, u *unit.Unit) *reason.Reason {
	for i, o := range u.Inputs {
		if o.Value == nil || o.Elem != tensorvalue.Uint8 || u.Quantized() {
			continue
		}
		if before := g.Of(o.Value.Producer()); before == nil || !before.Built {
			return reason.New(reason.Context, o.Value, "input %d is uint8 from outside the partition, and so has no scale", i)
		}
	}
	return nil
}

func nnapiClip(g *unit.Graph, u *unit.Unit) *reason.Reason {
	b, err := ops.ClipOf(u.Node, g.Facts)
	if err == nil && (b.Min == 0 && b.Max == 6 || b.Min == -1 && b.Max == 1) {
		return nil
	}
	return reason.New(reason.InputValue, nil, "its bounds must be 0 and 6, or -1 and 1").WithRemedy("use Max and Min")
}

func nnapiDilation(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	weights := u.Input(1)
	if isOp(u, "QLinearConv") {
		weights = u.Input(3)
	}
	dilated := !ops.AllAre(ops.Ints(u.Node, "dilations"), 1)
	if dilated && ops.Int(u.Node, "group") != 1 && dim(weights, 1) != 1 {
		return reason.New(reason.Attribute, nil, "it is dilated and grouped, but not depthwise")
	}
	return nil
}

func nnapiGemmBias(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if bias := u.Input(2); bias.Value != nil && dim(bias, -1) != dim(u.Output(0), 1) {
		return reason.New(reason.Shape, bias.Value, "the bias must have one element for each column")
	}
	return rowBias(g, u)
}

func nnapiPadAxes(g *unit.Graph, u *unit.Unit) *reason.Reason {
	written, _ := ops.Axes(u.Node, g.Facts)
	rank := u.Input(0).Rank()
	if axes, _ := ops.Normalize(written, rank); u.Input(3).Value != nil && !slices.Equal(axes, ops.Span(0, rank)) {
		return reason.New(reason.Arity, u.Input(3).Value, "the provider overlooks its axes").WithRemedy("give pads for every axis, and no axes")
	}
	return nil
}

func nnapiBatches(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	a, b := u.Input(0).Shape(), u.Input(1).Shape()
	if len(a) == len(b) && len(a) > 2 && slices.Equal(a[:len(a)-2], b[:len(b)-2]) {
		return nil
	}
	return reason.New(reason.Rank, u.Input(0).Value, "its operands must be two matrices, or have the same batch dims").
		WithRemedy("reshape the first operand to a matrix, and the result back")
}
