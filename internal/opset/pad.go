package opset

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
)

func padAllAxes(s *site) error {
	if s.in(3) == nil {
		return nil
	}
	axes, err := s.constantAxes()
	if err == nil {
		s.e.SetInput(s.n, 1, s.spread(s.in(1), s.Ints(make([]int64, 2*s.rank())...), 2, axes))
		s.keepInputs(3)
	}
	return err
}

// padWithoutWrap gathers each padded axis at its indices modulo its length.
func padWithoutWrap(s *site) error {
	if s.text("mode") != "wrap" {
		return nil
	}
	pad, err := ops.PadOf(s.n, s.e.Facts, max(s.rank(), 0))
	if err != nil || ops.AnyNegative(slices.Concat(pad.Begin, pad.End)) {
		return s.needs("mode wrap, with pads that are computed or negative,")
	}
	y := s.in(0)
	for axis, begin := range pad.Begin {
		if begin == 0 && pad.End[axis] == 0 {
			continue
		}
		size := s.dim(y, axis)
		places := s.Op("Range", s.number(size, float64(-begin)), s.Op("Add", size, s.number(size, float64(pad.End[axis]))), s.number(size, 1))
		y = s.With(graph.IntAttr("axis", int64(axis))).Op("Gather", y, s.known(s.Op("Mod", places, size)))
	}
	return s.replace(y)
}
