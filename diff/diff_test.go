package diff_test

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func compare(t testing.TB, a, b *graph.Model, o diff.Options) *diff.Result {
	t.Helper()
	r, err := diff.Models(a, b, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func lines(r *diff.Result) string {
	var list []string
	for _, c := range r.Changes {
		list = append(list, string(c.Kind)+" "+c.String())
	}
	return strings.Join(list, "\n")
}

func TestChanges(t *testing.T) {
	const (
		g        = "g (float[2] x) => (float[2] y) "
		branches = "g (bool c, float[2] x) => (float[2] y) { a = Exp(x) y = If(c) <then_branch = t () => (float[2] u) { u = Neg(a) }, else_branch = e () => (float[2] v) { v = Abs(a) }> }"
		calls    = `<ir_version: 10, opset_import: ["": 21, "my": 1]> g (float[2] x) => (float[2] y) { y = my.F(x) }
			<domain: "my", opset_import: ["": 21]> F <k: float = 0.5> (a) => (c) { b = Neg(a) c = LeakyRelu<alpha: float = @k>(b) }`
	)
	changed := func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	for _, c := range []struct {
		name, a, b string
		names      bool
		want       []string // the start of each change
	}{
		{name: "renamed and reordered", a: g + "{ a = Exp(x) b = Neg(x) y = Sub(a, b) }", b: g + "{ a = Neg(x) b = Exp(x) y = Sub(b, a) }"},
		{name: "names", names: true, a: g + "{ [p] a = Exp(x) y = Add(a, a) }", b: g + "{ [q] b = Exp(x) y = Add(b, b) }",
			want: []string{`name Exp #0 "p": renamed to "q"`, `name Exp #0 "p": value "a" is renamed to "b"`}},
		{name: "stated default", a: g + "{ y = Softmax(x) }", b: g + "{ y = Softmax<axis = -1>(x) }"},
		{name: "stored otherwise", a: g + "<float k = {2}> { y = Mul(x, k) }", b: g + "{ c = Constant<value_float = 2.0>() y = Mul(x, c) }"},
		{name: "attribute", a: g + "{ y = Softmax(x) }", b: g + "{ y = Softmax<axis = 0>(x) }", want: []string{"attribute Softmax #0: axis -1 becomes 0"}},
		{name: "adjacent ops", a: g + "{ a = Exp(x) b = Neg(a) y = Abs(b) }", b: g + "{ a = Sin(x) b = Cos(a) y = Abs(b) }",
			want: []string{"op Exp #0: Exp becomes Sin", "op Neg #1: Neg becomes Cos"}},
		{name: "op and its weight", a: g + "<float k = {2}> { y = Mul(x, k) }", b: g + "<float k = {3}> { y = Div(x, k) }", want: []string{"op Mul #0", `weight weight "k"`}},
		{name: "shared weight", a: g + "<float k = {2}> { a = Mul(x, k) y = Add(a, k) }", b: g + "<float k = {3}> { a = Mul(x, k) y = Add(a, k) }", want: []string{`weight weight "k"`}},
		{name: "inserted", a: g + "{ a = Exp(x) b = Neg(a) y = Add(a, b) }", b: g + "{ e = Exp(x) a = Relu(e) b = Neg(a) y = Add(a, b) }", want: []string{`added Relu #1: added after "e"`}},
		{name: "removed from its like", a: g + "{ a = Exp(x) b = Neg(x) s = Add(a, b) y = Add(s, x) }", b: g + "{ a = Exp(x) b = Neg(x) y = Add(a, b) }", want: []string{"removed Add #3"}},
		{name: "fused", a: g + "{ s = Sigmoid(x) m = Mul(x, s) y = Neg(m) }", b: g + "{ m = HardSwish(x) y = Neg(m) }",
			want: []string{"replaced Sigmoid #0: 2 nodes (Sigmoid, Mul) replaced by HardSwish"}},
		{name: "swapped", a: g + "{ a = Exp(x) b = Neg(x) y = Sub(a, b) }", b: g + "{ a = Exp(x) b = Neg(x) y = Sub(b, a) }", want: []string{`wiring Sub #2: input 0 is "b" instead of "a"; input 1`}},
		{name: "unused weight", a: g + "<float k = {2}> { y = Neg(x) }", b: g + "{ y = Neg(x) }", want: []string{`removed weight "k"`}},
		{name: "interface", a: g + "{ y = Neg(x) }", b: "g (float[n] z) => (float[2] y, float[n] z) { y = Neg(z) }",
			want: []string{`interface input "x": renamed to "z"`, `interface input "x": float32[2] becomes float32[n]`, `interface output "z": added`}},
		{name: "order of inputs", a: "g (float a, float b) => (float y) { y = Sub(a, b) }", b: "g (float b, float a) => (float y) { y = Sub(a, b) }", want: []string{"interface order of inputs"}},
		{name: "default", a: "g (float a) => (float y) <float a = {1}> { y = Neg(a) }", b: "g (float a) => (float y) <float a = {2}> { y = Neg(a) }", want: []string{`weight weight "a"`}},
		{name: "branch", a: branches, b: changed(branches, "Abs", "Relu"), want: []string{"op Abs #1/else_branch/#0"}},
		{name: "capture", a: branches, b: changed(branches, "Neg(a)", "Neg(x)"), want: []string{`wiring Neg #1/then_branch/#0: input 0 is "x"`}},
		{name: "whole If", a: branches, b: "g (bool c, float[2] x) => (float[2] y) { y = Exp(x) }", want: []string{"removed If #1"}},
		{name: "function body", a: calls, b: changed(calls, "Neg", "Abs", "0.5", "0.25"), want: []string{"function function my::F: the default of k 0.5 becomes 0.25", "op Neg my::F/#0"}},
		{name: "function name", a: calls, b: changed(calls, "F", "G"), want: []string{"function function my::F: removed", "function function my::G: added", "op my::F #0"}},
		{name: "header", a: `<ir_version: 8, opset_import: ["": 13]>` + g + "{ y = Neg(x) }", b: `<ir_version: 8, opset_import: ["": 14], metadata_props: ["k": "v"]>` + g + "{ y = Neg(x) }",
			want: []string{"opset opset ai.onnx: 13 becomes 14", `metadata metadata "k": added`}},
		{name: "broken", a: g + "{ a = Add(b, lost) b = Neg(a) y = Neg(b) }", b: g + "{ a = Add(b, lost) b = Neg(a) y = Neg(b) }"},
	} {
		t.Run(c.name, func(t *testing.T) {
			a, b := modeltest.Parse(t, c.a), modeltest.Parse(t, c.b)
			got := lines(compare(t, a, b, diff.Options{Names: c.names}))
			list := strings.FieldsFunc(got, func(r rune) bool { return r == '\n' })
			if back := compare(t, b, a, diff.Options{Names: c.names}); len(list) != len(c.want) || len(back.Changes) != len(c.want) {
				t.Fatalf("want %d changes, got\n%s\nand the other way\n%s", len(c.want), got, lines(back))
			}
			for i, want := range c.want {
				if !strings.HasPrefix(list[i], want) {
					t.Errorf("got %s, want %s", list[i], want)
				}
			}
		})
	}
}

func scaling(t *testing.T, w *tensorvalue.Value) *graph.Model {
	m := modeltest.Parse(t, "g (float[n] x) => (float[n] y) <float w = {1}> { y = Mul(x, w) }")
	m.Graph().Value("w").SetInitializer(graph.NewTensor(w))
	return m
}

func TestDistanceSpansChunks(t *testing.T) {
	numbers := make([]float32, 150_001)
	numbers[0], numbers[1] = 3, float32(math.NaN())
	a := scaling(t, tensorvalue.Vector(numbers...))
	numbers[150_000] = 4
	half, _ := tensorvalue.Vector(numbers...).Convert(tensorvalue.Float16)
	r := compare(t, a, scaling(t, half), diff.Options{})
	if want := (diff.Distance{Elements: 150_001, Differing: 1, MaxError: 4, Cosine: 0.6}); len(r.Changes) != 1 || *r.Changes[0].Distance != want {
		t.Errorf("got %s", lines(r))
	}
}

func TestMissingDataIsCounted(t *testing.T) {
	m := scaling(t, tensorvalue.Vector(make([]float32, 1000)...))
	path := t.TempDir() + "/m.onnx"
	saved, err := m.Save(path, graph.SaveOptions{Weights: graph.WeightsExternal})
	if err != nil || os.Remove(saved.DataFiles[0]) != nil {
		t.Fatal(saved, err)
	}
	if r := compare(t, m, modeltest.Open(t, path), diff.Options{}); !r.Equal() || r.UnreadWeights != 1 {
		t.Errorf("%d unread, and %s", r.UnreadWeights, lines(r))
	}
}
