package opset

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// rangeByNonZero counts by asking where a tensor of ones is not zero.
func rangeByNonZero(s *site) error {
	if s.fold() {
		return nil
	}
	if !s.elem().Valid() {
		return errType
	}
	wide := s.elem()
	if wide == tensorvalue.Int16 { // which older arithmetic lacks
		wide = tensorvalue.Int32
	}
	start, limit, delta := s.as(s.in(0), wide), s.as(s.in(1), wide), s.as(s.in(2), wide)
	span := s.Op("Div", s.as(s.Op("Sub", limit, start), tensorvalue.Float32), s.as(delta, tensorvalue.Float32))
	length := s.Reshape(s.as(s.Op("Relu", s.Op("Ceil", span)), tensorvalue.Int64), 1)
	ones := s.With(graph.TensorAttr("value", graph.NewTensor(tensorvalue.Vector[float32](1)))).Op("ConstantOfShape", length)
	steps := s.as(s.Squeeze(s.Op("NonZero", ones), 0), wide)
	return s.replace(s.as(s.Op("Add", s.Op("Mul", steps, delta), start), s.elem()))
}

func constantOfShape(s *site) error {
	value, err := ops.Fill(s.n).Value()
	if err == nil {
		value, err = value.Reshape(nil)
	}
	if err != nil {
		return err
	}
	return s.replace(s.Op("Expand", s.Const(value), s.in(0)))
}

// constantAsTensor writes any form of Constant that the next opset lacks as a dense tensor.
func constantAsTensor(s *site) error {
	t := s.n.Output(0).Constant()
	if attrs := s.n.Attrs(); t != nil && len(attrs) == 1 && s.lost(attrs[0].Name()) {
		s.drop(attrs[0].Name())
		s.set(graph.TensorAttr("value", t))
	}
	return nil
}

// constantAsInitializer serves the types that Constant lacks before opset 9, which are all but floats.
func constantAsInitializer(s *site) error {
	if t := s.n.Output(0).Constant(); t != nil && s.checkTypes() != nil && s.n.Graph().Function() == nil {
		return s.replace(s.Tensor(t))
	}
	return nil
}
