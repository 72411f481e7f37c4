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

func coreMLPad(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if u.Input(0).Value == nil {
		return nil
	}
	pad, err := ops.PadOf(u.Node, g.Facts, u.Input(0).Rank())
	if err != nil {
		return reason.New(reason.ConstantInput, nil, "its pads and axes must be constant")
	}
	for axis := range len(pad.Begin) - 2 {
		if pad.Begin[axis] != 0 || pad.End[axis] != 0 {
			return reason.New(reason.InputValue, u.Input(1).Value, "it pads axis %d; only the last two can be", axis)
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
