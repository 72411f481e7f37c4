package fit_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
)

func TestWhatWebNNFailsOnIsMended(t *testing.T) {
	for _, text := range []string{
		`g (bool c, float[2] x) => (float[2] y) <float[2] w = {1,2}> {
			y = If<then_branch = t () => (float[2] a) { a = Add(x, w) }, else_branch = e () => (float[2] b) { b = Mul(x, w) }>(c) }`,
		`g (int32[4] x) => (float[4] y) <float[1] s = {0.5}, int32 z = {0}> { y = DequantizeLinear(x, s, z) }`,
		`g (int8[4] x) => (float[4] y) <float s = {0.5}> { y = DequantizeLinear(x, s) }`,
	} {
		m := modeltest.Parse(t, text)
		r, err := fit.Run(t.Context(), m, epcompat.Target{EP: "webnn"}, fit.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if r.Before.Loads != epcompat.No || r.Before.Causes[0].Advice.Rule == "" || r.After.Loads != epcompat.Yes || r.After.Partitions == 0 {
			t.Errorf("%s: the causes were %+v, and are %+v", text, r.Before.Causes, r.After.Causes)
		}
		t.Run("values", func(t *testing.T) { ruletest.SameOnExtremes(t, m, r.Model, ruletest.ExtremesOf(nil)) })
	}
}
