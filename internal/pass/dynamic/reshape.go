package dynamic

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// reshape gives a Reshape, or a Squeeze of a freed axis, a target under which each freed dim goes to the axis that held it.
func (r *repairer) reshape(n *graph.Node) bool {
	x, y := n.Input(0), n.Output(0)
	from, knownIn := all(r.Dims(x), r.old)
	to, knownOut := all(r.oldDims(y), r.old)
	if !knownIn || !knownOut || ops.Product(from) != ops.Product(to) || r.keepsUp(n) {
		return false
	}
	if n.Is("Squeeze") && !r.squeezesFreedAxis(n) {
		return r.nameSqueezedAxes(n, from)
	}
	written := r.Facts.Of(n.Input(1)).Elements
	x = r.moved(x, from, to)
	taken, guessed := make([]bool, len(to)), false
	layouts, splits := regroup(r.parts(x, r.old), to, func(p part, holders []int) int {
		holders = likeliestFirst(p, holders, to, taken, slices.Index(written, sym.Int(-1)))
		axis := holders[r.choose(len(holders), r.Dims(x), to, p.dim)]
		guessed = guessed || len(holders) > 1 && to[holders[1]] == 1 && !taken[holders[1]]
		taken[axis] = true
		return axis
	})
	if layouts == nil {
		return false
	}
	for _, q := range splits {
		r.quotients[q.dim()] = q
	}
	want := make([]sym.Expr, len(to))
	for axis, l := range layouts {
		want[axis] = r.product(l)
	}
	wanted, _ := all(want, r.grown)
	now, _ := all(r.Dims(y), r.grown)
	if r.guessed[y] = guessed; x == n.Input(0) && slices.Equal(now, wanted) {
		return false
	}
	target := r.target(x, want)
	switch {
	case target == nil:
		return false
	case n.Is("Squeeze"):
		y = r.b.Op("Reshape", x, target)
		r.guessed[y] = guessed
		r.Replace(n.Output(0), y)
	default:
		r.SetInputs(n, x, target)
		r.RemoveAttr(n, "allowzero")
	}
	return true
}

// keepsUp reports whether a Reshape's target says where each freed dim goes, or may do so.
func (r *repairer) keepsUp(n *graph.Node) bool {
	x, target := r.Facts.Of(n.Input(0)), r.Facts.Of(n.Input(1))
	if !n.Is("Reshape") {
		return false
	} else if target.Elements == nil || slices.Contains(target.Elements, sym.Expr{}) {
		return true
	}
	var named []string
	for axis, d := range target.Elements {
		if d.Is(0) {
			d = x.Dim(axis)
		}
		named = append(named, d.Names()...)
	}
	missing := func(name string) bool { return r.freed[name].old > 0 && !slices.Contains(named, name) }
	return !slices.ContainsFunc(x.Count().Names(), missing) && r.grown(x.Count()) == r.grown(r.Facts.Of(n.Output(0)).Count())
}

func (r *repairer) squeezesFreedAxis(n *graph.Node) bool {
	dims := r.Dims(n.Input(0))
	written, _ := ops.Axes(n, r.Facts)
	axes, _ := ops.Normalize(written, len(dims))
	if len(written) == 0 {
		axes = ops.Span(0, len(dims))
	}
	return slices.ContainsFunc(axes, func(axis int) bool { return r.grows(dims[axis]) && r.old(dims[axis]) == 1 })
}

// nameSqueezedAxes keeps a Squeeze without axes from taking a freed one whenever that is 1.
func (r *repairer) nameSqueezedAxes(n *graph.Node, from []int64) bool {
	if written, known := ops.Axes(n, r.Facts); !known || len(written) > 0 {
		return false
	}
	x, axes := n.Input(0), slices.DeleteFunc(ops.Span(0, len(from)), func(axis int) bool { return from[axis] != 1 })
	if len(axes) > 0 {
		x = r.b.Squeeze(x, axes...)
	}
	r.Replace(n.Output(0), x)
	return true
}

// moved transposes x if the Reshape stands for a Transpose: it only moves a freed axis of size 1 past others.
func (r *repairer) moved(x *graph.Value, from, to []int64) *graph.Value {
	long := func(sizes []int64) []int64 {
		return slices.DeleteFunc(slices.Clone(sizes), func(size int64) bool { return size == 1 })
	}
	axis := slices.IndexFunc(r.Dims(x), func(d sym.Expr) bool { return r.grows(d) && r.old(d) == 1 })
	if axis < 0 || !slices.Equal(long(from), long(to)) {
		return x
	}
	var places []int // of the axes of size 1 in the result, by the number of longer ones before them
	for i, size := range to {
		if size == 1 {
			places = append(places, len(long(to[:i])))
		}
	}
	if places = slices.Compact(places); slices.Contains(places, len(long(from[:axis]))) {
		return x
	}
	option := r.choose(len(places)+1, r.Dims(x), to)
	if option == len(places) {
		return x
	}
	perm, at := slices.Delete(ops.Span(0, len(from)), axis, axis+1), 0
	for passed := 0; passed < places[option]; at++ {
		if from[perm[at]] > 1 {
			passed++
		}
	}
	x = r.b.Transpose(x, slices.Insert(perm, at, axis)...)
	r.note(x.Producer())
	return x
}

// likeliestFirst orders the axes that a part may go to. Rest is the one that the target leaves open, or -1.
func likeliestFirst(p part, holders []int, to []int64, taken []bool, rest int) []int {
	unlikelihood := func(axis int) int {
		switch free := to[axis] == 1 && !taken[axis]; {
		case free && axis == p.axis:
			return 0
		case free:
			return 1
		case axis == rest:
			return 2
		case p.size() > 1: // the count of windows grows, and not their size
			return 3 + axis
		case to[axis] == 1 || axis == len(to)-1: // the last axis holds features
			return 3 + len(to)
		}
		return 3 + len(to) - 1 - axis // it leads the later axis, as in batch*heads
	}
	return slices.SortedStableFunc(slices.Values(holders), func(a, b int) int { return cmp.Compare(unlikelihood(a), unlikelihood(b)) })
}

// target builds the plainest target that reshapes x to these dims, or returns nil.
func (r *repairer) target(x *graph.Value, dims []sym.Expr) *graph.Value {
	target, open := slices.Clone(dims), -1
	for axis, d := range dims {
		if _, measured := r.sources[d]; !d.IsInt() && d == r.Facts.Of(x).Dim(axis) {
			target[axis] = sym.Int(0)
		} else if !d.IsInt() && (open < 0 || !measured) {
			open = axis
		}
	}
	if open >= 0 {
		target[open] = sym.Int(-1)
	}
	return r.vector(target)
}
