package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/orttest"
)

func TestReduce(t *testing.T) {
	orttest.Runtime(t, "qnn")
	model := modelFile(t, `g (float[8] x) => (float[8] y) <float up = {1000}, float down = {0.001}> {
		a = Abs(x)  b = Mul(a, up)  c = Mul(b, b)  d = Mul(c, down)  y = Neg(d) }`)
	folder := t.TempDir()
	out, own := filepath.Join(folder, "small.onnx"), filepath.Join(folder, "small.npz")
	if err := os.WriteFile(own, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	run("reduce", model, "--ep", "qnn", "-o", out).expect(t, statusDone, "Wrong values", "from 5 nodes to 1", "none of yours", "small.1.npz")
	var document struct {
		Inputs    string
		Reproduce []string
	}
	run("reduce", model, "--ep", "qnn", "-o", out, "--format", "json").expect(t, statusDone).decode(t, &document)
	if kept, _ := os.ReadFile(own); string(kept) != "mine" || filepath.Base(document.Inputs) != "small.1.npz" {
		t.Errorf("the user's file holds %q, and the inputs are in %s", kept, document.Inputs)
	}
	run(document.Reproduce[1:]...).expect(t, statusNo, "SQNR")
	run("reduce", model, "--ep", "qnn", "-o", model).expect(t, statusFailed, "would replace")
	run("reduce", model, "--ep", "qnn", "-o", filepath.Join(folder, "none", "small.onnx")).expect(t, statusFailed, "create its folder")
}

func TestReduceWithoutAFault(t *testing.T) {
	orttest.Runtime(t, "qnn")
	out := filepath.Join(t.TempDir(), "small.onnx")
	run("reduce", modelFile(t, `g (float[8] x) => (float[8] y) { y = Relu(x) }`), "--ep", "qnn", "-o", out).expect(t, statusNo, "no fault", "--feed")
	run("reduce", modelFile(t, `g (float[8] x) => (float[8] y) { y = Erf(x) }`), "--ep", "qnn", "-o", out).expect(t, statusNo, "takes no node")
	run("reduce", modelFile(t, `g (float[8] x) => (float[8] y) { y = Nonsense(x) }`), "--ep", "qnn", "-o", out).expect(t, statusFailed, "on the CPU")
	if _, err := os.Stat(out); err == nil {
		t.Error("a file was written")
	}
}
