package unit

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Selector says when an operator and the nodes around it form a quantized unit. The zero value never does.
type Selector struct {
	// Least and Most bound the number of inputs that come from a DequantizeLinear. Most may be Every.
	Least, Most int
	// Alike is how many of the first quantized inputs must have one type, that of the results.
	Alike int
	// Bare lets the unit form with no QuantizeLinear.
	Bare bool
	// Moves demands the same scale on both sides, as the operator only moves data.
	Moves bool
	// Weighted demands int8 weights for int8 activations.
	Weighted bool
	// Bias demands that a third quantized input is int32.
	Bias bool
	// Indices exempts the second output from being quantized.
	Indices bool
	// Absorbs says whether a Relu or Clip before the QuantizeLinear q joins the unit. It may be nil.
	Absorbs func(g *Graph, clip, q *graph.Node) bool
	// Also is a further condition. It may be nil.
	Also func(g *Graph, u *Unit) bool
}

// Every stands for all the inputs that a node has.
const Every = -1

// Standard returns ONNX Runtime's own selector for a node.
func Standard(n *graph.Node) Selector {
	if d := n.Domain(); d != "" && d != schema.NHWC && d != schema.Microsoft {
		return Selector{}
	}
	s := standard(n)
	if !s.Moves {
		s.Absorbs = Redundant
	}
	return s
}

func standard(n *graph.Node) Selector {
	switch n.Op() {
	case "MaxPool":
		if ops.Version(n) != 12 {
			return Selector{}
		}
		fallthrough
	case "Gather", "GatherElements", "Reshape", "Expand", "Flatten", "Transpose", "Resize", "Squeeze", "Unsqueeze", "Tile":
		return Selector{Least: 1, Most: 1, Alike: 1, Moves: true}
	case "TopK":
		return Selector{Least: 1, Most: 1, Alike: 1, Moves: true, Indices: true}
	case "ArgMax", "ArgMin":
		return Selector{Least: 1, Most: 1, Bare: true}
	case "AveragePool", "GlobalAveragePool", "GlobalMaxPool", "LeakyRelu", "ReduceMean", "ReduceMin", "ReduceMax",
		"ReduceProd", "ReduceSum", "Relu", "Gelu", "Elu", "Erf", "HardSigmoid", "HardSwish", "Sigmoid", "Slice",
		"LogSoftmax", "Softmax", "Sqrt", "Atan", "Asin", "Sin", "Cos", "Sign", "Tanh", "Exp", "Log", "LRN", "Ceil",
		"Floor", "Round", "Abs", "Neg", "DepthToSpace", "SpaceToDepth", "LpNormalization", "CumSum", "Split":
		return Selector{Least: 1, Most: 1, Alike: 1}
	case "Clip":
		return Selector{Least: 1, Most: 3, Alike: 1, Also: firstQuantized}
	case "Pad":
		return Selector{Least: 1, Most: 2, Alike: 2}
	case "Add", "Div", "Mul", "Pow", "Sub", "PRelu", "GridSample", "Where", "ScatterElements":
		return Selector{Least: 2, Most: 2, Alike: 2}
	case "Concat", "Max", "Min":
		return Selector{Most: Every, Alike: Every}
	case "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual":
		return Selector{Most: Every, Alike: Every, Bare: true}
	case "Conv", "ConvTranspose":
		return Selector{Most: Every, Alike: 1, Weighted: true, Bias: true}
	case "MatMul":
		return Selector{Most: Every, Alike: 1, Weighted: true}
	case "Gemm":
		return Selector{Most: Every, Alike: 1, Weighted: true, Bias: true, Bare: true, Also: plainBias}
	case "Einsum", "Reciprocal":
		return Selector{Most: Every, Alike: 1, Bare: true}
	case "InstanceNormalization", "LayerNormalization":
		return Selector{Most: Every, Alike: 1, Bias: true}
	case "BatchNormalization":
		return Selector{Least: 3, Most: 5, Alike: 1, Weighted: true}
	}
	return Selector{}
}

// firstQuantized reports whether the unit's first input is quantized.
func firstQuantized(_ *Graph, u *Unit) bool { return u.Input(0).Layout != quant.Plain }

func plainBias(_ *Graph, u *Unit) bool {
	return u.Input(2).Value == nil || ops.Float(u.Node, "beta") == 1
}

// Redundant reports whether the range of the QuantizeLinear q lies within that of a Relu or Clip.
func Redundant(g *Graph, clip, q *graph.Node) bool {
	p, elem := quant.Of(q), g.Facts.Of(quant.Integers(q)).Elem
	grid, known := p.Grid(g.Facts)
	if !known || p.Zero == nil || !elem.IsInteger() {
		return false
	}
	low, high := ops.IntegerRange(elem)
	if clip.Is("Relu") {
		return grid.Zero == low
	}
	bounds, err := ops.ClipOf(clip, g.Facts)
	// A bound counts if it rounds to the end of the range.
	return err == nil && grid.Steps(bounds.Min) <= low+0.5 && grid.Steps(bounds.Max) >= high-0.5
}

// quantized returns the unit that forms around n, or nil.
func (g *Graph) quantized(n *graph.Node, selectors func(*graph.Node) Selector, free func(*graph.Node) bool) *Unit {
	if !slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return ops.IsDequantize(v.Producer()) }) || !free(n) {
		return nil
	}
	s := selectors(n)
	if s.Most == 0 {
		return nil
	}
	u := g.Single(n)
	u.Nodes = nil
	inputs, ok := g.takeInputs(u, s, free)
	if !ok {
		return nil
	}
	u.Nodes = append(u.Nodes, n)
	results, ok := g.takeOutputs(u, s, free)
	if !ok || !s.agrees(g, inputs, results) || s.Also != nil && !s.Also(g, u) {
		return nil
	}
	return u
}

func (g *Graph) takeInputs(u *Unit, s Selector, free func(*graph.Node) bool) (quantized []Operand, ok bool) {
	given := 0
	for i, v := range u.Node.Inputs() {
		if v != nil {
			given++
		}
		if dq := v.Producer(); ops.IsDequantize(dq) && dq.Input(0) != nil {
			if !free(dq) || v.IsOutput() || slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return use.Node != u.Node }) {
				return nil, false
			}
			u.Inputs[i] = g.Integers(dq)
			quantized = append(quantized, u.Inputs[i])
			if !slices.Contains(u.Nodes, dq) {
				u.Nodes = append(u.Nodes, dq)
			}
		}
	}
	if s.Most == Every {
		return quantized, len(quantized) == given
	}
	return quantized, s.Least <= len(quantized) && len(quantized) <= s.Most
}

func (g *Graph) takeOutputs(u *Unit, s Selector, free func(*graph.Node) bool) (quantized []Operand, ok bool) {
	reader := func(v *graph.Value) *graph.Node {
		if v.IsOutput() || len(v.Uses()) != 1 || v.Uses()[0].Index != 0 || !free(v.Uses()[0].Node) {
			return nil
		}
		return v.Uses()[0].Node
	}
	for i, v := range u.Node.Outputs() {
		if v == nil || s.Indices && i > 0 {
			continue
		}
		q := reader(v)
		if clip := q; s.Absorbs != nil && len(u.Outputs) == 1 && clip.Is("Relu", "Clip") {
			if last := reader(clip.Output(0)); ops.IsQuantize(last) && s.Absorbs(g, clip, last) {
				u.Nodes, q = append(u.Nodes, clip), last
			}
		}
		if !ops.IsQuantize(q) || q.Output(0) == nil {
			feedsQuantizer := slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return ops.IsQuantize(use.Node) })
			return nil, s.Bare && !feedsQuantizer && len(quantized) == 0
		}
		u.Outputs[i] = g.Integers(q)
		quantized = append(quantized, u.Outputs[i])
		u.Nodes = append(u.Nodes, q)
	}
	return quantized, len(quantized) > 0
}

// agrees checks the quantized types and scales against each other.
func (s Selector) agrees(g *Graph, inputs, results []Operand) bool {
	first, alike := inputs[0], inputs
	if s.Alike != Every {
		alike = inputs[:min(s.Alike, len(inputs))]
	}
	differs := func(o Operand) bool { return o.Elem != first.Elem }
	switch {
	case slices.ContainsFunc(alike, differs), len(alike) > 0 && slices.ContainsFunc(results, differs):
		return false
	case s.Weighted && first.Elem == tensorvalue.Int8 && differs(at(inputs, min(1, len(inputs)-1))):
		return false
	case s.Bias && len(inputs) > 2 && inputs[2].Elem != tensorvalue.Int32:
		return false
	}
	if !s.Moves {
		return true
	}
	in, out := quant.Of(first.Quantizer), quant.Of(results[0].Quantizer)
	return g.sameParameter(in.Scale, out.Scale) && g.sameParameter(in.Zero, out.Zero)
}

// sameParameter follows the runtime, for which an omitted zero point differs from one that is 0.
func (g *Graph) sameParameter(x, y *graph.Value) bool {
	if x == y {
		return true
	}
	first, second := g.Numbers(x), g.Numbers(y)
	return len(first) == 1 && slices.Equal(first, second)
}
