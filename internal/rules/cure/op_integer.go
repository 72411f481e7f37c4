package cure

import (
	"errors"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/opset"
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
	q := s.n.Output(0)
	plain := func(n *graph.Node) bool {
		return isSingle(s.e, n.Input(1)) && s.e.Elem(n.Input(1)) == tensorvalue.Float32
	}
	other := func(use graph.Use) bool {
		return !ops.IsDequantize(use.Node) || use.Index != 0 || !plain(use.Node) || s.e.Elem(use.Node.Output(0)) != tensorvalue.Float32
	}
	return ops.IsQuantize(s.n) && s.e.Elem(q).IsInteger() && s.elem() == tensorvalue.Float32 && plain(s.n) &&
		!q.IsOutput() && !slices.ContainsFunc(q.Uses(), other)
}

func roundInFloats(s site) error {
	if !s.isRoundTrip() {
		return nil
	}
	q := s.n.Output(0)
	lowest, highest := ops.IntegerRange(s.e.Elem(q))
	steps := s.Op("Round", s.Op("Div", s.in(0), asScalar(s.e, s.Builder, s.in(1))))
	if steps = s.shifted("Add", steps, s.in(2)); s.boundsOf(steps).nan { // which runtimes quantize to the lowest step
		steps = s.Op("Where", s.by("Greater", steps, lowest), steps, s.number(steps, lowest))
	}
	steps = s.clipped(steps, lowest, highest)
	for _, use := range slices.Clone(q.Uses()) {
		dq := site{s.e.At(use.Node), s.e, use.Node}
		s.e.Replace(dq.n.Output(0), dq.Op("Mul", dq.shifted("Sub", steps, dq.in(2)), asScalar(s.e, dq.Builder, dq.in(1))))
	}
	return nil
}

// shifted adds or subtracts a single zero point, which may be nil.
func (s site) shifted(op string, x, zero *graph.Value) *graph.Value {
	if zero == nil || slices.Equal(knownNumbers(s.e, zero), []float64{0}) {
		return x
	}
	return s.Op(op, x, s.as(asScalar(s.e, s.Builder, zero), tensorvalue.Float32))
}

// quantizeByArithmetic leaves the pairs to round-in-floats, which needs no integer type.
func quantizeByArithmetic(s site) error {
	if s.isRoundTrip() || ops.IsQuantize(s.in(0).Producer()) {
		return nil
	}
	return opset.Quantization.Apply(s.e, s.n)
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
	if s.rank() < 0 || s.e.Rank(s.in(1)) < 0 {
		return nil, nil, errNoRank
	}
	if s.in(2) != nil && !isSingle(s.e, s.in(2)) {
		return nil, nil, errors.New("its first input has a zero point for each row")
	}
	x, w = s.shifted("Sub", s.Cast(s.in(0), tensorvalue.Float32), s.in(2)), s.Cast(s.in(1), tensorvalue.Float32)
	if zero := s.in(3); zero != nil {
		if s.n.Is("ConvInteger") {
			zero = s.Reshape(zero, column(-1, max(s.rank()-1, 0))...)
		}
		w = s.Op("Sub", w, s.Cast(zero, tensorvalue.Float32))
	}
	return x, w, nil
}

func (s site) wholeProduct(x, w *graph.Value) *graph.Value {
	return s.Cast(s.except().Op(strings.TrimSuffix(s.n.Op(), "Integer"), x, w), tensorvalue.Int32)
}

func integerProductAtOnce(s site) error {
	x, w, err := s.centredFactors()
	if err != nil {
		return err
	}
	return s.replace(s.wholeProduct(x, w))
}

// integerProductInParts divides the summed axis so that no partial sum is rounded, and adds the parts as integers.
func integerProductInParts(s site) error {
	const maxParts = 64
	x, w, err := s.centredFactors()
	if err != nil {
		return err
	}
	xAxis, wAxis, groups, area, fixedArea := s.rank()-1, max(s.e.Rank(w)-2, 0), int64(1), []int64(nil), true
	if s.n.Is("ConvInteger") {
		xAxis, wAxis, groups = 1, 1, s.int("group")
		area, fixedArea = s.sizes(w, 2)
	}
	length, fixed := s.size(w, wAxis)
	if !fixed || !fixedArea {
		return ErrNotFixed
	}
	r := newRanges(s.e)
	_, counts := floatLimits(tensorvalue.Float32)
	term := r.of(s.in(0)).minus(r.of(s.in(2))).times(r.of(s.in(1)).minus(r.of(s.in(3)))).reach()
	step := int64(counts / max(term*float64(ops.Product(area)), 1))
	switch {
	case length <= step:
		return s.replace(s.wholeProduct(x, w))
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
		sum = s.chain("Add", sum, s.wholeProduct(s.pick(x, xAxis, channels), s.cut(w, wAxis, start, end)))
	}
	return s.replace(sum)
}
