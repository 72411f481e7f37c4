package transform_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/transform"
)

func TestMakeDynamicRepairsReshapes(t *testing.T) {
	batch, both := []transform.DynamicAxis{{Name: "b"}}, []transform.DynamicAxis{{Name: "b"}, {Input: "x", Axis: 1, Name: "s"}}
	for _, c := range []struct {
		from, target string
		axes         []transform.DynamicAxis
		want         string
	}{
		{"1,6,4", "1,24", batch, "[b,24]"},
		{"1,6,4", "1,-1", batch, "[b,24]"},
		{"1,6,4", "-1,4", batch, "[6 * b,4]"},
		{"2,6,4", "12,4", batch, "[6 * b,4]"},
		{"2,6,4", "2,2,3,4", batch, "[b,2,3,4]"},
		{"1,6,4", "1,6,2,2", both, "[b,s,2,2]"},
		{"1,6,4", "6,4", both, "[b * s,4]"},
		{"1,6,4", "1,1,6,4", both, "[b,1,s,4]"},
		{"6,1,4", "6,2,2", []transform.DynamicAxis{{Axis: -2, Name: "b"}}, "[6,2 * b,2]"},
		{"6,1,4", "6,4", []transform.DynamicAxis{{Axis: 1, Name: "b"}}, "[6 * b,4]"},
		{"1,s,4", "1,-1,2,2", batch, "[b,s,2,2]"},
	} {
		t.Run(c.from+" to "+c.target, func(t *testing.T) {
			before := modeltest.Parse(t, fmt.Sprintf("g (float[%s] x) => (float[] y) { to = Constant<value_ints = [%s]>()  y = Reshape(x, to) }", c.from, c.target))
			m := before.Clone()
			report, err := transform.MakeDynamic(m, c.axes)
			if _, storing := transform.StoreShapes(m); err != nil || storing != nil || len(report.Stuck) > 0 {
				t.Fatal(report, err, storing)
			}
			if got := m.Graph().Outputs()[0].Type().String(); got != "float32"+c.want {
				t.Errorf("got %s from\n%s", got, modeltest.Text(t, m))
			}
			ruletest.SameResults(t, before, m)
		})
	}
}

func TestMakeDynamic(t *testing.T) {
	for _, c := range []struct {
		name, model, want string
		stuck             int
	}{
		{"stored shapes", "g (float[1,2] x) => (float[1,2] y) <float[1,2] a> { a = Neg(x)  y = Exp(a) }", "[x:[b,2]] Neg Exp [y:[b,2]]", 0},
		{"named already", "g (float[n,2] x) => (float[n,2] y) { y = Neg(x) }", "[x:[b,2]] Neg [y:[b,2]]", 0},
		{"named on another axis", "g (float[1,b,2] x, float[1] k) => (float[b,2] y) <int64[2] s = {3, 2}> { r = Reshape(x, s)  y = Mul(r, k) }", "[x:[1,b,2] k:[1]] Reshape Mul [y:[b,2]]", 0},
		{"named on two axes", "g (float[b,2] x, float[1,b,2] h) => (float[1,b,2] y) { y = Add(x, h) }", "[x:[b,2] h:[1,b,2]] Add [y:[1,b,2]]", 0},
		{"class token", "g (float[1,2] x) => (float[1,3] y) <float[1,1] k = {1}> { y = Concat<axis = 1>(k, x) }", "[x:[b,2]] Shape Gather Concat Expand Concat [y:[b,3]]", 0},
		{"resize", `g (float[1,2] x) => (float[1,4] y) <int64[2] k = {1, 4}> { y = Resize(x, "", "", k) }`, "[x:[b,2]] Shape Gather Concat Resize [y:[b,4]]", 0},
		{"branch", `g (float[1,2,2] x, bool c) => (float[1,4] y) <int64[2] k = {1, 4}> {
			y = If(c) <then_branch = t () => (float[1,4] u) { u = Reshape(x, k) }, else_branch = e () => (float[1,4] v) { v = Flatten(x) }> }`, "[x:[b,2,2] c:bool[]] If Reshape Flatten [y:[b,4]]", 0},
		{"function", `<ir_version: 10, opset_import: ["": 21, "my": 1]> g (float[1,2,2] x) => (float[1,4] y) { y = my.F(x) }
			<domain: "my", opset_import: ["": 21]> F (p) => (q) { k = Constant<value_ints = [1, 4]>()  q = Reshape(p, k) }`, "[x:[b,2,2]] Reshape [y:[b,4]]", 0},
		{"weight of that size", "g (float[2] x) => (float[2] y) <float[2] k = {1, 2}> { y = Add(x, k) }", "[x:[b]] Add [y:[2]]", 1},
		{"picked by position", "g (float[1,2] x) => (float[1,2] y) <int64[1] k = {0}> { y = Gather(x, k) }", "[x:[b,2]] Gather [y:[1,2]]", 1},
		{"flat positions", "g (float[1,2] x, int64[1] i) => (float[1] y) <int64[1] flat = {-1}> { f = Reshape(x, flat)  y = Gather(f, i) }", "[x:[b,2] i:int64[b]] Reshape Shape Gather Squeeze Range Mul Mod Add Gather [y:[b]]", 0},
		{"scalar", "g (float x) => (float y) { y = Neg(x) }", "error: no axis 0", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := modeltest.Parse(t, c.model)
			report, err := transform.MakeDynamic(m, []transform.DynamicAxis{{Name: "b"}})
			if expectOutline(t, m, err, c.want); err == nil && len(report.Stuck) != c.stuck {
				t.Errorf("stuck: %v", report.Stuck)
			}
		})
	}
}

func TestMakeDynamicNamesAnInputThatMustFollow(t *testing.T) {
	m := modeltest.Parse(t, `g (float[5,2,1] x, float[1,2,1] h) => (float[5,1,2,1] y) <float[1,1,1] w = {1}> { y = RNN<hidden_size = 1>(x, w, w, "", "", h) }`)
	report, err := transform.MakeDynamic(m, []transform.DynamicAxis{{Input: "x", Axis: 1, Name: "b"}})
	if err != nil || len(report.Stuck) != 1 || !strings.Contains(fmt.Sprint(report.Stuck), "add --dynamic h:1=b") {
		t.Errorf("got %+v, %v", report, err)
	}
}
