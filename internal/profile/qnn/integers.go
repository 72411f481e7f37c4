package qnn

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// oneReading follows from how the provider validates: a tensor of narrow integers becomes quantized or plain
// when the node that writes it is looked at, taken or not, and stays so for the nodes that read it.
func oneReading(g *unit.Graph, u *unit.Unit) *reason.Reason {
	for i, o := range u.Inputs {
		if o.Value == nil || !o.Elem.IsInteger() || o.Elem.Bits() > 16 {
			continue
		}
		writer := g.Of(o.Value.Producer())
		if writer == nil || !g.Lists(writer.Node) || !o.IsStatic() {
			continue
		}
		switch written, read := writesQuantized(writer), readsQuantized(u, i); {
		case read && !written:
			r := reason.New(reason.Quantization, o.Value, "input %d comes from %s on plain %s, so the provider cannot read it as quantized", i, writer.Node.Op(), o.Elem)
			r.Remedy = "dequantize before the " + writer.Node.Op()
			return r
		case written && !read && !u.Is("Cast"):
			return reason.New(reason.Quantization, o.Value, "input %d is quantized, but the operator is no part of a quantized unit", i)
		}
	}
	return nil
}

func isQuantizedOp(n *graph.Node) bool { return n.Is("QLinearConv", "QLinearMatMul") }

func writesQuantized(u *unit.Unit) bool {
	return u.Output(0).Layout != unit.Plain || ops.IsQuantize(u.Node) || isQuantizedOp(u.Node)
}

func readsQuantized(u *unit.Unit, input int) bool {
	return u.Input(input).Layout != unit.Plain || ops.IsDequantize(u.Node) || isQuantizedOp(u.Node) && slices.Contains([]int{0, 3}, input)
}
