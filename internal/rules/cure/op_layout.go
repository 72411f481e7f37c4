package cure

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func layoutCures() []*Cure {
	return []*Cure{
		operator("pad-all-axes", "state a Pad's amounts for every axis", "Pad", lowered(opset.PadAxes), reason.Arity),
		operator("pad-by-slices", "write a Pad as a Concat of slices or constants", "Pad", padBySlices,
			lacking(reason.Attribute, reason.Arity, reason.Type, reason.Rank, "pad-edge")...),
		operator("wrap-as-gather", "write a Pad that wraps around as a Gather", "Pad", lowered(opset.PadWrap), reason.Attribute),
		operator("split-as-slices", "write a Split as one Slice for each part", "Split", splitAsSlices, lacking(reason.Attribute, reason.Shape, reason.Arity)...),
		operator("slice-as-gather", "write a Slice as a Gather of constant indices", "Slice", sliceAsGather, lacking(reason.Type, reason.InputValue)...),
		operator("moving-window", "write a Range or Slice of fixed length as its start plus a constant", "Range Slice", movingWindow,
			lacking(reason.ConstantInput, reason.DataDependent, reason.DynamicShape, reason.InferenceGap)...),
		operator("fill-by-expand", "write a ConstantOfShape as an Expand", "ConstantOfShape", lowered(opset.ConstantOfShape), lacking()...),
		operator("trilu-as-where", "write a Trilu as a Where with a mask", "Trilu", lowered(opset.Trilu), lacking()...),
	}
}

func padBySlices(s site) error {
	if s.rank() < 0 {
		return errNoRank
	}
	pad, err := ops.PadOf(s.n, s.e.Facts, s.rank())
	if err != nil || pad.Mode == "wrap" {
		return err
	}
	y := s.in(0)
	for axis, begin := range pad.Begin {
		end := pad.End[axis]
		if begin < 0 || end < 0 { // runtimes crop first
			y = s.cut(y, axis, max(-begin, 0), cmp.Or(min(end, 0), math.MaxInt64))
		}
		if size, fixed := s.size(y, axis); pad.Mode == "reflect" && fixed && max(begin, end) >= size {
			return errors.New("it reflects more than its input holds")
		}
		parts := []*graph.Value{y}
		if begin > 0 {
			parts = slices.Insert(parts, 0, s.border(y, pad.Mode, axis, begin, 0))
		}
		if end > 0 {
			parts = append(parts, s.border(y, pad.Mode, axis, end, -1))
		}
		if len(parts) > 1 {
			y = s.Concat(axis, parts...)
		}
	}
	return s.replace(y)
}

// border gives what a Pad adds beside the edge of an axis, which is index 0 or -1.
func (s site) border(x *graph.Value, mode string, axis int, width, edge int64) *graph.Value {
	switch {
	case mode == "reflect" && edge == 0:
		return s.backwards(x, axis, width, 0)
	case mode == "reflect":
		return s.backwards(x, axis, -2, -2-width)
	case mode == "edge":
		return s.onAxis(axis).Op("Gather", x, s.Op("Expand", s.Ints(edge), s.Ints(width)))
	}
	fill := cmp.Or(s.in(2), s.number(x, s.float("value")))
	return s.Op("Expand", fill, s.Concat(0, s.dims(x, 0, axis), s.Ints(width), s.dims(x, axis+1, s.rank())))
}

func splitAsSlices(s site) error {
	axis, err := s.axis()
	if err != nil {
		return err
	}
	size, fixed := s.size(s.in(0), axis)
	if !fixed {
		size = -1
	}
	sizes, err := ops.SplitOf(s.n, s.e.Facts, size)
	if err != nil {
		return err
	}
	parts, start := make([]*graph.Value, len(sizes)), int64(0)
	for i, size := range sizes {
		parts[i], start = s.cut(s.in(0), axis, start, start+size), start+size
	}
	return s.replace(parts...)
}

func sliceAsGather(s site) error {
	slice, err := ops.SliceOf(s.n, s.e.Facts, max(s.rank(), 0))
	if err != nil {
		return err
	}
	y := s.in(0)
	for i, axis := range slice.Axes {
		size, fixed := s.size(y, axis)
		if !fixed || size > maxTable {
			return ErrNotFixed
		}
		r := ops.Clamp(slice.Starts[i], slice.Ends[i], slice.Steps[i], size)
		y = s.onAxis(axis).Op("Gather", y, s.table(tensorvalue.Int64, []int64{r.Len}, func(j int64) float64 { return float64(r.Start + j*r.Step) }))
	}
	return s.replace(y)
}

// movingWindow takes it that a Slice's window lies within its input: one that does not would change the model's shapes.
func movingWindow(s site) error {
	start, end, steps := s.in(0), s.in(1), s.in(2)
	if s.n.Is("Slice") {
		start, end, steps = s.in(1), s.in(2), s.in(4)
	}
	length, fixed := s.distance(start, end)
	step, known := []int64{1}, true
	if steps != nil {
		step, known = s.e.Facts.Ints(steps)
	}
	if !fixed || !known || len(step) != 1 || step[0] < 1 || length < 1 || length > maxTable {
		return nil
	}
	count := (length-1)/step[0] + 1
	places := s.Op("Add", start, s.table(s.e.Elem(start), []int64{count}, func(i int64) float64 { return float64(i * step[0]) }))
	if s.n.Is("Range") {
		return s.replace(places)
	}
	axes, known := ops.Axes(s.n, s.e.Facts)
	if !known {
		return ops.ErrNotConstant
	}
	axis := append(slices.Clone(axes), 0)[0]
	return s.replace(s.onAxis(int(axis)).Op("Gather", s.in(0), places))
}

// distance returns end - start, for single integers of which one is the other plus a constant.
func (s site) distance(start, end *graph.Value) (int64, bool) {
	if start == nil || !isSingle(s.e, start) {
		return 0, false
	}
	bare := func(v *graph.Value) *graph.Value {
		for v.Producer() != nil && ops.IsReshape(v.Producer()) {
			v = v.Producer().Input(0)
		}
		return v
	}
	if sum := edit.Producer(bare(end), "Add"); sum != nil {
		for i := range 2 {
			if length, known := s.e.Facts.Ints(sum.Input(i)); known && len(length) == 1 && bare(sum.Input(1-i)) == bare(start) {
				return length[0], true
			}
		}
	}
	return 0, false
}
