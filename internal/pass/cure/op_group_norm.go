package cure

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// groupNormInFull starts at the Reshape that ends a group norm as exporters write it. A compiler knows that for
// what it is only between an operator on images and a Mul and an Add by channel, so it gets those, though they do nothing.
func groupNormInFull(s site) error {
	const lines = 8 // of a tile
	exact, _ := beforeRounding(s.Editor, s.In(0))
	norm := edit.Producer(cmp.Or(exact, s.In(0)), "InstanceNormalization")
	if norm == nil || !isFixedAndFilled(s.Editor, s.Node) || s.Rank() != 3 || !OnlyNormalizes(norm, s.Editor.Facts) {
		return nil
	}
	dims, _ := s.Sizes(s.Node.Output(0), 0)
	groups, _ := s.Sizes(s.In(0), 0)
	if len(dims) < 3 || dims[0] != groups[0] || dims[1]%groups[1] != 0 {
		return nil
	}
	y, image := s.In(0), dims
	if len(dims) != 4 {
		if image = []int64{dims[0], dims[1], 1, ops.Product(dims[2:])}; image[3]%lines == 0 {
			image[2], image[3] = lines, image[3]/lines
		}
		x := s.shaped(s.unshaped(norm.Input(0)), image)
		ones := s.uniform(norm.Input(0), tensorvalue.Uint8, 1, dims[1], 1, 1, 1)
		x = s.roundedAs(norm.Input(0), s.With(graph.IntAttr("group", dims[1])).Op("Conv", x, ones))
		y = s.roundedAs(y, s.Like(norm, s.shaped(x, groups), norm.Input(1), norm.Input(2)))
	}
	r, _ := dequantizedBy(s.Editor, y)
	y = s.roundedAs(s.In(0), s.Op("Mul", s.shaped(y, image), s.uniform(y, r.elem, 1, dims[1], 1, 1)))
	y = s.Op("Add", y, s.uniform(y, r.elem, 0, dims[1], 1, 1))
	if !slices.Equal(image, dims) || s.isLeftInFloats() {
		y = s.shaped(s.roundedAs(s.In(0), y), dims)
	}
	return s.Replace(y)
}

// OnlyNormalizes reports whether the scale of an InstanceNormalization is 1 and its bias 0.
// Qualcomm's compiler takes that for granted in what it knows for a group norm, and drops both.
func OnlyNormalizes(norm *graph.Node, known ops.Constants) bool {
	return quant.AllAre(known, norm.Input(1), 1) && quant.AllAre(known, norm.Input(2), 0)
}

// isLeftInFloats reports whether the node's result has a reader that is no QuantizeLinear.
func (s site) isLeftInFloats() bool {
	y := s.Node.Output(0)
	return y.IsOutput() || slices.ContainsFunc(y.Uses(), func(use graph.Use) bool { return !ops.IsQuantize(use.Node) })
}

// uniform adds a constant of one whole number, to compute with x. If that is quantized, it is stored as elem.
func (s site) uniform(x *graph.Value, elem tensorvalue.Type, number float64, dims ...int64) *graph.Value {
	fill := func(int64) float64 { return number }
	if r, quantized := dequantizedBy(s.Editor, x); quantized {
		return s.Op(r.domain+"DequantizeLinear", s.Table(elem, dims, fill), s.Scalar(tensorvalue.Float32, 1), s.Scalar(elem, 0))
	}
	return s.Table(s.Editor.Elem(x), dims, fill)
}
