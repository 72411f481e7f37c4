package decoder

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// plainDecoder has one layer of two heads, no positions and no mask. Inputs whose names begin with
// a capital become random weights. No name says what a cache is.
const plainDecoder = `<ir_version: 10, opset_import: ["" : 23, "com.microsoft" : 1]>
g (int64[b,s] ids, float[b,2,p,16] a, float[b,2,p,16] c,
	float[20,32] E, float[32,32] Q, float[32,32] K, float[32,32] V, float[32,20] Head, float[16,32] Places, float[16,8] Cos, float[16,8] Sin)
	=> (float[b,s,20] out, float[b,2,t,16] c2, float[b,2,t,16] a2)
	<int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 three = {3}, int64[1] axis0 = {0}, int64[1] axis1 = {1}, int64[1] axis2 = {2},
	int64[4] heads = {0, 0, -1, 16}, int64[3] merged = {0, 0, -1}, float none = {0}, float lowest = {-3.4e38}> {
	pastShape = Shape(a)
	past = Gather(pastShape, two)
	idsShape = Shape(ids)
	count = Gather(idsShape, one)
	total = Add(past, count)
	places = Range(past, total, one)
	column = Unsqueeze(places, axis1)
	slots = Range(zero, total, one)
	behind = Sub(column, slots)
	words = Gather(E, ids)
	x = Identity(words)
	q3 = MatMul(x, Q)
	k3 = MatMul(x, K)
	v3 = MatMul(x, V)
	q4 = Reshape(q3, heads)
	k4 = Reshape(k3, heads)
	v4 = Reshape(v3, heads)
	q = Transpose<perm = [0, 2, 1, 3]>(q4)
	k = Transpose<perm = [0, 2, 1, 3]>(k4)
	v = Transpose<perm = [0, 2, 1, 3]>(v4)
	a2 = Concat<axis = 2>(a, k)
	c2 = Concat<axis = 2>(c, v)
	keys = Transpose<perm = [0, 1, 3, 2]>(a2)
	raw = MatMul(q, keys)
	scores = Identity(raw)
	weights = Softmax(scores)
	mixed = MatMul(weights, c2)
	y4 = Transpose<perm = [0, 2, 1, 3]>(mixed)
	y = Reshape(y4, merged)
	sum = Add(x, y)
	out = MatMul(sum, Head)
}`

// edits say how a model differs from plainDecoder. A key that ends in " =" stands for the whole
// line that it begins, and any other for the first place where it occurs.
type edits map[string]string

func (e edits) text(t testing.TB) string {
	t.Helper()
	text := plainDecoder
	for old, replacement := range e {
		start := strings.Index(text, old)
		end := start + len(old)
		if strings.HasSuffix(old, " =") {
			start = strings.Index(text, "\n\t"+old) + 2
			end = start + strings.Index(text[start:], "\n")
		}
		if start < 2 {
			t.Fatalf("the model has no %q", old)
		}
		text = text[:start] + replacement + text[end:]
	}
	return text
}

func (e edits) model(t testing.TB) *graph.Model { return withWeights(t, e.text(t)) }

func withWeights(t testing.TB, text string) *graph.Model {
	t.Helper()
	m := modeltest.Parse(t, text)
	for _, name := range query.Names(m.Graph().Inputs()) {
		if shape, _ := m.Graph().Value(name).Type().Static(); name[0] <= 'Z' {
			must(t, transform.SetInput(m, name, random(name, shape...)))
		}
	}
	return m
}

// random gives the same numbers for the same name.
func random(name string, shape ...int64) *tensorvalue.Value {
	var seed [32]byte
	copy(seed[:], name)
	source, numbers := rand.New(rand.NewChaCha8(seed)), make([]float32, ops.Product(shape))
	for i := range numbers {
		numbers[i] = float32(source.NormFloat64() / 3)
	}
	value, _ := tensorvalue.New(shape, numbers)
	return value
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openRuntime(t *testing.T, providers ...string) *live.Runtime {
	t.Helper()
	orttest.Runtime(t, providers...)
	runtime, err := live.Open(t.Context(), live.Config{})
	must(t, err)
	t.Cleanup(func() { must(t, runtime.Close()) })
	return runtime
}

// The sizes of most tests. The last call of prefill passes the end of the context.
var small = Options{Context: 14, Prefill: 4}

func convert(t *testing.T, m *graph.Model, o Options) *Result {
	t.Helper()
	r, err := Convert(t.Context(), m, o)
	must(t, err)
	return r
}

var (
	learnedPositions = edits{"x =": `where = Gather(Places, places) x = Add(words, where)`}
	window           = edits{"scores =": `near = Less(behind, three) bias = Where(near, none, lowest) scores = Add(raw, bias)`}
	alibi            = edits{"scores =": `slopes = Constant<value = float[2,1,1] {0.7, 0.06}>() at = Cast<to = 1>(slots) bias = Mul(slopes, at) scores = Add(raw, bias)`}
)

// fused replaces the attention by one operator that gives y, a2 and c2.
func fused(lines string) edits {
	return edits{"a2 =": "", "c2 =": "", "keys =": "", "raw =": "", "scores =": "", "weights =": "", "mixed =": "", "y4 =": "", "y =": lines}
}

func (e edits) and(more edits) edits {
	all := edits{}
	for _, some := range []edits{e, more} {
		for old, replacement := range some {
			all[old] = replacement
		}
	}
	return all
}

// oneGroup gives the caches one head, which both heads of the queries read.
var oneGroup = edits{
	"float[b,2,p,16] a, float[b,2,p,16] c": "float[b,1,p,16] a, float[b,1,p,16] c", "float[32,32] K, float[32,32] V": "float[32,16] K, float[32,16] V",
	"float[b,2,t,16] c2, float[b,2,t,16] a2": "float[b,1,t,16] c2, float[b,1,t,16] a2",
}

func groupedQuery(lastKey, attributes string, more ...string) edits {
	inputs := strings.Join(append([]string{"q3, k3, v3, a, c, last32, total32, Cos, Sin"}, more...), ", ")
	return fused(`last = ` + lastKey + ` last1 = Unsqueeze(last, axis0) last32 = Cast<to = 6>(last1) total32 = Cast<to = 6>(total)
	y, a2, c2 = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1, do_rotary = 1` + attributes + `>(` + inputs + `)`).and(oneGroup)
}

// sink gives each head one more score, and subtracts the largest before the Softmax.
var sink = edits{"weights =": `each = Constant<value = float[1,2,1,1] {1.5, -0.5}>() dims = Shape<end = 3>(scores) column4 = Concat<axis = 0>(dims, axis1)
	sinks = Expand(each, column4) both = Concat<axis = -1>(scores, sinks) end = Neg(axis1) top = ReduceMax(both, end) shifted = Sub(both, top)
	all = Softmax(shifted) weights = Slice(all, axis0, end, end)`}

var accepted = map[string]edits{
	"no mask":               {},
	"learned positions":     learnedPositions,
	"window":                window,
	"alibi":                 alibi,
	"traced with one token": {"x =": `start = Unsqueeze(past, axis0) end = Add(start, axis1) where = Slice(Places, start, end) x = Add(words, where)`},
	"mask and positions as inputs": {
		"ids,": "ids, int64[b,t] attention_mask, int64[b,s] position_ids,", "x =": `where = Gather(Places, position_ids) x = Add(words, where)`,
		"scores =": `seen = Cast<to = 9>(attention_mask) scores = Where(seen, raw, lowest)`,
	},
	"positions counted from the tokens": {"x =": `real = Greater(ids, zero) ones = Cast<to = 7>(real) counted = CumSum(ones, one) at = Add(counted, past)
		where = Gather(Places, at) x = Add(words, where)`},
	"angles that change with the length": {"x =": `long = Greater(total, three) where = If(long) <
		then_branch = far () => (float[s,32] f) { f = Gather(Places, places) }, else_branch = near () => (float[s,32] n) { n = Gather(E, places) }>
		x = Add(words, where)`},
	"buckets by a logarithm": {"scores =": `size = Abs(behind) distance = Cast<to = 1>(size) log = Log(distance) far = Cast<to = 7>(log) near = Less(size, two)
		bucket = Where(near, size, far) table = Slice(Cos, axis0, axis2, axis1) bias3 = Gather(table, bucket) bias = Transpose<perm = [2, 0, 1]>(bias3) scores = Add(raw, bias)`},
	"chunks":                   {"scores =": `own = Div(column, three) theirs = Div(slots, three) same = Equal(own, theirs) scores = Where(same, raw, lowest)`},
	"soft cap":                 {"scores =": `near = Less(behind, three) capped = Tanh(raw) scores = Where(near, capped, lowest)`},
	"alibi under a cap":        {"scores =": `at = Cast<to = 1>(slots) tenth = Constant<value_float = 0.1>() bias = Mul(at, tenth) biased = Add(raw, bias) scores = Tanh(biased)`},
	"keys turned in the cache": {"keys =": `where = Gather(Cos, slots) both = Concat<axis = 1>(where, where) turned = Mul(a2, both) keys = Transpose<perm = [0, 1, 3, 2]>(turned)`},
	"a sink":                   sink,
	"alibi with a sink":        alibi.and(sink),
	"tokens repeated for each expert": {"sum =": `width = Constant<value_ints = [-1, 32]>() rows = Reshape(y, width) twice = Constant<value_ints = [2, 1]>()
		copies = Tile(rows, twice) experts = Constant<value_ints = [2, -1, 32]>() each = Reshape(copies, experts)
		gains = Constant<value = float[2,1,1] {1, -3}>() gained = Mul(each, gains) active = Relu(gained) voted = ReduceSum(active, axis0) sum = Add(x, voted)`},
	"a fused Gemm": {"sum =": `width = Constant<value_ints = [-1, 32]>() rows = Reshape(y, width)
		active = com.microsoft.FusedGemm<activation = "Relu">(rows, Q) sum = Add(x, active)`},
	"guard against NaN": {"mixed =": `nan = IsNaN(weights) safe = Where(nan, none, weights) mixed = MatMul(safe, c2)`},
	"last token only":   {"out =": `from = Neg(axis1) to = Constant<value_ints = [99999]>() last = Slice(sum, from, to, axis1) out = MatMul(last, Head)`, "float[b,s,20]": "float[b,1,20]"},
	"transposed keys": {
		"float[b,2,p,16] a": "float[b,2,16,p] a", "float[b,2,t,16] a2": "float[b,2,16,t] a2", "past =": "past = Gather(pastShape, three)",
		"a2 =": `kt = Transpose<perm = [0, 1, 3, 2]>(k) a2 = Concat<axis = 3>(a, kt)`, "keys =": "keys = Identity(a2)",
	},
	"one cache for keys and values": {
		"float[b,2,p,16] a, float[b,2,p,16] c": "float[b,2,p,32] a", "float[b,2,t,16] c2, float[b,2,t,16] a2": "float[b,2,t,32] both",
		"a2 =": `oldKeys, c = Split<axis = 3, num_outputs = 2>(a) a2 = Concat<axis = 2>(oldKeys, k)`, "sum =": `sum = Add(x, y) both = Concat<axis = 3>(a2, c2)`,
	},
	"repeated heads": oneGroup.and(edits{
		"keys =": `copies = Constant<value_ints = [1, 1, 2, 1, 1]>() flat = Constant<value_ints = [0, 2, -1, 16]>() half = Constant<value_float = 0.5>()
			k5 = Unsqueeze(a2, axis2) k6 = Expand(k5, copies) k7 = Reshape(k6, flat) k8 = Transpose<perm = [0, 1, 3, 2]>(k7) keys = Mul(k8, half)`,
		"mixed =": `v5 = Unsqueeze(c2, axis2) v6 = Expand(v5, copies) v7 = Reshape(v6, flat) mixed = MatMul(weights, v7)`,
	}),
	"Attention with its past": fused(`y, a2, c2 = Attention<is_causal = 1, q_num_heads = 2, kv_num_heads = 1, softcap = 2.0>(q3, k3, v3, "", a, c)`).and(oneGroup),
	"Attention with a mask":   {"mixed =": `near = Less(behind, three) mixed = Attention(q, a2, c2, near)`},
	"RotaryEmbedding": {
		"q =": `row = Unsqueeze(places, axis0) q5 = Transpose<perm = [0, 2, 1, 3]>(q4) q = RotaryEmbedding(q5, Cos, Sin, row)`,
		"k =": `k5 = Transpose<perm = [0, 2, 1, 3]>(k4) k = com.microsoft.RotaryEmbedding(k5, row, Cos, Sin)`,
	},
	"GroupQueryAttention":                       groupedQuery("Sub(total, one)", ""),
	"GroupQueryAttention in a window":           groupedQuery("Sub(total, one)", ", local_window_size = 3, softcap = 2.0, rotary_interleaved = 1"),
	"GroupQueryAttention with a smooth Softmax": groupedQuery("Sub(total, one)", ", smooth_softmax = 1"),
	"GroupQueryAttention with sinks":            groupedQuery(`Sub(total, one) sinks = Constant<value_floats = [1.5, -0.5]>()`, "", `""`, `""`, "sinks"),
	"MultiHeadAttention":                        fused(`y, a2, c2 = com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1>(q3, k3, v3, "", "", "", a, c)`),
}

// crossAttention follows the attention of plainDecoder, and reads ek and ev.
const crossAttention = `ekt = Transpose<perm = [0, 1, 3, 2]>(ek) crossed = MatMul(mixed, ekt) shown = Cast<to = 1>(encoder_mask) unit = Constant<value_float = 1.0>()
	hide = Sub(unit, shown) low = Mul(hide, lowest) masked = Add(crossed, low) focus = Softmax(masked) found = MatMul(focus, ev) y4 = Transpose<perm = [0, 2, 1, 3]>(found)`

// The two exports of an encoder-decoder. The order of their caches differs.
var (
	withPast  = edits{"ids,": "ids, int64[b,e] encoder_mask, float[b,2,e,16] ev, float[b,2,e,16] ek,", "y4 =": crossAttention}
	firstStep = edits{
		"int64[b,s] ids, float[b,2,p,16] a, float[b,2,p,16] c,": "int64[b,s] ids, int64[b,e] encoder_mask, float[b,e,32] states,",
		"float[b,2,t,16] a2": "float[b,2,t,16] a2, float[b,2,e,16] ek, float[b,2,e,16] ev", "pastShape =": "", "past =": "past = Identity(zero)",
		"a2 =": "a2 = Identity(k)", "c2 =": "c2 = Identity(v)",
		"y4 =": `ek3 = MatMul(states, K) ek4 = Reshape(ek3, heads) ek = Transpose<perm = [0, 2, 1, 3]>(ek4)
			ev3 = MatMul(states, V) ev4 = Reshape(ev3, heads) ev = Transpose<perm = [0, 2, 1, 3]>(ev4) ` + crossAttention,
	}
)

// merged holds both exports of the encoder-decoder, as the branches of an If.
func merged(t testing.TB) *graph.Model {
	body := func(e edits, more string) string {
		_, nodes, _ := strings.Cut(e.text(t), "}> {")
		return strings.TrimSuffix(nodes, "}") + more + "}"
	}
	head, _, _ := strings.Cut(withPast.and(edits{"float[20,32] E": "float[b,e,32] states, bool[1] cached, float[20,32] E"}).text(t), "}> {")
	head = strings.NewReplacer("] out,", "] logits,", "] c2,", "] values,", "] a2)", "] grown, float[b,2,e,16] crossKeys, float[b,2,e,16] crossValues)").Replace(head)
	outputs := " () => (float[b,s,20] out, float[b,2,t,16] c2, float[b,2,t,16] a2, float[b,2,e,16] ownKeys, float[b,2,e,16] ownValues) {"
	first := strings.NewReplacer("ek =", "ownKeys =", "(ek)", "(ownKeys)", "ev =", "ownValues =", " ev)", " ownValues)").Replace(body(firstStep, ""))
	return withWeights(t, head+"}> { logits, values, grown, crossKeys, crossValues = If(cached) <else_branch = first"+outputs+first+
		", then_branch = later"+outputs+body(withPast, "ownKeys = Identity(ek) ownValues = Identity(ev)")+"> }")
}
