package builders

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// dim returns the size of an operand's axis, which may count from the back, or -1 if it is not fixed.
func dim(o unit.Operand, axis int) int64 {
	if size, fixed := o.Dim(axis).Int(); fixed {
		return size
	}
	return -1
}

// fixedAxes refuses a unit unless these axes of its first input are fixed.
func fixedAxes(u *unit.Unit, axes ...int) *reason.Reason {
	for _, axis := range axes {
		if dim(u.Input(0), axis) < 0 {
			return reason.New(reason.DynamicShape, u.Input(0).Value, "input 0 has no fixed size along axis %d", axis)
		}
	}
	return nil
}

// isOp is like u.Is, but also holds for an operator that is channels-last.
func isOp(u *unit.Unit, names ...string) bool { return slices.Contains(names, u.Node.Op()) }

func noEmptyInputs(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	for i, o := range u.Inputs {
		if i > 0 && (u.Is("Resize") || ops.IsReduce(u.Node)) {
			break
		}
		if o.Value != nil && slices.Contains(o.Dims, sym.Int(0)) {
			return reason.New(reason.Shape, o.Value, "input %d is empty", i)
		}
	}
	return nil
}

func isOmitted(o unit.Operand) bool { return o.Value == nil }

// noGaps is the check of builders that count a node's inputs, and then look each up by its name.
func noGaps(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if i := slices.IndexFunc(u.Inputs, isOmitted); i >= 0 {
		return reason.New(reason.Arity, nil, "input %d is omitted but has a place, which the provider misreads", i).
			WithRemedy("give the input, or take it off the end of the list")
	}
	return nil
}

func noOutputGaps(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if i := slices.IndexFunc(u.Outputs, isOmitted); i >= 0 {
		return reason.New(reason.Arity, nil, "output %d is omitted but has a place, which the provider counts", i).
			WithRemedy("take it off the end of the list")
	}
	return nil
}

// storedOperands is the check of builders that look among the graph's own initializers, and not for constants.
func storedOperands(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	for i, v := range u.Node.Inputs() {
		if i > 0 && v != nil && (v.Initializer() == nil || v.Graph() != u.Node.Graph()) {
			return reason.New(reason.ConstantInput, v, "input %d must be an initializer", i)
		}
	}
	return nil
}

func oneType(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	for i, o := range u.Inputs {
		if first := u.Input(0); o.Value != nil && o.Elem != first.Elem {
			return reason.New(reason.Type, o.Value, "input %d is %s, and input 0 is %s; they must have one type", i, o.Elem, first.Elem)
		}
	}
	return nil
}

func noEllipsis(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if strings.Contains(ops.String(u.Node, "equation"), ".") {
		return reason.New(reason.Attribute, nil, "its equation has an ellipsis").WithRemedy("name every axis")
	}
	return nil
}

func fixedBeyondBatch(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	var axes []int
	for axis := 1; u.Input(0).Value != nil && axis < u.Input(0).Rank(); axis++ {
		axes = append(axes, axis)
	}
	return fixedAxes(u, axes...)
}

func rowBias(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if bias := u.Input(2).Shape(); len(bias) > 1 && ops.Product(bias) != bias[len(bias)-1] {
		return reason.New(reason.Shape, u.Input(2).Value, "the bias differs from row to row").
			WithRemedy("add the bias in a node of its own")
	}
	return nil
}

func subgraphsTaken(g *unit.Graph, u *unit.Unit) *reason.Reason {
	for _, sub := range u.Node.Subgraphs() {
		if why := g.Judge(sub); why != nil {
			return why
		}
	}
	return nil
}

func fullSequences(g *unit.Graph, u *unit.Unit) *reason.Reason {
	lens := u.Input(4).Value
	if lens == nil {
		return nil
	}
	lengths, constant := g.Integral(lens)
	if !constant {
		return reason.New(reason.ConstantInput, lens, "sequence_lens must be constant")
	}
	if slices.ContainsFunc(lengths, func(length int64) bool { return length != dim(u.Input(0), 0) }) {
		return reason.New(reason.InputValue, lens, "a sequence is shorter than the number of steps")
	}
	return nil
}

func sameBothWays(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	names := u.Node.Attr("activations").Texts()
	if ops.String(u.Node, "direction") == "bidirectional" && !slices.Equal(names[:len(names)/2], names[len(names)/2:]) {
		return reason.New(reason.Attribute, nil, "its two directions have different activations")
	}
	return nil
}

func equalParts(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	axis := int(ops.Int(u.Node, "axis"))
	if slices.ContainsFunc(u.Outputs, func(o unit.Operand) bool { return dim(o, axis) != dim(u.Output(0), axis) }) {
		return reason.New(reason.InputValue, nil, "its parts differ in size").WithRemedy("use a Slice for each part")
	}
	return nil
}
