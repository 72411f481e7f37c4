package prepare_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/replay/prepare"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func TestOrigins(t *testing.T) {
	for _, test := range []struct{ name, model, want string }{
		{"a fusion absorbs", `g (float[1,1,2,2] x) => (float[] y) <float[1,1,1,1] w = {2}, float[1] s = {1}> {
			i = Identity(x) c = Conv(i, w) b = BatchNormalization(c, s, s, s, s) y = Relu(b)}`, "Conv<c b> Relu<y>"},
		{"a Gemm does the work of two", `g (float[2,2] x, float[2] b) => (float[] y) {m = MatMul(x, x) y = Add(m, b)}`, "Gemm<m y>"},
		{"its own kind is not absorbed", `g (float[4] x) => (float[] y) <int64[2] s = {2,2}, int64[2] t = {1,4}> {
			a = Reshape(x, s) b = Reshape(a, t) c = Neg(b) d = Neg(b) y = Add(c, d)}`, "Reshape<a> Neg<d> Add<y>"},
		{"a branch comes from the If", `g (float[2] x) => (float[] y) <bool c = {1}> {
			y = If(c) <then_branch = t () => (float[] a) {a = Neg(x)}, else_branch = e () => (float[] b) {b = Abs(x)}>}`, "Neg<y>"},
		{"a body comes from the call", `g (float[2] x) => (float[] y) {y = HardSwish(x)}`, "HardSigmoid<y> Mul<y>"},
		{"propagated nodes come from none", `g (uint8[2,2] x) => (float[] y) <float s = {2}> {d = DequantizeLinear(x, s) y = Reshape(d, t) t = Constant<value_ints = [4]>()}`,
			"DequantizeLinear<d> Reshape<y> QuantizeLinear<> DequantizeLinear<>"},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := nameNodes(modeltest.Parse(t, test.model))
			_, e, err := predict(t, m, "")
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for n := range e.Model.Graph().Nodes() {
				var names []string
				for _, id := range e.Origins(n) {
					names = append(names, m.NodeByID(id).Name())
				}
				got = append(got, n.Op()+"<"+strings.Join(names, " ")+">")
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestFailures(t *testing.T) {
	for _, test := range []struct{ code, message, model string }{
		{prepare.CodeVersion, "opset 27", `<ir_version: 10, opset_import: ["" : 27]> g (float x) => (float y) {y = Neg(x)}`},
		{prepare.CodeVersion, "IR version 14", `<ir_version: 14, opset_import: ["" : 21]> g (float x) => (float y) {y = Neg(x)}`},
		{prepare.CodeUnknownOp, "Foo", `g (float x) => (float y) {y = Foo(x)}`},
		{prepare.CodeInvalid, "float32, but B is int64", `g (float x, int64 z) => (float y) {y = Add(x, z)}`},
		{prepare.CodeOptimizer, "Clip of type int32", `g (int32 x) => (int32 y) <int32 m = {1}> {r = Relu(x) y = Clip(r, m)}`},
	} {
		_, err := replay(t, modeltest.Parse(t, test.model), "1.29.0")
		var failure *prepare.Failure
		if !errors.As(err, &failure) || failure.Code != test.code || !strings.Contains(failure.Message, test.message) || failure.Remedy == "" {
			t.Errorf("got %+v, want %s about %s", failure, test.code, test.message)
		}
	}
}

func TestCustomOperatorLoads(t *testing.T) {
	m := modeltest.Parse(t, `<ir_version: 10, opset_import: ["" : 21, "my" : 1]> g (float x) => (float y) {i = Identity(x) y = my.Foo(i)}`)
	if _, err := replay(t, m, ""); err != nil || modeltest.Ops(m) != "Foo" {
		t.Errorf("got %s, %v", modeltest.Ops(m), err)
	}
}

func TestClaimedFunctionStays(t *testing.T) {
	const text = `<ir_version: 10, opset_import: ["" : 21, "local" : 1]> g (float[2] x) => (float[2] y) {a = HardSwish(x) y = local.F(a)}
		<domain: "local", opset_import: ["" : 21]> F (v) => (w) {w = Mish(v)}`
	e, err := edit.New(modeltest.Parse(t, text), facts.Options{Runtime: true})
	if err != nil {
		t.Fatal(err)
	}
	o := prepare.Options{HasKernel: func(n *graph.Node) bool { return n.Is("Softplus", "Tanh", "Mul") }}
	err = errors.Join(prepare.Load(e, o), prepare.InlineFunctions(e, o, func(*graph.Graph) []*graph.Node { return []*graph.Node{e.Model.NodeByID(0)} }))
	if got, want := modeltest.Ops(e.Model), "HardSwish Softplus Tanh Mul"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestWeightsAreReadOnlyOnDemand(t *testing.T) {
	m := modeltest.Parse(t, `g (float[1,32,1,1] x) => (float[] y) <float[32,32,1,1] w, float two = {2}> {
		w = Constant<value_float = 0.0>() n = Neg(w) c = Conv(x, n) y = Mul(c, two)}`)
	reads := 0
	weights := m.Graph().Value("w")
	constant := weights.Producer()
	weights.SetInitializer(graph.DeferredTensor(tensorvalue.Float32, []int64{32, 32, 1, 1}, func() (*tensorvalue.Value, error) {
		reads++
		numbers := make([]float32, 32*32)
		numbers[33] = 3
		return tensorvalue.New([]int64{32, 32, 1, 1}, numbers)
	}))
	constant.Remove()
	if _, err := replay(t, m, ""); err != nil || reads != 0 || modeltest.Ops(m) != "Conv" {
		t.Fatalf("got %s after %d reads: %v", modeltest.Ops(m), reads, err)
	}
	value, err := m.Graph().Outputs()[0].Producer().Input(1).Constant().Value()
	if err != nil || value.Text(33) != "-6" {
		t.Errorf("got %v, %v; want -6 at 33", value, err)
	}
}

// BenchmarkChains shows that time grows linearly on the shapes of graph that tempt it not to.
func BenchmarkChains(b *testing.B) {
	for _, chain := range []struct{ name, link string }{
		{"identities", "v%[2]d = Identity(v%[1]d)"},
		{"constants", "k%[2]d = Neg(k%[1]d) v%[2]d = Add(v%[1]d, k%[2]d)"},
		{"reshapes", "v%[2]d = Reshape(v%[1]d, s)"},
		{"fan", "a%[2]d = Neg(v0) v%[2]d = Add(v%[1]d, a%[2]d)"},
		{"shapes", "a%[2]d = Shape(v%[1]d) v%[2]d = Expand(v%[1]d, a%[2]d)"},
		{"shared-dq", "v%[2]d = Add(v%[1]d, d)"},
	} {
		for _, length := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(chain.name, "/", length), func(b *testing.B) {
				var text strings.Builder
				text.WriteString("g (float[2] v0, uint8[2] q) => (float[] y) <float k0 = {2}, int64[1] s = {2}> {d = DequantizeLinear(q, k0)\n")
				for i := range length {
					fmt.Fprintf(&text, chain.link+"\n", i, i+1)
				}
				m := modeltest.Parse(b, fmt.Sprintf("%s y = Abs(v%d)}", &text, length))
				for b.Loop() {
					if _, err := replay(b, m.Clone(), ""); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// TestDamagedModels checks that no model makes the replay panic, or leave a graph with a cycle.
func TestDamagedModels(t *testing.T) {
	random := rand.New(rand.NewPCG(uint64(*firstSeed), 0))
	for name, original := range cases(t) {
		for range max(1, *graphs/20) {
			m := original.Clone()
			for range 1 + random.IntN(2) {
				damage(m, random)
			}
			if _, err := replay(t, m, []string{"1.24.1", "1.29.0", ""}[random.IntN(3)]); err == nil {
				if _, err := m.Graph().Sorted(); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
	}
}

func damage(m *graph.Model, random *rand.Rand) {
	nodes, values := slices.Collect(m.Graph().AllNodes()), slices.Collect(m.Graph().Values())
	n, v := nodes[random.IntN(len(nodes))], values[random.IntN(len(values))]
	number := []int64{-9, -1, 0, 1, 2, math.MaxInt64, math.MinInt64}[random.IntN(7)]
	switch random.IntN(8) {
	case 0:
		n.SetInput(random.IntN(len(n.Inputs())+1), v)
	case 1:
		n.SetInput(random.IntN(len(n.Inputs())+1), nil)
	case 2:
		n.SetOp("", nodes[random.IntN(len(nodes))].Op())
	case 3:
		m.SetOpset("", 1+random.IntN(25))
	case 4:
		if op := schema.Of(n); op != nil && len(op.Attributes) > 0 {
			name := op.Attributes[random.IntN(len(op.Attributes))].Name
			n.SetAttr([]*graph.Attribute{graph.IntAttr(name, number), graph.IntsAttr(name, number), graph.IntsAttr(name)}[random.IntN(3)])
		}
	case 5:
		m.SetIRVersion(3)
	default:
		if t := v.Initializer(); t != nil {
			dims := [][]int64{nil, {0}, {1}, {3}, {2, 0, 1, 1}, {1, 1}, t.Shape(), t.Shape()}[random.IntN(8)]
			count, _ := tensorvalue.Count(dims)
			value, _ := tensorvalue.New(dims, slices.Repeat([]int64{number}, int(count)))
			if converted, err := value.Convert(t.Type()); err == nil {
				v.SetInitializer(graph.NewTensor(converted))
			}
		}
	}
}
