package prepare_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// The answers are those of ONNX Runtime 1.23.2, 1.24.1, 1.27.0 and 1.28.0.
func TestCountGatheredFromShape(t *testing.T) {
	for _, c := range []struct {
		dims, nodes, version string
		fails                bool
	}{
		{"1,4", "k = Gather(s, one)", "1.23.2", false},
		{"1,4", "k = Gather(s, one)", "1.24.1", true},
		{"1,4", "k = Gather(s, one)", "1.27.0", true},
		{"1,4", "k = Gather(s, one)", "1.28.0", false},
		{"N,4", "k = Gather(s, one)", "1.24.1", false},
		{"1,4", "k = Slice(s, one, two)", "1.24.1", false},
		{"1,4", "g = Gather(s, one)  k = Mul(g, one)", "1.24.1", true},
		{"1,4", "g = Gather(s, one)  k = Div(g, two)", "1.24.1", false},
	} {
		m := modeltest.Parse(t, `<ir_version: 10, opset_import: ["" : 18]> g (float[`+c.dims+`] x) => (y, at)
			<int64[1] one = {1}, int64[1] two = {2}> { s = Shape(x)  `+c.nodes+`  y, at = TopK(x, k) }`)
		if _, _, err := predict(t, nameNodes(m), c.version); (err != nil) != c.fails {
			t.Errorf("%s of [%s] in %s: %v", c.nodes, c.dims, c.version, err)
		}
	}
}
