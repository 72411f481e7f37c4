package opset

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
)

// These have a kernel at their opset, so only a target that lacks them meets the expansion.
func TestBodiesGiveWhatKernelsDo(t *testing.T) {
	for _, text := range []string{
		`g (float[n,3] x) => (float[n,3] y) { y = Softplus(x) }`,
		`g (float[n,3] x) => (float[n,3] y) { y = Shrink<lambd = -1.0, bias = 2.0>(x) }`,
		`g (float[n,3] x, float hi) => (float[n,3] y) { y = Clip(x, "", hi) }`,
		`g (float[n,3] x) => (float[n] y) <int64[1] axes = {1}> { y = ReduceLogSumExp<keepdims = 0>(x, axes) }`,
		`g (float[n,3] x) => (uint8[n,3] y, float s, uint8 z) { y, s, z = DynamicQuantizeLinear(x) }`,
		`g (float[n,3] x, float[3] s) => (float[n,3] y) { y = LayerNormalization(x, s) }`,
	} {
		t.Run(text, func(t *testing.T) {
			m := at(t, 18, text)
			e, err := edit.New(m.Clone(), facts.Options{Proven: true})
			if err != nil {
				t.Fatal(err)
			}
			n := e.Model.NodeByID(0)
			if _, err := e.Apply(n, Body); err != nil || !n.Removed() {
				t.Fatalf("the node stays: %v", err)
			}
			trials := edgeTrials(t, m, map[string]string{"x": "0 | 1000 1001 1003 | -inf | 2 -1 nan | 100 -100 0.5 | inf 1 2", "s": "1"})
			sameEverywhere(t, m, e.Model, trials)
		})
	}
}
