package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/orttest"
)

func filesIn(t *testing.T, folder string) (names []string) {
	t.Helper()
	for _, entry := range must(os.ReadDir(folder)) {
		names = append(names, entry.Name())
	}
	return names
}

func layer(t *testing.T, rows string) string {
	return modelFile(t, fmt.Sprintf(`g (float[%s,2] x) => (float[%[1]s,2] y) <float[2,2] w = {1, -2, 3, 4}> { h = MatMul(x, w)  y = Tanh(h) }`, rows))
}

func TestCompile(t *testing.T) {
	orttest.Runtime(t, "qnn")
	source, folder := layer(t, "n"), filepath.Join(t.TempDir(), "first")
	out := filepath.Join(folder, "m.onnx")
	compile := []string{"compile", source, "--ep", "qnn", "--dim", "n=3", "-o", out}
	run(compile...).expect(t, statusFailed, "create its folder")
	if err := os.Mkdir(folder, 0o777); err != nil {
		t.Fatal(err)
	}
	run(append(compile, "--soc", "SM8750")...).expect(t, statusDone, "SM8750 (v79)")
	run(append(compile, "--soc", "SM8650", "--verify")...).expect(t, statusDone, "SM8650 (v75)", "Verified")
	if got := filesIn(t, folder); !slices.Equal(got, []string{"m.onnx", "m_qnn.bin"}) {
		t.Fatalf("after two compilations there are %q", got)
	}

	// The binary of a model that was renamed is not replaced, and both can be moved.
	if err := os.Rename(out, filepath.Join(folder, "kept.onnx")); err != nil {
		t.Fatal(err)
	}
	binary := must(os.ReadFile(filepath.Join(folder, "m_qnn.bin")))
	run(compile...).expect(t, statusDone)
	moved := folder + "-moved"
	if err := os.Rename(folder, moved); err != nil || !slices.Equal(binary, must(os.ReadFile(filepath.Join(moved, "m_qnn.bin")))) {
		t.Fatalf("another model's binary has changed, or: %v", err)
	}
	out = filepath.Join(moved, "m.onnx")
	run("diff", source, out, "--run", "--ep", "qnn", "--dim", "n=3").expect(t, statusDone)
	run("inspect", out).expect(t, statusDone, "SC8380XP (v73), SDK 2.", "context-1.bin")
	run("compat", out, "--ep", "qnn", "--soc", "v68", "--live").expect(t, statusNo, "will not load", "compiled for SC8380XP")
	run("compile", out, "--ep", "qnn", "--dry-run").expect(t, statusFailed, "compiled already")
}

func TestCompileSeveral(t *testing.T) {
	orttest.Runtime(t, "qnn")
	folder := t.TempDir()
	compile := []string{"compile", layer(t, "n"), layer(t, "1"), "--ep", "qnn", "-o", filepath.Join(folder, "m.onnx")}
	for _, rows := range []string{"n=4", "n=5"} {
		run(append(compile, "--dim", rows)...).expect(t, statusDone, "only a chip loads shared weights")
		if got := filesIn(t, folder); !slices.Equal(got, []string{"m.1.onnx", "m.1_qnn.bin", "m.2.onnx"}) {
			t.Fatalf("with %s there are %q", rows, got)
		}
		run("inspect", filepath.Join(folder, "m.2.onnx")).expect(t, statusDone, " in m.1_qnn.bin")
	}
	run(append(compile, "--dim", "n=4", "--verify")...).expect(t, statusDone, "verified with a binary of its own")
	if got := filesIn(t, folder); len(got) != 3 {
		t.Errorf("after the check there are %q", got)
	}
	run(append(compile, "--dim", "m=4")...).expect(t, statusFailed, `no input has a dim named "m"`)
}

func TestCompileRefusals(t *testing.T) {
	orttest.Runtime(t, "qnn")
	source, folder := modelFile(t, splitByErf), t.TempDir()
	compile := []string{"compile", source, "--ep", "qnn", "--dim", "n=1", "-o"}
	run(append(compile, source)...).expect(t, statusFailed, "would replace")
	run(append(compile, folder)...).expect(t, statusNo, "not whole", "Erf", "--allow-split")
	run("compile", source, "--ep", "qnn", "-o", folder).expect(t, statusNo, "--dim NAME=SIZE")
	run("compile", source, "--ep", "cpu", "-o", folder).expect(t, statusFailed, "nothing to compile")
	if got := filesIn(t, folder); len(got) > 0 {
		t.Fatalf("refusals left %q", got)
	}
	out := filepath.Join(folder, "m.onnx")
	run(append(compile, out, "--allow-split", "--embed", "--verify")...).expect(t, statusDone, "2 partitions", "Verified")
	if got := filesIn(t, folder); len(got) != 1 {
		t.Errorf("an embedded binary gives %q", got)
	}
}

func TestCompileKeepsTheWeightsThatABranchReads(t *testing.T) {
	orttest.Runtime(t, "qnn")
	model := modelFile(t, `g (float[1,2] x, bool c) => (float[1,2] y) <float[2,2] w = {1, 0.3, -0.7, 2}> {
		a = MatMul(x, w)
		y = If(c) <then_branch = t () => (float[1,2] p) { p = MatMul(a, w) }, else_branch = e () => (float[1,2] q) { q = Neg(a) }> }`)
	run("compile", model, "--ep", "qnn", "--allow-split", "--verify", "-o", filepath.Join(t.TempDir(), "out.onnx")).expect(t, statusDone, "Wrote")
}
