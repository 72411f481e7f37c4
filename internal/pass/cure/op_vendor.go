package cure

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/lower"
	"github.com/onnxtool/onnxtool/internal/op/ops"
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
		operator("expand-quantized-gather", "look up the rows of a quantized table with Gather, and unpack and scale only those",
			"com.microsoft::GatherBlockQuantized", expandQuantizedGather, lacking()...),
	}
}

func splitActivation(s site) error {
	op, linear := s.Text("activation"), s.Except("activation", "activation_params", "activation_alpha", "activation_beta", "activation_gamma")
	var attrs []*graph.Attribute
	if s.Node.Op() == "FusedGemm" {
		for _, a := range s.Node.Attrs() {
			if name, ok := strings.CutPrefix(a.Name(), "activation_"); ok {
				attrs = append(attrs, a.WithName(name))
			}
		}
		return s.Replace(s.activated(linear.Op("Gemm", s.Node.Inputs()...), op, attrs))
	}
	names := map[string][]string{"LeakyRelu": {"alpha"}, "HardSigmoid": {"alpha", "beta"}, "Clip": {"min", "max"}}[op]
	values := ops.Floats(s.Node, "activation_params")
	if len(values) < len(names) {
		return fmt.Errorf("its activation needs %d parameters", len(names))
	}
	for i, name := range names {
		attrs = append(attrs, graph.FloatAttr(name, values[i]))
	}
	return s.Replace(s.activated(s.Chain("Add", linear.Op("Conv", s.In(0), s.In(1), s.In(2)), s.In(3)), op, attrs))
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
		x, rank := s.In(i), s.Editor.Rank(s.In(i))
		if rank < 0 {
			return edit.ErrNoRank
		}
		perm := ops.Span(0, rank)
		if s.Int("transBatch"+side) != 0 && rank > 2 {
			perm = append(ops.Span(1, rank-1), 0, rank-1)
		}
		if s.Int("trans"+side) != 0 && rank > 1 {
			perm[rank-2], perm[rank-1] = perm[rank-1], perm[rank-2]
		}
		if factors[i] = x; !slices.IsSorted(perm) {
			factors[i] = s.Transpose(x, perm...)
		}
	}
	return s.Replace(s.scaledProduct(factors[0], factors[1], s.Float("alpha")))
}

func expandIntegerProduct(s site) error {
	x, xScale, xZero, scale, zero, bias := s.In(0), s.In(2), s.In(4), s.In(3), s.In(5), s.In(6)
	if s.Node.Op() == "DynamicQuantizeMatMul" {
		quantized := s.Multi("DynamicQuantizeLinear", 3, x)
		x, xScale, xZero, scale, zero, bias = quantized[0], quantized[1], quantized[2], s.In(2), s.In(3), s.In(4)
	}
	if !isSingle(s.Editor, xScale) || s.Editor.Rank(scale) > 1 {
		return errors.New("it has a scale for each row or each matrix")
	}
	product := s.Cast(s.Op("MatMulInteger", x, s.In(1), xZero, zero), s.Editor.Elem(scale))
	return s.Replace(s.Chain("Add", s.Op("Mul", product, s.Op("Mul", xScale, scale)), bias))
}

func expandFusedBias(s site) error {
	x := s.Chain("Add", s.Node.Inputs()...)
	switch s.Node.Op() {
	case "BiasAdd":
		return s.Replace(x)
	case "FastGelu":
		return s.Replace(s.gelu(x, "tanh"))
	case "BiasSplitGelu":
		width, fixed := s.Size(s.In(1), 0)
		if !fixed {
			return ErrNotFixed
		}
		return s.Replace(s.Op("Mul", s.Cut(x, 2, 0, width/2), s.gelu(s.Cut(x, 2, width/2, width), "none")))
	}
	return s.Replace(s.gelu(x, "none"))
}

// gelu adds the operator, or before its opset the nodes that providers recognise.
func (s site) gelu(x *graph.Value, approximate string) *graph.Value {
	if s.Opset() >= geluOpset {
		return s.With(graph.StringAttr("approximate", approximate)).Op("Gelu", x)
	}
	return lower.Gelu(s.Builder, x, approximate)
}

func expandSkipNorm(s site) error {
	centred, beta, bias := s.Node.Op() == "SkipLayerNormalization", s.In(3), s.In(4)
	if !centred {
		beta, bias = nil, s.In(3)
	}
	sum := s.Chain("Add", s.In(0), s.In(1), bias)
	return s.Replace(s.normalized(sum, s.In(2), beta, centred), nil, nil, sum)
}

// normalized adds a layer norm or an RMS norm over the last axis, with the node's epsilon.
func (s site) normalized(x, scale, bias *graph.Value, centred bool) *graph.Value {
	op, elem, epsilon := "RMSNormalization", s.Editor.Elem(x), s.Float("epsilon")
	if centred {
		op = "LayerNormalization"
	}
	if edit.Has(s.Node, op, elem) {
		return s.With(graph.FloatAttr("epsilon", float32(epsilon))).Op(op, x, scale, bias)
	}
	y, _, _ := lower.Norm{Centred: centred, Axes: []int{-1}, Epsilon: epsilon, Scale: scale, Bias: bias, Elem: elem}.Of(s.Builder, s.Wide(x))
	return y
}

func expandEmbedding(s site) error {
	const ids, segmentIDs, words, positions, segments, gamma, beta, mask, positionIDs = 0, 1, 2, 3, 4, 5, 6, 7, 8
	if s.Rank() != 2 {
		return edit.ErrNoRank
	}
	sum := s.Op("Gather", s.In(words), s.In(ids))
	if s.In(positionIDs) != nil {
		sum = s.Op("Add", sum, s.Op("Gather", s.In(positions), s.In(positionIDs)))
	} else {
		sum = s.Op("Add", sum, s.Op("Slice", s.In(positions), s.Ints(0), s.DimsFrom(s.In(ids), 1, 2), s.Ints(0)))
	}
	if s.In(segments) != nil && s.In(segmentIDs) != nil {
		sum = s.Op("Add", sum, s.Op("Gather", s.In(segments), s.In(segmentIDs)))
	}
	lengths := s.Op("Expand", s.Scalar(tensorvalue.Int32, 0), s.DimsFrom(s.In(ids), 0, 1))
	if s.In(mask) != nil {
		ones := s.Cast(s.By("Equal", s.In(mask), 1), tensorvalue.Int32)
		lengths = s.With(graph.IntAttr("keepdims", 0)).Along("ReduceSum", ones, 1)
	}
	return s.Replace(s.normalized(sum, s.In(gamma), s.In(beta), true), lengths, sum)
}
