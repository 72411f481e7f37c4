package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/eval"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// tabulate keeps every rounding of a quantized model, where a fused or approximate operator would tip some over.
var tabulate = &Cure{
	Rule: edit.Rule{
		Name:  "tabulate",
		Doc:   "look up a function of 8-bit quantized values in a table of its 256 results",
		Cures: []string{reason.NoBuilder, reason.NoKernel},
		Match: matchTabulate,
	},
	Costly: true,
}

const gridPoints = 256

func matchTabulate(e *edit.Editor, n *graph.Node) (func(), error) {
	chain, dq := functionOfQuantized(e, n)
	g, ok := gridOf(e, dq)
	if !ok || e.Elem(dq.Input(0)).Bits() != 8 || !e.Elem(dq.Input(0)).IsInteger() || !e.SameShape(dq.Output(0), n.Output(0)) {
		return nil, nil
	}
	scale, zero := g.numbers(e)
	if e.Elem(dq.Input(0)).IsSigned() {
		zero += gridPoints / 2
	}
	points := make([]float32, gridPoints)
	for i := range points {
		points[i] = float32(float64(i)-zero) * float32(scale)
	}
	table, err := evaluateChain(e, chain, tensorvalue.Vector(points...))
	if err != nil {
		return nil, nil
	}
	return func() {
		b := e.At(n)
		steps := b.Op("Div", dq.Output(0), b.Scalar(tensorvalue.Float32, scale))
		index := b.Cast(b.Op("Floor", b.Op("Add", steps, b.Scalar(tensorvalue.Float32, zero+0.5))), tensorvalue.Int32)
		e.Replace(n.Output(0), b.Op("Gather", b.Const(table), index))
	}, nil
}

// A link is a node with the one input of it that varies.
type link struct {
	node  *graph.Node
	input int
}

// functionOfQuantized returns the elementwise nodes that lead from a DequantizeLinear to n, with nothing else but single constants.
func functionOfQuantized(e *edit.Editor, n *graph.Node) (chain []link, dq *graph.Node) {
	const longest = 8
	varies := func(v *graph.Value) bool { return v != nil && !isStoredQuantized(v) && !e.Facts.Of(v).IsConstant() }
	for !ops.IsDequantize(n) {
		if n == nil || !ops.IsElementwise(n) || len(chain) == longest {
			return nil, nil
		}
		at := slices.IndexFunc(n.Inputs(), varies)
		for i, v := range n.Inputs() {
			if at < 0 || i != at && v != nil && (varies(v) || !isSingle(e, v)) {
				return nil, nil
			}
		}
		chain, n = append(chain, link{n, at}), n.Input(at).Producer()
	}
	if len(chain) == 0 {
		return nil, nil
	}
	slices.Reverse(chain)
	return chain, n
}

func evaluateChain(e *edit.Editor, chain []link, x *tensorvalue.Value) (*tensorvalue.Value, error) {
	for _, l := range chain {
		inputs := make([]*tensorvalue.Value, len(l.node.Inputs()))
		for i, v := range l.node.Inputs() {
			var err error
			switch {
			case i == l.input:
				inputs[i] = x
			case isStoredQuantized(v):
				inputs[i], err = dequantizedValue(e, v.Producer())
			case v != nil:
				inputs[i] = e.Facts.Constant(v)
			}
			if err != nil {
				return nil, err
			}
		}
		results, err := eval.Run(l.node, inputs)
		if err != nil {
			return nil, err
		}
		x = results[0]
	}
	return x.Reshape([]int64{gridPoints})
}
