package cli

import (
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/orttest"
)

const timedModel = `g (float[256,256] x) => (float[256,256] y) { a = MatMul(x, x)  b = Erf(a)  ["last"] y = Tanh(b) }`

type timedDocument struct {
	Targets []struct {
		Microseconds *float64
		Time         struct {
			Chip           string
			Borrowed, Live bool
			Predicted      float64
			CPUNodes       int `json:"cpu_nodes"`
		}
	}
}

func TestCompatSaysWhatItsTimeIs(t *testing.T) {
	model := modelFile(t, timedModel)
	run("compat", model, "--ep", "qnn").expect(t, statusDone,
		"a prediction of Qualcomm's estimate; not measured on a chip", "for QCS9100, as SC8380XP", "leaves out 1 node on CPU", "Where the time goes")
	run("compat", model, "--ep", "qnn", "--node", "last").expect(t, statusDone, "Predicted time")
	run("compat", model, "--ep", "qnn", "--format", "markdown", "--max-time", "1us").expect(t, statusNo, "**Time**", "above --max-time")
	run("compat", model, "--ep", "qnn", "--max-time", "1 s").expect(t, statusDone)
	run("compat", model, "--ep", "qnn", "--max-time", "5").expect(t, statusFailed, "with its unit")

	var d timedDocument
	run("compat", model, "--ep", "qnn,cpu", "--format", "json").expect(t, statusDone).decode(t, &d)
	if qnn := d.Targets[0]; *qnn.Microseconds != qnn.Time.Predicted || !qnn.Time.Borrowed || qnn.Time.CPUNodes != 1 || d.Targets[1].Microseconds != nil {
		t.Errorf("got %+v", d)
	}
}

func TestCompatLiveGivesTheCompilersOwnTime(t *testing.T) {
	orttest.Runtime(t, "qnn")
	var d timedDocument
	run("compat", modelFile(t, timedModel), "--ep", "qnn", "--live", "--format", "json").expect(t, statusDone).decode(t, &d)
	got := d.Targets[0]
	if ratio := got.Time.Predicted / *got.Microseconds; !got.Time.Live || got.Time.Chip != "QCS9100" || ratio == 1 || ratio < 0.25 || ratio > 4 {
		t.Errorf("got %g µs, and %+v", *got.Microseconds, got.Time)
	}
}

func TestViewColoursByTime(t *testing.T) {
	model, path := modelFile(t, timedModel), filepath.Join(t.TempDir(), "m.svg")
	run("view", model, "--ep", "qnn", "--time", "-o", path).expect(t, statusDone)
	expectInFile(t, path, `class="box node slowest"`, "On CPU, not counted")
	run("view", model, "--ep", "cuda", "--time", "-o", path).expect(t, statusFailed, "cost model")
}

func TestProbeFitsTimes(t *testing.T) {
	run("probe", "--ep", "qnn", "--time").expect(t, statusFailed, "SC8380XP has no estimates; name one of QCS9100")
	run("probe", "--ep", "qnn", "--time", "--op", "Conv").expect(t, statusFailed, "--op does not go with --time")
	orttest.Runtime(t, "qnn")
	folder := t.TempDir()
	path := filepath.Join(folder, "times.json")
	probe := []string{"probe", "--ep", "qnn", "--time", "--sample", "2", "--journal", filepath.Join(folder, "journal"), "-o", path}
	run(append(probe, "--soc", "SA8255")...).expect(t, statusDone, "2 cases", "those fitted to them")
	run("compat", modelFile(t, timedModel), "--profile", path, "--soc", "SA8255").expect(t, statusDone, "for SA8255")
}
