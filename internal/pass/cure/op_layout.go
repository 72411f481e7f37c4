package cure

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func layoutCures() []*Cure {
	window := operator("moving-window", "write a Range or Slice of fixed length as its start plus a constant", "Range Slice", movingWindow,
		lacking(reason.ConstantInput, reason.DataDependent, reason.DynamicShape, reason.InferenceGap)...).
		provided(windowIsWhole, "the same while a Slice's window lies within its input, and the end of a Range fits its type and 2^53; beyond that the result is no longer cut short, but wraps around or fails")
	padLess := operator("pad-what-is-kept", "write a Slice of a Pad as a smaller Pad", "Slice", padWhatIsKept, "slice-of-pad")
	padLess.KeepsUnits = true
	return slices.Concat([]*Cure{
		padLess,
		operator("pad-last-axis-apart", "pad the last axis by a Pad of its own, after the others", "Pad", padLastAxisApart, "pad-row-ends"),
		operator("pad-all-axes", "state a Pad's amounts for every axis", "Pad", lowered(opset.PadAxes), reason.Arity),
		operator("pad-by-slices", "write a Pad as a Concat of slices or constants", "Pad", padBySlices,
			lacking(reason.Attribute, reason.Arity, reason.Type, reason.Rank, reason.InputValue, "pad-edge")...),
		operator("wrap-as-gather", "write a Pad that wraps around as a Gather", "Pad", lowered(opset.PadWrap), reason.Attribute),
		operator("split-as-slices", "write a Split as one Slice for each part", "Split", splitAsSlices, lacking(reason.Attribute, reason.Shape, reason.Arity)...),
		operator("slice-as-gather", "write a Slice as a Gather of constant indices", "Slice", sliceAsGather, lacking(reason.Type, reason.InputValue)...),
	}, window, []*Cure{
		operator("fill-by-expand", "write a ConstantOfShape as an Expand", "ConstantOfShape", lowered(opset.ConstantOfShape), lacking()...),
		operator("trilu-as-where", "write a Trilu as a Where with a mask", "Trilu", lowered(opset.Trilu), lacking()...),
	})
}

func padBySlices(s site) error {
	if s.Rank() < 0 {
		return edit.ErrNoRank
	}
	pad, err := ops.PadOf(s.Node, s.Editor.Facts, s.Rank())
	if err != nil || pad.Mode == "wrap" {
		return err
	}
	y := s.In(0)
	for axis, begin := range pad.Begin {
		end := pad.End[axis]
		if begin < 0 || end < 0 { // runtimes crop first
			if size, fixed := s.Size(y, axis); !fixed || size+min(begin, 0)+min(end, 0) < 0 {
				return errors.New("it may crop more than its input holds")
			}
			y = s.Cut(y, axis, max(-begin, 0), cmp.Or(min(end, 0), math.MaxInt64))
		}
		if size, fixed := s.Size(y, axis); pad.Mode == "reflect" && fixed && max(begin, end) >= size {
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
	return s.Replace(y)
}

func padWhatIsKept(s site) error {
	source := s.unrounded(s.In(0)).Producer()
	if !source.Is("Pad") || !isFixedAndFilled(s.Editor, source) || !isFixedAndFilled(s.Editor, s.Node) {
		return nil
	}
	pad, errPad := ops.PadOf(source, s.Editor.Facts, s.Rank())
	slice, errSlice := ops.SliceOf(s.Node, s.Editor.Facts, s.Rank())
	if err := cmp.Or(errPad, errSlice); err != nil || pad.Mode != "constant" {
		return err
	}
	x, pads := source.Input(0), make([]int64, 2*s.Rank())
	data, _ := s.Sizes(x, 0)
	padded, _ := s.Sizes(s.In(0), 0)
	kept, _ := s.Sizes(s.Node.Output(0), 0)
	for axis, r := range slice.Ranges(padded) {
		if r.Start != pad.Begin[axis] || r.Step != 1 || pad.End[axis] < 0 {
			return nil
		} else if kept[axis] < data[axis] {
			x = s.Cut(x, axis, 0, kept[axis])
		}
		pads[s.Rank()+axis] = max(kept[axis]-data[axis], 0)
	}
	return s.Replace(s.paddedLike(source, x, pads))
}

func padLastAxisApart(s site) error {
	pad, err := ops.PadOf(s.Node, s.Editor.Facts, max(s.Rank(), 0))
	if err != nil || pad.Mode != "constant" || s.Rank() < 2 {
		return err
	}
	others, rows := slices.Concat(pad.Begin, pad.End), make([]int64, 2*s.Rank())
	for _, i := range []int{s.Rank() - 1, 2*s.Rank() - 1} {
		others[i], rows[i] = 0, others[i]
	}
	if ops.AllAre(others, 0) || ops.AllAre(rows, 0) {
		return nil
	}
	return s.Replace(s.paddedLike(s.Node, s.paddedLike(s.Node, s.In(0), others), rows))
}

// paddedLike adds a Pad with the constant value of another.
func (s site) paddedLike(pad *graph.Node, x *graph.Value, pads []int64) *graph.Value {
	if ops.Has(pad, "pads") {
		return s.With(graph.IntsAttr("pads", pads...), graph.FloatAttr("value", ops.Float(pad, "value"))).Op("Pad", x)
	}
	return s.Op("Pad", x, s.Ints(pads...), cmp.Or(pad.Input(2), s.Number(x, 0)))
}

// border gives what a Pad adds beside the edge of an axis, which is index 0 or -1.
func (s site) border(x *graph.Value, mode string, axis int, width, edge int64) *graph.Value {
	switch {
	case mode == "reflect" && edge == 0:
		return s.Backwards(x, axis, width, 0)
	case mode == "reflect":
		return s.Backwards(x, axis, -2, -2-width)
	case mode == "edge":
		return s.OnAxis(axis).Op("Gather", x, s.Op("Expand", s.Ints(edge), s.Ints(width)))
	}
	fill := cmp.Or(s.In(2), s.Number(x, s.Float("value")))
	return s.Op("Expand", fill, s.Concat(0, s.DimsFrom(x, 0, axis), s.Ints(width), s.DimsFrom(x, axis+1, s.Rank())))
}

func splitAsSlices(s site) error {
	axis, err := s.Axis()
	if err != nil {
		return err
	}
	size, fixed := s.Size(s.In(0), axis)
	if !fixed {
		size = -1
	}
	sizes, err := ops.SplitOf(s.Node, s.Editor.Facts, size)
	if err != nil {
		return err
	}
	parts, start := make([]*graph.Value, len(sizes)), int64(0)
	for i, size := range sizes {
		parts[i], start = s.Cut(s.In(0), axis, start, start+size), start+size
	}
	return s.Replace(parts...)
}

func sliceAsGather(s site) error {
	slice, err := ops.SliceOf(s.Node, s.Editor.Facts, max(s.Rank(), 0))
	if err != nil {
		return err
	}
	y := s.In(0)
	for i, axis := range slice.Axes {
		size, fixed := s.Size(y, axis)
		if !fixed || size > maxTable {
			return ErrNotFixed
		}
		r := ops.Clamp(slice.Starts[i], slice.Ends[i], slice.Steps[i], size)
		y = s.OnAxis(axis).Op("Gather", y, s.Table(tensorvalue.Int64, []int64{r.Len}, func(j int64) float64 { return float64(r.Start + j*r.Step) }))
	}
	return s.Replace(y)
}

// A window is a Range, or a Slice along one axis, whose end is its start plus a constant.
type window struct {
	start        *graph.Value
	length, step int64
	axis         int
}

func (s site) window() (w window, ok bool) {
	start, end, steps := s.In(0), s.In(1), s.In(2)
	axes, knownAxes := []int64(nil), true
	if s.Node.Is("Slice") {
		start, end, steps = s.In(1), s.In(2), s.In(4)
		axes, knownAxes = ops.Axes(s.Node, s.Editor.Facts)
	}
	length, fixed := s.distance(start, end)
	step, known := []int64{1}, true
	if steps != nil {
		step, known = s.Editor.Facts.Ints(steps)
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
	if s.Node.Is("Range") {
		_, most := ops.IntegerRange(s.Elem())
		counts := ops.WholeUpTo(tensorvalue.Float64) // in which runtimes compute its length
		return unless(start.within(counts-length) && start.high+length <= most, "its end is not known to fit its type")
	}
	size, fixed := s.Size(s.In(0), w.axis)
	fromFront, fromBack := start.low >= 0 && start.high+length <= float64(size), start.low >= float64(-size) && start.high+length < 0
	return unless(fixed && (fromFront || fromBack), "its window is not known to lie within its input")
}

func movingWindow(s site) error {
	w, ok := s.window()
	if !ok {
		return nil
	}
	offsets := s.Table(s.Editor.Elem(w.start), []int64{(w.length-1)/w.step + 1}, func(i int64) float64 { return float64(i * w.step) })
	places := s.Op("Add", w.start, offsets)
	if s.Node.Is("Range") {
		return s.Replace(places)
	}
	return s.Replace(s.OnAxis(w.axis).Op("Gather", s.In(0), places))
}

// distance returns end - start, for single integers of which one is the other plus a constant.
func (s site) distance(start, end *graph.Value) (int64, bool) {
	if start == nil || !isSingle(s.Editor, start) {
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
			if length, known := s.Editor.Facts.Ints(sum.Input(i)); known && len(length) == 1 && bare(sum.Input(1-i)) == bare(start) {
				return length[0], true
			}
		}
	}
	return 0, false
}
