package facts_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/npy"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

// suiteCases returns the paths, less the extension, of ONNX's operator cases.
func suiteCases(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(testenv.Suite(t), "*.npz"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(path, ".npz")
	}
	return paths
}

// with opens a model for the length of a call, as a test's cleanup would keep thousands open.
func with(t *testing.T, path string, use func(*graph.Model)) {
	t.Helper()
	m, err := graph.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	use(m)
	if err := m.Close(); err != nil {
		t.Fatal(err)
	}
}

// nameInputDims gives every dim of every input a name of its own, and returns their sizes.
func nameInputDims(m *graph.Model) map[string]int64 {
	sizes := map[string]int64{}
	for _, v := range m.Graph().Inputs() {
		declared := v.Type()
		dims := make([]graph.Dim, len(declared.Shape))
		for axis, d := range declared.Shape {
			if size, ok := d.Size(); ok && size > 0 && v.Constant() == nil {
				d = graph.Named("d" + string(rune('a'+len(sizes)%26)) + strings.Repeat("x", len(sizes)/26))
				sizes[d.Name()] = size
			}
			dims[axis] = d
		}
		declared.Shape = dims
		v.SetType(declared)
	}
	return sizes
}

// matches compares a fact with a true shape. It is complete if every dim has a value at these sizes.
func matches(f *shape.Fact, sizes map[string]int64, want []int64) (right, complete bool) {
	if f.Rank() != len(want) {
		return !f.Ranked, false
	}
	complete = true
	for i, d := range f.Dims {
		d = d.Bind(sizes)
		if complete = complete && d.IsInt(); d.IsInt() && d != sym.Int(want[i]) {
			return false, false
		}
	}
	return true, complete
}

func TestOperatorSuite(t *testing.T) {
	cases, resolved := suiteCases(t), 0
	for _, path := range cases {
		truth, err := npy.ReadFile(path + ".npz")
		if err != nil {
			t.Fatal(err)
		}
		compare := func(m *graph.Model, sizes map[string]int64) (complete bool) {
			table := mustInfer(t, m, facts.Options{Proven: true})
			for _, p := range table.Problems() {
				t.Errorf("%s: %s: %s", filepath.Base(path), p.Node.Op(), p.Message)
			}
			complete = true
			for i, v := range m.Graph().Outputs() {
				right, whole := matches(table.Of(v), sizes, truth[i].Value.Shape())
				if complete = complete && whole; !right || table.Of(v).Elem != v.Type().Elem {
					t.Errorf("%s: %s is %s at %v, want %s%v", filepath.Base(path), v.Name(), table.Of(v), sizes, v.Type().Elem, truth[i].Value.Shape())
				}
			}
			return complete
		}
		with(t, path+".constant.onnx", func(m *graph.Model) {
			if compare(m, nil) {
				resolved++
			} else {
				t.Logf("left: %s", filepath.Base(path))
			}
		})
		with(t, path+".onnx", func(m *graph.Model) { compare(m, nameInputDims(m)) })
	}
	if t.Logf("%d of %d cases are resolved", resolved, len(cases)); resolved < 1800 {
		t.Error("too few")
	}
}
