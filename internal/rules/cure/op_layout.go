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
	window := operator("moving-window", "write a Range or Slice of fixed length as its start plus a constant", "Range Slice", movingWindow,
		lacking(reason.ConstantInput, reason.DataDependent, reason.DynamicShape, reason.InferenceGap)...).
		provided(windowIsWhole, "the same while a Slice's window lies within its input, and the end of a Range fits its type and 2^53; beyond that the result is no longer cut short, but wraps around or fails")
	return slices.Concat([]*Cure{
		operator("pad-all-axes", "state a Pad's amounts for every axis", "Pad", lowered(opset.PadAxes), reason.Arity),
		operator("pad-by-slices", "write a Pad as a Concat of slices or constants", "Pad", padBySlices,
			lacking(reason.Attribute, reason.Arity, reason.Type, reason.Rank, "pad-edge")...),
		operator("wrap-as-gather", "write a Pad that wraps around as a Gather", "Pad", lowered(opset.PadWrap), reason.Attribute),
		operator("split-as-slices", "write a Split as one Slice for each part", "Split", splitAsSlices, lacking(reason.Attribute, reason.Shape, reason.Arity)...),
		operator("slice-as-gather", "write a Slice as a Gather of constant indices", "Slice", sliceAsGather, lacking(reason.Type, reason.InputValue)...),
	}, window, []*Cure{
		operator("fill-by-expand", "write a ConstantOfShape as an Expand", "ConstantOfShape", lowered(opset.ConstantOfShape), lacking()...),
		operator("trilu-as-where", "write a Trilu as a Where with a mask", "Trilu", lowered(opset.Trilu), lacking()...),
	})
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
			if size, fixed := s.size(y, axis); !fixed || size+min(begin, 0)+min(end, 0) < 0 {
				return errors.New("it may crop more than its input holds")
			}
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

// A window is a Range, or a Slice along one axis, whose end is its start plus a constant.
type window struct {
	start        *graph.Value
	length, step int64
	axis         int
}

func (s site) window() (w window, ok bool) {
	start, end, steps := s.in(0), s.in(1), s.in(2)
	axes, knownAxes := []int64(nil), true
	if s.n.Is("Slice") {
		start, end, steps = s.in(1), s.in(2), s.in(4)
		axes, knownAxes = ops.Axes(s.n, s.e.Facts)
	}
	length, fixed := s.distance(start, end)
	step, known := []int64{1}, true
	if steps != nil {
		step, known = s.e.Facts.Ints(steps)
	}
	if !fixed || !known || !knownAxes || len(step) != 1 || step[0] < 1 || length < 1 || length > maxTable {
		return w, false
	}
	return window{start, length, step[0], int(append(slices.Clone(axes), 0)[0])}, true
}

func windowIsWhole(s site) error {
	w, ok := s.window()
	if !ok {
		return nil
	}
	start, length := s.boundsOf(w.start), float64(w.length)
	if s.n.Is("Range") {
		_, most := ops.IntegerRange(s.elem())
		_, counts := floatLimits(tensorvalue.Float64) // in which runtimes compute its length
		return unless(start.within(counts-length) && start.high+length <= most, "its end is not known to fit its type")
	}
	size, fixed := s.size(s.in(0), w.axis)
	fromFront, fromBack := start.low >= 0 && start.high+length <= float64(size), start.low >= float64(-size) && start.high+length < 0
	return unless(fixed && (fromFront || fromBack), "its window is not known to lie within its input")
}

func movingWindow(s site) error {
	w, ok := s.window()
	if !ok {
		return nil
	}
	offsets := s.table(s.e.Elem(w.start), []int64{(w.length-1)/w.step + 1}, func(i int64) float64 { return float64(i * w.step) })
	places := s.Op("Add", w.start, offsets)
	if s.n.Is("Range") {
		return s.replace(places)
	}
	return s.replace(s.onAxis(w.axis).Op("Gather", s.in(0), places))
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
