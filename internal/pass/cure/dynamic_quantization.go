package cure

import (
	"cmp"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var undoDynamic = &Cure{
	Rule: edit.Rule{
		Name:  "undo-dynamic-quantization",
		Doc:   "multiply in floats where the input is quantized at run time",
		Ops:   []string{"MatMulInteger", "ConvInteger", "DynamicQuantizeLinear"},
		Cures: []string{reason.NoBuilder, reason.NoKernel, reason.Type, reason.Rank, reason.Quantization, reason.Context},
	},
	Kind:  Approximate,
	Bound: "inputs are no longer rounded to 8 bits, so each differs by at most 1/510 of its tensor's range; a bias differs by at most one step of the product",
	Whole: func(e *edit.Editor, c Case) (Outcome, error) {
		products := slices.Clone(c.Nodes)
		for _, n := range c.Nodes {
			if n.Is("DynamicQuantizeLinear") {
				for _, use := range n.Output(0).Uses() {
					products = append(products, use.Node)
				}
			}
		}
		count, err := runOnce(e, &edit.Rule{Ops: []string{"MatMulInteger", "ConvInteger"}, Rewrite: matchDynamicProduct}, products)
		return Outcome{Count: count}, err
	},
}

// matchDynamicProduct matches Cast(product(quantize(x), weights) + any bias) * (scale of x * scale of the weights).
func matchDynamicProduct(s edit.Site) error {
	e, n := s.Editor, s.Node
	sum := cmp.Or(pattern.Next(n, "Add"), n)
	quantize, cast := edit.Producer(n.Input(0), "DynamicQuantizeLinear"), pattern.Next(sum, "Cast")
	rescale := pattern.Next(cast, "Mul")
	if quantize == nil || rescale == nil || n.Input(2) != quantize.Output(2) || e.Elem(cast.Output(0)) != tensorvalue.Float32 {
		return nil
	}
	scales := edit.Producer(pattern.Other(rescale, cast.Output(0)), "Mul")
	if scales == nil || !e.SameShape(rescale.Output(0), n.Output(0)) {
		return nil
	}
	scale, zero := pattern.Other(scales, quantize.Output(1)), n.Input(3)
	byColumn := func(v *graph.Value) bool { return isSingle(e, v) || n.Is("MatMulInteger") && e.Rank(v) == 1 }
	if scale == nil || !byColumn(scale) || zero != nil && !byColumn(zero) {
		return nil
	}
	var bias, layout *graph.Value
	if sum != n {
		if bias, layout = dynamicBias(e, pattern.Other(sum, n.Output(0)), scales.Output(0)); bias == nil || !isSingle(e, scale) {
			return nil
		}
	}
	return s.Do(func() {
		b := e.At(rescale)
		weights := b.Cast(n.Input(1), tensorvalue.Float32)
		if zero != nil {
			weights = settled(e, b.Op("Sub", settled(e, weights), b.Cast(zero, tensorvalue.Float32)))
		}
		weights = settled(e, b.Op("Mul", settled(e, weights), scale))
		y := b.With(n.Attrs()...).Op(strings.TrimSuffix(n.Op(), "Integer"), quantize.Input(0), weights)
		if bias != nil {
			y = b.Op("Add", y, b.Op("Reshape", bias, layout))
		}
		e.Replace(rescale.Output(0), y)
	})
}

// dynamicBias matches Reshape(Cast(Floor(bias / scale)), layout), or returns nil.
func dynamicBias(e *edit.Editor, v, scale *graph.Value) (bias, layout *graph.Value) {
	given, divisor, target := edit.Any(), edit.Any(), edit.Any()
	rounded := edit.Shared("Floor Round", edit.Shared("Div", given, divisor))
	m := e.Match(edit.Op("Reshape", edit.Shared("Cast", rounded), target), v)
	if m == nil || m.Value(divisor) != scale {
		return nil, nil
	}
	return m.Value(given), m.Value(target)
}
