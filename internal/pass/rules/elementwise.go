package rules

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// mergeUnary is for operators that undo themselves, or do nothing a second time.
var mergeUnary = &edit.Rule{
	Name: "merge-unary",
	Doc:  "remove a repeated Relu, Abs or rounding, and a double Neg or Not",
	Ops:  []string{"Relu", "Abs", "Ceil", "Floor", "Round", "Sign", "Neg", "Not"},
	Rewrite: func(s edit.Site) error {
		n := s.Node
		first := edit.Producer(n.Input(0), n.Op())
		switch {
		case first == nil:
			return nil
		case n.Is("Neg", "Not"):
			return forward(s, first.Input(0))
		}
		return forward(s, n.Input(0))
	},
}

var errBroadcasts = errors.New("the constant may broadcast the other operand to a larger shape")

// dropNeutralOperand matches 0 and 1 exactly. Its one effect is that -0 + 0 stays -0, where nothing tells the two apart.
var dropNeutralOperand = &edit.Rule{
	Name: "drop-neutral",
	Doc:  "remove x+0, x-0, x*1, x/1, x^1, x and true, x or false",
	Ops:  []string{"Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		neutral := 0.0
		if n.Is("Mul", "Div", "Pow", "And") {
			neutral = 1
		}
		for i, pair := range eitherWay(n) {
			x, c := pair[0], pair[1]
			switch {
			case !ops.IsBroadcast(n), i == 1 && !ops.IsCommutative(n), x.Constant() != nil, !filledWith(c, neutral):
			case !absorbs(e, x, c):
				return errBroadcasts
			case isFusedParameter(e, n, x, c):
				return errRuntimeFusion
			case n.Is("Add") && e.Elem(x).IsFloat() && signOfZeroMatters(e, n.Output(0)):
				return errSignOfZero
			default:
				return forward(s, x)
			}
		}
		return nil
	},
}

// absorbs reports whether x keeps its shape when it is broadcast with other.
func absorbs(e *edit.Editor, x, other *graph.Value) bool {
	return e.Rank(other) == 0 || e.Rank(x) >= 0 && e.Rank(other) > 0 && fitsIn(e.Dims(other), e.Dims(x))
}

// fitsIn reports whether dims broadcast to within, and leave it as it is.
func fitsIn(dims, within []sym.Expr) bool {
	lead := len(within) - len(dims)
	for i, d := range dims {
		if lead < 0 || !d.Is(1) && !edit.SameDim(d, within[lead+i]) {
			return false
		}
	}
	return true
}

// dropWhere removes a choice that is no choice.
var dropWhere = &edit.Rule{
	Name: "drop-where",
	Doc:  "remove a Where that always picks one side, or a Not before it",
	Ops:  []string{"Where"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		condition, yes, no := n.Input(0), n.Input(1), n.Input(2)
		if not := edit.Producer(condition, "Not"); not != nil && not.Input(0) != nil {
			e.SetInputs(n, not.Input(0), no, yes)
			return nil
		}
		switch {
		case e.SameShape(yes, n.Output(0)) && (yes == no || filledWith(condition, 1)):
			return forward(s, yes)
		case e.SameShape(no, n.Output(0)) && filledWith(condition, 0):
			return forward(s, no)
		}
		return nil
	},
}

// dropExpand matches at the reader.
var dropExpand = &edit.Rule{
	Name: "drop-expand",
	Doc:  "remove an Expand whose reader broadcasts to the same shape anyway",
	Ops:  []string{"Add", "Sub", "Mul", "Div", "And", "Or", "Xor", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Where", "Expand"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		for i, v := range n.Inputs() {
			expand := edit.Producer(v, "Expand")
			if expand == nil || e.Rank(v) < 0 || e.Rank(expand.Input(0)) < 0 || n.Is("Expand") && i > 0 {
				continue
			}
			if restoredByOthers(e, n, i, e.Dims(expand.Input(0))) {
				e.SetInput(n, i, expand.Input(0))
				return nil
			}
		}
		return nil
	},
}

// restoredByOthers reports whether n's other inputs supply each dim that input i has beyond narrow.
func restoredByOthers(e *edit.Editor, n *graph.Node, i int, narrow []sym.Expr) bool {
	sources := [][]sym.Expr{narrow}
	for j, other := range n.Inputs() {
		switch {
		case j == i:
		case n.Is("Expand"):
			sources = append(sources, e.Facts.Of(other).Elements)
		default:
			sources = append(sources, e.Dims(other))
		}
	}
	wide := e.Dims(n.Input(i))
	for axis, d := range wide {
		fromEnd := len(wide) - axis
		supplies := func(dims []sym.Expr) bool {
			return len(dims) >= fromEnd && (d.Is(1) || edit.SameDim(d, dims[len(dims)-fromEnd]))
		}
		if !slices.ContainsFunc(sources, supplies) {
			return false
		}
	}
	return true
}
