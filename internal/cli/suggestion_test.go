package cli

import (
	"strings"
	"testing"
)

func TestTheSuggestedFitCanBePasted(t *testing.T) {
	path := modelFile(t, `g (float[n,k] x, float[m,2] z) => (float[n,2] y) <float[2,2] w = {1, 2, 3, 4}> { y = Gemm<alpha = 0.5>(x, w) }`)
	if printed := run("compat", path, "--ep", "qnn").stdout; strings.Contains(printed, "To try") {
		t.Errorf("a command without the sizes that it needs:\n%s", printed)
	}
	printed := run("compat", path, "--ep", "qnn", "--soc", "SM8650", "--dim", "m=1", "--shape", "x=3,2").expect(t, statusDone).stdout
	_, line, _ := strings.Cut(printed, "To try these remedies\n  onnxtool ")
	run(strings.Fields(strings.ReplaceAll(line, "'", ""))...).expect(t, statusDone, "SM8650", "whole now", ".qnn.onnx")
}
