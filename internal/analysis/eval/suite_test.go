package eval

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/npy"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

// evaluate computes a model whose inputs are all constants.
func evaluate(m *graph.Model, limits Limits) ([]*tensor, error) {
	return (&call{budget: &limits}).runBody(m.Graph(), nil)
}

var generous = Limits{Elements: 1 << 24, Steps: 1 << 32}

// agree reports whether two tensors have one shape and, up to the rounding of floats, the same elements.
func agree(got, want *tensor) bool {
	if !slices.Equal(got.Shape(), want.Shape()) {
		return false
	}
	if !want.Type().IsFloat() {
		return got.Equal(want)
	}
	tolerance, floor := 1e-3, 0.01
	if got.Type().Bits() == 16 {
		tolerance, floor = 2e-2, 0.05
	}
	return slices.EqualFunc(values[float64](got), values[float64](want), func(a, b float64) bool {
		return a == b || isNaN(a) && isNaN(b) || !math.IsInf(b, 0) && math.Abs(a-b) <= tolerance*(math.Abs(b)+floor)
	})
}

// suiteCases returns the paths of ONNX's operator cases, without their suffixes.
func suiteCases(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(testenv.Suite(t), "*.npz"))
	if err != nil {
		t.Fatal(err)
	}
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(path, ".npz")
	}
	return paths
}

func TestOperatorSuite(t *testing.T) {
	right, exercised := 0, map[string]bool{}
	cases := suiteCases(t)
	for _, path := range cases {
		name := filepath.Base(path)
		m, err := graph.Open(path + ".constant.onnx")
		if err != nil {
			t.Fatal(err)
		}
		got, err := evaluate(m, generous)
		switch {
		case errors.Is(err, ErrUnsupported):
			t.Logf("%s: %v", name, err)
		case err != nil:
			t.Errorf("%s: %v", name, err)
		case matchesSuite(t, m, got, path):
			right++
			for n := range m.Graph().AllNodes() {
				exercised[n.Op()] = true
			}
		}
		if err := m.Close(); err != nil {
			t.Fatal(err)
		}
	}
	t.Logf("%d of %d cases are right, over %d operators", right, len(cases), len(exercised))
	if least := 1700; right < least {
		t.Errorf("only %d cases are right, want %d", right, least)
	}
}

func matchesSuite(t *testing.T, m *graph.Model, got []*tensor, path string) bool {
	t.Helper()
	arrays, err := npy.ReadFile(path + ".npz")
	if err != nil {
		t.Fatal(err)
	}
	for i, v := range got {
		want, declared := arrays[i].Value, m.Graph().Outputs()[i].Type().Elem
		if v.Type() != declared || !agree(v, want) {
			t.Errorf("%s: output %d is %v, want %v as %v", filepath.Base(path), i, v, want, declared)
			return false
		}
	}
	return true
}
