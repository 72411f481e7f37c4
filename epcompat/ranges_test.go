package epcompat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// measuredReport takes each value that spans does not name to lie between -1 and 1.
func measuredReport(t *testing.T, target epcompat.Target, body string, spans map[string][2]float64) *epcompat.Report {
	t.Helper()
	m := modeltest.Parse(t, `<ir_version: 10, opset_import: ["": 20]> g (float[2,2] x, int64[2,2] i) => (float[2,2] y)
		<float[2] k = {2, 3}, float[2] mask = {0, -1e9}, float cube = {3}, float c = {0.04}, int64[1] last = {1}> {`+body+`}`)
	ranges := infer.Ranges{}
	for v := range m.Graph().Values() {
		span, given := spans[v.Name()]
		if !given {
			span = [2]float64{-1, 1}
		}
		if typical := max(-span[0], span[1]) / 2; v.Constant() == nil {
			ranges[v.Name()] = infer.Range{Min: span[0], Max: span[1], Typical: typical, Faintest: typical, Finite: 4}
		}
	}
	r, err := epcompat.Analyze(m, target, epcompat.Options{Ranges: ranges})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func rangeWords(r *epcompat.Report) string {
	var words []string
	for _, v := range r.OutOfRange {
		word := fmt.Sprintf("%s %s %.2g", v.Value, strings.TrimPrefix(v.Code, "float16-"), v.Size)
		words = append(words, word+map[bool]string{true: " squared"}[v.Squares]+map[bool]string{false: " harmless"}[v.ReachesOutput])
	}
	for _, h := range r.Hazards {
		words = append(words, h.Code+map[bool]string{true: "?", false: "!"}[h.Mild])
	}
	return strings.Join(words, "; ")
}

func TestRangesGiveAndSettleHazards(t *testing.T) {
	type spans = map[string][2]float64
	npu, huge, tiny := epcompat.Target{EP: "qnn"}, [2]float64{-1e5, 2e5}, [2]float64{-1e-6, 1e-6}
	const product, norm = `a = MatMul(x, x)  y = MatMul(a, x)`, `a = Relu(x)  y = LayerNormalization(a, k)`
	for _, c := range []struct {
		target epcompat.Target
		body   string
		spans  spans
		want   string
	}{
		{npu, product, nil, ""},
		{npu, product, spans{"a": huge}, "a overflow 2e+05; float16-overflow!"},
		{npu, product, spans{"a": {-5e4, 1}}, "a headroom -5e+04; float16-headroom?"},
		{npu, product, spans{"a": tiny}, "a underflow 7.1e-07; float16-underflow!"},
		{epcompat.Target{EP: "cpu"}, product, spans{"a": huge}, ""},
		{epcompat.Target{EP: "openvino", Device: "cpu"}, product, spans{"a": huge}, ""},
		{epcompat.Target{EP: "coreml"}, `a = Add(x, x)  y = Mul(a, x)`, spans{"a": huge}, "a overflow 2e+05; float16-overflow!"},

		{npu, `a = Add(x, mask)  y = Softmax(a)`, spans{"a": {-1e9, 1}}, "mask overflow -1e+09 harmless; a overflow -1e+09 harmless"},
		{npu, `off = Floor(x)  m = Mul(off, mask)  a = Add(x, m)  y = Softmax(a)`, spans{"off": {0, 0}, "m": {0, 0}}, "mask overflow -1e+09 harmless"},
		{npu, `y = Add(x, mask)`, spans{"y": {-1e9, 1}}, "mask overflow -1e+09; y overflow -1e+09; float16-overflow!"},
		{npu, `a = MatMul(x, x)  y = Softmax(a)`, spans{"a": {-1e5, 1}}, "a overflow -1e+05; float16-overflow!"},
		{npu, `a = MatMul(x, x)  y = Relu(a)`, spans{"a": {-1e5, 1}, "y": {0, 1}}, "a overflow -1e+05 harmless"},
		{npu, `a = Pow(x, cube)  b = Mul(a, c)  s = Add(b, x)  y = Tanh(s)`, spans{"x": {-50, 50}, "a": huge, "b": {-4e3, 8e3}, "s": {-4e3, 8e3}},
			"a overflow 2e+05 harmless"},
		{npu, `a = MatMul(x, x)  y = Sub(x, a)`, spans{"a": tiny}, "a underflow 7.1e-07 harmless"},
		{npu, `a = Abs(x)  y = Div(x, a)`, spans{"a": {1e-6, 1}}, "a underflow 1e-06; float16-underflow!"},

		{npu, norm, spans{"a": {0, 500}}, ""},
		{epcompat.Target{EP: "openvino", Device: "npu"}, norm, spans{"a": {0, 500}}, "a overflow 2.5e+05 squared; float16-overflow!"},
		{npu, `n = ReduceL2(x, last)  y = Mul(x, n)`, spans{"x": {-200, 200}, "n": {1, 280}}, "x overflow 7.8e+04 squared; float16-overflow!"},

		{npu, `y = Sin(x)`, nil, ""},
		{npu, `y = Sin(x)`, spans{"x": {0, 500}}, "large-angle!"},
		{npu, `y = GatherElements(x, i)`, spans{"i": {0, 1}}, ""},
		{npu, `y = GatherElements(x, i)`, nil, "negative-index!"},
	} {
		if got := rangeWords(measuredReport(t, c.target, c.body, c.spans)); got != c.want {
			t.Errorf("%s on %s with %v:\n got %s\nwant %s", c.body, c.target.EP, c.spans, got, c.want)
		}
	}
}
