package opset

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

func scanBatch(*site) error {
	return errors.New("at opset 8, Scan has a batch axis and sequence lengths, which later ones lack")
}

// sequenceFirst transposes around a recurrent layer that has its batch first.
func sequenceFirst(s *site) error {
	if s.Int("layout") == 0 {
		return nil
	}
	inputs := slices.Clone(s.Node.Inputs())
	for i, v := range inputs {
		if v != nil && (i == 0 || i == s.old.InputIndex("initial_h") || i == s.old.InputIndex("initial_c")) {
			inputs[i] = s.Transpose(v, 1, 0, 2)
		}
	}
	outputs := s.With(s.Node.Attrs()...).With(graph.IntAttr("layout", 0)).Multi(s.Node.Op(), len(s.Node.Outputs()), inputs...)
	for i, v := range outputs {
		if i == 0 {
			outputs[i] = s.Transpose(v, 2, 0, 1, 3)
		} else {
			outputs[i] = s.Transpose(v, 1, 0, 2)
		}
	}
	return s.replace(outputs...)
}
