package constraint

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// ONNX Runtime's own operators gain forms without a new version, so these demand only what every release does.

func vendorLayouts(n *graph.Node) string {
	switch n.Op() {
	case "Attention":
		return "_,_,_ _,h h"
	case "BiasGelu", "FastGelu":
		return "*,h h"
	case "GroupQueryAttention":
		return "n,_,_ n,k,h n,k,h n,g,p,_ n,g,p,_ |n|n,_ ONE"
	case "MultiHeadAttention":
		return "n,_,* n,_,_|n,_,_,_|n,_,_,_,_ n,_,_|n,_,_,_ k"
	case "RotaryEmbedding":
		return "n,_,_|n,_,_,_ |1|n,_|1,1 m,r m,r"
	case "SkipLayerNormalization":
		return "_,h|_,_,h _,h|_,_,h h h h"
	case "SkipSimplifiedLayerNormalization":
		return "_,h|_,_,h _,h|_,_,h h h"
	}
	return ""
}

func vendorLayoutsAtLoad(n *graph.Node) string {
	switch n.Op() {
	case "Attention":
		return "_,_,_ _ k"
	case "FusedGemm":
		return "_,_ _,_"
	case "GroupQueryAttention":
		return "_,_,_ _ _ _,_,_,_"
	case "MultiHeadAttention":
		return "_,_,_|_,_,_,_,_ _ _,_,_|_,_,_,_"
	case "QLinearAdd", "QLinearMul":
		return "_ | | _ | | | |"
	case "QLinearAveragePool":
		return "_,_,* | | | |"
	case "SkipLayerNormalization", "SkipSimplifiedLayerNormalization":
		return "_,*"
	}
	return ""
}

func vendorChoices(op *schema.Op, attribute string) string {
	switch op.Name + "." + attribute {
	case "FusedConv.activation":
		return "Relu Tanh Sigmoid LeakyRelu Clip HardSigmoid HardSwish"
	case "FusedGemm.activation":
		return "Celu Elu HardSigmoid LeakyRelu ParametricSoftplus Relu ScaledTanh Selu Sigmoid Softplus Softsign Tanh ThresholdedRelu"
	case "GroupQueryAttention.k_quant_type", "GroupQueryAttention.v_quant_type":
		return "NONE PER_TENSOR PER_CHANNEL"
	}
	return ""
}

func (s *site) checkVendorAtLoad() {
	n := s.node
	if n.Domain() != schema.Microsoft {
		return
	}
	switch n.Op() {
	case "Attention", "GroupQueryAttention", "MultiHeadAttention":
		for _, name := range []string{"num_heads", "kv_num_heads"} {
			if heads := s.intAttr(name); heads < 1 && ops.Has(n, name) {
				s.fail(AttributeValue, "%s is %d, but must be at least 1", name, heads)
			}
		}
		if count := len(ops.Ints(n, "qkv_hidden_sizes")); count != 0 && count != 3 {
			s.fail(AttributeValue, "qkv_hidden_sizes has %d values, but must have 3", count)
		}
	case "FusedConv":
		s.checkConvolution()
		if strides := ops.Ints(n, "strides"); len(strides) > 0 && slices.Min(strides) < 1 {
			s.fail(AttributeValue, "strides %v holds a value below 1", strides)
		}
		activation, count := ops.String(n, "activation"), len(ops.Floats(n, "activation_params"))
		if want := map[string]int{"LeakyRelu": 1, "Clip": 2, "HardSigmoid": 2}[activation]; want > 0 && count != want {
			s.fail(AttributeValue, "activation_params has %d values, but %s needs %d", count, activation, want)
		}
	case "MatMulNBits":
		s.checkPackedWeights(true)
	case "RotaryEmbedding":
		if heads, width := s.intAttr("num_heads"), s.intAttr("rotary_embedding_dim"); heads < 0 || width < 0 || width > 0 && heads == 0 {
			s.fail(AttributeValue, "num_heads is %d and rotary_embedding_dim %d; neither may be negative, and the second needs the first", heads, width)
		}
	case "SkipLayerNormalization", "SkipSimplifiedLayerNormalization":
		if epsilon := ops.Float(n, "epsilon"); epsilon < 0 {
			s.fail(AttributeValue, "epsilon is %v, but cannot be negative", epsilon)
		}
	}
}

func (s *site) checkVendorAtRun() {
	if s.node.Domain() != schema.Microsoft {
		return
	}
	switch s.node.Op() {
	case "GatherBlockQuantized":
		if axis, ok := ops.Axis(s.intAttr("gather_axis"), s.in(0).Rank()); ok && axis == 0 && s.in(0).Rank() > 1 {
			s.checkIndices(1, s.in(0).Dim(axis))
		}
	case "GroupQueryAttention":
		if heads, shared := s.intAttr("num_heads"), s.intAttr("kv_num_heads"); shared > 0 && heads%shared != 0 {
			s.fail(AttributeValue, "num_heads is %d, which kv_num_heads, %d, does not divide", heads, shared)
		}
		s.checkTogether(1, 2)
		s.checkTogether(3, 4)
		s.checkAtLeast(6, 1)
	case "MatMulNBits":
		s.checkPackedWeights(false)
	case "RotaryEmbedding":
		s.checkOffsets(1, s.in(2).Dim(0))
	}
}

func (s *site) checkTogether(a, b int) {
	if (s.input(a) == nil) != (s.input(b) == nil) {
		s.fail(InputCount, "it must have both %s and %s, or neither", s.op.Input(a).Name, s.op.Input(b).Name)
	}
}
