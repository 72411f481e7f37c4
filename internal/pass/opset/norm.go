package opset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/lower"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func inferenceBatchNorm(s *site) error {
	if s.Int("training_mode") != 0 || slices.ContainsFunc(s.Node.Outputs()[1:], func(v *graph.Value) bool { return v != nil }) {
		return errors.New("in training mode, its outputs before and from opset 14 differ")
	}
	return nil
}

// batchNormOfOneType computes in the widest of the node's types.
func batchNormOfOneType(s *site) error {
	inputs, widest := slices.Clone(s.Node.Inputs()), s.Elem()
	for _, v := range inputs {
		switch elem := s.Editor.Elem(v); {
		case !elem.Valid():
			return nil
		case elem.Bits() > widest.Bits():
			widest = elem
		case elem != widest && widest.Bits() == 16: // neither of the halves holds the other
			widest = tensorvalue.Float32
		}
	}
	for i, v := range inputs {
		inputs[i] = s.As(v, widest)
	}
	if widest == s.Elem() {
		s.Editor.SetInputs(s.Node, inputs...)
		return nil
	}
	if err := inferenceBatchNorm(s); err != nil {
		return s.needs("a mix of types in training mode")
	}
	return s.replace(s.As(s.Like(s.Node, inputs...), s.Elem()))
}

// batchNormByChannel writes out a norm that has parameters for each element, which opset 9 dropped.
func batchNormByChannel(s *site) error {
	if s.Int("spatial") != 0 || inferenceBatchNorm(s) != nil {
		return nil //nolint:nilerr // the relabel names the attribute
	}
	return s.unary(func(x *graph.Value) *graph.Value {
		scale, bias, mean, variance := s.In(1), s.In(2), s.In(3), s.In(4)
		factor := s.Op("Div", scale, s.Op("Sqrt", s.Op("Add", variance, s.Number(x, s.Float("epsilon")))))
		return s.Op("Add", s.Op("Mul", s.Op("Sub", x, mean), factor), bias)
	})
}

// layerNorm expands LayerNormalization and RMSNormalization.
func layerNorm(s *site) error {
	first, end := int(s.Int("axis")), 0
	// ONNX Runtime does not reduce an empty tensor along a negative axis, which shows only in the statistics.
	if first < 0 && first+s.Rank() >= 0 && slices.ContainsFunc(s.Node.Outputs()[1:], (*graph.Value).IsUsed) {
		first += s.Rank()
	}
	if first >= 0 {
		if end = s.Rank(); end <= first {
			return edit.ErrNoRank
		}
	} else if first < -max(s.Rank(), 32) {
		return errors.New("its axis is out of range")
	}
	if err := s.needElem(); err != nil {
		return err
	}
	x := s.In(0)
	if s.Elem() != tensorvalue.Float64 {
		x = s.As(x, ops.Elem(s.Node, "stash_type"))
	}
	norm := lower.Norm{
		Centred: s.Node.Is("LayerNormalization"), Axes: ops.Span(first, end), Epsilon: s.Float("epsilon"),
		Scale: s.In(1), Bias: s.In(2), Elem: cmp.Or(s.Editor.Elem(s.In(1)), s.Elem()),
	}
	y, mean, deviation := norm.Of(s.Builder, x)
	var inverse *graph.Value
	if mean != nil {
		stash := ops.Elem(s.Node, "stash_type")
		mean, inverse = s.As(mean, stash), s.As(s.Op("Reciprocal", deviation), stash)
	}
	return s.replace(y, mean, inverse)
}

// groupNorm treats each group as an instance. It never stops at opsets 18 to 20, whose version ONNX withdrew.
func groupNorm(s *site) error {
	groups := s.Int("num_groups")
	if s.Rank() < 2 {
		return edit.ErrNoRank
	}
	if groups < 1 {
		return fmt.Errorf("num_groups is %d", groups)
	}
	if err := s.needElem(); err != nil {
		return err
	}
	x := s.In(0)
	scale, bias := s.In(1), s.In(2)
	filled := func(value float64) *graph.Value { return s.Known(s.Op("Expand", s.Number(x, value), s.Ints(groups))) }
	if s.from >= 21 {
		if s.Elem() == tensorvalue.Float64 { // in which no runtime has the instance norm
			x = s.As(x, ops.Elem(s.Node, "stash_type"))
		}
		scale, bias = filled(1), filled(0)
	}
	y := s.With(graph.FloatAttr("epsilon", ops.Float(s.Node, "epsilon"))).Op("InstanceNormalization", s.Reshape(x, 0, groups, -1), scale, bias)
	// ONNX's own definition fails on an empty tensor too, so these Reshapes are the ones that exporters write.
	y = s.As(s.Op("Reshape", y, s.Known(s.Op("Shape", x))), s.Elem())
	if s.from >= 21 {
		column := s.column(1)
		y = s.Op("Add", s.Op("Mul", y, s.Known(s.Reshape(s.In(1), column...))), s.Known(s.Reshape(s.In(2), column...)))
	}
	return s.replace(y)
}

// groupNormByChannel repeats each group's scale and bias for its channels.
func groupNormByChannel(s *site) error {
	perGroup := s.Known(s.Concat(0, s.Ints(1), s.Op("Div", s.DimsAt(s.In(0), 1), s.Ints(s.Int("num_groups")))))
	for i := 1; i <= 2; i++ {
		s.Editor.SetInput(s.Node, i, s.Known(s.Reshape(s.Op("Expand", s.Reshape(s.In(i), -1, 1), perGroup), -1)))
	}
	return nil
}
