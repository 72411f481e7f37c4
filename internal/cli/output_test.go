package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACompiledGraphGoesWithItsModel(t *testing.T) {
	withContext := func(name string) string {
		model := filepath.Join(t.TempDir(), "model.onnxtxt")
		text := `<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
			g (float[1] x) => (float[1] y) { y = com.microsoft.EPContext<embed_mode = 0, ep_cache_context = "` + name + `">(x) }`
		part := filepath.Join(filepath.Dir(model), filepath.Base(name))
		if err := errors.Join(os.WriteFile(model, []byte(text), 0o666), os.WriteFile(part, []byte(model), 0o666)); err != nil {
			t.Fatal(err)
		}
		return model
	}
	model, folder := withContext("qnn.bin"), t.TempDir()
	out := filepath.Join(folder, "out.onnx")
	for _, to := range []string{out, out, model} {
		if o := run("simplify", model, "-o", to).expect(t, statusDone); o.stderr != "" {
			t.Errorf("writing %s: %s", to, o.stderr)
		}
	}
	other := filepath.Join(folder, "other.onnx")
	run("simplify", withContext("qnn.bin"), "-o", other).expect(t, statusDone, "other.onnx-context-1.bin")
	run("simplify", withContext("../up.bin"), "-o", out).expect(t, statusFailed, "not a plain path")
	files, _ := os.ReadDir(folder)
	if copied, _ := os.ReadFile(filepath.Join(folder, "qnn.bin")); string(copied) != model || len(files) != 4 {
		t.Errorf("got %q, among %v", copied, files)
	}

	run("inspect", out).expect(t, statusDone, fmt.Sprintf("%d B in qnn.bin", len(model)))
	if err := os.Remove(filepath.Join(folder, "qnn.bin")); err != nil {
		t.Fatal(err)
	}
	run("inspect", out).expect(t, statusDone, "qnn.bin (cannot be read)")
	run("check", out).expect(t, statusNo, "data-missing", "qnn.bin")
}

func TestSplitWritesBothHalvesOrNeither(t *testing.T) {
	model, folder := modelFile(t, `g (float[1] x) => (float[1] y) { h = Sin(x) y = Cos(h) }`), t.TempDir()
	if err := os.Mkdir(filepath.Join(folder, "half.2.onnx"), 0o777); err != nil {
		t.Fatal(err)
	}
	run("extract", model, "--split-at", "h", "-o", filepath.Join(folder, "half.onnx")).expect(t, statusFailed, "half.2.onnx")
	if files, _ := os.ReadDir(folder); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
}

func TestSimplifyDropsTypesOfValuesThatDoNotExist(t *testing.T) {
	model := modelFile(t, `g (float[1] x) => (float[1] y) <float[1] ghost, float[1] real> { real = Sin(x) y = Cos(real) }`)
	run("simplify", model, "-o", model).expect(t, statusDone)
	if data, _ := os.ReadFile(model); strings.Contains(string(data), "ghost") || strings.Count(string(data), "real") != 3 {
		t.Errorf("got %q", data)
	}
}
