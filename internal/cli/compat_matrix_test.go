package cli

import (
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
