package rewrite_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/onnxpb"
	. "github.com/onnxtool/onnxtool/rewrite"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var x, y, bias, c = Any(), Any(), Optional(), Const()

func rule(p *Pattern, replace func(*Rewriter) *graph.Value) *Rule {
	return &Rule{Name: "r", Pattern: p, Replace: replace}
}

func into(op string) func(*Rewriter) *graph.Value {
	return func(r *Rewriter) *graph.Value { return r.Op(op, r.Value(x)) }
}

func TestRules(t *testing.T) {
	const silu = `s = Sigmoid(x)  y = Mul(s, x)`
	toDiv := func(r *Rewriter) *graph.Value {
		v := r.Value(x)
		return r.Op("Div", v, r.Op("Add", r.Op("Exp", r.Op("Neg", v)), r.Scalar(v, 1)))
	}
	for _, tc := range []struct {
		name, model   string
		rule          *Rule
		ops, declined string
	}{
		{"commutative", `g (float[n] x) => (float[n] y) {` + silu + `}`, rule(Op("Mul", x, Op("Sigmoid", x)), toDiv), "Neg Exp Add Div", ""},
		{"not the same value", `g (float[n] x, float[n] u) => (float[n] y) { s = Sigmoid(u)  y = Mul(x, s) }`,
			rule(Op("Mul", x, Op("Sigmoid", x)), toDiv), "Sigmoid Mul", `is "u", not "x" again`},
		{"an inner result is an output", `g (float[n] x) => (float[n] y, float[n] s) {` + silu + `}`,
			rule(Op("Mul", x, Op("Sigmoid", x)), toDiv), "Sigmoid Mul", "outside the match"},
		{"shared", `g (float[n] x) => (float[n] y, float[n] s) {` + silu + `}`,
			rule(Op("Mul", x, Shared("Sigmoid", x)), toDiv), "Sigmoid Neg Exp Add Div", ""},
		{"not commutative", `g (float[n] x) => (float[n] y) <float z = {0}> { y = Sub(x, z) }`,
			rule(Op("Sub", Scalar(0), x), into("Neg")), "Sub", "not the constant 0"},
		{"an output becomes an input", `g (float[n] x) => (float[n] y) { a = Neg(x)  y = Neg(a) }`,
			rule(Op("Neg", Op("Neg", x)), func(r *Rewriter) *graph.Value { return r.Value(x) }), "Identity", ""},
		{"in a branch, across its edge", `g (float[n] x, bool p) => (float[n] z) { s = Sigmoid(x)
			z = If(p) <then_branch = a () => (float[n] y) { y = Mul(s, x) }, else_branch = b () => (float[n] y) { y = Abs(x) }> }`,
			rule(Op("Mul", x, Op("Sigmoid", x)), toDiv), "If Neg Exp Add Div Abs", ""},
		{"the other order meets the condition", `g (float[2] x, float u) => (float[2] y) { y = Add(u, x) }`,
			&Rule{Name: "r", Pattern: Op("Add", x, y), When: func(m *Match) error {
				if !m.SameShape(m.Value(x), m.Root().Output(0)) {
					return errors.New("no")
				}
				return nil
			}, Replace: func(r *Rewriter) *graph.Value { return r.Op("Sum", r.Value(x), r.Value(y)) }}, "Sum", ""},
		{"constants and an omitted input", `g (float[1,2] x) => (float[1,1] y) <float[2,1] w = {1, 2}> { y = Gemm(x, w) }`,
			rule(Op("Gemm", x, c, bias), func(r *Rewriter) *graph.Value {
				if r.Value(bias) != nil {
					return r.Decline(errors.New("a bias"))
				}
				return r.Op("MatMul", r.Value(x), r.Const(r.Constant(r.Value(c))))
			}), "MatMul", ""},
		{"a new node of two outputs", `g (float[4] x) => (float[2] y) <int64[1] from = {2}, int64[1] to = {4}> { y = Slice(x, from, to) }`,
			rule(Op("Slice", x, c, y), func(r *Rewriter) *graph.Value {
				return r.Multi("Split", 2, r.Value(x), r.Ints(2, 2))[1]
			}), "Split", ""},
		{"two outputs", `g (float[4] x) => (float[2] a, float[2] b) { a, b = Split<num_outputs = 2>(x) }`,
			rule(Op("Split", x), func(r *Rewriter) *graph.Value {
				r.SetOutput(1, r.Op("Slice", r.Value(x), r.Ints(2), r.Ints(4)))
				return r.Op("Slice", r.Value(x), r.Ints(0), r.Ints(2))
			}), "Slice Slice", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			before := modeltest.Parse(t, tc.model)
			after := before.Clone()
			report, err := Run(after, []*Rule{tc.rule}, Options{})
			if err != nil {
				t.Fatal(err)
			}
			if got := modeltest.Ops(after); got != tc.ops || !strings.Contains(fmt.Sprint(report.Declined), tc.declined) {
				t.Errorf("got %s, declining %v", got, report.Declined)
			}
			if findings := ruletest.Errors(t, after); findings != nil {
				t.Fatal(findings)
			}
			ruletest.SameResults(t, before, after)
		})
	}
}

func TestABadReplacementLeavesTheModelAsItWas(t *testing.T) {
	const text = `g (float[n,2] x) => (float[n,2] z, int64[n,2] i) <int64[1] k = {2}> { y, i = TopK(x, k)  z = Relu(y) }`
	foreign := modeltest.Parse(t, text).Graph().Inputs()[0]
	for want, replace := range map[string]func(*Rewriter) *graph.Value{
		"no value for output 0":    func(*Rewriter) *graph.Value { return nil },
		"no value for output 1":    into("Abs"),
		"opset 21 does not have":   into("Swish"),
		"Not is not valid":         into("Not"),
		"Add is not valid":         into("Add"),
		"float32[2,n] in place of": into("Transpose"),
		"bool[n,2] in place of":    into("IsNaN"),
		`reads "y"`:                func(r *Rewriter) *graph.Value { return r.Op("Abs", r.Root().Output(0)) },
		`reads "z"`:                func(r *Rewriter) *graph.Value { return r.Root().Next().Output(0) },
		`reads "x"`:                func(r *Rewriter) *graph.Value { return r.Op("Abs", foreign) },
		"Const was given nil":      func(r *Rewriter) *graph.Value { return r.Const(r.Constant(r.Value(x))) },
		"float32[1,2] in place of": func(r *Rewriter) *graph.Value {
			return r.Op("Expand", r.Const(tensorvalue.Scalar[float32](1)), r.Ints(1, 2))
		},
		"attribute of the":       func(r *Rewriter) *graph.Value { return r.With(nil).Op("Abs", r.Value(x)) },
		"LeakyRelu is not valid": func(r *Rewriter) *graph.Value { return r.With(graph.IntAttr("beta", 1)).Op("LeakyRelu", r.Value(x)) },
	} {
		m := modeltest.Parse(t, text)
		before := modeltest.Marshal(t, m, onnxpb.Binary)
		report, err := Run(m, []*Rule{rule(Op("TopK", x, c), replace)}, Options{})
		if err != nil || len(report.Declined) != 1 || !strings.Contains(report.Declined[0].String(), want) {
			t.Errorf("want a reason with %q, got %v, %v", want, report, err)
		}
		if string(modeltest.Marshal(t, m, onnxpb.Binary)) != string(before) {
			t.Errorf("%s: the model changed", want)
		}
	}
}

func TestOwnOperatorKeepsTheShapeKnown(t *testing.T) {
	m := modeltest.Parse(t, `g (float[n,2] x) => (float[n,2] y) { [gate] a = Sigmoid(x)  y = Relu(a) }`)
	var seen string
	relu := rule(Op("Relu", x), func(r *Rewriter) *graph.Value {
		seen = r.Type(r.Value(x)).String()
		return r.Decline(errors.New("only looking"))
	})
	report, err := Run(m, []*Rule{rule(Op("Sigmoid", x), into("acme::Gate")), relu}, Options{})
	n := m.Graph().Outputs()[0].Producer().Input(0).Producer()
	if err != nil || report.Applied["r"] != 1 || seen != "float32[n,2]" || m.Opset("acme") != 1 || n.Name() != "gate" || n.Output(0).Name() != "a" {
		t.Errorf("got %v, %v, saw %s:\n%s", report, err, seen, modeltest.Text(t, m))
	}
}

func TestOnly(t *testing.T) {
	m := modeltest.Parse(t, `g (float[2] x) => (float[2] y) { [keep] a = Sin(x)  y = Sin(a) }`)
	_, err := Run(m, []*Rule{rule(Op("Sin", x), into("Cos"))}, Options{Only: func(n *graph.Node) bool { return n.Name() != "keep" }})
	if got := modeltest.Ops(m); err != nil || got != "Sin Cos" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestALoopNamesItsRules(t *testing.T) {
	m := modeltest.Parse(t, `g (float[2] x) => (float[2] y) { a = Abs(x)  y = Sin(a) }`)
	_, err := Run(m, []*Rule{
		{Name: "harmless", Pattern: Op("Abs", x), Replace: into("Relu")},
		{Name: "there", Pattern: Op("Sin", x), Replace: into("Cos")},
		{Name: "back", Pattern: Op("Cos", x), Replace: into("Sin")},
	}, Options{})
	if !errors.Is(err, ErrLoop) || !strings.Contains(err.Error(), "back and there") || strings.Contains(err.Error(), "harmless") {
		t.Errorf("got %v", err)
	}
	if findings := ruletest.Errors(t, m); findings != nil {
		t.Error(findings)
	}
}

func TestMalformedRules(t *testing.T) {
	for want, r := range map[string]*Rule{
		"needs a Name":       nil,
		"made by Op":         rule(x, into("Abs")),
		"Replace function":   rule(Op("Abs", x), nil),
		"is nil":             rule(Op("Abs", nil), into("Abs")),
		"did you mean Relu?": rule(Op("Abs", Op("ReLU")), into("Abs")),
		"domain::Frobnicate": rule(Op("Frobnicate"), into("Abs")),
	} {
		if _, err := Run(graph.New("g", 21), []*Rule{r}, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
