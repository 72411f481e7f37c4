package facts_test

import (
	"math"
	"testing"

	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func seeds() uint64 {
	if *thorough {
		return 300
	}
	return 40
}

// sameElements compares all that a fact says of a tensor's elements with their true values.
func sameElements(t *testing.T, f *shape.Fact, sizes map[string]int64, truth *tensorvalue.Value) bool {
	t.Helper()
	want, err := truth.Float64s()
	if err != nil {
		t.Fatal(err)
	}
	for i, e := range f.Elements {
		if got, ok := e.Eval(sizes); ok && float64(got) != want[i] {
			return false
		}
	}
	if value := f.Value(); value != nil {
		got, _ := value.Float64s()
		for i := range got {
			if math.Abs(got[i]-want[i]) > 1e-4*max(1, math.Abs(want[i])) {
				return false
			}
		}
	}
	return true
}

func TestRandomGraphsAgainstRuntime(t *testing.T) {
	total, resolved := 0, 0
	for seed := range seeds() {
		c := randomgraph.New(seed, randomgraph.Options{ExposeAll: true})
		symbolic, bytes := mustInfer(t, c.Model, facts.Options{Proven: true}), modeltest.Marshal(t, c.Model, onnxpb.Binary)
		plain := mustInfer(t, c.Model, facts.Options{})
		if problems := symbolic.Problems(); problems != nil {
			t.Fatalf("seed %d: %s: %s", seed, problems[0].Node.Op(), problems[0].Message)
		}
		for i, sizes := range c.Sizes {
			outputs, err := orttest.Try(t, bytes, c.Inputs(i))
			if err != nil {
				t.Errorf("seed %d at %v: %v", seed, sizes, err)
				break
			}
			fixed := mustInfer(t, c.Model, facts.Options{Dims: sizes, Proven: true})
			for j, v := range c.Model.Graph().Outputs() {
				for _, f := range []*shape.Fact{symbolic.Of(v), plain.Of(v), fixed.Of(v)} {
					right, complete := matches(f, sizes, outputs[j].Shape())
					if !right || f.Elem != outputs[j].Type() || !sameElements(t, f, sizes, outputs[j]) {
						t.Fatalf("seed %d at %v: %s is %s %v; the run gives %s\n%s", seed, sizes, v.Name(), f, f.Elements, outputs[j], modeltest.Text(t, c.Model))
					}
					if total++; complete {
						resolved++
					}
				}
			}
		}
	}
	if t.Logf("%d of %d shapes are resolved", resolved, total); resolved*100 < total*97 {
		t.Error("too few")
	}
}

func TestRuntimeModeOnRandomGraphs(t *testing.T) {
	for seed := range seeds() {
		c := randomgraph.New(seed, randomgraph.Options{Static: seed%2 == 0})
		if differences, _, err := runtimeDifferences(t, c.Model); err != nil || differences != nil {
			t.Errorf("seed %d: %v %q", seed, err, differences[:min(1, len(differences))])
		}
	}
}
