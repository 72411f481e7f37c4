package quantize_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize"
	"github.com/onnxtool/onnxtool/quantize/internal/quantest"
)

// Each model has a form that is slow when quantized, and is named after the rule that rewrites it.
var slowForms = map[string]string{
	"select-before-transpose": `<ir_version: 8, opset_import: ["" : 17]>
		g (float[1,65,8] x, float[8,576] w) => (float[1,3,65,64] y) <int64[5] to = {1,65,3,3,64}, int64[1] first = {0}> {
			p = MatMul(x, w)  r = Reshape(p, to)  t = Transpose<perm = [2,0,3,1,4]>(r)
			a, b, c = Split(t)  q = Squeeze(a, first)  k = Squeeze(b, first)  v = Squeeze(c, first)
			kt = Transpose<perm = [0,1,3,2]>(k)  s = MatMul(q, kt)  y = MatMul(s, v)
		}`,
	"group-norm-in-full": `<ir_version: 8, opset_import: ["" : 17]>
		g (float[1,8,32,32] x, float[16,8,1,1] w1, float[8,16,1,1] w2) => (float[1,8,32,32] y)
		<int64[3] groups = {1,4,-1}, int64[4] back = {1,16,32,32}, float[4] ones = {1,1,1,1}, float[4] zeros = {0,0,0,0}> {
			c = Conv(x, w1)  r = Reshape(c, groups)  n = InstanceNormalization(r, ones, zeros)  b = Reshape(n, back)  t = Tanh(b)  y = Conv(t, w2)
		}`,
}

func TestTheFasterOfEqualFormsIsTaken(t *testing.T) {
	orttest.Runtime(t, "qnn")
	r := quantest.Runtime(t)
	for rule, text := range slowForms {
		t.Run(rule, func(t *testing.T) {
			result := run(t, r, text, qnn, quantize.Options{Quick: true, Verify: true})
			if !slices.Contains(result.Speedup.Rules, rule) || len(result.Placement.Cliffs) > 0 || result.Placement.Verdict() != epcompat.Whole {
				t.Fatalf("got %+v, and the cliffs %v", result.Speedup, result.Placement.Cliffs)
			}
			var report bytes.Buffer
			if err := result.WriteText(&report); err != nil || !strings.Contains(report.String(), rule) {
				t.Errorf("%v in:\n%s", err, &report)
			}
			wantSQNR(t, result, 30)
			float, _ := build(t, text)
			if before, after := cycles(t, r, float), cycles(t, r, result.Model); after > 2*before {
				t.Errorf("it takes %d cycles, and the float model %d", after, before)
			}
		})
	}
	if result := run(t, r, slowForms["group-norm-in-full"], epcompat.Target{EP: "cpu"}, quantize.Options{Quick: true}); result.Speedup != nil {
		t.Errorf("the CPU has no times, but got %+v", result.Speedup)
	}
}

func cycles(t *testing.T, r *live.Runtime, m *graph.Model) int64 {
	t.Helper()
	e, err := r.Estimate(t.Context(), m, qnn, live.EstimateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return e.Cycles
}
