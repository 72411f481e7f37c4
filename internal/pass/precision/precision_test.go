package precision

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func convert(t *testing.T, m *graph.Model, o Options) (*graph.Model, *Report) {
	t.Helper()
	e, err := edit.New(m.Clone(), facts.Options{Proven: true})
	if err != nil {
		t.Fatal(err)
	}
	report, err := Convert(e, o)
	if err != nil {
		t.Fatal(err)
	}
	if findings := ruletest.Errors(t, e.Model); findings != nil {
		t.Fatalf("the result is not valid: %v\n%s", findings, modeltest.Text(t, e.Model))
	}
	return e.Model, report
}

func TestCases(t *testing.T) { ruletest.Cases(t, "testdata/cases.txtar", runCase) }

func runCase(t *testing.T, text string) string {
	t.Helper()
	says, text := ruletest.Directives(text)
	name, all := strings.CutSuffix(cmp.Or(says["to"], "float16"), " interface")
	to, err := tensorvalue.ParseType(name)
	if err != nil {
		t.Fatal(err)
	}
	before := modeltest.Parse(t, text)
	after, report := convert(t, before, Options{To: to, Interface: all, Keep: func(n *graph.Node) bool { return n.Op() == says["keep"] }})
	if got := modeltest.Ops(after); got != says["ops"] || !strings.Contains(fmt.Sprint(*report), says["report"]) {
		t.Errorf("got %q and %v", got, *report)
	}
	back, _ := convert(t, after, Options{To: tensorvalue.Float32, Interface: all})
	if text := modeltest.Text(t, back); regexp.MustCompile(`\bb?float16\b|to(: int)? = 10`).MatchString(text) {
		t.Errorf("half precision is left in\n%s", text)
	}
	if says["values"] == "" {
		t.Run("values", func(t *testing.T) {
			ruletest.SameResults(t, before, back)
			if !all {
				runsAlike(t, before, after)
			}
		})
	}
	return modeltest.Text(t, after)
}

// runsAlike compares the outputs at half precision.
func runsAlike(t *testing.T, before, after *graph.Model) {
	t.Helper()
	sampler, err := sample.New(before, sample.Options{})
	if err != nil {
		t.Fatal(err)
	}
	drawn, err := sampler.Inputs(sample.Trial{Sizes: sample.Sizes{"n": 3}})
	if err != nil {
		t.Fatal(err)
	}
	inputs := map[string]*tensorvalue.Value{}
	for name, value := range drawn {
		inputs[name] = value.Tensor
	}
	want := orttest.Run(t, modeltest.Marshal(t, before, onnxpb.Binary), inputs)
	for i, got := range orttest.Run(t, modeltest.Marshal(t, after, onnxpb.Binary), inputs) {
		a, _ := got.Convert(tensorvalue.Float16)
		b, _ := want[i].Convert(tensorvalue.Float16)
		if got.Type() != want[i].Type() || !ruletest.Agree(a, b) {
			t.Errorf("output %d is %v, want %v", i, got, want[i])
		}
	}
}

func TestRandomGraphsStayValid(t *testing.T) {
	for seed := range uint64(100) {
		half, _ := convert(t, randomgraph.New(seed, randomgraph.Options{}).Model, Options{To: tensorvalue.Float16, Interface: seed%2 == 0})
		convert(t, half, Options{To: tensorvalue.Float32})
	}
}

func TestMeterJoinsElementsAcrossWrites(t *testing.T) {
	m := newMeter(tensorvalue.Float32, 65504)
	for chunk := range slices.Chunk(tensorvalue.Vector[float32](1, -7e4, float32(math.Inf(1)), 2).Bytes(), 3) {
		if _, err := m.Write(chunk); err != nil {
			t.Fatal(err)
		}
	}
	if e, misfit := m.result(formatOf(tensorvalue.Float16), 4); *misfit != (Misfit{Count: 1, Extreme: -7e4}) || e.span != (span{-7e4, math.Inf(1)}) {
		t.Errorf("got %+v and %+v", e, misfit)
	}
}
