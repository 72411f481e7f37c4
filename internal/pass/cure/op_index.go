package cure

import (
	"cmp"
	"errors"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func indexCures() []*Cure {
	return []*Cure{
		operator("wrap-indices", "count negative indices from the front", "GatherElements ScatterElements ScatterND", wrapIndices, "negative-index"),
		operator("gather-by-vector", "give a Gather a vector of one index in place of a scalar", "Gather", gatherByVector, reason.Rank, reason.Shape),
		operator("gather-nd-plain", "give a GatherND whole coordinates, in a list", "GatherND", plainGatherND, reason.Attribute, reason.Rank),
		operator("elements-by-coordinates", "write a GatherElements or ScatterElements as a GatherND or ScatterND", "GatherElements ScatterElements",
			elementsByCoordinates, lacking(reason.Attribute, reason.Type)...),
		operator("scatter-extremes", "write a ScatterND that keeps the maximum or minimum as one that overwrites", "ScatterND", scatterExtremes, reason.Attribute),
		operator("one-hot-as-equal", "write a OneHot or Hardmax as a comparison with the indices", "OneHot Hardmax", oneHotAsEqual,
			lacking(reason.Type, reason.Rank)...),
		operator("first-index-reversed", "find the last extreme as the first along the reversed axis", "ArgMax ArgMin", lowered(opset.LastIndex), reason.Attribute),
	}
}

// wrapped counts indices from the front, given the sizes of what they index.
func (s site) wrapped(indices, sizes *graph.Value) *graph.Value {
	return s.Op("Where", s.By("Less", indices, 0), s.Op("Add", indices, s.converted(sizes, s.Editor.Elem(indices))), indices)
}

func wrapIndices(s site) error {
	first, count := 0, int64(1)
	var err error
	if s.Node.Is("ScatterND") {
		count, _ = s.Size(s.In(1), s.Editor.Rank(s.In(1))-1)
	} else if first, err = s.Axis(); err != nil {
		return err
	}
	if count < 1 || first+int(count) > s.Rank() {
		return ErrNotFixed
	}
	s.Editor.SetInput(s.Node, 1, s.wrapped(s.In(1), s.DimsFrom(s.In(0), first, first+int(count))))
	return nil
}

func gatherByVector(s site) error {
	axis, err := s.Axis()
	if err != nil || s.Editor.Rank(s.In(1)) != 0 {
		return err
	}
	return s.Replace(s.Squeeze(s.Like(s.Node, s.In(0), s.Unsqueeze(s.In(1), 0)), axis))
}

// coordinate gives each element of x's first axes its index along one of them, in a last axis of size 1.
func (s site) coordinate(x *graph.Value, axes, axis int) *graph.Value {
	line := s.Reshape(s.places(x, axis), column(-1, axes-axis)...)
	return s.Op("Expand", line, s.Concat(0, s.DimsFrom(x, 0, axes), s.Ints(1)))
}

func plainGatherND(s site) error {
	indices, last := s.In(1), s.Editor.Rank(s.In(1))-1
	switch {
	case last < 0:
		return edit.ErrNoRank
	case last == 0:
		return s.Replace(s.Squeeze(s.Op("GatherND", s.In(0), s.Unsqueeze(indices, 0)), 0))
	case s.Int("batch_dims") < 1:
		return nil
	}
	var parts []*graph.Value
	for axis := range min(int(s.Int("batch_dims")), last) {
		parts = append(parts, s.coordinate(indices, last, axis))
	}
	return s.Replace(s.Op("GatherND", s.In(0), s.Concat(last, append(parts, indices)...)))
}

func elementsByCoordinates(s site) error {
	axis, err := s.Axis()
	if err != nil || s.Editor.Rank(s.In(1)) != s.Rank() {
		return cmp.Or(err, edit.ErrNoRank)
	}
	coordinates := s.wholeRows(axis)
	if coordinates == nil {
		parts := make([]*graph.Value, s.Rank())
		for i := range parts {
			parts[i] = s.coordinate(s.In(1), s.Rank(), i)
		}
		parts[axis] = s.Unsqueeze(s.converted(s.In(1), tensorvalue.Int64), s.Rank())
		coordinates = s.Concat(s.Rank(), parts...)
	}
	return s.Replace(s.Except("axis").Op(strings.Replace(s.Node.Op(), "Elements", "ND", 1), s.In(0), coordinates, s.In(2)))
}

// wholeRows returns a column of indices if the node moves whole rows, as graph networks do; otherwise nil.
func (s site) wholeRows(axis int) *graph.Value {
	rows := s.In(1)
	if expand := edit.Producer(rows, "Expand"); expand != nil {
		rows = expand.Input(0)
	}
	rest, fixed := s.Sizes(rows, 1)
	if axis != 0 || !fixed || ops.Product(rest) != 1 || s.Editor.Rank(rows) != s.Rank() ||
		!edit.SameDim(s.Editor.Dims(rows)[0], s.Editor.Dims(s.In(1))[0]) || !edit.SameDims(s.Editor.Dims(s.In(1))[1:], s.Editor.Dims(s.In(0))[1:]) {
		return nil
	}
	return s.Reshape(s.converted(rows, tensorvalue.Int64), -1, 1)
}

// scatterExtremes first gives each update the extreme of all that go to its place, so that repeated indices agree.
func scatterExtremes(s site) error {
	op, extreme := map[string]string{"max": "Max", "min": "Min"}[s.Text("reduction")]
	if !extreme {
		return nil
	}
	dims, fixed := s.Sizes(s.In(0), 0)
	list, fixedList := s.Sizes(s.In(1), 0)
	if !fixed || !fixedList || len(list) == 0 {
		return ErrNotFixed
	}
	count, depth := ops.Product(list[:len(list)-1]), list[len(list)-1]
	width := ops.Product(dims[depth:])
	if count > maxTable/count/width {
		return errTooLarge
	}
	indices := s.wrapped(s.Reshape(s.In(1), count, depth), s.Ints(dims[:depth]...))
	strides := s.Table(tensorvalue.Int64, []int64{depth}, func(i int64) float64 { return float64(ops.Product(dims[i+1 : depth])) })
	rows := s.Along("ReduceSum", s.Op("Mul", indices, strides), 1)
	same := s.Op("Equal", s.Reshape(rows, count, 1, 1), s.Reshape(rows, 1, count, 1))
	rivals := s.Op("Where", same, s.Reshape(s.In(2), 1, count, width), s.Reshape(s.In(2), count, 1, width))
	best := s.With(graph.IntAttr("keepdims", 0)).Along("Reduce"+op, rivals, 1)
	data := s.Reshape(s.In(0), -1, width)
	return s.Replace(s.Reshape(s.Op("ScatterND", data, rows, s.Op(op, s.Op("GatherND", data, rows), best)), dims...))
}

func oneHotAsEqual(s site) error {
	rank := s.Editor.Rank(s.Node.Output(0))
	axis, err := ops.AxisOf(s.Node, max(rank, 0))
	depth, fixed := s.Size(s.Node.Output(0), axis)
	if err != nil || !fixed || depth > maxTable {
		return cmp.Or(err, ErrNotFixed)
	}
	places := s.counting(tensorvalue.Int64, depth, rank-1-axis)
	if s.Node.Is("Hardmax") {
		if _, end, _ := ops.SoftmaxAxes(s.Node, rank); end != axis+1 {
			return errors.New("it works on several axes at once")
		}
		return s.Replace(s.Cast(s.Op("Equal", s.OnAxis(axis).Op("ArgMax", s.In(0)), places), s.Elem()))
	}
	indices := s.wrapped(s.converted(s.In(0), tensorvalue.Int64), s.Scalar(tensorvalue.Int64, float64(depth)))
	return s.Replace(s.Op("Where", s.Op("Equal", s.Unsqueeze(indices, axis), places), s.Cut(s.In(2), 0, 1, 2), s.Cut(s.In(2), 0, 0, 1)))
}
