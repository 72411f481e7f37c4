package dynamic

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// axesOfWork returns the axes of an input along which n picks, combines or counts positions,
// where the shape of its result need not show that.
func (t *tracker) axesOfWork(n *graph.Node, slot int) []int {
	rank := t.Rank(n.Input(slot))
	if slot > 0 || rank <= 0 {
		return nil
	}
	axis, err := ops.AxisOf(n, rank)
	switch op := n.Op(); {
	case ops.IsSoftmax(n):
		first, end, _ := ops.SoftmaxAxes(n, rank)
		return ops.Span(first, end)
	case n.Is("Gather", "GatherElements", "ScatterElements", "Scatter", "TopK", "LpNormalization") && err == nil:
		return []int{axis}
	case n.Is("LayerNormalization", "SimplifiedLayerNormalization", "RMSNormalization") && err == nil:
		return ops.Span(axis, rank)
	case n.Is("Slice"):
		written, _ := ops.Axes(n, t.Facts)
		if axes, _ := ops.Normalize(written, rank); len(axes) > 0 {
			return axes
		}
		count, _ := t.Facts.Of(n.Input(1)).Count().Int()
		return ops.Span(0, min(rank, max(int(count), len(ops.Ints(n, "starts")))))
	case n.Is("CumSum", "CumProd"):
		written, _ := t.Facts.Ints(n.Input(1))
		axes, _ := ops.Normalize(written, rank)
		return axes
	case n.Is("GatherND", "ScatterND"):
		depth, _ := t.Facts.Of(n.Input(1)).Dim(-1).Int()
		first := int(min(max(ops.Int(n, "batch_dims"), 0), int64(rank)))
		return ops.Span(first, min(first+int(depth), rank))
	case n.Is("Trilu"):
		return ops.Span(max(rank-2, 0), rank)
	case isRecurrent(n):
		return []int{min(timeAxis(n), rank-1)}
	case n.Domain() == schema.Microsoft && strings.Contains(op, "LayerNormalization"):
		return []int{rank - 1}
	case slices.ContainsFunc([]string{"Conv", "Pool", "Attention", "InstanceNorm", "GroupNorm", "LRN", "GridSample", "Rotary", "FT"},
		func(family string) bool { return strings.Contains(op, family) }): // only their first axis holds rows
		return ops.Span(1, rank)
	}
	return nil
}

// mixes reports whether n's result at one position of an input's axis depends on others.
func (t *tracker) mixes(n *graph.Node, slot, axis int) bool {
	x := n.Input(slot)
	d := t.Dims(x)[axis]
	if n.Is("Concat", "Split", "Slice", "Tile") { // whole blocks may be joined and parted
		_, block := t.layoutOf(x, axis).blocks()
		return slices.ContainsFunc(n.Outputs(), func(v *graph.Value) bool {
			if t.Rank(v) != t.Rank(x) {
				return false
			}
			_, kept := t.layoutOf(v, axis).blocks()
			return !slices.Equal(kept, block)
		})
	}
	carries := func(v *graph.Value) bool { return v != nil && (t.Rank(v) < 0 || slices.Contains(t.Dims(v), d)) }
	return slices.Contains(t.axesOfWork(n, slot), axis) || !slices.ContainsFunc(n.Outputs(), carries)
}

// countOf returns the number of v's axes that depend on a name.
func (t *tracker) countOf(v *graph.Value, name string) (count int) {
	for _, d := range t.Dims(v) {
		if slices.Contains(d.Names(), name) {
			count++
		}
	}
	return count
}

// isPlain reports whether d is a name and nothing more.
func isPlain(d sym.Expr) bool {
	_, plain := d.Name()
	return plain
}

func (t *tracker) noteCounts(n *graph.Node) {
	var names []string
	switch x := n.Input(0); {
	case n.Is("Range"):
		names = t.Facts.Of(n.Output(0)).Count().Names()
	case n.Is("NonZero", "NonMaxSuppression"):
		names = t.Facts.Of(x).Count().Names()
	case n.Is("TopK", "CumSum"):
		for _, axis := range t.axesOfWork(n, 0) {
			names = t.Dims(x)[axis].Names()
		}
	case n.Is("Loop"):
		if body := n.Attr("body").Graph(); body != nil && len(body.Inputs()) > 0 {
			t.counted[body.Inputs()[0]] = t.names()
		}
	}
	for slot, v := range query.Reads(n) {
		if slot == 0 || !ops.IsReshape(n) && !n.Is("Expand", "Tile", "Slice") { // the others only give a shape
			names = append(names, t.counted[v]...)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for _, v := range n.Outputs() {
		if v != nil && len(names) > 0 && !n.Is("Shape", "Size") && (t.Elem(v).IsInteger() || n.Is("Range", "Cast")) {
			t.counted[v] = names
		}
	}
}

// follows reports whether indices were counted along the rows that d holds, or if it holds none, along anything in it.
func (t *tracker) follows(indices *graph.Value, d sym.Expr) bool {
	return slices.ContainsFunc(d.Names(), func(name string) bool {
		return slices.Contains(t.counted[indices], name) && (!t.holdsRows(d) || t.holdsRows(sym.Name(name)))
	})
}

// tellsSize reports whether an element of v is known to follow a freed dim.
func (t *tracker) tellsSize(v *graph.Value) bool {
	return slices.ContainsFunc(t.Facts.Of(v).Elements, t.grows)
}
