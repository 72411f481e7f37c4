package cure

import (
	"errors"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// integerCures serve providers that have no kernels for quantized values. Those that compile units keep theirs.
func integerCures() []*Cure {
	product := operator("integer-product-in-floats", "compute a MatMulInteger or ConvInteger in float32, in parts whose sums it holds",
		"MatMulInteger ConvInteger", integerProductInParts, reason.NoKernel)
	return append([]*Cure{
		operator("round-in-floats", "write a QuantizeLinear and its DequantizeLinear as rounding in floats",
			"QuantizeLinear com.microsoft::QuantizeLinear", roundInFloats, reason.NoKernel),
		operator("quantize-by-arithmetic", "write a QuantizeLinear or DequantizeLinear as arithmetic and a Cast",
			strings.Join(quantizers, " "), quantizeByArithmetic, reason.NoKernel, reason.Type),
		{
			Rule:  edit.Rule{Name: "remove-quantizers", Doc: "write every QuantizeLinear and DequantizeLinear as arithmetic", Cures: []string{reason.NoKernel}},
			Whole: removeQuantizers,
		},
	}, product.orElse(integerProductAtOnce, "a sum is rounded to 24 bits once it passes 2^24")...)
}

// isRoundTrip reports whether a QuantizeLinear is read only by DequantizeLinears, all of one float32 scale each.
func (s site) isRoundTrip() bool {
	q := s.Node.Output(0)
	plain := func(n *graph.Node) bool {
		return isSingle(s.Editor, n.Input(1)) && s.Editor.Elem(n.Input(1)) == tensorvalue.Float32
	}
	other := func(use graph.Use) bool {
		return !ops.IsDequantize(use.Node) || use.Index != 0 || !plain(use.Node) || s.Editor.Elem(use.Node.Output(0)) != tensorvalue.Float32
	}
	return ops.IsQuantize(s.Node) && s.Editor.Elem(q).IsInteger() && s.Elem() == tensorvalue.Float32 && plain(s.Node) &&
		!q.IsOutput() && !slices.ContainsFunc(q.Uses(), other)
}

func roundInFloats(s site) error {
	if !s.isRoundTrip() {
		return nil
	}
	q := s.Node.Output(0)
	lowest, highest := ops.IntegerRange(s.Editor.Elem(q))
	steps := s.Op("Round", s.Op("Div", s.In(0), s.AsScalar(s.In(1))))
	if steps = s.shifted("Add", steps, s.In(2)); s.boundsOf(steps).nan { // which runtimes quantize to the lowest step
		steps = s.Op("Where", s.By("Greater", steps, lowest), steps, s.Number(steps, lowest))
	}
	steps = s.Clip(steps, lowest, highest)
	for _, use := range slices.Clone(q.Uses()) {
		dq := site{s.Editor.Site(use.Node)}
		s.Editor.Replace(dq.Node.Output(0), dq.Op("Mul", dq.shifted("Sub", steps, dq.In(2)), dq.AsScalar(dq.In(1))))
	}
	return nil
}

// shifted adds or subtracts a single zero point, which may be nil.
func (s site) shifted(op string, x, zero *graph.Value) *graph.Value {
	if zero == nil || slices.Equal(knownNumbers(s.Editor, zero), []float64{0}) {
		return x
	}
	return s.Op(op, x, s.converted(s.AsScalar(zero), tensorvalue.Float32))
}

// quantizeByArithmetic leaves the pairs to round-in-floats, which needs no integer type.
func quantizeByArithmetic(s site) error {
	if s.isRoundTrip() || ops.IsQuantize(s.In(0).Producer()) {
		return nil
	}
	return opset.Quantization(s.Site)
}

// removeQuantizers is for the quantizers that a runtime adds, beside any DequantizeLinear that is left.
func removeQuantizers(e *edit.Editor, at Case) (Outcome, error) {
	other := func(n *graph.Node) bool { return !ops.IsQuantizer(n) }
	if slices.ContainsFunc(at.Nodes, other) {
		return Outcome{}, nil
	}
	count, err := rewriteEach(e, slices.DeleteFunc(slices.Collect(e.Model.Graph().AllNodes()), other), func(s site) error {
		if s.isRoundTrip() {
			return roundInFloats(s)
		}
		return quantizeByArithmetic(s)
	})
	return Outcome{Count: count}, err
}

// centredFactors gives the operands of an integer product as floats, less their zero points.
func (s site) centredFactors() (x, w *graph.Value, err error) {
	if s.Rank() < 0 || s.Editor.Rank(s.In(1)) < 0 {
		return nil, nil, edit.ErrNoRank
	}
	if s.In(2) != nil && !isSingle(s.Editor, s.In(2)) {
		return nil, nil, errors.New("its first input has a zero point for each row")
	}
	x, w = s.shifted("Sub", s.Cast(s.In(0), tensorvalue.Float32), s.In(2)), s.Cast(s.In(1), tensorvalue.Float32)
	if zero := s.In(3); zero != nil {
		if s.Node.Is("ConvInteger") {
			zero = s.Reshape(zero, column(-1, max(s.Rank()-1, 0))...)
		}
		w = s.Op("Sub", w, s.Cast(zero, tensorvalue.Float32))
	}
	return x, w, nil
}

func (s site) wholeProduct(x, w *graph.Value) *graph.Value {
	return s.Cast(s.Except().Op(strings.TrimSuffix(s.Node.Op(), "Integer"), x, w), tensorvalue.Int32)
}

func integerProductAtOnce(s site) error {
	x, w, err := s.centredFactors()
	if err != nil {
		return err
	}
	return s.Replace(s.wholeProduct(x, w))
}

// integerProductInParts divides the summed axis so that no partial sum is rounded, and adds the parts as integers.
func integerProductInParts(s site) error {
	const maxParts = 64
	x, w, err := s.centredFactors()
	if err != nil {
		return err
	}
	xAxis, wAxis, groups, area, fixedArea := s.Rank()-1, max(s.Editor.Rank(w)-2, 0), int64(1), []int64(nil), true
	if s.Node.Is("ConvInteger") {
		xAxis, wAxis, groups = 1, 1, s.Int("group")
		area, fixedArea = s.Sizes(w, 2)
	}
	length, fixed := s.Size(w, wAxis)
	if !fixed || !fixedArea {
		return ErrNotFixed
	}
	r := newRanges(s.Editor)
	counts := ops.WholeUpTo(tensorvalue.Float32)
	term := r.of(s.In(0)).minus(r.of(s.In(2))).times(r.of(s.In(1)).minus(r.of(s.In(3)))).reach()
	step := int64(counts / max(term*float64(ops.Product(area)), 1))
	switch {
	case length <= step:
		return s.Replace(s.wholeProduct(x, w))
	case length > step*maxParts:
		return errTooLarge
	}
	var sum *graph.Value
	for start := int64(0); start < length; start += step {
		end := min(start+step, length)
		var channels []int64
		for i := range groups * (end - start) {
			channels = append(channels, i/(end-start)*length+start+i%(end-start))
		}
		sum = s.Chain("Add", sum, s.wholeProduct(s.Pick(x, xAxis, channels), s.Cut(w, wAxis, start, end)))
	}
	return s.Replace(sum)
}
