package qnn_test

import (
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live"
)

func TestBlocksNeedFloat16UnlessTheirScalesAreQuantized(t *testing.T) {
	for scales, whole := range map[string]bool{"floats": false, "quantized": true} {
		t.Run(scales, func(t *testing.T) {
			nodes := "b = DequantizeLinear<axis=0, block_size=16>(w, " + scales + ", zw)"
			if whole {
				nodes = "quantized = DequantizeLinear<axis=1>(multiples, units, zm) " + nodes
			}
			m := modeltest.Parse(t, `<ir_version: 10, opset_import: ["" : 21]> g (float[2,32] x) => (float[2,2] y)
			<float s = {0.001}, uint16 z = {32768}, int4[32,2] w = {`+strings.Repeat("147, ", 31)+`37}, int4[2,2] zw = {0, 0},
			 float[2,2] floats = {0.1, 0.2, 0.3, 0.4}, uint8[2,2] multiples = {1, 16, 16, 3}, float[2] units = {0.01, 0.02}, uint8[2] zm = {0, 0}> {
				q = QuantizeLinear(x, s, z)  a = DequantizeLinear(q, s, z)  `+nodes+`
				p = MatMul(a, b)  r = QuantizeLinear(p, s, z)  y = DequantizeLinear(r, s, z)
			}`)
			report, err := epcompat.Analyze(m, epcompat.Target{EP: "qnn", SoC: "SM8635"}, epcompat.Options{})
			if err != nil || (report.Verdict() == epcompat.Whole) != whole {
				t.Fatalf("%+v, %v", report, err)
			}
			orttest.Runtime(t, "qnn")
			runtime, err := live.Open(t.Context(), live.Config{})
			if err != nil {
				t.Fatal(err)
			}
			defer runtime.Close()
			agrees(t, runtime, m, report)
		})
	}
}
