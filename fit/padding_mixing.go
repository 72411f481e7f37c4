package fit

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// mixes reports whether a node lets the padded elements into its results for the real ones.
func (p *padding) mixes(n *graph.Node) bool {
	x, r := p.facts.Of(n.Input(0)), p.of(n.Input(0))
	content, axis := r.isContent(), int(ops.Int(n, "axis"))
	switch op := n.Op(); op {
	case "Softmax", "LogSoftmax":
		first, end, err := ops.SoftmaxAxes(n, x.Rank())
		return err == nil && content && p.growsIn(x, first, end) && r.cover < biased && (r.cover != causal || !p.grows(x.Dim(-2)))
	case "MatMul", "MatMulInteger", "MatMulIntegerToFloat", "DynamicQuantizeMatMul", "QLinearMatMul", "FusedMatMul", "Gemm":
		last := -1
		if ops.Int(n, "transA") != 0 {
			last = -2
		}
		return p.grows(x.Dim(last)) && p.sumsUnmasked(n)
	case "Einsum":
		return p.contracts(n) && p.sumsUnmasked(n)
	case "ArgMax", "ArgMin", "Hardmax", "TopK":
		return content && p.grows(x.Dim(axis)) && r.cover < biased
	case "CumSum":
		at, _ := p.facts.Ints(n.Input(1))
		return content && len(at) == 1 && p.grows(x.Dim(int(at[0]))) && ops.Int(n, "reverse") != 0 && r.cover != zeroed
	case "LpNormalization":
		return content && p.grows(x.Dim(axis)) && r.cover != zeroed
	case "LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization":
		first, ok := ops.Axis(int64(axis), x.Rank())
		return ok && content && p.growsIn(x, first, x.Rank())
	case "GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool", "GroupNormalization", "InstanceNormalization", "MeanVarianceNormalization":
		return content && p.growsIn(x, 2, x.Rank())
	case "QLinearGlobalAveragePool":
		return p.growsIn(x, 1, x.Rank())
	case "GRU", "LSTM", "RNN", "DynamicQuantizeLSTM":
		// Going forward, the padding comes after the real steps, and shows only in the last state.
		looksAhead := ops.String(n, "direction") != "forward" || n.Output(1).IsUsed() || n.Output(2).IsUsed()
		return p.grows(x.Dim(int(ops.Int(n, "layout")))) && p.of(n.Input(4)).sources == 0 && looksAhead
	case "Loop":
		return slices.ContainsFunc(p.facts.Of(n.Input(0)).Elements, p.grows) && p.usesState(n, len(n.Inputs())-2)
	case "Scan":
		states, axes := len(n.Inputs())-int(ops.Int(n, "num_scan_inputs")), append(slices.Clone(ops.Ints(n, "scan_input_axes")), 0)
		return p.grows(p.facts.Of(n.Input(states)).Dim(int(axes[0]))) && (p.usesState(n, states) || slices.Contains(ops.Ints(n, "scan_input_directions"), 1))
	default:
		return ops.IsReduce(n) && p.reduces(n) || strings.HasSuffix(op, "Attention") && p.attends(n)
	}
}

func (p *padding) growsIn(f *shape.Fact, first, end int) bool {
	return first < end && slices.ContainsFunc(f.Dims[first:end], p.grows)
}

// sumsUnmasked reports whether no factor of a product is a mask, or has been masked.
func (p *padding) sumsUnmasked(n *graph.Node) (content bool) {
	for _, v := range n.Inputs() {
		r := p.of(v)
		if r.cover == zeroed || r.triangle || r.sources != 0 && !r.isContent() {
			return false
		}
		content = content || r.isContent()
	}
	return content
}

func (p *padding) contracts(n *graph.Node) bool {
	e, _ := ops.EinsumOf(n, func(i int) int { return p.facts.Of(n.Input(i)).Rank() }) // empty on an error
	for i, labels := range e.Operands {
		for axis, label := range labels {
			if !slices.Contains(e.Result, label) && p.grows(p.facts.Of(n.Input(i)).Dim(axis)) {
				return true
			}
		}
	}
	return false
}

func (p *padding) reduces(n *graph.Node) bool {
	x, r := p.facts.Of(n.Input(0)), p.of(n.Input(0))
	reduce, err := ops.ReduceOf(n, p.facts, x.Rank())
	switch {
	case err != nil || r.sources == 0 || !slices.ContainsFunc(reduce.Axes, func(axis int) bool { return p.grows(x.Dim(axis)) }):
		return false
	case n.Is("ReduceMean"): // it divides by the padded size, mask or not
		return true
	case !r.isContent():
		return false
	case n.Is("ReduceMax", "ReduceMin", "ReduceLogSumExp"):
		return r.cover < biased
	}
	return r.cover != zeroed
}

// usesState reports whether anything reads the last values that a loop carries, and no mask may have held them still.
func (p *padding) usesState(n *graph.Node, states int) bool {
	masks := slices.ContainsFunc(query.Reads(n), func(v *graph.Value) bool { return p.of(v).sources != 0 && !p.of(v).isContent() })
	return !masks && slices.ContainsFunc(n.Outputs()[:max(0, min(states, len(n.Outputs())))], (*graph.Value).IsUsed)
}

// attends reports whether a fused attention reads padded keys.
func (p *padding) attends(n *graph.Node) bool {
	op, keys, past := schema.Of(n), false, false
	isCausal := ops.Int(n, "is_causal") != 0 || ops.Int(n, "unidirectional") != 0
	for i, v := range n.Inputs() {
		if op == nil || op.Input(i) == nil {
			break
		}
		name, r, f := strings.ToLower(op.Input(i).Name), p.of(v), p.facts.Of(v)
		if r.sources != 0 && (strings.Contains(name, "mask") || strings.Contains(name, "seqlen") || name == "attention_bias") {
			p.masked = true
			return false
		}
		grows := r.isContent() && p.growsIn(f, 1, f.Rank())
		// Padded queries give padded results, and harm no others.
		keys = keys || grows && (i > 0 || !strings.HasPrefix(name, "q") || n.Input(1) == nil)
		past, isCausal = past || grows && strings.HasPrefix(name, "past"), isCausal || r.triangle
	}
	queries := p.facts.Of(n.Input(0))
	return keys && (!isCausal || past || !p.growsIn(queries, 1, queries.Rank()))
}
