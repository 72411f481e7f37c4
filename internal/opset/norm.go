package opset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func inferenceBatchNorm(s *site) error {
	if s.int("training_mode") != 0 || slices.ContainsFunc(s.n.Outputs()[1:], func(v *graph.Value) bool { return v != nil }) {
		return errors.New("in training mode, its outputs before and from opset 14 differ")
	}
	return nil
}

// batchNormOfOneType computes in the widest of the node's types.
func batchNormOfOneType(s *site) error {
	inputs, widest := slices.Clone(s.n.Inputs()), s.elem()
	for _, v := range inputs {
		switch elem := s.e.Elem(v); {
		case !elem.Valid():
			return nil
		case elem.Bits() > widest.Bits():
			widest = elem
		case elem != widest && widest.Bits() == 16: // neither of the halves holds the other
			widest = tensorvalue.Float32
		}
	}
	for i, v := range inputs {
		inputs[i] = s.as(v, widest)
	}
	if widest == s.elem() {
		s.e.SetInputs(s.n, inputs...)
		return nil
	}
	if err := inferenceBatchNorm(s); err != nil {
		return s.needs("a mix of types in training mode")
	}
	return s.replace(s.as(s.Like(s.n, inputs...), s.elem()))
}

// batchNormByChannel writes out a norm that has parameters for each element, which opset 9 dropped.
func batchNormByChannel(s *site) error {
	if s.int("spatial") != 0 || inferenceBatchNorm(s) != nil {
		return nil //nolint:nilerr // the relabel names the attribute
	}
	return s.unary(func(x *graph.Value, number func(float64) *graph.Value) *graph.Value {
		scale, bias, mean, variance := s.in(1), s.in(2), s.in(3), s.in(4)
		factor := s.Op("Div", scale, s.Op("Sqrt", s.Op("Add", variance, number(float64(ops.Float(s.n, "epsilon"))))))
		return s.Op("Add", s.Op("Mul", s.Op("Sub", x, mean), factor), bias)
	})
}

// layerNorm expands LayerNormalization and RMSNormalization as exporters write them, so that runtimes fuse them again.
func layerNorm(s *site) error {
	first, end := int(s.int("axis")), 0
	// ONNX Runtime does not reduce an empty tensor along a negative axis, which shows only in the statistics.
	if first < 0 && first+s.rank() >= 0 && slices.ContainsFunc(s.n.Outputs()[1:], (*graph.Value).IsUsed) {
		first += s.rank()
	}
	if first >= 0 {
		if end = s.rank(); end <= first {
			return errRank
		}
	} else if first < -max(s.rank(), 32) {
		return errors.New("its axis is out of range")
	}
	if err := s.needElem(); err != nil {
		return err
	}
	axes, x := ops.Span(first, end), s.in(0)
	if s.elem() != tensorvalue.Float64 {
		x = s.as(x, ops.Elem(s.n, "stash_type"))
	}
	var mean, inverse *graph.Value
	if s.n.Is("LayerNormalization") {
		mean = s.Along("ReduceMean", x, axes...)
		x = s.Op("Sub", x, mean)
	}
	variance := s.Along("ReduceMean", s.Op("Pow", x, s.number(x, 2)), axes...)
	deviation := s.Op("Sqrt", s.Op("Add", variance, s.number(x, float64(ops.Float(s.n, "epsilon")))))
	y := s.Op("Mul", s.as(s.Op("Div", x, deviation), cmp.Or(s.e.Elem(s.in(1)), s.elem())), s.in(1))
	if s.in(2) != nil {
		y = s.Op("Add", y, s.in(2))
	}
	if mean != nil {
		stash := ops.Elem(s.n, "stash_type")
		mean, inverse = s.as(mean, stash), s.as(s.Op("Reciprocal", deviation), stash)
	}
	return s.replace(y, mean, inverse)
}

// groupNorm treats each group as an instance. It never stops at opsets 18 to 20, whose version ONNX withdrew.
func groupNorm(s *site) error {
	groups := s.int("num_groups")
	if s.rank() < 2 {
		return errRank
	}
	if groups < 1 {
		return fmt.Errorf("num_groups is %d", groups)
	}
	if err := s.needElem(); err != nil {
		return err
	}
	x := s.in(0)
	scale, bias := s.in(1), s.in(2)
	filled := func(value float64) *graph.Value { return s.known(s.Op("Expand", s.number(x, value), s.Ints(groups))) }
	if s.from >= 21 {
		if s.elem() == tensorvalue.Float64 { // in which no runtime has the instance norm
			x = s.as(x, ops.Elem(s.n, "stash_type"))
		}
		scale, bias = filled(1), filled(0)
	}
	y := s.With(graph.FloatAttr("epsilon", ops.Float(s.n, "epsilon"))).Op("InstanceNormalization", s.Reshape(x, 0, groups, -1), scale, bias)
	// ONNX's own definition fails on an empty tensor too, so these Reshapes are the ones that exporters write.
	y = s.as(s.Op("Reshape", y, s.known(s.Op("Shape", x))), s.elem())
	if s.from >= 21 {
		column := s.column(1)
		y = s.Op("Add", s.Op("Mul", y, s.known(s.Reshape(s.in(1), column...))), s.known(s.Reshape(s.in(2), column...)))
	}
	return s.replace(y)
}

// groupNormByChannel repeats each group's scale and bias for its channels.
func groupNormByChannel(s *site) error {
	perGroup := s.known(s.Concat(0, s.Ints(1), s.Op("Div", s.dims(s.in(0), 1), s.Ints(s.int("num_groups")))))
	for i := 1; i <= 2; i++ {
		s.e.SetInput(s.n, i, s.known(s.Reshape(s.Op("Expand", s.Reshape(s.in(i), -1, 1), perGroup), -1)))
	}
	return nil
}
