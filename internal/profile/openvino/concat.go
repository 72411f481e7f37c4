package openvino

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// concatQuantizedOnce finds a quantized Concat that is quantized again with nothing between that
// OpenVINO cannot fold into a quantization, as in a DenseNet. Its compiler for the CPU then crashes.
func concatQuantizedOnce(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if len(u.Node.Inputs()) < 2 {
		return nil
	}
	for _, first := range readers(u.Node, ops.IsQuantize) {
		for _, dequantize := range readers(first, ops.IsDequantize) {
			if slices.ContainsFunc(readers(dequantize, ops.IsQuantize), func(second *graph.Node) bool { return !sameGrid(g, first, second) }) ||
				slices.ContainsFunc(readers(dequantize, foldsAway), reachesQuantize) {
				return reason.New(reason.Context, nil, "its quantized result is quantized again after only a scale, a shift or a Relu, and OpenVINO crashes").
					WithRemedy("leave the result of the Concat in floats")
			}
		}
	}
	return nil
}

func readers(n *graph.Node, keep func(*graph.Node) bool) (nodes []*graph.Node) {
	for _, use := range n.Output(0).Uses() {
		if keep(use.Node) && use.Node.Output(0) != nil {
			nodes = append(nodes, use.Node)
		}
	}
	return nodes
}

func foldsAway(n *graph.Node) bool {
	stored := func(v *graph.Value) bool { return v != nil && v.Constant() != nil }
	return n.Is("BatchNormalization", "Relu") || n.Is("Mul", "Add") && slices.ContainsFunc(n.Inputs(), stored)
}

func reachesQuantize(n *graph.Node) bool {
	return len(readers(n, ops.IsQuantize)) > 0 || slices.ContainsFunc(readers(n, foldsAway), reachesQuantize)
}

// sameGrid is also true if either is not known.
func sameGrid(g *unit.Graph, a, b *graph.Node) bool {
	first, firstKnown := quant.Of(a).Grid(g.Facts)
	second, secondKnown := quant.Of(b).Grid(g.Facts)
	return !firstKnown || !secondKnown || first == second
}
