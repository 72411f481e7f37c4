package openvino

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

const (
	maxEdgeRank     = 5
	sequenceLengths = 4 // the input of a recurrent layer
)

// takeBounds are the operators that compile on a tensor whose size depends on the data. Others fail, at once or in their readers.
var takeBounds = strings.Fields(`Add And Atan Cast Ceil Clip Cos CumSum Div Equal Exp Flatten Gather GatherND Gelu Gemm
	GlobalAveragePool Greater GreaterOrEqual HardSigmoid Identity LeakyRelu Less LessOrEqual Log MatMul Max Mean Min Mod Neg NonMaxSuppression
	Or Pad Pow PRelu Reciprocal Relu Reshape ScatterND Shape Sigmoid Sin Slice Softsign Split Sqrt Squeeze Sub Sum Tanh TopK Transpose Unsqueeze`)

// A compilation follows what the NPU's compiler knows of the values of one partition. The provider fixes the
// sizes of the inputs before it compiles, anew for each run if it must; their elements are never known.
type compilation struct {
	*unit.Graph
	inside map[*graph.Node]bool
	folded map[*graph.Value]bool
	// bounded and measured give the node whose data decides the size of a value, or its elements, which are such sizes.
	bounded, measured map[*graph.Value]*graph.Node
	faults            []unit.Fault
}

func npuFaults(g *unit.Graph) []unit.Fault {
	c := compilation{
		Graph: g, inside: map[*graph.Node]bool{}, folded: map[*graph.Value]bool{},
		bounded: map[*graph.Value]*graph.Node{}, measured: map[*graph.Value]*graph.Node{},
	}
	nodes := make([]*graph.Node, len(g.Units))
	for i, u := range g.Units {
		nodes[i], c.inside[u.Node] = u.Node, true
	}
	slices.SortFunc(nodes, func(a, b *graph.Node) int { return a.Position() - b.Position() })
	for _, n := range nodes {
		c.checkEdge(n)
		c.checkSizes(n)
		c.checkBranches(n)
		c.follow(n)
	}
	return c.faults
}

func (c *compilation) fail(n *graph.Node, code, message, remedy string) {
	if !slices.ContainsFunc(c.faults, func(f unit.Fault) bool { return f.Node == n }) {
		c.faults = append(c.faults, unit.Fault{Node: n, Reason: reason.Reason{Code: code, Message: message, Remedy: remedy}})
	}
}

func (c *compilation) known(v *graph.Value) bool {
	return v == nil || c.folded[v] || v.Initializer() != nil || v.Constant() != nil
}

func (c *compilation) checkEdge(n *graph.Node) {
	tall := func(v *graph.Value) bool { return v != nil && c.Facts.Of(v).Rank() > maxEdgeRank }
	if slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return tall(v) && c.enters(v) }) ||
		slices.ContainsFunc(n.Outputs(), func(v *graph.Value) bool { return tall(v) && c.leaves(v) }) {
		c.fail(n, reason.Rank, "the NPU's compiler fails on a tensor of more than 5 axes that enters or leaves a partition", "pass that tensor with fewer axes")
	}
	if c.failsOnWideEdge(n) {
		c.fail(n, reason.Quantization, "the NPU's compiler fails on it if its 16-bit integers enter or leave a partition", "pass that tensor in floats")
	}
}

// failsOnWideEdge finds a quantized operator that must itself read or write the 16-bit integers at an edge.
func (c *compilation) failsOnWideEdge(n *graph.Node) bool {
	weights := n.Input(1).Producer()
	eitherSide := n.Is("Clip", "GlobalMaxPool", "MaxPool", "PRelu", "ReduceMax")
	product := n.Is("Conv", "Gemm", "MatMul") && ops.IsDequantize(weights) && c.Facts.Of(weights.Input(0)).Elem.Bits() <= 8
	if !eitherSide && !product && !n.Is("Add") {
		return false
	}
	wide := func(v *graph.Value) bool { return c.Facts.Of(v).Elem.Bits() == 16 }
	quantizers := readers(n, func(q *graph.Node) bool { return ops.IsQuantize(q) && c.inside[q] && wide(q.Output(0)) })
	if len(quantizers) == 0 {
		return false
	}
	return eitherSide && slices.ContainsFunc(quantizers, func(q *graph.Node) bool { return c.leaves(q.Output(0)) }) ||
		slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool {
			dq := v.Producer()
			return ops.IsDequantize(dq) && c.inside[dq] && wide(dq.Input(0)) && c.enters(dq.Input(0))
		})
}

func (c *compilation) enters(v *graph.Value) bool { return !c.inside[v.Producer()] && !c.known(v) }

func (c *compilation) leaves(v *graph.Value) bool {
	return v.IsOutput() || slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return !c.inside[use.Node] })
}

func (c *compilation) checkSizes(n *graph.Node) {
	var origin *graph.Node
	for _, v := range sizingInputs(n) {
		if origin = c.measured[v]; origin != nil {
			break
		}
		if !c.known(v) {
			c.fail(n, reason.ConstantInput, "the NPU's compiler fails on sizes or axes that are data, or come from another partition",
				"make them constant, as by fixing the free dims")
		}
	}
	if first := c.boundOf(n.Inputs()); origin == nil && first != nil && c.needsFixedSizes(n) {
		origin = first
	}
	if origin != nil {
		c.fail(origin, reason.DataDependent, "the size of its result depends on the data, and the NPU's compiler fails on what is then done with it",
			"give it a fixed size: mask instead of selecting, or cap the length")
	}
}

// checkBranches lets an If pass that only picks a value, or whose condition OpenVINO folds.
func (c *compilation) checkBranches(n *graph.Node) {
	if !n.Is("If") || c.known(n.Input(0)) {
		return
	}
	for _, branch := range n.Subgraphs() {
		for inner := range branch.Nodes() {
			if !inner.Is("Constant", "Identity") {
				c.fail(n, reason.Subgraph, "the NPU's compiler fails on branches that compute", "compute both branches and select with Where, or split the model there")
			}
		}
	}
}

// needsFixedSizes reports whether the compiler fails on a node whose input has only a bound for its size.
func (c *compilation) needsFixedSizes(n *graph.Node) bool {
	mixed := slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return c.bounded[v] == nil })
	newer := c.SoC != "3720" && c.SoC != "4000"
	switch {
	case n.Is("Concat"):
		return mixed
	case n.Is("Softmax"): // as part of an attention
		return len(readers(n, func(next *graph.Node) bool { return next.Is("MatMul") && c.inside[next] })) > 0
	case n.Is("Conv", "MaxPool"):
		return c.Facts.Of(n.Input(0)).Rank() != 4
	case n.Is("ArgMax", "ArgMin"):
		dims := c.Facts.Of(n.Input(0)).Dims
		axis, err := ops.AxisOf(n, len(dims))
		if err != nil {
			return true
		}
		_, fixed := dims[axis].Int()
		return !fixed
	case n.Is("Mul"):
		return !mixed && newer
	case n.Is("BatchNormalization"):
		return newer
	}
	return !n.Is(takeBounds...)
}

func (c *compilation) boundOf(values []*graph.Value) *graph.Node {
	for _, v := range values {
		if origin := c.bounded[v]; origin != nil {
			return origin
		}
	}
	return nil
}

// follow notes what is known of a node's results. Of a fixed number of boxes, a NonMaxSuppression gives a padded result.
func (c *compilation) follow(n *graph.Node) {
	folded, origin := !ops.IsRandom(n) && len(n.Subgraphs()) == 0, c.boundOf(n.Inputs())
	var measured *graph.Node
	for _, v := range n.Inputs() {
		if folded = folded && c.known(v); measured == nil {
			measured = c.measured[v]
		}
	}
	switch {
	case n.Is("Shape", "Size"):
		folded, measured, origin = origin == nil, origin, nil
	case n.Is("ScatterND", "ScatterElements"):
		origin = c.bounded[n.Input(0)]
	case origin != nil || folded:
	case n.Is("NonZero", "Compress", "Range"), n.Is("Slice") && (!c.known(n.Input(1)) || !c.known(n.Input(2))):
		origin = n
	}
	for _, v := range n.Outputs() {
		if folded {
			c.folded[v] = true
		}
		if measured != nil {
			c.measured[v] = measured
		}
		if origin != nil && !c.Facts.Of(v).IsStatic() {
			c.bounded[v] = origin
		}
	}
}

// sizingInputs returns the inputs of a node that the compiler must know, as they decide a shape. Some may be omitted.
func sizingInputs(n *graph.Node) []*graph.Value {
	switch {
	case n.Is("ConstantOfShape"):
		return n.Inputs()
	case ops.IsReduce(n), n.Is("Expand", "OneHot", "Pad", "Reshape", "Split", "Squeeze", "Tile", "TopK", "Unsqueeze", "Upsample"), n.Is("Resize") && len(n.Inputs()) == 2:
		return []*graph.Value{n.Input(1)}
	case n.Is("NonMaxSuppression"):
		return []*graph.Value{n.Input(2)}
	case n.Is("Resize"):
		return []*graph.Value{n.Input(2), n.Input(3)}
	case n.Is("Slice"):
		return []*graph.Value{n.Input(3)}
	case n.Is("GRU"):
		return []*graph.Value{n.Input(sequenceLengths)}
	}
	return nil
}
