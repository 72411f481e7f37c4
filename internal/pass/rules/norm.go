package rules

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// canFuse says why x cannot go through op, which came with that opset, or returns nil.
// Other types than float32 would be computed at another precision than before.
func canFuse(e *edit.Editor, n *graph.Node, x *graph.Value, op string, since int) error {
	switch {
	case n.Opset() < since:
		return fmt.Errorf("%s needs opset %d", op, since)
	case e.Elem(x) != tensorvalue.Float32:
		return fmt.Errorf("%s would round %s differently", op, e.Elem(x))
	}
	return nil
}

var errNormAxes = errors.New("the axes are not the last ones, or their lengths are not known")

// FuseLayerNorm matches at the first ReduceMean, and changes results by rounding only.
var FuseLayerNorm = &edit.Rule{
	Name:    "fuse-layernorm",
	Doc:     "recognise LayerNormalization (opset 17)",
	Ops:     []string{"ReduceMean"},
	Rewrite: fuseLayerNorm,
}

func fuseLayerNorm(s edit.Site) error {
	e, n := s.Editor, s.Node
	l, ok := pattern.MatchLayerNorm(n)
	if !ok || len(l.Casts) > 0 || !isWiredAsLayerNorm(e, l) {
		return nil
	}
	epsilon, ok := scalar(e, pattern.Other(l.Epsilon, l.Variance.Output(0)), l.X)
	if !ok {
		return nil
	}
	axes := trailingAxes(e, l.Mean)
	if axes == 0 || axes != trailingAxes(e, l.Variance) {
		return errNormAxes
	}
	if err := canFuse(e, n, l.X, "LayerNormalization", 17); err != nil {
		return err
	}
	return norm{op: "LayerNormalization", x: l.X, result: l.Normalized, axes: axes, epsilon: epsilon}.fuse(s)
}

// isWiredAsLayerNorm checks what the matcher leaves open: the order of operands, and the exponent.
func isWiredAsLayerNorm(e *edit.Editor, l pattern.LayerNorm) bool {
	return !slices.ContainsFunc(l.Subs, func(sub *graph.Node) bool { return sub.Input(0) != l.X }) &&
		slices.Contains(l.Subs, l.Pow.Input(0).Producer()) && isScalar(e, l.Pow.Input(1), l.X, 2) &&
		l.Div.Input(1) == l.Sqrt.Output(0) && l.Variance.Input(0) == l.Pow.Output(0)
}

// trailingAxes returns how many axes a reduction covers, if they are the last ones and are kept; otherwise 0.
func trailingAxes(e *edit.Editor, reduce *graph.Node) int {
	rank := e.Rank(reduce.Input(0))
	if rank <= 0 {
		return 0
	}
	r, err := ops.ReduceOf(reduce, e.Facts, rank)
	if err != nil || !r.KeepDims || len(r.Axes) == 0 || r.Axes[0] != rank-len(r.Axes) {
		return 0
	}
	return len(r.Axes)
}

// A norm is a matched normalization, before any scale and shift.
type norm struct {
	op        string
	x, result *graph.Value
	axes      int // how many of the last
	epsilon   float64
}

// fuse takes in the scale and shift that follow, if they have the shape of the normalized axes.
func (m norm) fuse(s edit.Site) error {
	e := s.Editor
	dims := e.Dims(m.x)[e.Rank(m.x)-m.axes:]
	parameter := func(op string) *graph.Value {
		next := pattern.Reader(m.result)
		if !next.Is(op) {
			return nil
		}
		v := pattern.Other(next, m.result)
		if e.Rank(v) != m.axes || !edit.SameDims(e.Dims(v), dims) {
			return nil
		}
		m.result = next.Output(0)
		return v
	}
	scale := parameter("Mul")
	var shift *graph.Value
	if m.op == "LayerNormalization" {
		shift = parameter("Add")
	}
	shape, static := sym.Static(dims)
	count, err := tensorvalue.Count(shape)
	if scale == nil && (!static || err != nil || count > leastBudget/4) {
		return errNormAxes
	}
	return rebuild(s, m.result.Producer(), func(b edit.Builder) *graph.Value {
		if scale == nil {
			scale = floats(b, tensorvalue.Float32, slices.Repeat([]float64{1}, int(count)), shape...)
		}
		return b.OnAxis(-m.axes).With(graph.FloatAttr("epsilon", float32(m.epsilon))).Op(m.op, m.x, scale, shift)
	})
}

// FuseRMSNorm matches at the ReduceMean, and changes results by rounding only.
var FuseRMSNorm = &edit.Rule{
	Name: "fuse-rmsnorm",
	Doc:  "recognise RMSNormalization (opset 23)",
	Ops:  []string{"ReduceMean"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		x := squared(e, n.Input(0))
		add := pattern.Next(n, "Add")
		sqrt := pattern.Next(add, "Sqrt")
		if x == nil || sqrt == nil || e.Match(centered, x) != nil {
			return nil
		}
		epsilon, ok := scalar(e, pattern.Other(add, n.Output(0)), x)
		result := dividedBy(e, x, sqrt.Output(0))
		if !ok || result == nil {
			return nil
		}
		axes := trailingAxes(e, n)
		if axes == 0 {
			return errNormAxes
		}
		if err := canFuse(e, n, x, "RMSNormalization", 23); err != nil {
			return err
		}
		return norm{op: "RMSNormalization", x: x, result: result, axes: axes, epsilon: epsilon}.fuse(s)
	},
}

// centered has had a mean taken off, which makes its norm part of a LayerNormalization.
var centered = edit.Op("Sub", edit.Any(), edit.Shared("ReduceMean"))

// squared returns the x of which v is x*x or x^2, or nil.
func squared(e *edit.Editor, v *graph.Value) *graph.Value {
	n := edit.Sole(v, "Pow", "Mul")
	if n.Is("Mul") && n.Input(0) == n.Input(1) || n.Is("Pow") && isScalar(e, n.Input(1), n.Input(0), 2) {
		return n.Input(0)
	}
	return nil
}

// dividedBy returns the value that is x/d or x*(1/d), if that is all that d is for.
func dividedBy(e *edit.Editor, x, d *graph.Value) *graph.Value {
	n := pattern.Reader(d)
	divides := n.Is("Div") && n.Input(1) == d
	switch {
	case divides && n.Input(0) == x:
		return n.Output(0)
	case n.Is("Reciprocal") || divides && isScalar(e, n.Input(0), x, 1):
		if mul := pattern.Next(n, "Mul"); mul != nil && pattern.Other(mul, n.Output(0)) == x {
			return mul.Output(0)
		}
	}
	return nil
}
