package cure

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/pattern"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/rules"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A provider takes a quantized operator as a unit: DequantizeLinears, the
// operator, and QuantizeLinears. This file makes units whole, or takes them apart.

// movers are the operators each of whose results is an element of input 0 (for Concat, of any input).
var movers = []string{
	"Gather", "GatherElements", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split",
	"Expand", "Tile", "Concat", "DepthToSpace", "SpaceToDepth", "MaxPool",
}

// A grid is the scale and zero point of a tensor that has one of each. The zero point may be nil.
type grid struct{ scale, zero *graph.Value }

// gridOf returns the grid of a quantizer, if it is known.
func gridOf(e *edit.Editor, n *graph.Node) (grid, bool) {
	if !ops.IsQuantize(n) && !ops.IsDequantize(n) {
		return grid{}, false
	}
	g := grid{n.Input(1), n.Input(2)}
	return g, g.isKnown(e)
}

// isKnown reports whether the grid is constant, with one float32 scale at which no step overflows or vanishes.
func (g grid) isKnown(e *edit.Editor) bool {
	if !isSingle(e, g.scale) || e.Elem(g.scale) != tensorvalue.Float32 || g.zero != nil && len(knownNumbers(e, g.zero)) != 1 {
		return false
	}
	scale := knownNumbers(e, g.scale)
	return scale != nil && scale[0] >= 0x1p-126 && scale[0] <= 0x1p110
}

// numbers returns the scale and the zero point.
func (g grid) numbers(e *edit.Editor) (scale, zero float64) {
	if g.zero != nil {
		zero = knownNumbers(e, g.zero)[0]
	}
	return knownNumbers(e, g.scale)[0], zero
}

// copyAt returns the grid in constants of its own, which are in scope at the builder's place.
func (g grid) copyAt(e *edit.Editor, b edit.Builder, elem tensorvalue.Type) grid {
	scale, zero := g.numbers(e)
	return grid{b.Scalar(tensorvalue.Float32, scale), b.Scalar(elem, zero)}
}

// gridNear finds the grid of the integers that a mover reads, looking through other movers.
func gridNear(e *edit.Editor, n *graph.Node) (grid, bool) {
	const reach = 16
	for up, i := n, 0; up.Is(movers...) && i < reach; i++ {
		up = up.Input(0).Producer()
		if g, ok := gridOf(e, up); ok {
			return g, true
		}
		if q, ok := qlinearOf(up); ok {
			g := grid{up.Input(q.result), up.Input(q.result + 1)}
			return g, g.isKnown(e)
		}
	}
	for down, i := n, 0; down.Is(movers...) && len(down.Output(0).Uses()) > 0 && i < reach; i++ {
		down = down.Output(0).Uses()[0].Node
		if g, ok := gridOf(e, down); ok {
			return g, true
		}
	}
	return grid{}, false
}

// quantizeMover is exact with any grid, since quantizing undoes dequantizing.
var quantizeMover = &Cure{Rule: edit.Rule{
	Name:  "quantize-mover",
	Doc:   "put an operator that moves quantized integers between DequantizeLinear and QuantizeLinear",
	Ops:   movers,
	Cures: []string{reason.Type, reason.Quantization, reason.NoFloat16},
	Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
		elem := e.Elem(n.Input(0))
		near, ok := gridNear(e, n)
		if !ok || !elem.IsInteger() || elem.Bits() < 8 || elem.Bits() > 16 || !edit.Has(n, "DequantizeLinear", elem) || n.Is("MaxPool") && n.Output(1) != nil {
			return nil, nil
		}
		return func() {
			b := e.At(n)
			g, inputs := near.copyAt(e, b, elem), slices.Clone(n.Inputs())
			for i, v := range inputs {
				if i == 0 || n.Is("Concat") {
					inputs[i] = b.Op("DequantizeLinear", v, g.scale, g.zero)
				}
			}
			results := b.With(n.Attrs()...).Multi(n.Op(), len(n.Outputs()), inputs...)
			for i, v := range results {
				results[i] = b.Op("QuantizeLinear", v, g.scale, g.zero)
			}
			e.ReplaceNode(n, results...)
		}, nil
	},
}}

// closeUnit is exact because the values that a mover gives lie on the grid of those that it reads.
var closeUnit = &Cure{Rule: edit.Rule{
	Name:  "close-unit",
	Doc:   "quantize the result of an operator that moves dequantized values, on the grid of its input",
	Ops:   slices.DeleteFunc(slices.Clone(movers), func(op string) bool { return op == "Concat" || op == "Split" }),
	Cures: []string{reason.Type, reason.Quantization, reason.Context, reason.NoFloat16},
	Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
		dq := n.Input(0).Producer()
		own, ok := gridOf(e, dq)
		if !ok || !dq.Is("DequantizeLinear") || len(n.Outputs()) > 1 || e.Elem(dq.Input(0)).Bits() > 16 || !e.Elem(dq.Input(0)).IsInteger() {
			return nil, nil
		}
		if next, ok := gridOf(e, pattern.Reader(n.Output(0))); ok && sameGrid(e, own, next) {
			return nil, nil
		}
		return func() {
			b := e.At(n)
			g := own.copyAt(e, b, e.Elem(dq.Input(0)))
			e.Replace(n.Output(0), b.Op("DequantizeLinear", b.Op("QuantizeLinear", b.Like(n, n.Inputs()...), g.scale, g.zero), g.scale, g.zero))
		}, nil
	},
}}

func sameGrid(e *edit.Editor, a, b grid) bool {
	scaleA, zeroA := a.numbers(e)
	scaleB, zeroB := b.numbers(e)
	return scaleA == scaleB && zeroA == zeroB
}

var stateZeroPoint = &Cure{
	Rule: edit.Rule{
		Name:  "state-zero-point",
		Doc:   "write out the zero point that a quantizer omits",
		Ops:   productsAndQuantizers,
		Cures: []string{reason.Quantization, reason.Arity, reason.ConstantInput, "int4-sign"},
		Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
			if !ops.IsQuantize(n) && !ops.IsDequantize(n) { // a product speaks for its weights
				if n = n.Input(1).Producer(); !ops.IsDequantize(n) || e.Elem(n.Input(0)) != tensorvalue.Int4 {
					return nil, nil
				}
			}
			integers := n.Input(0)
			if ops.IsQuantize(n) {
				integers = n.Output(0)
			}
			dims, static := e.Facts.Of(n.Input(1)).Static()
			if n.Input(2) != nil || !static {
				return nil, nil
			}
			zero, err := tensorvalue.Zeros(e.Elem(integers), dims)
			if err != nil {
				return nil, err
			}
			return func() { e.SetInputs(n, n.Input(0), n.Input(1), e.At(n).Const(zero)) }, nil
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
		case !ops.IsDequantize(n) && !ops.IsQuantize(n):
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
	scale, _ := g.numbers(e)
	limit := float32(min(math.Ldexp(scale, elem.Bits()+1), math.MaxFloat32))
	return b.With(graph.FloatAttr("min", -limit), graph.FloatAttr("max", limit)).Op("Clip", dq.Output(0)), nil
}

var quantizers = []string{"QuantizeLinear", "DequantizeLinear", "com.microsoft::QuantizeLinear", "com.microsoft::DequantizeLinear"}

// productsAndQuantizers serves the cures of hazards, which name a product and not its quantizers.
var productsAndQuantizers = append([]string{"Conv", "ConvTranspose", "Gemm", "MatMul"}, quantizers...)
