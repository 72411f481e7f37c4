package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/orttest"
)

func TestProbeSelects(t *testing.T) {
	run("probe", "--list", "--op", "gather", "--dtype", "bool", "--template", "types").expect(t, 0, "Gather T[4,4] int64[2]", "1 case")
	run("probe", "--list", "--op", "Gathre").expect(t, 2, `did you mean "Gather"`)
	run("probe", "--list", "--op", "Not", "--dtype", "float32").expect(t, 2, "no valid case")
	run("probe", "--ep", "qnn,cpu").expect(t, 2, "name one target")
	run("probe", "--ep", "qnn", "-o", filepath.Join(t.TempDir(), "no", "p.json")).expect(t, 2, "no such folder")
}

func TestProbeChecksAndWritesProfiles(t *testing.T) {
	orttest.Runtime(t, "qnn")
	dir := t.TempDir()
	wrong, written := filepath.Join(dir, "wrong.json"), filepath.Join(dir, "written.json")
	if err := os.WriteFile(wrong, []byte(`{"format": 1, "ep": "qnn", "devices": ["npu"], "extends": "qnn", "ops": {"Abs": null}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	probe := func(args ...string) outcome {
		common := []string{"probe", "--op", "Abs", "--template", "types", "--quick", "--journal", filepath.Join(dir, "journal")}
		return run(append(common, args...)...)
	}
	probe("--ep", "qnn", "-o", written).expect(t, 0, "agrees on all", "wrote")
	probe("--profile", written).expect(t, 0, "agrees on all", "reusing")
	probe("--profile", wrong).expect(t, 1, "Abs is taken, but the profile says")
	probe("--ep", "qnn", "--soc", "v68").expect(t, 2, "name another file")
}

func TestProbeTimesModelsAndFitsPricesToThem(t *testing.T) {
	const split = "../../testdata/models/classifier.onnx"
	run("probe", "--ep", "qnn", split).expect(t, 2, "only with --time")
	orttest.Runtime(t, "qnn")
	dir := t.TempDir()
	model, prices := filepath.Join(dir, "whole.onnx"), filepath.Join(dir, "prices.json")
	run("fit", split, "--ep", "qnn", "-o", model).expect(t, 0)
	probe := func(args ...string) outcome {
		return run(append([]string{"probe", "--ep", "qnn", "--soc", "SA8255", "--time", "--journal", filepath.Join(dir, "journal")}, args...)...)
	}
	probe(split).expect(t, 2, "none of the models whole")
	probe(model).expect(t, 0, "for 1 case")
	probe(model, "--sample", "2", "--all", "-o", prices).expect(t, 0, "whole.onnx", "those fitted to them", "wrote")
	run("compat", model, "--profile", prices, "--soc", "SA8255").expect(t, 0, "µs")
}
