package opset

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/npy"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var full = flag.Bool("full", false, "convert all operator cases and corpus models, not a sample")

// convert returns a converted clone of m, or nil and what blocks it.
func convert(t testing.TB, m *graph.Model, target int, o Options) (*graph.Model, *Report) {
	t.Helper()
	e, err := edit.New(m.Clone(), facts.Options{Proven: true})
	if err != nil {
		t.Fatal(err)
	}
	report, err := Convert(e, target, o)
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Blockers) > 0 {
		return nil, report
	}
	if findings := ruletest.Errors(t, e.Model); findings != nil && ruletest.Errors(t, m) == nil {
		t.Errorf("at opset %d the model is not valid: %v", target, findings)
	}
	return e.Model, report
}

// sampled returns every nth path, or all with -full.
func sampled(paths []string, nth int) (some []string) {
	for i, path := range paths {
		if *full || i%nth == 0 {
			some = append(some, path)
		}
	}
	return some
}

func run(t *testing.T, m *graph.Model, inputs map[string]*tensorvalue.Value) ([]*tensorvalue.Value, error) {
	t.Helper()
	return orttest.Try(t, modeltest.Marshal(t, m, onnxpb.Binary), inputs)
}

// suiteCase opens an operator case. Its first input is given at run time, and the others are constants.
func suiteCase(t *testing.T, path string) (*graph.Model, map[string]*tensorvalue.Value) {
	t.Helper()
	m, inputs := modeltest.Open(t, path), map[string]*tensorvalue.Value{}
	for v := range m.Graph().Initializers() {
		if value, err := v.Initializer().Value(); err == nil && !v.IsInput() {
			v.MakeInput(v.Type())
			v.Graph().RemoveInitializer(v)
			inputs[v.Name()] = value
		}
		break
	}
	return m, inputs
}

// TestOperatorSuite takes ONNX's operator cases to other opsets, and from the
// oldest of them up again. The runtime must compute the results that ONNX gives.
func TestOperatorSuite(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testenv.Suite(t), "*.constant.onnx"))
	if err != nil {
		t.Fatal(err)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path, "_expanded") })
	tally := map[string]int{}
	for _, path := range sampled(paths, 25) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".constant.onnx"), func(t *testing.T) {
			m, inputs := suiteCase(t, path)
			if m.Opset("") < Oldest {
				return
			}
			want, runs := expected(t, m, inputs, strings.TrimSuffix(path, ".constant.onnx")+".npz")
			if want == nil {
				return
			}
			oldest := m
			for _, target := range []int{17, 13, 11, 7, 23} {
				source := m
				if target == 23 {
					source = oldest
				}
				converted, outcome := judge(t, source, target, inputs, want, runs)
				tally[fmt.Sprintf("opset %2d: %s", target, outcome)]++
				oldest = cmp.Or(converted, oldest)
			}
		})
	}
	for _, key := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%s: %d", key, tally[key])
	}
}

// expected returns the results that ONNX gives, and whether the runtime runs m
// itself. They are nil if the runtime disagrees, or they are random or not all tensors.
func expected(t *testing.T, m *graph.Model, inputs map[string]*tensorvalue.Value, path string) (want []*tensorvalue.Value, runs bool) {
	t.Helper()
	arrays, err := npy.ReadFile(path)
	if err != nil || len(arrays) != len(m.Graph().Outputs()) {
		return nil, false
	}
	if slices.ContainsFunc(slices.Collect(m.Graph().Nodes()), ops.IsRandom) && !strings.Contains(path, "dropout") {
		return nil, false
	}
	got, failure := run(t, m, inputs)
	for i, v := range m.Graph().Outputs() {
		if v.Type().Elem > tensorvalue.BFloat16 { // NumPy files do not hold these as they are
			return got, true
		}
		value, err := arrays[i].Value.Convert(v.Type().Elem)
		if err != nil {
			return nil, false
		}
		want = append(want, value)
	}
	if failure == nil && !slices.EqualFunc(got, want, ruletest.Agree) {
		return nil, true
	}
	return want, failure == nil
}

// judge converts m, and expects the runtime to give want. It must run the result only if it runs the original.
func judge(t *testing.T, m *graph.Model, target int, inputs map[string]*tensorvalue.Value, want []*tensorvalue.Value, runs bool) (*graph.Model, string) {
	t.Helper()
	converted, report := convert(t, m, target, Options{})
	if converted == nil {
		t.Logf("blocked at %d: %s: %s", target, report.Blockers[0].Op, report.Blockers[0].Text)
		return nil, "blocked"
	}
	got, err := run(t, converted, inputs)
	switch {
	case err != nil && (!runs || strings.Contains(err.Error(), "Could not find an implementation")):
		t.Logf("no kernel at %d: %v", target, err)
		return converted, "valid, but the runtime has no kernel"
	case err != nil:
		t.Errorf("at opset %d: %v", target, err)
	case !slices.EqualFunc(got, want, ruletest.Agree):
		t.Errorf("at opset %d: got %v, want %v", target, got, want)
	default:
		return converted, "same results"
	}
	return nil, "wrong"
}
