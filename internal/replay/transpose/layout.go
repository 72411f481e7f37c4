package transpose

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/replay/order"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// A Layout is a provider's request for channels-last.
type Layout struct {
	// Tagged holds the nodes that the provider asked for.
	Tagged map[*graph.Node]bool
	// Taken reports whether a node has been placed for good.
	Taken func(*graph.Node) bool
	// Add and Exempt amend the runtime's list of layout-sensitive operators, as "Op" or "domain::Op".
	Add, Exempt []string
	// ThroughReshape lets a Transpose pass a tagged Reshape that keeps batch and channels.
	ThroughReshape bool
	// Abort is told of a Reshape at which the runtime, trying that, ends the process. It may be nil.
	Abort func(*graph.Node)
}

// ToChannelsLast re-creates the tagged, layout-sensitive nodes of g in the domain
// schema.NHWC, between Transposes, and then pushes those as far as they go. Each
// node that it returns stands for its original. The caller sorts the nodes afterwards.
func ToChannelsLast(e *edit.Editor, g *graph.Graph, r release.Release, layout Layout) []*graph.Node {
	o := newOptimizer(e, g, r)
	o.layout = &layout
	var converted []*graph.Node
	o.visit(order.Stored(g), func(n *graph.Node) {
		if layout.Tagged[n] && layout.isSensitive(query.OpName(n)) && o.wrap(n) {
			converted = append(converted, o.recreate(n))
		}
	})
	o.run(order.Topological(g))
	return converted
}

func (l *Layout) isSensitive(op string) bool {
	switch op {
	case "AveragePool", "BatchNormalization", "Conv", "ConvInteger", "ConvTranspose", "DepthToSpace",
		"GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool", "GridSample", "InstanceNormalization", "LpPool",
		"LRN", "MaxPool", "MaxUnpool", "QLinearConv", "Resize", "SpaceToDepth",
		"com.microsoft::FusedConv", "com.microsoft::GridSample",
		"com.microsoft::QLinearAveragePool", "com.microsoft::QLinearGlobalAveragePool":
		return !slices.Contains(l.Exempt, op)
	}
	return slices.Contains(l.Add, op)
}

// wrap makes n's first input and output channels-last, and reports whether they are.
func (o *optimizer) wrap(n *graph.Node) bool {
	if ops.Int(n, "channels_last") == 1 {
		return true
	}
	rank := o.Rank(n.Input(0))
	if rank < 2 {
		return false
	}
	if schema.Of(n).Attribute("channels_last") != nil {
		n.SetAttr(graph.IntAttr("channels_last", 1))
	}
	p := toChannelsLast(rank)
	o.transposeInput(n, 0, p)
	// The runtime reorders a Resize's scales or sizes only if they are constant, and only for images.
	for i := 2; n.Is("Resize") && rank == 4 && i < len(n.Inputs()); i++ {
		if t := n.Input(i).Constant(); t != nil && t.Len() == 4 {
			o.permuteList(n, i, p)
		}
	}
	o.transposeOutput(n.Output(0), p.inverse())
	return true
}

// recreate replaces n by its channels-last form. It is a new node, and so comes later in the runtime's orders.
func (o *optimizer) recreate(n *graph.Node) *graph.Node {
	if o.Model.Opset(schema.NHWC) == 0 {
		o.Model.SetOpset(schema.NHWC, o.Model.Opset(""))
	}
	spec := graph.NodeSpec{Domain: schema.NHWC, Op: n.Op(), Name: n.Name(), Inputs: n.Inputs(), Attrs: n.Attrs(), Outputs: []string{""}}
	if spec.Op == "FusedConv" {
		spec.Op = "Conv"
	}
	twin := o.graph.AddNode(spec)
	o.Credit(twin, n)
	o.StandFor(twin, n)
	for i, v := range slices.Clone(n.Outputs()) {
		if v != nil {
			twin.SetOutput(i, v)
		}
	}
	n.Remove()
	return twin
}
