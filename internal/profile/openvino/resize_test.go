package openvino_test

import (
	"fmt"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func TestQuantizedScalesOfResize(t *testing.T) {
	const text = `g (float[1,2,2,2] x) => (float[?,?,?,?] y) <float[4] k = {1, 1, 2, 2}, float s = {%v}, uint8 z = {0}> {
		q = QuantizeLinear(k, s, z)  scales = DequantizeLinear(q, s, z)  y = Resize(x, , scales) }`
	for step, wantFailure := range map[float64]bool{0.0625: false, 2.0 / 255: true} {
		m := modeltest.Parse(t, fmt.Sprintf(text, step))
		r, err := epcompat.Analyze(m, epcompat.Target{EP: "openvino", Device: "cpu"}, epcompat.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if fails := r.Verdict() == epcompat.WillNotLoad; fails != wantFailure {
			t.Errorf("in steps of %v: %s, for %+v", step, r.Verdict(), r.Causes)
		}
	}
}
