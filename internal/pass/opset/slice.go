package opset

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func sliceWithoutSteps(s *site) error {
	if steps, known := ops.IntsOperand(s.Node, s.Editor.Facts, "steps"); known && ops.AllAre(steps, 1) {
		s.KeepInputs(4)
		return nil
	}
	// With fixed dims, a stride is a list of indices.
	slice, err := ops.SliceOf(s.Node, s.Editor.Facts, s.Rank())
	if err != nil {
		return nil //nolint:nilerr // the relabel names the input at fault
	}
	y := s.In(0)
	for i, axis := range slice.Axes {
		size, fixed := s.Fact(y).Dim(axis).Int()
		if !fixed {
			return s.needs("a step along a dim that is not fixed")
		}
		r := ops.Clamp(slice.Starts[i], slice.Ends[i], slice.Steps[i], size)
		indices := s.Op("Add", s.Op("Mul", s.count(s.Integer(r.Len)), s.Integer(r.Step)), s.Integer(r.Start))
		y = s.OnAxis(axis).Op("Gather", y, s.Known(indices))
	}
	return s.replace(y)
}

// splitWithCount states the sizes for an axis that may be empty, where ONNX Runtime refuses num_outputs.
func splitWithCount(s *site) error {
	parts, axis := len(s.Node.Outputs()), int(s.Int("axis"))
	switch {
	case s.In(1) != nil:
	case isPositive(s.Fact(s.In(0)).Dim(axis)):
		s.SetAttrs(graph.IntAttr("num_outputs", int64(parts)))
	default:
		s.Editor.SetInput(s.Node, 1, s.Known(s.Op("Div", s.DimsAt(s.In(0), slices.Repeat([]int{axis}, parts)...), s.Ints(int64(parts)))))
	}
	return nil
}

// splitWithoutCount states the sizes, unless they are surely equal: only num_outputs lets the last part be smaller.
func splitWithoutCount(s *site) error {
	if s.In(1) != nil {
		s.DropAttrs("num_outputs")
		return nil
	}
	axis, err := s.Axis()
	if err != nil {
		return err
	}
	parts := int64(len(s.Node.Outputs()))
	s.DropAttrs("num_outputs")
	if sym.Mod(s.Fact(s.In(0)).Dim(axis), sym.Int(parts)).Is(0) {
		return nil
	}
	size := s.DimsAt(s.In(0), axis)
	part := s.Op("Div", s.Op("Add", size, s.Ints(parts-1)), s.Ints(parts))
	rest := s.Op("Sub", size, s.Op("Mul", part, s.Ints(parts-1)))
	s.Editor.SetInput(s.Node, 1, s.Known(s.Concat(0, append(slices.Repeat([]*graph.Value{part}, int(parts-1)), rest)...)))
	return nil
}

// splitWithFixedSizes cuts parts whose sizes are computed with Slices.
func splitWithFixedSizes(s *site) error {
	sizes := s.In(1)
	if sizes == nil || s.Fact(sizes).IsConstant() {
		return nil
	}
	start, axis := s.Ints(0), s.Ints(s.Int("axis"))
	parts := make([]*graph.Value, len(s.Node.Outputs()))
	for i := range parts {
		end := s.Op("Add", start, s.Op("Gather", sizes, s.Ints(int64(i))))
		parts[i], start = s.Op("Slice", s.In(0), start, end, axis), end
	}
	return s.replace(parts...)
}
