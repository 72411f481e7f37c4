package opset

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func TestCases(t *testing.T) { ruletest.Cases(t, "testdata/cases.txtar", runCase) }

func spell(remarks []Remark) string {
	var words []string
	for _, r := range remarks {
		words = append(words, r.Node, r.Text)
	}
	return strings.Join(words, " ")
}

// runCase returns the converted model as text, or its blockers.
func runCase(t *testing.T, text string) string {
	t.Helper()
	says, text := ruletest.Directives(text)
	var from, to int
	if _, err := fmt.Sscan(says["move"], &from, &to); err != nil {
		t.Fatal(err)
	}
	if !strings.HasPrefix(text, "<") {
		text = fmt.Sprintf("<ir_version: 10, opset_import: [\"\" : %d]>\n%s", from, text)
	}
	before := modeltest.Parse(t, text)
	after, report := convert(t, before, to, Options{StandardOnly: strings.HasSuffix(says["move"], "standard")})
	blockers := spell(report.Blockers)
	if (blockers == "") != (says["blocked"] == "") || !strings.Contains(blockers, says["blocked"]) {
		t.Fatalf("blocked by %q, want %q", blockers, says["blocked"])
	}
	if after == nil {
		return blockers
	}
	if got := modeltest.Ops(after); got != says["ops"] || !strings.Contains(spell(report.Warnings), says["warning"]) {
		t.Errorf("got %q with warnings %q", got, report.Warnings)
	}
	if says["values"] == "" {
		t.Run("values", func(t *testing.T) {
			ruletest.SameResults(t, before, after)
		})
	}
	return modeltest.Text(t, after)
}

func TestRandomGraphsKeepTheirResults(t *testing.T) {
	for seed := range uint64(20) {
		c := randomgraph.New(seed, randomgraph.Options{})
		want, err := run(t, c.Model, c.Inputs(0))
		for _, target := range []int{11, 14, 24} {
			if err == nil {
				judge(t, c.Model, target, c.Inputs(0), want, true)
			}
		}
	}
}

// An entry at a version where its operator does not change would never be used.
func TestChangesAreVersionsOfTheirOperators(t *testing.T) {
	for _, c := range changes() {
		for op := range strings.FieldsSeq(c.ops) {
			if found := schema.Lookup("", op, c.version); found == nil || found.Since != c.version {
				t.Errorf("%s has no version %d", op, c.version)
			}
		}
	}
}

func TestInitializersStayConstantAcrossIRVersion4(t *testing.T) {
	m := modeltest.Parse(t, `<ir_version: 3, opset_import: ["" : 8]>
		g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Add(x, w) }`)
	for _, step := range []struct{ version, inputs int }{{7, 1}, {3, 2}} {
		frozen, err := SetIRVersion(m, step.version)
		if g := m.Graph(); err != nil || frozen != nil || len(g.Inputs()) != step.inputs || g.Value("w").Constant() == nil || ruletest.Errors(t, m) != nil {
			t.Errorf("at version %d: %v, %v\n%s", step.version, frozen, err, modeltest.Text(t, m))
		}
	}
	m.SetIRVersion(4)
	if frozen, _ := SetIRVersion(m, 3); !slices.Equal(frozen, []string{"w"}) {
		t.Errorf("froze %q", frozen)
	}
	m.SetOpset("", 13)
	if _, err := SetIRVersion(m, 6); !errors.Is(err, ErrIRVersion) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkConvert(b *testing.B) {
	m := graph.New("chain", 20)
	x := m.Graph().AddInput("x", graph.TensorType(tensorvalue.Float32, graph.Dims(2, 3)...))
	for i := range 10_000 {
		x = m.Graph().AddNode(graph.NodeSpec{Op: []string{"Relu", "Softmax", "Neg", "Gelu"}[i%4], Inputs: []*graph.Value{x}}).Output(0)
	}
	m.Graph().AddOutput(x)
	for b.Loop() {
		e, err := edit.New(m.Clone(), facts.Options{Proven: true})
		if err == nil {
			_, err = Convert(e, 11, Options{})
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
