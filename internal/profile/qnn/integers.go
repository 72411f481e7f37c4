package qnn

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// markQuantized follows how the provider validates: a tensor of narrow integers becomes quantized or plain
// when the node that writes it is looked at, taken or not, and stays so for the nodes that read it.
func markQuantized(g *unit.Graph) {
	for _, u := range g.Units {
		for i, o := range u.Inputs {
			writer := g.Of(o.Value.Producer())
			if writer != nil && o.Layout == unit.Plain && o.Elem.Bits() >= 8 && !readsQuantized(u, i) && writesQuantized(writer) {
				u.Inputs[i].Layout = unit.PerTensor
			}
		}
		if u.Is("Transpose") && !u.Quantized() && result(u) != nil {
			u.Outputs[0].Layout = u.Input(0).Layout
		}
	}
}

func oneReading(g *unit.Graph, u *unit.Unit) *reason.Reason {
	for i, o := range u.Inputs {
		writer := g.Of(o.Value.Producer())
		if writer == nil || o.Layout == unit.Plain && !readsQuantized(u, i) || !g.Lists(writer.Node) || !o.IsStatic() {
			continue
		}
		if !writesQuantized(writer) && o.Elem.Bits() >= 8 {
			r := reason.New(reason.Quantization, o.Value, "input %d comes from %s on plain %s, so the provider cannot read it as quantized", i, writer.Node.Op(), o.Elem)
			r.Remedy = "dequantize before the " + writer.Node.Op()
			return r
		}
	}
	return nil
}

// wholeUnit refuses quantized data in an operator whose results have no scale.
func wholeUnit(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if o := u.Input(0); o.Layout != unit.Plain && o.Quantizer == nil && !u.Is("Cast", "Transpose") && (u.ChannelsLast() || !u.Is("MaxPool", "Resize")) {
		return reason.New(reason.Quantization, o.Value, "input 0 is quantized, but the operator is not between DequantizeLinear and QuantizeLinear")
	}
	return nil
}

func isQuantizedOp(n *graph.Node) bool { return n.Is("QLinearConv", "QLinearMatMul") }

func writesQuantized(u *unit.Unit) bool {
	return u.Output(0).Layout != unit.Plain || ops.IsQuantize(u.Node) || isQuantizedOp(u.Node)
}

// readsQuantized reports whether an operator takes an input as quantized by its own definition.
func readsQuantized(u *unit.Unit, input int) bool {
	return input == 0 && ops.IsDequantize(u.Node) || isQuantizedOp(u.Node) && (input == 0 || input == 3)
}
