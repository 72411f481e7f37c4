package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// toUnsigned converts the whole model, since the tensors of one unit must share a type.
// Its first variant leaves the weights of products signed, which most providers prefer.
var toUnsigned = &Cure{
	Rule: edit.Rule{
		Name:  "signed-to-unsigned",
		Doc:   "quantize to unsigned integers, with the zero points moved to match",
		Ops:   quantizers,
		Cures: []string{reason.Quantization, reason.Type, reason.NoFloat16},
	},
	Suits: func(n *graph.Node) bool {
		dq := n.Input(0).Producer()
		return ops.IsDequantize(dq) && dq.Input(2) != nil && dq.Input(2).Constant() != nil && dq.Input(2).Constant().Type().IsSigned()
	},
	Variants: 2,
	Whole: func(e *edit.Editor, c Case) (Outcome, error) {
		var o Outcome
		done := map[*graph.Value]bool{}
		for _, n := range slices.Collect(e.Model.Graph().AllNodes()) {
			if x := n.Input(0); ops.IsDequantize(n) && !done[x] && canBeUnsigned(e, x, c.Variant == 1) {
				done[makeUnsigned(e, x)] = true
				o.Count++
			}
		}
		return o, nil
	},
}

func unsignedOf(t tensorvalue.Type) (tensorvalue.Type, bool) {
	switch t {
	case tensorvalue.Int8:
		return tensorvalue.Uint8, true
	case tensorvalue.Int16:
		return tensorvalue.Uint16, true
	}
	return t, false
}

// canBeUnsigned reports whether nothing but quantizers with one known zero point sees the integers x.
func canBeUnsigned(e *edit.Editor, x *graph.Value, weightsToo bool) bool {
	if _, signed := unsignedOf(e.Elem(x)); !signed || x.IsOutput() {
		return false
	}
	simple := func(n *graph.Node) bool {
		return isSingle(e, n.Input(1)) && (n.Input(2) == nil || e.Facts.Constant(n.Input(2)) != nil)
	}
	if t := x.Constant(); t != nil && t.Check() != nil || t == nil && (!ops.IsQuantize(x.Producer()) || !simple(x.Producer())) {
		return false
	}
	for _, use := range x.Uses() {
		if use.Index != 0 || !ops.IsDequantize(use.Node) || !simple(use.Node) {
			return false
		}
		if !weightsToo && x.Constant() != nil && slices.ContainsFunc(use.Node.Output(0).Uses(), isWeightSlot) {
			return false
		}
	}
	return true
}

func isWeightSlot(use graph.Use) bool {
	return use.Index == 1 && ops.IsWeighted(use.Node)
}

// makeUnsigned adds half the range to x and to its zero points, and returns the value that holds the result.
func makeUnsigned(e *edit.Editor, x *graph.Value) *graph.Value {
	signed := e.Elem(x)
	unsigned, _ := unsignedOf(signed)
	moveZero := func(n *graph.Node) {
		zero := 0.0
		if numbers := knownNumbers(e, n.Input(2)); len(numbers) > 0 {
			zero = numbers[0]
		}
		b := e.At(n)
		e.SetInputs(n, n.Input(0), b.AsScalar(n.Input(1)), b.Scalar(unsigned, zero+quant.Middle(unsigned)))
	}
	uses := slices.Clone(x.Uses())
	for _, use := range uses {
		moveZero(use.Node)
	}
	t := x.Constant()
	if t == nil {
		moveZero(x.Producer())
		e.RemoveAttr(x.Producer(), "output_dtype")
		x.SetType(graph.Type{})
		return x
	}
	moved := e.In(x.Graph()).Deferred(unsigned, t.Shape(), func() (*tensorvalue.Value, error) {
		value, err := t.Value()
		if err != nil {
			return nil, err
		}
		raw, width := value.Bytes(), signed.Bits()/8
		for i := width - 1; i < len(raw); i += width {
			raw[i] ^= 0x80 // the top bit, in little-endian order
		}
		return tensorvalue.FromBytes(unsigned, t.Shape(), raw)
	})
	e.ReplaceUses(x, moved)
	return moved
}
