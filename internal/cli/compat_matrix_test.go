package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTheMatrixFitsAScreen(t *testing.T) {
	model := modelFile(t, `g (float[1,4,4] b, float[1,1,4] s) => (int64[?,3] y) { r = Relu(s) i = NonMaxSuppression(b, r) y = Abs(i) }`)
	out := run("compat", "--ep", "all", model).expect(t, statusDone, "\ncoreml ", "\nqnn:gpu ", "NonMaxSuppression: unsupported", "cannot tell").stdout
	lines := strings.Split(out, "\n")
	if len(lines) > 26 {
		t.Errorf("%d lines:\n%s", len(lines), out)
	}
	for _, line := range lines[1:] {
		if utf8.RuneCountInString(line) > 100 {
			t.Errorf("too wide: %s", line)
		}
	}
}

func TestFlagsReachTheProvidersThatTheyConcern(t *testing.T) {
	model := modelFile(t, `g (float[8] x) => (float[8] y) { y = Erf(x) }`)
	own := filepath.Join(t.TempDir(), "own.json")
	if err := os.WriteFile(own, []byte(`{"format": 1, "ep": "nnapi", "devices": ["npu"], "extends": "nnapi", "ops": {"Erf": {}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args    string
		status  int
		mention string
	}{
		{"--ep nnapi+coreml --ep-option ModelFormat=MLProgram --nodes", statusDone, "coreml, partition 1"},
		{"--ep nnapi,coreml --ep-option modelformat=MLProgram", statusDone, "whole"},
		{"--ep dml+qnn --soc SM835", statusFailed, "SM8350"},
		{"--ep coreml,nnapi --profile " + own, statusDone, "whole"},
		{"--ep coreml,qnn --profile " + own, statusFailed, "describes nnapi"},
		{"--ep all --ep-version 1.24", statusFailed, "--ort-version"},
		{"--ep qnn:npu+qnn:gpu", statusFailed, "only once"},
		{"--ep cpu+qnn", statusFailed, "put it last"},
	} {
		t.Run(c.mention, func(t *testing.T) {
			out := run(append([]string{"compat", model}, strings.Fields(c.args)...)...).expect(t, c.status, c.mention)
			if c.status == statusDone && out.stderr != "" {
				t.Errorf("it warns: %s", out.stderr)
			}
		})
	}
	run("compat", model, "--ep", "nnapi,coreml", "--ep-option", "ModelFormt=MLProgram").expect(t, statusDone, "ModelFormat")
}

func TestVersionsAndChipsAsUsersWriteThem(t *testing.T) {
	model := modelFile(t, `<ir_version: 10, opset_import: ["": 22]> g (float[8] x) => (float[8] y) { r = Relu(x)  y = Sin(r) }`)
	for _, c := range []struct {
		args    []string
		status  int
		mention string
	}{
		{[]string{"--ep", "openvino", "--soc", "Lunar Lake, Meteor Lake"}, statusDone, "MeteorLake (3720)"},
		{[]string{"--ep", "qnn", "--soc", "LunarLake"}, statusDone, "LunarLake is a chip of openvino"},
		{[]string{"--ep", "cuda", "--ort-version", "1.24"}, statusDone, "`--ort-version 1.27.0`"},
		{[]string{"--ep", "cuda", "--ort-version", "v1.25"}, statusDone, "(cuda 1.25.1, ONNX Runtime 1.25)"},
		{[]string{"--ep", "cuda", "--ort-version", "1.25rc1"}, statusDone, "cuda 1.25.1"},
		{[]string{"--ep", "cuda", "--ort-version", "1.25.0.dev20260101"}, statusDone, "cuda 1.25.0"},
		{[]string{"--ep", "qnn", "--ort-version", "1.40"}, statusDone, "newer than any that was measured"},
		{[]string{"--ep", "cuda", "--ort-version", "1.24,1.25"}, statusFailed, "write one"},
		{[]string{"--ep", "cuda", "--ort-version", "1.x"}, statusFailed, "write one"},
		{[]string{"--ep", "qnn", "--ep-version", "2.4-2.7"}, statusFailed, "write one"},
	} {
		t.Run(strings.Join(c.args, " "), func(t *testing.T) {
			run(append([]string{"compat", model}, c.args...)...).expect(t, c.status, c.mention)
		})
	}
}

func TestChipsSideBySide(t *testing.T) {
	command := []string{"compat", modelFile(t, `g (float[1,1,2,2] x) => (float[1,1,2,2] y) <float[1,1,1,1] w = {2}> { y = Conv(x, w) }`), "--ep", "qnn"}
	with := func(flags string) []string { return append(command[:4:4], strings.Fields(flags)...) }
	run(with("--soc SM8635")...).expect(t, statusNo, "It would be whole on SC8380XP (v73)")
	run(with("--soc SM8635 --format markdown")...).expect(t, statusNo, "It would be whole on SC8380XP (v73)")
	run(with("--soc SM8635,v75 --soc v79")...).expect(t, statusNo, "SM8635 (v73, no float16)  will not load", "SM8750 (v79)              whole")
	run(with("--soc v75,v79 --min-coverage 100")...).expect(t, statusDone)
	run(with("--soc all")...).expect(t, statusDone, "SM8975 (v85)")
	run(with("--soc all --max-partitions 1")...).expect(t, statusNo, "Gate missed on qnn:npu SM7350")
	run(with("--soc v75,SM865")...).expect(t, statusFailed, "SM8650")
	run(with("--live --ep-version all")...).expect(t, statusFailed, "installed")

	var document struct {
		Targets []struct {
			WholeOn []struct{ SoC, Generation string } `json:"whole_on"`
		}
	}
	run(with("--soc v75,SM7475 --format json")...).expect(t, statusNo).decode(t, &document)
	if got := fmt.Sprint(document.Targets); got != "[{[]} {[{SM8450 v69}]}]" {
		t.Errorf("got %s", got)
	}
}
