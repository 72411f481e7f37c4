package cure

import (
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// quantizedErf is exact because an Erf between 8-bit quantizers sees only 256
// values, and the rule checks that each of them rounds as it did. A coarser
// formula, or a fused Gelu, tips some roundings over, and a deep model amplifies that.
var quantizedErf = &Cure{
	Rule: edit.Rule{
		Name:    "quantized-erf",
		Doc:     "compute an Erf between 8-bit quantizers with a Tanh that rounds every value alike",
		Ops:     []string{"Erf"},
		Cures:   []string{reason.NoBuilder, reason.NoKernel},
		Rewrite: matchQuantizedErf,
	},
	Suits: func(n *graph.Node) bool { return n.Is("Erf") && ops.IsQuantize(pattern.Reader(n.Output(0))) },
}

const gridPoints = 256

// erfTerms are the coefficients of a P, highest first, for which tanh(x * P(x²)) is within 3e-6 of Erf(x).
var erfTerms = [...]float32{3.22442159e-05, -0.000415139081, -0.000496821691, 0.102932929, 1.12835817}

func matchQuantizedErf(s edit.Site) error {
	e, n := s.Editor, s.Node
	q := pattern.Reader(n.Output(0))
	result, known := gridOf(e, q)
	points := possibleInputs(e, n)
	if !known || !ops.IsQuantize(q) || e.Elem(q.Output(0)).Bits() != 8 || !e.Elem(q.Output(0)).IsInteger() || points == nil {
		return nil
	}
	// A value that lies close to a tie is brought to its side by a nudge to the last coefficient.
	for _, nudge := range []float32{0, 1, -1, 2, -2, 4, -4, 8, -8} {
		terms := erfTerms
		terms[len(terms)-1] += nudge * 4e-6
		if !slices.ContainsFunc(points, func(x float64) bool { return !roundsLikeErf(terms[:], x, result.Scale) }) {
			return s.Do(func() { e.Replace(n.Output(0), tanhOfPolynomial(e.At(n), n.Input(0), terms[:])) })
		}
	}
	return errors.New("some value would round to another step")
}

func roundsLikeErf(terms []float32, x, step float64) bool {
	const slack = 3e-7 // for the error of a runtime's Tanh
	sum := 0.0
	for _, term := range terms {
		sum = sum*x*x + float64(term)
	}
	rounded := func(y float64) float64 { return math.RoundToEven(float64(float32(min(max(y, -1), 1)) / float32(step))) }
	y, want := math.Tanh(x*sum), rounded(math.Erf(x))
	return rounded(y-slack) == want && rounded(y+slack) == want
}

func tanhOfPolynomial(b edit.Builder, x *graph.Value, terms []float32) *graph.Value {
	square, sum := b.Op("Mul", x, x), b.Const(tensorvalue.Scalar(terms[0]))
	for _, term := range terms[1:] {
		sum = b.Op("Add", b.Op("Mul", square, sum), b.Const(tensorvalue.Scalar(term)))
	}
	return b.Op("Tanh", b.Op("Mul", x, sum))
}

// possibleInputs returns every value that n can read, if those derive from one 8-bit quantized tensor; otherwise nil.
func possibleInputs(e *edit.Editor, n *graph.Node) []float64 {
	chain, dq := functionOfQuantized(e, n)
	g, ok := gridOf(e, dq)
	if !ok || e.Elem(dq.Input(0)).Bits() != 8 || !e.Elem(dq.Input(0)).IsInteger() || e.Elem(n.Input(0)) != tensorvalue.Float32 {
		return nil
	}
	least, _ := ops.IntegerRange(e.Elem(dq.Input(0)))
	points := make([]float32, gridPoints)
	for i := range points {
		points[i] = g.Real(least + float64(i))
	}
	inputs, err := evaluateChain(e, chain[:len(chain)-1], tensorvalue.Vector(points...))
	if err != nil {
		return nil
	}
	numbers, _ := inputs.Float64s()
	return numbers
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
	return x, nil
}
