package cure

import (
	"cmp"
	"errors"
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var requantizeWeights = &Cure{
	Rule: edit.Rule{
		Name:    "requantize-weights",
		Doc:     "quantize the weights of a product again, to symmetric int8 with one scale",
		Ops:     []string{"Conv", "ConvTranspose", "MatMul", "Gemm"},
		Cures:   []string{reason.Quantization, reason.Target, "scales-along-sum"},
		Rewrite: matchRequantize,
	},
	Suits: func(n *graph.Node) bool {
		return ops.IsWeighted(n) && isStoredQuantized(n.Input(1))
	},
	Kind:  Approximate,
	Bound: "each weight moves by at most 1/254 of the largest in its tensor",
}

func matchRequantize(s edit.Site) error {
	e, n := s.Editor, s.Node
	input, quantized := gridOf(e, n.Input(0).Producer())
	if !quantized || !isStoredQuantized(n.Input(1)) || n.Input(2) != nil && !isStoredQuantized(n.Input(2)) {
		return nil
	}
	weights, err := dequantizedNumbers(e, n.Input(1).Producer())
	var bias []float64
	if err == nil && n.Input(2) != nil {
		bias, err = dequantizedNumbers(e, n.Input(2).Producer())
	}
	if err != nil {
		return err
	}
	scale := float32(cmp.Or(largestMagnitude(weights), 1) / math.MaxInt8)
	biasScale := scale * float32(input.Scale)
	if largestMagnitude(bias) >= float64(biasScale)*math.MaxInt32 {
		return errors.New("the bias would not fit in int32")
	}
	return s.Do(func() {
		e.SetInput(n, 1, quantizedLike[int8](e, n, n.Input(1), weights, scale))
		if bias != nil {
			e.SetInput(n, 2, quantizedLike[int32](e, n, n.Input(2), bias, biasScale))
		}
	})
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
