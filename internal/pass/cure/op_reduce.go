package cure

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func reduceCures() []*Cure {
	product := operator("product-by-halves", "write a ReduceProd as a tree of Muls", "ReduceProd", productByHalves, lacking()...).
		provided(productStaysFinite, "the factors are taken in another order, so a part may overflow or vanish where the whole did not")
	return append(product,
		operator("expand-reduction", "write a reduction as a ReduceSum with what comes before and after",
			"ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp", expandReduction, lacking(reason.Type, reason.Rank)...),
		operator("product-in-order", "write a ReduceProd as a chain of Muls", "ReduceProd", productInOrder, lacking()...),
		operator("max-as-min", "write a ReduceMax of signed integers as a ReduceMin of their complements", "ReduceMax", maxAsMin, reason.Type),
		operator("mean-as-global-pool", "write a mean over the spatial axes as a GlobalAveragePool", "ReduceMean", meanAsGlobalPool, lacking()...),
		operator("plain-cumsum", "write an exclusive or reverse CumSum as a plain one between Slices", "CumSum", plainCumSum, reason.Attribute),
		operator("cumsum-as-matmul", "write a CumSum as a product with a triangular matrix", "CumSum", cumSumAsMatMul, lacking(reason.Attribute, reason.Rank)...),
		operator("cumsum-by-doubling", "write a CumSum as Adds of Slices that lie 1, 2, 4 and so on apart", "CumSum", cumSumByDoubling, lacking(reason.Rank, reason.Type)...),
		operator("softmax-on-last-axis", "transpose around a Softmax, so that it works on the last axis", "Softmax LogSoftmax Hardmax", softmaxOnLastAxis, reason.Attribute),
		operator("expand-softmax", "write a Softmax or LogSoftmax as reductions and arithmetic", "Softmax LogSoftmax", expandSoftmax, lacking()...),
	)
}

func (s site) reduction() (ops.Reduce, error) {
	if s.Rank() < 0 {
		return ops.Reduce{}, edit.ErrNoRank
	}
	return ops.ReduceOf(s.Node, s.Editor.Facts, s.Rank())
}

// reduced replaces a reduction by y, which still has the reduced axes.
func (s site) reduced(y *graph.Value, r ops.Reduce) error {
	if !r.KeepDims && len(r.Axes) > 0 {
		y = s.Squeeze(y, r.Axes...)
	}
	return s.Replace(s.converted(y, s.Elem()))
}

// over reduces some axes, which may be none, and keeps them.
func (s site) over(op string, x *graph.Value, axes []int) *graph.Value {
	if len(axes) == 0 {
		return x
	}
	return s.Along(op, x, axes...)
}

func expandReduction(s site) error {
	r, err := s.reduction()
	if err != nil {
		return err
	}
	x := s.In(0)
	if s.Node.Is("ReduceL2", "ReduceLogSum") {
		x = s.Wide(x)
	}
	sum := func(v *graph.Value) *graph.Value { return s.over("ReduceSum", v, r.Axes) }
	switch s.Node.Op() {
	case "ReduceL1":
		return s.reduced(sum(s.Op("Abs", x)), r)
	case "ReduceSumSquare":
		return s.reduced(sum(s.Op("Mul", x, x)), r)
	case "ReduceL2":
		return s.reduced(s.Op("Sqrt", sum(s.Op("Mul", x, x))), r)
	case "ReduceLogSum":
		return s.reduced(s.Op("Log", sum(x)), r)
	}
	top := s.over("ReduceMax", x, r.Axes)
	top = s.Op("Where", s.By("Less", s.Op("Abs", top), math.Inf(1)), top, s.Number(x, 0)) // Inf - Inf is NaN
	return s.reduced(s.Op("Add", s.Op("Log", sum(s.Op("Exp", s.Op("Sub", x, top)))), top), r)
}

// productStaysFinite holds for integers, which wrap around alike in any order, and for factors that only shrink.
func productStaysFinite(s site) error {
	return unless(!s.Elem().IsFloat() || s.boundsOf(s.In(0)).reach() <= 1, "its factors are not known to lie between -1 and 1")
}

func productInOrder(s site) error {
	const maxFactors = 256
	r, err := s.reduction()
	if err != nil {
		return err
	}
	factors := []*graph.Value{s.Wide(s.In(0))}
	for _, axis := range r.Axes {
		size, fixed := s.Size(s.In(0), axis)
		if !fixed {
			return ErrNotFixed
		}
		if size > maxFactors/int64(len(factors)) {
			return errTooLarge
		}
		var parts []*graph.Value
		for _, factor := range factors {
			for i := range size {
				parts = append(parts, s.Pick(factor, axis, []int64{i}))
			}
		}
		factors = parts
	}
	return s.reduced(s.Chain("Mul", factors...), r)
}

func productByHalves(s site) error {
	r, err := s.reduction()
	if err != nil {
		return err
	}
	y := s.In(0)
	for _, axis := range r.Axes {
		size, fixed := s.Size(y, axis)
		if !fixed {
			return ErrNotFixed
		}
		var odd *graph.Value
		for ; size > 1; size /= 2 {
			if size%2 == 1 {
				odd = s.Chain("Mul", odd, s.Cut(y, axis, size-1, size))
			}
			y = s.Op("Mul", s.Cut(y, axis, 0, size/2), s.Cut(y, axis, size/2, size/2*2))
		}
		y = s.Chain("Mul", y, odd)
	}
	return s.reduced(y, r)
}

// maxAsMin turns the order round by -1 - x, which cannot overflow as -x does.
func maxAsMin(s site) error {
	if s.Elem() != tensorvalue.Int32 && s.Elem() != tensorvalue.Int64 {
		return nil
	}
	r, err := s.reduction()
	if err != nil {
		return err
	}
	complement := func(x *graph.Value) *graph.Value { return s.Op("Sub", s.Scalar(s.Elem(), -1), x) }
	return s.reduced(complement(s.over("ReduceMin", complement(s.In(0)), r.Axes)), r)
}

func meanAsGlobalPool(s site) error {
	r, err := s.reduction()
	if err != nil || s.Rank() < 3 || !slices.Equal(r.Axes, ops.Span(2, s.Rank())) {
		return err
	}
	if _, fixed := s.Sizes(s.In(0), 1); !fixed { // a pool fails on an empty image
		return ErrNotFixed
	}
	y := s.Op("GlobalAveragePool", s.In(0))
	if !r.KeepDims {
		y = s.Op("Flatten", y)
	}
	return s.Replace(y)
}

func (s site) cumSumAxis() (int, error) {
	given, known := s.Editor.Facts.Ints(s.In(1))
	if !known || len(given) != 1 {
		return 0, ops.ErrNotConstant
	}
	axis, ok := ops.Axis(given[0], s.Rank())
	if !ok {
		return 0, edit.ErrNoRank
	}
	return axis, nil
}

func plainCumSum(s site) error {
	axis, err := s.cumSumAxis()
	if err != nil || s.Int("exclusive") == 0 && s.Int("reverse") == 0 {
		return err
	}
	turned := func(x *graph.Value) *graph.Value {
		if s.Int("reverse") == 0 {
			return x
		}
		return s.Backwards(x, axis, -1, math.MinInt64)
	}
	y := turned(s.In(0))
	if s.Int("exclusive") != 0 {
		y = s.Cut(s.Concat(axis, s.border(y, "constant", axis, 1, 0), y), axis, 0, -1)
	}
	return s.Replace(turned(s.Op("CumSum", y, s.In(1))))
}

// cumSumByDoubling holds, after each step, the sums of twice as many elements as before.
func cumSumByDoubling(s site) error {
	axis, err := s.cumSumAxis()
	if err != nil {
		return err
	}
	size, fixed := s.Size(s.In(0), axis)
	if !fixed {
		return ErrNotFixed
	}
	// The parts are counted in the direction of the sum.
	part := func(x *graph.Value, start, end int64) *graph.Value {
		if s.Int("reverse") != 0 {
			start, end = size-end, size-start
		}
		return s.Cut(x, axis, start, end)
	}
	joined := func(first, second *graph.Value) *graph.Value {
		if s.Int("reverse") != 0 {
			first, second = second, first
		}
		return s.Concat(axis, first, second)
	}
	y := s.In(0)
	if s.Int("exclusive") != 0 {
		y = joined(s.border(y, "constant", axis, 1, 0), part(y, 0, size-1))
	}
	for apart := int64(1); apart < size; apart *= 2 {
		y = joined(part(y, 0, apart), s.Op("Add", part(y, apart, size), part(y, 0, size-apart)))
	}
	return s.Replace(y)
}

func cumSumAsMatMul(s site) error {
	axis, err := s.cumSumAxis()
	if err != nil || !s.Elem().IsFloat() {
		return err
	}
	size, fixed := s.Size(s.In(0), axis)
	if !fixed {
		return ErrNotFixed
	}
	if size > maxTable/size {
		return errTooLarge
	}
	if err := finite(0)(s); err != nil {
		return err
	}
	exclusive, reverse := s.Int("exclusive") != 0, s.Int("reverse") != 0
	return s.Replace(s.timesMatrix(s.In(0), axis, s.Table(s.Elem(), []int64{size, size}, func(i int64) float64 {
		if from, to := i/size, i%size; from == to && exclusive || from != to && from > to != reverse {
			return 0
		}
		return 1
	})))
}

func softmaxOnLastAxis(s site) error {
	if first, end, err := ops.SoftmaxAxes(s.Node, max(s.Rank(), 0)); err != nil || end != first+1 {
		return err
	}
	return opset.InnerSoftmax(s.Site)
}

func expandSoftmax(s site) error {
	first, end, err := ops.SoftmaxAxes(s.Node, max(s.Rank(), 0))
	if err != nil {
		return err
	}
	shifted := s.Op("Sub", s.In(0), s.over("ReduceMax", s.In(0), ops.Span(first, end)))
	powers := s.Op("Exp", shifted)
	sum := s.over("ReduceSum", powers, ops.Span(first, end))
	if s.Node.Is("Softmax") {
		return s.Replace(s.Op("Div", powers, sum))
	}
	return s.Replace(s.Op("Sub", shifted, s.Op("Log", sum)))
}
