package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

const windowsModel = `g (float[n,16,4] x) => (float[?,4,4] y) <int64[6] grid = {-1,2,2,2,2,4}, int64[3] tiles = {-1,4,4}> {
	r = Relu(x)  a = Reshape(r, grid)  b = Transpose<perm = [0,1,3,2,4,5]>(a)  y = Reshape(b, tiles) }`

const detectorModel = `g (float[1,6,4] boxes, float[1,1,6] logits) => (int64[?,3] kept) <int64[1] most = {4}> {
	scores = Sigmoid(logits)  kept = NonMaxSuppression(boxes, scores, most) }`

func TestFitReports(t *testing.T) {
	in, out := modelFile(t, windowsModel), filepath.Join(t.TempDir(), "out.onnx")
	run("fit", in, "--ep", "qnn", "--dry-run", "-o", out).expect(t, 0, "all on CPU now", "--dim n=N", "Dry run")
	if _, err := os.Stat(out); err == nil {
		t.Error("a dry run wrote the file")
	}
	run("fit", in, "--ep", "qnn", "-o", out, "--min-coverage", "100").expect(t, 1, "Gate missed", "Wrote")
	run("fit", in, "--ep", "qnn", "-o", out, "--min-coverage", "100", "--dim", "n=2").expect(t, 0, "whole now", "merge-axes")
	run("compat", out, "--ep", "qnn", "--min-coverage", "100").expect(t, 0)
	run("compat", in, "--ep", "qnn", "--dim", "n=2").expect(t, 0, "`onnxtool fit` to lower the rank", "This holds for the sizes given")

	var doc struct {
		Before, After struct {
			CPUNodes   int `json:"cpu_nodes"`
			Partitions *int
		}
		Remaining []any
	}
	run("fit", in, "--ep", "qnn", "--dry-run", "--dim", "n=2", "--format", "json").expect(t, 0).decode(t, &doc)
	if doc.Before.CPUNodes != 4 || doc.After.CPUNodes != 0 || *doc.After.Partitions != 1 || len(doc.Remaining) != 0 {
		t.Errorf("got %+v", doc)
	}
}

func TestFitRefusesBadFlags(t *testing.T) {
	in := modelFile(t, windowsModel)
	run("fit", "--list").expect(t, 0, "merge-axes")
	run("fit", in, "--ep", "qnn").expect(t, 2, "-o FILE")
	run("fit", in, "--dry-run", "--ep", "qnn,cpu").expect(t, 2, "one target")
	run("fit", in, "--dry-run", "--ep", "qnn", "--allow", "freez").expect(t, 2, "freeze")
	run("fit", in, "--dry-run", "--ep", "qnn", "--cap", "r").expect(t, 2, "--cap frames=256")
	run("fit", in, "--dry-run", "--ep", "qnn", "--cap", "r=4").expect(t, 2, "interface")
	run("fit", in, "--dry-run", "--ep", "qnn", "--dim", "m=4").expect(t, 2, `"m"`)
}

func TestFitCutsATail(t *testing.T) {
	in, folder := modelFile(t, detectorModel), t.TempDir()
	out := filepath.Join(folder, "out.onnx")
	run("fit", in, "--ep", "qnn", "--dry-run").expect(t, 0, "--allow interface: whole, with a second model")
	run("fit", in, "--ep", "qnn", "-o", out, "--allow", "interface").expect(t, 0, "out.2.onnx")
	head, tail := modeltest.Open(t, out), modeltest.Open(t, filepath.Join(folder, "out.2.onnx"))
	if modeltest.Ops(head) != "Sigmoid" || len(head.Graph().Inputs()) != 1 || modeltest.Ops(tail) != "NonMaxSuppression" {
		t.Errorf("got %s and %s", modeltest.Text(t, head), modeltest.Text(t, tail))
	}
}

func TestFitPrintsTheCommandForAChain(t *testing.T) {
	in, out := filepath.Join(testenv.Root(t), "fit", "testdata", "two-stage.onnxtxt"), filepath.Join(t.TempDir(), "out.onnx")
	run("fit", in, "--ep", "qnn", "-o", out).expect(t, 0, "pad-rows", "Run next", " --allow interface\n", "100% of the MACs on qnn, whole, in 4 models")
	run("fit", in, "--ep", "qnn", "-o", out, "--allow", "interface", "--max-partitions", "1").expect(t, 0, "as a chain of 4 models", "out.3.onnx", "out.4.onnx")

	shorter := run("fit", modelFile(t, detectorModel), "--ep", "qnn", "-o", out, "--allow", "interface").expect(t, 0, "not part of this result")
	if strings.Contains(shorter.stderr, "out.2.onnx") || !strings.Contains(shorter.stderr, "out.3.onnx") || !strings.Contains(shorter.stderr, "out.4.onnx") {
		t.Errorf("after a chain of two: %s", shorter.stderr)
	}
	modeltest.Open(t, strings.TrimSuffix(out, "onnx")+"4.onnx")
}

func TestFitExplainsALoop(t *testing.T) {
	model := modelFile(t, `g (float[1,2] x, int64 n) => (float[1,2] y) <bool yes = {1}, float[2,2] w = {1, 2, 3, 4}> {
		y = Loop<body = b (int64 i, bool c, float[1,2] h) => (bool more, float[1,2] next) { more = Identity(c)  next = MatMul(h, w) }>(n, yes, x) }`)
	run("fit", model, "--ep", "qnn", "--dry-run").expect(t, 0, "Tried unroll-loop, unroll-past-exit: ")
	run("fit", model, "--ep", "coreml", "--dry-run", "--allow", "interface").expect(t, 0, "What remains in model 2", "does not implement Less")
}

func TestFitVerifies(t *testing.T) {
	orttest.Runtime(t, "qnn")
	out := filepath.Join(t.TempDir(), "out.onnx")
	doubles := modelFile(t, `g (double[64] x) => (double[64] y) { y = Exp(x) }`)
	run("fit", modelFile(t, detectorModel), "--ep", "qnn", "-o", out, "--allow", "interface", "--verify").expect(t, 0, "as predicted", "identical results")
	out += ".other.onnx"
	run("fit", doubles, "--ep", "qnn", "-o", out, "--allow", "approximate", "--verify", "--rtol", "0", "--atol", "0").expect(t, 1, "the rule at fault is double-to-float")
	if _, err := os.Stat(out); err == nil {
		t.Error("a failed verification wrote the file")
	}
}
