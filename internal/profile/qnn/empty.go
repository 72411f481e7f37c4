package qnn

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func isEmpty(o unit.Operand) bool {
	return slices.ContainsFunc(o.Dims, func(dim sym.Expr) bool { return dim.Is(0) })
}

// noEmptyTensor is what the compiler demands. The validator lets most empty tensors through.
func noEmptyTensor(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	for i, o := range u.Inputs {
		if isEmpty(o) && !passesOver(u, i) && (i == 0 || !o.Constant()) {
			return reason.New(reason.Shape, o.Value, "input %d is empty, which the compiler refuses or crashes on", i).WithRemedy("leave the empty tensor out")
		}
	}
	for i, o := range u.Outputs {
		if isEmpty(o) {
			return reason.New(reason.Shape, o.Value, "output %d is empty, which the compiler refuses or crashes on", i).WithRemedy("leave the empty tensor out")
		}
	}
	return nil
}

// noEmptyBroadcast follows the validator, to which the larger of two dims is the result.
func noEmptyBroadcast(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if !isEmpty(u.Output(0)) {
		return nil
	}
	shapes := [][]int64{u.Input(0).Shape()}
	if u.Is("Expand") {
		target, _ := g.Integral(u.Input(1).Value)
		shapes = append(shapes, target)
	} else if ops.IsBroadcast(u.Node) && !u.Is("PRelu", "And", "Or", "Xor") {
		for _, o := range u.Inputs {
			shapes = append(shapes, o.Shape())
		}
	} else {
		return nil
	}
	result := u.Output(0).Shape()
	for _, dims := range shapes {
		for axis, size := range result {
			if own := axis - len(result) + len(dims); size == 0 && (own < 0 || dims[own] != 0) {
				return reason.New(reason.Shape, u.Output(0).Value, "it broadcasts a dim of 1 to 0")
			}
		}
	}
	return nil
}

// castsAfterEmpty catches the provider losing count of a Concat's inputs, of which it must narrow those of the graph.
func castsAfterEmpty(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	first := slices.IndexFunc(u.Inputs, isEmpty)
	for i := first + 1; first >= 0 && i < len(u.Inputs); i++ {
		if o := u.Inputs[i]; o.Elem == tensorvalue.Int64 && o.Value.IsInput() && !o.Constant() && !isEmpty(o) {
			return reason.New(reason.Shape, u.Inputs[first].Value, "an empty input comes before an int64 input of the graph").WithRemedy("leave the empty tensor out")
		}
	}
	return nil
}
