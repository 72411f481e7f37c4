package cure

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var (
	errBranchShapes = errors.New("the branches do not give the same fixed shapes")
	errBranchFails  = errors.New("a branch holds a node that may fail when the condition does not hold")
)

var ifAsWhere = &Cure{Rule: edit.Rule{
	Name:  "if-as-where",
	Doc:   "compute both branches of an If, and select with Where",
	Ops:   []string{"If"},
	Cures: []string{reason.Subgraph, reason.DataDependent, reason.NoBuilder, reason.NoKernel, reason.Arity, reason.Type},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		varies := func(v *graph.Value) bool { return !e.Facts.Of(v).IsStatic() }
		if n.Opset() < 9 || len(n.Subgraphs()) != 2 || !isSingle(e, n.Input(0)) {
			return nil
		}
		if slices.ContainsFunc(n.Outputs(), varies) {
			return errBranchShapes
		}
		for _, branch := range n.Subgraphs() {
			if len(branch.Inputs()) > 0 || len(branch.Outputs()) != len(n.Outputs()) {
				return nil
			}
			for inner := range branch.AllNodes() {
				if slices.ContainsFunc(inner.Outputs(), func(v *graph.Value) bool { return v != nil && varies(v) }) || mayFail(e, inner) {
					return errBranchFails
				}
			}
		}
		return s.Do(func() { selectBranch(e, n) })
	},
}}

func selectBranch(e *edit.Editor, n *graph.Node) {
	var copies [2]*graph.Node
	for i := range copies {
		copier := &graph.Copier{Values: map[*graph.Value]*graph.Value{}}
		copies[i] = copier.Node(n.Graph(), n, n)
		copies[i].SetName("")
		e.Credit(copies[i], n)
		e.Facts.Update(copies[i])
	}
	b := e.At(n)
	for i, v := range slices.Clone(n.Outputs()) {
		condition := b.Op("Reshape", n.Input(0), b.Ints(slices.Repeat([]int64{1}, e.Rank(v))...))
		e.Replace(v, b.Op("Where", condition, copies[0].Output(i), copies[1].Output(i)))
	}
	e.InlineBranch(copies[0], copies[0].Attr("then_branch").Graph())
	e.InlineBranch(copies[1], copies[1].Attr("else_branch").Graph())
}

// mayFail reports whether some values, in tensors of the right shapes, could stop the node or keep it running.
func mayFail(e *edit.Editor, n *graph.Node) bool {
	varies := func(i int) bool { return n.Input(i) != nil && !e.Facts.Of(n.Input(i)).IsConstant() }
	switch {
	case n.Domain() != "" || schema.Of(n) == nil || !e.Sound(n) || n.Is("Loop", "Scan") || ops.IsRandom(n):
		return true
	case ops.IsGather(n), ops.IsScatter(n), n.Is("MaxUnpool", "ReverseSequence", "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"):
		return varies(1)
	case n.Is("Div", "Mod"):
		traps := func(divisor float64) bool { return divisor == 0 || divisor == -1 } // the least integer has no opposite
		return e.Elem(n.Input(1)).IsInteger() && (varies(1) || slices.ContainsFunc(knownNumbers(e, n.Input(1)), traps))
	case n.Is("SequenceAt", "SequenceErase"):
		return !hasItem(e, n.Input(0), n.Input(1))
	case n.Is("SequenceInsert"):
		return n.Input(2) != nil && !hasItem(e, n.Input(0), n.Input(2))
	case n.Is("ConcatFromSequence", "OptionalGetElement"):
		return !hasItem(e, n.Input(0), nil)
	case n.Is("RoiAlign", "TensorScatter"):
		return varies(2)
	case n.Is("RotaryEmbedding"):
		return varies(3)
	case ops.IsRecurrent(n):
		return varies(4)
	}
	return e.Elem(n.Input(0)) == tensorvalue.String
}

// hasItem reports whether a list or an optional surely has an item at a position, or any if that is nil.
func hasItem(e *edit.Editor, list, position *graph.Value) bool {
	contents := e.Facts.Of(list).Contents
	if contents == nil {
		return e.Facts.Of(list).Kind == graph.TensorKind
	}
	length, _ := contents.Length.Int()
	at := newRanges(e).of(position)
	return at.low >= -float64(length) && at.high < float64(length)
}
