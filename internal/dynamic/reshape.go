package dynamic

import (
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/sym"
)

// reshape gives n a target under which each freed dim goes to the axis that held it.
func (r *repairer) reshape(n *graph.Node, old []sym.Expr) bool {
	in := r.Dims(n.Input(0))
	from, knownIn := evaluate(in, r.base)
	to, knownOut := evaluate(old, r.base)
	if !knownIn || !knownOut || ops.Product(from) != ops.Product(to) || !slices.ContainsFunc(in, r.grows) {
		return false
	}
	probed, _ := evaluate(in, r.probe)
	now, known := evaluate(r.Dims(n.Output(0)), r.probe)
	target, constant := r.Facts.Ints(n.Input(1))
	if !constant && (!known || ops.Product(now) == ops.Product(probed)) {
		return false // it is computed, and keeps up
	}
	want := r.spread(in, old, from, to, slices.Index(target, -1))
	wanted, valid := evaluate(want, r.probe)
	if !valid || ops.Product(wanted) != ops.Product(probed) || known && slices.Equal(now, wanted) {
		return false
	}
	return r.retarget(n, want, wanted, probed)
}

// spread returns the old output dims, each scaled as the part of the input that it holds.
func (r *repairer) spread(in, old []sym.Expr, from, to []int64, rest int) []sym.Expr {
	want, claimed := slices.Clone(old), make([]bool, len(old))
	for i, d := range in {
		for _, name := range d.Names() {
			if r.sizes[name] == 0 {
				continue
			}
			start := ops.Product(from[:i])
			if j := carrier(to, span{start, start * from[i]}, r.sizes[name], rest, claimed); j >= 0 {
				others := maps.Clone(r.base)
				delete(others, name)
				want[j], claimed[j] = sym.FloorDiv(sym.Mul(want[j], d.Bind(others)), sym.Int(from[i])), true
			}
		}
	}
	return want
}

// A span places an axis among the others, by the products of the sizes before and up to it.
type span struct{ start, end int64 }

func (s span) holds(inner span) bool { return inner.start%s.start == 0 && s.end%inner.end == 0 }

// carrier returns the output axis that holds a dim of some size, which lies in
// an input axis, or -1. Rest is the axis that the target leaves open, or -1.
func carrier(to []int64, axis span, size int64, rest int, claimed []bool) int {
	var holders []int
	for j := range to {
		s := span{ops.Product(to[:j]), ops.Product(to[:j+1])}
		holds := s.holds(span{axis.start, axis.start * size})
		if to[j] == size && axis.holds(s) && !claimed[j] || holds && j == rest {
			return j
		} else if holds {
			holders = append(holders, j)
		}
	}
	// A size of 1 fits on either side of a border. It leads the later axis, as in
	// batch*heads, unless that is the last, which holds features.
	if len(holders) > 1 && holders[len(holders)-1] == len(to)-1 {
		holders = holders[:len(holders)-1]
	}
	if len(holders) == 0 {
		return -1
	}
	return holders[len(holders)-1]
}

// retarget writes the plainest target that gives the wanted dims, if there is one.
func (r *repairer) retarget(n *graph.Node, want []sym.Expr, wanted, probed []int64) bool {
	target, copies := slices.Clone(wanted), map[int]int{}
	var open, uncopied []int
	for j, d := range want {
		switch i := slices.Index(probed, wanted[j]); {
		case d.IsInt():
		case j < len(probed) && probed[j] == wanted[j] && !r.Dims(n.Input(0))[j].IsInt():
			target[j] = 0
		case i >= 0 && !r.Dims(n.Input(0))[i].IsInt():
			open, copies[j] = append(open, j), i
		default:
			uncopied = append(uncopied, j)
		}
	}
	if len(uncopied) > 1 {
		return false
	}
	if open = append(uncopied, open...); len(open) > 0 {
		target[open[0]] = -1
		delete(copies, open[0])
	}
	r.SetInput(n, 1, r.shapeFrom(n, n.Input(0), target, copies))
	r.RemoveAttr(n, "allowzero")
	return true
}

// evaluate returns the sizes, if all are known, positive and small enough to multiply.
func evaluate(dims []sym.Expr, at map[string]int64) ([]int64, bool) {
	const limit = 1 << 48
	sizes, count := make([]int64, len(dims)), int64(1)
	for i, d := range dims {
		size, known := d.Eval(at)
		if !known || size <= 0 || size > limit/count {
			return nil, false
		}
		sizes[i], count = size, count*size
	}
	return sizes, len(dims) > 0
}
