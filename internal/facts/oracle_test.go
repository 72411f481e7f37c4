package facts_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/facts"
	"github.com/onnxtool/onnxtool/internal/modeltest"
	"github.com/onnxtool/onnxtool/internal/ort"
	"github.com/onnxtool/onnxtool/internal/ort/orttest"
	"github.com/onnxtool/onnxtool/internal/sample"
	"github.com/onnxtool/onnxtool/internal/testenv"
	"github.com/onnxtool/onnxtool/onnxpb"
)

var thorough = flag.Bool("thorough", false, "compare with ONNX Runtime on the whole corpus and operator suite")

func needThorough(t *testing.T) {
	t.Helper()
	if !*thorough {
		t.Skip("takes a minute; .ci/checks runs it with -thorough")
	}
}

func computed(m *graph.Model) []*graph.Value {
	return slices.DeleteFunc(slices.Collect(m.Graph().Values()), func(v *graph.Value) bool {
		return v.Producer() == nil || v.Producer().Is("Constant")
	})
}

// runtimeDifferences loads the model with every value as an output, and lists
// where a Runtime table and the real runtime disagree on what is static.
func runtimeDifferences(t *testing.T, m *graph.Model) (differences []string, compared int, err error) {
	t.Helper()
	table, exposed := mustInfer(t, m, facts.Options{Runtime: true}), m.Clone()
	for _, v := range computed(exposed) {
		if !v.IsOutput() {
			exposed.Graph().AddOutput(v)
		}
	}
	bytes := modeltest.Marshal(t, exposed, onnxpb.Binary)
	loaded, err := orttest.Runtime(t).Place(t.Context(), ort.Model{Bytes: bytes}, ort.Options{Level: ort.LevelNone, Optimized: true})
	if err != nil {
		return nil, 0, err
	}
	saved, err := graph.Unmarshal(loaded.Optimized, onnxpb.Binary)
	if err != nil {
		t.Fatal(err)
	}
	theirs := map[string]*graph.Value{}
	for _, v := range saved.Graph().Outputs() {
		theirs[v.Name()] = v
	}
	for _, v := range computed(m) {
		if producer := theirs[v.Name()].Producer(); producer == nil || (producer.Op() != v.Producer().Op() && !producer.Is("Cast")) {
			break // the runtime has expanded a function, and inferred again
		}
		got, want := table.TypeOf(v), theirs[v.Name()].Type()
		if compared++; !slices.EqualFunc(got.Shape, want.Shape, sameIfFixed) || got.Ranked != want.Ranked {
			var inputs []string
			for _, input := range v.Producer().Inputs() {
				inputs = append(inputs, table.Of(input).String())
			}
			differences = append(differences, fmt.Sprintf("%s-%d%v output %d is %s; the runtime has %s",
				v.Producer().Op(), v.Producer().Opset(), inputs, v.Index(), got, want))
		}
	}
	return differences, compared, nil
}

func sameIfFixed(a, b graph.Dim) bool {
	_, aFixed := a.Size()
	_, bFixed := b.Size()
	return a == b || (!aFixed && !bFixed)
}

func TestRuntimeModeOnCorpus(t *testing.T) {
	needThorough(t)
	total := 0
	for _, path := range testenv.Corpus(t) {
		m := modeltest.Open(t, path)
		for v := range m.Graph().Initializers() { // the weights are absent
			if _, err := v.Initializer().Value(); err != nil {
				v.MakeInput(v.Type())
				m.Graph().RemoveInitializer(v)
			}
		}
		if _, err := m.Marshal(onnxpb.Binary); err != nil {
			m = modeltest.Open(t, filepath.Join(testenv.Hydrated(t), filepath.Base(path)))
		}
		differences, compared, err := runtimeDifferences(t, m)
		if total += compared; err != nil || len(differences) > 0 {
			t.Errorf("%s: %v; %d differences: %q", filepath.Base(path), err, len(differences), differences[:min(len(differences), 3)])
		}
	}
	t.Logf("%d values compared", total)
}

func TestRuntimeModeOnSuite(t *testing.T) {
	needThorough(t)
	total := 0
	compare := func(path string, m *graph.Model) {
		m.SetIRVersion(min(m.IRVersion(), 13))
		m.SetOpset("", min(m.Opset(""), 26))
		for _, v := range m.Graph().Outputs() {
			if declared := v.Type(); declared.Kind == graph.TensorKind {
				v.SetType(graph.Type{Kind: declared.Kind, Elem: declared.Elem})
			}
		}
		differences, compared, _ := runtimeDifferences(t, m) // the runtime has no kernel for many
		if total += compared; len(differences) > 0 {
			t.Errorf("%s: %s", filepath.Base(path), differences[0])
		}
	}
	for _, path := range suiteCases(t) {
		with(t, path+".constant.onnx", func(m *graph.Model) { compare(path, m) })
		with(t, path+".onnx", func(m *graph.Model) {
			compare(path, m.Clone())
			nameInputDims(m)
			compare(path, m)
		})
	}
	if t.Logf("%d values compared", total); total < 10000 {
		t.Error("too few")
	}
}

// withShapeOutputs saves a copy of the model whose outputs are the shapes of these values.
func withShapeOutputs(t *testing.T, m *graph.Model, values []*graph.Value) string {
	t.Helper()
	probe := m.Clone()
	g, byID := probe.Graph(), map[int]*graph.Value{}
	for v := range g.Values() {
		byID[v.ID()] = v
	}
	for len(g.Outputs()) > 0 {
		g.RemoveOutput(0)
	}
	for _, v := range values {
		g.AddOutput(g.AddNode(graph.NodeSpec{Op: "Shape", Inputs: []*graph.Value{byID[v.ID()]}}).Output(0))
	}
	return modeltest.File(t, probe)
}

// firstRun runs the model at the first of the sizes that it accepts.
func firstRun(t *testing.T, path string, s *sample.Sampler, sizings []sample.Sizes) (sample.Sizes, []ort.Value) {
	t.Helper()
	var last error
	for _, style := range []sample.Style{sample.Positive, sample.Timid} {
		for _, sizes := range sizings {
			inputs, err := s.Inputs(sample.Trial{Sizes: sizes, Style: style})
			if err != nil {
				t.Fatal(err)
			}
			var outputs []ort.Value
			if outputs, last = orttest.Runtime(t).Run(t.Context(), ort.Model{Path: path}, ort.Options{Level: ort.LevelNone}, inputs); last == nil {
				return sizes, outputs
			}
		}
	}
	t.Fatal(last)
	return nil, nil
}

func TestShapesEqualThoseOfARun(t *testing.T) {
	needThorough(t)
	var total, resolved, dependent int
	for _, path := range testenv.Models(t, testenv.Hydrated(t)) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			m := modeltest.Open(t, path)
			table := mustInfer(t, m, facts.Options{Proven: true})
			values := slices.DeleteFunc(computed(m), func(v *graph.Value) bool { return table.Of(v).Contents != nil })
			sampler, err := sample.New(m, sample.Options{})
			if err != nil {
				t.Fatal(err)
			}
			probe := withShapeOutputs(t, m, values)
			for round, sizings := range sampler.Sizings() {
				if round > 0 && len(facts.DimNames(m)) == 0 {
					break
				}
				sizes, outputs := firstRun(t, probe, sampler, sizings)
				for i, v := range values {
					want, _ := outputs[i].Tensor.Int64s()
					right, complete := matches(table.Of(v), sizes, want)
					if !right {
						t.Fatalf("%s, from %s, is %s at %v; the run gives %v", v.Name(), v.Producer().Op(), table.Of(v), sizes, want)
					}
					if total++; complete {
						resolved++
					} else if o := table.Origin(v); isDataDependent(o) {
						dependent++
					} else {
						t.Logf("%s is %s: %s", v.Name(), table.Of(v), o)
					}
				}
			}
		})
	}
	if t.Logf("%d shapes: %d resolved, %d depend on data", total, resolved, dependent); resolved*100 < (total-dependent)*99 {
		t.Error("fewer than 99% of the rest are resolved")
	}
}

// isDataDependent reports whether the origin is an operator that counts data, or one that reads a size computed from data.
func isDataDependent(o facts.Origin) bool {
	if o.Kind != facts.DataDependent {
		return false
	}
	seen, work := map[*graph.Value]bool{}, slices.Clone(o.Node.Inputs())
	if o.Node.Is("Reshape", "Expand", "Slice", "Pad", "Tile", "Resize", "TopK", "Split") {
		work = work[1:]
	}
	for len(work) > 0 {
		v := work[0]
		if work = work[1:]; v == nil || seen[v] {
			continue
		}
		if seen[v] = true; v.IsInput() {
			return true
		}
		if n := v.Producer(); n != nil && !n.Is("Shape", "Size") {
			work = append(work, n.Inputs()...)
		}
	}
	return false
}
