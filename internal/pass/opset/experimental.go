package opset

import (
	"errors"
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// experimentalChanges lists the operators that ONNX withdrew. Old models have them, and ONNX Runtime runs them up to opset 9.
func experimentalChanges() []change {
	return []change{
		{9, "MeanVarianceNormalization", meanVarianceByAxes, nil},
		{10, "Affine ImageScaler ParametricSoftplus Scale ScaledTanh", experimentalFormula, nil},
		{10, "Crop", cropAsSlice, nil},
		{10, "DynamicSlice", renamed("Slice"), nil},
	}
}

func meanVarianceByAxes(s *site) error {
	x, axes := s.In(0), []int{0, 2, 3}
	if s.Int("across_channels") != 0 {
		axes = ops.Span(0, 4)
	}
	if s.Int("normalize_variance") == 0 {
		return s.replace(s.Op("Sub", x, s.Along("ReduceMean", x, axes...)))
	}
	return s.replace(s.standardize(x, axes))
}

func experimentalFormula(s *site) error {
	return s.unary(func(x *graph.Value) *graph.Value {
		by := func(op string, v *graph.Value, name string) *graph.Value {
			return s.Op(op, v, s.Number(x, float64(ops.Float(s.Node, name))))
		}
		switch s.Node.Op() {
		case "Affine":
			return by("Add", by("Mul", x, "alpha"), "beta")
		case "ParametricSoftplus":
			return by("Mul", s.Op("Softplus", by("Mul", x, "beta")), "alpha")
		case "ScaledTanh":
			return by("Mul", s.Op("Tanh", by("Mul", x, "beta")), "alpha")
		}
		y := by("Mul", x, "scale")
		if bias := ops.Floats(s.Node, "bias"); len(bias) > 0 {
			y = s.Op("Add", y, s.As(s.Known(s.Reshape(s.Const(tensorvalue.Vector(bias...)), -1, 1, 1)), s.Editor.Elem(x)))
		}
		return y
	})
}

func cropAsSlice(s *site) error {
	border, size := ops.Ints(s.Node, "border"), ops.Ints(s.Node, "scale")
	if len(border) != 4 || len(size) != 0 && len(size) != 2 {
		return errors.New("its border needs 4 values, and its scale none or 2")
	}
	starts, ends := []int64{border[1], border[0]}, []int64{-border[3], -border[2]} // it lists left, top, right and bottom
	for i := range ends {
		if len(size) > 0 {
			ends[i] = starts[i] + size[i]
		} else if ends[i] == 0 {
			ends[i] = math.MaxInt64
		}
	}
	return s.replace(s.Slice(s.In(0), starts, ends, []int{2, 3}, nil))
}
