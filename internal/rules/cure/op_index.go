package cure

import (
	"cmp"
	"errors"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/opset"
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
	return s.Op("Where", s.by("Less", indices, 0), s.Op("Add", indices, s.as(sizes, s.e.Elem(indices))), indices)
}

func wrapIndices(s site) error {
	first, count := 0, int64(1)
	var err error
	if s.n.Is("ScatterND") {
		count, _ = s.size(s.in(1), s.e.Rank(s.in(1))-1)
	} else if first, err = s.axis(); err != nil {
		return err
	}
	if count < 1 || first+int(count) > s.rank() {
		return ErrNotFixed
	}
	s.e.SetInput(s.n, 1, s.wrapped(s.in(1), s.dims(s.in(0), first, first+int(count))))
	return nil
}

func gatherByVector(s site) error {
	axis, err := s.axis()
	if err != nil || s.e.Rank(s.in(1)) != 0 {
		return err
	}
	return s.replace(s.Squeeze(s.Like(s.n, s.in(0), s.Unsqueeze(s.in(1), 0)), axis))
}

// coordinate gives each element of x's first axes its index along one of them, in a last axis of size 1.
func (s site) coordinate(x *graph.Value, axes, axis int) *graph.Value {
	line := s.Reshape(s.places(x, axis), column(-1, axes-axis)...)
	return s.Op("Expand", line, s.Concat(0, s.dims(x, 0, axes), s.Ints(1)))
}

func plainGatherND(s site) error {
	indices, last := s.in(1), s.e.Rank(s.in(1))-1
	switch {
	case last < 0:
		return errNoRank
	case last == 0:
		return s.replace(s.Squeeze(s.Op("GatherND", s.in(0), s.Unsqueeze(indices, 0)), 0))
	case s.int("batch_dims") < 1:
		return nil
	}
	var parts []*graph.Value
	for axis := range min(int(s.int("batch_dims")), last) {
		parts = append(parts, s.coordinate(indices, last, axis))
	}
	return s.replace(s.Op("GatherND", s.in(0), s.Concat(last, append(parts, indices)...)))
}

func elementsByCoordinates(s site) error {
	axis, err := s.axis()
	if err != nil || s.e.Rank(s.in(1)) != s.rank() {
		return cmp.Or(err, errNoRank)
	}
	coordinates := s.wholeRows(axis)
	if coordinates == nil {
		parts := make([]*graph.Value, s.rank())
		for i := range parts {
			parts[i] = s.coordinate(s.in(1), s.rank(), i)
		}
		parts[axis] = s.Unsqueeze(s.as(s.in(1), tensorvalue.Int64), s.rank())
		coordinates = s.Concat(s.rank(), parts...)
	}
	return s.replace(s.except("axis").Op(strings.Replace(s.n.Op(), "Elements", "ND", 1), s.in(0), coordinates, s.in(2)))
}

// wholeRows returns a column of indices if the node moves whole rows, as graph networks do; otherwise nil.
func (s site) wholeRows(axis int) *graph.Value {
	rows := s.in(1)
	if expand := edit.Producer(rows, "Expand"); expand != nil {
		rows = expand.Input(0)
	}
	rest, fixed := s.sizes(rows, 1)
	if axis != 0 || !fixed || ops.Product(rest) != 1 || s.e.Rank(rows) != s.rank() ||
		!edit.SameDim(s.e.Dims(rows)[0], s.e.Dims(s.in(1))[0]) || !edit.SameDims(s.e.Dims(s.in(1))[1:], s.e.Dims(s.in(0))[1:]) {
		return nil
	}
	return s.Reshape(s.as(rows, tensorvalue.Int64), -1, 1)
}

// scatterExtremes first gives each update the extreme of all that go to its place, so that repeated indices agree.
func scatterExtremes(s site) error {
	op, extreme := map[string]string{"max": "Max", "min": "Min"}[s.text("reduction")]
	if !extreme {
		return nil
	}
	dims, fixed := s.sizes(s.in(0), 0)
	list, fixedList := s.sizes(s.in(1), 0)
	if !fixed || !fixedList || len(list) == 0 {
		return ErrNotFixed
	}
	count, depth := ops.Product(list[:len(list)-1]), list[len(list)-1]
	width := ops.Product(dims[depth:])
	if count > maxTable/count/width {
		return errTooLarge
	}
	indices := s.wrapped(s.Reshape(s.in(1), count, depth), s.Ints(dims[:depth]...))
	strides := s.table(tensorvalue.Int64, []int64{depth}, func(i int64) float64 { return float64(ops.Product(dims[i+1 : depth])) })
	rows := s.Along("ReduceSum", s.Op("Mul", indices, strides), 1)
	same := s.Op("Equal", s.Reshape(rows, count, 1, 1), s.Reshape(rows, 1, count, 1))
	rivals := s.Op("Where", same, s.Reshape(s.in(2), 1, count, width), s.Reshape(s.in(2), count, 1, width))
	best := s.With(graph.IntAttr("keepdims", 0)).Along("Reduce"+op, rivals, 1)
	data := s.Reshape(s.in(0), -1, width)
	return s.replace(s.Reshape(s.Op("ScatterND", data, rows, s.Op(op, s.Op("GatherND", data, rows), best)), dims...))
}

func oneHotAsEqual(s site) error {
	rank := s.e.Rank(s.n.Output(0))
	axis, err := ops.AxisOf(s.n, max(rank, 0))
	depth, fixed := s.size(s.n.Output(0), axis)
	if err != nil || !fixed || depth > maxTable {
		return cmp.Or(err, ErrNotFixed)
	}
	places := s.counting(tensorvalue.Int64, depth, rank-1-axis)
	if s.n.Is("Hardmax") {
		if _, end, _ := ops.SoftmaxAxes(s.n, rank); end != axis+1 {
			return errors.New("it works on several axes at once")
		}
		return s.replace(s.Cast(s.Op("Equal", s.onAxis(axis).Op("ArgMax", s.in(0)), places), s.elem()))
	}
	indices := s.wrapped(s.as(s.in(0), tensorvalue.Int64), s.Scalar(tensorvalue.Int64, float64(depth)))
	return s.replace(s.Op("Where", s.Op("Equal", s.Unsqueeze(indices, axis), places), s.cut(s.in(2), 0, 1, 2), s.cut(s.in(2), 0, 0, 1)))
}
