package attr_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/attr"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func firstNode(g *graph.Graph) *graph.Node { return slices.Collect(g.Nodes())[0] }

func show[T any](value T, err error) string { return fmt.Sprint(value, " ", err) }

func TestEveryKind(t *testing.T) {
	m := graph.New("g", 21)
	pair := graph.NewTensor(tensorvalue.Vector[int64](1, 2))
	sparse := graph.NewSparseTensor([]int64{3}, pair, pair)
	n := m.Graph().AddNode(graph.NodeSpec{Op: "Any", Domain: "org.example", Attrs: []*graph.Attribute{
		graph.IntAttr("i", 1), graph.IntsAttr("is", 1, 2), graph.FloatAttr("f", 0.5), graph.FloatsAttr("fs", 1.5),
		graph.StringAttr("s", "a"), graph.StringsAttr("ss", "a", "b"), graph.TensorsAttr("ts", pair, pair),
		graph.SparseTensorAttr("sparse", sparse), graph.TypeAttr("type", graph.TensorType(tensorvalue.Bool)),
		graph.GraphAttr("g", m.NewGraph("one")), graph.GraphsAttr("gs", m.NewGraph("two")),
	}})
	for _, test := range [][2]string{
		{show(attr.Int(n, "i")), "1"},
		{show(attr.Ints(n, "is")), "[1 2]"},
		{show(attr.Float(n, "f")), "0.5"},
		{show(attr.Floats(n, "fs")), "[1.5]"},
		{show(attr.String(n, "s")), "a"},
		{show(attr.Strings(n, "ss")), "[a b]"},
		{show(attr.Tensors(n, "ts")), "[int64[2] {1, 2} int64[2] {1, 2}]"},
		{show(attr.SparseTensor(n, "sparse")), "int64[3] {0, 1, 2}"},
		{show(attr.Type(n, "type")), "bool[]"},
	} {
		if test[0] != test[1]+" <nil>" {
			t.Errorf("got %s, want %s", test[0], test[1])
		}
	}
	one, err := attr.Graph(n, "g")
	several, _ := attr.Graphs(n, "gs")
	if err != nil || one.Name() != "one" || len(several) != 1 || several[0].Name() != "two" {
		t.Errorf("graphs: %v, %v, %v", one, several, err)
	}
}

func TestListsOfSparseTensorsAndTypes(t *testing.T) {
	values := tensorvalue.Vector[int64](1).Proto("")
	n := nodeWith(t, &onnxpb.AttributeProto{
		Name: proto.String("a"), Type: onnxpb.AttributeProto_SPARSE_TENSORS.Enum(),
		SparseTensors: []*onnxpb.SparseTensorProto{{Values: values, Indices: values, Dims: []int64{2}}},
	})
	if got := show(attr.SparseTensors(n, "a")); got != "[int64[2] {0, 1}] <nil>" {
		t.Error(got)
	}
	n = nodeWith(t, &onnxpb.AttributeProto{
		Name: proto.String("a"), Type: onnxpb.AttributeProto_TYPE_PROTOS.Enum(), TypeProtos: []*onnxpb.TypeProto{{}, {}},
	})
	if types, err := attr.Types(n, "a"); err != nil || len(types) != 2 {
		t.Error(types, err)
	}
}

func TestDefaultsFollowTheOpset(t *testing.T) {
	for opset, want := range map[int]int64{11: 1, 13: -1} {
		n := graph.New("g", opset).Graph().AddNode(graph.NodeSpec{Op: "Softmax"})
		if got, err := attr.Int(n, "axis"); got != want || err != nil {
			t.Errorf("opset %d: axis is %d, %v", opset, got, err)
		}
	}
	n := graph.New("g", 21).Graph().AddNode(graph.NodeSpec{Op: "MeanVarianceNormalization"})
	axes, _ := attr.Ints(n, "axes")
	axes[0] = 9
	if again, _ := attr.Ints(n, "axes"); !slices.Equal(again, []int64{0, 2, 3}) {
		t.Errorf("a caller changed the default to %v", again)
	}
}

func TestFunctions(t *testing.T) {
	m := modeltest.Parse(t, `<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
		g (float[1] x) => (float[1] y) { y = local.Leak(x) }
		<domain: "local", opset_import: ["" : 21]>
		Leak <slope: float = 0.25> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }`)
	call := firstNode(m.Graph())
	if got, err := attr.Float(call, "slope"); got != 0.25 || err != nil || len(attr.All(call)) != 1 {
		t.Errorf("slope is %v, %v", got, err)
	}
	if _, err := attr.Float(firstNode(m.Functions()[0].Body()), "alpha"); !errors.Is(err, attr.ErrReference) {
		t.Errorf("a reference gives %v", err)
	}
}

func nodeWith(t *testing.T, a *onnxpb.AttributeProto) *graph.Node {
	t.Helper()
	node := &onnxpb.NodeProto{OpType: proto.String("Constant"), Attribute: []*onnxpb.AttributeProto{a}}
	m, err := graph.FromProto(&onnxpb.ModelProto{Graph: &onnxpb.GraphProto{Node: []*onnxpb.NodeProto{node}}})
	if err != nil {
		t.Fatal(err)
	}
	return firstNode(m.Graph())
}

func tensorAttribute(elem tensorvalue.Type, raw []byte, dims ...int64) *onnxpb.AttributeProto {
	tensor := &onnxpb.TensorProto{DataType: proto.Int32(int32(elem)), Dims: dims, RawData: raw}
	return &onnxpb.AttributeProto{Name: proto.String("value"), Type: onnxpb.AttributeProto_TENSOR.Enum(), T: tensor}
}

func TestTensorErrorsAreDistinct(t *testing.T) {
	kinds := []error{attr.ErrMissing, attr.ErrKind, tensorvalue.ErrType, tensorvalue.ErrSize}
	for name, test := range map[string]struct {
		attribute *onnxpb.AttributeProto
		want      error
	}{
		"absent":       {&onnxpb.AttributeProto{Name: proto.String("other")}, attr.ErrMissing},
		"an INT":       {&onnxpb.AttributeProto{Name: proto.String("value"), Type: onnxpb.AttributeProto_INT.Enum()}, attr.ErrKind},
		"no tensor":    {&onnxpb.AttributeProto{Name: proto.String("value"), Type: onnxpb.AttributeProto_TENSOR.Enum()}, tensorvalue.ErrType},
		"no type":      {tensorAttribute(0, []byte{1}, 1), tensorvalue.ErrType},
		"unknown type": {tensorAttribute(99, []byte{1}, 1), tensorvalue.ErrType},
		"short":        {tensorAttribute(tensorvalue.Int32, []byte{1}, 1), tensorvalue.ErrSize},
		"long":         {tensorAttribute(tensorvalue.Uint8, []byte{1, 2}, 1), tensorvalue.ErrSize},
		"negative dim": {tensorAttribute(tensorvalue.Uint8, nil, -1), tensorvalue.ErrSize},
	} {
		_, err := attr.Tensor(nodeWith(t, test.attribute), "value")
		for _, kind := range kinds {
			if errors.Is(err, kind) != errors.Is(test.want, kind) {
				t.Errorf("%s: got %v, want only %v", name, err, test.want)
			}
		}
	}
}

func TestTensorNormalisesBools(t *testing.T) {
	value, err := attr.Tensor(nodeWith(t, tensorAttribute(tensorvalue.Bool, []byte{0, 7}, 2)), "value")
	if err != nil || !slices.Equal(value.Bytes(), []byte{0, 1}) {
		t.Error(value, err)
	}
}

func TestTensorBelongsToTheCaller(t *testing.T) {
	original := tensorvalue.Vector(slices.Repeat([]float32{1}, 4096)...)
	given := original.Clone()
	built := graph.New("g", 21)
	if err := attr.SetTensor(built.Graph().AddNode(graph.NodeSpec{Op: "Constant"}), "value", given); err != nil {
		t.Fatal(err)
	}
	clear(given.Bytes())
	external := filepath.Join(t.TempDir(), "model.onnx")
	if _, err := built.Save(external, graph.SaveOptions{Weights: graph.WeightsExternal}); err != nil {
		t.Fatal(err)
	}
	for _, m := range []*graph.Model{modeltest.Open(t, modeltest.File(t, built)), modeltest.Open(t, external), built} {
		first, _ := attr.Tensor(firstNode(m.Graph()), "value")
		second, _ := attr.Tensor(firstNode(m.Graph()), "value")
		clear(second.Bytes())
		third, err := attr.Tensor(firstNode(m.Graph()), "value")
		if err := errors.Join(err, m.Close()); err != nil || !first.Equal(original) || !third.Equal(original) {
			t.Errorf("got %v, then %v; %v", first, third, err)
		}
	}
}

func TestANilNodeHasNoAttributes(t *testing.T) {
	_, intErr := attr.Int(nil, "axis")
	_, tensorErr := attr.Tensor(nil, "value")
	if !errors.Is(intErr, attr.ErrMissing) || !errors.Is(tensorErr, attr.ErrMissing) || attr.Lookup(nil, "axis") != nil || attr.All(nil) != nil {
		t.Errorf("got %v and %v", intErr, tensorErr)
	}
	if attr.SetTensor(nil, "value", tensorvalue.Scalar(1.0)) == nil {
		t.Error("set an attribute of no node")
	}
}
