package qnn_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live"
)

func onVersion(t *testing.T, m *graph.Model, target epcompat.Target) *epcompat.Report {
	t.Helper()
	r, err := epcompat.Analyze(m, target, epcompat.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestVersions(t *testing.T) {
	eachCase(t, "testdata/versions.txtar", func(t *testing.T, name string, newest *epcompat.Report) {
		m := newest.Nodes[0].Node.Graph().Model()
		for _, version := range []string{"2.3", "2.4", "2.5", "2.6", "2.7"} {
			target := epcompat.Target{EP: "qnn", EPVersion: version}
			r := onVersion(t, m, target)
			if whole := name[:3] <= version && version <= name[4:7]; whole != (r.Verdict() == epcompat.Whole) || r.Evidence != epcompat.Measured {
				t.Errorf("%s: %s, %s, for %+v", version, r.Verdict(), r.Evidence, r.Causes)
			}
			if fitted, err := fit.Run(t.Context(), m, target, fit.Options{}); err != nil || fitted.After.Verdict() != epcompat.Whole {
				t.Errorf("%s: fit does not make it whole: %v, %+v", version, err, fitted.After.Causes)
			}
		}
	}, func(t *testing.T, runtime *live.Runtime, m *graph.Model, _ *epcompat.Report) {
		installed, err := runtime.Installed(t.Context(), epcompat.Target{EP: "qnn"})
		if err != nil {
			t.Fatal(err)
		}
		agrees(t, runtime, m, onVersion(t, m, installed))
	})
}

func TestOlderVersionsTakeAnInnerTopKWithoutFloat16(t *testing.T) {
	for _, axis := range []string{"1", "2"} {
		m := modeltest.Parse(t, `g (uint8[1,8,16] q) => (y, i) <float s = {0.1}, uint8 z = {128}, int64[1] k = {3}> {
			x = DequantizeLinear(q, s, z)  a = Abs(x)  b = QuantizeLinear(a, s, z)  c = DequantizeLinear(b, s, z)
			v, i = TopK<axis=`+axis+`>(c, k)  y = QuantizeLinear(v, s, z) }`)
		for _, version := range []string{"2.3", "2.5", "2.6", "2.7"} {
			r := onVersion(t, m, epcompat.Target{EP: "qnn", EPVersion: version, SoC: "SM8635"})
			if whole := axis == "1" && version < "2.6"; whole != (r.Verdict() == epcompat.Whole) {
				t.Errorf("%s, axis %s: %s, for %+v", version, axis, r.Verdict(), r.Causes)
			}
		}
	}
}

func TestAnOlderVersionPassesOverALaterOption(t *testing.T) {
	m := modeltest.Parse(t, `g (float[8] x) => (y) { y = Relu(x) }`)
	r := onVersion(t, m, epcompat.Target{EP: "qnn", EPVersion: "2.4", Options: map[string]string{"op_affinity": "absent.json"}})
	if r.Verdict() != epcompat.Whole || !slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.Contains(w, "op_affinity") }) {
		t.Errorf("%s, with the warnings %q", r.Verdict(), r.Warnings)
	}
	if r.Time.EPVersion != "2.7.0" {
		t.Errorf("the time is said to be of %q", r.Time.EPVersion)
	}
}

func TestVersionsRecordTheGenerationThatTheyCompileFor(t *testing.T) {
	orttest.Runtime(t, "qnn")
	runtime, err := live.Open(t.Context(), live.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer runtime.Close()
	source := graph.Output{Model: modeltest.Parse(t, `g (float[8] x) => (float[8] y) { y = Relu(x) }`), Path: filepath.Join(t.TempDir(), "m.onnx")}
	c, err := runtime.Compile(t.Context(), []graph.Output{source}, epcompat.Target{EP: "qnn", SoC: "SM8750"}, live.CompileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if made := epcompat.CompiledTarget(c.Models[0].Model); len(made.Chips) != 1 || made.Chips[0].Generation != "v79" {
		t.Errorf("it is made for %s", made)
	}
}
