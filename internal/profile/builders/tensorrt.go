package builders

import (
	"slices"
	"strings"
	"unicode"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// spoiling marks a refusal for which the parser blames no node. The provider asks again until it gives up.
func spoiling(why *reason.Reason) *reason.Reason {
	why.Message, why.Spoils = why.Message+", so the provider takes nothing of the graph", true
	return why
}

func notExcluded(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if list := g.Options["trt_op_types_to_exclude"]; list != "" && slices.Contains(strings.Split(list, ","), u.Node.Op()) {
		return reason.New(reason.Target, nil, "the option trt_op_types_to_exclude names it").WithRemedy("take it off that list")
	}
	return nil
}

// rtxEdges is the provider's own test, before it asks the parser.
func rtxEdges(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	for _, operands := range [][]unit.Operand{u.Inputs, u.Outputs} {
		for _, o := range operands {
			if o.Value == nil || o.Kind != graph.TensorKind || !o.Value.IsOutput() && (!o.Value.IsInput() || o.Value.Initializer() != nil) {
				continue
			}
			switch o.Elem {
			case tensorvalue.Float32, tensorvalue.Float16, tensorvalue.BFloat16, tensorvalue.Float8E4M3FN, tensorvalue.Bool,
				tensorvalue.Int4, tensorvalue.Int8, tensorvalue.Uint8, tensorvalue.Int32, tensorvalue.Int64, tensorvalue.Undefined:
			default:
				return spoiling(reason.New(reason.Type, o.Value, "an input or output of the graph is %s", o.Elem)).
					WithRemedy("give the graph's inputs and outputs types that the provider takes, such as float32 and int64")
			}
		}
	}
	return nil
}

func tensorRTTensors(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	const maxRank = 8
	for _, operands := range [][]unit.Operand{u.Inputs, u.Outputs} {
		for _, o := range operands {
			if o.Value != nil && o.Rank() > maxRank {
				return reason.New(reason.Rank, o.Value, "a tensor has rank %d; the most is %d", o.Rank(), maxRank)
			}
		}
	}
	if ops.IsQuantizer(u.Node) {
		return nil
	}
	return tensorRTUint8(u)
}

// tensorRTUint8 holds because TensorRT has uint8 only at the graph's edge, and reads such constants as int32.
func tensorRTUint8(u *unit.Unit) *reason.Reason {
	readsAny := u.Is("Cast", "CastLike", "Identity", "Equal", "Shape", "Size")
	for i, o := range u.Inputs {
		if o.Elem == tensorvalue.Uint8 && !o.Constant() && !readsAny {
			return reason.New(reason.Type, o.Value, "input %d is uint8, which the provider can only cast", i)
		}
	}
	result := u.Output(0)
	isComputedOn := func(use graph.Use) bool { return !use.Node.Is("Cast") }
	switch {
	case result.Elem != tensorvalue.Uint8 || readsAny && result.Value.IsOutput():
		return nil
	case readsAny:
		return reason.New(reason.Type, result.Value, "its result is uint8, which only an output of the graph may be")
	case result.Value.IsOutput() || slices.ContainsFunc(result.Value.Uses(), isComputedOn):
		return spoiling(reason.New(reason.Type, result.Value, "the parser reads its uint8 constant as int32, and then rejects its result"))
	}
	return nil
}

func rtxScatter(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if reduction := ops.String(u.Node, "reduction"); reduction != "" && reduction != "none" {
		return spoiling(reason.New(reason.Attribute, nil, "the parser fails on the reduction %s", reduction))
	}
	return nil
}

func tensorRTActivations(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	for _, name := range u.Node.Attr("activations").Texts() {
		if name == strings.ToLower(name) {
			return spoiling(reason.New(reason.Attribute, nil, "the parser knows no activation in lower case")).WithRemedy("spell it as ONNX does, as in Tanh")
		}
	}
	return nil
}

func lowerCaseEquation(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if strings.ContainsFunc(ops.String(u.Node, "equation"), unicode.IsUpper) {
		return reason.New(reason.Attribute, nil, "its equation has capital letters").WithRemedy("name the axes in lower case")
	}
	return nil
}

func realSignal(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if signal := u.Input(0); signal.Rank() == 3 && dim(signal, 2) != 1 {
		return reason.New(reason.Shape, signal.Value, "its signal is complex")
	}
	return nil
}

// sameSizes is how the parser compares dims: all that are not fixed are alike. It may know those that the runtime does not.
func sameSizes(a, b unit.Operand, axes ...int) bool {
	certain := func(o unit.Operand, axis int) bool { return dim(o, axis) >= 0 || o.Value != nil && o.Value.IsInput() }
	return !slices.ContainsFunc(axes, func(axis int) bool { return certain(a, axis) && certain(b, axis) && dim(a, axis) != dim(b, axis) })
}

func tensorRTAttention(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if key := u.Input(1); !sameSizes(key, u.Input(2), ops.Span(0, key.Rank())...) {
		return reason.New(reason.Shape, key.Value, "its keys and values differ in shape")
	}
	if u.Is("Attention") && u.Input(3).Value != nil && ops.Int(u.Node, "is_causal") != 0 {
		return reason.New(reason.Attribute, nil, "it is causal and also has a mask").WithRemedy("put the causal part into the mask")
	}
	return nil
}

func tensorRTRotary(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	x, batched := u.Input(0), []unit.Operand{u.Input(1)}
	switch {
	case x.Rank() == 3 && !ops.Has(u.Node, "num_heads"):
		return reason.New(reason.Attribute, nil, "an input of rank 3 needs num_heads")
	case u.Is("RotaryEmbedding") && u.Input(3).Value != nil:
		batched[0] = u.Input(3)
	case u.Is("RotaryEmbedding"):
		batched = append(batched, u.Input(2))
	}
	for _, o := range batched {
		if !sameSizes(x, o, 0) {
			return reason.New(reason.Shape, o.Value, "its positions or tables do not have the batch size of its input")
		}
	}
	return nil
}

func tensorRTMatMul(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	matrices := u.Input(1)
	for axis := 0; u.Input(0).Rank() == 1 && axis < matrices.Rank()-2; axis++ {
		if dim(matrices, axis) > 1 {
			return reason.New(reason.Rank, u.Input(0).Value, "it multiplies a vector by a batch of matrices").WithRemedy("give the vector an axis of size 1")
		}
	}
	return nil
}

func tensorRTPool(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	const maxArea = 100_000
	w, err := ops.WindowOf(u.Node, nil)
	if err != nil {
		return nil
	}
	if len(w.Kernel) < 3 && ops.Product(w.Kernel) >= maxArea {
		return reason.New(reason.Attribute, nil, "its kernel has %d elements or more", maxArea)
	}
	for i := 0; u.Is("AveragePool") && ops.Int(u.Node, "count_include_pad") == 0 && i < len(w.Kernel); i++ {
		end := w.End[i]
		if size := dim(u.Input(0), 2+i); w.Ceil && size > 0 { // the parser rounds up by padding
			end += (w.Strides[i] - (size+w.Begin[i]+end-w.Kernel[i])%w.Strides[i]) % w.Strides[i] * min(end, 1)
		}
		if max(w.Begin[i], end) >= w.Kernel[i] {
			return reason.New(reason.Attribute, nil, "a window lies wholly in its padding")
		}
	}
	return nil
}

func tensorRTResize(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if scales := ops.Operand(u.Node, "scales"); scales != nil && ops.IsDequantized(scales) {
		return reason.New(reason.ConstantInput, scales, "its scales are quantized")
	}
	rank := u.Input(0).Rank()
	r, err := ops.ResizeOf(u.Node, g.Facts, rank)
	if err != nil {
		return nil
	}
	last := map[string]int{"linear": 3, "cubic": 2}[r.Mode]
	for i, scale := range r.Scales {
		if last > 0 && scale != 1 && r.Axes[i] < rank-last {
			return reason.New(reason.InputValue, nil, "it resizes axis %d; with mode %s only the last %d can be", r.Axes[i], r.Mode, last)
		}
	}
	return nil
}

func tensorRTSlice(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if starts := u.Input(1); u.Input(3).Value == nil && dim(starts, 0) >= 0 && dim(starts, 0) < int64(u.Input(0).Rank()) {
		return reason.New(reason.Arity, nil, "it has no axes, and fewer starts than its input has axes").WithRemedy("name the axes")
	}
	return nil
}

func tensorRTLoop(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if carried := len(u.Inputs) - 2; u.Input(0).Value == nil && len(u.Outputs) > carried {
		return reason.New(reason.Arity, nil, "it gathers a result of each round, but has no trip count").WithRemedy("give it a largest number of rounds")
	}
	return nil
}

func tensorRTScales(g *unit.Graph, u *unit.Unit) *reason.Reason {
	x, scale := u.Input(0), u.Input(1)
	if scale.Rank() < 2 {
		if numbers := g.Numbers(scale.Value); len(numbers) > 0 && slices.Min(numbers) <= 0 && ops.Int(u.Node, "block_size") == 0 {
			return reason.New(reason.Quantization, scale.Value, "a scale is not above 0")
		}
		return nil
	}
	blocked := slices.DeleteFunc(ops.Span(0, x.Rank()), func(axis int) bool { return dim(x, axis) < 0 || dim(x, axis) == dim(scale, axis) })
	if len(blocked) == 0 {
		return nil
	}
	if len(blocked) > 1 || blocked[0] < x.Rank()-2 || dim(x, blocked[0])%max(dim(scale, blocked[0]), 1) != 0 {
		return reason.New(reason.Quantization, scale.Value, "its blocks must be whole, and lie along one of the last two axes")
	}
	return nil
}
