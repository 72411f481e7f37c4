package dynamic

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// slice lets the bounds that were counted to the old end, or in blocks of a freed dim, follow it.
func (r *repairer) slice(n *graph.Node) bool {
	x := n.Input(0)
	s, err := ops.SliceOf(n, r.Facts, r.Rank(x))
	if err != nil {
		return false
	}
	starts, ends := sym.Ints(s.Starts), sym.Ints(s.Ends)
	for i, axis := range s.Axes {
		if r.grows(r.Dims(x)[axis]) {
			starts[i], ends[i] = r.bounds(r.layoutOf(x, axis), s.Starts[i], s.Ends[i], s.Steps[i])
		}
	}
	if slices.Equal(starts, sym.Ints(s.Starts)) && slices.Equal(ends, sym.Ints(s.Ends)) {
		return false
	}
	v := r.sliced(x, starts, ends, s.Axes, s.Steps)
	if v != nil {
		r.Replace(n.Output(0), v)
	}
	return v != nil
}

func (r *repairer) bounds(l layout, start, end, step int64) (sym.Expr, sym.Expr) {
	size := r.old(l.dim())
	if step < 0 {
		if start == size-1 || start == size {
			start = -1
		}
		if end == -size-1 {
			end = math.MinInt64
		}
		return sym.Int(start), sym.Int(end)
	}
	if kept := ops.Clamp(start, end, step, size); step == 1 && kept.Len < size {
		if marks := r.inBlocks(l, kept.Start, kept.Start+kept.Len); marks != nil {
			return marks[0], marks[1]
		}
	}
	if start == -size {
		start = 0
	}
	switch inner := func(bound int64) bool { return bound > 0 && bound < size }; {
	case end >= size && inner(start): // all but the first few, or the last few
		if last := start == size-1 && size > 2; last == (r.choose(2, l, start) == 0) {
			start -= size
		}
	case inner(end) && r.choose(2, l, start, end) == 1:
		end -= size
	}
	if end == size {
		end = math.MaxInt64
	}
	return sym.Int(start), sym.Int(end)
}

// inBlocks returns the positions as dims, if each lies between two of the equal blocks that an axis was joined from.
func (r *repairer) inBlocks(l layout, positions ...int64) (marks []sym.Expr) {
	count, block := l.blocks()
	size := r.old(block.dim())
	for _, at := range positions {
		if count == 1 || size <= 0 || at%size != 0 {
			return nil
		}
		marks = append(marks, r.product(layout{}.then(sym.Int(at/size)).then(block...)))
	}
	return marks
}

// sliced builds a Slice whose bounds may be dims, or returns nil.
func (r *repairer) sliced(x *graph.Value, starts, ends []sym.Expr, axes []int, steps []int64) *graph.Value {
	if both, static := sym.Static(slices.Concat(starts, ends)); static {
		return r.b.Slice(x, both[:len(starts)], both[len(starts):], axes, steps)
	}
	from, to := r.vector(starts), r.vector(ends)
	if from == nil || to == nil || r.b.Opset() < 10 {
		return nil
	}
	return r.b.Op("Slice", x, from, to, r.b.Ints(lists.Convert[int64](axes)...), r.b.Ints(steps...))
}

// split turns a Split with written sizes into Slices. Equal parts stay equal; otherwise the largest takes what is added.
func (r *repairer) split(n *graph.Node) bool {
	x := n.Input(0)
	axis, err := ops.AxisOf(n, r.Rank(x))
	sizes, _ := ops.IntsOperand(n, r.Facts, "split")
	if err != nil || len(sizes) != len(n.Outputs()) || !r.grows(r.Dims(x)[axis]) {
		return false
	}
	marks := r.borders(r.layoutOf(x, axis), sizes)
	if marks == nil {
		return false
	}
	parts := make([]*graph.Value, len(sizes))
	for i := range parts {
		if parts[i] = r.sliced(x, marks[i:i+1], marks[i+1:i+2], []int{axis}, []int64{1}); parts[i] == nil {
			return false
		}
	}
	r.ReplaceNode(n, parts...)
	return true
}

// borders returns where each part begins, and where the last ends; or nil.
func (r *repairer) borders(l layout, sizes []int64) []sym.Expr {
	d, count, positions := l.dim(), int64(len(sizes)), []int64{0}
	for i, size := range sizes {
		positions = append(positions, positions[i]+size)
	}
	if marks := r.inBlocks(l, positions...); marks != nil {
		return marks
	} else if count > 1 && (len(l) > 1 || r.holdsRows(d) || ops.AllAre(sizes, 1)) {
		return nil // the graph has nodes of their own for each row or step
	}
	marks := sym.Ints(positions)
	if ops.AllAre(sizes, sizes[0]) {
		chunk := quotient{d, count - 1, count}
		r.quotients[chunk.dim()] = chunk
		for i := range count {
			marks[i] = r.product(layout{}.then(sym.Int(i), chunk.dim()))
		}
	} else {
		largest := slices.Index(sizes, slices.Max(sizes))
		growing := (largest + r.choose(len(sizes), d, sizes)) % len(sizes)
		for i := growing + 1; i < len(sizes); i++ {
			if marks[i] = sym.Int(positions[i] - positions[count]); marks[i].Is(0) {
				marks[i] = sym.Int(math.MaxInt64)
			}
		}
	}
	marks[count] = sym.Int(math.MaxInt64)
	return marks
}

// gather serves constant indices that name the last position, or all of them in order.
func (r *repairer) gather(n *graph.Node) bool {
	x, indices := n.Input(0), n.Input(1)
	axis, err := ops.AxisOf(n, r.Rank(x))
	if err != nil || !r.grows(r.Dims(x)[axis]) {
		return false
	} else if l := r.layoutOf(x, axis); len(l) > 1 {
		return r.offsetRows(n, l)
	}
	list, _ := r.Facts.Ints(indices)
	switch size := r.old(r.Dims(x)[axis]); {
	case size > 2 && slices.Equal(list, []int64{size - 1}) && n.Opset() >= 11:
		last, err := tensorvalue.New(slices.Repeat([]int64{1}, r.Rank(indices)), []int64{-1})
		if err == nil {
			r.SetInput(n, 1, r.b.Const(last))
		}
		return err == nil
	case size > 1 && r.Rank(indices) == 1 && slices.Equal(list, lists.Convert[int64](ops.Span(0, min(int(size), len(list)+1)))):
		r.Replace(n.Output(0), x)
		return true
	}
	return false
}

// offsetRows lets each row of a Gather's indices pick from its own part of a flattened axis, if there used to be one row.
func (r *repairer) offsetRows(n *graph.Node, l layout) bool {
	indices, rows := n.Input(1), l[0]
	first := r.Facts.Of(indices).Dim(0)
	if !isPlain(rows) || !r.holdsRows(rows) || !r.wasOne(rows) || first != rows && !first.Is(1) || r.follows(indices, rows) || n.Opset() < 11 {
		return false
	}
	count, width := r.scalar(rows), r.scalar(r.product(l[1:]))
	if count == nil || width == nil {
		return false
	}
	starts := r.b.Op("Mul", r.b.Op("Range", r.number(0), count, r.number(1)), width)
	if rank := r.Rank(indices); rank > 1 {
		starts = r.b.Unsqueeze(starts, ops.Span(1, rank)...)
	}
	if r.Elem(indices) != tensorvalue.Int64 {
		indices = r.b.Cast(indices, tensorvalue.Int64)
	}
	r.SetInput(n, 1, r.b.Op("Add", r.b.Op("Mod", indices, width), starts)) // Mod serves negative indices
	return true
}
