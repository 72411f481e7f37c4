package dynamic

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A layout lists the dims that have been merged into one axis, outermost first. None is 1.
type layout []sym.Expr

func (l layout) dim() sym.Expr { return sym.Product(l...) }

// then appends a dim, and joins numbers that stand side by side.
func (l layout) then(dims ...sym.Expr) layout {
	l = slices.Clone(l)
	for _, d := range dims {
		switch last := len(l) - 1; {
		case d.Is(1):
		case last >= 0 && l[last].IsInt() && d.IsInt():
			l[last] = sym.Mul(l[last], d)
		default:
			l = append(l, d)
		}
	}
	return l
}

// A tracker follows the layouts of a model's axes, as it is shown the nodes in order.
type tracker struct {
	*edit.Editor
	*sizes
	layouts map[*graph.Value][]layout
	counted map[*graph.Value][]string // the dims that a value's elements were counted or searched along
	latest  map[sym.Expr]layout       // for a dim that comes back, as when a token is joined and cut off again
}

func newTracker(e *edit.Editor, s *sizes) *tracker {
	return &tracker{Editor: e, sizes: s, layouts: map[*graph.Value][]layout{}, latest: map[sym.Expr]layout{}, counted: map[*graph.Value][]string{}}
}

func (t *tracker) layoutOf(v *graph.Value, axis int) layout {
	d := t.Dims(v)[axis]
	if known := t.layouts[v]; axis < len(known) && known[axis].dim() == d {
		return known[axis]
	} else if l := t.latest[d]; l != nil {
		return l
	}
	return layout(nil).then(d)
}

func (t *tracker) anyGrows(v *graph.Value) bool { return slices.ContainsFunc(t.Dims(v), t.grows) }

// note records the layouts of n's results, and what they count.
func (t *tracker) note(n *graph.Node) {
	t.noteCounts(n)
	for _, v := range n.Outputs() {
		if !t.anyGrows(v) {
			continue
		}
		dims, found := t.Dims(v), t.rearranged(n, v)
		layouts := make([]layout, len(dims))
		for axis, d := range dims {
			if axis < len(found) && found[axis].dim() == d {
				layouts[axis] = found[axis]
			} else {
				layouts[axis] = t.inherited(n, v, axis)
			}
			if len(layouts[axis]) > 1 {
				t.latest[d] = layouts[axis]
			}
		}
		t.layouts[v] = layouts
	}
}

// rearranged returns the layouts that a reshape or a Transpose gives, or nil.
func (t *tracker) rearranged(n *graph.Node, v *graph.Value) (found []layout) {
	x, dims := n.Input(0), t.Dims(v)
	if n.Is("Transpose") {
		perm, _ := ops.Perm(n, t.Rank(x))
		for _, axis := range perm {
			found = append(found, t.layoutOf(x, axis))
		}
	} else if to, known := all(dims, t.grown); known && ops.IsReshape(n) {
		found, _ = regroup(t.parts(x, t.grown), to, func(_ part, holders []int) int {
			return holders[max(0, slices.IndexFunc(holders, func(axis int) bool { return !dims[axis].IsInt() }))]
		})
	}
	return found
}

// inherited returns the layout of an axis that comes from an input, whole, repeated or cut into blocks.
func (t *tracker) inherited(n *graph.Node, v *graph.Value, axis int) layout {
	d := t.Dims(v)[axis]
	for _, x := range n.Inputs() {
		dims := t.Dims(x)
		if i := axis + len(dims) - t.Rank(v); i >= 0 && dims[i] == d {
			return t.layoutOf(x, i)
		} else if i := slices.Index(dims, d); i >= 0 && !n.Is("Concat", "Tile", "Slice", "Split") {
			return t.layoutOf(x, i)
		}
	}
	if x := n.Input(0); n.Is("Concat", "Tile", "Slice", "Split") && t.Rank(x) == t.Rank(v) && t.grows(d) {
		_, block := t.layoutOf(x, axis).blocks()
		if l := (layout{}).then(sym.FloorDiv(d, block.dim())).then(block...); len(l) <= len(block)+1 && l.dim() == d {
			return l
		}
	}
	return t.layoutOf(v, axis)
}

// blocks returns the number that l begins with, or 1, and the rest.
func (l layout) blocks() (count int64, block layout) {
	if len(l) > 0 && l[0].IsInt() {
		count, _ = l[0].Int()
		return count, l[1:]
	}
	return 1, l
}

// A span places an axis among the others, by the products of the sizes before and up to it.
type span struct{ start, end int64 }

func spanOf(sizes []int64, axis int) span {
	start := ops.Product(sizes[:axis])
	return span{start, start * sizes[axis]}
}

func (s span) size() int64 { return s.end / s.start }

func (s span) holds(inner span) bool {
	return inner.start%s.start == 0 && inner.end%inner.start == 0 && s.end%inner.end == 0
}

func (s span) overlap(other span) span { return span{max(s.start, other.start), min(s.end, other.end)} }

// A part is a dim that is no number, with its place among a tensor's elements.
type part struct {
	dim  sym.Expr
	axis int
	span
}

// parts returns those of x in order, or nil if its shape is not known.
func (t *tracker) parts(x *graph.Value, sizeOf func(sym.Expr) int64) (list []part) {
	if _, known := all(t.Dims(x), sizeOf); !known {
		return nil
	}
	start := int64(1)
	for axis := range t.Dims(x) {
		for _, d := range t.layoutOf(x, axis) {
			end := start * max(sizeOf(d), 1)
			if !d.IsInt() {
				list = append(list, part{d, axis, span{start, end}})
			}
			start = end
		}
	}
	return list
}

// A quotient is a dim divided by a number, after another is added.
type quotient struct {
	of       sym.Expr
	plus, by int64
}

func (q quotient) dim() sym.Expr { return sym.FloorDiv(sym.Add(q.of, sym.Int(q.plus)), sym.Int(q.by)) }

// regroup lays parts out in axes of these sizes, or returns nil. Pick chooses
// among the axes that a part touches: one of size 1 may lie on a border, and a
// larger one may be split, in which case the chosen axis gets a quotient.
func regroup(parts []part, to []int64, pick func(p part, holders []int) int) (layouts []layout, splits []quotient) {
	layouts, filled := make([]layout, len(to)), make([]int64, len(to))
	for axis := range to {
		filled[axis] = spanOf(to, axis).start
	}
	first := 0
	for _, p := range parts {
		var holders []int
		for axis := first; axis < len(to); axis++ {
			s := spanOf(to, axis)
			if shared := s.overlap(p.span); s.holds(shared) && p.holds(shared) && (p.size() == 1 || shared.size() > 1) {
				holders = append(holders, axis)
			}
		}
		if len(holders) == 0 {
			return nil, nil
		}
		first = pick(p, holders)
		shared, d := spanOf(to, first).overlap(p.span), p.dim
		if shared != p.span {
			splits = append(splits, quotient{of: d, by: p.size() / shared.size()})
			d = splits[len(splits)-1].dim()
		}
		if shared.start%filled[first] != 0 || shared != p.span && len(p.dim.Names()) > 1 {
			return nil, nil
		}
		layouts[first], filled[first] = layouts[first].then(sym.Int(shared.start/filled[first]), d), shared.end
	}
	for axis := range to {
		layouts[axis] = layouts[axis].then(sym.Int(spanOf(to, axis).end / filled[axis]))
	}
	return layouts, splits
}
