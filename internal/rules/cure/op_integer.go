package cure

import (
	"errors"
	"math"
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
	return []*Cure{
		operator("round-in-floats", "write a QuantizeLinear and its DequantizeLinear as rounding in floats",
			"QuantizeLinear com.microsoft::QuantizeLinear", roundInFloats, reason.NoKernel),
		operator("quantize-by-arithmetic", "write a QuantizeLinear or DequantizeLinear as arithmetic and a Cast",
			strings.Join(quantizers, " "), quantizeByArithmetic, reason.NoKernel, reason.Type),
		{
			Rule:  edit.Rule{Name: "remove-quantizers", Doc: "write every QuantizeLinear and DequantizeLinear as arithmetic", Cures: []string{reason.NoKernel}},
			Whole: removeQuantizers,
		},
		operator("integer-product-in-floats", "compute a MatMulInteger or ConvInteger in float32", "MatMulInteger ConvInteger", integerProductInFloats, reason.NoKernel),
	}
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
	stored := s.e.Elem(q)
	lowest, span := 0.0, math.Ldexp(1, stored.Bits())
	if stored.IsSigned() {
		lowest = -span / 2
	}
	steps := s.Op("Round", s.Op("Div", s.in(0), asScalar(s.e, s.Builder, s.in(1))))
	steps = s.clipped(s.shifted("Add", steps, s.in(2)), lowest, lowest+span-1)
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
	other := func(n *graph.Node) bool { return !ops.IsQuantize(n) && !ops.IsDequantize(n) }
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

func integerProductInFloats(s site) error {
	if s.in(2) != nil && !isSingle(s.e, s.in(2)) {
		return errors.New("its first input has a zero point for each row")
	}
	x, w := s.shifted("Sub", s.Cast(s.in(0), tensorvalue.Float32), s.in(2)), s.Cast(s.in(1), tensorvalue.Float32)
	if zero := s.in(3); zero != nil {
		if s.n.Is("ConvInteger") {
			zero = s.Reshape(zero, column(-1, max(s.rank()-1, 0))...)
		}
		w = s.Op("Sub", w, s.Cast(zero, tensorvalue.Float32))
	}
	if s.rank() < 0 {
		return errNoRank
	}
	return s.replace(s.Cast(s.except().Op(strings.TrimSuffix(s.n.Op(), "Integer"), x, w), tensorvalue.Int32))
}
