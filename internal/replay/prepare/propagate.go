package prepare

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/replay/order"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// propagateQDQ carries a quantization across nodes that only move data, by
// adding a QuantizeLinear and DequantizeLinear on their far side.
func (r *replay) propagateQDQ() {
	for _, g := range r.graphs {
		for _, n := range r.sorted[g] {
			if ops.IsQuantize(n) && r.isPerTensor(n) {
				r.propagateBackward(n)
			}
		}
		for _, n := range r.sorted[g] {
			if ops.IsDequantize(n) && r.isPerTensor(n) && (!r.release.Has(release.KeepsConstantDQ) || n.Input(0).Constant() == nil) {
				r.propagateForward(n)
			}
		}
	}
}

func (r *replay) isPerTensor(n *graph.Node) bool {
	p := quant.Of(n)
	return r.isConstantScalar(p.Scale) && (p.Zero == nil || r.isConstantScalar(p.Zero))
}

func (r *replay) movesData(n *graph.Node) bool {
	if n.Is("Reshape", "Transpose", "Squeeze", "Unsqueeze", "Slice") {
		return r.knows(n, n.Op(), 21)
	}
	return r.knows(n, "MaxPool", 12) && ops.Version(n) >= 12
}

func (r *replay) propagateBackward(q *graph.Node) {
	if !pattern.Private(q.Input(0), 1) {
		return
	}
	for n := parent(q, 0); r.movesData(n); {
		v, source := n.Input(0), parent(n, 0)
		if v.Graph() != n.Graph() || source != nil && (ops.IsDequantize(source) || !pattern.Private(v, 1)) {
			return
		}
		r.insertRoundTrip(q, v, []graph.Use{{Node: n}}, false)
		n = source
	}
}

func (r *replay) propagateForward(dq *graph.Node) {
	for pending := []*graph.Node{child(dq)}; len(pending) > 0; pending = pending[1:] {
		if !r.movesData(pending[0]) {
			continue
		}
		v := pending[0].Output(0)
		edges := order.Edges(v)
		if !v.IsUsed() || slices.ContainsFunc(edges, func(edge graph.Use) bool { return edge.Index == order.Captured || ops.IsQuantize(edge.Node) }) {
			continue
		}
		r.insertRoundTrip(dq, v, edges, v.IsOutput())
		for _, edge := range edges {
			pending = append(pending, edge.Node)
		}
	}
}

// insertRoundTrip quantizes v with the parameters of like, and dequantizes it for each edge.
func (r *replay) insertRoundTrip(like *graph.Node, v *graph.Value, edges []graph.Use, toOutput bool) {
	parameters := []*graph.Value{like.Input(1)}
	if like.Input(2) != nil {
		parameters = append(parameters, like.Input(2))
	}
	add := func(op, suffix string, input *graph.Value, attrs []*graph.Attribute) *graph.Node {
		inputs := append([]*graph.Value{input}, parameters...)
		return r.addBeside(like, graph.NodeSpec{Op: op, Domain: like.Domain(), Name: v.Name() + suffix, Inputs: inputs, Attrs: attrs})
	}
	quantizing, dequantizing := r.roundTripAttrs(like)
	q := add("QuantizeLinear", "_q", v, quantizing)
	for _, edge := range edges {
		r.setInput(edge.Node, edge.Index, add("DequantizeLinear", "_dq", q.Output(0), dequantizing).Output(0))
	}
	if toOutput { // the graph output must keep its name
		dq, source := add("DequantizeLinear", "_dq", q.Output(0), dequantizing), v.Producer()
		spare := dq.Output(0)
		r.takeOutput(source, v.Index(), spare)
		r.takeOutput(dq, 0, v)
		r.setInput(q, 0, spare)
	}
}

func (r *replay) roundTripAttrs(like *graph.Node) (quantizing, dequantizing []*graph.Attribute) {
	if ops.IsDequantize(like) {
		quantizing = like.Attrs()
		if r.release.Has(release.StatesQuantizedType) && like.Domain() == "" && ops.Version(like) >= 21 {
			quantizing = append(slices.Clip(quantizing), graph.IntAttr("output_dtype", int64(r.Elem(like.Input(0)))))
		}
		return quantizing, like.Attrs()
	}
	for _, a := range like.Attrs() {
		if a.Name() == "axis" || a.Name() == "block_size" {
			dequantizing = append(dequantizing, a)
		}
	}
	return like.Attrs(), dequantizing
}
