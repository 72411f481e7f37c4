package fit

import (
	"flag"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

var (
	seriesSeeds = flag.Uint64("series-seeds", 60, "how many random graphs to edit and predict in a series")
	seriesNodes = flag.Int("series-nodes", 800, "the size of the largest corpus model to edit and predict in a series")
)

var seriesTargets = []epcompat.Target{{EP: "qnn"}, {EP: "webgpu"}, {EP: "coreml"}, {EP: "openvino"}, {EP: "cuda", ORTVersion: "1.24"}}

func TestASeriesOfRandomEditsIsPredictedAsInFull(t *testing.T) {
	const edits = 10
	compared := 0
	for seed := range *seriesSeeds {
		m := randomgraph.New(seed, randomgraph.Options{Wide: seed%3 > 0, Steps: 12, Static: seed%2 == 0}).Model
		if compared += compareSeries(t, m, seriesTargets[seed%5], seed, edits); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
	if compared < int(*seriesSeeds)*edits/2 {
		t.Errorf("only %d edits were compared", compared)
	}
}

func TestASeriesOfEditsOfTheCorpusIsPredictedAsInFull(t *testing.T) {
	for i, path := range testenv.Models(t, testenv.Hydrated(t)) {
		m := modeltest.Open(t, path)
		if m.NodeIDs() > *seriesNodes {
			continue
		} else if compareSeries(t, m, seriesTargets[i%3], uint64(i), 3); t.Failed() {
			t.Fatal(filepath.Base(path))
		}
	}
}

// compareSeries edits clones of m and of their edits, as a search does, and returns how many it made.
func compareSeries(t *testing.T, m *graph.Model, target epcompat.Target, seed uint64, edits int) int {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	series, err := epcompat.NewSeries(target)
	if err != nil {
		t.Fatal(err)
	}
	first, _ := edit.New(m, facts.Options{Proven: true})
	runtime, _ := facts.Infer(m, facts.Options{Runtime: true})
	tables, made := []*facts.Table{runtime, runtime.Variant(m, false)}, []*edit.Editor{}
	for e := first; e != nil; e = randomEdit(made[random.IntN(len(made))], random) {
		got, err := series.Analyze(e.Model)
		want, wantErr := epcompat.Analyze(e.Model, target, epcompat.Options{SkipRemedies: true})
		if err != nil || wantErr != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("edit %d on %s: the series gives %+v (%v), and a full prediction %+v (%v)", len(made), target, got, err, want, wantErr)
		}
		for i := range tables {
			tables[i] = tables[i].Follow(e.Model)
			compareFacts(t, tables[i])
		}
		if made = append(made, e); len(made) > edits {
			break
		}
	}
	return len(made) - 1
}

func compareFacts(t *testing.T, got *facts.Table) {
	t.Helper()
	want, _ := facts.Infer(got.Model(), got.Options())
	for g := range got.Model().Graphs() {
		for v := range g.Values() {
			a, b := got.Of(v), want.Of(v)
			if a.String() != b.String() || !slices.Equal(a.Elements, b.Elements) || a.IsConstant() != b.IsConstant() || got.Origin(v) != want.Origin(v) {
				t.Errorf("%s follows as %v (%v), and is inferred as %v (%v)", v.Name(), a, got.Origin(v), b, want.Origin(v))
			}
		}
	}
	if !reflect.DeepEqual(got.Problems(), want.Problems()) {
		t.Errorf("the problems follow as %v, and are inferred as %v", got.Problems(), want.Problems())
	}
}

// randomEdit returns a clone after a cure, a simplification or a careless edit; nil if it finds none.
func randomEdit(from *edit.Editor, random *rand.Rand) *edit.Editor {
	cures, e := cure.All(), from.Clone()
	for range 400 {
		nodes := slices.Collect(e.Model.Graph().AllNodes())
		if len(nodes) == 0 {
			break
		}
		n, c, firstNew := nodes[random.IntN(len(nodes))], cures[random.IntN(len(cures))], e.Model.NodeIDs()
		switch random.IntN(100) {
		case 0:
			near := func(other *graph.Node) bool { return other.ID() >= n.ID() && other.ID() < n.ID()+8 }
			if _, err := e.Run(rules.Simplify(&rules.Budget{Bytes: 1 << 16}), edit.RunOptions{Only: near}); err == nil {
				return e
			}
		case 1: // which may give a conflict or a cycle, or only other values
			if other := nodes[random.IntN(len(nodes))]; len(n.Inputs()) > 0 && other.Graph() == n.Graph() && other.Input(0) != nil {
				n.SetInput(random.IntN(len(n.Inputs())), other.Input(0))
				e, _ = edit.New(e.Model, e.Facts.Options())
				return e
			}
		case 2:
			if v := n.Output(0); v != nil && !v.IsOutput() {
				v.SetType(graph.TensorType(e.Elem(v), graph.Dims(2, 3)...))
				return e
			}
		}
		if matches, _ := c.Matches(e, []*graph.Node{n}); !matches || c == cure.Rescale || c == cure.SplitForScale {
			continue
		}
		outcome, err := c.Apply(e, cure.Case{Nodes: []*graph.Node{n}})
		if err == nil && outcome.Count > 0 && cure.Tidy(e, firstNew, random.IntN(2) == 0) == nil {
			return e
		} else if !c.Careful || !e.Untouched(from) {
			e = from.Clone()
		}
	}
	return nil
}
