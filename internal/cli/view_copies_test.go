package cli

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
	"github.com/onnxtool/onnxtool/report"
)

// A drawing is what a page holds about its first picture, as far as copies go.
type drawing struct {
	Pictures []struct {
		Values []struct{ Name string }
		Flows  []struct {
			Value int
			To    []int
		}
	}
	Overlays []struct{ Copies []int }
}

// drawnCopies returns, for each report, the names of the tensors that its page draws as copied.
func drawnCopies(t *testing.T, m *graph.Model, reports []*epcompat.Report) (names []map[string]bool) {
	t.Helper()
	p, err := report.Draw(m, report.PictureOptions{Reports: reports})
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	if err := p.WritePage(&page); err != nil {
		t.Fatal(err)
	}
	var d drawing
	if err := json.NewDecoder(strings.NewReader(page.String()[strings.Index(page.String(), `{"looks"`):])).Decode(&d); err != nil {
		t.Fatal(err)
	}
	for _, o := range d.Overlays {
		drawn := map[string]bool{}
		for _, i := range o.Copies {
			flow := d.Pictures[0].Flows[i]
			drawn[d.Pictures[0].Values[flow.Value].Name] = len(flow.To) > 0
		}
		names = append(names, drawn)
	}
	return names
}

// expectReportedCopies returns the number of copies that it has compared.
func expectReportedCopies(t *testing.T, m *graph.Model, eps ...string) (count int) {
	t.Helper()
	var targets []epcompat.Target
	for _, ep := range eps {
		targets = append(targets, epcompat.Target{EP: ep})
	}
	reports, err := epcompat.AnalyzeAll(m, targets, epcompat.Options{SkipRemedies: true})
	if err != nil {
		t.Fatal(err)
	}
	own := query.ValuesByName(m)
	for i, drawn := range drawnCopies(t, m, reports) {
		want := map[string]bool{}
		for _, b := range reports[i].Boundaries {
			if v := own[b.Name]; v != nil && v != b.Value {
				t.Errorf("%s: the copy of %q is traced to %q", eps[i], b.Name, b.Value.Name())
			}
			if b.Value != nil && reports[i].Loads != epcompat.No {
				want[b.Value.Name()] = true
			}
		}
		if count += len(want); !maps.Equal(drawn, want) {
			t.Errorf("%s: drawn are %v, reported %v", eps[i], drawn, want)
		}
	}
	return count
}

func TestDrawnCopiesAreTheReports(t *testing.T) {
	// The runtime folds the Shape, so nothing passes from it. XNNPACK shares the CPU's memory.
	m := modeltest.Parse(t, `g (float[1,1,4,4] x) => (float[1,1,4,4] y, float[1,1,4,4] z) <float[1,1,1,1] w = {2}> {
		c = Conv(x, w) s = Shape(c) e = Erf(x) f = Reshape(e, s) y = Erf(f) z = Erf(c)
	}`)
	if count := expectReportedCopies(t, m, "qnn", "xnnpack"); count == 0 {
		t.Error("no copy was compared")
	}
}

func TestDrawnCopiesAreTheReportsInTheCorpus(t *testing.T) {
	count := 0
	for _, path := range testenv.Corpus(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			count += expectReportedCopies(t, modeltest.Open(t, path), "qnn", "cuda", "webgpu", "coreml", "xnnpack")
		})
	}
	if count < 1000 {
		t.Errorf("only %d copies were compared", count)
	}
}

func TestANodeThatStopsTheLoadIsNoFallback(t *testing.T) {
	model, path := modelFile(t, `g (float[1,8] x) => (float[1,8] y) { a = Relu(x) b = Erf(a) y = Relu(b) }`), filepath.Join(t.TempDir(), "m.svg")
	run("view", model, "--ep", "onnxgo", "-o", path).expect(t, statusDone)
	expectInFile(t, path, `class="box node fatal"`, "Stops the load")
	if svg, _ := os.ReadFile(path); strings.Contains(string(svg), "⇄") || strings.Contains(string(svg), "node cpu") {
		t.Errorf("a copy or a fallback in %s", svg)
	}
}

func TestACauseAboutAddedNodesHasAPlace(t *testing.T) {
	// The runtime puts a Transpose on each side of a convolution for XNNPACK, which takes none.
	m := modeltest.Parse(t, `g (float[1,2,4,4] x) => (float[1,1,4,4] y) <float[1,2,1,1] w = {2, 3}> { y = Conv(x, w) }`)
	causes := must(epcompat.Analyze(m, epcompat.Target{EP: "xnnpack"}, epcompat.Options{})).Causes
	if len(causes) != 1 || len(causes[0].Nodes) != 0 || len(causes[0].Near) != 1 || !causes[0].Near[0].Is("Conv") {
		t.Errorf("got %+v", causes)
	}
}

func TestARemedyNamesTheValueOfAnOption(t *testing.T) {
	path := modelFile(t, `g (float[1,1,4,4] x) => (float[1,1,4,4] y) { y = Neg(x) }`)
	run("compat", path, "--ep", "nnapi", "--ep-option", "api_level=27").expect(t, statusDone, "--ep-option api_level=29")
}
