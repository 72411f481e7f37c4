package cli

import (
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/orttest"
)

const splitByErf = `g (float[n,8] x) => (float[n,8] y) { r = Relu(x) e = Erf(r) y = Neg(e) }`

func TestCompatLive(t *testing.T) {
	version := orttest.Runtime(t, "qnn").Version()
	command := []string{"compat", modelFile(t, splitByErf), "--ep", "qnn", "--dim", "n=1", "--live", "--no-compile"}
	run(command...).expect(t, statusDone, "split in 2", "as predicted")
	run(append(command, "--format", "markdown", "--max-partitions", "1")...).expect(t, statusNo, "Gate missed", "as predicted")

	var document struct {
		Targets []struct {
			Live          bool
			Partitions    int
			ORTVersion    string `json:"ort_version"`
			Disagreements []any
		}
	}
	run(append(command, "--format", "json")...).expect(t, statusDone).decode(t, &document)
	if got := document.Targets[0]; !got.Live || got.Partitions != 2 || got.ORTVersion != version || got.Disagreements == nil {
		t.Errorf("got %+v", got)
	}
}

func TestCompatLiveWithoutRuntime(t *testing.T) {
	model := modelFile(t, splitByErf)
	run("compat", model, "--ep", "cpu", "--live", "--ort-lib", filepath.Join(t.TempDir(), "absent"), "--format", "json").
		expect(t, statusFailed, `"no-runtime"`)
	run("compat", model, "--ep", "cpu", "--no-compile").expect(t, statusFailed, "goes with --live")
}
