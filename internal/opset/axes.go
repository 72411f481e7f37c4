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

// positiveGather also counts constant indices from the front.
func positiveGather(s *site) error {
	if err := positiveAxes(s); err != nil {
		return err
	}
	indices := s.in(1)
	list, known := s.e.Facts.Ints(indices)
	if !known || !ops.AnyNegative(list) {
		return nil
	}
	wraps := make([]int64, len(list))
	for i, index := range list {
		if index < 0 {
			wraps[i] = 1
		}
	}
	mask, err := tensorvalue.New(s.e.Facts.Constant(indices).Shape(), wraps)
	if err == nil {
		offsets := s.Op("Mul", s.Const(mask), s.dim(s.in(0), int(s.int("axis"))))
		s.e.SetInput(s.n, 1, s.known(s.Op("Add", s.as(indices, tensorvalue.Int64), offsets)))
	}
	return err
}

func scatterElementsAsScatter(s *site) error {
	return cmp.Or(positiveAxes(s), renamed("Scatter")(s))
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
		case "ReduceL1", "ReduceL2":
			x = s.Op("Abs", x)
		case "ReduceLogSum":
			x = s.Op("Log", x)
		case "ReduceSumSquare":
			x = s.Op("Mul", x, x)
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
	if err != nil {
		return err
	}
	reversed := s.Slice(s.in(0), []int64{-1}, []int64{math.MinInt64}, []int{axis}, []int64{-1})
	first := s.With(graph.IntAttr("select_last_index", 0)).Like(s.n, reversed)
	last := s.known(s.Op("Sub", s.dim(s.in(0), axis), s.Scalar(tensorvalue.Int64, 1)))
	return s.replace(s.Op("Sub", last, first))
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
