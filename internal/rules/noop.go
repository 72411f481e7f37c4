package rules

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/sym"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// noOp returns a rule that hands on the first input of a node that changes nothing.
func noOp(name, doc string, opTypes []string, changesNothing func(e *edit.Editor, n *graph.Node) bool) *edit.Rule {
	return &edit.Rule{Name: name, Doc: doc, Ops: opTypes, Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
		if !changesNothing(e, n) {
			return nil, nil
		}
		return forward(e, n, n.Input(0)), nil
	}}
}

func keepsShape(e *edit.Editor, n *graph.Node) bool { return e.SameShape(n.Input(0), n.Output(0)) }

// DropIdentity leaves only those that a graph's outputs need.
var DropIdentity = noOp("drop-identity", "remove Identity", []string{"Identity"},
	func(*edit.Editor, *graph.Node) bool { return true })

// DropDropout leaves a Dropout that may train, or whose mask is read.
var DropDropout = noOp("drop-dropout", "remove Dropout outside training", []string{"Dropout"},
	func(e *edit.Editor, n *graph.Node) bool {
		return !ops.IsTraining(n, e.Facts) && (n.Opset() >= 7 || ops.Int(n, "is_test") != 0)
	})

// DropCast also frees a CastLike of its second input.
var DropCast = &edit.Rule{
	Name: "drop-cast",
	Doc:  "remove a Cast to the type that its input has; turn CastLike into Cast",
	Ops:  []string{"Cast", "CastLike"},
	Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
		x, to := n.Input(0), e.Elem(n.Output(0))
		switch {
		case !to.Valid():
		case e.Elem(x) == to && to != tensorvalue.Float8E5M2: // saturation would change its infinities
			return forward(e, n, x), nil
		case n.Is("CastLike"):
			return rebuild(e, n, func(b edit.Builder) *graph.Value { return b.With(n.Attrs()...).Cast(x, to) }), nil
		}
		return nil, nil
	},
}

// DropReshape relies on the facts alone: these operators change nothing if they keep the shape.
var DropReshape = noOp("drop-reshape", "remove Reshape, Flatten, Squeeze, Expand and Tile that keep the shape",
	[]string{"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Expand", "Tile"},
	func(e *edit.Editor, n *graph.Node) bool {
		return keepsShape(e, n) || n.Is("Tile") && n.Opset() >= 6 && filledWith(n.Input(1), 1)
	})

// DropSelection needs more than the shape, which a reversal or a shift keeps too.
var DropSelection = noOp("drop-selection", "remove Slice, Gather, Pad and Resize that give their whole input",
	[]string{"Slice", "Gather", "Pad", "Resize"},
	func(e *edit.Editor, n *graph.Node) bool {
		switch n.Op() {
		case "Slice":
			return slicesAll(e, n)
		case "Gather":
			indices, known := smallInts(e, n.Input(1))
			return known && e.Rank(n.Input(1)) == 1 && keepsShape(e, n) && isIota(indices)
		case "Pad":
			pads, known := ops.IntsOperand(n, e.Facts, "pads")
			return known && len(pads) > 0 && ops.AllAre(pads, 0)
		}
		return resizesByOne(e, n)
	})

// smallInts is Facts.Ints for a tensor that is cheap to read.
func smallInts(e *edit.Editor, v *graph.Value) ([]int64, bool) {
	if t := v.Constant(); t != nil && t.ByteSize() > smallBytes {
		return nil, false
	}
	return e.Facts.Ints(v)
}

func slicesAll(e *edit.Editor, n *graph.Node) bool {
	steps, known := ops.IntsOperand(n, e.Facts, "steps")
	if !known || !ops.AllAre(steps, 1) {
		return false
	}
	starts, knownStarts := ops.IntsOperand(n, e.Facts, "starts")
	ends, knownEnds := ops.IntsOperand(n, e.Facts, "ends")
	return keepsShape(e, n) || knownStarts && knownEnds && len(ends) > 0 && ops.AllAre(starts, 0) && slices.Min(ends) == math.MaxInt64
}

func resizesByOne(e *edit.Editor, n *graph.Node) bool {
	mode, policy := ops.String(n, "coordinate_transformation_mode"), ops.String(n, "keep_aspect_ratio_policy")
	if strings.HasPrefix(mode, "tf_") || strings.HasPrefix(policy, "not_") || !keepsShape(e, n) {
		return false
	}
	// Any other mode weighs a neighbour by zero, which spreads an infinity.
	return ops.String(n, "mode") == "nearest" && (ops.Operand(n, "sizes") != nil || filledWith(ops.Operand(n, "scales"), 1))
}

func isIota[T int | int64](list []T) bool {
	for i, x := range list {
		if x != T(i) {
			return false
		}
	}
	return true
}

// DropTranspose also removes one that only swaps axes of length 1.
var DropTranspose = noOp("drop-transpose", "remove a Transpose that moves nothing", []string{"Transpose"},
	func(e *edit.Editor, n *graph.Node) bool {
		perm := ops.Ints(n, "perm")
		return len(perm) > 0 && isIota(perm) || keepsShape(e, n) && keepsOrder(e, n)
	})

// keepsOrder reports whether a Transpose leaves the elements in their order, like a Reshape.
func keepsOrder(e *edit.Editor, n *graph.Node) bool {
	rank := e.Rank(n.Input(0))
	if rank < 0 {
		return false
	}
	perm, err := ops.Perm(n, rank)
	dims := e.Dims(n.Input(0))
	return err == nil && slices.IsSorted(slices.DeleteFunc(perm, func(axis int) bool { return dims[axis].Is(1) }))
}

// DropSingleOperand removes operators of any number of tensors that have just one.
var DropSingleOperand = noOp("drop-single", "remove Concat, Split, Sum, Mean, Max and Min of one tensor",
	[]string{"Concat", "Split", "Sum", "Mean", "Max", "Min"},
	func(_ *edit.Editor, n *graph.Node) bool {
		return n.Is("Split") && len(n.Outputs()) == 1 || !n.Is("Split") && len(n.Inputs()) == 1
	})

// DropPool removes pools over one element.
var DropPool = noOp("drop-pool", "remove a pool whose window is one element", []string{"AveragePool", "MaxPool"},
	func(_ *edit.Editor, n *graph.Node) bool {
		w, err := ops.WindowOf(n, nil)
		return err == nil && slices.Max(w.Kernel) == 1 && slices.Max(w.Strides) == 1 && ops.AllAre(w.Begin, 0) && ops.AllAre(w.End, 0)
	})

// DropReduce is for the reductions that give a lone element back unchanged.
var DropReduce = noOp("drop-reduce", "remove a reduction over axes of length 1",
	[]string{"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"},
	func(e *edit.Editor, n *graph.Node) bool { return keepsShape(e, n) })

var errBroadcasts = errors.New("the constant may broadcast the other operand to a larger shape")

// DropNeutralOperand matches 0 and 1 exactly. Its one effect is that -0 + 0 stays -0.
var DropNeutralOperand = &edit.Rule{
	Name: "drop-neutral",
	Doc:  "remove x+0, x-0, x*1, x/1, x^1, x and true, x or false",
	Ops:  []string{"Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor"},
	Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
		neutral := 0.0
		if n.Is("Mul", "Div", "Pow", "And") {
			neutral = 1
		}
		for i, pair := range eitherWay(n) {
			x, c := pair[0], pair[1]
			switch {
			case !ops.IsBroadcast(n), i == 1 && !ops.IsCommutative(n), x.Constant() != nil, !filledWith(c, neutral):
			case !absorbs(e, x, c):
				return nil, errBroadcasts
			case isFusedParameter(e, n, x, c):
				return nil, errRuntimeFusion
			default:
				return forward(e, n, x), nil
			}
		}
		return nil, nil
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

// DropWhere removes a choice that is no choice.
var DropWhere = &edit.Rule{
	Name: "drop-where",
	Doc:  "remove a Where that always picks one side, or a Not before it",
	Ops:  []string{"Where"},
	Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
		condition, yes, no := n.Input(0), n.Input(1), n.Input(2)
		if not := edit.Producer(condition, "Not"); not != nil && not.Input(0) != nil {
			return func() { e.SetInputs(n, not.Input(0), no, yes) }, nil
		}
		switch {
		case e.SameShape(yes, n.Output(0)) && (yes == no || filledWith(condition, 1)):
			return forward(e, n, yes), nil
		case e.SameShape(no, n.Output(0)) && filledWith(condition, 0):
			return forward(e, n, no), nil
		}
		return nil, nil
	},
}

// DropExpand matches at the reader.
var DropExpand = &edit.Rule{
	Name: "drop-expand",
	Doc:  "remove an Expand whose reader broadcasts to the same shape anyway",
	Ops:  []string{"Add", "Sub", "Mul", "Div", "And", "Or", "Xor", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Where", "Expand"},
	Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
		for i, v := range n.Inputs() {
			expand := edit.Producer(v, "Expand")
			if expand == nil || e.Rank(v) < 0 || e.Rank(expand.Input(0)) < 0 || n.Is("Expand") && i > 0 {
				continue
			}
			if restoredByOthers(e, n, i, e.Dims(expand.Input(0))) {
				return func() { e.SetInput(n, i, expand.Input(0)) }, nil
			}
		}
		return nil, nil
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
