package cure

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/pattern"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/rules"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var requantizeWeights = &Cure{
	Rule: edit.Rule{
		Name:  "requantize-weights",
		Doc:   "quantize the weights of a product again, to symmetric int8 with one scale",
		Ops:   []string{"Conv", "ConvTranspose", "MatMul", "Gemm"},
		Cures: []string{reason.Quantization, reason.Target},
		Match: matchRequantize,
	},
	Suits: func(n *graph.Node) bool {
		return n.Is("Conv", "ConvTranspose", "MatMul", "Gemm") && isStoredQuantized(n.Input(1))
	},
	Kind:  Approximate,
	Bound: "each weight moves by at most 1/254 of the largest in its tensor",
}

func matchRequantize(e *edit.Editor, n *graph.Node) (func(), error) {
	input, quantized := gridOf(e, n.Input(0).Producer())
	if !quantized || !isStoredQuantized(n.Input(1)) || n.Input(2) != nil && !isStoredQuantized(n.Input(2)) {
		return nil, nil
	}
	weights, err := dequantizedNumbers(e, n.Input(1).Producer())
	var bias []float64
	if err == nil && n.Input(2) != nil {
		bias, err = dequantizedNumbers(e, n.Input(2).Producer())
	}
	if err != nil {
		return nil, err
	}
	inputScale, _ := input.numbers(e)
	scale := float32(cmp.Or(largestMagnitude(weights), 1) / math.MaxInt8)
	biasScale := scale * float32(inputScale)
	if largestMagnitude(bias) >= float64(biasScale)*math.MaxInt32 {
		return nil, errors.New("the bias would not fit in int32")
	}
	return func() {
		e.SetInput(n, 1, quantizedLike[int8](e, n, n.Input(1), weights, scale))
		if bias != nil {
			e.SetInput(n, 2, quantizedLike[int32](e, n, n.Input(2), bias, biasScale))
		}
	}, nil
}

func isStoredQuantized(v *graph.Value) bool {
	return ops.IsDequantized(v) && v.Producer().Input(0).Constant() != nil
}

func dequantizedValue(e *edit.Editor, dq *graph.Node) (*tensorvalue.Value, error) {
	t, err := rules.Defer(e, dq)
	if err != nil {
		return nil, err
	}
	return t.Value()
}

func dequantizedNumbers(e *edit.Editor, dq *graph.Node) ([]float64, error) {
	value, err := dequantizedValue(e, dq)
	if err != nil {
		return nil, err
	}
	return value.Float64s()
}

func largestMagnitude(numbers []float64) (largest float64) {
	for _, x := range numbers {
		largest = max(largest, math.Abs(x))
	}
	return largest
}

// quantizedLike stores numbers on a symmetric grid, in the shape of like, and dequantizes them before n.
func quantizedLike[T int8 | int32](e *edit.Editor, n *graph.Node, like *graph.Value, numbers []float64, scale float32) *graph.Value {
	steps := make([]T, len(numbers))
	for i, x := range numbers {
		steps[i] = T(math.RoundToEven(x / float64(scale)))
	}
	dims, _ := e.Facts.Of(like).Static()
	value, _ := tensorvalue.New(dims, steps) // the numbers were read in this shape
	b := e.At(n)
	return b.Op("DequantizeLinear", b.Const(value), b.Const(tensorvalue.Scalar(scale)), b.Const(tensorvalue.Scalar(T(0))))
}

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
		count, err := runAt(e, &edit.Rule{Ops: []string{"MatMulInteger", "ConvInteger"}, Match: matchDynamicProduct}, products)
		return Outcome{Count: count}, err
	},
}

// matchDynamicProduct matches Cast(product(quantize(x), weights) + any bias) * (scale of x * scale of the weights).
func matchDynamicProduct(e *edit.Editor, n *graph.Node) (func(), error) {
	sum := cmp.Or(pattern.Next(n, "Add"), n)
	quantize, cast := edit.Producer(n.Input(0), "DynamicQuantizeLinear"), pattern.Next(sum, "Cast")
	rescale := pattern.Next(cast, "Mul")
	if quantize == nil || rescale == nil || n.Input(2) != quantize.Output(2) || e.Elem(cast.Output(0)) != tensorvalue.Float32 {
		return nil, nil
	}
	scales := edit.Producer(pattern.Other(rescale, cast.Output(0)), "Mul")
	if scales == nil || !e.SameShape(rescale.Output(0), n.Output(0)) {
		return nil, nil
	}
	scale, zero := pattern.Other(scales, quantize.Output(1)), n.Input(3)
	byColumn := func(v *graph.Value) bool { return isSingle(e, v) || n.Is("MatMulInteger") && e.Rank(v) == 1 }
	if scale == nil || !byColumn(scale) || zero != nil && !byColumn(zero) {
		return nil, nil
	}
	var bias, layout *graph.Value
	if sum != n {
		if bias, layout = dynamicBias(pattern.Other(sum, n.Output(0)), scales.Output(0)); bias == nil || !isSingle(e, scale) {
			return nil, nil
		}
	}
	return func() {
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
	}, nil
}

// dynamicBias matches Reshape(Cast(Floor(bias / scale)), layout), or returns nil.
func dynamicBias(v, scale *graph.Value) (bias, layout *graph.Value) {
	reshape := edit.Producer(v, "Reshape")
	n := reshape
	for _, step := range [][]string{{"Cast"}, {"Floor", "Round"}, {"Div"}} {
		if n == nil {
			break
		}
		n = edit.Producer(n.Input(0), step...)
	}
	if n == nil || n.Input(1) != scale {
		return nil, nil
	}
	return n.Input(0), reshape.Input(1)
}

// settled returns a node's result as a constant, however large, if its inputs are known; otherwise v itself.
func settled(e *edit.Editor, v *graph.Value) *graph.Value {
	n := v.Producer()
	if n == nil {
		return v
	}
	for i, input := range n.Inputs() {
		if t := constantOf(e.Facts, input); t != nil && input.Constant() == nil {
			e.SetInput(n, i, e.At(n).Tensor(t))
		}
	}
	if t, err := rules.Defer(e, n); err == nil {
		return e.At(n).Tensor(t)
	}
	return v
}
