package check_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func cases(t testing.TB) []txtar.File {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/cases.txtar")
	if err != nil {
		t.Fatal(err)
	}
	return archive.Files
}

func findings(t testing.TB, m *graph.Model, o check.Options) []check.Finding {
	t.Helper()
	list, err := check.Model(m, o)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

// expect compares the findings' codes, in any order, and looks for each text in them.
func expect(t *testing.T, list []check.Finding, want string, texts ...string) {
	t.Helper()
	var codes []string
	var all string
	for _, f := range list {
		codes, all = append(codes, f.Code), all+fmt.Sprintln(f, f.Remedy)
	}
	wanted := strings.Fields(strings.TrimPrefix(want, "valid"))
	if !slices.Equal(slices.Sorted(slices.Values(codes)), slices.Sorted(slices.Values(wanted))) {
		t.Errorf("want %s, got:\n%s", want, all)
	}
	for _, text := range texts {
		if !strings.Contains(all, text) {
			t.Errorf("no %q in:\n%s", text, all)
		}
	}
}

func TestCases(t *testing.T) {
	for _, file := range cases(t) {
		t.Run(file.Name, func(t *testing.T) {
			var texts []string
			for line := range strings.Lines(string(file.Data)) {
				if text, ok := strings.CutPrefix(line, "# want "); ok {
					texts = append(texts, strings.TrimSpace(text))
				}
			}
			m := modeltest.Parse(t, string(file.Data))
			before := modeltest.Marshal(t, m, onnxpb.Binary)
			expect(t, findings(t, m, check.Options{Weights: true}), file.Name, texts...)
			if !slices.Equal(before, modeltest.Marshal(t, m, onnxpb.Binary)) {
				t.Error("the check changed the model")
			}
		})
	}
}

func zeroInputs(inputs []*graph.Value) map[string]*tensorvalue.Value {
	feeds := map[string]*tensorvalue.Value{}
	for _, v := range inputs {
		shape := make([]int64, len(v.Type().Shape))
		for i, d := range v.Type().Shape {
			size, _ := d.Size()
			shape[i] = max(size, 1)
		}
		if value, err := tensorvalue.Zeros(v.Type().Elem, shape); err == nil {
			feeds[v.Name()] = value
		}
	}
	return feeds
}

func TestTheRuntimeAgrees(t *testing.T) {
	for _, file := range cases(t) {
		text := string(file.Data)
		m := modeltest.Parse(t, text)
		_, err := orttest.Try(t, modeltest.Marshal(t, m, onnxpb.Binary), zeroInputs(m.Graph().Inputs()))
		invalid := check.HasErrors(findings(t, m, check.Options{}))
		if want := invalid && !strings.Contains(text, "# tolerated") || strings.Contains(text, "# refused"); want != (err != nil) {
			t.Errorf("%s: the runtime's error is %v for\n%s", file.Name, err, text)
		}
	}
}

// dataCases are the faults that the text syntax cannot express.
var dataCases = []struct {
	want, text string
	change     func(*onnxpb.TensorProto)
}{
	{"tensor-size", "have 7 bytes", func(w *onnxpb.TensorProto) { w.RawData = w.RawData[1:] }},
	{"tensor-size", `"w"`, func(w *onnxpb.TensorProto) { w.RawData, w.Int64Data = nil, []int64{1, 2} }},
	{"tensor-size", `"w"`, func(w *onnxpb.TensorProto) { w.Dims = []int64{-2} }},
	{"invalid-type", "is 0", func(w *onnxpb.TensorProto) { w.DataType = nil }},
	{"valid", "", external("location", "weights.bin", "checksum", "05FE405753166F125559E7C9AC558654F107C7E9")},
	{"data-checksum", "05fe4057", external("location", "weights.bin", "checksum", "0123")},
	{"tensor-size", "beyond the end", external("location", "weights.bin", "offset", "4", "length", "8")},
	{"data-missing", "2 tensors lie in it", external("location", "absent.bin")},
	{"data-refused", "correct the location", external("location", "../weights.bin")},
	{"data-refused", "offset or length", external("location", "weights.bin", "offset", "-1")},
}

func external(entries ...string) func(*onnxpb.TensorProto) {
	return func(w *onnxpb.TensorProto) {
		w.RawData, w.DataLocation = nil, onnxpb.TensorProto_EXTERNAL.Enum()
		for pair := range slices.Chunk(entries, 2) {
			w.ExternalData = append(w.ExternalData, &onnxpb.StringStringEntryProto{Key: &pair[0], Value: &pair[1]})
		}
	}
}

func TestData(t *testing.T) {
	for _, test := range dataCases {
		message, err := modeltest.Parse(t, `g () => (int64 y, int64 z) { y = Size(w) k = Constant<value = float {0}>() z = Size(k) }`).Proto()
		if err != nil {
			t.Fatal(err)
		}
		w := tensorvalue.Vector[float32](1, 2).Proto("w")
		test.change(w)
		message.Graph.Initializer, message.Graph.Node[1].Attribute[0].T = []*onnxpb.TensorProto{w}, w
		data, err := proto.Marshal(message)
		if err != nil {
			t.Fatal(err)
		}
		dir := t.TempDir()
		for name, content := range map[string][]byte{"model.onnx": data, "weights.bin": make([]byte, 8)} {
			if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		want := test.want + " " + test.want // for the initializer and for the attribute
		if test.want == "valid" || test.want == "data-missing" || test.want == "data-checksum" {
			want = test.want
		}
		expect(t, findings(t, modeltest.Open(t, filepath.Join(dir, "model.onnx")), check.Options{Weights: true}), want, test.text)
	}
}

// nodeCases are changes to an Elu node that the text syntax cannot express either.
var nodeCases = []struct {
	want   string
	change func(*onnxpb.NodeProto)
}{
	{"attribute-kind", func(n *onnxpb.NodeProto) { n.Attribute[0].F, n.Attribute[0].I = nil, proto.Int64(2) }},
	{"valid", func(n *onnxpb.NodeProto) { n.Attribute[0].I = proto.Int64(0) }},
	{"attribute-kind", func(n *onnxpb.NodeProto) { n.Attribute[0].Name = nil }},
	{"attribute-reference", func(n *onnxpb.NodeProto) { n.Attribute[0].RefAttrName = proto.String("alpha") }},
	{"unknown-operator", func(n *onnxpb.NodeProto) { n.OpType = nil }},
	{"valid", sharded("pair", "x")},
	{"device-annotation", sharded("quartet", "x")},
	{"device-annotation", sharded("pair", "old")},
}

func sharded(configuration, value string) func(*onnxpb.NodeProto) {
	return func(n *onnxpb.NodeProto) {
		n.DeviceConfigurations = []*onnxpb.NodeDeviceConfigurationProto{{
			ConfigurationId: &configuration, ShardingSpec: []*onnxpb.ShardingSpecProto{{TensorName: &value}},
		}}
	}
}

func TestNodeFields(t *testing.T) {
	for _, test := range nodeCases {
		message, err := modeltest.Parse(t, `g (float[2] x) => (float[2] y) { y = Elu<alpha = 2.0>(x) }`).Proto()
		if err != nil {
			t.Fatal(err)
		}
		message.Configuration = []*onnxpb.DeviceConfigurationProto{{Name: proto.String("pair")}}
		test.change(message.Graph.Node[0])
		m, err := graph.FromProto(message)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, findings(t, m, check.Options{}), test.want)
	}
}

func TestWeightsAreReadOnlyOnRequest(t *testing.T) {
	numbers := slices.Repeat([]float32{1}, 100_000)
	numbers[len(numbers)-1] = float32(math.Inf(1))
	half, _ := tensorvalue.Vector(numbers...).Convert(tensorvalue.Float16)
	built := graph.New("g", 21)
	built.Graph().AddOutput(built.Graph().AddInitializer("w", graph.NewTensor(half)))
	m := modeltest.Open(t, modeltest.File(t, built))
	expect(t, findings(t, m, check.Options{}), "valid")
	expect(t, findings(t, m, check.Options{Weights: true}), "non-finite", "of 100000 values, 0 are NaN and 1 infinite")
}

func TestOptions(t *testing.T) {
	m := modeltest.Parse(t, `g (float[n] x, float[3] z, float u) => (float[3] y) { y = Add(x, z) }`)
	expect(t, findings(t, m, check.Options{}), "unused-input")
	expect(t, findings(t, m, check.Options{Dims: map[string]int64{"n": 2}, Ignore: []string{"unused-input"}}), "shape-mismatch")
	if _, err := check.Model(m, check.Options{Ignore: []string{"dead_nodes"}}); err == nil || !strings.Contains(err.Error(), "dead-node") {
		t.Errorf("an unknown code gives %v", err)
	}
}

func TestEveryRuleHasACase(t *testing.T) {
	var tested []string
	for _, file := range cases(t) {
		tested = append(tested, strings.Fields(file.Name)...)
	}
	for _, test := range dataCases {
		tested = append(tested, test.want)
	}
	for _, test := range fileCases {
		tested = append(tested, test.want)
	}
	for _, test := range nodeCases {
		tested = append(tested, test.want)
	}
	var listed []string
	for _, rule := range check.Rules() {
		listed = append(listed, rule.Code)
	}
	slices.Sort(tested)
	slices.Sort(listed)
	if tested = slices.DeleteFunc(slices.Compact(tested), func(code string) bool { return code == "valid" }); !slices.Equal(tested, listed) {
		t.Errorf("tested: %v\nlisted: %v", tested, listed)
	}
}

// Codes are promised, so one that leaves this list is a break.
func TestCodesAndSeveritiesAreRecorded(t *testing.T) {
	var codes strings.Builder
	for _, rule := range check.Rules() {
		fmt.Fprintln(&codes, rule.Code, rule.Severity)
	}
	modeltest.Golden(t, "testdata/codes.golden", codes.String())
}

func FuzzModel(f *testing.F) {
	for _, file := range cases(f) {
		f.Add(modeltest.Marshal(f, modeltest.Parse(f, string(file.Data)), onnxpb.Binary))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := graph.Unmarshal(data, onnxpb.Binary)
		if err != nil {
			return
		}
		for _, finding := range findings(t, m, check.Options{Weights: true}) {
			if finding.Where == "" || finding.Message == "" || finding.Remedy == "" {
				t.Errorf("incomplete: %#v", finding)
			}
		}
	})
}

func BenchmarkChain(b *testing.B) {
	m := graph.New("chain", 21)
	g := m.Graph()
	x := g.AddInput("x", graph.TensorType(tensorvalue.Float32, graph.Named("n"), graph.Fixed(8)))
	last := x
	for range 100_000 {
		last = g.AddNode(graph.NodeSpec{Op: "Add", Inputs: []*graph.Value{last, x}}).Output(0)
	}
	last.SetType(x.Type())
	g.AddOutput(last)
	for b.Loop() {
		if list := findings(b, m, check.Options{}); len(list) > 0 {
			b.Fatal(list)
		}
	}
}
