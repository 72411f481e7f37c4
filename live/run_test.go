package live_test

import (
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func TestRun(t *testing.T) {
	r, x := open(t), map[string]*tensorvalue.Value{"x": tensorvalue.Vector[float32](1, -2)}
	outputs, err := r.Run(t.Context(), modeltest.Parse(t, `g (float[n] x) => (float[n] y) { y = Neg(x) }`), x, live.RunOptions{})
	if err != nil || !outputs["y"].Equal(tensorvalue.Vector[float32](-1, 2)) {
		t.Errorf("got %v, %v", outputs, err)
	}
	for text, want := range map[string]string{
		`g (float[3] x) => (float[3] y) { y = Neg(x) }`:                    "does not run",
		`g (float[2] x) => (float[2] y) { y = Nonsense(x) }`:               "does not load",
		`g (float[2] x) => (seq(float[2]) y) { y = SequenceConstruct(x) }`: "no tensor",
	} {
		if _, err := r.Run(t.Context(), modeltest.Parse(t, text), x, live.RunOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
