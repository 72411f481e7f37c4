package cli

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestPatterns(t *testing.T) {
	model, err := os.ReadFile(modelFile(t, dynamicModel))
	if err != nil {
		t.Fatal(err)
	}
	root := t.TempDir()
	t.Chdir(root)
	for _, path := range []string{"a.onnx", "b.onnx", "._a.onnx", "C.ONNX", "a.onnx.data", "[v1]/ä 1.onnx", "[v1]/deep/d.onnx", "e.onnx/f.txt", ".venv/g.onnx"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, model, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	upper := map[string]string{"windows": "C.ONNX|"}[runtime.GOOS]
	for pattern, want := range map[string]string{
		"*.onnx":                       upper + "a.onnx|b.onnx",
		"?.onnx.*":                     "a.onnx.data",
		"[v1]/*.onnx":                  "[v1]/ä 1.onnx",
		"*/*/d.onnx":                   "[v1]/deep/d.onnx",
		"**/*.onnx":                    upper + "[v1]/deep/d.onnx|[v1]/ä 1.onnx|a.onnx|b.onnx",
		"._*":                          "._a.onnx",
		"*.none":                       "*.none",
		filepath.Join(root, "b*.onnx"): filepath.Join(root, "b.onnx"),
	} {
		if got := strings.Join(expandPatterns([]string{filepath.FromSlash(pattern)}), "|"); got != filepath.FromSlash(want) {
			t.Errorf("%s: got %s, want %s", pattern, got, want)
		}
	}
	run("compat", "--ep", "cpu", "*.onnx").expect(t, statusDone, "a.onnx on", "b.onnx on")
	run("check", "*.none", "b*", "--format", "json").expect(t, statusFailed, "no file matches *.none", `"not-found"`, `"b.onnx"`)
	run("simplify", "[v1]/**/*.onnx", "-o", "out.onnx").expect(t, statusFailed, "takes 1 model file, not 2")
}

func TestSaveJSONGoesWithEveryFormat(t *testing.T) {
	path, saved := modelFile(t, dynamicModel), filepath.Join(t.TempDir(), "result.json")
	for _, args := range [][]string{
		{"compat", "--ep", "qnn", path, "absent.onnx", path},
		{"compat", "--ep", "qnn", path, "--format", "markdown"},
		{"check", path, "--format", "sarif"},
		{"simplify", path, "--dry-run"},
	} {
		plain, both := run(args...), run(append(args, "--save-json", saved)...)
		got, err := os.ReadFile(saved)
		if want := run(append(args, "--format", "json")...).stdout; err != nil || string(got) != want || both != plain {
			t.Errorf("%v: printed %v, want %v; saved %s, %v, want %s", args, both, plain, got, err, want)
		}
	}
	run("compat", "--save-json", path).expect(t, statusFailed, "end the name in .json")
	before, _ := os.ReadFile(saved)
	run("compat", saved, "--save-json", saved).expect(t, statusFailed, "would replace")
	run("inspect", "--save-json", saved).expect(t, statusFailed, "needs 1 model file")
	if after, _ := os.ReadFile(saved); string(after) != string(before) {
		t.Error("a refused command line wrote the file")
	}
}
