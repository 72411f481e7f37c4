package cure

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A qlinear describes an operator that reads and writes quantized tensors itself.
type qlinear struct {
	op string // the float operator
	// operands are the places of the tensors; a scale and a zero point follow each.
	operands []int
	result   int // the place of the result's scale, which its zero point follows
	bias     int // the place of an int32 bias, or 0
	attrs    []string
}

// qlinearOf returns false for any other node, and for nil.
func qlinearOf(n *graph.Node) (qlinear, bool) {
	if n == nil {
		return qlinear{}, false
	}
	unary, binary := []int{0}, []int{0, 3}
	switch op := strings.TrimPrefix(n.Op(), "QLinear"); query.OpName(n) {
	case "QLinearConv":
		return qlinear{op, binary, 6, 8, []string{"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}}, true
	case "QLinearMatMul", "com.microsoft::QLinearAdd", "com.microsoft::QLinearMul":
		return qlinear{op, binary, 6, 0, nil}, true
	case "com.microsoft::QGemm":
		return qlinear{"Gemm", binary, 7, 6, []string{"transA", "transB"}}, ops.Float(n, "alpha") == 1
	case "com.microsoft::QLinearSigmoid", "com.microsoft::QLinearLeakyRelu", "com.microsoft::QLinearGlobalAveragePool", "com.microsoft::QLinearAveragePool":
		attrs := []string{"alpha", "auto_pad", "ceil_mode", "count_include_pad", "kernel_shape", "pads", "strides"}
		return qlinear{op, unary, 3, 0, attrs}, ops.Int(n, "channels_last") == 0
	case "com.microsoft::QLinearSoftmax":
		return qlinear{op, unary, 3, 0, nil}, ops.Int(n, "opset") < 13 == (n.Graph().Opset("") < 13)
	case "com.microsoft::QLinearWhere":
		return qlinear{op, []int{1, 4}, 7, 0, nil}, true
	case "com.microsoft::QLinearConcat":
		q := qlinear{op: op, attrs: []string{"axis"}}
		for i := 2; i < len(n.Inputs()); i += 3 {
			q.operands = append(q.operands, i)
		}
		return q, true
	}
	return qlinear{}, false
}

// perAxisOpset is the first in which a scale may be a vector.
const perAxisOpset = 13

// qoperatorToQDQ converts all at once, since a provider that mixes the two forms is left with bare integer tensors.
var qoperatorToQDQ = &Cure{
	Rule: edit.Rule{
		Name:  "qoperator-to-qdq",
		Doc:   "write QLinear operators as float ones between DequantizeLinear and QuantizeLinear",
		Cures: []string{reason.NoBuilder, reason.NoKernel, reason.Type, reason.Quantization, reason.Attribute},
		Ops: []string{
			"QLinearConv", "QLinearMatMul", "com.microsoft::QGemm", "com.microsoft::QLinearAdd", "com.microsoft::QLinearMul",
			"com.microsoft::QLinearSigmoid", "com.microsoft::QLinearLeakyRelu", "com.microsoft::QLinearGlobalAveragePool",
			"com.microsoft::QLinearAveragePool", "com.microsoft::QLinearSoftmax", "com.microsoft::QLinearWhere", "com.microsoft::QLinearConcat",
		},
	},
	Whole: func(e *edit.Editor, _ Case) (o Outcome, err error) {
		for n := range e.Model.Graph().AllNodes() {
			if q, ok := qlinearOf(n); ok && len(q.operands) == 2 && !isSingle(e, n.Input(4)) {
				if o.Notes, err = raiseOpset(e, perAxisOpset); err != nil {
					return o, err
				}
				break
			}
		}
		o.Count, err = runOnce(e, &edit.Rule{Rewrite: matchQLinear}, slices.Collect(e.Model.Graph().AllNodes()))
		return o, err
	},
}

func matchQLinear(s edit.Site) error {
	e, n := s.Editor, s.Node
	q, ok := qlinearOf(n)
	if !ok {
		return nil
	}
	for i, at := range q.operands {
		if e.Elem(n.Input(at+1)) != tensorvalue.Float32 || !isSingle(e, n.Input(at+1)) && (i == 0 || e.Rank(n.Input(at+1)) != 1 || e.Rank(n.Input(at)) < 2) {
			return nil
		}
	}
	return s.Do(func() { e.Replace(n.Output(0), q.build(e, n)) })
}

func (q qlinear) build(e *edit.Editor, n *graph.Node) *graph.Value {
	b := e.At(n)
	var inputs []*graph.Value
	if q.op == "Where" {
		inputs = append(inputs, n.Input(0))
	}
	for _, at := range q.operands {
		inputs = append(inputs, dequantized(e, b, n.Input(at), n.Input(at+1), n.Input(at+2), q.channelAxis(e, n)))
	}
	if q.bias > 0 && n.Input(q.bias) != nil {
		bias := n.Input(q.bias)
		inputs = append(inputs, dequantized(e, b, bias, b.Op("Mul", n.Input(1), n.Input(4)), nil, max(e.Rank(bias)-1, 0)))
	}
	float := b
	for _, name := range q.attrs {
		if a := n.Attr(name); a != nil {
			float = float.With(a)
		}
	}
	if q.op == "Softmax" {
		float = float.With(graph.IntAttr("axis", ops.Int(n, "axis")))
	}
	y := float.Op(q.op, inputs...)
	if n.Input(q.result) == nil {
		return y
	}
	zero := n.Input(q.result + 1)
	if zero == nil {
		zero = b.Scalar(e.Elem(n.Input(q.operands[0])), 0)
	}
	return b.Op("QuantizeLinear", y, b.AsScalar(n.Input(q.result)), b.AsScalar(zero))
}

// channelAxis returns the axis of the weights along which their scale may vary.
func (q qlinear) channelAxis(e *edit.Editor, n *graph.Node) int {
	if q.op == "Conv" || q.op == "Gemm" && ops.Int(n, "transB") != 0 {
		return 0
	}
	return e.Rank(n.Input(3)) - 1
}

// dequantized adds a DequantizeLinear. The axis counts only if there are several scales. Zero may be nil.
func dequantized(e *edit.Editor, b edit.Builder, x, scale, zero *graph.Value, axis int) *graph.Value {
	if zero == nil {
		zero = b.Scalar(e.Elem(x), 0)
	}
	if isSingle(e, scale) {
		return b.Op("DequantizeLinear", x, b.AsScalar(scale), b.AsScalar(zero))
	}
	if isSingle(e, zero) {
		zero = b.Op("Expand", zero, b.Op("Shape", scale))
	}
	return b.OnAxis(axis).Op("DequantizeLinear", x, scale, zero)
}
