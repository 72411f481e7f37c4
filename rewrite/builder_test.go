package rewrite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	. "github.com/onnxtool/onnxtool/rewrite"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func begin(opset int) (*Builder, *graph.Graph, *graph.Value) {
	g := graph.New("g", opset).Graph()
	return NewBuilder(g), g, g.AddInput("x", graph.TensorType(tensorvalue.Float32, graph.Named("n"), graph.Fixed(4)))
}

func expectBuilt(t *testing.T, b *Builder, m *graph.Model, like string) {
	t.Helper()
	if findings := ruletest.Errors(t, m); findings != nil || b.Err() != nil {
		t.Fatal(findings, b.Err(), modeltest.Text(t, m))
	}
	ruletest.SameResults(t, modeltest.Parse(t, like), m)
}

func TestABuilderSuitsEachOpset(t *testing.T) {
	for _, opset := range []int{9, 10, 11, 13, 18, 21} {
		b, g, v := begin(opset)
		v = b.With(graph.FloatAttr("min", 0)).Op("Clip", v)
		v = b.With(graph.IntsAttr("starts", 1), graph.IntsAttr("ends", 4), graph.IntsAttr("axes", 1)).Op("Slice", v)
		v = g.AddOp("Neg", v) // behind the builder's back
		v = b.With(graph.IntsAttr("axes", 1)).Op("ReduceSum", b.Op("Mul", v, b.Scalar(v, 2)))
		if y := b.Output("y", v); y.Type().String() != "float32[n,1]" {
			t.Errorf("opset %d gives %s", opset, y.Type())
		}
		expectBuilt(t, b, g.Model(), `g (float[n,4] x) => (float[n,1] y) <float[4,1] w = {0, -2, -2, -2}> { r = Relu(x)  y = MatMul(r, w) }`)
	}
}

func TestABuilderCompletesWhatAnOpsetDemands(t *testing.T) {
	for _, opset := range []int{10, 11, 13, 18} {
		b, g, v := begin(opset)
		v.SetType(graph.TensorType(tensorvalue.Float32, graph.Dims(3, 4)...)) // the runtime cannot resize an empty tensor
		v = b.With(graph.FloatsAttr("scales", 1, 2)).Op("Resize", v)
		halves := b.With(graph.IntAttr("axis", 1)).Multi("Split", 2, v)
		b.Output("y", b.With(graph.IntAttr("k", 1)).Multi("TopK", 2, b.Op("Max", halves[0], halves[1], halves[1]))[0])
		expectBuilt(t, b, g.Model(), `g (float[3,4] x) => (float[3,1] y) <int64[1] axes = {1}> { y = ReduceMax(x, axes) }`)
	}
}

func TestOutputsGetTheirNames(t *testing.T) {
	b, g, v := begin(17)
	neg := b.Op("Neg", v)
	abs := b.Op("Abs", neg)
	b.Output(neg.Name(), abs)
	b.Output("again", abs)
	b.Output("same", v)
	if got := fmt.Sprint(g.Inputs(), g.Outputs()); got != "[x] [Neg again same]" {
		t.Errorf("the interface is %s", got)
	}
	expectBuilt(t, b, g.Model(), `g (float[n,4] x) => (float[n,4] Neg, float[n,4] again, float[n,4] same) { Neg = Abs(x)  again = Abs(x)  same = Identity(x) }`)
}

func TestABuiltFunctionSuitsAnyType(t *testing.T) {
	b, g, v := begin(17)
	body := g.Model().AddFunction(graph.FunctionSpec{Domain: "acme", Name: "Twice"}).Body()
	inner, p := b.In(body), body.AddInput("p", graph.Type{})
	inner.Output("q", inner.Op("Mul", p, inner.Scalar(p, 2)))
	b.Output("y", b.Op("acme::Twice", b.With(graph.IntAttr("to", int64(tensorvalue.Float64))).Op("Cast", v)))
	expectBuilt(t, b, g.Model(), `g (float[n,4] x) => (double[n,4] y) { d = Cast<to = 11>(x)  y = Add(d, d) }`)
}

func TestABuilderKeepsItsFirstMistake(t *testing.T) {
	_, other, foreign := begin(17)
	for want, build := range map[string]func(b *Builder, v *graph.Value){
		"Gelu came with opset 20":   func(b *Builder, v *graph.Value) { b.Op("Gelu", v) },
		"is int64":                  func(b *Builder, v *graph.Value) { b.Op("Mul", v, b.Ints(2)) },
		"lacks input 1":             func(b *Builder, v *graph.Value) { b.Op("Mul", v) },
		"Reshape(x, const)":         func(b *Builder, v *graph.Value) { b.Op("Reshape", v, b.Ints(-1, -1)) },
		"withdrawn from opset 10":   func(b *Builder, v *graph.Value) { b.Op("Upsample", v) },
		`no operator "Rlu"`:         func(b *Builder, v *graph.Value) { b.Op("Rlu", v) },
		"Add(x, const)":             func(b *Builder, v *graph.Value) { b.Op("Add", v, b.Const(tensorvalue.Vector[float32](1, 2, 3))) },
		"value of another model":    func(b *Builder, _ *graph.Value) { b.Op("Abs", foreign) },
		"no graph of the":           func(b *Builder, v *graph.Value) { b.In(other).Op("Abs", v) },
		"With was given nil":        func(b *Builder, v *graph.Value) { b.With(nil).Op("Abs", v) },
		`named "x" already`:         func(b *Builder, v *graph.Value) { b.Output("x", b.Op("Abs", v)) },
		"needs a name and a value,": func(b *Builder, _ *graph.Value) { b.Output("y", nil) },
	} {
		b, _, v := begin(16)
		build(b, v)
		b.Const(nil)
		if err := b.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestARuleCanUseABuilderAndATypeFunc(t *testing.T) {
	gate := func(b *Builder, v *graph.Value) *graph.Value {
		g := b.Op("acme::Gate", v)
		if b.Type(g).String() != "float32[n,4]" || b.Type(v).String() != "float32[n,4]" {
			t.Errorf("the gate takes %s and gives %s", b.Type(v), b.Type(g))
		}
		return b.Op("Neg", g)
	}
	m := modeltest.Parse(t, `g (float[n,4] x) => (float[n,4] y) { y = Relu(x) }`)
	m.SetTypeFunc("acme::Gate", func(_ *graph.Node, in []graph.Type) ([]graph.Type, error) { return in, nil })
	report, err := Run(m, []*Rule{rule(Op("Relu", x), func(r *Rewriter) *graph.Value { return gate(r.Builder(), r.Value(x)) })}, Options{})
	if got := modeltest.Ops(m); err != nil || got != "Gate Neg" {
		t.Errorf("got %s, %+v, %v", got, report, err)
	}
}

func BenchmarkBuilder(b *testing.B) {
	builder, _, v := begin(17)
	for b.Loop() {
		v = builder.Op("Add", v, builder.Scalar(v, 1))
	}
}

func TestABuilderGivesCopiesOfWhatNeverVaries(t *testing.T) {
	b, _, x := begin(18)
	sum := b.Op("Add", b.Ints(1, 2), b.With(graph.IntAttr("start", 1)).Op("Shape", x))
	first := b.Constant(sum)
	if first == nil || first == b.Constant(sum) || fmt.Sprint(first.Int64s()) != "[5 6] <nil>" {
		t.Errorf("got %v", first)
	}
	if got := b.Constant(b.Op("Shape", x)); got != nil {
		t.Errorf("a shape with a free dim is %v", got)
	}
}
