package opset

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// withoutMask replaces a Dropout whose mask is read, since its type or its meaning changes.
// Outside training, ONNX Runtime fills it with zeros before opset 12, and with ones from then on.
func withoutMask(s *site) error {
	mask := s.Node.Output(1)
	if !mask.IsUsed() {
		if mask != nil {
			s.Node.SetOutput(1, nil)
		}
		return nil
	}
	fill, err := tensorvalue.Vector(s.from >= 12).Convert(s.Editor.Elem(mask))
	if err != nil {
		return edit.ErrNoType
	}
	return s.replace(s.In(0), s.With(graph.TensorAttr("value", graph.NewTensor(fill))).Op("ConstantOfShape", s.Op("Shape", s.In(0))))
}

// dropoutWithInputs leaves out a ratio that the newer kernel refuses. Only training reads it.
func dropoutWithInputs(s *site) error {
	if ratio := ops.Float(s.Node, "ratio"); !(ratio >= 0 && ratio < 1) {
		s.DropAttrs("ratio")
	}
	return withoutMask(s)
}

func inferenceDropout(s *site) error {
	if ops.IsTraining(s.Node, s.Editor.Facts) {
		return s.needs("training mode")
	}
	s.DropAttrs("seed")
	s.KeepInputs(1)
	return withoutMask(s)
}
