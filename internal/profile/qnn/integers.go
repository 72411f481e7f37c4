package qnn

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// firstReading follows how the provider validates: a tensor of narrow integers becomes quantized or plain with
// the first node that puts it to the validator, taken or not, and stays so for all others. It returns that node, or nil.
func firstReading(g *unit.Graph, o unit.Operand) (first *unit.Unit, quantized bool) {
	if o.Value == nil || !o.Elem.IsInteger() || o.Elem.Bits() < 8 || o.Elem.Bits() > 16 || o.Constant() {
		return nil, false
	}
	if writer := g.Of(o.Value.Producer()); validated(writer) {
		return writer, writer.Output(0).Layout != quant.Plain || ops.IsQuantize(writer.Node) || isQuantizedOp(writer.Node)
	}
	uses := o.Value.Uses()
	for _, use := range uses[:min(len(uses), maxSteps)] {
		if reader := g.Of(use.Node); validated(reader) {
			return reader, reader.Quantized() || reader.Input(use.Index).Layout != quant.Plain || readsQuantized(reader, use.Index)
		}
	}
	return nil, false
}

// validated reports whether a unit has come as far as the validator, which judges types and ranks.
func validated(u *unit.Unit) bool {
	return u != nil && !u.Fused() && (u.Built || u.Refusal == reason.Type || u.Refusal == reason.Quantization || u.Refusal == reason.Rank)
}

// markQuantized gives a unit the inputs that the provider already holds as quantized. A Transpose passes that on.
func markQuantized(g *unit.Graph, u *unit.Unit) {
	for i, o := range u.Inputs {
		if _, quantized := firstReading(g, o); quantized && !readsQuantized(u, i) {
			u.Inputs[i].Layout = quant.PerTensor
		}
	}
	if overlooksChannels(g, u) {
		u.Inputs[0].Layout = quant.PerTensor
	}
	if u.Is("Transpose") && !u.Quantized() && result(u) != nil {
		u.Outputs[0].Layout = u.Input(0).Layout
	}
}

func oneReading(g *unit.Graph, u *unit.Unit) *reason.Reason {
	for i, o := range u.Inputs {
		if first, quantized := firstReading(g, o); first != nil && !quantized && readsQuantized(u, i) {
			return reason.New(reason.Quantization, o.Value, "input %d is plain %s to %s, so the provider cannot read it as quantized", i, o.Elem, first.Node.Op()).
				WithRemedy("dequantize before the " + first.Node.Op())
		}
	}
	return nil
}

// wholeUnit refuses quantized data in an operator whose results have no scale.
func wholeUnit(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if o := u.Input(0); o.Layout != quant.Plain && o.Quantizer == nil && !u.Is("Cast", "Transpose") && (u.ChannelsLast() || !u.Is("MaxPool", "Resize")) {
		return reason.New(reason.Quantization, o.Value, "input 0 is quantized, but the operator is not between DequantizeLinear and QuantizeLinear")
	}
	return nil
}

func isQuantizedOp(n *graph.Node) bool { return n.Is("QLinearConv", "QLinearMatMul") }

// readsQuantized reports whether a unit has a scale for an input.
func readsQuantized(u *unit.Unit, input int) bool {
	return u.Input(input).Quantizer != nil || input == 0 && ops.IsDequantize(u.Node) || isQuantizedOp(u.Node) && (input == 0 || input == 3)
}
