package qnn

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// throughRankSix returns the Transpose of rank 6 that follows a unit, and the Reshape after that.
func throughRankSix(g *unit.Graph, first *unit.Unit) (transpose, last *unit.Unit, perm []int64) {
	transpose = g.Next(first, "Transpose")
	last = g.Next(transpose, "Reshape")
	if last == nil || first.Output(0).Rank() != 6 || !first.Input(1).Constant() || !last.Input(1).Constant() {
		return nil, nil, nil
	}
	if perm = ops.Ints(transpose.Node, "perm"); len(perm) != 6 || first.Output(0).Shape() == nil {
		return nil, nil, nil
	}
	return transpose, last, perm
}

// rankSix drops the first axis that has size 1 on both sides, and only if the Transpose leaves it in place.
func rankSix(g *unit.Graph, first *unit.Unit) ([]*unit.Unit, *unit.Unit) {
	transpose, last, perm := throughRankSix(g, first)
	if last == nil || movesSpaceToDepth(perm) { // the provider leaves that order to another fusion, even if none comes
		return nil, nil
	}
	before, after := first.Output(0).Shape(), transpose.Output(0).Shape()
	for i := range min(len(before), len(after)) {
		if before[i] == 1 && after[i] == 1 {
			if perm[i] != int64(i) {
				break
			}
			return fusion(first.Input(0), last.Output(0), first, transpose, last)
		}
	}
	return nil, nil
}

func movesSpaceToDepth(perm []int64) bool {
	return slices.Equal(perm, []int64{0, 3, 5, 1, 2, 4}) || slices.Equal(perm, []int64{0, 1, 3, 5, 2, 4})
}

func spaceToDepth(g *unit.Graph, first *unit.Unit) ([]*unit.Unit, *unit.Unit) {
	transpose, last, perm := throughRankSix(g, first)
	if !movesSpaceToDepth(perm) {
		return nil, nil
	}
	d := first.Output(0).Shape()
	if !slices.Equal(first.Input(0).Shape(), []int64{d[0], d[1], d[2] * d[3], d[4] * d[5]}) ||
		!slices.Equal(last.Output(0).Shape(), []int64{d[0], d[1] * d[3] * d[5], d[2], d[4]}) {
		return nil, nil
	}
	parts := []*unit.Unit{first, transpose, last}
	if head := g.Producer(first.Input(0).Value); permutes(head, 0, 3, 1, 2) && g.Next(head, "Reshape") == first {
		parts = slices.Insert(parts, 0, head)
	}
	if tail := g.Next(last, "Transpose"); permutes(tail, 0, 2, 3, 1) {
		parts = append(parts, tail)
	}
	if len(parts) == 3 && !g.SecondPass {
		return nil, nil // the provider waits for the Transposes that the change of layout may bring
	}
	return fusion(parts[0].Input(0), parts[len(parts)-1].Output(0), parts...)
}

func permutes(u *unit.Unit, perm ...int64) bool {
	return u.Is("Transpose") && slices.Equal(ops.Ints(u.Node, "perm"), perm)
}

func depthToSpace(g *unit.Graph, einsum *unit.Unit) ([]*unit.Unit, *unit.Unit) {
	first, last := g.Producer(einsum.Input(0).Value), g.Next(einsum, "Reshape")
	if !first.Is("Reshape") || !plain(first, einsum, last) || spelling(ops.String(einsum.Node, "equation")) != "abcdef->afbdce" {
		return nil, nil
	}
	d := first.Output(0).Shape()
	if len(d) != 6 || !slices.Equal(last.Output(0).Shape(), []int64{d[0], d[5], d[1] * d[3], d[2] * d[4]}) {
		return nil, nil
	}
	return fusion(first.Input(0), last.Output(0), first, einsum, last)
}

// gatherWindows matches a Gather that only splits the last of five axes in two.
func gatherWindows(g *unit.Graph, gather *unit.Unit) ([]*unit.Unit, *unit.Unit) {
	transpose, last, perm := throughRankSix(g, gather)
	if !plain(gather, transpose, last) || !slices.Equal(perm[:3], []int64{0, 1, 2}) || gather.Input(0).Rank() != 5 {
		return nil, nil
	}
	indices, _ := g.Integral(gather.Input(1).Value)
	if axis, _ := ops.Axis(ops.Int(gather.Node, "axis"), 5); axis != 4 || int64(len(indices)) != lastDim(gather.Input(0)) {
		return nil, nil
	}
	columns := lastDim(gather.Input(1))
	byRows, byColumns := true, true
	for i, index := range indices {
		row, column := int64(i)/columns, int64(i)%columns
		byRows = byRows && index == int64(i)
		byColumns = byColumns && index == column*(int64(len(indices))/columns)+row
	}
	if !byRows && !byColumns {
		return nil, nil
	}
	return fusion(gather.Input(0), last.Output(0), gather, transpose, last)
}
