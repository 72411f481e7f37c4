package live_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func normals(seed uint64, count int, factor func(i int) float64) []float32 {
	random, numbers := rand.New(rand.NewPCG(seed, 1)), make([]float32, count)
	for i := range numbers {
		numbers[i] = float32(random.NormFloat64() * factor(i))
	}
	return numbers
}

// matrix declares a weight of 16 by 16, whose elements depend only on the seed and the factors.
func matrix(name string, seed uint64, factor func(i int) float64) string {
	return fmt.Sprintf("float[16,16] %s = {%s}", name, strings.ReplaceAll(strings.Trim(fmt.Sprint(normals(seed, 256, factor)), "[]"), " ", ","))
}

func times(factor float64) func(int) float64 { return func(int) float64 { return factor / 4 } }

// layers returns a model with the weights u, v and w, and steps of quantization.
func layers(body string, u, v, w func(int) float64) string {
	return fmt.Sprintf(`<ir_version: 10, opset_import: ["" : 21]> g (float[16,16] x) => (float[16,16] y) <%s, %s, %s,
		float fine = {0.04}, float coarse = {1.5}, float slim = {0.008}, float narrow = {0.002}, uint8 mid = {128}, uint8 low = {0},
		float one = {1}, float eighth = {0.125}, float tiny = {0.001}, float lowest = {-3e38}, float minus = {-1e4}, float floor = {-30},
		int64[2] square = {16,16}, int64[2] wide = {8,32}> { %s }`, matrix("u", 1, u), matrix("v", 2, v), matrix("w", 3, w), body)
}

func plain(body string) string { return layers(body, times(1), times(1), times(1)) }

// round quantizes a value, and gives it another name.
func round(from, to, step, zero string) string {
	return fmt.Sprintf(" %[1]s_q = QuantizeLinear(%[1]s, %[3]s, %[4]s) %[2]s = DequantizeLinear(%[1]s_q, %[3]s, %[4]s) ", from, to, step, zero)
}

func squares(t *testing.T, count int) live.Samples {
	t.Helper()
	var samples []live.Tensors
	for i := range count {
		x, err := tensorvalue.New([]int64{16, 16}, normals(uint64(100+i), 256, times(4)))
		if err != nil {
			t.Fatal(err)
		}
		samples = append(samples, live.Tensors{"x": x})
	}
	return live.SamplesOf(samples...)
}

func rank(t *testing.T, r *live.Runtime, a, b string, o live.CompareOptions) *live.Comparison {
	t.Helper()
	first, second := modeltest.Parse(t, a), modeltest.Parse(t, b)
	match, err := diff.Models(first, second, diff.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if o.Rank, o.Locate, o.Counterpart = true, true, match.Value; o.Samples == nil {
		o.Samples = squares(t, 1)
	}
	c, err := r.Compare(t.Context(), first, second, o)
	if err != nil || c.Failure != "" || c.Unranked != "" {
		t.Fatalf("%+v, %v", c, err)
	}
	return c
}

func blamed(c *live.Comparison) (text string) {
	for _, v := range c.Culprits {
		text += fmt.Sprintf("%s %.3f, ", v.Name(), v.Share)
	}
	return text
}

func expectCulprit(t *testing.T, c *live.Comparison, want string) {
	t.Helper()
	if len(c.Culprits) == 0 || c.Culprits[0].Name() != want || c.Culprits[0].Share < 0.7 {
		t.Errorf("want %s, got %s", want, blamed(c))
	}
}

const (
	chain = "a = MatMul(x, u) r = Relu(a) b = MatMul(r, v) c = MatMul(b, w) y = Tanh(c)"
	// attention masks the scores where x is above 1. MASK stands for how it gets there.
	attention = `big = Greater(x, one) hidden = Cast<to = 1>(big) MASK scores = MatMul(x, u) masked = Add(scores, bias)
		weights = Softmax(masked) mixed = MatMul(weights, v) guilty = MatMul(mixed, w) y = Add(guilty, x)`
)

func quantizedChain(a, b string) string {
	return plain("a = MatMul(x, u)" + round("a", "a2", a, "mid") + "r = Relu(a2) b = MatMul(r, v)" + round("b", "b2", b, "mid") + "c = MatMul(b2, w) y = Tanh(c)")
}

func TestCulprits(t *testing.T) {
	const residual = "a = MatMul(x, u) b = MatMul(x, v) s = Add(a, b) n = LpNormalization(s) c = MatMul(n, w) y = Tanh(c)"
	perColumn := func(i int) float64 { return float64(1+i%16) / 4 }
	perRow := func(i int) float64 { return 1 / float64(1+i/16) / 4 }
	lastRounded := strings.Replace(chain, "y = Tanh(c)", round("c", "c2", "fine", "mid")+"y = Tanh(c2)", 1)
	masked := strings.Replace(attention, "MASK", "bias = Mul(hidden, minus)", 1)
	r := open(t)
	for name, c := range map[string]struct{ a, b, want string }{
		"too coarse, after an earlier difference": {plain(chain), quantizedChain("fine", "coarse"), "b"},
		"too narrow":                  {plain(chain), quantizedChain("narrow", "fine"), "a"},
		"another operator":            {plain(chain), plain(strings.Replace(chain, "Relu", "Abs", 1)), "r"},
		"weights at twice the size":   {plain(chain), layers(chain, times(2), times(1), times(1)), "a"},
		"weights with wrong channels": {plain(chain), layers(chain, times(1), perColumn, times(1)), "b"},
		"a rounded input":             {plain(chain), plain(round("x", "x2", "coarse", "mid") + strings.Replace(chain, "(x,", "(x2,", 1)), "x"},
		"a rounded output":            {plain(chain), plain(strings.Replace(chain, "y =", "z =", 1) + round("z", "y", "coarse", "mid")), "y"},
		"not a number":                {plain(chain), plain(strings.Replace(chain, "Relu", "Sqrt", 1)), "r"},
		"all renamed, and the Relu dropped": {plain(chain), plain("t1 = MatMul(x, u)" + round("t1", "t2", "fine", "low") +
			"t3 = MatMul(t2, v)" + round("t3", "t4", "narrow", "mid") + "t5 = MatMul(t4, w) y = Tanh(t5)"), "b"},
		"the rounding that stands for a Relu": {plain(chain), plain("t1 = MatMul(x, u)" + round("t1", "t2", "coarse", "low") +
			"t3 = MatMul(t2, v)" + round("t3", "t4", "fine", "mid") + "t5 = MatMul(t4, w) y = Tanh(t5)"), "r"},
		"operators on integers": {plain(chain), plain(`a = MatMul(x, u) r = Relu(a) q = QuantizeLinear(r, fine, low)
			k = QuantizeLinear(v, fine, mid) b_quantized = QLinearMatMul(q, fine, low, k, fine, mid, narrow, mid)
			l = QuantizeLinear(w, fine, mid) c_quantized = QLinearMatMul(b_quantized, narrow, mid, l, fine, mid, fine, mid)
			c = DequantizeLinear(c_quantized, fine, mid) y = Tanh(c)`), "b"},
		"a large error that hardly survives": {
			plain("a = MatMul(x, u) small = Mul(a, tiny) b = MatMul(x, v) y = Add(small, b)"),
			plain("a = MatMul(x, u)" + round("a", "a2", "narrow", "mid") + "small = Mul(a2, tiny) b = MatMul(x, v)" + round("b", "b2", "fine", "mid") + "y = Add(small, b2)"), "b",
		},
		"an error in what is cut away": {
			plain("a = MatMul(x, u) b = Add(a, tiny) r = Relu(b) y = MatMul(r, v)"),
			plain("z = MatMul(x, u) a = LeakyRelu<alpha = 0.3>(z) b = Add(a, tiny)" + round("b", "b2", "fine", "mid") + "r = Relu(b2) y = MatMul(r, v)"), "b",
		},
		"clipped where the activation is flat": {
			layers("a = MatMul(x, u) b = MatMul(a, v) r = HardSwish(b) y = MatMul(r, w)", times(1), times(8), times(1)),
			layers("a = MatMul(x, u)"+round("a", "a2", "eighth", "mid")+"c = MatMul(a2, v) k = Constant<value = float {-3.3}>() b = Max(c, k) r = HardSwish(b) y = MatMul(r, w)",
				times(1), times(8), times(1)), "a",
		},
		"a clipped mask": {plain(masked), plain(strings.NewReplacer("bias = Mul(hidden, minus)", "bias = Mul(hidden, floor)",
			"masked = Add(scores,", round("scores", "s2", "fine", "mid")+"masked = Add(s2,").Replace(masked)), "scores"},
		"after a rescaled stretch": {plain(chain), layers(lastRounded, times(0.125), times(1), times(8)), "c"},
		"after rescaled channels":  {plain(chain), layers(lastRounded, perColumn, perRow, times(1)), "c"},
		"inside a rescaled stream": {plain(residual), layers(strings.Replace(residual, "s = Add(a, b)", round("b", "b2", "fine", "mid")+"s = Add(a, b2)", 1),
			times(0.125), times(0.125), times(1)), "b"},
		"a name that holds something else": {
			plain("a = MatMul(x, u) b = Add(a, one) c = Add(b, x) d = MatMul(c, v) y = Tanh(d)"),
			plain("a = MatMul(x, u) b = Add(a, x) c = Add(b, one) d = MatMul(c, v)" + round("d", "d2", "fine", "mid") + "y = Tanh(d2)"), "d",
		},
		"in another layout": {
			plain("a = Reshape(x, wide) e = Sin(a) f = Cos(e) y = Reshape(f, square)"),
			plain("z = Reshape(x, wide) a = Transpose(z) e = Sin(a)" + round("e", "e2", "fine", "mid") + "f = Cos(e2) t = Transpose(f) y = Reshape(t, square)"), "e",
		},
		"after a square that is transposed": {
			plain("a = Sin(x) b = Cos(a) t = Transpose(b) c = MatMul(t, u) y = Tanh(c)"),
			plain("z = Transpose(x) a = Sin(z) b = Cos(a) t = Identity(b) c = MatMul(t, u)" + round("c", "c2", "fine", "mid") + "y = Tanh(c2)"), "c",
		},
		"a product of weights": {
			plain("p = MatMul(u, v) t = Transpose(p) y = Add(x, t)"),
			plain("p = MatMul(u, v)" + round("p", "p2", "coarse", "mid") + "t = Transpose(p2) y = Add(x, t)"), "p",
		},
		"among random numbers": {
			plain("n = RandomNormalLike(x) a = Add(x, n) b = MatMul(a, u) y = Add(b, n)"),
			plain("n = RandomNormalLike(x) a = Add(x, n) b = MatMul(a, u)" + round("b", "b2", "coarse", "mid") + "y = Add(b2, n)"), "b",
		},
	} {
		t.Run(name, func(t *testing.T) { expectCulprit(t, rank(t, r, c.a, c.b, live.CompareOptions{}), c.want) })
	}
}

func TestSharesFollowTheSquaredError(t *testing.T) {
	// The outputs' error is that of b, and half that of a: 4 parts and 1.
	const half = "h = Constant<value_float = 0.5>() "
	a := plain(half + "a = MatMul(x, u) b = MatMul(x, v) s = Mul(a, h) y = Add(s, b)")
	b := plain(half + "a = MatMul(x, u) b = MatMul(x, v)" + round("a", "a2", "fine", "mid") + round("b", "b2", "fine", "mid") + "s = Mul(a2, h) y = Add(s, b2)")
	c := rank(t, open(t), a, b, live.CompareOptions{})
	if len(c.Culprits) != 2 || c.Culprits[0].Name() != "b" || math.Abs(c.Culprits[0].Share-0.8) > 0.08 || math.Abs(c.Culprits[1].Share-0.2) > 0.08 {
		t.Fatal(blamed(c))
	}
	data, err := json.Marshal(c)
	if err != nil || !strings.Contains(string(data), `"culprits":[{"name":"b","node":"#2","op_type":"MatMul","share":0.`) {
		t.Errorf("%s, %v", data, err)
	}
	var text strings.Builder
	if err := c.WriteText(&text); err != nil || !strings.Contains(text.String(), "largest on CPU") {
		t.Errorf("%s, %v", &text, err)
	}
}

func TestNoCulpritWithoutError(t *testing.T) {
	if c := rank(t, open(t), plain(chain), layers(chain, times(0.125), times(1), times(8)), live.CompareOptions{}); len(c.Culprits) > 0 {
		t.Error(blamed(c))
	}
}

func TestCulpritsOnProvider(t *testing.T) {
	r, o := open(t, "qnn"), live.CompareOptions{Target: &epcompat.Target{EP: "qnn"}}
	overflowing := layers(strings.Replace(attention, "MASK", "bias = Mul(hidden, lowest)", 1), times(1), times(40), times(2e4))
	expectCulprit(t, rank(t, r, overflowing, overflowing, o), "guilty")

	// The stream is clipped again at every sum, and by more than at first.
	stream := layers(`guilty = MatMul(x, u) s = Add(guilty, x) p = Tanh(s) most = Constant<value_float = 60000.0>() q = Mul(p, most)
		t = Add(s, q) z = Add(t, q) y = Mul(z, tiny)`, times(7e4), times(1), times(1))
	if c := rank(t, r, stream, stream, o); len(c.Culprits) == 0 || c.Culprits[0].Name() != "guilty" {
		t.Error(blamed(c))
	}

	// The provider has no Erf, so it takes this Gelu only if nothing inside it is shown.
	fused := layers(`root = Constant<value_float = 1.4142135>() half = Constant<value_float = 0.5>()
		a = MatMul(x, u) d = Div(a, root) e = Erf(d) p = Add(e, one) m = Mul(a, p) g = Mul(m, half) guilty = MatMul(g, v) y = Add(guilty, x)`,
		times(40), times(2e4), times(1))
	c := rank(t, r, fused, fused, o)
	if expectCulprit(t, c, "guilty"); slices.ContainsFunc(c.Values, func(v diff.Culprit) bool { return v.Name() == "e" }) {
		t.Error("a value inside a fusion was shown")
	}

	// A quantized operator is named by its own result.
	const products = "a = MatMul(x, u) b = MatMul(a, v) y = MatMul(b, w)"
	quantized := func(step string) string {
		return plain(round("x", "x2", "fine", "mid") + round("u", "u2", "slim", "mid") + round("v", "v2", "slim", "mid") + round("w", "w2", "slim", "mid") +
			"a = MatMul(x2, u2)" + round("a", "a2", "fine", "mid") + "b = MatMul(a2, v2)" + round("b", "b2", step, "mid") + "z = MatMul(b2, w2)" + round("z", "y", "fine", "mid"))
	}
	expectCulprit(t, rank(t, r, plain(products), quantized("coarse"), o), "b")
	o.RankAlways = true
	c = rank(t, r, quantized("fine"), quantized("narrow"), o)
	expectCulprit(t, c, "b")
}

func TestRankingCostsAtMostTenRunsPerSample(t *testing.T) {
	// Enough suspects to use every run, with a scale to trace and a false pair to drop.
	const depth = 12
	var a, b string
	for i := range depth {
		a += fmt.Sprintf("m%[1]d = MatMul(s%[1]d, u) s%[2]d = Add(m%[1]d, s%[1]d) ", i, i+1)
		b += fmt.Sprintf("m%[1]d = MatMul(s%[1]d, u) %[3]s s%[2]d = Add(r%[1]d, s%[1]d) ", i, i+1, round(fmt.Sprint("m", i), fmt.Sprint("r", i), "coarse", "mid"))
	}
	tail := fmt.Sprintf("y = LpNormalization(s%d)", depth)
	a = plain("e = MatMul(x, v) f = MatMul(e, w) g = Add(f, one) s0 = Add(g, x) " + a + tail)
	b = layers("e = MatMul(x, v) f = MatMul(e, w) g = Add(f, x) s0 = Add(g, one) "+b+tail, times(1), times(8), times(0.125))
	r := open(t)
	for _, samples := range []int{1, 2, 20} {
		products := 0
		r.WatchRuns(func(m *graph.Model) { products += strings.Count(modeltest.Ops(m), "MatMul") })
		c := rank(t, r, a, b, live.CompareOptions{Samples: squares(t, samples)})
		runs := float64(products) / (depth + 2)
		if runs > float64(10*samples) || runs < float64(2*samples+3) || len(c.Culprits) < 3 {
			t.Errorf("%d samples took %g runs, and gave %s", samples, runs, blamed(c))
		}
	}
}
