package builders

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const (
	useProgram = "use the newer format: --ep-option ModelFormat=MLProgram"
	maxConvDim = 16384
)

func isProgram(g *unit.Graph) bool { return g.Options["ModelFormat"] == "MLProgram" }

func coreMLType(g *unit.Graph, u *unit.Unit) *reason.Reason {
	x := u.Input(0)
	if x.Value == nil || x.Elem == tensorvalue.Float32 {
		return nil
	}
	switch programOnly := x.Elem == tensorvalue.Float16 || x.Elem == tensorvalue.Int64; {
	case programOnly && isProgram(g):
		return nil
	case programOnly:
		return reason.New(reason.Type, x.Value, "input 0 is %s; the NeuralNetwork format takes float32", x.Elem).WithRemedy(useProgram)
	case isProgram(g):
		return reason.New(reason.Type, x.Value, "input 0 is %s; the provider takes float32, float16 or int64", x.Elem)
	}
	return reason.New(reason.Type, x.Value, "input 0 is %s; the provider takes float32", x.Elem)
}

func coreMLArgMax(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	narrows := func(use graph.Use) bool { return use.Node.Is("Cast") && ops.Elem(use.Node, "to") == tensorvalue.Int32 }
	if uses := u.Output(0).Value.Uses(); len(uses) > 1 && slices.ContainsFunc(uses, narrows) {
		return reason.New(reason.Context, nil, "its result is read by a Cast to int32 and by another node").WithRemedy(useProgram)
	}
	return nil
}

func coreMLCast(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if before := g.Of(u.Input(0).Value.Producer()); before.Is("ArgMax") && before.Built && ops.Elem(u.Node, "to") == tensorvalue.Int32 {
		return nil
	}
	return reason.New(reason.Context, nil, "the NeuralNetwork format takes only a Cast of an ArgMax to int32").WithRemedy(useProgram)
}

func coreMLClip(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if bounds, err := ops.ClipOf(u.Node, g.Facts); err == nil && bounds.Min == bounds.Max {
		return reason.New(reason.InputValue, nil, "its bounds are equal")
	}
	return nil
}

func coreMLConvSize(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	operands := []unit.Operand{u.Input(0), u.Input(1)}
	if !u.Is("ConvTranspose") {
		operands = append(operands, u.Output(0))
	}
	for _, o := range operands {
		for axis := 0; o.Value != nil && axis < o.Rank(); axis++ {
			if dim(o, axis) > maxConvDim {
				return reason.New(reason.Shape, o.Value, "a tensor has a dim above %d", maxConvDim).
					WithRemedy("run the model on shorter pieces of its input")
			}
		}
	}
	return nil
}

func coreMLPad(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if u.Input(0).Value == nil {
		return nil
	}
	stored := make([]*tensorvalue.Value, len(u.Inputs))
	for i, v := range u.Node.Inputs() {
		if i%2 == 1 && v != nil && v.Initializer() != nil { // the pads and the axes
			stored[i], _ = v.Initializer().Value()
		}
	}
	pad, err := ops.PadOf(u.Node, ops.Given(u.Node, stored), u.Input(0).Rank())
	if err != nil {
		return reason.New(reason.ConstantInput, nil, "its pads and axes must be constant")
	}
	if ops.AnyNegative(pad.Begin) || ops.AnyNegative(pad.End) {
		return reason.New(reason.InputValue, u.Input(1).Value, "it crops, with a negative pad")
	}
	for axis := range len(pad.Begin) - 2 {
		if pad.Begin[axis] != 0 || pad.End[axis] != 0 {
			return reason.New(reason.InputValue, u.Input(1).Value, "it pads axis %d; only the last two can be", axis)
		}
	}
	return nil
}

func coreMLGemmBias(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if bias := u.Input(2); bias.Rank() == 2 && dim(bias, 0) == 1 && dim(bias, 1) != dim(u.Output(0), 1) {
		return reason.New(reason.Shape, bias.Value, "a bias of rank 2 must have one element for each column").WithRemedy("make the bias a vector")
	}
	return rowBias(g, u)
}

// coreMLNoop holds because the builder counts the axes in one field of their tensor, where exporters do not put them.
func coreMLNoop(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if axes := u.Input(1); ops.Int(u.Node, "noop_with_empty_axes") == 0 || axes.Constant() && hasInt64Data(axes.Value.Constant()) {
		return nil
	}
	return reason.New(reason.Attribute, nil, "noop_with_empty_axes is 1, and its axes are omitted or stored as raw data").
		WithRemedy("take that attribute away, or " + useProgram)
}

func hasInt64Data(t *graph.Tensor) bool {
	m := graph.New("", 0)
	m.Graph().AddInitializer("axes", t)
	stored, err := m.Proto()
	return err == nil && len(stored.GetGraph().GetInitializer()[0].GetInt64Data()) > 0
}

// coreMLShapeRange holds because the builder throws at a start or end that ONNX would clamp.
func coreMLShapeRange(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	for _, name := range []string{"start", "end"} {
		if _, within := ops.Axis(ops.Int(u.Node, name), u.Input(0).Rank()); !within && u.Input(0).Rank() >= 0 {
			return reason.New(reason.Attribute, nil, "%s is %d, and the input has no such axis", name, ops.Int(u.Node, name)).
				WithRemedy("take the whole shape, and a Slice of it")
		}
	}
	return nil
}

func coreMLPRelu(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if why := fixedAxes(u, -3); why != nil {
		return why
	}
	switch slope := u.Input(1).Shape(); {
	case ops.Product(slope) == 1 && dim(u.Input(0), -3) == 1:
		return reason.New(reason.Shape, u.Input(1).Value, "it has one slope and one channel").WithRemedy("use LeakyRelu")
	case ops.Product(slope) != 1 && (len(slope) != 3 || ops.Product(slope) != slope[0]):
		return reason.New(reason.Shape, u.Input(1).Value, "the slope must have one element, or the shape [channels,1,1]")
	}
	return nil
}

func coreMLSplit(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if u.Input(1).Value == nil && ops.Version(u.Node) == 13 {
		return nil
	}
	return fixedAxes(u, int(ops.Int(u.Node, "axis")))
}
