package transform_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// outline returns a valid model's inputs, operators and outputs, as it is once saved.
func outline(t *testing.T, m *graph.Model) string {
	t.Helper()
	m = modeltest.Open(t, modeltest.File(t, m))
	if findings := ruletest.Errors(t, m); findings != nil {
		t.Errorf("%v in\n%s", findings, modeltest.Text(t, m))
	}
	ports := func(values []*graph.Value) (list []string) {
		for _, v := range values {
			list = append(list, v.Name()+":"+strings.TrimPrefix(v.Type().String(), "float32"))
		}
		return list
	}
	text := fmt.Sprint(ports(m.Graph().Inputs()), " ", modeltest.Ops(m), " ", ports(m.Graph().Outputs()))
	for _, f := range m.Functions() {
		text += " " + f.String()
	}
	return text
}

// expectOutline takes "error: words" for a failure.
func expectOutline(t *testing.T, m *graph.Model, err error, want string) {
	t.Helper()
	if words, fails := strings.CutPrefix(want, "error: "); fails || err != nil {
		if err == nil || !fails || !strings.Contains(err.Error(), words) {
			t.Fatalf("got the error %v, want %s", err, want)
		}
	} else if got := outline(t, m); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

const (
	residual = `g (float[n,4] x, float[4] bias) => (float[n,4] y) <float[4] w = {1, 2, 3, 4}> {
		k = Neg(w)  a = Mul(x, k)  b = Relu(a)  c = Add(b, bias)  d = Mul(c, k)  y = Add(d, a) }`
	branching = `g (bool c, float[n] x) => (float[n] y) { a = Exp(x)
		y = If(c) <then_branch = t () => (float[n] u) <float k = {2}> { [n] s = Mul(a, k)  u = Neg(s) }, else_branch = e () => (float[n] v) { s = Abs(x)  v = Sin(s) }> }`
	calling = `<ir_version: 10, opset_import: ["": 21, "my": 1]> g (float[2] x) => (float[2] y) { a = my.F(x)  y = my.G(a) }
		<domain: "my", opset_import: ["": 21]> F (p) => (q) { inner = Neg(p)  q = Exp(inner) }
		<domain: "my", opset_import: ["": 21]> G (p) => (q) { q = Abs(p) }`
	version3 = `<ir_version: 3, opset_import: ["": 9]> g (float[2] x, float[2] v, float[2] w) => (float[2] y) <float[2] v = {1, 2}, float[2] w = {3, 4}> { a = Mul(x, v)  y = Add(a, w) }`
)

func TestExtract(t *testing.T) {
	for _, c := range []struct{ name, model, inputs, outputs, want string }{
		{"head", residual, "", "b", "[x:[n,4]] Neg Mul Relu [b:[n,4]]"},
		{"middle", residual, "bias b", "#4", "[bias:[4] b:[n,4]] Neg Add Mul [d:[n,4]]"},
		{"at a weight", residual, "w", "k", "[w:[4]] Neg [k:[4]]"},
		{"missing", residual, "c", "", `error: also depend on "a"; add that to the inputs, or "x", from which`},
		{"missing for an output apart", residual, "c", "d b", `error: also depend on "x"; add that to the inputs, or cut`},
		{"missing next to the cut", residual, "b", "", `error: also depend on "bias", "a"; add that to the inputs, or "x", "bias",`},
		{"misspelt", residual, "", "bais", `error: did you mean "bias"`},
		{"captures", branching, "a c", "", `error: also depend on "x"`},
		{"out of a branch", branching, "", "u", "[x:[n]] Exp Mul Neg [u:[n]]"},
		{"within a branch", branching, "#1/else_branch/#0", "v", "[s:[n]] Sin [v:[n]]"},
		{"in and around a branch", branching, "", "u y", "[c:bool[] x:[n]] Exp If Mul Neg Abs Sin Mul Neg [u:[n] y:[n]]"},
		{"ambiguous", branching, "", "s", "error: 2 subgraphs"},
		{"functions", calling, "", "a", "[x:[2]] F [a:[2]] my::F"},
		{"inside a function", calling, "", "inner", "error: lies in function my::F"},
		{"IR 3", version3, "a", "", "[w:[2] a:[2]] Add [y:[2]]"},
		{"one of two results", "g (float[4] x) => (float[2] y) { a, b = Split<num_outputs = 2>(x)  y = Add(a, b) }", "x a", "", "[x:[4] a:[2]] Split Add [y:[2]]"},
		{"loop body", `g (int64 n, float[2] x) => (float[2] y) { y = Loop(n, "", x) <body = b (int64 i, bool go, float[2] s) => (bool on, float[2] r) { on = Identity(go)  r = Add(s, x) }> }`,
			"s x", "r", "[s:[2] x:[2]] Add [r:[2]]"},
		{"unknown operator", `<ir_version: 10, opset_import: ["": 21, "my": 1]> g (float[2] x) => (float[2] y) { a = my.Op(x)  y = Neg(a) }`, "a", "", "error: cannot be inferred"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := modeltest.Parse(t, c.model)
			text := modeltest.Text(t, m)
			part, err := transform.Extract(m, transform.ExtractOptions{Inputs: strings.Fields(c.inputs), Outputs: strings.Fields(c.outputs)})
			if expectOutline(t, part, err, c.want); modeltest.Text(t, m) != text {
				t.Error("the model itself has changed")
			}
		})
	}
}

func TestSplitCarriesSkipConnectionsButNoWeights(t *testing.T) {
	first, second, err := transform.Split(modeltest.Parse(t, residual), transform.SplitOptions{At: []string{"b"}})
	expectOutline(t, first, err, "[x:[n,4]] Neg Mul Relu [b:[n,4] a:[n,4]]")
	expectOutline(t, second, err, "[bias:[4] b:[n,4] a:[n,4]] Neg Add Mul Add [y:[n,4]]")
}

func TestSplitThenMergeComputesTheSame(t *testing.T) {
	for seed := range uint64(40) {
		c := randomgraph.New(seed, randomgraph.Options{})
		inner := slices.DeleteFunc(slices.Collect(c.Model.Graph().Values()), func(v *graph.Value) bool { return v.Producer() == nil || v.IsOutput() })
		at := inner[rand.New(rand.NewPCG(seed, 0)).IntN(len(inner))]
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			first, second, err := transform.Split(c.Model, transform.SplitOptions{At: []string{at.Name()}})
			if err != nil {
				t.Fatal(err)
			}
			whole, _, err := transform.Merge(first, second, transform.MergeOptions{KeepOutputs: true})
			if err != nil {
				t.Fatal(err)
			}
			var inputs, outputs []string
			for _, v := range c.Model.Graph().Outputs() {
				outputs = append(outputs, v.Name())
			}
			for _, v := range c.Model.Graph().Inputs() {
				if inputs = append(inputs, v.Name()); whole.Graph().Value(v.Name()) == nil {
					whole.Graph().AddInput(v.Name(), v.Type())
				}
			}
			if whole, err = transform.Extract(whole, transform.ExtractOptions{Inputs: inputs, Outputs: outputs}); err != nil {
				t.Fatal(err)
			}
			outline(t, whole)
			ruletest.SameResultsOn(t, c.Model, whole, c.Inputs(0))
		})
	}
}

func TestMerge(t *testing.T) {
	const plain = "g (float[n] x) => (float[n] y) { [node] t = Neg(x)  y = Exp(t) }"
	for _, c := range []struct {
		name, first, second string
		options             transform.MergeOptions
		want                string
	}{
		{name: "with itself", first: plain, second: plain, want: "[x:[n]] Neg Exp Neg Exp [y:[n]]"},
		{name: "keeping outputs", first: plain, second: plain, options: transform.MergeOptions{KeepOutputs: true}, want: "[x:[n]] Neg Exp Neg Exp [y:[n] y_1:[n]]"},
		{name: "dims and shared inputs", first: plain, second: "g (float[m] y, float[m] x, float[m] t) => (float[m] z) { z = Sum(x, y, t) }", want: "[x:[n] t:[n]] Neg Exp Sum [z:[n]]"},
		{name: "a dim of the same name", first: plain, second: "g (float[m] y, float[n] o) => (float[m] z, float[n] p) { z = Abs(y)  p = Abs(o) }", want: "[x:[n] o:[n_1]] Neg Exp Abs Abs [z:[n] p:[n_1]]"},
		{
			name: "dims that depend on data", first: "g (float[2] x) => (float[2] y, float[u] a) { a = Unique(x)  y = Abs(x) }",
			second: "g (float[2] y) => (float[u] b) { b = Unique(y) }", want: "[x:[2]] Unique Abs Unique [a:[u] b:[u_1]]",
		},
		{name: "passing through", first: plain, second: "g (float[m] a) => (float[m] a) { }", want: "[x:[n]] Neg Exp Identity [a:[n]]"},
		{name: "captures", first: plain, second: branching, options: transform.MergeOptions{Joins: []transform.Join{{"y", "x"}}}, want: "[x:[n] c:bool[]] Neg Exp Exp If Mul Neg Abs Sin [y:[n]]"},
		{name: "IR 3 first", first: version3, second: plain, want: "[x:[2]] Mul Add Neg Exp [y:[2]]"},
		{name: "IR 3 twice", first: version3, second: version3, want: "[x:[2] v:[2] w:[2] v_1:[2] w_1:[2]] Mul Add Mul Add [y:[2]]"},
		{name: "older opset", first: plain, second: `<ir_version: 6, opset_import: ["": 11]> g (float[m] a) => (float[1,m] z) { z = Unsqueeze<axes = [0]>(a) }`, want: "[x:[n]] Neg Exp Unsqueeze [z:[1,n]]"},
		{name: "functions", first: calling, second: strings.Replace(calling, "Abs", "Sin", 1), want: "[x:[2]] F G F Sin [y:[2]] my::F my::G"},
		{name: "unclear", first: plain, second: residual, want: "error: say what to join"},
		{name: "wrong type", first: plain, second: "g (float[2,2] y) => (float[2,2] z) { z = Neg(y) }", want: `error: output "y" is float32[n], but`},
		{name: "no such output", first: plain, second: plain, options: transform.MergeOptions{Joins: []transform.Join{{"t", "x"}}}, want: "error: in the first model"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m, _, err := transform.Merge(modeltest.Parse(t, c.first), modeltest.Parse(t, c.second), c.options)
			expectOutline(t, m, err, c.want)
		})
	}
}

func TestInterfaceEdits(t *testing.T) {
	type edit = func(*graph.Model) error
	rename := func(from, to string) edit { return func(m *graph.Model) error { return transform.Rename(m, from, to) } }
	addInput := func(name string, t graph.Type) edit {
		return func(m *graph.Model) error { return transform.AddInput(m, name, t) }
	}
	addOutput := func(name string) edit {
		return func(m *graph.Model) error { return transform.AddOutput(m, name, graph.Type{}) }
	}
	dropInput := func(name string) edit { return func(m *graph.Model) error { return transform.DropInput(m, name) } }
	dropOutput := func(name string) edit { return func(m *graph.Model) error { return transform.DropOutput(m, name) } }
	set := func(name string, v *tensorvalue.Value) edit {
		return func(m *graph.Model) error { return transform.SetWeight(m, name, v) }
	}
	fix := func(m *graph.Model) error {
		return transform.FixShapes(m, transform.ShapeOptions{Dims: map[string]int64{"n": 3}})
	}
	for _, c := range []struct {
		name, model string
		edits       []edit
		want        string
	}{
		{"rename to an inner name", branching, []edit{rename("x", "s")}, "[c:bool[] s:[n]] Exp If Mul Neg Abs Sin [y:[n]]"},
		{"rename to a taken name", residual, []edit{rename("x", "a")}, "error: already"},
		{"earlier output", calling, []edit{addOutput("a"), dropOutput("y")}, "[x:[2]] F [a:[2]] my::F"},
		{"last output", residual, []edit{dropOutput("y")}, "error: needs an output"},
		{"output in a branch", branching, []edit{addOutput("u")}, "error: inside a subgraph"},
		{"later input", residual, []edit{addInput("a", graph.Type{}), dropInput("x")}, "[bias:[4] a:[n,4]] Neg Relu Add Mul Add [y:[n,4]]"},
		{"new input", version3, []edit{addInput("flag", graph.TensorType(tensorvalue.Bool)), addInput("v", graph.Type{})}, "[x:[2] w:[2] flag:bool[] v:[2]] Mul Add [y:[2]]"},
		{"input in use", residual, []edit{dropInput("bias")}, "error: still in use"},
		{"input made constant", residual, []edit{set("bias", tensorvalue.Vector(1.0, 2, 3, 4)), dropInput("bias"), fix}, "[x:[3,4]] Neg Mul Relu Add Mul Add [y:[3,4]]"},
		{"weight of another shape", residual, []edit{set("w", tensorvalue.Vector[float32](1))}, "error: has the shape [1]"},
		{"inexact weight", branching, []edit{set("k", tensorvalue.Scalar[int64](1<<24+1))}, "error: cannot hold"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := modeltest.Parse(t, c.model)
			var err error
			for _, apply := range c.edits {
				err = errors.Join(err, apply(m))
			}
			expectOutline(t, m, err, c.want)
		})
	}
}

func TestNamesAndStoredShapesChangeNothingElse(t *testing.T) {
	before := modeltest.Parse(t, branching)
	m := before.Clone()
	stored, err := transform.StoreShapes(m)
	if named := transform.NameNodes(m); err != nil || stored != 6 || named != 5 || transform.NameNodes(m) != 0 {
		t.Errorf("stored %d and named %d: %v", stored, named, err)
	}
	outline(t, m)
	if r, err := diff.Models(before, m, diff.Options{}); err != nil || !r.Equal() {
		t.Error(r, err)
	}
	if stripped := transform.StripShapes(m); stripped != 3 || m.Graph().Value("a").Type().Ranked {
		t.Errorf("stripped %d", stripped)
	}
}

func TestStripWeights(t *testing.T) {
	secret := "{" + strings.Repeat("7, ", 19) + "7}"
	body := fmt.Sprintf("g (float[20] x, float[20] w) => (float[20] y) <float[20] w = %s> { k = Constant<value = float[20] %s>()  y = Sum(x, w, k) }", secret, secret)
	for header, want := range map[string]string{
		"":                                       "[x:[20]] ConstantOfShape ConstantOfShape Sum [y:[20]]",
		`<ir_version: 3, opset_import: ["": 8]>`: "[x:[20] w:[20]] Constant Sum [y:[20]]",
	} {
		m := modeltest.Parse(t, header+body)
		count, err := transform.StripWeights(m)
		if expectOutline(t, m, err, want); count != 2 || strings.Contains(modeltest.Text(t, m), "7, 7") {
			t.Errorf("stripped %d, leaving\n%s", count, modeltest.Text(t, m))
		}
	}
}
