package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/transform"
)

const layered = `g (float[1,2] x, float[2] bias) => (float[1,2] y) <float[2] w = {1, 2}, int64[2] to = {1, 2}> {
	a = Mul(x, w)  b = Relu(a)  c = Add(b, bias)  y = Reshape(c, to) }`

func TestDiff(t *testing.T) {
	a, b := modelFile(t, layered), modelFile(t, strings.NewReplacer("Relu", "Tanh", "w = {1, 2}", "w = {1, 3}").Replace(layered))
	run("diff", a, a).expect(t, 0, "equal")
	run("diff", a, b).expect(t, 1, "2 changes", "Relu becomes Tanh")
	var doc struct {
		Equal   bool
		Changes []struct {
			NodesB   []string `json:"nodes_b"`
			Distance struct {
				MaxError float64 `json:"max_error"`
			}
		}
	}
	run("diff", a, b, "--format", "json").expect(t, 1).decode(t, &doc)
	if doc.Equal || len(doc.Changes) != 2 || doc.Changes[0].Distance.MaxError != 1 || doc.Changes[1].NodesB[0] != "#1" {
		t.Errorf("got %+v", doc)
	}
	run("diff", a, a+".lost").expect(t, 2, ".lost")
	run("diff", a, b, "--ep", "cpu").expect(t, 2, "add --run")
}

func TestDiffRuns(t *testing.T) {
	orttest.Runtime(t)
	a := modelFile(t, layered)
	renamed := strings.NewReplacer("b = Relu", "other = Tanh", "(b,", "(other,").Replace(layered)
	run("diff", a, modelFile(t, renamed), "--run").expect(t, 1, "100%  b      Relu", "cosine")
	run("diff", a, modelFile(t, strings.Replace(layered, "(b, bias)", "(bias, b)", 1)), "--run", "--ep", "cpu").expect(t, 0, "1 change", "identical")
}

func TestExtractAndMerge(t *testing.T) {
	in, dir := modelFile(t, layered), t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	run("extract", in, "-o", at("part.onnx"), "--inputs", "a", "--outputs", "b", "--type", "a=float32[n,2]", "--type", "b=float32[n,2]").expect(t, 0, "1 node", "float32[n,2]")
	run("extract", in, "-o", at("part.onnx"), "--inputs", "a", "--format", "json").expect(t, 2, "missing-inputs", `"bias"`)
	run("extract", in, "-o", at("part.onnx")).expect(t, 2, "say where")
	run("extract", in, "-o", at("half.onnx"), "--split-at", "b").expect(t, 0, "half.1.onnx", "half.2.onnx")
	run("merge", at("half.1.onnx"), at("half.2.onnx"), "-o", at("whole.onnx")).expect(t, 0, `Joined "b" to "b"`)
	run("diff", in, at("whole.onnx"), "--names").expect(t, 0)
	run("merge", in, in, "--dry-run", "--join", "y=x", "--format", "json").expect(t, 0, `"shared_inputs":["bias"]`)
	run("merge", in, in, "--dry-run", "--join", "y=bias").expect(t, 2, "float32[2]")
}

func TestEdit(t *testing.T) {
	in, dir := modelFile(t, layered), t.TempDir()
	out, weight := filepath.Join(dir, "out.onnx"), filepath.Join(dir, "w.npy")
	run("edit", in, "--export-weight", "w="+weight, "--dry-run").expect(t, 0)
	if _, err := os.Stat(weight); err == nil {
		t.Error("a dry run wrote the file")
	}
	run("edit", in, "--export-weight", "w="+weight).expect(t, 0, "float32[2]")
	run("edit", in, "-o", out, "--import-weight", "bias="+weight, "--drop-input", "bias", "--rename", "x=image", "--dynamic", "image:0=n", "--dim", "n=8",
		"--add-output", "a", "--set-metadata", "k=a=b", "--name-nodes", "--store-shapes").expect(t, 0, "1 Reshape", "image  float32[8,2]", "y      float32[8,2]")
	run("diff", in, out).expect(t, 1, `"k": added: "a=b"`)
	run("edit", out, "-o", out, "--drop-metadata", "k", "--strip-shapes", "--strip-weights", "--format", "json").expect(t, 0, `"edits":["dropped`)
	run("edit", in, "-o", out, "--dynamic", "x:1=n").expect(t, 1, "only at the old size", "Mul", "Wrote")
	run("edit", in, "-o", out, "--add-input", "a", "--type", "a=int64[1,2]").expect(t, 1, "nothing was written")
	run("edit", in, "--rename", "x=z").expect(t, 2, "-o FILE")
	run("edit", in, "-o", out).expect(t, 2, "say what")
	run("edit", in, "-o", out, "--dynamic", "batch=1").expect(t, 2, "--dynamic batch")
}

func TestSurgeryIsVerifiedUnderNewNames(t *testing.T) {
	orttest.Runtime(t)
	first := modelFile(t, `g (float[n,2] x) => (float[n,2] y, float[n,2] r) { r = Relu(x)  y = Add(r, x) }`)
	for _, args := range [][]string{
		{"edit", first, "--rename", "y=t", "--rename", "r=y", "--rename", "t=r"},
		{"edit", first, "--drop-output", "y", "--rename", "r=out", "--rename", "x=r"},
		{"merge", first, first, "--join", "y=x"},
		{"merge", first, first, "--join", "r=x", "--keep-outputs"},
		{"merge", first, modelFile(t, `g (float[5,2] a, float[5,2] b, float[2] r) => (float[5,2] x) { y = Mul(a, b)  x = Sub(y, r) }`), "--join", "y=a", "--join", "y=b"},
		{"merge", first, modelFile(t, `g (float[m,2] y) => (float[m,2] y) { }`), "--keep-outputs"},
	} {
		run(append(args, "--dry-run", "--verify")...).expect(t, 0, "identical results")
	}
	noisy := modelFile(t, `g (float[4] x) => (float[4] y) { [draw] a = RandomUniformLike(x)  y = Add(x, a) }`)
	run("merge", noisy, noisy, "--dry-run", "--verify").expect(t, 0, "1 random output not compared")
}

func TestVerifyMergedNoticesAWrongJoin(t *testing.T) {
	orttest.Runtime(t)
	part := modeltest.Parse(t, `g (float[4] x) => (float[4] y, float[4] r) { r = Relu(x)  y = Neg(x) }`)
	whole, report, err := transform.Merge(part, part, transform.MergeOptions{Joins: []transform.Join{{Output: "y", Input: "x"}}})
	if err != nil {
		t.Fatal(err)
	}
	report.Joins, report.Junctions["r"] = []transform.Join{{Output: "r", Input: "x"}}, "r"
	a := &app{status: &statusLine{}, log: console.NewPrinter(io.Discard)}
	if _, err := a.verify(&verifyFlags{enabled: true}, func() (live.Change, error) { return live.Merged(part, part, whole, report), nil }); classify(err).code != "verification-failed" {
		t.Errorf("got %v", err)
	}
}

func TestWhatCannotBeVerifiedIsNoMismatch(t *testing.T) {
	run("edit", modelFile(t, layered), "--dry-run", "--verify", "--dynamic", "x:0=n", "--dim", "n=8").expect(t, 2, "no data suits both")
	branching := modelFile(t, `g (float[2] x, bool c) => (float[2] y) {
		y = If(c) <then_branch = t () => (float[2] u) { u = Neg(x) }, else_branch = e () => (float[2] v) { v = Abs(x) }> }`)
	run("extract", branching, "--dry-run", "--verify", "--outputs", "u").expect(t, 2, "lies in a subgraph")
}
