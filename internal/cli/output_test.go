package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACompiledGraphGoesWithItsModel(t *testing.T) {
	withContext := func(name string) string {
		model := modelFile(t, `g (float[1] x) => (float[1] y) { y = com.microsoft.EPContext<embed_mode = 0, ep_cache_context = "`+name+`">(x) }`)
		if err := os.WriteFile(filepath.Join(filepath.Dir(model), filepath.Base(name)), []byte(model), 0o666); err != nil {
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
	run("simplify", withContext("qnn.bin"), "-o", out).expect(t, statusDone, "in the way")
	run("simplify", withContext(".profile"), "-o", out).expect(t, statusDone, "hidden")
	run("simplify", withContext("../up.bin"), "-o", out).expect(t, statusDone, "not beside the model")
	files, _ := os.ReadDir(folder)
	if copied, _ := os.ReadFile(filepath.Join(folder, "qnn.bin")); string(copied) != model || len(files) != 2 {
		t.Errorf("got %q, among %v", copied, files)
	}
}

func TestSimplifyDropsTypesOfValuesThatDoNotExist(t *testing.T) {
	model := modelFile(t, `g (float[1] x) => (float[1] y) <float[1] ghost, float[1] real> { real = Sin(x) y = Cos(real) }`)
	run("simplify", model, "-o", model).expect(t, statusDone)
	if data, _ := os.ReadFile(model); strings.Contains(string(data), "ghost") || strings.Count(string(data), "real") != 3 {
		t.Errorf("got %q", data)
	}
}
