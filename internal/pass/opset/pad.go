package opset

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func padAllAxes(s *site) error {
	if s.In(3) == nil {
		return nil
	}
	axes, err := s.constantAxes()
	if err == nil {
		s.Editor.SetInput(s.Node, 1, s.spread(s.In(1), s.Ints(make([]int64, 2*s.Rank())...), 2, axes))
		s.KeepInputs(3)
	}
	return err
}

// padWithoutWrap gathers each padded axis at its indices modulo its length.
func padWithoutWrap(s *site) error {
	if s.Text("mode") != "wrap" {
		return nil
	}
	pad, err := ops.PadOf(s.Node, s.Editor.Facts, max(s.Rank(), 0))
	if err != nil || ops.AnyNegative(slices.Concat(pad.Begin, pad.End)) {
		return s.needs("mode wrap, with pads that are computed or negative,")
	}
	y := s.In(0)
	for axis, begin := range pad.Begin {
		if begin == 0 && pad.End[axis] == 0 {
			continue
		}
		size := s.Dim(y, axis)
		places := s.Op("Range", s.Number(size, float64(-begin)), s.By("Add", size, float64(pad.End[axis])), s.Number(size, 1))
		y = s.OnAxis(axis).Op("Gather", y, s.Known(s.Op("Mod", places, size)))
	}
	return s.replace(y)
}
