package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
)

const toConvert = `<ir_version: 9, opset_import: ["" : 20]>
	g (float[n,2] x) => (float[n,2] y) <float[2,2] w = {1, 2, 3, 4}, float[2] b = {1, 100000}> {
		m = MatMul(x, w)
		g = Gelu(m)
		s = Softmax(g)
		y = Div(s, b)
	}`

func readAll(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestConvertGoesRoundAllForms(t *testing.T) {
	original, dir := modelFile(t, toConvert), t.TempDir()
	from := original
	for _, step := range [][]string{
		{"same.onnx"}, {"a.json"}, {"b.textproto"}, {"c.onnxtxt"},
		{"d.onnx", "--external-data", "--threshold", "0", "--shard-size", "16"}, {"d.onnx", "--threshold", "1", "--alignment", "64KiB"}, {"e.onnx", "--inline"},
	} {
		to := filepath.Join(dir, step[0])
		run(append([]string{"convert", from, "-o", to}, step[1:]...)...).expect(t, 0, "Wrote "+to)
		from = to
	}
	if readAll(t, filepath.Join(dir, "same.onnx")) != readAll(t, original) {
		t.Error("the bytes have changed")
	}
	if got := modeltest.Text(t, modeltest.Open(t, from)); got != modeltest.Text(t, modeltest.Open(t, original)) {
		t.Errorf("the model has become\n%s", got)
	}
	if size := len(readAll(t, filepath.Join(dir, "d.onnx.data"))); size != 64<<10+8 {
		t.Errorf("the data file has %d bytes", size)
	}
}

func TestConvertedWeightsStayExternal(t *testing.T) {
	path := modelFile(t, `g (float[1024] x) => (float[1024] y) <float[1024] w = {1`+strings.Repeat(", 2", 1023)+`}> { y = Add(x, w) }`)
	run("convert", path, "-o", path, "--external-data").expect(t, 0)
	run("convert", path, "-o", path, "--fp16").expect(t, 0)
	if size := len(readAll(t, path+".data")); size != 2048 {
		t.Errorf("the data file has %d bytes", size)
	}
}

func TestConvertReports(t *testing.T) {
	path := modelFile(t, toConvert)
	run("convert", path, "--dry-run", "--opset", "13").expect(t, 0, "Opset 20 to 13, IR version 9 to 7", "expanded: 1 Gelu", "Dry run")
	run("convert", path, "--dry-run", "--fp16").expect(t, 0, "Converted 3 nodes and 1 tensor to float16", "1e+05", "would overflow")
	run("convert", path, "--dry-run", "--ir-version", "10").expect(t, 0, "IR version 9 to 10")

	run("convert", path, "--dry-run", "--opset", "21", "--fp16", "--keep-nodes", "#2").expect(t, 0, "as asked")

	noise := modelFile(t, `g (float[2] x) => (float[2] y) { y = RandomNormalLike(x) }`)
	run("convert", noise, "--dry-run", "--opset", "23").expect(t, 1, "RandomNormalLike", "choose opset 21")
	run("convert", noise, "--dry-run", "--opset", "23", "--any-runtime").expect(t, 0, "would not load", "RandomNormalLike")

	var result converted
	run("convert", path, "--dry-run", "--opset", "13", "--fp16", "--keep-nodes", "#2", "--format", "json").expect(t, 0).decode(t, &result)
	if kept := result.Precision.Kept; result.After.Opset != 13 || len(kept) != 2 || kept[0].Op != "Softmax" {
		t.Errorf("got %+v, keeping %+v", result, kept)
	}
}

func TestConvertRefuses(t *testing.T) {
	path, out := modelFile(t, toConvert), filepath.Join(t.TempDir(), "out.onnx")
	for _, c := range []struct {
		flags  string
		status int
		text   string
	}{
		{"--opset 8", statusNo, "it needs Erf, and Erf needs opset 9"},
		{"--opset 8 --format json", statusNo, `"blockers"`},
		{"--ir-version 8", statusNo, "opset 20 came with IR version 9"},
		{"--opset 0", statusFailed, "7 to 28"},
		{"--fp16 --bf16", statusFailed, "one of"},
		{"--keep-ops Div", statusFailed, "needs --fp16"},
		{"--fp16 --keep-ops Softmux", statusFailed, "Softmax"},
		{"--fp16 --keep-nodes #9", statusFailed, "#9"},
		{"--opset 11 --bf16", statusNo, "bfloat16 needs opset 13"},
		{"--inline --shard-size 1GB", statusFailed, "contradict"},
		{"--threshold many", statusFailed, "64KiB"},
	} {
		t.Run(c.flags, func(t *testing.T) {
			run(append([]string{"convert", path, "-o", out}, strings.Fields(c.flags)...)...).expect(t, c.status, c.text)
			if _, err := os.Stat(out); err == nil {
				t.Error("a file was written")
			}
		})
	}
}

func TestConvertVerifies(t *testing.T) {
	orttest.Runtime(t)
	run("convert", modelFile(t, toConvert), "--dry-run", "--opset", "11", "--fp16", "--verify").expect(t, 0, "Verified")
}
