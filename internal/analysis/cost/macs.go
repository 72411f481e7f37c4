package cost

import (
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// operands gives the facts around one node.
type operands struct {
	node     *graph.Node
	resolved *graph.Node // has the attributes
	of       lookup
}

func (o operands) in(i int) *shape.Fact  { return o.of(o.node.Input(i)) }
func (o operands) out(i int) *shape.Fact { return o.of(o.node.Output(i)) }

func (o operands) attr(name string) sym.Expr { return sym.Int(ops.Int(o.resolved, name)) }

// perOutput returns the MACs of a node that spends each on every element of its output.
func (o operands) perOutput(each sym.Expr) sym.Expr { return sym.Mul(o.out(0).Count(), each) }

// product returns the product of the dims from first on, but for the last skip.
func product(f *shape.Fact, first, skip int) sym.Expr {
	if f.Rank() < first+skip {
		return sym.Expr{}
	}
	return sym.Product(f.Dims[first : f.Rank()-skip]...)
}

func macs(n, resolved *graph.Node, of lookup) sym.Expr {
	o := operands{n, resolved, of}
	switch n.Op() {
	case "Conv", "ConvInteger", "DeformConv", "FusedConv", "NhwcConv", "NhwcFusedConv", "CausalConvWithState":
		return o.perOutput(product(o.in(1), 1, 0))
	case "QLinearConv":
		return o.perOutput(product(o.in(3), 1, 0))
	case "ConvTranspose", "ConvTransposeWithDynamicPads":
		return sym.Mul(o.in(0).Count(), product(o.in(1), 1, 0))
	case "MatMul", "MatMulInteger", "QLinearMatMul", "MatMulInteger16", "MatMulIntegerToFloat", "DynamicQuantizeMatMul",
		"MatMulNBits", "MatMulBnb4", "MatMulFpQ4", "MatMulBlockQuantizedFp4Weight", "MatMulBlockQuantizedFp8Weight",
		"GemmFastGelu", "QOrderedMatMul", "CDist":
		return o.perOutput(o.in(0).Dim(-1))
	case "Gemm", "FusedGemm", "QGemm", "GemmFloat8", "FusedMatMul", "FusedMatMulActivation", "TransposeMatMul":
		return o.perOutput(o.innerDim())
	case "MatMulNBitsMlp":
		return o.perOutput(sym.Mul(sym.Int(2), o.attr("K")))
	case "MatMulNBitsQkv":
		return sym.Mul(o.in(0).Count(), sym.Sum(o.attr("Nq"), o.attr("Nkv"), o.attr("Nkv")))
	case "Einsum":
		return o.einsum()
	case "RNN", "GRU", "LSTM", "DynamicQuantizeLSTM", "AttnLSTM":
		return sym.Mul(product(o.in(0), 0, 1), sym.Add(o.in(1).Count(), o.in(2).Count()))
	case "MoE", "QMoE":
		return o.experts()
	case "Attention", "QAttention", "FlexAttention", "MultiHeadAttention", "GroupQueryAttention", "SparseAttention":
		return o.attention()
	case "LinearAttention": // each step writes the state, and reads it for each query head
		return sym.Mul(sym.Add(o.in(2).Count(), o.out(0).Count()), o.out(1).Dim(-2))
	}
	return zero
}

func (o operands) innerDim() sym.Expr {
	a := o.in(0)
	switch {
	case o.attr("transA").Is(0) || a.Rank() == 1:
		return a.Dim(-1)
	case o.attr("transBatchA").Is(0):
		return a.Dim(-2)
	}
	return a.Dim(0)
}

// einsum counts one MAC for each combination of all labels, if there is a product at all.
func (o operands) einsum() sym.Expr {
	if len(o.resolved.Inputs()) < 2 {
		return zero
	}
	e, err := ops.EinsumOf(o.resolved, func(i int) int { return o.in(i).Rank() })
	if err != nil {
		return sym.Expr{}
	}
	sizes := map[rune]sym.Expr{}
	for i, labels := range e.Operands {
		for axis, label := range labels {
			if !sizes[label].Known() || sizes[label].Is(1) {
				sizes[label] = o.in(i).Dim(axis)
			}
		}
	}
	total := sym.Int(1)
	for _, label := range slices.Sorted(maps.Keys(sizes)) {
		total = sym.Mul(total, sizes[label])
	}
	return total
}

// experts counts the layers of the k experts that each token is sent to.
func (o operands) experts() sym.Expr {
	weights, perElement := []int{2, 4, 6}, sym.Int(1)
	if o.node.Op() == "QMoE" {
		weights, perElement = []int{2, 5, 8}, sym.FloorDiv(sym.Int(8), o.attr("expert_weight_bits"))
	}
	each := zero
	for _, i := range weights {
		if o.node.Input(i) != nil {
			each = sym.Add(each, product(o.in(i), 1, 0))
		}
	}
	return sym.Product(product(o.in(0), 0, 1), o.attr("k"), each, perElement)
}

// attention counts the scores and their weighted sum over all keys, masked or
// not, and the projections of an operator that has weights.
func (o operands) attention() sym.Expr {
	query, output := o.in(0), o.out(0).Count()
	switch op := o.node.Op(); {
	case op == "QAttention" || (op == "Attention" && o.node.Domain() == schema.Microsoft):
		keys := query.Dim(1)
		if o.node.Output(1) != nil {
			keys = o.out(1).Dim(3)
		}
		tokens := product(query, 0, 1)
		queries := sym.FloorDiv(sym.Sub(sym.Mul(tokens, o.in(1).Dim(1)), output), sym.Int(2))
		return sym.Add(sym.Mul(tokens, o.in(1).Count()), sym.Mul(sym.Add(queries, output), keys))
	case op == "GroupQueryAttention" || op == "SparseAttention" || query.Rank() == 5: // the query may be packed
		return sym.Mul(sym.Add(output, output), o.keyCount())
	}
	return sym.Mul(sym.Add(query.Count(), output), o.keyCount())
}

func (o operands) keyCount() sym.Expr {
	switch key := o.in(1); {
	case o.node.Output(1) != nil:
		return o.out(1).Dim(2)
	case o.node.Input(1) == nil:
		return o.in(0).Dim(1)
	case key.Rank() == 4:
		return key.Dim(2)
	default:
		return key.Dim(1)
	}
}
