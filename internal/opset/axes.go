package opset

import (
	"cmp"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/sym"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// positiveAxes counts every axis from the front, as opsets before 11 require.
func positiveAxes(s *site) error {
	rank := s.rank()
	if s.n.Is("Unsqueeze", "OneHot", "Concat") {
		rank = s.e.Rank(s.n.Output(0))
	}
	if s.n.Is("Scan") {
		if ops.AnyNegative(slices.Concat(ops.Ints(s.n, "scan_input_axes"), ops.Ints(s.n, "scan_output_axes"))) {
			return s.needs("a negative axis")
		}
		return nil
	}
	axes, _ := ops.Axes(s.n, s.e.Facts)
	if ops.Has(s.n, "axis") {
		axes = []int64{s.int("axis")}
	}
	if !ops.AnyNegative(axes) || s.n.Is("OneHot", "TopK") && axes[0] == -1 {
		return nil
	}
	if rank < 0 {
		return errRank
	}
	axes = slices.Clone(axes)
	for i, axis := range axes {
		if axis < 0 {
			axes[i] += int64(rank)
		}
	}
	switch {
	case ops.Has(s.n, "axis"):
		s.set(graph.IntAttr("axis", axes[0]))
	case s.n.Is("Slice"):
		s.e.SetInput(s.n, 3, s.as(s.Ints(axes...), cmp.Or(s.e.Elem(s.in(3)), tensorvalue.Int64)))
	default:
		s.set(graph.IntsAttr("axes", axes...))
	}
	return nil
}

// positiveIndices counts the indices of a Gather, a scatter or a OneHot from the front, as well as its axis.
func positiveIndices(s *site) error {
	input := 1
	if s.n.Is("OneHot") {
		input = 0
	}
	indices, elem := s.in(input), s.e.Elem(s.in(input))
	if err := positiveAxes(s); err != nil || !s.mayBeNegative(indices) {
		return err
	}
	if !elem.Valid() {
		return errType
	}
	compared := indices
	if s.target < 9 { // which compares only floats
		compared = s.Cast(indices, tensorvalue.Float32)
	}
	wraps := s.Op("Less", compared, s.number(compared, 0))
	var size *graph.Value
	if s.n.Is("OneHot") { // an index that is out of range must stay so
		size = s.as(s.as(s.Op("Reshape", s.in(1), s.Ints()), tensorvalue.Int64), elem)
		wraps = s.Op("And", wraps, s.Op("Not", s.Op("Less", indices, s.known(s.Op("Neg", size)))))
	} else {
		size = s.as(s.dim(s.in(0), int(s.int("axis"))), elem)
	}
	s.e.SetInput(s.n, input, s.known(s.Op("Add", indices, s.Op("Mul", s.as(wraps, elem), size))))
	return nil
}

// mayBeNegative reports false for indices that are known, or that come from a search or a count.
func (s *site) mayBeNegative(indices *graph.Value) bool {
	if elem := s.e.Elem(indices); elem.IsInteger() && !elem.IsSigned() {
		return false
	}
	if list, known := s.e.Facts.Ints(indices); known {
		return ops.AnyNegative(list)
	}
	if elements := s.fact(indices).Elements; elements != nil && !slices.ContainsFunc(elements, func(e sym.Expr) bool { return !e.NonNegative() }) {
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
	axis, err := s.axis()
	if err != nil {
		return s.int("axis") == -1
	}
	return !slices.ContainsFunc(s.e.Dims(s.in(0))[axis+1:], func(d sym.Expr) bool { return !d.Is(1) })
}

// softmaxOfOneAxis flattens the axes over which the old operator normalises at once.
func softmaxOfOneAxis(s *site) error {
	if s.isLastAxis() {
		return nil
	}
	rows := s.With(graph.IntAttr("axis", s.int("axis"))).Op("Flatten", s.in(0))
	y := s.With(graph.IntAttr("axis", -1)).Op(s.n.Op(), rows)
	return s.replace(s.reshape(y, s.known(s.Op("Shape", s.in(0)))))
}

// softmaxOfLastAxis moves the axis to the end, where both versions agree.
func softmaxOfLastAxis(s *site) error {
	if s.isLastAxis() {
		return nil
	}
	axis, err := s.axis()
	if err != nil {
		return err
	}
	swap, last := ops.Span(0, s.rank()), s.rank()-1
	swap[axis], swap[last] = last, axis
	y := s.With(graph.IntAttr("axis", -1)).Op(s.n.Op(), s.Transpose(s.in(0), swap...))
	return s.replace(s.Transpose(y, swap...))
}

// reduceWithoutNoop leaves of a reduction over no axes what it does to each element.
func reduceWithoutNoop(s *site) error {
	axes, known := ops.Axes(s.n, s.e.Facts)
	if length, ok := s.size(s.in(1), 0); !known && ok && length == 0 {
		known = true
		s.keepInputs(1)
	}
	if !known {
		return nil
	}
	if x := s.in(0); len(axes) == 0 && s.int("noop_with_empty_axes") != 0 {
		switch s.n.Op() {
		case "ReduceL1":
			x = s.Op("Abs", x)
		case "ReduceL2", "ReduceLogSum", "ReduceSumSquare":
			return s.aroundSum(func(terms *graph.Value) *graph.Value { return terms })
		}
		return s.replace(x)
	}
	s.drop("noop_with_empty_axes")
	return nil
}

// firstIndexOnly finds the last extreme as the first one of the reversed axis.
func firstIndexOnly(s *site) error {
	if s.int("select_last_index") == 0 {
		return nil
	}
	axis, err := s.axis()
	if err = cmp.Or(err, s.needElem()); err != nil {
		return err
	}
	x, op := s.in(0), s.n.Op()
	if s.elem().IsFloat() && !s.fact(x).Dim(axis).Is(1) {
		x, op = s.extremes(axis), "ArgMax"
	}
	search := s.With(graph.IntAttr("axis", int64(axis)), graph.IntAttr("keepdims", s.int("keepdims")))
	first := search.Op(op, s.Slice(x, []int64{-1}, []int64{math.MinInt64}, []int{axis}, []int64{-1}))
	return s.replace(s.Op("Sub", s.known(s.Op("Sub", s.dim(s.in(0), axis), s.integer(1))), first))
}

// extremes scores the elements so that the last highest score is where ONNX Runtime finds the last extreme.
// It passes over a NaN, unless that comes first: then it stays there.
func (s *site) extremes(axis int) *graph.Value {
	x := s.in(0)
	reduction, worst := "ReduceMax", math.Inf(-1)
	if s.n.Is("ArgMin") {
		reduction, worst = "ReduceMin", math.Inf(1)
	}
	isNumber := s.Op("Equal", x, x)
	isBest := s.Op("Equal", x, s.Along(reduction, s.Op("Where", isNumber, x, s.number(x, worst)), axis))
	scores := s.Cast(isBest, tensorvalue.Float32)
	part := func(v *graph.Value, start, end int64) *graph.Value {
		return s.Slice(v, []int64{start}, []int64{end}, []int{axis}, nil)
	}
	stuck := s.Op("Where", part(isNumber, 0, 1), part(scores, 0, 1), s.number(scores, 2))
	return s.Concat(axis, stuck, part(scores, 1, math.MaxInt64))
}

// positiveCount refuses a TopK of no elements, as runtimes do before opset 10.
func positiveCount(s *site) error {
	if k, _ := s.e.Facts.Ints(s.in(1)); slices.Contains(k, 0) {
		return s.needs("k = 0")
	}
	return nil
}

// largestOnly finds the smallest elements as the largest of their negatives.
func largestOnly(s *site) error {
	s.drop("sorted")
	if s.int("largest") != 0 {
		return positiveAxes(s)
	}
	if !s.elem().IsFloat() {
		return nil
	}
	top := s.With(graph.IntAttr("axis", s.int("axis"))).Multi("TopK", 2, s.Op("Neg", s.in(0)), s.in(1))
	return s.replace(s.Op("Neg", top[0]), top[1])
}
