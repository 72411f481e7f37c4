package onnxpb

import (
	"bytes"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
)

// everything uses each construct of the syntax, spelled as the printer does.
const everything = `<
  ir_version: 10,
  opset_import: ["": 21, "my.ops": 1],
  producer_name: "a \"b\" \\",
  producer_version: "1",
  domain: "d",
  model_version: 3,
  doc_string: "two
lines, é",
  metadata_props: ["k": "v"]
>
"main graph" (float[N, "a + b", ?, -1] x, bool c, seq(map(int64, optional(float[]))) s, opaque(a.b, c) o) => ("float", sparse_tensor(int8[2]) y) <
  float[4] w = {-0, 1e-45, inf, -inf},
  double d = {0.1},
  uint64[1] u = {18446744073709551615},
  int64[1] i = {-9223372036854775808},
  float16[1] h = {15360},
  string[2] t = {"", "#"},
  complex64 z = {1, 2},
  float[0] none = {},
  int4[8] e = ["location": "w.bin", "offset": "0"],
  sparse_tensor(float[4]) sp = {float[1] = {1}, int64[1] = {2}},
  float[2] v
> {
  ["/a/b"] a, "", b = my.ops.F:fast <f: float = 1, i: int = -2, s: string = "x", e: ints = [], fs: floats = [0.5, 2], ss: strings = ["a"]> (x, "", "")
  k = "odd-domain"."Odd Op" <t: tensor = int32[1] named = {1}, ts: tensors = [bool = {1}], p: type_proto = seq(float), ps: type_protos = [int8[1], float], "odd name": sparse_tensors = [sparse_tensor(float[4]) "" = {float[0] = {}, int64[0] = {}}]> ()
  y = If(c) <then_branch: graph = yes () => (r) {
    r = Relu(x)
  }, others: graphs = [no () => () {
  }]>
}

<
  domain: "my.ops",
  overload: "fast",
  opset_import: ["": 21],
  doc_string: "doc"
>
F <f, i: int = 3> (x) => (y) <
  float x
> {
  y = Elu <alpha: float = @f, beta = @i> (x)
}
`

func mustParse(t testing.TB, text string) *ModelProto {
	t.Helper()
	m, err := Unmarshal([]byte(text), Syntax)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func mustMarshal(t testing.TB, m *ModelProto, f Format) []byte {
	t.Helper()
	data, err := Marshal(m, f)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestSyntaxPrintsWhatItParsed(t *testing.T) {
	if got := mustMarshal(t, mustParse(t, everything), Syntax); string(got) != everything {
		t.Errorf("got\n%s", got)
	}
}

func TestSyntaxMeaning(t *testing.T) {
	const scalar = `type {tensor_type {elem_type: 1 shape {}}}`
	for syntax, graph := range map[string]string{
		`g (float x, float[] y) => () {}`: `input {name: "x" ` + scalar + `} input {name: "y" type {tensor_type {elem_type: 1}}}`,
		`g (float x = {2}) => () {}`:      `input {name: "x" ` + scalar + `} initializer {name: "x" data_type: 1 float_data: 2}`,
		`g (map, float seq,) => () {}`:    `input {name: "map"} input {name: "seq" ` + scalar + `}`,
		"g () => () { # no\n = A(,x,) }":  `node {op_type: "A" input: ["", "x"]}`,
		`g () => () { [] y = a.b.C:d() }`: `node {output: "y" domain: "a.b" op_type: "C" overload: "d"}`,
		`g () => () { = A <a = 1., b = [1.5, 2], c = -Infinity> () <d = "\n"> }`: `node {op_type: "A"
			attribute {name: "a" type: FLOAT f: 1} attribute {name: "b" type: FLOATS floats: [1.5, 2]}
			attribute {name: "c" type: FLOAT f: -inf} attribute {name: "d" type: STRING s: "n"}}`,
		`g () => () { = A <a = "a-b" () => () {}, b = uint32[1] {7}> () }`: `node {op_type: "A"
			attribute {name: "a" type: GRAPH g {name: "a-b"}}
			attribute {name: "b" type: TENSOR t {dims: 1 data_type: 12 uint64_data: 7}}}`,
	} {
		want, err := Unmarshal([]byte(`graph {name: "g" `+graph+`}`), Text)
		if err != nil {
			t.Fatal(err)
		}
		if got := mustParse(t, syntax); !proto.Equal(got, want) {
			t.Errorf("%s\n got %v\nwant %v", syntax, got, want)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for text, want := range map[string]string{
		` `:                                     "line 1, column 2: expected a graph name, found the end",
		"g () => () {\n  \"é\" = Relu(x\n}":     `line 3, column 1: expected ")", found "}"`,
		`"é" (float32[1] x) => () {}`:           `column 6: expected an element type`,
		`<version: 1> g () => () {}`:            `column 2: a model has no field "version"`,
		`g () => () {} <ir_version: 1>`:         `a function has no field`,
		`g () => () { y = A <s = "x> () }`:      "column 25: this string has no closing quote",
		`g () => () { y = A <a = []> () }`:      "an empty list needs its kind",
		`g () => () { y = A <a = [1, .5]> () }`: "expected a number",
		`g () => () { y = A <a: int = 1.5> ()}`: "expected a value of kind int, found one of kind float",
		`g () => () { y = A <a: int = [1]> ()}`: "declare it as ints",
		`g () => () <int32 w = {2147483648}>{}`: "out of range",
		`g () => () <float w = {1e39}> {}`:      "out of range",
		`g () => () <float16 w = {1.5}> {}`:     "bit patterns",
		`g () => () <float[N] w = {1}> {}`:      "must be a number",
		`g () => () <w = {1}> {}`:               "needs a tensor type",
		`g () => () <int4[2] w = ...> {}`:       "in place of the tensor's values",

		"\x08\x08\x12\x00":        "give it the extension .onnx",
		"version https://git-lfs": "Git LFS pointer",

		"g (" + strings.Repeat("seq(", 1e5):            "levels deep",
		strings.Repeat("g () => () { = If <a = ", 1e5): "levels deep",
	} {
		if _, err := Unmarshal([]byte(text), Syntax); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s: got %v, want %s", text, err, want)
		}
	}
}

func TestSyntaxPrintsRawData(t *testing.T) {
	for _, test := range []struct {
		typ       TensorProto_DataType
		raw, want string
	}{
		{TensorProto_FLOAT, "\x00\x00\x80\xbf\x00\x00\xc0\x7f", "{-1, nan}"},
		{TensorProto_COMPLEX128, "\x00\x00\x00\x00\x00\x00\xf0\x3f", "{1}"},
		{TensorProto_INT64, strings.Repeat("\xff", 8), "{-1}"},
		{TensorProto_UINT64, strings.Repeat("\xff", 8), "{18446744073709551615}"},
		{TensorProto_INT32, "\xff\xff\xff\xff", "{-1}"},
		{TensorProto_UINT32, "\xff\xff\xff\xff", "{4294967295}"},
		{TensorProto_INT16, "\xfe\xff", "{-2}"},
		{TensorProto_FLOAT16, "\x00\xbc", "{48128}"},
		{TensorProto_INT8, "\x80\x01", "{-128, 1}"},
		{TensorProto_INT4, "\xe1\x03", "{225, 3}"},
		{TensorProto_FLOAT6E2M3, "\x81\xf0\x03", "{1, 2, 63}"},
		{TensorProto_FLOAT, "abc", "not a whole number of elements"},
		{TensorProto_STRING, "abc", "has raw_data"},
		{99, "abc", "element type 99 has no name"},
	} {
		tensor := &TensorProto{DataType: new(int32(test.typ)), Dims: []int64{3}, RawData: []byte(test.raw)}
		got, err := Marshal(&ModelProto{Graph: &GraphProto{Initializer: []*TensorProto{tensor}}}, Syntax)
		if err != nil {
			got = []byte(err.Error())
		}
		if !strings.Contains(string(got), test.want) {
			t.Errorf("%v: got %s, want %s", test.typ, got, test.want)
		}
	}
}

func TestAsWord(t *testing.T) {
	for name, want := range map[string]string{"body_1": "body_1", "/a/b-c": "_a_b_c", "": "_", "12": "_12", "map": "_map", "inf.a": "_inf_a"} {
		if got := asWord(name); got != want {
			t.Errorf("asWord(%q) = %q, want %q", name, got, want)
		}
	}
}

// FuzzSyntax checks that whatever parses can be printed, and that printing has a fixed point.
func FuzzSyntax(f *testing.F) {
	f.Add(everything)
	f.Add(`g (float[1] x) => (y) { y = A <a = [1, 2], b = nan> (x,,) }`)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := Unmarshal([]byte(text), Syntax)
		if err != nil {
			return
		}
		first := mustMarshal(t, m, Syntax)
		if second := mustMarshal(t, mustParse(t, string(first)), Syntax); !bytes.Equal(first, second) {
			t.Errorf("printed\n%s\nand then\n%s", first, second)
		}
	})
}
