package cli

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestSizesAtWhichTheModelCannotRunAreRefused(t *testing.T) {
	for name, model := range map[string]string{
		"broadcast":   `g (float[n] x, float[4] z) => (float[?] y) { y = Add(x, z) }`,
		"reshape":     `g (float[n] x) => (float[2,2] y) <int64[2] s = {2, 2}> { y = Reshape(x, s) }`,
		"kernel":      `g (float[1,1,n] x, float[1,1,4] w) => (float[1,1,?] y) { y = Conv(x, w) }`,
		"split":       `g (float[n] x) => (float[?] y, float[?] z) <int64[2] s = {2, 2}> { y, z = Split(x, s) }`,
		"index":       `g (float[n] x) => (float y) <int64 i = {3}> { y = Gather(x, i) }`,
		"top":         `g (float[n] x) => (float[4] y, int64[4] z) <int64[1] k = {4}> { y, z = TopK(x, k) }`,
		"folded away": `g (float[n] x, float[4] z) => (int64[1] y) { s = Add(x, z)  y = Shape(s) }`,
	} {
		t.Run(name, func(t *testing.T) {
			in, out := modelFile(t, model), filepath.Join(t.TempDir(), "out.onnx")
			for _, command := range [][]string{{"simplify"}, {"edit"}, {"fit", "--ep", "cpu"}} {
				run(slices.Concat(command, []string{in, "-o", out, "--dim", "n=3"})...).expect(t, statusNo, "cannot run with these sizes")
				if _, err := os.Stat(out); err == nil {
					t.Fatalf("%s wrote the model", command[0])
				}
				run(slices.Concat(command, []string{in, "--dry-run", "--dim", "n=4"})...).expect(t, statusDone)
			}
		})
	}
}

func TestFlagsWithoutEffectAreRefused(t *testing.T) {
	path := modelFile(t, `g (float[n] x) => (float[n] y) <float[1] w = {1}> { h = Add(x, w)  y = Neg(h) }`)
	run("extract", path, "--dry-run", "--outputs", "h", "--type", "x=float32[7]").expect(t, statusFailed, "list it among the inputs")
	run("extract", path, "--dry-run", "--split-at", "h", "--type", "x=float32[7]").expect(t, statusFailed, `"x"`)
	run("extract", path, "--dry-run", "--inputs", "h", "--type", "w=float32[1]").expect(t, statusFailed, `"w"`)
	run("extract", path, "--dry-run", "--inputs", "x", "--outputs", "h", "--type", "x=float32[7]").expect(t, statusDone, "float32[7]")
	run("extract", path, "--dry-run", "--outputs", "h", "--type", "h=float32[n]", "--type", "h=float32[m]").expect(t, statusFailed, "already")
	run("simplify", path, "--dry-run", "--dim", "n=1", "--dim", "n=2").expect(t, statusFailed, "already")
	run("simplify", path, "--dry-run", "--shape", "x=1", "--shape", "x=2").expect(t, statusFailed, "already")
	run("edit", path, "--export-weight", "w="+path+".npy", "--verify").expect(t, statusFailed, "nothing to compare")
}
