package main

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/onnxpb"
)

// An extremeModel is a small file that asks for a great deal of memory or time.
type extremeModel struct {
	name    string
	model   *onnxpb.ModelProto
	mention string // what some command must say
}

func parse(t testing.TB, text string) *onnxpb.ModelProto {
	t.Helper()
	model, err := onnxpb.Unmarshal([]byte(`<ir_version: 10, opset_import: ["" : 21, "local" : 1]> `+text), onnxpb.Syntax)
	if err != nil {
		t.Fatalf("%v\n%.500s", err, text)
	}
	return model
}

// repeat formats a pattern for each of 0 to count-1, with that number and the next.
func repeat(count int, pattern string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.NewReplacer("$i", fmt.Sprint(i), "$j", fmt.Sprint(i+1)).Replace(pattern))
	}
	return text.String()
}

const (
	function = ` <domain: "local", opset_import: ["" : 21, "local" : 1]> `
	callsF0  = `g (float[2] x) => (float[2] y) { y = local.F0(x) }`
)

func extremeModels(t *testing.T) []extremeModel {
	models := []extremeModel{
		{"huge sparse tensor", hugeSparse(t), ""},
		{"many empty names", emptyNames(t), ""},
		{"graphs nested too deeply", nestedIfs(t, 150), "nested"},
		{"graphs nested to the limit", nestedIfs(t, 30), ""},
	}
	for _, c := range [][3]string{
		{"calls that double", "expand to more than", callsF0 + repeat(60, function+`F$i (x) => (y) { a = local.F$j(x) y = local.F$j(a) }`) + function + `F60 (x) => (y) { y = Sin(x) }`},
		{"many calls of a large expansion", "expand to more than", `g (float[2] x0) => (float[2] x500) {` + repeat(500, ` x$j = local.F0(x$i)`) + `}` +
			repeat(16, function+`F$i (x) => (y) { a = local.F$j(x) y = local.F$j(a) }`) + function + `F16 (x) => (y) { y = Sin(x) }`},
		{"a long chain of calls", "100 deep", callsF0 + repeat(300, function+`F$i (x) => (y) { y = local.F$j(x) }`) + function + `F300 (x) => (y) { y = Sin(x) }`},
		{"a function that calls itself", "itself", callsF0 + function + `F0 (x) => (y) { a = local.F0(x) y = local.F0(a) }`},
		{"a default graph that calls its function", "itself", callsF0 + function + `F0 <b: graph = d () => (z) { k = Constant<value_float = 1.0>() z = local.F0(k) }> (x) => (y) {
			c = Cast<to = 9>(x) y = If<then_branch: graph = @b, else_branch: graph = @b>(c) }`},
		{"graph arguments that double", "expand to more than", `g (bool x) => (bool y) { y = local.F0<b = d () => (bool z) { z = Not(x) }>(x) }` +
			repeat(40, function+`F$i <b> (x) => (y) { y = local.F$j<b = d () => (z) { z = If<then_branch: graph = @b, else_branch: graph = @b>(x) }>(x) }`) +
			function + `F40 <b> (x) => (y) { y = If<then_branch: graph = @b, else_branch: graph = @b>(x) }`},
		{"a cycle", "cycle", `g (float[2] x) => (float[2] y) { a = Add(x, b) b = Transpose(a) c = Identity(c) y = Add(b, c) }`},
		{"huge constants", "", `g () => (float a, int64 b, float c, float d) <int64[2] s = {1000000, 1000000}, int64 zero = {0}, int64 one = {1}, int64 end = {1000000000000}, float[1,1] k = {1}> {
			f = ConstantOfShape(s) a = ReduceSum<keepdims = 0>(f) r = Range(zero, end, one) b = ReduceSum<keepdims = 0>(r)
			t = Tile(k, s) c = ReduceSum<keepdims = 0>(t) e = Expand(k, s) d = ReduceSum<keepdims = 0>(e) }`},
		{"many large constants", "", `g (float[1] x0) => (float[1] x50) <int64[1] s = {200000000}, int64[1] i = {0}> {` +
			repeat(50, ` c$i = ConstantOfShape<value = float[1] {$j}>(s) r$i = ReduceMax(c$i) x$j = Add(x$i, r$i)`) + `}`},
		{"costly arithmetic on constants", "", `g (float[1,1] x) => (float[1,1] y) <int64[2] s = {2000, 2000}> { c = ConstantOfShape(s) m = MatMul(c, c) r = ReduceMax(m) y = Add(x, r) }`},
		{"constants that double", "", `g () => (float[n] c60) <float[1] c0 = {1}> {` + repeat(60, ` c$j = Concat<axis = 0>(c$i, c$i)`) + `}`},
		{"strings that double", "", `g () => (string[1] c60) <string[1] c0 = {"ab"}> {` + repeat(60, ` c$j = StringConcat(c$i, c$i)`) + `}`},
		{"empty but long", "", `g () => (float[a,b] y, float[c,d] z) <float[0,1000000000000] e = {}, float[1000000000000,0] f = {}> { y = Softmax(f) t = Transpose(e) z = Concat<axis = 1>(t, f) }`},
		{"rank 10,000", "", `g (float[` + repeat(9999, "1,") + `n] x) => (float[] y) { a = Transpose(x) b = Add(a, x) c = Softmax(b) y = Transpose(c) }`},
		{"rank that doubles", "", `g (int64[1,1] x0) => (int64[] x60) {` + repeat(60, ` x$j = Gather(x$i, x$i)`) + `}`},
		{"dims that overflow", "", `g (float[4611686018427387904,4611686018427387904] x) => (float[] y) { a = Concat<axis = 0>(x, x) b = MatMul(a, x) y = Flatten<axis = 0>(b) }`},
		{"expressions that square", "", `g (float[a,b] x0, float[c,1] k) => (float[] x60) {` +
			repeat(60, ` t$i = Transpose(x$i) m$i = MatMul(x$i, t$i) f$i = Flatten<axis = 2>(m$i) x$j = Concat<axis = 0>(f$i, k)`) + `}`},
		{"an endless loop", "", `g () => (float y, float[n] all) <int64 trips = {1152921504606846976}, bool go = {1}, float k = {1}> {
			y, all = Loop<body = b (int64 i, bool c, float v) => (bool d, float w, float s) { d = Identity(c) w = Add(v, v) s = Neg(v) }>(trips, go, k) }`},
		{"nested loops", "", `g (float[1] v0, int64 n, bool c) => (float[] w0) {` +
			repeat(30, ` w$i = Loop(n, c, v$i) <body = b (int64 i$i, bool c$i, float[] u$i) => (bool c$i, float[] w$j) { v$j = Concat<axis = 0>(u$i, u$i)`) +
			` w30 = Neg(v30)` + repeat(30, ` }>`) + `}`},
	} {
		models = append(models, extremeModel{c[0], parse(t, c[2]), c[1]})
	}
	return models
}

func hugeSparse(t *testing.T) *onnxpb.ModelProto {
	model := parse(t, `g (float[1] x) => (float[1] y) <float[1] w = {1}, int64[1] i = {0}> { r = ReduceMax(w) y = Add(x, r) }`)
	g := model.Graph
	g.SparseInitializer = []*onnxpb.SparseTensorProto{{Values: g.Initializer[0], Indices: g.Initializer[1], Dims: []int64{250_000_000}}}
	g.Initializer = nil
	return model
}

func emptyNames(t *testing.T) *onnxpb.ModelProto {
	model := parse(t, `g (float[2] x) => (float[2] y) { y = Sum(x) z = Split(x) }`)
	sum, split := model.Graph.Node[0], model.Graph.Node[1]
	sum.Input, split.Output = append(sum.Input, make([]string, 200_000)...), append(split.Output, make([]string, 20_000)...)
	return model
}

func nestedIfs(t *testing.T, depth int) *onnxpb.ModelProto {
	model := parse(t, `g (bool c) => (bool y) { y = If<then_branch = a () => (bool p) { p = Not(c) }, else_branch = b () => (bool q) { q = Not(c) }>(c) }`)
	pattern, n := proto.CloneOf(model.Graph.Node[0]), model.Graph.Node[0]
	for i := range depth - 1 {
		branch, name := n.Attribute[0].G, fmt.Sprint("y", i)
		n = proto.CloneOf(pattern)
		n.Output[0], branch.Output[0].Name, branch.Node[0] = name, &name, n
	}
	return model
}
