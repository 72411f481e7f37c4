package fit_test

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const (
	tokens   = `(float[b,s,2] x, int64[b,s] mask) `
	weights  = `float[2,2] w = {1, 2, -1, 0.5}, int64[1] one = {1}, int64[1] two = {2}, float huge = {10000}, float unit = {1}, int64 zero = {0}, int64 step = {1}`
	scores   = `q = MatMul(x, w) k = Transpose<perm = [0, 2, 1]>(q) raw = MatMul(q, k) `
	attended = ` p = Softmax(scores) y = MatMul(p, q)`
	weighted = `q = MatMul(x, w) m = Cast<to = 1>(mask) column = Unsqueeze(m, two) kept = Mul(q, column) `
	counted  = `sizes = Shape(x) n = Gather(sizes, step) `
	gates    = `t = Transpose<perm = [1, 0, 2]>(x) u = Constant<value = float[1,2,2] {1, 2, -1, 0.5}>() `
)

// paddingCases read x, which has the dims b and s, and perhaps a mask. Each says which node is at fault if s is padded.
var paddingCases = []struct{ name, nodes, fault string }{
	{"pointwise", `q = MatMul(x, w) p = Softmax(q) y = LayerNormalization(p, unit)`, ""},
	{"attention", scores + `scores = Identity(raw)` + attended, "Softmax #4"},
	{"added mask", scores + `m = Cast<to = 1>(mask) row = Unsqueeze(m, one) off = Sub(row, unit) bias = Mul(off, huge) scores = Add(raw, bias)` + attended, ""},
	{"selecting mask", scores + `m = Cast<to = 9>(mask) row = Unsqueeze(m, one) low = Neg(huge) scores = Where(row, raw, low)` + attended, ""},
	{"causal", scores + `square = Shape(raw) lows = ConstantOfShape<value = float[1] {-10000}>(square) bias = Trilu(lows, step) scores = Add(raw, bias)` + attended, ""},
	{"mask of ones", scores + `square = Shape(raw) bias = ConstantOfShape(square) scores = Add(raw, bias)` + attended, "Softmax #6"},
	{"fused attention", `y = com.microsoft.MultiHeadAttention<num_heads = 1>(x, x, x)`, "MultiHeadAttention #0"},
	{"fused with a mask", `m = Cast<to = 6>(mask) y = com.microsoft.MultiHeadAttention<num_heads = 1>(x, x, x, , m)`, ""},
	{"sum", `q = MatMul(x, w) y = ReduceSum(q, one)`, "ReduceSum #1"},
	{"masked mean", weighted + `sum = ReduceSum(kept, one) count = ReduceSum(column, one) y = Div(sum, count)`, ""},
	{"mean that counts the padding", weighted + `y = ReduceMean(kept, one)`, "ReduceMean #4"},
	{"mask that is undone", weighted + `moved = Add(kept, unit) y = ReduceSum(moved, one)`, "ReduceSum #5"},
	{"product", `k = Transpose<perm = [0, 2, 1]>(x) y = MatMul(k, x)`, "MatMul #1"},
	{"einsum", `y = Einsum<equation = "bsi,bsj->bij">(x, x)`, "Einsum #0"},
	{"norm", `y = LayerNormalization<axis = 1>(x, unit)`, "LayerNormalization #0"},
	{"forward", gates + `all = RNN<hidden_size = 2>(t, u, u) steps = Squeeze(all, one) y = Transpose<perm = [1, 0, 2]>(steps)`, ""},
	{"last state", gates + `all, last = RNN<hidden_size = 2>(t, u, u) y = Transpose<perm = [1, 0, 2]>(last)`, "RNN #2"},
	{"last state, with lengths", gates + `n = ReduceSum<keepdims = 0>(mask, one) lengths = Cast<to = 6>(n)
		all, last = RNN<hidden_size = 2>(t, u, u, , lengths) y = Transpose<perm = [1, 0, 2]>(last)`, ""},
	{"positions from 0", counted + `at = Range(zero, n, step) f = Cast<to = 1>(at) column = Unsqueeze(f, one) y = Add(x, column)`, ""},
	{"positions from the size", counted + `end = Add(n, n) at = Range(n, end, step) f = Cast<to = 1>(at) column = Unsqueeze(f, one) y = Add(x, column)`, "Add #6"},
	{"all of a bias, from its end", counted + `at = Range(zero, n, step) f = Cast<to = 1>(at) column = Unsqueeze(f, one)
		back = Neg(n) first = Constant<value_ints = [0]>() from = Unsqueeze(back, first) end = Constant<value_ints = [99]>()
		bias = Slice(column, from, end) y = Add(x, bias)`, ""},
	{"row of a table", counted + `table = Constant<value = float[8,1] {0, 1, 2, 3, 4, 5, 6, 7}>() row = Gather(table, n) y = Add(x, row)`, "Add #4"},
	{"last step", `back = Neg(one) y = Gather<axis = 1>(x, back)`, "Gather #1"},
	{"function", `y = local.Pool(x, one)`, "ReduceMax in a function"},
}

func paddingModel(t *testing.T, nodes string) *graph.Model {
	const imports = `opset_import: ["" : 21, "com.microsoft" : 1, "local" : 1]>`
	return modeltest.Parse(t, `<ir_version: 10, `+imports+` g `+tokens+`=> (float[?,?,?] y) <`+weights+`> {`+nodes+`}
		<domain: "local", `+imports+` Pool (a, axes) => (c) { c = ReduceMax(a, axes) }`)
}

func TestUnmaskedDims(t *testing.T) {
	for _, c := range paddingCases {
		for _, o := range []fit.Options{{Dims: map[string]int64{"b": 2, "s": 5}}, {Shapes: map[string][]int64{"x": {2, 5, 2}}}} {
			r, err := fit.Run(t.Context(), paddingModel(t, c.nodes), epcompat.Target{EP: "cpu"}, o)
			if err != nil {
				t.Fatal(c.name, err)
			}
			found := len(r.Unmasked) == 1 && r.Unmasked[0].Name == "s" && r.Unmasked[0].Size == 5 && strings.HasPrefix(r.Unmasked[0].Reason, c.fault)
			if c.fault == "" && len(r.Unmasked) > 0 || c.fault != "" && !found {
				t.Errorf("%s: got %+v, want %q", c.name, r.Unmasked, c.fault)
			}
		}
	}
}

func TestPaddingChangesResultsJustWhereItIsSaidTo(t *testing.T) {
	for _, c := range paddingCases {
		model := modeltest.Marshal(t, paddingModel(t, c.nodes), onnxpb.Binary)
		run := func(length int64) []float64 {
			x, _ := tensorvalue.New([]int64{1, length, 2}, []float32{0.1, -0.2, 0.3, 0.2, -0.4, 0.1, 0.9, 0.8, 0.7, 0.6}[:2*length])
			mask, _ := tensorvalue.New([]int64{1, length}, []int64{1, 1, 1, 0, 0}[:length])
			y, _ := orttest.Run(t, model, map[string]*tensorvalue.Value{"x": x, "mask": mask})[0].Float64s()
			return y
		}
		short := run(3)
		same := slices.EqualFunc(short, run(5)[:len(short)], func(a, b float64) bool { return math.Abs(a-b) < 1e-5 })
		if len(short) == 0 || same != (c.fault == "") {
			t.Errorf("%s: the padded results are the same: %v", c.name, same)
		}
	}
}

// A causal mask hides later tokens, but not the empty slots of a cache.
func TestACacheNeedsAMaskOfItsOwn(t *testing.T) {
	m := modeltest.Parse(t, `<ir_version: 11, opset_import: ["" : 23]>
		g (float[1,1,s,4] q, float[1,1,past,4] cache) => (float[1,1,s,4] y, float[1,1,?,4] k, float[1,1,?,4] v) {
			y, k, v = Attention<is_causal = 1>(q, q, q, , cache, cache)
		}`)
	r, err := fit.Run(t.Context(), m, epcompat.Target{EP: "cpu"}, fit.Options{Dims: map[string]int64{"s": 4, "past": 8}})
	if err != nil || len(r.Unmasked) != 1 || r.Unmasked[0].Name != "past" || !r.Unmasked[0].Node.Is("Attention") {
		t.Errorf("got %+v, %v", r.Unmasked, err)
	}
}

func TestTheCorpusMayBePadded(t *testing.T) {
	for name, dims := range map[string]map[string]int64{
		"minilm-fp32":       {"batch_size": 4, "sequence_length": 32},
		"minilm-quantized":  {"batch_size": 4, "sequence_length": 32},
		"llama-kv-dynamic":  {"batch": 2, "sequence": 8, "past": 24, "total": 32},
		"resnet18-dynbatch": {"batch": 8},
	} {
		at := slices.IndexFunc(testenv.Corpus(t), func(path string) bool { return filepath.Base(path) == name+".onnx" })
		r, err := fit.Run(t.Context(), modeltest.Open(t, testenv.Corpus(t)[at]), epcompat.Target{EP: "cpu"}, fit.Options{Dims: dims})
		if err != nil || len(r.Unmasked) > 0 {
			t.Errorf("%s: %v, %+v", name, err, r)
		}
	}
}
