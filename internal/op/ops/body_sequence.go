package ops

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// sequenceMapBody gives a Loop that runs the node's subgraph on each item, and
// gathers the results. It is built directly, as it holds a copy of that graph.
// A function has no outer values, so it declines if the subgraph reads any.
func sequenceMapBody(n *graph.Node, typeOf func(*graph.Value) graph.Type) (*graph.Function, bool) {
	mapped := n.Attr("body").Graph()
	if mapped == nil || n.Input(0) == nil || len(mapped.Inputs()) != len(n.Inputs()) || len(n.Captures()) > 0 {
		return nil, false
	}
	m := graph.New("", n.Opset())
	f, step := m.AddFunction(graph.FunctionSpec{Name: n.Op()}), m.NewGraph("step")
	outer := f.Body()
	add := func(g *graph.Graph, op string, attr *graph.Attribute, inputs ...*graph.Value) *graph.Value {
		added := g.AddNode(graph.NodeSpec{Op: op, Inputs: inputs})
		if attr != nil {
			added.SetAttr(attr)
		}
		return added.Output(0)
	}
	index := step.AddInput(m.FreshName("index"), graph.TensorType(tensorvalue.Int64))
	more := step.AddInput(m.FreshName("more"), graph.TensorType(tensorvalue.Bool))
	step.AddOutput(add(step, "Identity", nil, more))

	copier := graph.Copier{Values: map[*graph.Value]*graph.Value{}}
	for i, v := range mapped.Inputs() {
		switch input := outer.AddInput(m.FreshName("in"), graph.Type{}); {
		case n.Input(i) == nil || typeOf(n.Input(i)).Kind == graph.UnknownKind:
			return nil, false
		case typeOf(n.Input(i)).Kind == graph.SequenceKind:
			copier.Values[v] = add(step, "SequenceAt", nil, input, index)
		default:
			copier.Values[v] = add(step, "Identity", nil, input)
		}
	}
	for v := range mapped.Initializers() {
		if !v.IsInput() {
			copier.Initializer(step, v)
		}
	}
	sorted, err := mapped.Sorted()
	if err != nil {
		return nil, false
	}
	for _, inner := range sorted {
		copier.Node(step, nil, inner)
	}

	always := graph.TensorAttr("value", graph.NewTensor(tensorvalue.Scalar(true)))
	loop := graph.NodeSpec{Op: "Loop", Inputs: []*graph.Value{add(outer, "SequenceLength", nil, outer.Inputs()[0]), add(outer, "Constant", always)}}
	for _, v := range mapped.Outputs() {
		item := graph.Type{Kind: graph.TensorKind, Elem: typeOf(v).Elem}
		if !item.Elem.Valid() || copier.Values[v] == nil {
			return nil, false
		}
		gathered := step.AddInput(m.FreshName("gathered"), graph.Type{Kind: graph.SequenceKind, Item: &item})
		step.AddOutput(add(step, "SequenceInsert", nil, gathered, copier.Values[v]))
		loop.Inputs = append(loop.Inputs, add(outer, "SequenceEmpty", graph.IntAttr("dtype", int64(item.Elem))))
		loop.Outputs = append(loop.Outputs, m.FreshName("out"))
	}
	loop.Attrs = []*graph.Attribute{graph.GraphAttr("body", step)}
	for _, v := range outer.AddNode(loop).Outputs() {
		outer.AddOutput(v)
	}
	return f, true
}
