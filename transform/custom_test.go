package transform_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/transform"
)

func withGate(t *testing.T, text string, gate graph.TypeFunc) *graph.Model {
	t.Helper()
	m := modeltest.Parse(t, `<ir_version: 10, opset_import: ["": 17, "acme": 1, "local": 1]>`+text)
	m.SetTypeFunc("acme::Gate", gate)
	return m
}

func likeInput(_ *graph.Node, in []graph.Type) ([]graph.Type, error) { return in[:1], nil }

func TestSimplifySeesThroughATypeFunc(t *testing.T) {
	madeUp := func(_ *graph.Node, in []graph.Type) ([]graph.Type, error) {
		return []graph.Type{graph.TensorType(in[0].Elem, graph.Named("k"), graph.Named("l"), graph.Named("m"))}, nil
	}
	for name, c := range map[string]struct {
		gate     graph.TypeFunc
		reshapes bool
	}{"none": {nil, true}, "like its input": {likeInput, false}, "made-up names": {madeUp, true}} {
		m := withGate(t, `g (float[n,?,4] x) => (float[?,?,?] y) {
			a = acme.Gate(x)  b = acme.Gate(a)  s = Shape(a)  r = Expand(b, s)  y = Relu(r) }`, c.gate)
		if _, err := transform.Simplify(m, transform.SimplifyOptions{}); err != nil {
			t.Fatal(err)
		}
		if ops := modeltest.Ops(m); strings.Contains(ops, "Expand") != c.reshapes {
			t.Errorf("%s: left %s", name, ops)
		}
	}
}

func TestATypeFuncGoesWithItsModel(t *testing.T) {
	second := withGate(t, `g (float[n,4] x) => (float[?,?] y) { a = local.F(x)  y = Relu(a) }
		<domain: "local", opset_import: ["acme": 1]> F (p) => (q) { q = acme.Gate(p) }`, likeInput)
	first := withGate(t, `g (float[n,4] u) => (float[n,4] x) { x = Neg(u) }`, nil)
	merged, _, err := transform.Merge(first, second, transform.MergeOptions{})
	if err != nil {
		t.Fatal(err)
	}
	part, err := transform.Extract(merged, transform.ExtractOptions{Outputs: []string{"a"}})
	if err != nil {
		t.Fatal(err)
	}
	if got := part.Graph().Outputs()[0].Type().String(); got != "float32[n,4]" || len(first.TypeFuncs()) > 0 {
		t.Errorf("the part gives %s, and the first model has %v", got, first.TypeFuncs())
	}
}

func TestCheckAsksATypeFunc(t *testing.T) {
	for want, gate := range map[string]graph.TypeFunc{
		"is not known":         nil,
		"broadcast":            likeInput,
		"needs a square":       func(*graph.Node, []graph.Type) ([]graph.Type, error) { return nil, errors.New("it needs a square") },
		"its TypeFunc gives 0": func(*graph.Node, []graph.Type) ([]graph.Type, error) { return nil, nil },
	} {
		m := withGate(t, `g (float[2,4] x, float[3] z) => (float[?,?] y) { a = acme.Gate(x)  y = Add(a, z) }`, gate)
		m.SetOpset("local", 0)
		findings, err := check.Model(m, check.Options{})
		if err != nil || len(findings) != 1 || !strings.Contains(findings[0].Message, want) {
			t.Errorf("want one finding with %q, got %v, %v", want, findings, err)
		}
	}
}
