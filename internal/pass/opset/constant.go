package opset

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func constantOfShape(s *site) error {
	value, err := ops.Fill(s.Node).Value()
	if err == nil {
		value, err = value.Reshape(nil)
	}
	if err != nil {
		return err
	}
	return s.replace(s.Op("Expand", s.Const(value), s.In(0)))
}

// constantAsTensor writes any form of Constant that the next opset lacks as a dense tensor.
func constantAsTensor(s *site) error {
	t := s.Node.Output(0).Constant()
	if attrs := s.Node.Attrs(); t != nil && len(attrs) == 1 && s.lost(attrs[0].Name()) {
		s.DropAttrs(attrs[0].Name())
		s.SetAttrs(graph.TensorAttr("value", t))
	}
	return nil
}

// constantAsInitializer serves the types that Constant lacks before opset 9, which are all but floats.
func constantAsInitializer(s *site) error {
	if t := s.Node.Output(0).Constant(); t != nil && s.checkTypes() != nil && s.Node.Graph().Function() == nil {
		return s.replace(s.Tensor(t))
	}
	return nil
}
