package qnn_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live"
)

// eachCase predicts the placement of each model of an archive. The second function runs only with the real provider.
func eachCase(t *testing.T, path string, predicted func(*testing.T, string, *epcompat.Report),
	confirmed func(*testing.T, *live.Runtime, *graph.Model, *epcompat.Report),
) {
	t.Helper()
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var runtime *live.Runtime
	parent := t
	for _, file := range archive.Files {
		t.Run(file.Name, func(t *testing.T) {
			m := modeltest.Parse(t, string(file.Data))
			report, err := epcompat.Analyze(m, epcompat.Target{EP: "qnn"}, epcompat.Options{})
			if err != nil {
				t.Fatal(err)
			}
			predicted(t, file.Name, report)
			if orttest.Runtime(t, "qnn"); runtime == nil {
				if runtime, err = live.Open(t.Context(), live.Config{}); err != nil {
					t.Fatal(err)
				}
				parent.Cleanup(func() { _ = runtime.Close() })
			}
			confirmed(t, runtime, m, report)
		})
	}
}

func TestHazards(t *testing.T) {
	eachCase(t, "testdata/hazards.txtar", func(t *testing.T, name string, r *epcompat.Report) {
		code, _, _ := strings.Cut(name, ":")
		found := slices.ContainsFunc(r.Hazards, func(h epcompat.Cause) bool { return h.Code == code })
		if cured := strings.HasPrefix(name, "cured"); r.Verdict() != epcompat.Whole || cured && len(r.Hazards) > 0 || !cured && !found {
			t.Errorf("%s, with the hazards %+v", r.Verdict(), r.Hazards)
		}
	}, func(t *testing.T, runtime *live.Runtime, m *graph.Model, r *epcompat.Report) {
		c, err := runtime.Compare(t.Context(), m, m, live.CompareOptions{Target: &epcompat.Target{EP: "qnn"}})
		failsRun := len(r.Hazards) > 0 && r.Hazards[0].Code == "lost-input"
		if err != nil || (c.Failure != "") != failsRun || c.Equal() != (len(r.Hazards) == 0) {
			t.Errorf("on the emulator: %+v, %v", c, err)
		}
	})
}

func TestLoadFailures(t *testing.T) {
	eachCase(t, "testdata/failures.txtar", func(t *testing.T, name string, r *epcompat.Report) {
		if fails := r.Verdict() == epcompat.WillNotLoad; fails != strings.HasPrefix(name, "fails") {
			t.Errorf("%s, for %+v", r.Verdict(), r.Causes)
		}
	}, agrees)
}

func agrees(t *testing.T, runtime *live.Runtime, m *graph.Model, r *epcompat.Report) {
	if actual, err := runtime.Confirm(t.Context(), m, r, live.ConfirmOptions{}); err != nil || len(actual.Disagreements) > 0 {
		t.Errorf("%+v, %v", actual, err)
	}
}

func TestPlacements(t *testing.T) {
	eachCase(t, "testdata/placements.txtar", func(t *testing.T, name string, r *epcompat.Report) {
		var left []string
		for _, n := range r.Nodes {
			if n.Placement == epcompat.OnCPU {
				left = append(left, n.Node.Op())
			}
		}
		if _, want, _ := strings.Cut(name, ":"); !slices.Equal(left, strings.Fields(want)) {
			t.Errorf("on the CPU: %v, for %+v", left, r.Causes)
		}
	}, agrees)
}
