package cure

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func TestFinitenessIsProvedOnlyWhereItHolds(t *testing.T) {
	const header = `g (float[2,2] x, uint8[2,2] q, float[N] free) => (float[] y)
		<float step = {0.5}, float one = {1}, float tiny = {1e-30}, float huge = {1e37}, float[2,2] w = {1, -2, 3, 4}> {
		d = DequantizeLinear(q, step)  positive = Add(d, one)  `
	for body, want := range map[string]bool{
		"y = Relu(x)":            false,
		"y = Sigmoid(x)":         false, // of NaN
		"y = Clip(x, step, one)": false,
		"above = Greater(x, step)  n = Where(above, x, step)  y = Min(n, one)": true,
		"m = MatMul(d, w)  y = Softmax(m)":                                     true,
		"y = Mul(d, huge)":                                                     false,
		"y = Div(one, d)":                                                      false,
		"y = Div(one, positive)":                                               true,
		"a = Mul(positive, tiny)  b = Mul(a, tiny)  y = Div(b, b)":             false,
		"m = Mul(d, d)  n = Mul(m, m)  h = Cast<to=10>(n)  y = Cast<to=1>(h)":  false,
		"b = IsNaN(free)  f = Cast<to=1>(b)  y = ReduceSum(f)":                 true,
		"b = IsNaN(free)  f = Cast<to=1>(b)  y = ReduceMax(f)":                 false, // of no elements
	} {
		e, err := edit.New(modeltest.Parse(t, header+body+"}"), facts.Options{Proven: true})
		if err != nil {
			t.Fatal(err)
		}
		if bounds := newRanges(e).of(e.Model.Graph().Value("y")); bounds.finite() != want {
			t.Errorf("%s: got %+v", body, bounds)
		}
	}
}
