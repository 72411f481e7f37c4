package timing

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/replay"
)

// spelledOut finds the operators that are written in parts, which the compiler puts together.
// It maps each node of a layer normalization to its first mean, and each of a Gelu to its Tanh.
func spelledOut(r *replay.Result) map[*graph.Node]*graph.Node {
	wholes := map[*graph.Node]*graph.Node{}
	for n := range r.Model.Graph().Nodes() {
		var parts []*graph.Node
		if n.Is("Tanh") {
			parts = geluParts(r.Facts, n)
		} else {
			parts = normParts(r.Facts, n)
		}
		if parts != nil && r.OnFirst(n) && !slices.ContainsFunc(parts, func(part *graph.Node) bool { return r.Of(part).Partition != r.Of(n).Partition }) {
			for _, part := range parts {
				wholes[part] = n
			}
		}
	}
	return wholes
}

func normParts(known *facts.Table, mean *graph.Node) []*graph.Node {
	l, found := pattern.MatchLayerNorm(mean)
	if !found {
		return nil
	}
	parts := slices.Concat(l.Subs, l.Casts, []*graph.Node{l.Mean, l.Pow, l.Variance, l.Epsilon, l.Sqrt, l.Div})
	for _, affine := range []*graph.Node{l.Scale, l.Shift} {
		if affine == nil || !slices.ContainsFunc(affine.Inputs(), func(v *graph.Value) bool { return known.Of(v).IsConstant() }) {
			break
		}
		parts = append(parts, affine)
	}
	return parts
}

// geluParts matches x * (1 + Tanh(a * (x + b * x^3))) / 2 by its wiring.
func geluParts(known *facts.Table, tanh *graph.Node) []*graph.Node {
	plus := pattern.Next(tanh, "Add")
	gated := pattern.Next(plus, "Mul")
	if gated == nil {
		return nil
	}
	x, half := pattern.Other(gated, plus.Output(0)), pattern.Next(gated, "Mul")
	if half == nil || !known.Of(pattern.Other(half, gated.Output(0))).IsConstant() {
		half = x.Producer()
		if !half.Is("Mul") || !pattern.Private(x, 1) {
			return nil
		}
		if x = half.Input(0); known.Of(x).IsConstant() {
			x = half.Input(1)
		}
	}
	const fewest, most = 4, 5 // nodes of the polynomial
	parts, pending := []*graph.Node{}, []*graph.Value{tanh.Input(0)}
	for i := 0; i < len(pending); i++ {
		if v := pending[i]; v != x && !known.Of(v).IsConstant() {
			if !v.Producer().Is("Mul", "Add", "Pow") || !pattern.Private(v, 1) || len(parts) == most {
				return nil
			}
			parts, pending = append(parts, v.Producer()), append(pending, v.Producer().Inputs()...)
		}
	}
	if len(parts) < fewest {
		return nil
	}
	return append(parts, tanh, plus, gated, half)
}
