package fit_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

var drawnWeight = regexp.MustCompile(`float\[([\d,]+)\] (\w+) ~ ([\d.e-]+)`)

// withWeights makes a model from x to y, both [1,8,8]. A weight written "float[8] w ~ 3" is drawn with that spread.
func withWeights(t *testing.T, weights, body string) *graph.Model {
	weights = drawnWeight.ReplaceAllStringFunc("float[8] gain ~ 1, int64[1] last = {-1}, "+weights, func(text string) string {
		parts, count := drawnWeight.FindStringSubmatch(text), 1
		for dim := range strings.SplitSeq(parts[1], ",") {
			size, _ := strconv.Atoi(dim)
			count *= size
		}
		spread, _ := strconv.ParseFloat(parts[3], 64)
		return fmt.Sprintf("float[%s] %s = {%s}", parts[1], parts[2], modeltest.Numbers(count, spread))
	})
	body, functions, _ := strings.Cut(body, "\n\n")
	return modeltest.Parse(t, `<ir_version: 10, opset_import: ["": 20, "my": 1]> g (float[1,8,8] x) => (float[1,8,8] y) <`+weights+"> {"+body+"}\n"+functions)
}

func waves(t *testing.T, size float64) live.Samples {
	numbers := make([]float32, 64)
	for i := range numbers {
		numbers[i] = float32(size * math.Sin(float64(i*i)))
	}
	x, err := tensorvalue.New([]int64{1, 8, 8}, numbers)
	if err != nil {
		t.Fatal(err)
	}
	return live.SamplesOf(live.Tensors{"x": x})
}

type meter struct {
	*testing.T
	*live.Runtime
	samples live.Samples
}

func openMeter(t *testing.T, providers ...string) meter {
	return meter{t, openRuntime(t, providers...), waves(t, 1)}
}

func (m meter) measure(model *graph.Model) (infer.Ranges, error) {
	return m.MeasureRanges(m.Context(), model, m.samples, live.RangeOptions{})
}

func (m meter) ranges(model *graph.Model) infer.Ranges {
	ranges, err := m.measure(model)
	if err != nil {
		m.Fatal(err)
	}
	return ranges
}

func (m meter) fit(model *graph.Model, o fit.Options) *fit.Result {
	o.Measure = m.measure
	r, err := fit.Run(m.Context(), model, qnn, o)
	if err != nil {
		m.Fatal(err)
	}
	return r
}

func (m meter) report(model *graph.Model, target epcompat.Target) *epcompat.Report {
	r, err := epcompat.Analyze(model, target, epcompat.Options{Ranges: m.ranges(model)})
	if err != nil {
		m.Fatal(err)
	}
	return r
}

// sqnr compares the second model, on a target if that is not nil, with the first on the CPU.
func (m meter) sqnr(before, after *graph.Model, target *epcompat.Target) float64 {
	c, err := m.Compare(m.Context(), before, after, live.CompareOptions{Samples: m.samples, Target: target, Overall: true})
	if err != nil {
		m.Fatal(err)
	}
	return c.Outputs[0].Accuracy.SQNR
}

const (
	causalMask      = `float[8] mask = {0, 0, 0, 0, 0, 0, -3.4e38, -3.4e38}`
	attentionScores = `q = MatMul(x, w)  k = MatMul(x, v)  t = Transpose<perm = [0,2,1]>(k)  s = MatMul(q, t) `
)

// unfit holds models that are wrong in float16, as their weights and their nodes.
var unfit = map[string][2]string{
	"residual stream": {`float[8,8] w ~ 9e4, float[8,8] v ~ 5e4, float eps = {1e-6}`, `h = MatMul(x, w)  u = LayerNormalization(h, gain)  d = MatMul(u, v)
		s = Add(h, d)  z = Mul(s, s)  m = ReduceMean(z, last)  e = Add(m, eps)  r = Sqrt(e)  y = Div(s, r)`},
	"convolutions": {`float[8,8,3] w ~ 9e4, float[8] b ~ 9e4, float[8,8,1] v ~ 1e-4`,
		`a = Conv<pads = [1,1]>(x, w, b)  r = Relu(a)  p = MaxPool<kernel_shape = [3], pads = [1,1]>(r)  y = Conv(p, v)`},
	"gemm": {`float[8,8] w ~ 9e4, float[8] b ~ 5e4`, `f = Flatten<axis = 2>(x)  a = Gemm<transB = 1>(f, w, b)  n = LayerNormalization(a, gain)  y = Add(n, x)`},
	"einsum": {`float[8,8] w ~ 300, float[8,8] v ~ 400, float c = {1e-6}`,
		`q = MatMul(x, w)  k = MatMul(x, v)  s = Einsum<equation = "bik,bjk->bij">(q, k)  d = Mul(s, c)  y = Softmax(d)`},
	"gated product": {`float[8,8] w ~ 300, float[8,8] v ~ 900`,
		`a = MatMul(x, w)  g = Gelu(a)  u = MatMul(x, v)  p = Mul(g, u)  s = Add(p, x)  y = LayerNormalization(s, gain)`},
	"masked scores": {`float[8,8] w ~ 300, float[8,8] v ~ 400, float c = {1e6}, ` + causalMask, attentionScores + `d = Div(s, c)  m = Add(d, mask)  y = Softmax(m)`},
	"huge logits":   {`float[8,8] w ~ 300, float[8,8] v ~ 400, ` + causalMask, attentionScores + `m = Add(s, mask)  y = Softmax(m)`},
	"huge gelu": {`float[8,8] w ~ 9e4, float root = {1.4142135}, float one = {1}, float half = {0.5}`,
		`a = MatMul(x, w)  h = Div(a, root)  e = Erf(h)  f = Add(e, one)  i = Mul(a, f)  g = Mul(i, half)  y = LayerNormalization(g, gain)`},
	"hidden squares": {`float[8,8] w ~ 500`, `a = MatMul(x, w)  n = ReduceL2(a, last)  y = Div(a, n)`},
	"exponentials":   {`float c = {14}`, `a = Mul(x, c)  e = Exp(a)  s = ReduceSum(e, last)  y = Div(e, s)`},
	"tiny values":    {`float[8,8] w ~ 1e-4, float[8,8] v ~ 2e-5, float[8,8] o ~ 1e4`, `a = MatMul(x, w)  d = MatMul(a, v)  e = MatMul(d, o)  y = Mul(e, o)`},
	"in a function": {`float[8,8] w ~ 9e4`, `y = my.Layer(x, w, gain)

		<domain: "my", opset_import: ["": 20]> Layer (a, b, c) => (d) { p = MatMul(a, b)  d = LayerNormalization(p, c) }`},
}

func TestValuesAreMovedIntoTheRange(t *testing.T) {
	m := openMeter(t)
	for name, text := range unfit {
		t.Run(name, func(t *testing.T) {
			m.T = t
			model := withWeights(t, text[0], text[1])
			r := m.fit(model, fit.Options{})
			if r.Sized.HazardNodes() == 0 || !isClean(r.After) || !slices.Contains(ruleNames(r.Rewrites), "rescale") {
				t.Errorf("%d hazards before; %v leave %+v", r.Sized.HazardNodes(), ruleNames(r.Rewrites), r.Remaining)
			}
			if afresh := m.report(r.Model, qnn); !isClean(afresh) {
				t.Errorf("measured again, the result has %+v", afresh.Hazards)
			}
			if sqnr := m.sqnr(model, r.Model, nil); sqnr < 100 {
				t.Errorf("in float32 the result has %.1f dB", sqnr)
			}
		})
	}
}

func TestRescaledModelsAreRightOnQNN(t *testing.T) {
	m := openMeter(t, "qnn")
	for _, name := range []string{"residual stream", "huge logits", "hidden squares", "tiny values"} {
		model := withWeights(t, unfit[name][0], unfit[name][1])
		before, after := m.sqnr(model, model, &qnn), m.sqnr(model, m.fit(model, fit.Options{}).Model, &qnn)
		if before > 25 || after < 40 {
			t.Errorf("%s: %.1f dB before, %.1f dB after", name, before, after)
		}
	}
}

func TestConvertedModelsHoldNothingOutOfRange(t *testing.T) {
	m := openMeter(t)
	for name, text := range unfit {
		t.Run(name, func(t *testing.T) {
			m.T = t
			model := withWeights(t, text[0], text[1])
			half := model.Clone()
			r, err := transform.ConvertPrecision(half, tensorvalue.Float16, transform.PrecisionOptions{Ranges: m.ranges(model)})
			if err != nil || r.Rescaled == 0 || r.Nodes == 0 {
				t.Fatalf("got %+v, %v", r, err)
			}
			if found := m.report(half, epcompat.Target{EP: "cuda"}).OutOfRange; len(found) > 0 {
				t.Errorf("still out of the range: %+v", found)
			}
			if sqnr := m.sqnr(model, half, nil); sqnr < 40 {
				t.Errorf("the result has %.1f dB", sqnr)
			}
		})
	}
}

func TestWhatCannotBeScaledIsNamed(t *testing.T) {
	m := openMeter(t)
	for _, c := range []struct {
		weights, body string
		size          float64
		why, cost     string
	}{
		{`float[8,8] w ~ 9e4`, `y = MatMul(x, w)`, 1, `"y" is an output`, "#1 Mul must stay in float32"},
		{`float[8,8] w ~ 1`, `a = MatMul(x, w)  y = LayerNormalization(a, gain)`, 1e6, `"x" is an input`, "#0 Mul must stay in float32"},
		{`float[8,8] w ~ 9e4`, `a = MatMul(x, w)  s = Sin(a)  y = Relu(s)`, 1, "Sin commutes with no factor", "about 2 partitions"},
	} {
		m.samples = waves(t, c.size)
		r := m.fit(withWeights(t, c.weights, c.body), fit.Options{})
		if len(r.Remaining) == 0 {
			t.Fatalf("%s: nothing remains", c.body)
		}
		if left := r.Remaining[0]; left.Code != "float16-overflow" || left.MACs != 0 || !strings.Contains(left.Declined[0].Reason, c.why) || !strings.Contains(left.Remedy, c.cost) {
			t.Errorf("%s leaves %+v", c.body, left)
		}
	}
}

func TestRescalingLeavesAloneWhatFitsOrIsSkipped(t *testing.T) {
	m := openMeter(t)
	healthy := m.fit(withWeights(t, `float[8,8] w ~ 1, float[8,8] v ~ 2, `+causalMask, attentionScores+`m = Add(s, mask)  y = Softmax(m)`), fit.Options{})
	skipped := m.fit(withWeights(t, unfit["gemm"][0], unfit["gemm"][1]), fit.Options{Skip: []string{"rescale"}})
	if slices.Contains(ruleNames(slices.Concat(healthy.Rewrites, skipped.Rewrites)), "rescale") || !isClean(healthy.After) || isClean(skipped.After) {
		t.Errorf("healthy: %v, %+v; skipped: %v", ruleNames(healthy.Rewrites), healthy.Remaining, ruleNames(skipped.Rewrites))
	}
}
