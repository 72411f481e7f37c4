package prepare

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// At level 1 the runtime adds only ONNX's own operators, so it needs the opsets that have these.
const (
	geluOpset      = 20
	layerNormOpset = 17
)

// shortRoot2 is how one exporter writes the square root of two.
const shortRoot2 = 1.41421

func (r *replay) fuseGelu(div *graph.Node) {
	if !div.Is("Div") || div.Opset() < geluOpset {
		return
	}
	g, ok := pattern.MatchGelu(div)
	if !ok || !isPlainFloat(r.Elem(g.X)) || !r.isAbout(g.One, 1) || !r.isAbout(g.Half, 0.5) ||
		!r.isAbout(g.Root, math.Sqrt2) && !r.isAbout(g.Root, shortRoot2) {
		return
	}
	if g.HalfLast && producer(div, g.X).Is("Mul") { // the runtime mistakes this for the other form
		return
	}
	gelu := r.add(div, graph.NodeSpec{Op: "Gelu", Name: "Gelu", Inputs: []*graph.Value{g.X}})
	r.takeOutput(gelu, 0, g.Nodes[len(g.Nodes)-1].Output(0))
	r.fuse(gelu, g.Nodes...)
}

// fuseLayerNorm checks neither the exponent nor the order of operands, as the runtime does not.
func (r *replay) fuseLayerNorm(mean *graph.Node) {
	if !mean.Is("ReduceMean") || mean.Opset() < layerNormOpset {
		return
	}
	l, ok := pattern.MatchLayerNorm(mean)
	if !ok || l.Shift == nil || !r.isFloatNorm(l) || !r.reducesLastAxis(l.Mean, l.X) || !r.reducesLastAxis(l.Variance, l.X) {
		return
	}
	scale, bias := pattern.Other(l.Scale, l.Normalized), pattern.Other(l.Shift, l.Scale.Output(0))
	if r.Rank(scale) != 1 || r.Rank(bias) != 1 || r.sizeOrZero(scale) != r.sizeOrZero(bias) {
		return
	}
	x, nodes := l.X, l.Nodes()
	if cast := producer(mean, x); r.knows(cast, "Cast", 19) && pattern.Private(x, len(l.Subs)+1) {
		x, nodes = cast.Input(0), append(nodes, cast)
	}
	if r.release.Has(release.GuardsFusions) && !r.isSoundNorm(l, scale) {
		return
	}
	norm := r.recreate(l.Scale, "/LayerNormFusion/", graph.NodeSpec{
		Op: "LayerNormalization", Inputs: []*graph.Value{x, scale, bias}, Attrs: r.layerNormAttrs(l, x),
	})
	r.takeOutput(norm, 0, l.Shift.Output(0))
	r.fuse(norm, nodes...)
}

func (r *replay) isFloatNorm(l pattern.LayerNorm) bool {
	isFloat := func(v *graph.Value) bool { return isPlainFloat(r.Elem(v)) || r.Elem(v) == tensorvalue.BFloat16 }
	return isFloat(l.X) && isFloat(l.Pow.Input(0)) && isFloat(l.Pow.Input(1)) && isFloat(l.Normalized) &&
		!slices.ContainsFunc(l.Casts, func(cast *graph.Node) bool { return !r.knows(cast, "Cast", 19) })
}

func (r *replay) isSoundNorm(l pattern.LayerNorm, scale *graph.Value) bool {
	_, constant := r.single(pattern.Other(l.Epsilon, l.Variance.Output(0)))
	return constant && r.Elem(l.X) == r.Elem(scale)
}

func (r *replay) reducesLastAxis(mean *graph.Node, x *graph.Value) bool {
	axes, _ := ops.Axes(mean, r.Facts)
	return len(axes) == 1 && (axes[0] == -1 || axes[0] > 0 && axes[0] == int64(r.Rank(x)-1))
}

func (r *replay) sizeOrZero(vector *graph.Value) int64 {
	size, _ := r.Dims(vector)[0].Int()
	return size
}

func (r *replay) layerNormAttrs(l pattern.LayerNorm, x *graph.Value) []*graph.Attribute {
	operand := l.Epsilon.Input(1)
	if r.release.Has(release.GuardsFusions) {
		operand = pattern.Other(l.Epsilon, l.Variance.Output(0))
	}
	epsilon, known := r.single(operand)
	if !known || !r.release.Has(release.ReadsAnyEpsilon) && r.Elem(operand) != tensorvalue.Float32 {
		epsilon = 1e-5
	}
	attrs := []*graph.Attribute{graph.FloatAttr("epsilon", float32(epsilon)), graph.IntAttr("axis", -1)}
	if r.Elem(x) == tensorvalue.Float64 {
		attrs = append(attrs, graph.IntAttr("stash_type", int64(tensorvalue.Float64)))
	}
	return attrs
}
