package facts_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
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
	if table.Problems() != nil {
		return nil, 0, errors.New(table.Problems()[0].Message)
	}
	for _, v := range computed(exposed) {
		if !v.IsOutput() {
			exposed.Graph().AddOutput(v)
		}
	}
	provokeRewrite(exposed.Graph())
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

// provokeRewrite adds a DequantizeLinear with two readers. The runtime copies
// it at any level, and only a graph that has changed is saved with its shapes.
func provokeRewrite(g *graph.Graph) {
	scale := g.AddInput("provoke_scale", graph.TensorType(tensorvalue.Float32))
	x := g.AddInput("provoke_x", graph.TensorType(tensorvalue.Uint8))
	y := g.AddNode(graph.NodeSpec{Op: "DequantizeLinear", Inputs: []*graph.Value{x, scale}}).Outputs()
	for range 2 {
		g.AddOutput(g.AddNode(graph.NodeSpec{Op: "Neg", Inputs: y}).Output(0))
	}
}

// sameIfFixed lets a 0 pass for unknown, which is what some shape functions make of a name.
func sameIfFixed(ours, theirs graph.Dim) bool {
	_, fixed := ours.Size()
	size, _ := theirs.Size()
	return ours == theirs || (!fixed && size == 0 && theirs.Name() == "" && (ours.Name() == "" || theirs == graph.Fixed(0)))
}

// weightsToInputs lets a model whose weights are absent load.
func weightsToInputs(m *graph.Model) {
	for _, v := range slices.Collect(m.Graph().Values()) {
		stored, n := cmp.Or(v.Initializer(), v.Constant()), v.Producer()
		if stored == nil {
			continue
		}
		if _, err := stored.Value(); err != nil {
			v.MakeInput(graph.TensorType(stored.Type(), graph.Dims(stored.Shape()...)...))
			if m.Graph().RemoveInitializer(v); n != nil {
				n.Remove()
			}
		}
	}
}

func TestRuntimeModeOnCorpus(t *testing.T) {
	needThorough(t)
	total := 0
	for _, path := range testenv.Corpus(t) {
		m := modeltest.Open(t, path)
		weightsToInputs(m)
		differences, compared, err := runtimeDifferences(t, m)
		if total += compared; err != nil || len(differences) > 0 {
			t.Errorf("%s: %v; %d differences: %q", filepath.Base(path), err, len(differences), differences[:min(len(differences), 1)])
		}
	}
	t.Logf("%d values compared", total)
}

func TestRuntimeModeOnSuite(t *testing.T) {
	needThorough(t)
	total, families := 0, map[string]int{}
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
		family := strings.Join(strings.SplitN(filepath.Base(path)+"_", "_", 4)[:3], "_") + strconv.FormatBool(strings.Contains(path, "expanded"))
		if families[family]++; families[family] > 4 {
			continue // the rest are much alike
		}
		with(t, path+".constant.onnx", func(m *graph.Model) { compare(path, m) })
		with(t, path+".onnx", func(m *graph.Model) {
			compare(path, m.Clone())
			for _, opset := range []int{11, 13, 17} { // old versions have shape functions of their own
				if older := m.Clone(); opset < m.Opset("") && m.Graph().NumNodes() == 1 {
					older.SetOpset("", opset)
					compare(path, older)
				}
			}
			nameInputDims(m)
			compare(path, m.Clone())
			// Of an unranked query, the runtime makes a scalar.
			if inputs := m.Graph().Inputs(); len(inputs) > 0 && m.Graph().NumNodes() == 1 && !strings.Contains(path, "attention") {
				inputs[0].SetType(graph.Type{Kind: graph.TensorKind, Elem: inputs[0].Type().Elem})
				compare(path, m)
			}
		})
	}
	if t.Logf("%d values compared", total); total < 5000 {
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

// compareWithRuns checks every shape at two sizes, and tells note whether each was resolved.
func compareWithRuns(t *testing.T, m *graph.Model, note func(v *graph.Value, o facts.Origin, resolved bool)) {
	t.Helper()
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
			note(v, table.Origin(v), complete)
		}
	}
}

func TestShapesEqualThoseOfARun(t *testing.T) {
	needThorough(t)
	var total, resolved, dependent int
	for _, path := range testenv.Models(t, testenv.Hydrated(t)) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			compareWithRuns(t, modeltest.Open(t, path), func(v *graph.Value, o facts.Origin, complete bool) {
				if total++; complete {
					resolved++
				} else if isDataDependent(o) {
					dependent++
				} else {
					t.Logf("%s is not resolved: %s", v.Name(), o)
				}
			})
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
	seen, work := map[*graph.Value]bool{}, slices.Concat(o.Node.Inputs(), o.Node.Captures())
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
