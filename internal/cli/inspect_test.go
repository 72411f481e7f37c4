package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

const inspected = `g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 4}> {
	["/fc/Gemm"] h = Gemm <transB = 1> (x, w, "")
	y = Relu(h)
}`

func TestInspectText(t *testing.T) {
	path := modelFile(t, inspected)
	var got strings.Builder
	for _, flags := range [][]string{{"--nodes", "--cost"}, {"--dim", "N=3"}, {"--node", "#0"}, {"--tensor", "w"}, {"--node", "/fc/Gemm", "--attr", "transB"}} {
		out := run(append([]string{"inspect", path}, flags...)...).expect(t, statusDone).stdout
		got.WriteString("$ inspect " + strings.Join(flags, " ") + "\n" + strings.ReplaceAll(out, path, "model.onnx") + "\n")
	}
	modeltest.Golden(t, "testdata/inspect.golden", got.String())
}

func TestInspectJSON(t *testing.T) {
	path := modelFile(t, inspected)
	run("inspect", path, "--nodes", "--shape", "x=3,2", "--format", "json").expect(t, statusDone,
		`"schema_version":1`, `"ir_version":10`, `"node_count":2`, `"parameters":4`, `"macs":12,"peak`,
		`"id":"#1","name":"","op_type":"Relu","domain":""`, `"outputs":[{"name":"h","type":"float32","shape":[3,2]}]`)
	run("inspect", path, "--tensor", "w", "--format", "json").expect(t, statusDone, `"type":"float32","shape":[2,2],"values":[1,2,3,4]`)
}

func TestInspectLongTensor(t *testing.T) {
	path := modelFile(t, `g () => () <float[100] w = {nan, 0`+strings.Repeat(", 2", 98)+`}> {}`)
	run("inspect", path, "--tensor", "w").expect(t, statusDone, "0 to 2", "1 NaN", "1 (1.0%)", "--format json")
}

func TestInspectMistakes(t *testing.T) {
	path := modelFile(t, inspected)
	for want, flags := range map[string][]string{
		"--attr needs the node": {"--attr", "transB"},
		"nowhere":               {"--node", "nowhere"},
		"has no attribute":      {"--node", "#1", "--attr", "alpha"},
		"has no tensor":         {"--tensor", "v"},
		"batch":                 {"--dim", "batch=1"},
	} {
		run(append([]string{"inspect", path}, flags...)...).expect(t, statusFailed, want)
	}
}

func TestInspectGoesOnAfterAFileThatIsNoModel(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.onnx")
	if err := os.WriteFile(page, []byte("<!DOCTYPE html><html>"), 0o600); err != nil {
		t.Fatal(err)
	}
	got := run("inspect", page, modelFile(t, inspected), "--format", "json").expect(t, statusFailed, "HTML", `"node_count":2`)
	if lines := strings.Count(got.stdout, "\n"); lines != 2 {
		t.Errorf("%d documents, want 2", lines)
	}
}

func TestInspectEscapesNames(t *testing.T) {
	path := modelFile(t, strings.ReplaceAll(`<ir_version: 10, opset_import: ["": 21, "!": 1], producer_name: "!", doc_string: "!", metadata_props: ["!": "!"]>
		"!" (float["!"] "!") => ("!y") <string "!s" = {"!"}> { ["!"] "!y" = "!"."!" <"!" = "!"> ("!", "!s") }`, "!", "\x1b[2J"))
	for _, flags := range [][]string{{"--nodes"}, {"--node", "#0"}, {"--tensor", "\x1b[2Js"}} {
		if got := run(append([]string{"inspect", path}, flags...)...).expect(t, statusDone, `\x1b`); strings.Contains(got.stdout, "\x1b") {
			t.Errorf("%q writes an escape code: %q", flags, got.stdout)
		}
	}
}

func TestInspectWarnsOfSizesThatTheModelDoesNotTake(t *testing.T) {
	path := modelFile(t, `g (float[N] x, float[2] b) => (y) { y = Add(x, b) }`)
	run("inspect", path, "--dim", "N=3").expect(t, statusDone, "warning:", "Add node #0")
}
