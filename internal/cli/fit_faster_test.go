package cli

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/orttest"
)

func TestFitFaster(t *testing.T) {
	model := modelFile(t, `g (float[1,128,128] x) => (float[1,128,128] y) <float low = {0.5}> { y = Max(x, low) }`)
	run("compat", model, "--ep", "qnn").expect(t, statusDone, "Cliffs", "[one-bound]", "fit --faster")
	faster := []string{"fit", model, "--faster", "--dry-run", "--ep"}
	run(append(faster, "coreml")...).expect(t, statusFailed, "only qnn:npu")
	run(append(faster, "qnn", "--no-compile")...).expect(t, statusDone, "bound-as-clip", "a prediction")
	orttest.Runtime(t, "qnn")
	run(append(faster, "qnn", "--verify")...).expect(t, statusDone, "times as fast", "own estimate for QCS9100", "Verified")
}
