package summary

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func inspect(t *testing.T, text string, dims map[string]int64) *Inspector {
	t.Helper()
	in, err := New(modeltest.Parse(t, text), dims, nil)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

// wantJSON checks that each part is in the JSON of v, or in the error.
func wantJSON(t *testing.T, v any, err error, parts ...string) {
	t.Helper()
	got, jsonErr := json.Marshal(v)
	if jsonErr != nil {
		t.Fatal(jsonErr)
	}
	if err != nil {
		got = []byte(err.Error())
	}
	for _, part := range parts {
		if !strings.Contains(string(got), part) {
			t.Errorf("no %s in\n%s", part, got)
		}
	}
}

const branching = `g (float[N,2] x, bool c, seq(float[]) s, float[2] b = {1, 2}) => (float[?,?] y) <
	float[2,2] w = {1, 0, 0, 1}, float16[1000] far = ["location": "gone.bin"]> {
	[fc] h = Gemm <alpha = 0.5> (x, w, b)
	k = Constant <value = int64[2] {1, -1}> ()
	size = Shape(w)
	odd = my.Op <ts = [int8 {1}, int8 {2}], names = ["a"]> (h, "")
	y = If(c) <then_branch = yes () => (t) <int8 twin = {1}> { t = Relu(h) },
		else_branch = no () => (e) <int8 twin = {2}, int8 inner = {3}> { e = Relu(h) }>
}`

func TestSummary(t *testing.T) {
	wantJSON(t, inspect(t, branching, nil).Summary(), nil,
		`"inputs":[{"name":"x","type":"float32","shape":["N",2]},{"name":"c","type":"bool","shape":[]},{"name":"s","type":"seq(`,
		`"overridable_inputs":[{"name":"b"`,
		`"outputs":[{"name":"y","type":"float32","shape":[null,null],"inferred_shape":["N",2]}]`,
		`"node_count":5,"op_counts":{"Constant":1,"Gemm":1,"If":1,"Shape":1,"my::Op":1}`,
		`"nested_op_counts":{"Relu":2},"subgraph_count":2`,
		`"tensors":9,"bytes":2045,"inline_bytes":45,"types":[{"type":"float16"`,
		`"files":[{"location":"gone.bin","tensors":1,"bytes":2000,"problem":"`,
		`"precision":{"float32":4},"quantization":[]`)
	wantJSON(t, inspect(t, branching, map[string]int64{"N": 7}).Summary(), nil,
		`{"name":"x","type":"float32","shape":[7,2]}`, `{"name":"y","type":"float32","shape":[7,2]}`)
}

func TestNodes(t *testing.T) {
	in := inspect(t, branching, nil)
	wantJSON(t, in.Nodes(), nil, `"id":"#4/else_branch/#0"`, `"outputs":[{"name":"odd","type":null,"shape":null}]`)
	n, err := in.Node("fc")
	wantJSON(t, n, err, `"source":"input"`, `"source":"initializer"`, `"readers":["#3",`,
		`{"name":"alpha","kind":"float","default":false,"text":"0.5"}`, `{"name":"transB","kind":"int","default":true,"text":"0"}`)
}

func TestTensor(t *testing.T) {
	in := inspect(t, branching, nil)
	for name, want := range map[string]string{
		"w":     `"type":"float32","shape":[2,2],"values":[1,0,0,1]`,
		"b":     `"values":[1,2]`,
		"k":     `"values":[1,-1]`,
		"size":  `"values":[2,2]`,
		"inner": `"shape":[],"values":[3]`,
		"twin":  "2 subgraphs",
		"far":   "gone.bin",
		"x":     "is an input",
		"h":     "--node '#0'",
		"INN":   `names like it are "inner"`,
		"innar": `did you mean "inner"`,
	} {
		got, err := in.Tensor(name)
		wantJSON(t, got, err, want)
	}
}

func TestAttribute(t *testing.T) {
	in := inspect(t, branching, nil)
	for _, c := range [][3]string{
		{"fc", "alpha", `"type":"float32","shape":[],"values":[0.5]`},
		{"fc", "beta", `"values":[1]`},
		{"fc", "gamma", "it has alpha, beta"},
		{"#1", "value", `"type":"int64","shape":[2],"values":[1,-1]`},
		{"#3", "ts", `"values":[1]},{`},
		{"#3", "names", `"type":"string","shape":[1],"values":["a"]`},
		{"#4", "then_branch", `"type":"graph"`},
	} {
		got, err := in.Attribute(c[0], c[1])
		wantJSON(t, got, err, c[2])
	}
}

func TestQuantization(t *testing.T) {
	const start = `g (float[1,2] x, uint8[1,2] u) => (y) <float s = {1}, float[2] ss = {1, 2}, uint8 z = {0},
		int8[2,2] w = {1, 2, 3, 4}, float[2,2] f = {1, 2, 3, 4}, int32[2] bias = {1, 2}> {`
	for nodes, want := range map[string]string{
		`q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) v = DequantizeLinear(w, ss) b = DequantizeLinear(bias, s)
		 y = Gemm(d, v, b)`: `[{"scheme":"qdq","nodes":3,"activations":["uint8"],"weights":["int8 per channel"]}]`,
		`q = QuantizeLinear(f, s, z) y = DequantizeLinear(q, s, z)`:            `[{"scheme":"weight-only","nodes":1,"activations":[],"weights":["uint8 per tensor"]}]`,
		`q = QLinearMatMul(u, s, z, w, s, z, s, z) y = DequantizeLinear(q, s)`: `[{"scheme":"qoperator","nodes":1,"activations":["uint8"],"weights":["int8 per tensor"]}]`,
		`y = MatMulInteger(u, w)`: `[{"scheme":"dynamic","nodes":1,"activations":["uint8"],"weights":["int8"]}]`,
		`y = com.microsoft.MatMulNBits <bits = 8, block_size = 32> (x, w, s)`: `"weights":["8-bit in blocks of 32"]`,
		`y = DequantizeLinear()`: `[]`,
	} {
		wantJSON(t, inspect(t, start+nodes+"}", nil).quantization(), nil, want)
	}
}

func TestValuesAreExactInJSON(t *testing.T) {
	half, err := tensorvalue.Scalar(0.1).Convert(tensorvalue.Float16)
	for want, v := range map[string]*tensorvalue.Value{
		`["NaN","Infinity","-Infinity",-0.0]`: tensorvalue.Vector(math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)),
		`[0.1]`:                               tensorvalue.Scalar[float32](0.1),
		`[0.0999755859375]`:                   half,
		`[18446744073709551615]`:              tensorvalue.Scalar[uint64](math.MaxUint64),
		`[[1,-2]]`:                            tensorvalue.Scalar[complex64](1 - 2i),
		`[true,false]`:                        tensorvalue.Vector(true, false),
	} {
		wantJSON(t, Values{v}, err, want)
	}
}

func TestStatistics(t *testing.T) {
	got, _ := Values{tensorvalue.Vector(math.NaN(), 4, 0, math.Inf(1))}.Statistics()
	if want := (Statistics{Min: "0", Max: "4", Mean: 2, Deviation: 2, Zeros: 1, NaNs: 1, Infinites: 1, Finite: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, _ := (Values{tensorvalue.Vector[int64](math.MaxInt64-1, math.MaxInt64)}).Statistics(); got.Max != "9223372036854775807" {
		t.Errorf("the greatest is %s", got.Max)
	}
}

func TestScopeOf(t *testing.T) {
	m := modeltest.Parse(t, `g (x) => (y) {
		["/encoder/layer.11/attn/MatMul"] a = Relu(x)
		"net/block_3/conv1/out" = Relu(x)
		[Relu_7] b = Relu(x)
		[node_relu] y = Relu(x)
	}`)
	m.Graph().Outputs()[0].Producer().SetMetadata([]graph.Property{
		{Key: "pkg.torch.onnx.name_scopes", Value: "['', 'layer1', 'layer1.0', 'layer1.0.act', 'relu']"},
	})
	var scopes []string
	for n := range m.Graph().Nodes() {
		scopes = append(scopes, strings.Join(mergedScope(n), "/"))
	}
	wantJSON(t, scopes, nil, `["encoder/layer.*/attn","net/block_*/conv1","","layer1.*/act"]`)
}

func TestGroupRepeats(t *testing.T) {
	values := []Value{{Name: "ids"}, {Name: "past.0.key"}, {Name: "past.0.value"}, {Name: "past.10.key"}}
	if got := GroupRepeats(values, 4); len(got) != 4 {
		t.Errorf("a short list became %v", got)
	}
	if got := GroupRepeats(values, 3); len(got) != 3 || got[1].Name != "past.*.key" || got[1].Count != 2 {
		t.Errorf("got %v", got)
	}
}

func TestCost(t *testing.T) {
	const text = `g (float[batch,2] x, float[?,?] free) => (y) <float[2,2] w = {1, 2, 3, 4}, int8[2,1] q = {1, 2}, float s = {1}> {
		["/net/block.0/MatMul"] a = MatMul(x, w)
		["/net/block.1/MatMul"] b = MatMul(a, w)
		d = DequantizeLinear(q, s)
		["/net/head/MatMul"] c = MatMul(b, d)
		y = my.Op(c)
	}`
	wantJSON(t, inspect(t, text, nil).cost(), nil,
		`"parameters":7,"macs":"10 * batch"`,
		`"assumed_dims":{"batch":1,"free[0]":1,"free[1]":128},"macs":10,"nodes_of_unknown_cost":1`,
		`"heaviest_nodes":[{"id":"#0"`,
		`"heaviest_modules":[{"name":"net/block.*","macs":8,"parameters":8,"share":0.8},{"name":"net/head","macs":2,"parameters":2,"share":0.2}]`)
}
