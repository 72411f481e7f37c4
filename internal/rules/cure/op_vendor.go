package cure

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/lower"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// vendorCures undo what ONNX Runtime fuses for its own kernels.
func vendorCures() []*Cure {
	return []*Cure{
		operator("split-activation", "take the activation out of a fused Conv or Gemm",
			"com.microsoft::FusedConv com.microsoft::FusedGemm", splitActivation, lacking(reason.Attribute, reason.Arity)...),
		operator("expand-fused-matmul", "write a FusedMatMul as Transpose, MatMul and Mul",
			"com.microsoft::FusedMatMul com.microsoft::TransposeMatMul", expandFusedMatMul, lacking(reason.Attribute, reason.Rank)...),
		operator("expand-fused-bias", "take the bias out of a fused Gelu or Add",
			"com.microsoft::Gelu com.microsoft::BiasGelu com.microsoft::FastGelu com.microsoft::BiasSplitGelu com.microsoft::BiasAdd",
			expandFusedBias, lacking(reason.Arity)...),
		operator("expand-skip-norm", "write a norm with a skip connection as Add and the norm",
			"com.microsoft::SkipLayerNormalization com.microsoft::SkipSimplifiedLayerNormalization", expandSkipNorm, lacking()...),
		operator("expand-integer-product", "write a fused product of 8-bit values as MatMulInteger, Cast and Mul",
			"com.microsoft::DynamicQuantizeMatMul com.microsoft::MatMulIntegerToFloat", expandIntegerProduct, lacking()...),
		operator("expand-embedding", "write an EmbedLayerNormalization as Gather, Add and the norm",
			"com.microsoft::EmbedLayerNormalization", expandEmbedding, lacking()...),
	}
}

func splitActivation(s site) error {
	op, linear := s.text("activation"), s.except("activation", "activation_params", "activation_alpha", "activation_beta", "activation_gamma")
	var attrs []*graph.Attribute
	if s.n.Op() == "FusedGemm" {
		for _, a := range s.n.Attrs() {
			if name, ok := strings.CutPrefix(a.Name(), "activation_"); ok {
				attrs = append(attrs, a.WithName(name))
			}
		}
		return s.replace(s.activated(linear.Op("Gemm", s.n.Inputs()...), op, attrs))
	}
	names := map[string][]string{"LeakyRelu": {"alpha"}, "HardSigmoid": {"alpha", "beta"}, "Clip": {"min", "max"}}[op]
	values := ops.Floats(s.n, "activation_params")
	if len(values) < len(names) {
		return fmt.Errorf("its activation needs %d parameters", len(names))
	}
	for i, name := range names {
		attrs = append(attrs, graph.FloatAttr(name, values[i]))
	}
	return s.replace(s.activated(s.chain("Add", linear.Op("Conv", s.in(0), s.in(1), s.in(2)), s.in(3)), op, attrs))
}

func (s site) activated(x *graph.Value, op string, attrs []*graph.Attribute) *graph.Value {
	if op == "" {
		return x
	}
	return s.With(attrs...).Op(op, x)
}

func expandFusedMatMul(s site) error {
	var factors [2]*graph.Value
	for i, side := range []string{"A", "B"} {
		x, rank := s.in(i), s.e.Rank(s.in(i))
		if rank < 0 {
			return errNoRank
		}
		perm := ops.Span(0, rank)
		if s.int("transBatch"+side) != 0 && rank > 2 {
			perm = append(ops.Span(1, rank-1), 0, rank-1)
		}
		if s.int("trans"+side) != 0 && rank > 1 {
			perm[rank-2], perm[rank-1] = perm[rank-1], perm[rank-2]
		}
		if factors[i] = x; !slices.IsSorted(perm) {
			factors[i] = s.Transpose(x, perm...)
		}
	}
	return s.replace(s.scaledProduct(factors[0], factors[1], s.float("alpha")))
}

func expandIntegerProduct(s site) error {
	x, xScale, xZero, scale, zero, bias := s.in(0), s.in(2), s.in(4), s.in(3), s.in(5), s.in(6)
	if s.n.Op() == "DynamicQuantizeMatMul" {
		quantized := s.Multi("DynamicQuantizeLinear", 3, x)
		x, xScale, xZero, scale, zero, bias = quantized[0], quantized[1], quantized[2], s.in(2), s.in(3), s.in(4)
	}
	if !isSingle(s.e, xScale) || s.e.Rank(scale) > 1 {
		return errors.New("it has a scale for each row or each matrix")
	}
	product := s.Cast(s.Op("MatMulInteger", x, s.in(1), xZero, zero), s.e.Elem(scale))
	return s.replace(s.chain("Add", s.Op("Mul", product, s.Op("Mul", xScale, scale)), bias))
}

func expandFusedBias(s site) error {
	x := s.chain("Add", s.n.Inputs()...)
	switch s.n.Op() {
	case "BiasAdd":
		return s.replace(x)
	case "FastGelu":
		return s.replace(s.gelu(x, "tanh"))
	case "BiasSplitGelu":
		width, fixed := s.size(s.in(1), 0)
		if !fixed {
			return ErrNotFixed
		}
		return s.replace(s.Op("Mul", s.cut(x, 2, 0, width/2), s.gelu(s.cut(x, 2, width/2, width), "none")))
	}
	return s.replace(s.gelu(x, "none"))
}

// gelu adds the operator, or before its opset the nodes that providers recognise.
func (s site) gelu(x *graph.Value, approximate string) *graph.Value {
	if s.Opset() >= geluOpset {
		return s.With(graph.StringAttr("approximate", approximate)).Op("Gelu", x)
	}
	return lower.Gelu(s.Builder, x, approximate)
}

func expandSkipNorm(s site) error {
	centred, beta, bias := s.n.Op() == "SkipLayerNormalization", s.in(3), s.in(4)
	if !centred {
		beta, bias = nil, s.in(3)
	}
	sum := s.chain("Add", s.in(0), s.in(1), bias)
	return s.replace(s.normalized(sum, s.in(2), beta, centred), nil, nil, sum)
}

// normalized adds a layer norm or an RMS norm over the last axis, with the node's epsilon.
func (s site) normalized(x, scale, bias *graph.Value, centred bool) *graph.Value {
	op, elem, epsilon := "RMSNormalization", s.e.Elem(x), s.float("epsilon")
	if centred {
		op = "LayerNormalization"
	}
	if edit.Has(s.n, op, elem) {
		return s.With(graph.FloatAttr("epsilon", float32(epsilon))).Op(op, x, scale, bias)
	}
	y, _, _ := lower.Norm{Centred: centred, Axes: []int{-1}, Epsilon: epsilon, Scale: scale, Bias: bias, Elem: elem}.Of(s.Builder, s.wide(x))
	return y
}

func expandEmbedding(s site) error {
	const ids, segmentIDs, words, positions, segments, gamma, beta, mask, positionIDs = 0, 1, 2, 3, 4, 5, 6, 7, 8
	if s.rank() != 2 {
		return errNoRank
	}
	sum := s.Op("Gather", s.in(words), s.in(ids))
	if s.in(positionIDs) != nil {
		sum = s.Op("Add", sum, s.Op("Gather", s.in(positions), s.in(positionIDs)))
	} else {
		sum = s.Op("Add", sum, s.Op("Slice", s.in(positions), s.Ints(0), s.dims(s.in(ids), 1, 2), s.Ints(0)))
	}
	if s.in(segments) != nil && s.in(segmentIDs) != nil {
		sum = s.Op("Add", sum, s.Op("Gather", s.in(segments), s.in(segmentIDs)))
	}
	lengths := s.Op("Expand", s.Scalar(tensorvalue.Int32, 0), s.dims(s.in(ids), 0, 1))
	if s.in(mask) != nil {
		ones := s.Cast(s.by("Equal", s.in(mask), 1), tensorvalue.Int32)
		lengths = s.With(graph.IntAttr("keepdims", 0)).Along("ReduceSum", ones, 1)
	}
	return s.replace(s.normalized(sum, s.in(gamma), s.in(beta), true), lengths, sum)
}
