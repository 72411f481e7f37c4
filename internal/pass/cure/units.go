package cure

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A provider takes a quantized operator as a unit: DequantizeLinears, the
// operator, and QuantizeLinears. This file makes units whole, or takes them apart.

// gridOf returns the grid of a quantizer, if it is known.
func gridOf(e *edit.Editor, n *graph.Node) (quant.Grid, bool) {
	if !ops.IsQuantizer(n) {
		return quant.Grid{}, false
	}
	return safeGrid(e, quant.Of(n))
}

// safeGrid is false unless the parameters are constant, with one float32 scale at which no step overflows or vanishes.
func safeGrid(e *edit.Editor, p quant.Params) (quant.Grid, bool) {
	if !isSingle(e, p.Scale) || e.Elem(p.Scale) != tensorvalue.Float32 {
		return quant.Grid{}, false
	}
	g, known := p.Grid(e.Facts)
	return g, known && g.Scale >= 0x1p-126 && g.Scale <= 0x1p110
}

// paramsAt stores a grid in constants that are in scope at the builder's place.
func paramsAt(b edit.Builder, g quant.Grid, elem tensorvalue.Type) quant.Params {
	return quant.Params{Scale: b.Scalar(tensorvalue.Float32, g.Scale), Zero: b.Scalar(elem, g.Zero)}
}

// gridNear finds the grid of the integers that n reads, looking through nodes that keep their scale.
func gridNear(e *edit.Editor, n *graph.Node) (quant.Grid, bool) {
	const reach = 16
	for up, i := n, 0; ops.KeepsScale(up) && i < reach; i++ {
		up = up.Input(0).Producer()
		if g, ok := gridOf(e, up); ok {
			return g, true
		}
		if q, ok := qlinearOf(up); ok {
			return safeGrid(e, quant.At(up, q.result))
		}
	}
	for down, i := n, 0; ops.KeepsScale(down) && len(down.Output(0).Uses()) > 0 && i < reach; i++ {
		down = down.Output(0).Uses()[0].Node
		if g, ok := gridOf(e, down); ok {
			return g, true
		}
	}
	return quant.Grid{}, false
}

// quantizeMover is exact with any grid, since quantizing undoes dequantizing.
var quantizeMover = &Cure{Rule: edit.Rule{
	Name:  "quantize-mover",
	Doc:   "put an operator that moves quantized integers between DequantizeLinear and QuantizeLinear",
	Ops:   ops.ScaleKeepers(),
	Cures: []string{reason.Type, reason.Quantization, reason.NoFloat16},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		elem := e.Elem(n.Input(0))
		near, ok := gridNear(e, n)
		if !ok || !elem.IsInteger() || elem.Bits() < 8 || elem.Bits() > 16 || !edit.Has(n, "DequantizeLinear", elem) || n.Is("MaxPool") && n.Output(1) != nil {
			return nil
		}
		return s.Do(func() {
			b := e.At(n)
			g, inputs := paramsAt(b, near, elem), slices.Clone(n.Inputs())
			for i, v := range inputs {
				if i == 0 || n.Is("Concat") {
					inputs[i] = b.Op("DequantizeLinear", v, g.Scale, g.Zero)
				}
			}
			results := b.With(n.Attrs()...).Multi(n.Op(), len(n.Outputs()), inputs...)
			for i, v := range results {
				results[i] = b.Op("QuantizeLinear", v, g.Scale, g.Zero)
			}
			e.ReplaceNode(n, results...)
		})
	},
}}

// closeUnit is exact because the values that a mover gives lie on the grid of those that it reads.
var closeUnit = &Cure{Rule: edit.Rule{
	Name:  "close-unit",
	Doc:   "quantize the result of an operator that moves dequantized values, on the grid of its input",
	Ops:   slices.DeleteFunc(ops.ScaleKeepers(), func(op string) bool { return op == "Concat" || op == "Split" }),
	Cures: []string{reason.Type, reason.Quantization, reason.Context, reason.NoFloat16},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		dq := n.Input(0).Producer()
		own, ok := gridOf(e, dq)
		if !ok || !dq.Is("DequantizeLinear") || len(n.Outputs()) > 1 || e.Elem(dq.Input(0)).Bits() > 16 || !e.Elem(dq.Input(0)).IsInteger() {
			return nil
		}
		if next, ok := gridOf(e, pattern.Reader(n.Output(0))); ok && own == next {
			return nil
		}
		return s.Do(func() {
			b := e.At(n)
			g := paramsAt(b, own, e.Elem(dq.Input(0)))
			e.Replace(n.Output(0), b.Op("DequantizeLinear", b.Op("QuantizeLinear", b.Like(n, n.Inputs()...), g.Scale, g.Zero), g.Scale, g.Zero))
		})
	},
}}

var stateZeroPoint = &Cure{
	Rule: edit.Rule{
		Name:  "state-zero-point",
		Doc:   "write out the zero point that a quantizer omits",
		Ops:   productsAndQuantizers,
		Cures: []string{reason.Quantization, reason.Arity, reason.ConstantInput, "int4-sign"},
		Rewrite: func(s edit.Site) error {
			e, n := s.Editor, s.Node
			if !ops.IsQuantizer(n) { // a product speaks for its weights
				if n = n.Input(1).Producer(); !ops.IsDequantize(n) || e.Elem(n.Input(0)) != tensorvalue.Int4 {
					return nil
				}
			}
			dims, static := e.Facts.Of(n.Input(1)).Static()
			if n.Input(2) != nil || !static {
				return nil
			}
			zero, err := tensorvalue.Zeros(e.Elem(quant.Integers(n)), dims)
			if err != nil {
				return err
			}
			return s.Do(func() { e.SetInputs(n, n.Input(0), n.Input(1), s.Const(zero)) })
		},
	},
}

// computeInFloat keeps every rounding of the model, and gives up only the integer arithmetic.
var computeInFloat = &Cure{
	Rule: edit.Rule{
		Name:  "compute-in-float",
		Doc:   "run a quantized operator in floats, with its weights dequantized in the file",
		Cures: []string{reason.Quantization, reason.Type, reason.Target, reason.Context, reason.ConstantInput, "computed-weights", "scales-along-sum", "channel-activations"},
		Ops:   productsAndQuantizers,
	},
	Costly: true,
	Suits:  func(n *graph.Node) bool { return len(operatorsOf([]*graph.Node{n})) > 0 && readsDequantized(n) },
	Whole: func(e *edit.Editor, c Case) (Outcome, error) {
		var o Outcome
		floats := map[*graph.Node]*graph.Value{}
		for _, n := range operatorsOf(c.Nodes) {
			changed := false
			for i, v := range slices.Clone(n.Inputs()) {
				dq := v.Producer()
				if !ops.IsDequantize(dq) {
					continue
				}
				if floats[dq] == nil {
					var err error
					if floats[dq], err = outsideUnit(e, dq); err != nil {
						return o, err
					}
				}
				changed = changed || floats[dq] != v
				e.SetInput(n, i, floats[dq])
			}
			if changed {
				o.Count++
			}
		}
		return o, nil
	},
}

// readsDequantized reports whether n is a DequantizeLinear or reads from one.
func readsDequantized(n *graph.Node) bool {
	return ops.IsDequantize(n) || slices.ContainsFunc(n.Inputs(), ops.IsDequantized)
}

// operatorsOf returns the nodes that are no quantizers, and the readers of dequantized weights.
func operatorsOf(nodes []*graph.Node) []*graph.Node {
	var list []*graph.Node
	for _, n := range nodes {
		switch {
		case ops.IsDequantize(n) && n.Input(0).Constant() != nil:
			for _, use := range n.Output(0).Uses() {
				list = append(list, use.Node)
			}
		case !ops.IsQuantizer(n):
			list = append(list, n)
		}
	}
	return list
}

// outsideUnit returns the values of a DequantizeLinear in a form with which no unit forms.
func outsideUnit(e *edit.Editor, dq *graph.Node) (*graph.Value, error) {
	b := e.After(dq)
	if dq.Input(0).Constant() != nil {
		t, err := rules.Defer(e, dq)
		if err != nil {
			return nil, err
		}
		return b.Tensor(t), nil
	}
	elem := e.Elem(dq.Input(0))
	g, ok := gridOf(e, dq)
	if !ok || !elem.IsInteger() {
		return dq.Output(0), nil
	}
	// The Clip never acts. Without a node here ONNX Runtime would quantize the weights again, and to 8 bits.
	limit := float32(min(math.Ldexp(g.Scale, elem.Bits()+1), math.MaxFloat32))
	return b.With(graph.FloatAttr("min", -limit), graph.FloatAttr("max", limit)).Op("Clip", dq.Output(0)), nil
}

var quantizers = []string{"QuantizeLinear", "DequantizeLinear", "com.microsoft::QuantizeLinear", "com.microsoft::DequantizeLinear"}

// productsAndQuantizers serves the cures of hazards, which name a product and not its quantizers.
var productsAndQuantizers = append([]string{"Conv", "ConvTranspose", "Gemm", "MatMul"}, quantizers...)
