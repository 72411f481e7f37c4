// Package openvino holds what the profile of Intel's provider cannot say as data.
package openvino

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Dialect returns the predicates that the provider's profiles name, and the ways of the NPU's compiler, for a profile whose traits name it.
func Dialect() unit.Dialect {
	return unit.Dialect{
		Name: "openvino", Faults: npuFaults, FallsBack: true,
		Selectors: func(*graph.Node) unit.Selector { return unit.Selector{} }, // it judges each node alone
		Predicates: append([]unit.Predicate{
			{Name: "openvino-no-scalars", Doc: "no scalars but constants", Check: noScalars},
			{Name: "openvino-pad-scalars", Doc: "no scalars but constants, unless it is quantized", Check: padScalars},
			{Name: "openvino-no-empties", Doc: "no empty tensors but constants", Check: noEmpties},
			{Name: "openvino-axes-name", Doc: `no input named "axes"`, Check: axesName},
			{Name: "openvino-only-node", Doc: "the only node of its graph", Check: onlyNode},
			{Name: "openvino-even-split", Doc: "equal parts, unless their sizes are given", Check: evenSplit},
			{Name: "openvino-concat-once", Doc: "a quantized result that is not quantized again at once", Check: concatQuantizedOnce},
			{Name: "openvino-spatial-resize", Doc: "the batch and the channels as they are", Check: spatialResize},
		}, npuPredicates()...),
	}
}

// varying returns the first value that the node reads or writes, is no constant, and has a property; or nil.
func varying(g *unit.Graph, n *graph.Node, has func(*shape.Fact) bool) *graph.Value {
	for _, values := range [...][]*graph.Value{n.Inputs(), n.Captures(), n.Outputs()} {
		for _, v := range values {
			if v != nil && has(g.Facts.Of(v)) && v.Constant() == nil {
				return v
			}
		}
	}
	return nil
}

func noScalars(g *unit.Graph, u *unit.Unit) *reason.Reason {
	v := varying(g, u.Node, func(f *shape.Fact) bool { return f.Rank() == 0 })
	if v == nil {
		return nil
	}
	return reason.New(reason.Rank, v, "it reads or gives a scalar that is no constant").
		WithRemedy("give that tensor one axis of size 1, as keepdims=1 does")
}

func padScalars(g *unit.Graph, u *unit.Unit) *reason.Reason {
	dequantized := func(v *graph.Value) bool { return v.Producer() != nil && ops.IsDequantize(v.Producer()) }
	if slices.ContainsFunc(u.Node.Inputs(), dequantized) {
		return nil
	}
	return noScalars(g, u)
}

func noEmpties(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if v := varying(g, u.Node, func(f *shape.Fact) bool { return slices.Contains(f.Dims, sym.Int(0)) }); v != nil {
		return reason.New(reason.Shape, v, "it reads or gives an empty tensor")
	}
	return nil
}

func axesName(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	for _, v := range u.Node.Inputs() {
		if v != nil && v.Name() == "axes" {
			return &reason.Reason{Code: reason.Context, Message: `the provider refuses an input that is named "axes"`, Remedy: "rename that tensor"}
		}
	}
	return nil
}

func onlyNode(g *unit.Graph, _ *unit.Unit) *reason.Reason {
	if g.NumNodes() == 1 {
		return nil
	}
	return reason.New(reason.Context, nil, "the graph has other nodes")
}

func evenSplit(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if !ops.Has(u.Node, "num_outputs") {
		return nil
	}
	first, last := u.Output(0).Shape(), u.Output(len(u.Outputs)-1).Shape()
	if first == nil || last == nil || slices.Equal(first, last) {
		return nil
	}
	return &reason.Reason{Code: reason.Shape, Message: "num_outputs does not divide the dim", Remedy: "give the sizes of the parts as the input split"}
}

// spatialResize lets a resize of the channels alone pass: OpenVINO takes that for channels-last.
func spatialResize(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if from, to := u.Input(0).Shape(), u.Output(0).Shape(); len(from) >= 4 && len(to) == len(from) && from[0] != to[0] {
		return reason.New(reason.Shape, u.Output(0).Value, "it resizes the batch")
	}
	if scales := u.Node.Input(2); ops.IsDequantize(scales.Producer()) && !keepsBatch(throughQuantizers(g, scales)) {
		return reason.New(reason.Quantization, scales, "its scales are quantized, so that the one for the batch is not exactly 1").
			WithRemedy("fold the constants of the model before it is quantized")
	}
	return nil
}

func keepsBatch(scales *tensorvalue.Value) bool {
	if scales == nil {
		return true
	}
	numbers, _ := scales.Float64s()
	return len(numbers) < 4 || numbers[0] == 1
}

// throughQuantizers returns the value of a constant that has been quantized or dequantized, or nil.
func throughQuantizers(g *unit.Graph, v *graph.Value) *tensorvalue.Value {
	var steps []*graph.Node
	for n := v.Producer(); len(steps) < 2 && ops.IsQuantizer(n); n = v.Producer() {
		steps, v = append(steps, n), n.Input(0)
	}
	value := g.Facts.Constant(v)
	for _, n := range slices.Backward(steps) {
		inputs := []*tensorvalue.Value{value}
		for _, parameter := range n.Inputs()[1:] {
			inputs = append(inputs, g.Facts.Constant(parameter))
		}
		if slices.Contains(inputs, nil) {
			return nil
		}
		results, err := eval.Run(n, inputs)
		if err != nil {
			return nil
		}
		value = results[0]
	}
	return value
}
