package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/model/npy"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// folderOfX writes a sample of the input x for each list of numbers.
func folderOfX(t *testing.T, samples ...[]float64) string {
	t.Helper()
	folder := t.TempDir()
	for i, numbers := range samples {
		if err := npy.WriteFile(filepath.Join(folder, fmt.Sprintf("s%d.npz", i)), []npy.Array{{Name: "x", Value: tensorvalue.Vector(numbers...)}}); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestDiffOnSamples(t *testing.T) {
	orttest.Runtime(t)
	const head = `g (float[n] x) => (float[n] y, float[n] z) `
	a := modelFile(t, head+`{ y = Identity(x) z = Neg(x) }`)
	b := modelFile(t, head+`{ h = Cast<to = 10>(x) y = Cast<to = 1>(h) z = Abs(x) }`)
	samples := folderOfX(t, []float64{1, 2}, []float64{0.1, 2, 2.0001})
	diff := func(more ...string) outcome {
		return run(append([]string{"diff", a, b, "--run", "--feed", samples}, more...)...)
	}

	all := diff()
	all.expect(t, 1, "2 samples", "SQNR", "top-1", "s1.npz (", "is below 30")
	if strings.Index(all.stdout, "SQNR") > strings.Index(all.stdout, "changes") {
		t.Errorf("the changes come first:\n%s", all.stdout)
	}
	diff("--outputs", "y").expect(t, 0, "50.0%")
	diff("--outputs", "y", "--min-top1", "50%", "--min-sqnr", "60", "--min-cosine", "0.9999", "--format", "json").expect(t, 0, `"top1":0.5`, `"worst_sample"`, `"samples":2`)
	diff("--outputs", "y", "--min-top1", "0.9").expect(t, 1, "below 90%")
	diff("--outputs", "y", "--min-sqnr", "120dB").expect(t, 1, "below 120")
	diff("--outputs", "w").expect(t, 2, `unknown output "w"`)
	diff("--min-cosine", "99").expect(t, 2, "from -1 to 1")
	run("diff", a, b, "--min-sqnr", "30").expect(t, 2, "add --run")
	run("diff", a, "--run").expect(t, 2, "--ep")
	run("simplify", a, "--dim", "n=2", "--dry-run", "--verify", "--feed", samples).expect(t, 2, "s1.npz", "float32[2]")
}

func TestRunningOnTheProvider(t *testing.T) {
	orttest.Runtime(t, "qnn")
	square := modelFile(t, `g (float[2] x) => (float[2] y) { y = Mul(x, x) }`)
	small, large := folderOfX(t, []float64{1.1, 2}, []float64{3, 4}), folderOfX(t, []float64{1, 2}, []float64{3, 4000})
	run("diff", square, "--ep", "qnn", "--feed", small).expect(t, 0, "qnn:npu", "dB")
	run("diff", square, "--run", "--ep", "qnn", "--feed", large).expect(t, 1, "s1.npz")

	fit := func(more ...string) outcome {
		return run(append([]string{"fit", square, "--ep", "qnn", "--dry-run", "--verify"}, more...)...)
	}
	fit("--feed", small).expect(t, 0, "Verified on qnn:npu", "with 2 samples")
	fit("--feed", large).expect(t, 1, "verification failed: on qnn:npu", "s1.npz", "nothing was written")
	fit("--min-sqnr", "120").expect(t, 1, "below 120", "--feed")
	fit("--no-compile", "--min-sqnr", "120").expect(t, 2, "without --no-compile")
}
