package transform_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

func simplified(t testing.TB, m *graph.Model, o transform.SimplifyOptions) (*graph.Model, *transform.SimplifyReport) {
	t.Helper()
	m = m.Clone()
	report, err := transform.Simplify(m, o)
	if err != nil {
		t.Fatal(err)
	}
	return m, report
}

func TestSimplifyOptions(t *testing.T) {
	const sized = `g (float[n,2] x, float[2] w) => (float[n,2] y, int64[2] s) <float[2] w = {1, 2}, float[n,2] a> {
		k = Neg(w)  i = Identity(x)  a = Add(i, k)  y = Relu(a)  s = Shape(y)  dead = Sin(x) }`
	const tiled = `g (float[20] x) => (float[20] y) <float[2] w = {1, 2}, int64[1] r = {10}> { k = Tile(w, r)  y = Add(x, k) }`
	for _, tc := range []struct {
		name, model string
		options     transform.SimplifyOptions
		ops, text   string
	}{
		{"default", sized, transform.SimplifyOptions{}, "Neg Add Relu Shape", "(float[n, 2] x, float[2] w) => (float[n, 2] y"},
		{"dims", sized, transform.SimplifyOptions{Dims: map[string]int64{"n": 3}}, "Neg Add Relu", "float[3, 2] a"},
		{"shapes", sized, transform.SimplifyOptions{Shapes: map[string][]int64{"x": {5, 2}}}, "Neg Add Relu", "(float[5, 2] x, float[2] w) => (float[5, 2] y"},
		{"freeze", sized, transform.SimplifyOptions{Freeze: true}, "Add Relu Shape", "(float[n, 2] x) =>"},
		{"skip", sized, transform.SimplifyOptions{Skip: []string{"drop-identity"}}, "Neg Identity Add Relu Shape", ""},
		{"some growth", tiled, transform.SimplifyOptions{}, "Add", ""},
		{"no growth", tiled, transform.SimplifyOptions{MaxGrowth: -1}, "Tile Add", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			m, report := simplified(t, modeltest.Parse(t, tc.model), tc.options)
			if text := modeltest.Text(t, m); modeltest.Ops(m) != tc.ops || !strings.Contains(text, tc.text) {
				t.Errorf("got %s", text)
			}
			if report.NeedsFreeze != strings.Contains(tc.ops, "Neg") || report.NeedsGrowth != strings.Contains(tc.ops, "Tile") {
				t.Errorf("got %+v", report)
			}
		})
	}
}

func TestSimplifyRefusesBadOptions(t *testing.T) {
	m := modeltest.Parse(t, `g (float[n] x) => (float[n] y) { y = Relu(x) }`)
	for want, o := range map[string]transform.SimplifyOptions{
		"drop-identity":      {Skip: []string{"drop-identiy"}},
		`named dims are "n"`: {Dims: map[string]int64{"batch": 1}},
	} {
		if _, err := transform.Simplify(m, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSimplifyDoesNotBelieveStaleShapes(t *testing.T) {
	m, _ := simplified(t, modeltest.Parse(t, `g (float[n,2] x) => (int64[2] s) <float[1,2] a> { a = Pad(x, p)  s = Shape(a)
		p = Constant<value_ints = [1, 0, 0, 0]>() }`), transform.SimplifyOptions{})
	if text := modeltest.Text(t, m); modeltest.Ops(m) != "Pad Shape" || strings.Contains(text, "float[1, 2]") {
		t.Errorf("got %s", text)
	}
}

func TestSimplifyCorrectsTheShapeOfAFoldedBranchOutput(t *testing.T) {
	m, _ := simplified(t, modeltest.Parse(t, `g (float[2] x, bool p) => (float[n] y) <float[1] w = {3}> { y = If(p) <
		then_branch = a () => (float[2] o) { o = Neg(x) }, else_branch = b () => (float[2] o) { o = Abs(w) }> }`), transform.SimplifyOptions{})
	if text := modeltest.Text(t, m); strings.Contains(text, "Abs") || ruletest.Errors(t, m) != nil {
		t.Errorf("got %v in %s", ruletest.Errors(t, m), text)
	}
}

func TestSimplifyInsideFunctions(t *testing.T) {
	before := modeltest.Parse(t, `<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
		g (float[2,2] x) => (float[2,2] y) { p = local.F<order = [0, 1]>(x)  y = local.F<order = [1, 0]>(p) }
		<domain: "local", opset_import: ["" : 21]>
		F <order> (a) => (b) { k = Constant<value_float = 2.0>()  n = Neg(k)  i = Identity(a)
			s = Transpose<perm = [1, 0]>(i)  u = Transpose<perm: ints = @order>(s)  b = Mul(u, n) }
		<domain: "local", opset_import: ["" : 21]>
		Unused (a) => (b) { b = Neg(a) }`)
	after, report := simplified(t, before, transform.SimplifyOptions{Skip: []string{"inline-functions"}})
	if got := fmt.Sprint(report.After); got != "map[Constant:1 Mul:1 Transpose:2 local::F:2]" {
		t.Errorf("got %s", got)
	}
	ruletest.SameResults(t, before, after)
}

func TestSimplifyKeepsNotesAndNames(t *testing.T) {
	m := modeltest.Parse(t, `g (float[1,1,2] x) => (float[1,1,2] y) <float[1,1,1] w = {3}, float k = {2}> { [conv] c = Conv(x, w)  [mul] y = Mul(c, k) }`)
	m.Graph().Outputs()[0].SetDoc("the result")
	conv := m.NodeByID(0)
	conv.SetDoc("a layer")
	conv.SetMetadata([]graph.Property{{Key: "scope", Value: "stem"}})
	m, _ = simplified(t, m, transform.SimplifyOptions{})
	y := m.Graph().Outputs()[0]
	if n := y.Producer(); y.Name() != "y" || y.Doc() != "the result" || n.Name() != "conv" || n.Doc() != "a layer" || len(n.Metadata()) != 1 {
		t.Errorf("got %q, %q in %s", y.Doc(), n.Doc(), modeltest.Text(t, m))
	}
}

// withLargeWeights gives the named inputs weights that count how often they are read.
func withLargeWeights(m *graph.Model, reads *int, seeds map[string]float32) {
	for name, seed := range seeds {
		v := m.Graph().Value(name)
		shape, _ := v.Type().Static()
		v.SetInitializer(graph.DeferredTensor(tensorvalue.Float32, shape, func() (*tensorvalue.Value, error) {
			*reads++
			data := make([]float32, shape[0]*shape[1])
			data[len(data)-1], data[1] = seed, 1
			return tensorvalue.New(shape, data)
		}))
		m.Graph().RemoveInput(v)
	}
}

const denseLayer = `g (float[1,200] x, float[100,200] w) => (float[1,100] y) <float k = {3}> { t = Transpose(w)  m = MatMul(x, t)  y = Mul(m, k) }`

func TestLargeWeightsAreReadOnlyForTheirRange(t *testing.T) {
	before, reads := modeltest.Parse(t, denseLayer), 0
	withLargeWeights(before, &reads, map[string]float32{"w": 5})
	after, _ := simplified(t, before, transform.SimplifyOptions{Skip: []string{"share-weights"}})
	if got := modeltest.Ops(after); got != "MatMul" || reads != 1 {
		t.Errorf("got %s after %d reads", got, reads)
	}
	ruletest.SameResults(t, before, after)
}

func TestLargeWeightsAreComparedInFull(t *testing.T) {
	before, reads := modeltest.Parse(t, `g (float[1,99] x, float[99,99] a, float[99,99] b, float[99,99] c) => (float[1,99] y) {
		p = MatMul(x, a)  q = MatMul(p, b)  y = MatMul(q, c) }`), 0
	withLargeWeights(before, &reads, map[string]float32{"a": 5, "b": 6, "c": 5})
	after, _ := simplified(t, before, transform.SimplifyOptions{})
	if left := slices.Collect(after.Graph().Initializers()); len(left) != 2 || reads > 6 {
		t.Errorf("%d weights are left after %d reads", len(left), reads)
	}
	ruletest.SameResults(t, before, after)
}

func TestSimplifyWithoutTheDataFile(t *testing.T) {
	m, path := modeltest.Parse(t, denseLayer), filepath.Join(t.TempDir(), "m.onnx")
	withLargeWeights(m, new(int), map[string]float32{"w": 5})
	if _, err := m.Save(path, graph.SaveOptions{Weights: graph.WeightsExternal}); err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(path + ".data"); err != nil {
		t.Fatal(err)
	}
	m, report := simplified(t, modeltest.Open(t, path), transform.SimplifyOptions{})
	if got := modeltest.Ops(m); got != "Gemm Mul" || !report.NeedsData {
		t.Errorf("got %s, %+v", got, report)
	}
	if _, err := m.Save(path, graph.SaveOptions{}); err != nil {
		t.Error(err)
	}
}

func TestSimplifyIsRepeatableOnTheCorpus(t *testing.T) {
	for _, path := range testenv.Corpus(t) {
		original := modeltest.Open(t, path)
		first, _ := simplified(t, original, transform.SimplifyOptions{})
		second, _ := simplified(t, original, transform.SimplifyOptions{})
		again, report := simplified(t, first, transform.SimplifyOptions{})
		want := modeltest.Marshal(t, first, onnxpb.Binary)
		if !bytes.Equal(modeltest.Marshal(t, second, onnxpb.Binary), want) {
			t.Errorf("%s: two runs differ", path)
		}
		if !bytes.Equal(modeltest.Marshal(t, again, onnxpb.Binary), want) {
			t.Errorf("%s: a second run applies %v", path, report.Applied)
		}
	}
}

// BenchmarkSimplify shows that time stays linear along a chain, whichever rule shortens it.
func BenchmarkSimplify(b *testing.B) {
	for name, link := range map[string]string{
		"identity":  "Identity(%s)",
		"transpose": "Transpose(%s)",
		"concat":    "Concat<axis = 0>(%s, v0)",
		"affine":    "BatchNormalization(%s, k, k, k, k)",
		"twins":     "Sin(v0%.0s)",
	} {
		for _, length := range []int{1000, 100_000} {
			var text strings.Builder
			for i := range length {
				fmt.Fprintf(&text, "v%d = "+link+"\n", i+1, fmt.Sprint("v", i))
			}
			m := modeltest.Parse(b, fmt.Sprintf("g (float[2,2] v0) => (float[?,?] v%d) <float[2] k = {1, 1}> {%s}", length, &text))
			b.Run(fmt.Sprint(name, "/", length), func(b *testing.B) {
				for b.Loop() {
					simplified(b, m, transform.SimplifyOptions{})
				}
			})
		}
	}
}
