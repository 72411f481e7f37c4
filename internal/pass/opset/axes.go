package opset

import (
	"cmp"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// positiveAxes counts every axis from the front, as opsets before 11 require.
func positiveAxes(s *site) error {
	rank := s.Rank()
	if s.Node.Is("Unsqueeze", "OneHot", "Concat") {
		rank = s.Editor.Rank(s.Node.Output(0))
	}
	if s.Node.Is("Scan") {
		if ops.AnyNegative(slices.Concat(ops.Ints(s.Node, "scan_input_axes"), ops.Ints(s.Node, "scan_output_axes"))) {
			return s.needs("a negative axis")
		}
		return nil
	}
	axes, _ := ops.Axes(s.Node, s.Editor.Facts)
	if ops.Has(s.Node, "axis") {
		axes = []int64{s.Int("axis")}
	}
	if !ops.AnyNegative(axes) || s.Node.Is("OneHot", "TopK") && axes[0] == -1 {
		return nil
	}
	if rank < 0 {
		return edit.ErrNoRank
	}
	axes = slices.Clone(axes)
	for i, axis := range axes {
		if axis < 0 {
			axes[i] += int64(rank)
		}
	}
	switch {
	case ops.Has(s.Node, "axis"):
		s.SetAttrs(graph.IntAttr("axis", axes[0]))
	case s.Node.Is("Slice"):
		s.Editor.SetInput(s.Node, 3, s.As(s.Ints(axes...), cmp.Or(s.Editor.Elem(s.In(3)), tensorvalue.Int64)))
	default:
		s.SetAttrs(graph.IntsAttr("axes", axes...))
	}
	return nil
}

// positiveIndices counts the indices of a Gather, a scatter or a OneHot from the front, as well as its axis.
func positiveIndices(s *site) error {
	input := 1
	if s.Node.Is("OneHot") {
		input = 0
	}
	indices, elem := s.In(input), s.Editor.Elem(s.In(input))
	if err := positiveAxes(s); err != nil || !s.mayBeNegative(indices) {
		return err
	}
	if !elem.Valid() {
		return edit.ErrNoType
	}
	compared := indices
	if s.target < 9 { // which compares only floats
		compared = s.Cast(indices, tensorvalue.Float32)
	}
	wraps := s.By("Less", compared, 0)
	var size *graph.Value
	if s.Node.Is("OneHot") { // an index that is out of range must stay so
		size = s.As(s.As(s.Op("Reshape", s.In(1), s.Ints()), tensorvalue.Int64), elem)
		wraps = s.Op("And", wraps, s.Op("Not", s.Op("Less", indices, s.Known(s.Op("Neg", size)))))
	} else {
		size = s.As(s.Dim(s.In(0), int(s.Int("axis"))), elem)
	}
	s.Editor.SetInput(s.Node, input, s.Known(s.Op("Add", indices, s.Op("Mul", s.As(wraps, elem), size))))
	return nil
}

// mayBeNegative reports false for indices that are known, or that come from a search or a count.
func (s *site) mayBeNegative(indices *graph.Value) bool {
	if elem := s.Editor.Elem(indices); elem.IsInteger() && !elem.IsSigned() {
		return false
	}
	if list, known := s.Editor.Facts.Ints(indices); known {
		return ops.AnyNegative(list)
	}
	if elements := s.Fact(indices).Elements; elements != nil && !slices.ContainsFunc(elements, func(e sym.Expr) bool { return !e.NonNegative() }) {
		return false
	}
	n := indices.Producer()
	if n.Is("Squeeze", "Unsqueeze", "Reshape", "Flatten", "Transpose", "Gather", "Slice", "Expand", "Identity") {
		return s.mayBeNegative(n.Input(0))
	}
	return !n.Is("ArgMax", "ArgMin", "NonZero", "NonMaxSuppression", "Shape") && (!n.Is("TopK") || indices.Index() == 0)
}

func scatterElementsAsScatter(s *site) error {
	return cmp.Or(positiveIndices(s), renamed("Scatter")(s))
}

// isLastAxis reports whether one axis and all the axes from it on are the same elements.
func (s *site) isLastAxis() bool {
	axis, err := s.Axis()
	if err != nil {
		return s.Int("axis") == -1
	}
	return !slices.ContainsFunc(s.Editor.Dims(s.In(0))[axis+1:], func(d sym.Expr) bool { return !d.Is(1) })
}

// softmaxOfOneAxis flattens the axes over which the old operator normalises at once.
func softmaxOfOneAxis(s *site) error {
	if s.isLastAxis() {
		return nil
	}
	rows := s.With(graph.IntAttr("axis", s.Int("axis"))).Op("Flatten", s.In(0))
	y := s.OnAxis(-1).Op(s.Node.Op(), rows)
	return s.replace(s.reshape(y, s.Known(s.Op("Shape", s.In(0)))))
}

// softmaxOfLastAxis moves the axis to the end, where both versions agree.
func softmaxOfLastAxis(s *site) error {
	if s.isLastAxis() {
		return nil
	}
	axis, err := s.Axis()
	if err != nil {
		return err
	}
	swap, last := ops.Span(0, s.Rank()), s.Rank()-1
	swap[axis], swap[last] = last, axis
	y := s.OnAxis(-1).Op(s.Node.Op(), s.Transpose(s.In(0), swap...))
	return s.replace(s.Transpose(y, swap...))
}

// reduceWithoutNoop leaves of a reduction over no axes what it does to each element.
func reduceWithoutNoop(s *site) error {
	axes, known := ops.Axes(s.Node, s.Editor.Facts)
	if length, ok := s.Fact(s.In(1)).Dim(0).Int(); !known && ok && length == 0 {
		known = true
		s.KeepInputs(1)
	}
	if !known {
		return nil
	}
	if x := s.In(0); len(axes) == 0 && s.Int("noop_with_empty_axes") != 0 {
		switch s.Node.Op() {
		case "ReduceL1":
			x = s.Op("Abs", x)
		case "ReduceL2", "ReduceLogSum", "ReduceSumSquare":
			return s.aroundSum(func(terms *graph.Value) *graph.Value { return terms })
		}
		return s.replace(x)
	}
	s.DropAttrs("noop_with_empty_axes")
	return nil
}

// firstIndexOnly finds the last extreme as the first one of the reversed axis.
func firstIndexOnly(s *site) error {
	if s.Int("select_last_index") == 0 {
		return nil
	}
	axis, err := s.Axis()
	if err = cmp.Or(err, s.needElem()); err != nil {
		return err
	}
	x, op := s.In(0), s.Node.Op()
	if s.Elem().IsFloat() && !s.Fact(x).Dim(axis).Is(1) {
		x, op = s.extremes(axis), "ArgMax"
	}
	search := s.With(graph.IntAttr("axis", int64(axis)), graph.IntAttr("keepdims", s.Int("keepdims")))
	first := search.Op(op, s.Slice(x, []int64{-1}, []int64{math.MinInt64}, []int{axis}, []int64{-1}))
	return s.replace(s.Op("Sub", s.Known(s.Op("Sub", s.Dim(s.In(0), axis), s.Integer(1))), first))
}

// extremes scores the elements so that the last highest score is where ONNX Runtime finds the last extreme.
// It passes over a NaN, unless that comes first: then it stays there.
func (s *site) extremes(axis int) *graph.Value {
	x := s.In(0)
	reduction, worst := "ReduceMax", math.Inf(-1)
	if s.Node.Is("ArgMin") {
		reduction, worst = "ReduceMin", math.Inf(1)
	}
	isNumber := s.Op("Equal", x, x)
	isBest := s.Op("Equal", x, s.Along(reduction, s.Op("Where", isNumber, x, s.Number(x, worst)), axis))
	scores := s.Cast(isBest, tensorvalue.Float32)
	part := func(v *graph.Value, start, end int64) *graph.Value {
		return s.Slice(v, []int64{start}, []int64{end}, []int{axis}, nil)
	}
	stuck := s.Op("Where", part(isNumber, 0, 1), part(scores, 0, 1), s.Number(scores, 2))
	return s.Concat(axis, stuck, part(scores, 1, math.MaxInt64))
}

// positiveCount refuses a TopK of no elements, as runtimes do before opset 10.
func positiveCount(s *site) error {
	if k, _ := s.Editor.Facts.Ints(s.In(1)); slices.Contains(k, 0) {
		return s.needs("k = 0")
	}
	return nil
}

// largestOnly finds the smallest elements as the largest of their negatives.
func largestOnly(s *site) error {
	s.DropAttrs("sorted")
	if s.Int("largest") != 0 {
		return positiveAxes(s)
	}
	if !s.Elem().IsFloat() {
		return nil
	}
	top := s.With(graph.IntAttr("axis", s.Int("axis"))).Multi("TopK", 2, s.Op("Neg", s.In(0)), s.In(1))
	return s.replace(s.Op("Neg", top[0]), top[1])
}
