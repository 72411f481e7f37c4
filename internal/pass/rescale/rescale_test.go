package rescale_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/rescale"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
)

var seeds = flag.Uint64("seeds", 24, "how many random graphs to try")

// rescaled rewrites a copy of m as if its values had the given magnitudes.
func rescaled(t *testing.T, m *graph.Model, magnitude func(*graph.Value) float64) (*graph.Model, rescale.Outcome) {
	t.Helper()
	e, err := rescale.Inline(m.Clone())
	if err != nil {
		t.Fatal(err)
	}
	ranges := infer.Ranges{}
	for v := range e.Model.Graph().Values() {
		if size := magnitude(v); v.Constant() == nil {
			ranges[v.Name()] = infer.Range{Min: -size, Max: size, Typical: size / 4, Faintest: size / 4, Finite: 1}
		}
	}
	return apply(t, e, ranges)
}

func apply(t *testing.T, e *edit.Editor, ranges infer.Ranges) (*graph.Model, rescale.Outcome) {
	t.Helper()
	survey, err := rescale.Look(e.Facts, rescale.Conditions{
		Ranges: ranges, InHalves: func(*graph.Value) bool { return true }, SquaresInHalves: func(*graph.Node) bool { return true },
	})
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := survey.Rescale(e)
	if err != nil {
		t.Fatal(err)
	}
	if findings := ruletest.Errors(t, e.Model); findings != nil {
		t.Fatalf("the result is not valid: %v\n%s", findings, modeltest.Text(t, e.Model))
	}
	return e.Model, outcome
}

// Ranges that are made up put factors on every kind of node. Whatever they are, the results must stay.
func TestAnyFactorsKeepTheResults(t *testing.T) {
	orttest.Runtime(t)
	values := 0
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c, dice := randomgraph.New(seed, randomgraph.Options{Static: true, Wide: seed%2 == 1}), rand.New(rand.NewPCG(seed, 0))
			after, outcome := rescaled(t, c.Model, func(*graph.Value) float64 { return math.Ldexp(1, []int{0, 0, 17, 20, -17}[dice.IntN(5)]) })
			if ruletest.SameResultsIfItRuns(t, c.Model, after) {
				values += outcome.Values
			}
		})
	}
	if values < int(*seeds) {
		t.Errorf("only %d values were scaled", values)
	}
}

func TestWhereTheFactorsGo(t *testing.T) {
	const header = `g (float[1,2,2] x, bool c) => (float[1,2,2] y) <float[2,2] w = {1,2,3,-4}, float[2] k = {1,2}, float[2] m = {3,4}> `
	for name, c := range map[string]struct {
		body  string
		nodes int
	}{
		"into weights and the epsilon": {`{ big = MatMul(x, w)  y = LayerNormalization<epsilon = 0.5>(big, k, m) }`, 0},
		"into the statistics":          {`{ big = MatMul(x, w)  y = BatchNormalization<epsilon = 0.5>(big, k, k, m, m) }`, 0},
		"into a recurrent layer": {`{ big = MatMul(x, w)  r = Constant<value = float[1,2,2] {1e-5, 2e-5, -3e-5, 1e-5}>()  back = Constant<value = float[1,2,2] {1, 0, 0, 1}>()
			all, y = RNN<hidden_size = 2>(big, r, back) }`, 0},
		"back along a product":   {`{ a = MatMul(x, w)  b = Tanh(x)  big = Mul(b, a)  y = MatMul(big, w) }`, 0},
		"through a root":         {`{ a = MatMul(x, w)  big = Mul(a, a)  big2 = Add(big, k)  r = Sqrt(big2)  y = Div(a, r) }`, 0},
		"a Mul for an input":     {`{ big = MatMul(x, w)  big2 = Add(big, x)  y = Mul(big2, k) }`, 1},
		"a Mul for an output":    {`{ big = MatMul(x, w)  y = Add(big, x) }`, 2},
		"a Mul before a Sin":     {`{ big = MatMul(x, w)  y = Sin(big) }`, 1},
		"a term for Exp and Log": {`{ big = Exp(x)  y = Log(big) }`, 2},
		"not into a subgraph": {`{ big = MatMul(x, w)  big2 = Relu(big)
			y = If<then_branch = a () => (float[1,2,2] p) { p = Neg(big2) }, else_branch = b () => (float[1,2,2] q) { q = Abs(big2) }>(c) }`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			m := modeltest.Parse(t, header+c.body)
			after, outcome := rescaled(t, m, func(v *graph.Value) float64 {
				if v.Name() == "big" || v.Name() == "big2" {
					return 1e5
				}
				return 1
			})
			if outcome.Values == 0 || outcome.Nodes != c.nodes || after.Graph().Value("big") != nil {
				t.Errorf("%d values, %d nodes:\n%s", outcome.Values, outcome.Nodes, modeltest.Text(t, after))
			}
			ruletest.SameResults(t, m, after)
		})
	}
}

func TestTiedEmbeddingsStayOneTensor(t *testing.T) {
	m := modeltest.Parse(t, `g (int64[3] ids) => (float[3,4096] y) <float[2] k = {1, 2}, float[4096,2] table = {`+
		modeltest.Numbers(8192, 1)+`}> {
		big = Gather(table, ids)  n = LayerNormalization(big, k)  back = Transpose(table)  y = MatMul(n, back) }`)
	after, outcome := rescaled(t, m, func(v *graph.Value) float64 { return map[bool]float64{true: 1e5, false: 1}[v.Name() == "big"] })
	var bytes int64
	for v := range after.Graph().Initializers() {
		bytes += v.Initializer().ByteSize()
	}
	if outcome.Values == 0 || outcome.Nodes != 0 || bytes != 4*(8192+2) {
		t.Errorf("%d values, %d nodes, %d bytes", outcome.Values, outcome.Nodes, bytes)
	}
	ruletest.SameResults(t, m, after)
}
