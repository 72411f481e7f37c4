package shrink_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/internal/runtime/shrink"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A pickyJudge finds the fault in any valid model that has some property. All its values are zeros.
type pickyJudge struct {
	t        *testing.T
	faulty   func(*graph.Model) bool
	suspect  string
	asked    int
	patience int // the questions that it answers; 0 for all
}

var errTired = errors.New("tired")

func (j *pickyJudge) Values(_ context.Context, c *shrink.Case, names []string) (shrink.Tensors, error) {
	table, err := facts.Infer(c.Model, facts.Options{})
	values := shrink.Tensors{}
	for _, name := range names {
		t := table.TypeOf(c.Model.Graph().Value(name))
		if shape, static := t.Static(); static {
			values[name], _ = tensorvalue.Zeros(t.Elem, shape)
		}
	}
	return values, err
}

func (j *pickyJudge) Shows(_ context.Context, c, _ *shrink.Case) (bool, error) {
	if j.asked++; j.asked == j.patience {
		return false, errTired
	}
	if report, err := check.Model(c.Model, check.Options{}); err != nil || check.HasErrors(report) {
		j.t.Errorf("an invalid candidate: %v, %v", report, err)
	}
	for _, v := range query.RequiredInputs(c.Model) {
		if c.Inputs[v.Name()] == nil {
			j.t.Errorf("no value for the input %s", v.Name())
		}
	}
	return j.faulty(c.Model), nil
}

func (j *pickyJudge) Suspects(m *graph.Model) []*graph.Node { return withOp(m, j.suspect) }

func withOp(m *graph.Model, op string) []*graph.Node {
	return query.Nodes(m, func(n *graph.Node) bool { return n.Op() == op })
}

// feeds is the property of having a node of one operator among the ancestors of one of another.
func feeds(first, second string) func(*graph.Model) bool {
	return func(m *graph.Model) bool {
		return slices.ContainsFunc(withOp(m, second), func(n *graph.Node) bool {
			_, before := query.Ancestry(n.Outputs(), nil)
			return slices.ContainsFunc(withOp(m, first), func(n *graph.Node) bool { return before[n] })
		})
	}
}

func chain(length int, special map[int]string) string {
	var body strings.Builder
	for i := range length {
		op, ok := special[i]
		if !ok {
			op = "Relu"
		}
		fmt.Fprintf(&body, "v%d = %s(v%d)\n", i+1, op, i)
	}
	return fmt.Sprintf(`g (float[2] v0) => (float[2] v%d) { %s }`, length, &body)
}

func run(t *testing.T, text string, j *pickyJudge) (shrink.Result, string, error) {
	t.Helper()
	m := modeltest.Parse(t, text)
	inputs, err := sample.Fill(m, sample.Options{})
	if err != nil {
		t.Fatal(err)
	}
	j.t = t
	result, err := shrink.Run(t.Context(), &shrink.Case{Model: m, Inputs: inputs}, j, shrink.Options{})
	var ops []string
	for n := range result.Model.Graph().AllNodes() {
		ops = append(ops, n.Op())
	}
	return result, strings.Join(ops, " "), err
}

func TestFewNodesInFewQuestions(t *testing.T) {
	for name, c := range map[string]struct {
		model, first, second, suspect, want string
		questions                           int
	}{
		"one node":        {chain(500, map[int]string{333: "Erf"}), "Erf", "Erf", "", "Erf", 20},
		"suspected":       {chain(500, map[int]string{333: "Erf"}), "Erf", "Erf", "Erf", "Erf", 2},
		"a wrong suspect": {chain(500, map[int]string{7: "Sin", 333: "Erf"}), "Erf", "Erf", "Sin", "Erf", 24},
		"across the half": {chain(500, map[int]string{249: "Sin", 250: "Erf"}), "Sin", "Erf", "", "Sin Erf", 50},
		"far apart":       {chain(40, map[int]string{15: "Sin", 22: "Erf"}), "Sin", "Erf", "", "Sin Erf", 60},
		"in a function": {`<ir_version: 8, opset_import: ["": 17, "my": 1]> g (float[2] x) => (float[2] y) { a = Relu(x) y = my.F(a) }
			<domain: "my", opset_import: ["": 17]> F (p) => (q) { r = Neg(p) s = Erf(r) q = Abs(s) }`, "Erf", "Erf", "", "Erf", 10},
		"in a branch": {`g (float[2] x, bool c) => (float[2] y) { a = Relu(x) y = If(c) <
			then_branch = t () => (float[2] u) { u = Abs(a) }, else_branch = e () => (float[2] w) { n = Neg(a) w = Erf(n) }> }`, "Erf", "Erf", "", "Erf", 10},
		"quantized": {`g (float[2,2] x) => (float[2,2] y) <float s = {0.5}, int8[2,2] w = {1, 2, 3, 4}, int32[2] b = {1, 2}> {
			q = QuantizeLinear(x, s)  d = DequantizeLinear(q, s)  v = DequantizeLinear(w, s)  c = DequantizeLinear(b, s)
			g = Gemm(d, v, c)  r = QuantizeLinear(g, s)  e = DequantizeLinear(r, s)  y = Abs(e) }`,
			"DequantizeLinear", "Gemm", "", "DequantizeLinear Gemm", 15},
	} {
		t.Run(name, func(t *testing.T) {
			j := &pickyJudge{faulty: feeds(c.first, c.second), suspect: c.suspect}
			if _, got, err := run(t, c.model, j); err != nil || got != c.want || j.asked > c.questions {
				t.Errorf("got %q after %d questions, %v; want %q", got, j.asked, err, c.want)
			}
		})
	}
}

func TestTheBestSoFarSurvivesAnError(t *testing.T) {
	for patience, want := range map[int]int{1: 64, 3: 16} {
		result, _, err := run(t, chain(64, map[int]string{0: "Erf"}), &pickyJudge{faulty: feeds("Erf", "Erf"), patience: patience})
		if !errors.Is(err, errTired) || result.Nodes() != want || len(result.Inputs) != 1 {
			t.Errorf("stopped at question %d: %d nodes, %v", patience, result.Nodes(), err)
		}
	}
}

func TestOnlyNeededWeightsAreKept(t *testing.T) {
	numbers := "{" + strings.Repeat("1, 2, 3, ", 6) + "4, 5}"
	model := `<ir_version: 8, opset_import: ["": 17], doc_string: "secret", metadata_props: ["owner": "secret"]>
		g (float[20] x) => (float[20] y) <float[20] needed = ` + numbers + `, float[20] any = ` + numbers + `, float[20] unused = ` + numbers + `> {
			a = Sum(x, needed, any)  y = Mul(a, unused) }`
	original, err := modeltest.Parse(t, model).Graph().Value("needed").Initializer().Value()
	if err != nil {
		t.Fatal(err)
	}
	isOriginal := func(m *graph.Model, name string) bool {
		if m.Graph().Value(name) == nil {
			return false
		}
		value, err := m.Graph().Value(name).Initializer().Value()
		return err == nil && value.Equal(original)
	}
	result, got, err := run(t, model, &pickyJudge{faulty: func(m *graph.Model) bool { return isOriginal(m, "needed") }})
	if err != nil || got != "Sum" || isOriginal(result.Model, "any") || result.Model.Doc() != "" || len(result.Model.Metadata()) > 0 {
		t.Fatalf("got %q, %v", got, err)
	}
	var held []string
	result.EachConstant(func(name string, t *graph.Tensor) { held = append(held, fmt.Sprint(name, " ", result.MadeUp[t])) })
	if slices.Sort(held); !slices.Equal(held, []string{"any true", "needed false"}) {
		t.Errorf("made up: %q", held)
	}
}
