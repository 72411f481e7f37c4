package rules

import (
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// noOp returns a rule that hands on the first input of a node that changes nothing.
func noOp(name, doc string, opTypes []string, changesNothing func(e *edit.Editor, n *graph.Node) bool) *edit.Rule {
	return &edit.Rule{Name: name, Doc: doc, Ops: opTypes, Rewrite: func(s edit.Site) error {
		n := s.Node
		if !changesNothing(s.Editor, n) {
			return nil
		}
		return forward(s, n.Input(0))
	}}
}

func keepsShape(e *edit.Editor, n *graph.Node) bool { return e.SameShape(n.Input(0), n.Output(0)) }

// dropIdentity leaves only those that a graph's outputs need.
var dropIdentity = noOp("drop-identity", "remove Identity", []string{"Identity"},
	func(*edit.Editor, *graph.Node) bool { return true })

// dropDropout leaves a Dropout that may train, or whose mask is read.
var dropDropout = noOp("drop-dropout", "remove Dropout outside training", []string{"Dropout"},
	func(e *edit.Editor, n *graph.Node) bool {
		return !ops.IsTraining(n, e.Facts) && (n.Opset() >= 7 || ops.Int(n, "is_test") != 0)
	})

// dropReshape relies on the facts alone: these operators change nothing if they keep the shape.
var dropReshape = noOp("drop-reshape", "remove Reshape, Flatten, Squeeze, Expand and Tile that keep the shape",
	[]string{"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Expand", "Tile"},
	func(e *edit.Editor, n *graph.Node) bool {
		return keepsShape(e, n) || n.Is("Tile") && n.Opset() >= 6 && filledWith(n.Input(1), 1)
	})

// dropSelection needs more than the shape, which a reversal or a shift keeps too.
var dropSelection = noOp("drop-selection", "remove Slice, Gather, Pad and Resize that give their whole input",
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

// dropSingleOperand removes operators of any number of tensors that have just one.
var dropSingleOperand = noOp("drop-single", "remove Concat, Split, Sum, Mean, Max and Min of one tensor",
	[]string{"Concat", "Split", "Sum", "Mean", "Max", "Min"},
	func(_ *edit.Editor, n *graph.Node) bool {
		return n.Is("Split") && len(n.Outputs()) == 1 || !n.Is("Split") && len(n.Inputs()) == 1
	})

// dropPool leaves a MaxPool, which in ONNX Runtime makes the lowest finite number of -inf and NaN.
var dropPool = noOp("drop-pool", "remove an AveragePool whose window is one element", []string{"AveragePool"},
	func(_ *edit.Editor, n *graph.Node) bool {
		w, err := ops.WindowOf(n, nil)
		return err == nil && slices.Max(w.Kernel) == 1 && slices.Max(w.Strides) == 1 && ops.AllAre(w.Begin, 0) && ops.AllAre(w.End, 0)
	})

// dropReduce is for the reductions that give a lone element back unchanged.
var dropReduce = noOp("drop-reduce", "remove a reduction over axes of length 1",
	[]string{"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"},
	func(e *edit.Editor, n *graph.Node) bool { return keepsShape(e, n) })
