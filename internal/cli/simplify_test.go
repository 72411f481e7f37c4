package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
)

const untidyModel = `g (float[n,2] x, float[2] w) => (float[n,2] y) <float[2] w = {1, 2}> { k = Neg(w)  i = Identity(x)  y = Add(i, k) }`

func TestSimplifyReports(t *testing.T) {
	in, out := modelFile(t, untidyModel), filepath.Join(t.TempDir(), "out.onnx")
	run("simplify", in, "--dry-run", "-o", out).expect(t, 0, "3 nodes to 2", "drop-identity ×1", "fold-constants at #0", "--freeze", "Dry run")
	if _, err := os.Stat(out); err == nil {
		t.Error("a dry run wrote the file")
	}
	var doc struct {
		After struct {
			Total int `json:"node_count"`
		}
		Frozen int `json:"frozen_inputs"`
	}
	run("simplify", in, "-o", out, "--freeze", "--dim", "n=4", "--format", "json").expect(t, 0).decode(t, &doc)
	m := modeltest.Open(t, out)
	if doc.After.Total != 1 || doc.Frozen != 1 || m.Graph().Outputs()[0].Type().String() != "float32[4,2]" {
		t.Errorf("got %+v and %s", doc, modeltest.Text(t, m))
	}
	run("simplify", out, "-o", out).expect(t, 0, "Nothing to simplify")
	run("simplify", "--list").expect(t, 0, "fuse-layernorm")
	run("simplify", in).expect(t, 2, "-o FILE")
	run("simplify", in, "--dry-run", "--skip", "fold-constant").expect(t, 2, "fold-constants")
}

func TestSimplifyVerifies(t *testing.T) {
	orttest.Runtime(t)
	out := filepath.Join(t.TempDir(), "out.onnx")
	// Folding the factor into the weights rounds differently, which a tolerance of zero does not allow.
	rounding := modelFile(t, `g (float[9,2] x) => (float[9,2] y) <float[2,2] w = {0.1, 0.7, 0.3, 0.9}, float k = {0.3}> {
		i = Identity(x)  m = MatMul(i, w)  y = Mul(m, k) }`)
	run("simplify", rounding, "-o", out, "--verify", "--rtol", "0", "--atol", "0").expect(t, 1, "the rule at fault is fuse-into-gemm")
	if _, err := os.Stat(out); err == nil {
		t.Error("a failed verification wrote the file")
	}
	run("simplify", modelFile(t, untidyModel), "-o", out, "--verify", "--freeze", "--dim", "n=4").expect(t, 0, "Verified")
}
