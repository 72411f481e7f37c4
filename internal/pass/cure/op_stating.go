package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// statingCures state what a node leaves to a default or to its surroundings, where a provider reads that wrongly.
func statingCures() []*Cure {
	return []*Cure{
		operator("close-gaps", "take omitted inputs and outputs off the end of a node's lists",
			"BatchNormalization Clip Conv ConvTranspose Dropout Gemm LayerNormalization MatMulInteger MaxPool Pad Slice Squeeze", closeGaps, reason.Arity),
		operator("state-inputs", "give a Slice its axes, a Pad its value, or a Clip its lower bound", "Slice Pad Clip", stateInputs, reason.Arity, "pad-zero-point"),
		operator("state-pads", "give a ConvTranspose its pads of 0", "ConvTranspose", statePads, "unstated-pads"),
		operator("drop-idle-noop", "take noop_with_empty_axes from a reduction that has axes", "ReduceMean ReduceSum", dropIdleNoop, reason.Attribute),
		operator("clamp-shape-range", "keep the start and end of a Shape within its input's axes", "Shape", clampShapeRange, reason.Attribute),
		operator("scalar-scale", "write a list of one scale or zero point as a scalar",
			"QuantizeLinear DequantizeLinear com.microsoft::QuantizeLinear com.microsoft::DequantizeLinear", scalarScale, reason.ScaleShape),
		operator("vector-as-row", "give a vector a second axis around an operator that needs one", "ArgMax ArgMin Hardmax LogSoftmax Softmax", vectorAsRow, reason.Rank),
	}
}

func withoutLastGaps(values []*graph.Value) []*graph.Value {
	for len(values) > 0 && values[len(values)-1] == nil {
		values = values[:len(values)-1]
	}
	return values
}

func closeGaps(s site) error {
	inputs, outputs := withoutLastGaps(s.Node.Inputs()), withoutLastGaps(s.Node.Outputs())
	if len(outputs) < len(s.Node.Outputs()) {
		return s.Replace(s.Except().Multi(query.OpName(s.Node), len(outputs), inputs...)...)
	}
	s.KeepInputs(len(inputs))
	return nil
}

func stateInputs(s site) error {
	const firstWithInputs = 11
	var at int
	var stated func() *graph.Value
	switch count, fixed := s.Size(s.In(1), 0); {
	case s.Node.Is("Slice") && fixed:
		at, stated = 3, func() *graph.Value {
			return s.converted(s.Ints(lists.Map(ops.Span(0, int(count)), func(axis int) int64 { return int64(axis) })...), s.Editor.Elem(s.In(1)))
		}
	case s.Opset() < firstWithInputs:
		return nil
	case s.Node.Is("Pad") && s.Text("mode") == "constant":
		at, stated = 2, func() *graph.Value { return s.Scalar(s.Elem(), 0) }
	case s.Node.Is("Clip") && s.In(2) != nil && s.Elem().IsFloat():
		at, stated = 1, func() *graph.Value { return s.Scalar(s.Elem(), -ops.Largest(s.Elem())) }
	}
	if stated == nil || s.In(at) != nil {
		return nil
	}
	inputs := make([]*graph.Value, max(len(s.Node.Inputs()), at+1))
	copy(inputs, s.Node.Inputs())
	inputs[at] = stated()
	s.Editor.SetInputs(s.Node, inputs...)
	return nil
}

func statePads(s site) error {
	if !ops.Has(s.Node, "pads") && !ops.Has(s.Node, "output_shape") && s.Text("auto_pad") == ops.NotSet && s.Rank() > 2 {
		s.SetAttrs(graph.IntsAttr("pads", make([]int64, 2*(s.Rank()-2))...))
	}
	return nil
}

func dropIdleNoop(s site) error {
	if axes, known := ops.Axes(s.Node, s.Editor.Facts); known && len(axes) > 0 && s.Int("noop_with_empty_axes") != 0 {
		s.DropAttrs("noop_with_empty_axes")
	}
	return nil
}

func clampShapeRange(s site) error {
	start, end := ops.ShapeRange(s.Node, s.Rank())
	if s.Rank() < 0 || start >= end {
		return nil
	}
	if s.Int("start") < -int64(s.Rank()) {
		s.DropAttrs("start")
	}
	if end == s.Rank() && ops.Has(s.Node, "end") {
		s.DropAttrs("end")
	}
	return nil
}

func scalarScale(s site) error {
	if s.Int("block_size") != 0 || !isSingle(s.Editor, s.In(1)) || s.In(2) != nil && !isSingle(s.Editor, s.In(2)) {
		return nil
	}
	for i, v := range slices.Clone(s.Node.Inputs()) {
		if i > 0 && v != nil && s.Editor.Rank(v) == 1 {
			s.Editor.SetInput(s.Node, i, settled(s.Editor, s.AsScalar(v)))
		}
	}
	return nil
}

func vectorAsRow(s site) error {
	if s.Rank() != 1 {
		return nil
	}
	return s.Replace(s.Squeeze(s.Except("axis").OnAxis(1).Op(s.Node.Op(), s.Unsqueeze(s.In(0), 0)), 0))
}

var ownWeights = &Cure{
	Rule: edit.Rule{
		Name:  "own-weights",
		Doc:   "give a subgraph its own copy of an outer weight",
		Cures: []string{reason.OuterConstant},
		Rewrite: func(s edit.Site) error {
			if !readsOuterConstant(s.Node) || !edit.HoldsInitializers(s.Node.Graph()) {
				return nil
			}
			return s.Do(func() {
				for i, v := range slices.Clone(s.Node.Inputs()) {
					if isOuterConstant(s.Node, v) {
						s.Editor.SetInput(s.Node, i, s.Tensor(v.Constant()))
					}
				}
			})
		},
	},
	Suits: readsOuterConstant, // a rehearsal would lift the node out of its subgraph
}

func readsOuterConstant(n *graph.Node) bool {
	return slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return isOuterConstant(n, v) })
}

func isOuterConstant(n *graph.Node, v *graph.Value) bool {
	return v != nil && v.Graph() != n.Graph() && v.Constant() != nil
}
