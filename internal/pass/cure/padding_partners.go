package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
)

// linesUp reports whether the axes that n pairs with a padded one are padded alike. Another
// may have the same size in every run, as after a second search of one mask, and would keep it.
func (p *padding) linesUp(n *graph.Node) bool {
	a, b, y := p.e.Facts.Of(n.Input(0)), p.e.Facts.Of(n.Input(1)), p.e.Facts.Of(n.Output(0))
	switch {
	case n.Is("MatMul"):
		return p.pair(a.Dim(-1), b.Dim(max(b.Rank()-2, 0))) && p.broadcastFrom(2, n.Inputs()...)
	case n.Is("Gemm"):
		return p.broadcastFrom(0, n.Output(0), n.Input(2))
	case ops.IsElementwise(n), n.Is("LayerNormalization", "RMSNormalization"):
		return p.broadcastFrom(0, n.Inputs()...)
	case ops.IsQuantizer(n):
		axis, _ := quant.Axis(n, a.Rank())
		return b.Count().Is(1) || b.Rank() == 1 && p.pair(a.Dim(axis), b.Dim(0)) || b.Rank() > 1 && p.broadcastFrom(0, n.Inputs()...)
	case n.Is("Concat", "GatherElements"):
		joined, _ := ops.AxisOf(n, y.Rank())
		for axis := range y.Dims {
			if axis != joined && !p.pair(lists.Map(n.Inputs(), func(v *graph.Value) sym.Expr { return p.e.Facts.Of(v).Dim(axis) })...) {
				return false
			}
		}
		return y.Ranked
	case n.Is("GatherND"):
		return !slices.ContainsFunc(p.axesOf(n.Input(1)), func(axis int) bool { return int64(axis) < ops.Int(n, "batch_dims") })
	}
	return true
}

// pair reports whether dims that must be equal stay so. If the length alone decides them, inference will check that.
func (p *padding) pair(dims ...sym.Expr) bool {
	foreign := func(d sym.Expr) bool {
		_, decided := p.sizeAt(d, 1)
		return p.scattered || !decided || !p.follows(d)
	}
	return !slices.ContainsFunc(dims, p.follows) || !slices.ContainsFunc(dims, foreign) || len(slices.Compact(dims)) == 1
}

// broadcast is pair for dims that may also be 1.
func (p *padding) broadcast(dims ...sym.Expr) bool {
	return p.pair(slices.DeleteFunc(slices.Clone(dims), func(d sym.Expr) bool { return d.Is(1) })...)
}

// broadcastFrom asks broadcast about each axis of some values, but for so many at their end. A value may be nil.
func (p *padding) broadcastFrom(skipped int, values ...*graph.Value) bool {
	var met [][]sym.Expr
	for _, v := range values {
		if v != nil && p.e.Rank(v) < 0 {
			return false
		}
		for axis, d := range slices.Backward(p.e.Dims(v)) {
			if back := p.e.Rank(v) - 1 - axis; back < len(met) {
				met[back] = append(met[back], d)
			} else {
				met = append(met, []sym.Expr{d})
			}
		}
	}
	return !slices.ContainsFunc(met[min(skipped, len(met)):], func(dims []sym.Expr) bool { return !p.broadcast(dims...) })
}
