package rules

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// mergeTransposes looks through one elementwise node, if that makes the two cancel.
var mergeTransposes = &edit.Rule{
	Name: "merge-transposes",
	Doc:  "merge two Transposes into one, or none",
	Ops:  []string{"Transpose"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		between := n.Input(0).Producer()
		if perm := composed(e, between, n); perm != nil {
			if isIota(perm) {
				return forward(s, between.Input(0))
			}
			e.SetInput(n, 0, between.Input(0))
			e.SetAttr(n, graph.IntsAttr("perm", lists.Convert[int64](perm)...))
			return nil
		}
		if !ops.IsUnary(between) || edit.Sole(n.Input(0), between.Op()) == nil {
			return nil
		}
		first := between.Input(0).Producer()
		if perm := composed(e, first, n); perm == nil || !isIota(perm) {
			return nil
		}
		inputs := slices.Concat(first.Inputs(), between.Inputs()[1:])
		return s.Replace(s.Like(between, inputs...))
	},
}

// composed returns the permutation that does what two Transposes do in turn, or nil.
func composed(e *edit.Editor, first, second *graph.Node) []int {
	if !first.Is("Transpose") || len(first.Inputs()) != 1 {
		return nil
	}
	rank := max(e.Rank(first.Input(0)), len(ops.Ints(first, "perm")), len(ops.Ints(second, "perm")))
	a, errA := ops.Perm(first, rank)
	b, errB := ops.Perm(second, rank)
	if rank == 0 || errA != nil || errB != nil {
		return nil
	}
	for i, axis := range b {
		b[i] = a[axis]
	}
	return b
}

// dropTranspose also removes one that only swaps axes of length 1.
var dropTranspose = noOp("drop-transpose", "remove a Transpose that moves nothing", []string{"Transpose"},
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
