package session_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

var (
	target = flag.String("target", "qnn-npu-v73", "the recorded target that TestRecordedPlacements asks again")
	corpus = flag.String("corpus", "[gy]*", "the models that it asks about")
)

// A recording is what the runtime's Python binding answered for one model.
type recording struct {
	Model   string
	Runtime struct {
		Provider string
		Options  map[string]string
	}
	Error      string
	Partitions *int
	EP, CPU    []string
}

func TestRecordedPlacements(t *testing.T) {
	r, hydrated := open(t, strings.Split(*target, "-")[0]), testenv.Hydrated(t)
	paths, err := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "truth"), *corpus+"."+*target+".json"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	for _, path := range paths {
		var want recording
		if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &want) != nil {
			t.Fatalf("cannot read %s: %v", path, err)
		}
		t.Run(want.Model, func(t *testing.T) {
			p, err := r.Place(t.Context(), modeltest.Open(t, filepath.Join(hydrated, want.Model+".onnx")), session.PlaceOptions{
				Providers:   []ort.Provider{{Name: want.Runtime.Provider, Options: want.Runtime.Options}},
				SkipCompile: want.Error == "",
			})
			if err != nil {
				t.Fatal(err)
			}
			want.check(t, p, strings.Split(*target, "-")[0])
		})
	}
}

func (want recording) check(t *testing.T, p *session.Placement, provider string) {
	if (p.Failure == "") != (want.Error == "") {
		t.Fatalf("failure %q, want %q", p.Failure, want.Error)
	}
	partitions, names := 0, map[string][]string{}
	for _, g := range p.Groups {
		if g.Provider == provider {
			partitions++
		}
		for _, n := range g.Nodes {
			if n.Origin != nil && n.Origin.Graph().Function() == nil {
				names[g.Provider] = append(names[g.Provider], n.Origin.Name())
			}
		}
	}
	if want.Partitions != nil && partitions != *want.Partitions {
		t.Errorf("%d partitions, want %d", partitions, *want.Partitions)
	}
	for _, side := range []struct {
		provider string
		names    []string
	}{{provider, want.EP}, {"cpu", want.CPU}} {
		for _, name := range side.names {
			if !slices.Contains(names[side.provider], name) {
				t.Fatalf("%s is not on %s", name, side.provider)
			}
		}
	}
}
