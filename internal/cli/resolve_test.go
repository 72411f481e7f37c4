package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live"
)

func hostFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "host.json")
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestResolveOnAnotherHost(t *testing.T) {
	laptop := hostFile(t, `{"devices": [{"type": "npu", "vendor": "Qualcomm", "soc": "SC8380XP"}], "eps": [{"name": "qnn"}, {"name": "cpu"}]}`)
	run("devices", "--host", laptop).expect(t, statusDone, "Qualcomm SC8380XP", "runnable  on npu")
	run("resolve", "--host", laptop).expect(t, statusDone, "qnn on the npu")
	run("resolve", "--host", laptop, "--ep", "vitis").expect(t, statusDone, "deprecated", "falling back", "cpu on the cpu")
	run("resolve", "--host", laptop, "--ep", "cuda", "--strict").expect(t, statusNo, "cuda is not installed")
	run("resolve", "--host", laptop, "--ep", "cudo").expect(t, statusFailed, "cuda")
	run("resolve", "--host", hostFile(t, "{\n\"eps\": 1}")).expect(t, statusFailed, "line 2", "eps")
	run("resolve", "--host", laptop, modelFile(t, brokenModel)).expect(t, statusNo, "will not load", "ghost")

	var document struct {
		Device     string
		Candidates []struct {
			EP, Hint string
			Coverage *struct{ Nodes float64 }
		}
	}
	run("resolve", "--host", laptop, modelFile(t, dynamicModel), "--format", "json").expect(t, statusDone).decode(t, &document)
	if lost := document.Candidates[1]; document.Device != "cpu" || lost.EP != "qnn" || lost.Coverage.Nodes != 0 || lost.Hint == "" {
		t.Errorf("got %+v", document)
	}
}

func TestDevicesWritesAHostFileWithOrWithoutARuntime(t *testing.T) {
	for _, path := range []string{os.Getenv("PATH"), ""} {
		t.Setenv("PATH", path)
		_, missing := ort.Find("", nil)
		h, err := device.ReadHost(hostFile(t, run("devices", "--format", "json").expect(t, statusDone).stdout))
		if cpu := h.Provider("cpu"); err != nil || len(h.Devices) == 0 || cpu.Runnable != (missing == nil) || h.Provider("webnn").Reason == "" {
			t.Errorf("got %+v, %v", h, err)
		}
	}
}

func TestResolveSaysWhatASessionNeeds(t *testing.T) {
	orttest.Runtime(t, "qnn")
	var document struct {
		EP        string
		Providers []live.Provider
	}
	run("resolve", "--ep", "qnn", "--emulate", "SC8380XP", "--ep-option", "htp_performance_mode=burst", "--format", "json").expect(t, statusDone).decode(t, &document)
	if p := document.Providers; len(p) != 1 || p[0].FullName != "QNNExecutionProvider" || p[0].Plugin == "" ||
		p[0].Options["soc_model"] != "60" || p[0].Options["htp_performance_mode"] != "burst" {
		t.Errorf("got %+v", document)
	}
	run("resolve", "--ep", "cpu", "--format", "json").expect(t, statusDone, `"providers":[]`)
	run("resolve", "--emulate", "nonsense").expect(t, statusFailed, "nonsense")
	run("resolve", "--ep-option", "a=b").expect(t, statusFailed, "--ep")
}
