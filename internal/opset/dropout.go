package opset

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// withoutMask drops Dropout's mask, whose type changed.
func withoutMask(s *site) error {
	mask := s.n.Output(1)
	if mask == nil {
		return nil
	}
	if mask.IsUsed() {
		return s.needs("this type of mask")
	}
	s.n.SetOutput(1, nil)
	return nil
}

func inferenceDropout(s *site) error {
	if ops.IsTraining(s.n, s.e.Facts) {
		return s.needs("training mode")
	}
	if mask := s.n.Output(1); mask != nil && mask.IsUsed() { // older versions leave it undefined outside training
		kept := graph.TensorAttr("value", graph.NewTensor(tensorvalue.Vector(true)))
		return s.replace(s.in(0), s.With(kept).Op("ConstantOfShape", s.Op("Shape", s.in(0))))
	}
	s.drop("seed")
	s.keepInputs(1)
	return nil
}
