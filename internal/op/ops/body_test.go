package ops_test

import (
	"crypto/sha256"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/attr"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// fingerprints describes each node but the constants by its operator, its
// attributes and all that it is computed from, whatever the names and the order.
func fingerprints(t *testing.T, g *graph.Graph, inputs map[*graph.Value]string) []string {
	t.Helper()
	var all []string
	for n := range g.Nodes() {
		if constant := n.Output(0).Constant(); constant != nil {
			value, err := constant.Value()
			if err != nil {
				t.Fatal(err)
			}
			inputs[n.Output(0)] = value.String()
			continue
		}
		var parts []string
		for _, a := range attr.All(n) {
			parts = append(parts, fmt.Sprint(a.Name(), a.Int(), a.Ints(), a.Float(), a.Text()))
		}
		slices.Sort(parts)
		for _, v := range n.Inputs() {
			if inputs[v] != "" {
				parts = append(parts, inputs[v])
			}
		}
		fingerprint := fmt.Sprintf("%s:%.4x", n.Op(), sha256.Sum256([]byte(strings.Join(parts, ","))))
		for i, v := range n.Outputs() {
			inputs[v] = fmt.Sprint(fingerprint, i)
		}
		all = append(all, fingerprint)
	}
	return all
}

func missingFrom(list, other []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(s string) bool { return slices.Contains(other, s) })
}

func TestBodiesMatchONNX(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Suite(t), "*_expanded*.onnx"))
	compared := 0
	for _, path := range paths {
		stem, _, _ := strings.Cut(path, "_expanded")
		if strings.HasSuffix(path, ".constant.onnx") || strings.Contains(path, "linear_attention") || strings.Contains(path, "flexattention") {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			m, expanded := modeltest.Open(t, stem+".onnx"), modeltest.Open(t, path)
			m.SetOpset("", max(m.Opset(""), expanded.Opset("")))
			expanded.SetOpset("", m.Opset(""))
			n := slices.Collect(m.Graph().Nodes())[0]
			f, ok := ops.Body(n, (*graph.Value).Type)
			if !ok {
				t.Fatal("no body")
			}
			ours, theirs := map[*graph.Value]string{}, map[*graph.Value]string{}
			for i, v := range f.Body().Inputs() {
				ours[v] = n.Input(i).Name()
			}
			for _, v := range expanded.Graph().Inputs() {
				theirs[v] = v.Name()
			}
			got, want := fingerprints(t, f.Body(), ours), fingerprints(t, expanded.Graph(), theirs)
			if extra, lacking := missingFrom(got, want), missingFrom(want, got); len(got) != len(want) || len(extra)+len(lacking) > 0 {
				t.Fatalf("%d nodes for %d; extra: %.3v, lacking: %.3v", len(got), len(want), extra, lacking)
			}
			for i, v := range n.Outputs() {
				if v != nil && ours[f.Body().Outputs()[i]] != theirs[expanded.Graph().Value(v.Name())] {
					t.Errorf("output %d is another value", i)
				}
			}
			compared++
		})
	}
	if compared < 300 {
		t.Errorf("only %d bodies were compared", compared)
	}
}

func TestBody(t *testing.T) {
	for _, test := range []struct {
		opset      int
		node, want string
	}{
		{14, "y = HardSwish(x)", "HardSigmoid Mul"},
		{13, "y = HardSwish(x)", ""},
		{17, "y = Elu(x)", ""}, // its body needs opset 18
		{18, "y = Mish(x)", "Softplus Tanh Mul"},
		{21, "y = Add(x, x)", ""},
		{21, "y = CastLike(x, x)", "Cast"},
		{21, "y = CastLike(x, untyped)", ""},
		{12, "y = Softmax(x)", ""},
		{13, "y = Softmax(x)", "ReduceMax Sub Exp Constant ReduceSum Div"},
		{18, "y = Softmax(x)", "Constant ReduceMax Sub Exp Constant ReduceSum Div"},
		{23, "y = Attention(untyped, x, x)", ""},
		{21, "y = com.microsoft.QuickGelu(x)", "Constant Mul Sigmoid Mul"},
	} {
		var got []string
		if f, ok := ops.Body(parseNode(t, test.opset, "float[2,3] x", test.node), (*graph.Value).Type); ok {
			for n := range f.Body().Nodes() {
				got = append(got, n.Op())
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s at opset %d gives %q, want %q", test.node, test.opset, got, test.want)
		}
	}
}

func TestEveryFunctionOpHasABody(t *testing.T) {
	without := []string{"FlexAttention", "LinearAttention"}
	for op := range schema.All() {
		if !op.HasBody || slices.Contains(without, op.Name) || op.Name == "SequenceMap" { // that one needs a subgraph
			continue
		}
		found := false
		for _, opset := range []int{op.Since, max(op.Since, 18)} {
			g := graph.New("g", opset).Graph()
			x := g.AddInput("x", graph.TensorType(tensorvalue.Float32, graph.Dims(2, 2, 2, 2)...))
			n := g.AddNode(graph.NodeSpec{Op: op.Name, Inputs: slices.Repeat([]*graph.Value{x}, op.MinInputs)})
			_, ok := ops.Body(n, (*graph.Value).Type)
			found = found || ok
		}
		if !found {
			t.Errorf("%s-%d has no body", op.Name, op.Since)
		}
	}
}

// expand makes the readers of n's first output read that of a copy of its body.
func expand(t *testing.T, n *graph.Node) {
	t.Helper()
	f, ok := ops.Body(n, (*graph.Value).Type)
	if !ok {
		t.Fatalf("%s has no body", n.Op())
	}
	copier := graph.Copier{Values: map[*graph.Value]*graph.Value{}}
	for i, v := range f.Body().Inputs() {
		copier.Values[v] = n.Input(i)
	}
	for inner := range f.Body().Nodes() {
		copier.Node(n.Graph(), n, inner)
	}
	result := copier.Values[f.Body().Outputs()[0]]
	result.Producer().SetOutput(result.Index(), n.Output(0))
	n.Remove()
}

func TestSequenceMapBody(t *testing.T) {
	m := modeltest.Parse(t, `g (float[2] x, float[2] k) => (float[4] y) <seq(float[2]) s> {
		s = SequenceConstruct(x, k)
		r = SequenceMap(s, k) <body = b (float[2] p, float[2] q) => (float[2] z) <float one = {1}> { w = Mul(p, q) z = Add(w, one) }>
		y = ConcatFromSequence<axis = 0>(r)
	}`)
	expand(t, m.Graph().Value("r").Producer())
	feeds := map[string]*tensorvalue.Value{"x": tensorvalue.Vector[float32](1, 2), "k": tensorvalue.Vector[float32](3, 4)}
	got := orttest.Run(t, modeltest.Marshal(t, m, onnxpb.Binary), feeds)[0]
	if !got.Equal(tensorvalue.Vector[float32](4, 9, 10, 17)) || strings.Contains(modeltest.Ops(m), "SequenceMap") {
		t.Errorf("%s gives %v", modeltest.Ops(m), got)
	}
}

// ONNX's cases do not cover the bodies that ONNX Runtime adds.
func TestRuntimeBodiesCompute(t *testing.T) {
	x, _ := tensorvalue.New([]int64{2, 2}, []float32{-2, -0.5, 0.25, 3})
	feeds := map[string]*tensorvalue.Value{"x": x, "b": tensorvalue.Vector[float32](1, -1)}
	run := func(m *graph.Model) []float64 {
		values, _ := orttest.Run(t, modeltest.Marshal(t, m, onnxpb.Binary), feeds)[0].Float64s()
		return values
	}
	for _, text := range []string{
		"com.microsoft.Gelu(x)", "com.microsoft.FastGelu(x, b)", "com.microsoft.FastGelu(x)",
		"com.microsoft.QuickGelu<alpha = 1.5>(x)", "LayerNormalization(x, b, b)",
	} {
		n := parseNode(t, 13, "float[2,2] x, float[2] b", "y = "+text)
		m := n.Graph().Model()
		want := run(m)
		expand(t, n)
		if got := run(m); !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }) {
			t.Errorf("the body of %s gives %v, want %v", text, got, want)
		}
	}
}
