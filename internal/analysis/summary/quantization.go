package summary

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/quant"
)

// A Quantization is one way in which the model is quantized.
type Quantization struct {
	Scheme      string   `json:"scheme"` // "qdq", "qoperator", "dynamic" or "weight-only"
	Nodes       int      `json:"nodes"`
	Activations []string `json:"activations"` // such as "uint8", the commonest first
	Weights     []string `json:"weights"`     // such as "int8 per channel"
}

// Title names the scheme as people write it.
func (q Quantization) Title() string {
	return strings.NewReplacer("qdq", "static QDQ", "qoperator", "static QOperator").Replace(q.Scheme)
}

// A quantized is what one node shows of a scheme.
type quantized struct{ scheme, activations, weights string }

type quantizationTally struct {
	nodes                int
	activations, weights map[string]int
}

func (in *Inspector) quantization() []Quantization {
	var found []quantized
	quantizes := false
	for g := range in.model.Graphs() {
		for n := range g.Nodes() {
			if q := in.quantizedBy(n); q.scheme != "" {
				found = append(found, q)
				quantizes = quantizes || q.scheme == "qdq" && q.activations != ""
			}
		}
	}
	tallies := map[string]*quantizationTally{}
	for _, q := range found {
		if q.scheme == "qdq" && !quantizes {
			q.scheme = "weight-only"
		}
		t := tallies[q.scheme]
		if t == nil {
			t = &quantizationTally{activations: map[string]int{}, weights: map[string]int{}}
			tallies[q.scheme] = t
		}
		t.nodes++
		t.activations[q.activations]++
		t.weights[q.weights]++
	}
	list := []Quantization{}
	for _, scheme := range slices.Sorted(maps.Keys(tallies)) {
		t := tallies[scheme]
		list = append(list, Quantization{scheme, t.nodes, Commonest(t.activations), Commonest(t.weights)})
	}
	return list
}

// Commonest returns the keys other than "", by falling count and then by name.
func Commonest(counts map[string]int) []string {
	keys := slices.AppendSeq([]string{}, maps.Keys(counts))
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	return slices.DeleteFunc(keys, func(key string) bool { return key == "" })
}

func (in *Inspector) quantizedBy(n *graph.Node) quantized {
	input := func(i int) string { return in.elemName(n.Input(i)) }
	switch op := n.Op(); op {
	case "DequantizeLinear":
		return in.dequantizedBy(n)
	case "QLinearConv", "QLinearMatMul", "QGemm":
		return quantized{"qoperator", input(0), input(3) + in.granularity(n.Input(4))}
	case "ConvInteger", "MatMulInteger", "MatMulIntegerToFloat", "QAttention":
		return quantized{"dynamic", input(0), input(1)}
	case "DynamicQuantizeMatMul", "DynamicQuantizeLSTM":
		return quantized{"dynamic", "uint8", input(1)}
	case "MatMulNBits", "MatMulBnb4", "GatherBlockQuantized":
		weights := fmt.Sprintf("%d-bit", cmp.Or(n.Attr("bits").Int(), 4))
		return quantized{"weight-only", "", weights + blocks(n)}
	case "QMoE":
		return quantized{"weight-only", "", fmt.Sprintf("%d-bit", cmp.Or(n.Attr("expert_weight_bits").Int(), 4)) + blocks(n)}
	default:
		if strings.HasPrefix(op, "QLinear") {
			return quantized{"qoperator", input(0), ""}
		}
		return quantized{}
	}
}

func (in *Inspector) dequantizedBy(n *graph.Node) quantized {
	x := n.Input(0)
	if x == nil {
		return quantized{}
	}
	source := x
	if p := x.Producer(); p != nil && p.Op() == "QuantizeLinear" && p.Input(0) != nil {
		source = p.Input(0) // quantization-aware training leaves weights as floats
	} else if p != nil && x.Constant() == nil {
		return quantized{} // the way out of another scheme's integers
	}
	if query.Stored(source) == nil {
		return quantized{"qdq", in.elemName(x), ""}
	}
	if len(in.typeOf(x).Shape) < 2 {
		return quantized{scheme: "qdq"} // a bias or a scalar, which is no choice of the quantizer's user
	}
	return quantized{"qdq", "", in.elemName(x) + cmp.Or(blocks(n), in.granularity(quant.Of(n).Scale))}
}

func blocks(n *graph.Node) string {
	if size := quant.BlockSize(n); size > 0 {
		return fmt.Sprintf(" in blocks of %d", size)
	}
	return ""
}

func (in *Inspector) granularity(scale *graph.Value) string {
	switch shape, static := in.typeOf(scale).Static(); {
	case !static:
		return ""
	case slices.ContainsFunc(shape, func(size int64) bool { return size > 1 }):
		return " per channel"
	default:
		return " per tensor"
	}
}

func (in *Inspector) elemName(v *graph.Value) string {
	if elem := in.typeOf(v).Elem; elem.Valid() {
		return elem.String()
	}
	return "unknown"
}

// precision counts the floating-point values that nodes compute, by type.
func (in *Inspector) precision() map[string]int {
	counts := map[string]int{}
	for n := range in.model.Graph().AllNodes() {
		for _, v := range n.Outputs() {
			if elem := in.typeOf(v).Elem; elem.IsFloat() && !n.Is("Constant") {
				counts[elem.String()]++
			}
		}
	}
	return counts
}
