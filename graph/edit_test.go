package graph_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const branching = `g (float[2] x, bool c) => (float[2] y) <float[2] w = {1, 2}> {
	[twin] y = If(c) <
		then_branch = t () => (float[2] a) { [twin] a = Add(r, w) },
		else_branch = e () => (float[2] b) <float[2] x = {3, 4}> { [inner] b = Mul(r, x) }>
	r = Relu(x)
}`

func reopen(t testing.TB, m *graph.Model) *graph.Model {
	t.Helper()
	again, err := graph.Unmarshal(modeltest.Marshal(t, m, onnxpb.Binary), onnxpb.Binary)
	if err != nil {
		t.Fatal(err)
	}
	return again
}

func findNode(t *testing.T, m *graph.Model, pathOrName string) *graph.Node {
	t.Helper()
	n, err := m.FindNode(pathOrName)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// checkEdges fails unless both ends of every edge agree.
func checkEdges(t testing.TB, m *graph.Model) {
	t.Helper()
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			for i, v := range n.Inputs() {
				if v != nil && !slices.Contains(v.Uses(), graph.Use{Node: n, Index: i}) {
					t.Fatalf("%q does not list its use by %s", v.Name(), n.Path())
				}
			}
			for i, v := range n.Outputs() {
				if v != nil && (v.Producer() != n || v.Index() != i) {
					t.Fatalf("%q does not know its producer %s", v.Name(), n.Path())
				}
			}
		}
		for v := range g.Values() {
			for _, use := range v.Uses() {
				if use.Node.Removed() || use.Node.Input(use.Index) != v || use.Node.Graph().Model() != m {
					t.Fatalf("%q lists a use that is none", v.Name())
				}
			}
		}
	}
}

func TestCapturesCountInSortingAndRemoval(t *testing.T) {
	m := modeltest.Parse(t, branching)
	g, choice := m.Graph(), findNode(t, m, "#0")
	if got := choice.Captures(); !slices.Equal(got, []*graph.Value{g.Value("r"), g.Value("w")}) {
		t.Errorf("%d captures, want r and w", len(got))
	}
	if err := g.Sort(); err != nil || modeltest.Ops(m) != "Relu If Add Mul" {
		t.Errorf("sorted to %s: %v", modeltest.Ops(m), err)
	}
	if path := findNode(t, m, "inner").Path(); path != "#1/else_branch/#0" || findNode(t, m, path).Op() != "Mul" {
		t.Errorf("path %s", path)
	}
	if _, err := m.FindNode("twin"); err == nil || !strings.Contains(err.Error(), "#1/then_branch/#0") {
		t.Errorf("a repeated name gave %v", err)
	}
	choice.Remove()
	if g.Value("r").IsUsed() || g.Value("w").IsUsed() {
		t.Error("a removed If still uses what it captured")
	}
}

func TestACycleIsReportedWithEveryNode(t *testing.T) {
	sorted, err := modeltest.Parse(t, `g () => (float a) { a = Abs(b) b = Neg(a) }`).Graph().Sorted()
	if !errors.Is(err, graph.ErrCycle) || len(sorted) != 2 {
		t.Errorf("got %d nodes and %v", len(sorted), err)
	}
}

func TestAnInnerNameNeverHidesANewInput(t *testing.T) {
	m := modeltest.Parse(t, branching)
	m.Graph().Value("r").ReplaceUses(m.Graph().Value("x"))
	product := findNode(t, reopen(t, m), "inner")
	if !product.Input(0).IsInput() || product.Input(1).Initializer() == nil {
		t.Errorf("the inputs were confused:\n%s", modeltest.Text(t, m))
	}
}

func TestConstants(t *testing.T) {
	const text = `<ir_version: %d, opset_import: ["" : 13]> g (float[1] w) => (float[1] w) <float[1] w = {1}> { i = Constant<value_ints = [4, 5]>() }`
	for version, constant := range map[int]bool{3: true, 4: false} {
		g := modeltest.Parse(t, fmt.Sprintf(text, version)).Graph()
		if got := g.Value("w").Constant() != nil; got != constant {
			t.Errorf("IR %d: constant is %v", version, got)
		}
		ints := g.Value("i")
		node := ints.Producer()
		ints.SetInitializer(ints.Constant())
		node.Remove()
		again := reopen(t, g.Model()).Graph().Value("i")
		if value, err := again.Constant().Value(); err != nil || !value.Equal(tensorvalue.Vector[int64](4, 5)) || again.IsInput() != constant {
			t.Errorf("IR %d: got %v, %v, input %v", version, value, err, again.IsInput())
		}
	}
}

func TestSparseTensorsBecomeDense(t *testing.T) {
	values := graph.NewTensor(tensorvalue.Vector[float32](7, 9))
	coordinates, _ := tensorvalue.New([]int64{2, 2}, []int64{0, 1, 1, 0})
	want, _ := tensorvalue.New([]int64{2, 2}, []float32{0, 7, 9, 0})
	for _, indices := range []*tensorvalue.Value{tensorvalue.Vector[int64](1, 2), coordinates} {
		if got, err := graph.NewSparseTensor([]int64{2, 2}, values, graph.NewTensor(indices)).Dense().Value(); err != nil || !got.Equal(want) {
			t.Errorf("got %v, %v", got, err)
		}
	}
	for _, c := range []struct{ shape, indices []int64 }{{[]int64{4}, []int64{2, 1}}, {[]int64{4}, []int64{1, 4}}, {[]int64{1 << 40}, []int64{1, 2}}} {
		sparse := graph.NewSparseTensor(c.shape, values, graph.NewTensor(tensorvalue.Vector(c.indices...)))
		if _, err := sparse.Dense().Value(); !errors.Is(err, tensorvalue.ErrSize) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}

func TestRenameAndSetTypeKeepWhatIsAttached(t *testing.T) {
	const text = `ir_version: 11 graph {
		node { input: "x" output: "y" op_type: "Relu" device_configurations { sharding_spec { tensor_name: "x" } } }
		initializer { name: "scale" data_type: 1 float_data: 1 }
		input { name: "x" doc_string: "pixels" type { denotation: "IMAGE" tensor_type { elem_type: 1 shape { dim { dim_param: "n" denotation: "DATA_BATCH" } } } } }
		quantization_annotation { tensor_name: "x" quant_parameter_tensor_names { key: "SCALE_TENSOR" value: "scale" } } }
		training_info { algorithm { output { name: "y" } } update_binding { key: "scale" value: "y" } }`
	m, err := graph.Unmarshal([]byte(text), onnxpb.Text)
	if err != nil {
		t.Fatal(err)
	}
	x, scale := m.Graph().Value("x"), m.Graph().Value("scale")
	if !scale.IsUsed() {
		t.Error("an annotation's parameter counts as unused")
	}
	x.Rename("image")
	scale.Rename("step")
	x.SetType(graph.TensorType(tensorvalue.Float32, graph.Fixed(8)))
	wanted := strings.NewReplacer(`"x"`, `"image"`, `"scale"`, `"step"`, `dim_param: "n"`, "dim_value: 8").Replace(text)
	want, err := onnxpb.Unmarshal([]byte(wanted), onnxpb.Text)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := m.Proto(); err != nil || !proto.Equal(got, want) {
		t.Errorf("got\n%s", modeltest.Marshal(t, m, onnxpb.Text))
	}
}

func TestCopierMakesAModelOfSomeNodes(t *testing.T) {
	part := graph.New("part", 21)
	var copier graph.Copier
	copied := copier.Node(part.Graph(), nil, findNode(t, modeltest.Parse(t, branching), "#0"))
	part.Graph().AddOutput(copied.Output(0))
	checkEdges(t, part)
	g := reopen(t, part).Graph()
	if modeltest.Ops(part) != "If Add Mul" || !g.Value("c").IsInput() || !g.Value("r").IsInput() || g.Value("w").Constant() == nil {
		t.Errorf("got\n%s", modeltest.Text(t, part))
	}
}

func TestRandomEditsKeepEdgesAndSpareTheOriginal(t *testing.T) {
	original := modeltest.Parse(t, branching)
	before := modeltest.Text(t, original)
	for seed := range uint64(50) {
		random, m := rand.New(rand.NewPCG(seed, 1)), original.Clone()
		for range 40 {
			nodes, values := slices.Collect(m.Graph().AllNodes()), slices.Collect(m.Graph().Values())
			n, v := nodes[random.IntN(len(nodes))], values[random.IntN(len(values))]
			switch random.IntN(6) {
			case 0:
				n.Graph().InsertNode(n, graph.NodeSpec{Op: "Add", Inputs: []*graph.Value{v, v}})
			case 1:
				n.SetInput(random.IntN(3), v)
			case 2:
				v.ReplaceUses(values[0])
			case 3:
				if !n.Output(0).IsUsed() {
					n.Remove()
				}
			case 4:
				v.Rename(m.FreshName(v.Name()))
			case 5:
				m = m.Clone()
			}
			checkEdges(t, m)
		}
		if again := reopen(t, m); modeltest.Text(t, again) != modeltest.Text(t, m) {
			t.Fatalf("seed %d: the model changed in saving", seed)
		}
	}
	if modeltest.Text(t, original) != before {
		t.Error("editing a clone changed the original")
	}
}

func TestNestingIsBounded(t *testing.T) {
	m := graph.New("deep", 21)
	g := m.Graph()
	for range 101 {
		inner := m.NewGraph("inner")
		g.AddNode(graph.NodeSpec{Op: "Loop", Attrs: []*graph.Attribute{graph.GraphAttr("body", inner)}})
		g = inner
	}
	if _, err := graph.Unmarshal(modeltest.Marshal(t, m, onnxpb.Binary), onnxpb.Binary); err == nil || !strings.Contains(err.Error(), "nested") {
		t.Errorf("got %v", err)
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(modeltest.Marshal(f, modeltest.Parse(f, branching), onnxpb.Binary))
	f.Add(modeltest.Marshal(f, modeltest.Parse(f, `g (seq(float[n]) s) => (string[1] y) <sparse_tensor(float[4]) p = {float[1] {1}, int64[1] {2}}> {
		y = local.F<k = [1.5]>(s) } <domain: "local"> F <k> (a) => (b) { b = Constant<value_floats: floats = @k>() }`), onnxpb.Binary))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := graph.Unmarshal(data, onnxpb.Binary)
		if err != nil {
			return
		}
		checkEdges(t, m)
		for g := range m.Graphs() {
			_, _ = g.Sorted()
			for v := range g.Values() {
				if tensor := v.Constant(); tensor != nil && tensor.Len() < 1<<16 {
					_, _ = tensor.Value()
				}
			}
		}
		once := modeltest.Marshal(t, m.Clone(), onnxpb.Binary)
		if twice := modeltest.Marshal(t, reopen(t, m), onnxpb.Binary); !slices.Equal(once, twice) {
			t.Errorf("saving twice gives %x, then %x", once, twice)
		}
	})
}
