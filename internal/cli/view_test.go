package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

const viewedModel = `g (float[1,8] x) => (float[1,8] y) { a = Relu(x)  b = Erf(a)  ["last"] y = Add(a, b) }`

func expectInFile(t *testing.T, path string, texts ...string) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range texts {
		if !strings.Contains(string(data), text) {
			t.Errorf("no %q in %s", text, filepath.Base(path))
		}
	}
}

func TestViewWritesWhatTheExtensionSays(t *testing.T) {
	model := modelFile(t, viewedModel)
	for _, test := range []struct {
		file  string
		flags []string
		want  []string
	}{
		{"m.html", []string{"--ep", "qnn,cpu"}, []string{"<!doctype html>", `"name":"qnn:npu`, `"name":"cpu:cpu"`, `"section":"Causes"`}},
		{"m.SVG", []string{"--ep", "qnn"}, []string{"<svg ", `class="box node cpu"`, "On CPU"}},
		{"m.dot", []string{"--around", "last", "--hops", "0"}, []string{"digraph", `label="Add"`, `label="… b"`}},
	} {
		path := filepath.Join(t.TempDir(), test.file)
		run(append([]string{"view", model, "-o", path}, test.flags...)...).expect(t, statusDone, "Wrote "+path)
		expectInFile(t, path, test.want...)
	}
}

func TestViewRefusesWhatItCannotDo(t *testing.T) {
	model, dir := modelFile(t, viewedModel), t.TempDir()
	page := filepath.Join(dir, "m.html")
	for want, flags := range map[string][]string{
		".html, .svg or .dot": {"-o", model},
		"--around: ":          {"-o", page, "--around", "nothing"},
		"goes with --around":  {"-o", page, "--hops", "2"},
		"--expand goes with":  {"-o", page, "--expand"},
	} {
		run(append([]string{"view", model}, flags...)...).expect(t, statusFailed, want)
	}
	run("view", model, "--ep", "cpu", "-o", page, "--dry-run").expect(t, statusDone, "Dry run")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("wrote %v", left)
	}
}

func TestViewWithNoBrowserSaysWhereThePageIs(t *testing.T) {
	model, dir := modelFile(t, viewedModel), t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv(browserVariable, filepath.Join(dir, "no-browser"))
	var document struct{ Output written }
	run("view", model, "--ep", "cpu", "--format", "json").expect(t, statusDone, "no browser opened").decode(t, &document)
	expectInFile(t, document.Output.Path, "<!doctype html>")
}

func TestDiffDrawsBothModels(t *testing.T) {
	first := modelFile(t, `g (float[8] x) => (float[8] y) { a = Elu(x)  y = Neg(a) }`)
	second := modelFile(t, `g (float[8] x) => (float[8] y) { a = Elu<alpha = 2.0>(x)  b = Exp(a)  y = Neg(b) }`)
	page := filepath.Join(t.TempDir(), "changes.html")
	run("diff", first, second, "-o", page).expect(t, statusNo, "2 changes", "Wrote "+page)
	expectInFile(t, page, `"name":"Before"`, `"name":"After"`, `"text":"added"`, `"text":"changed"`)
	run("diff", first, second, "-o", first).expect(t, statusFailed, ".html")
}

func BenchmarkViewPiper(b *testing.B) {
	model, page := filepath.Join(testenv.Hydrated(b), "piper-ljspeech.onnx"), filepath.Join(b.TempDir(), "piper.html")
	for b.Loop() {
		if o := run("view", "--ep", "qnn", model, "-o", page); o.status != statusDone {
			b.Fatal(o.stderr)
		}
	}
}
