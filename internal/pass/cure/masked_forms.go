package cure

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// plainSelections undoes the detours that exporters make around a selection.
func plainSelections(e *edit.Editor) error {
	changed := false
	for _, n := range slices.Collect(e.Model.Graph().Nodes()) {
		switch {
		case n.Removed() || !e.Sound(n):
		case n.Is("ScatterND"):
			changed = scatterWholeRows(e, n) || changed
		case n.Is("Split"):
			found, err := findAllExperts(e, n)
			if err != nil {
				return err
			}
			changed = changed || found
		}
	}
	if !changed {
		return nil
	}
	e.Settle()
	return unifySelections(e)
}

// transposedNonZero returns the NonZero of a fixed mask whose coordinates v lists, a row for each element; or nil.
func transposedNonZero(e *edit.Editor, v *graph.Value) *graph.Node {
	transpose := edit.Producer(v, "Transpose")
	if transpose == nil {
		return nil
	}
	n := edit.Producer(transpose.Input(0), "NonZero")
	if n == nil || !e.Facts.Of(n.Input(0)).IsStatic() || !edit.SameDim(e.Dims(v)[0], lengthOf(e, n)) {
		return nil
	}
	return n
}

// findAllExperts deals with a traced loop over the experts that got a token. Its Split fails unless they
// are as many as in the trace, so if the trace met all, they are all.
func findAllExperts(e *edit.Editor, split *graph.Node) (bool, error) {
	nonZero := transposedNonZero(e, split.Input(0))
	if axis, _ := ops.AxisOf(split, 2); nonZero == nil || axis != 0 || e.Rank(nonZero.Input(0)) != 1 {
		return false, nil
	}
	var met int64
	for _, part := range split.Outputs() {
		if !e.Facts.Of(part).Dim(0).Is(1) {
			return false, nil
		}
		met++
	}
	all, _ := e.Dims(nonZero.Input(0))[0].Int()
	if met != all && routes(nonZero) {
		return false, fmt.Errorf("the export has met only %d of the %d experts at %s, so it is wrong for other inputs; export it with an input that reaches all", met, all, labelOf(split))
	} else if met != all {
		return false, nil
	}
	b := e.At(nonZero)
	e.Replace(nonZero.Output(0), b.Table(e.Elem(nonZero.Output(0)), []int64{1, all}, func(i int64) float64 { return float64(i) }))
	return true, nil
}

// scatterWholeRows turns y[mask] = rows, written element by element under an expanded mask, into a scatter of rows.
func scatterWholeRows(e *edit.Editor, scatter *graph.Node) bool {
	data, fixed := e.Facts.Of(scatter.Input(0)).Static()
	wide, rows := transposedNonZero(e, scatter.Input(1)), flattened(e, scatter.Input(2))
	if !fixed || wide == nil || !e.SameShape(wide.Input(0), scatter.Input(0)) || cmp.Or(ops.String(scatter, "reduction"), "none") != "none" {
		return false
	}
	expand := edit.Producer(wide.Input(0), "Expand")
	if expand == nil {
		return false
	}
	for mask := expand.Input(0); ; mask = mask.Producer().Input(0) {
		for _, use := range mask.Uses() {
			if n := use.Node; n.Is("NonZero") && n.Graph() == scatter.Graph() && selectsRows(e, n, expand.Input(0), rows, data) {
				b := e.At(scatter)
				e.SetInput(scatter, 1, b.Transpose(n.Output(0), 1, 0))
				e.SetInput(scatter, 2, rows)
				return true
			}
		}
		if !ops.IsReshape(mask.Producer()) {
			return false
		}
	}
}

// selectsRows reports whether rows has one for each element that a NonZero finds, in a mask that column spreads over the rest of data.
func selectsRows(e *edit.Editor, nonZero *graph.Node, column, rows *graph.Value, data []int64) bool {
	mask, _ := e.Facts.Of(nonZero.Input(0)).Static()
	spread, _ := e.Facts.Of(column).Static()
	if len(mask) == 0 || len(mask) > len(data) || !slices.Equal(mask, data[:len(mask)]) {
		return false
	}
	return slices.Equal(spread, slices.Concat(mask, slices.Repeat([]int64{1}, len(data)-len(mask)))) &&
		edit.SameDims(e.Dims(rows), append([]sym.Expr{lengthOf(e, nonZero)}, sym.Ints(data[len(mask):])...))
}

// flattened returns what a scatter's updates were before they became a vector. If that has just as many elements
// as the scatter needs, a Slice from its start, or else an Expand, has changed nothing.
func flattened(e *edit.Editor, updates *graph.Value) *graph.Value {
	slice := edit.Producer(updates, "Slice")
	if slice != nil && slices.Equal(knownNumbers(e, slice.Input(1)), []float64{0}) && (slice.Input(4) == nil || slices.Equal(knownNumbers(e, slice.Input(4)), []float64{1})) {
		updates = slice.Input(0)
	}
	if n := updates.Producer(); ops.IsReshape(n) {
		updates = n.Input(0)
	}
	if expand := edit.Producer(updates, "Expand"); expand != nil && slice == nil {
		updates = expand.Input(0)
	}
	return updates
}
