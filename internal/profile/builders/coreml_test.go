package builders_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// The provider declares each output of a partition to Core ML, and fails on one that has no shape.
func TestCoreMLNeedsTheRankOfOutputs(t *testing.T) {
	for text, want := range map[string]epcompat.Verdict{
		`g (float[1,1,T] x) => (y) { r = Relu(x)  s = Squeeze(r)  y = Sigmoid(s) }`:                       epcompat.WillNotLoad,
		`g (float[1,1,T] x) => (y) { r = Relu(x)  y = Squeeze(r) }`:                                       epcompat.WillNotLoad,
		`g (float[1,1,T] x) => (y) <int64[1] a = {0}> { r = Relu(x)  s = Squeeze(r, a)  y = Sigmoid(s) }`: epcompat.Whole,
		`g (float[1,1,4] x) => (y) { r = Relu(x)  s = Squeeze(r)  y = Sigmoid(s) }`:                       epcompat.Whole,
	} {
		for _, format := range []string{"NeuralNetwork", "MLProgram"} {
			target := epcompat.Target{EP: "coreml", Options: map[string]string{"ModelFormat": format}}
			r, err := epcompat.Analyze(modeltest.Parse(t, text), target, epcompat.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if r.Verdict() != want {
				t.Errorf("%s as %s: %s, for %+v", text, format, r.Verdict(), r.Causes)
			}
		}
	}
}
