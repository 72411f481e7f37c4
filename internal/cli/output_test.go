package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSavingWarnsOfACompiledGraphLeftBehind(t *testing.T) {
	model := modelFile(t, `g (float[1] x) => (float[1] y) { y = com.microsoft.EPContext<embed_mode = 0, ep_cache_context = "qnn.bin">(x) }`)
	if err := os.WriteFile(filepath.Join(filepath.Dir(model), "qnn.bin"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	run("simplify", model, "-o", filepath.Join(t.TempDir(), "out.onnx")).expect(t, statusDone, `"qnn.bin"`, "beside the result")
	if o := run("simplify", model, "-o", model).expect(t, statusDone); strings.Contains(o.stderr, "qnn.bin") {
		t.Errorf("warns although the file is there: %s", o.stderr)
	}
}

func TestSimplifyDropsTypesOfValuesThatDoNotExist(t *testing.T) {
	model := modelFile(t, `g (float[1] x) => (float[1] y) <float[1] ghost, float[1] real> { real = Sin(x) y = Cos(real) }`)
	run("simplify", model, "-o", model).expect(t, statusDone)
	if data, _ := os.ReadFile(model); strings.Contains(string(data), "ghost") || strings.Count(string(data), "real") != 3 {
		t.Errorf("got %q", data)
	}
}
