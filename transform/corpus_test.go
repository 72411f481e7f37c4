package transform_test

import (
	"flag"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

var full = flag.Bool("full", false, "convert every corpus model, not a sample")

// forCorpus runs a test on the corpus models with weights: the named ones, or all with -full.
func forCorpus(t *testing.T, sample []string, test func(*testing.T, *live.Runtime, *graph.Model)) {
	t.Helper()
	paths := testenv.Models(t, testenv.Hydrated(t))
	rt, err := live.Open(t.Context(), live.Config{})
	if err != nil {
		testenv.Missing(t, "%v", err)
	}
	for _, path := range paths {
		if name := strings.TrimSuffix(filepath.Base(path), ".onnx"); *full || slices.Contains(sample, name) {
			t.Run(name, func(t *testing.T) { test(t, rt, modeltest.Open(t, path)) })
		}
	}
	if err := rt.Close(); err != nil {
		t.Error(err)
	}
}

func compareValid(t *testing.T, rt *live.Runtime, before, after *graph.Model) *live.Comparison {
	t.Helper()
	if findings := ruletest.Errors(t, after); findings != nil {
		t.Fatalf("the result is not valid: %v", findings[:min(len(findings), 5)])
	}
	c, err := rt.Compare(t.Context(), before, after, live.CompareOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if c.Failure != "" {
		t.Fatalf("the result %s", c.Failure)
	}
	return c
}

func TestCorpusKeepsItsResultsAtOtherOpsets(t *testing.T) {
	sample := []string{"squeezenet-op11", "llama-dynamo-op23", "vit-functions", "gated-if"}
	forCorpus(t, sample, func(t *testing.T, rt *live.Runtime, m *graph.Model) {
		for _, opset := range []int{11, 13, 17, 23} {
			if opset != m.Opset("") {
				t.Run(strconv.Itoa(opset), func(t *testing.T) { keepsResults(t, rt, m, opset) })
			}
		}
	})
}

func keepsResults(t *testing.T, rt *live.Runtime, m *graph.Model, opset int) {
	t.Helper()
	after := m.Clone()
	if _, err := transform.ConvertOpset(after, opset, transform.OpsetOptions{}); err != nil {
		if opset > 21 && strings.Contains(err.Error(), "choose opset 21") {
			t.Skipf("the runtime lacks a version 22 that only added bfloat16: %v", err)
		}
		t.Fatal(err)
	}
	c := compareValid(t, rt, m, after)
	if !c.Equal() {
		tight := 1e-4 // one step is within the tolerance of a quantized model
		located, err := rt.Compare(t.Context(), m, after, live.CompareOptions{Locate: true, RTol: &tight})
		if err == nil && located.First != nil && isRoundedMean(located.First) {
			t.Skipf("from %s on, ties round the other way", located.First.Name())
		}
	}
	for _, d := range c.Outputs {
		if !d.Equal {
			t.Errorf("output %s differs by %g (cosine %g) %s", d.Name(), d.MaxError, d.Cosine, d.Mismatch)
		}
	}
}

// isRoundedMean reports a quantized average that is off by one step. The mean of
// quantized numbers is often a tie, and the runtime sums in another order from opset 19.
func isRoundedMean(d *live.Difference) bool {
	n := d.A.Producer()
	return n.Is("QuantizeLinear") && n.Input(0).Producer().Is("AveragePool") && d.MaxError <= 1
}

func TestCorpusInHalfPrecision(t *testing.T) {
	forCorpus(t, []string{"squeezenet-op11", "llama-dynamo-op23", "vit-functions", "gated-if"}, func(t *testing.T, rt *live.Runtime, m *graph.Model) {
		if strings.Contains(modeltest.Ops(m), "Quantize") {
			t.Skip("the model is quantized")
		}
		discrete := exposeSmoothPart(m)
		after := m.Clone()
		if _, err := transform.ConvertPrecision(after, tensorvalue.Float16, transform.PrecisionOptions{}); err != nil {
			t.Fatal(err)
		}
		worst := 1.0
		for _, d := range compareValid(t, rt, m, after).Outputs {
			if !discrete[d.A] && !d.Random && !d.Blank {
				worst = min(worst, d.Cosine)
			}
		}
		if t.Logf("lowest cosine: %.6f", worst); !(worst >= 0.99) {
			t.Fail()
		}
	})
}

// exposeSmoothPart makes outputs of the floats that enter the first discrete
// steps, and returns the values that lie behind those.
func exposeSmoothPart(m *graph.Model) map[*graph.Value]bool {
	g, discrete := m.Graph(), map[*graph.Value]bool{}
	table, _ := facts.Infer(m, facts.Options{})
	for n := range g.Nodes() {
		behind := slices.ContainsFunc(append(n.Captures(), n.Inputs()...), func(v *graph.Value) bool { return discrete[v] })
		decides := n.Is("TopK", "ArgMax", "NonMaxSuppression", "Ceil", "Greater", "GreaterOrEqual", "Less", "LessOrEqual") && table.Of(n.Input(0)).Elem.IsFloat()
		if x := n.Input(0); decides && !behind && x.Producer() != nil && !x.IsOutput() {
			x.SetType(table.TypeOf(x))
			g.AddOutput(x)
		}
		for _, v := range n.Outputs() {
			discrete[v] = v != nil && (behind || decides)
		}
	}
	return discrete
}
