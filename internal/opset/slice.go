package opset

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/sym"
)

func sliceWithoutSteps(s *site) error {
	if steps, known := ops.IntsOperand(s.n, s.e.Facts, "steps"); known && ops.AllAre(steps, 1) {
		s.keepInputs(4)
		return nil
	}
	// With fixed dims, a stride is a list of indices.
	slice, err := ops.SliceOf(s.n, s.e.Facts, s.rank())
	if err != nil {
		return nil //nolint:nilerr // the relabel names the input at fault
	}
	y := s.in(0)
	for i, axis := range slice.Axes {
		size, fixed := s.size(y, axis)
		if !fixed {
			return s.needs("a step along a dim that is not fixed")
		}
		r := ops.Clamp(slice.Starts[i], slice.Ends[i], slice.Steps[i], size)
		indices := s.Op("Add", s.Op("Mul", s.count(s.integer(r.Len)), s.integer(r.Step)), s.integer(r.Start))
		y = s.With(graph.IntAttr("axis", int64(axis))).Op("Gather", y, s.known(indices))
	}
	return s.replace(y)
}

// splitWithCount states the sizes for an axis that may be empty, where ONNX Runtime refuses num_outputs.
func splitWithCount(s *site) error {
	parts, axis := len(s.n.Outputs()), int(s.int("axis"))
	switch {
	case s.in(1) != nil:
	case isPositive(s.fact(s.in(0)).Dim(axis)):
		s.set(graph.IntAttr("num_outputs", int64(parts)))
	default:
		s.e.SetInput(s.n, 1, s.known(s.Op("Div", s.dims(s.in(0), slices.Repeat([]int{axis}, parts)...), s.Ints(int64(parts)))))
	}
	return nil
}

// splitWithoutCount states the sizes, unless they are surely equal: only num_outputs lets the last part be smaller.
func splitWithoutCount(s *site) error {
	if s.in(1) != nil {
		s.drop("num_outputs")
		return nil
	}
	axis, err := s.axis()
	if err != nil {
		return err
	}
	parts := int64(len(s.n.Outputs()))
	s.drop("num_outputs")
	if sym.Mod(s.fact(s.in(0)).Dim(axis), sym.Int(parts)).Is(0) {
		return nil
	}
	size := s.dims(s.in(0), axis)
	part := s.Op("Div", s.Op("Add", size, s.Ints(parts-1)), s.Ints(parts))
	rest := s.Op("Sub", size, s.Op("Mul", part, s.Ints(parts-1)))
	s.e.SetInput(s.n, 1, s.known(s.Concat(0, append(slices.Repeat([]*graph.Value{part}, int(parts-1)), rest)...)))
	return nil
}

// splitWithFixedSizes cuts parts whose sizes are computed with Slices.
func splitWithFixedSizes(s *site) error {
	sizes := s.in(1)
	if sizes == nil || s.fact(sizes).IsConstant() {
		return nil
	}
	start, axis := s.Ints(0), s.Ints(s.int("axis"))
	parts := make([]*graph.Value, len(s.n.Outputs()))
	for i := range parts {
		end := s.Op("Add", start, s.Op("Gather", sizes, s.Ints(int64(i))))
		parts[i], start = s.Op("Slice", s.in(0), start, end, axis), end
	}
	return s.replace(parts...)
}
