package ops

import (
	"slices"
	"strings"
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// A trait is something that holds for every version of an operator. The function of class.go that reads one says what it means.
type trait uint32

const (
	unary trait = 1 << iota
	broadcast
	commutative
	cast
	rounding
	inequality
	reduce
	reshape
	rearrange
	gather
	move
	scatter
	keepsScale
	selects
	weighted
	softmax
	pool
	normalization
	recurrent
	controlFlow
	random
	homogeneous
	saturates
	flatBelow
	rectifies
)

// A kinship is the operators that have the same traits.
type kinship struct {
	traits trait
	ops    string
}

// standardKin says what ONNX's operators are like. Each is named at most once. What ONNX Runtime or a
// provider believes of an operator is a fact about them, and belongs in the replay or a profile.
var standardKin = []kinship{
	{unary, `Acos Acosh Asin Asinh Atan Atanh BitwiseNot Cos Cosh IsInf IsNaN Log Not Reciprocal Shrink Sin Sinh Softsign Sqrt Tan ThresholdedRelu`},
	{unary | homogeneous, "Abs LeakyRelu Neg"},
	{unary | homogeneous | flatBelow, "Relu"},
	{unary | saturates, "Erf HardSigmoid Sigmoid Sign Tanh"},
	{unary | flatBelow, "Celu Elu Exp Mish Selu"},
	{unary | flatBelow | rectifies, "Gelu HardSwish Softplus Swish"},
	{unary | homogeneous | cast, "Cast CastLike"},
	{unary | rounding, "Ceil Floor Round"},
	{unary | selects, "Clip"},
	{unary | selects | rearrange, "Identity"},

	{broadcast, "BitShift Div Pow"},
	{broadcast | homogeneous, "Mod PRelu Sub"},
	{broadcast | commutative, "And BitwiseAnd BitwiseOr BitwiseXor Mul Or Xor"},
	{broadcast | commutative | homogeneous, "Add Mean Sum"},
	{broadcast | selects, "Where"},
	{broadcast | selects | commutative, "Equal Max Min"},
	{broadcast | selects | inequality, "Greater GreaterOrEqual Less LessOrEqual"},

	{reduce, "ReduceLogSum ReduceLogSumExp ReduceProd ReduceSumSquare"},
	{reduce | homogeneous, "ReduceL1 ReduceL2 ReduceMean ReduceSum"},
	{reduce | selects, "ReduceMax ReduceMin"},

	{selects, "ArgMax ArgMin Pad TopK Trilu"},
	{selects | keepsScale, "Concat"},
	{selects | keepsScale | reshape, "Flatten Reshape Squeeze Unsqueeze"},
	{selects | keepsScale | rearrange, "Expand Slice Split Tile Transpose"},
	{selects | keepsScale | move, "DepthToSpace SpaceToDepth"},
	{selects | keepsScale | gather, "Gather GatherElements"},
	{selects | gather, "GatherND"},
	{move, "Compress ReverseSequence"},
	{scatter, "Scatter"},
	{scatter | selects, "ScatterElements ScatterND"},

	{weighted, "Conv ConvTranspose Gemm MatMul"},
	{homogeneous, "CumSum Dropout GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample Resize RoiAlign RotaryEmbedding Upsample"},
	{pool | homogeneous, "AveragePool LpPool"},
	{pool | selects | keepsScale, "MaxPool"},
	{softmax, "Hardmax LogSoftmax Softmax"},
	{normalization, "GroupNormalization InstanceNormalization LayerNormalization MeanVarianceNormalization RMSNormalization"},
	{recurrent, "GRU LSTM RNN"},
	{controlFlow, "If Loop Scan"},
	{random, "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike"},
}

// microsoftKin is the same for ONNX Runtime's operators.
var microsoftKin = []kinship{
	{random, "BiasDropout BitmaskBiasDropout BitmaskDropout Sampling"},
}

var standardTraits, microsoftTraits = byName(standardKin), byName(microsoftKin)

func byName(table []kinship) func() map[string]trait {
	return sync.OnceValue(func() map[string]trait {
		traits := map[string]trait{}
		for _, kin := range table {
			for op := range strings.FieldsSeq(kin.ops) {
				traits[op] = kin.traits
			}
		}
		return traits
	})
}

// has reports whether n, which may be nil, has one of the traits.
func has(n *graph.Node, traits trait) bool {
	switch {
	case n == nil:
		return false
	case n.Domain() == "":
		return standardTraits()[n.Op()]&traits != 0
	}
	return n.Domain() == schema.Microsoft && microsoftTraits()[n.Op()]&traits != 0
}

// having lists ONNX's operators that have a trait, in a new slice.
func having(t trait) (names []string) {
	for _, kin := range standardKin {
		if kin.traits&t != 0 {
			names = slices.AppendSeq(names, strings.FieldsSeq(kin.ops))
		}
	}
	return names
}
