package equalize

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize/internal/quantest"
	"github.com/onnxtool/onnxtool/quantize/internal/weights"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const (
	image  = "float[1,6,8,8] x, float[6,6,1,1] a, float[6] b, float[6,1,3,3] d, float[4,6,3,3] c, float[6,6,1,1] a2"
	tokens = "float[1,5,12] x, float[12,12] a, float[12] b, float[12] g, float[12,12] c, float[12,12] d, float[12,12] e"
	heads  = "s = Constant<value_ints=[1,5,3,4]>() back = Constant<value_ints=[1,5,12]>() "
)

func editor(t *testing.T, m *graph.Model) *edit.Editor {
	t.Helper()
	e, err := edit.New(m.Clone(), facts.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// Whatever the factors, the model must compute the same.
func TestStrandsKeepTheResult(t *testing.T) {
	r := quantest.Runtime(t)
	for _, c := range []struct {
		name, inputs, nodes string
		free, all           int // the strands that add no node, and all
	}{
		{"Relu and pools", image, "p = Conv(x, a, b) q = Relu(p) r = MaxPool<kernel_shape=[2,2]>(q) s = Conv<group=6>(r, d) y = Conv(s, c)", 2, 2},
		{"residual", image, "p = Conv(x, a) q = Conv(p, a2, b) s = Add(p, q) y = Conv(s, c)", 1, 1},
		{"shared weights", image, "p = Conv(x, a, b) q = Conv(p, a, b) y = Conv(q, a, b)", 2, 2},
		{"gate", image, "p = Conv(x, a) m = GlobalAveragePool(p) q = Conv(m, a2) s = Sigmoid(q) r = Mul(s, p) y = Conv(r, c)", 1, 2},
		{"square", image, "p = Conv(x, a) q = Mul(p, p) y = Conv(q, c)", 0, 2},
		{"HardSwish", image, "p = Conv(x, a, b) q = HardSwish(p) y = Conv<group=6>(q, d)", 0, 2},
		{"Relu6", image, "l = Constant<value=float {0}>() h = Constant<value=float {0.6}>() p = Conv(x, a, b) q = Clip(p, l, h) y = Conv<group=6>(q, d)", 0, 1},
		{"Clip below 0", image, "l = Constant<value=float {-0.1}>() p = Conv(x, a, b) q = Clip(p, l) y = Conv(q, c)", 0, 2},
		{"another reader", image, "p = Conv(x, a, b) q = Relu(p) s = Conv(q, a2) t = Tanh(q) y = Concat<axis=1>(s, t)", 0, 2},
		{"a scalar bias", image, "k = Constant<value=float {1}>() p = Conv(x, a) q = Add(p, k) y = Conv(q, c)", 0, 2},
		{"groups", "float[1,4,5] x, float[4,3,2] a, float[6] b, float[4,3,2] c, float[4,2,2] d",
			"p = ConvTranspose<group=2>(x, a, b) q = Conv<group=2>(p, c) y = ConvTranspose<group=2>(q, d)", 2, 2},
		{"mean", "float[2,3,4,4] x, float[6,3,1,1] a, float[5,6] c",
			"k = Constant<value_ints=[2,3]>() p = Conv(x, a) m = ReduceMean<keepdims=0>(p, k) y = Gemm<transB=1>(m, c)", 1, 1},
		{"flattened positions", "float[1,3,2,2] x, float[6,3,1,1] a, float[24,5] c", "p = Conv(x, a) m = Flatten(p) y = Gemm(m, c)", 0, 2},
		{"other axis", "float[1,6,6,6] x, float[6,6,1,1] a, float[6,6] c", "p = Conv(x, a) y = MatMul(p, c)", 0, 1},
		{"norm", tokens, "n = LayerNormalization(x, g, b) p = MatMul(n, a) q = Add(b, p) r = Relu(q) y = MatMul(r, c)", 2, 2},
		{"norm with a residual", tokens, "n = LayerNormalization(x, g, b) p = MatMul(n, a) y = Add(p, n)", 0, 2},
		{"SwiGLU", tokens, "n = Mul(g, x) p = MatMul(n, a) s = Sigmoid(p) q = Mul(p, s) u = MatMul(n, d) r = Mul(q, u) y = MatMul(r, c)", 2, 3},
		{"attention's values", "float[1,5,12] x, float[12,12] a, float[1,3,5,5] w, float[12,12] c",
			heads + "v = MatMul(x, a) h = Reshape(v, s) t = Transpose<perm=[0,2,1,3]>(h) m = MatMul(w, t) u = Transpose<perm=[0,2,1,3]>(m) o = Reshape(u, back) y = MatMul(o, c)", 1, 1},
		{"shuffled channels", tokens, heads + "v = MatMul(x, a) h = Reshape(v, s) t = Transpose<perm=[0,1,3,2]>(h) o = Reshape(t, back) y = MatMul(o, c)", 0, 1},
		{"a subgraph reads it", tokens, `p = MatMul(x, a) q = MatMul(p, c) k = Constant<value=bool {1}>()
			y = If(k) <then_branch = yes () => (float[1,5,12] i) { i = Add(p, q) }, else_branch = no () => (float[1,5,12] j) { j = Identity(p) }>`, 0, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := quantest.Model(t, c.inputs, c.nodes)
			e := editor(t, m)
			strands := find(e, true)
			if free := find(e, false); len(free) != c.free || len(strands) != c.all {
				t.Errorf("%d strands are free, of %d; want %d of %d", len(free), len(strands), c.free, c.all)
			}
			for _, s := range strands {
				factors := make([]float32, s.channels)
				for i := range factors {
					factors[i] = float32(math.Exp(2 * math.Sin(float64(i+1))))
				}
				s.apply(e, factors)
			}
			e.Settle()
			if err := e.Model.Graph().Sort(); err != nil {
				t.Fatal(err)
			}
			if db := quantest.SQNR(t, r, m, e.Model, quantest.Samples(m, 0, 2)); !(db > 100) {
				t.Errorf("only %.1f dB of the result are left in\n%s", db, modeltest.Text(t, e.Model))
			}
		})
	}
}

// uneven returns a model whose first Conv has one channel 50 times as wide as the rest, which the second takes back.
func uneven(t *testing.T, activation string) *graph.Model {
	m := quantest.Model(t, "float[1,6,16,16] x, float[6,6,1,1] a, float[6,1,3,3] d", "p = Conv(x, a) q = "+activation+"(p) y = Conv<group=6>(q, d)")
	for name, change := range map[string]func(float32) float32{"a": func(w float32) float32 { return 50 * max(w, -w) }, "d": func(w float32) float32 { return w / 50 }} {
		value, _ := m.Graph().Value(name).Constant().Value()
		data, _ := tensorvalue.Data[float32](value)
		for i := range len(data) / 6 {
			data[i] = change(data[i])
		}
		m.Graph().Value(name).SetInitializer(graph.NewTensor(value))
	}
	return m
}

// withBytes rounds what the last Conv reads to 255 steps over its range.
func withBytes(t *testing.T, d weights.Data, m *graph.Model) *graph.Model {
	e := editor(t, m)
	conv := e.Model.Graph().Outputs()[0].Producer()
	seen, err := d.Runtime.MeasureRanges(t.Context(), m, d.Samples, live.RangeOptions{})
	if err != nil {
		t.Fatal(err)
	}
	x, b := conv.Input(0), e.At(conv)
	step := (seen[x.Name()].Max - min(seen[x.Name()].Min, 0)) / 255
	e.SetInput(conv, 0, b.By("Mul", b.Op("Round", b.By("Div", x, step)), step))
	return e.Model
}

func TestUnevenChannelsGainPrecision(t *testing.T) {
	r := quantest.Runtime(t)
	for activation, addsMul := range map[string]bool{"Relu": false, "HardSwish": true} {
		m := uneven(t, activation)
		d, others := weights.Data{Runtime: r, Samples: quantest.Samples(m, 0, 4)}, quantest.Samples(m, 4, 6)
		e, wide := editor(t, m), editor(t, m)
		if err := errors.Join(Run(t.Context(), e, d, Widths{8, 8}), Run(t.Context(), wide, d, Widths{8, 16}), e.Check()); err != nil {
			t.Fatal(err)
		}
		before, after := quantest.SQNR(t, r, m, withBytes(t, d, m), others), quantest.SQNR(t, r, m, withBytes(t, d, e.Model), others)
		if !(after > before+15) || strings.Contains(modeltest.Ops(e.Model), "Mul") != addsMul {
			t.Errorf("%s: from %.1f dB to %.1f with %s", activation, before, after, modeltest.Ops(e.Model))
		}
		if modeltest.Ops(wide.Model) != modeltest.Ops(m) {
			t.Errorf("%s: 16 bits need no more nodes, but have %s", activation, modeltest.Ops(wide.Model))
		}
	}
}

func TestSamplesThatSayNothingChangeNothing(t *testing.T) {
	m, r := uneven(t, "HardSwish"), quantest.Runtime(t)
	for _, element := range []float32{0, float32(math.NaN()), float32(math.Inf(1))} {
		e := editor(t, m)
		samples := quantest.Filled(m, 0, 2, func(*rand.Rand, int) float32 { return element })
		if err := Run(t.Context(), e, weights.Data{Runtime: r, Samples: samples}, Widths{8, 8}); err != nil || modeltest.Text(t, e.Model) != modeltest.Text(t, m) {
			t.Errorf("samples of %v change the model: %v", element, err)
		}
	}
}

func TestChannelsThatAnswerToFewSamplesKeepRoom(t *testing.T) {
	ratio := func(peak func(sample, channel int) float32) float64 {
		const n = 8
		s := newSpectrum(n)
		for sample := range n {
			data := make([]float32, 200*n)
			for channel := range n {
				data[200*channel] = peak(sample, channel)
			}
			data[0] *= 10
			s.add(data, 200)
		}
		m := &noiseModel{widths: Widths{8, 8}, points: []*spectrum{s}, gains: slices.Repeat([]float64{1}, n)}
		sizes := m.withRoom(m.sizes())
		return sizes[0] / sizes[1]
	}
	steady := ratio(func(int, int) float32 { return 1 })
	restless := ratio(func(sample, channel int) float32 { return 1 / float32(1+100*(sample^channel)) })
	if steady < 2 || restless != 1 {
		t.Errorf("the wide channel is narrowed by %g among steady ones, and by %g among restless ones", steady, restless)
	}
}
