package openvino_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func TestConcatThatIsQuantizedTwice(t *testing.T) {
	for between, wantFailure := range map[string]bool{
		`b = BatchNormalization(d, k, k, k, k)`: true, `n = Mul(d, t)  b = Relu(n)`: true, `b = Sigmoid(d)`: false, `b = Add(d, d)`: false,
	} {
		m := modeltest.Parse(t, `g (float[1,1,8,8] x, float[1,1,8,8] w) => (float[1,2,8,8] y) <float s = {0.07}, float t = {0.04}, int8 z = {-25}, float[2] k = {1.5, 0.7}> {
			c = Concat<axis = 1>(x, w)  q = QuantizeLinear(c, s, z)  d = DequantizeLinear(q, s, z)  `+between+`  e = QuantizeLinear(b, t, z)  y = DequantizeLinear(e, t, z) }`)
		r, err := epcompat.Analyze(m, epcompat.Target{EP: "openvino", Device: "cpu"}, epcompat.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if fails := r.Verdict() == epcompat.WillNotLoad; fails != wantFailure {
			t.Errorf("%s: %s, for %+v", between, r.Verdict(), r.Causes)
		}
	}
}
