package quantize_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/quantize"
	"github.com/onnxtool/onnxtool/quantize/internal/quantest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// In these models, an input whose name begins with w becomes a random constant.
const (
	convolutions = `<ir_version: 8, opset_import: ["" : 13]>
		g (float[1,3,12,12] x, float[8,3,3,3] w1, float[8] wb1, float[8,1,3,3] w2, float[8] wb2, float[8,8,1,1] w3, float[10,8] w4, float[10] wb4) => (float[1,10] y)
		<float zero = {0}, float six = {6}> {
			[stem] a = Conv<pads = [1,1,1,1]>(x, w1, wb1)
			b = Relu(a)
			c = MaxPool<kernel_shape = [2,2], strides = [2,2]>(b)
			[depthwise] d = Conv<pads = [1,1,1,1], group = 8>(c, w2, wb2)
			e = Clip(d, zero, six)
			f = Conv(e, w3)
			gate = Sigmoid(f)
			h = Mul(f, gate)
			i = Add(h, c)
			j = GlobalMaxPool(i)
			k = Flatten(j)
			y = Gemm<transB = 1>(k, w4, wb4)
		}`
	attention = `<ir_version: 8, opset_import: ["" : 17]>
		g (int64[1,8] ids, int64[1,8] attention_mask, float[50,32] wtable, float[32,32] wq, float[32] wbq, float[32,32] wk, float[32,32] wv, float[32] wgamma, float[32] wbeta)
		=> (float[1,8,32] hidden)
		<float one = {1}, float least = {-3.4028235e38}, float root = {5.66}, int64[1] axis = {1}> {
			x = Gather(wtable, ids)
			m = Cast<to = 1>(attention_mask)
			inverted = Sub(one, m)
			hard = Mul(inverted, least)
			mask = Unsqueeze(hard, axis)
			[query] q0 = MatMul(x, wq)
			q = Add(q0, wbq)
			k = MatMul(x, wk)
			v = MatMul(x, wv)
			kt = Transpose<perm = [0,2,1]>(k)
			raw = MatMul(q, kt)
			scores = Div(raw, root)
			masked = Add(scores, mask)
			p = Softmax<axis = -1>(masked)
			mixed = MatMul(p, v)
			sum = Add(mixed, x)
			hidden = LayerNormalization(sum, wgamma, wbeta)
		}`
)

var qnn = epcompat.Target{EP: "qnn"}

func drawn(random *rand.Rand, v *graph.Value, deviation float64) *tensorvalue.Value {
	var shape []int64
	for _, dim := range v.Type().Shape {
		size, fixed := dim.Size()
		if !fixed {
			size = 2 + random.Int64N(4)
		}
		shape = append(shape, size)
	}
	numbers := make([]float64, ops.Product(shape))
	length := 3 + random.IntN(5)
	for i := range numbers {
		switch {
		case strings.Contains(v.Name(), "mask"):
			numbers[i] = float64(min(max(length-i, 0), 1))
		case v.Type().Elem.IsInteger():
			numbers[i] = float64(random.IntN(50))
		default:
			numbers[i] = deviation * random.NormFloat64()
		}
	}
	value, _ := tensors.New(v.Type().Elem, shape, numbers)
	return value
}

// build returns the model with its weights, and 16 samples.
func build(t *testing.T, text string) (*graph.Model, live.Samples) {
	t.Helper()
	m, random := modeltest.Parse(t, text), rand.New(rand.NewPCG(1, 2))
	for _, v := range slices.Clone(m.Graph().Inputs()) {
		if strings.HasPrefix(v.Name(), "w") {
			weights := graph.NewTensor(drawn(random, v, 0.4))
			m.Graph().RemoveInput(v)
			v.SetInitializer(weights)
		}
	}
	samples := make([]live.Tensors, 16)
	for i := range samples {
		samples[i] = live.Tensors{}
		for _, v := range m.Graph().Inputs() {
			samples[i][v.Name()] = drawn(random, v, 1)
		}
	}
	return m, live.SamplesOf(samples...)
}

func run(t *testing.T, r *live.Runtime, text string, target epcompat.Target, o quantize.Options) *quantize.Result {
	t.Helper()
	m, samples := build(t, text)
	if o.Samples == nil {
		o.Samples = samples
	}
	result, err := quantize.Run(t.Context(), r, m, target, o)
	if err != nil {
		t.Fatal(err)
	}
	describe := func(m *graph.Model) (words []string) {
		for _, v := range slices.Concat(m.Graph().Inputs(), m.Graph().Outputs()) {
			words = append(words, v.Name()+" "+v.Type().String())
		}
		return words
	}
	if o.Dims == nil && !slices.Equal(describe(m), describe(result.Model)) {
		t.Errorf("the interface went from %v to %v", describe(m), describe(result.Model))
	}
	return result
}

func wantSQNR(t *testing.T, result *quantize.Result, least float64) {
	t.Helper()
	if result.Failure != nil || len(result.Outputs) == 0 {
		t.Fatalf("failed: %+v", result.Failure)
	}
	for _, o := range result.Outputs {
		if o.Samples == 0 || o.SQNR < least {
			t.Errorf("%s has %.1f dB on %d samples, want %g", o.Name, o.SQNR, o.Samples, least)
		}
	}
}

func numbers(t *testing.T, v *graph.Value) []float64 {
	t.Helper()
	list, err := tensors.Numbers(v.Constant())
	if err != nil {
		t.Fatal(err)
	}
	return list
}

// gridOf returns the type, the first scale and the first zero point of a dequantized value.
func gridOf(t *testing.T, v *graph.Value) (tensorvalue.Type, quant.Grid) {
	t.Helper()
	if !ops.IsDequantized(v) {
		t.Fatalf("%s is not quantized", v.Name())
	}
	p := quant.Of(v.Producer())
	return p.Zero.Constant().Type(), quant.Grid{Scale: numbers(t, p.Scale)[0], Zero: numbers(t, p.Zero)[0]}
}

func nodes(m *graph.Model, op string) []*graph.Node {
	return query.Nodes(m, func(n *graph.Node) bool { return n.Is(op) })
}

func TestEveryTargetTakesTheResultWhole(t *testing.T) {
	r := quantest.Runtime(t)
	for _, target := range []epcompat.Target{qnn, {EP: "qnn", SoC: "SM8635"}, {EP: "qnn", SoC: "QCS6490"}, {EP: "openvino"}, {EP: "cpu"}} {
		for precision, least := range map[quantize.Precision]float64{quantize.W8A16: 28, quantize.W8A8: 20, quantize.W4A16: 10} {
			for _, text := range []string{convolutions, attention} {
				t.Run(target.Label()+" "+string(precision), func(t *testing.T) {
					result := run(t, r, text, target, quantize.Options{Precision: precision, Quick: target.EP != "qnn" || target.SoC != ""})
					wantSQNR(t, result, least)
					if p := result.Placement; p.Verdict() != epcompat.Whole || len(p.Hazards) > 0 {
						t.Errorf("%s: %v %v", p.Verdict(), p.Causes, p.Hazards)
					}
					if target.EP == "qnn" && len(result.FloatNodes) > 0 {
						t.Errorf("left in floats: %v", result.FloatNodes)
					}
				})
			}
		}
	}
}

func TestTheRealProviderAgrees(t *testing.T) {
	orttest.Runtime(t, "qnn")
	r := quantest.Runtime(t)
	for _, c := range []struct {
		text, soc string
		precision quantize.Precision
	}{{convolutions, "SM8635", quantize.W8A8}, {attention, "", quantize.W8A16}, {attention, "QCS6490", quantize.W8A16}} {
		result := run(t, r, c.text, epcompat.Target{EP: "qnn", SoC: c.soc}, quantize.Options{Precision: c.precision, Quick: true, Verify: true})
		wantSQNR(t, result, 20)
		if result.Verified == nil || result.Verified.Outputs[0].SQNR < 20 || !result.Placement.Live || result.Placement.Verdict() != epcompat.Whole {
			t.Errorf("%s: %s, %+v", c.soc, result.Placement.Verdict(), result.Verified)
		}
	}
}

func TestTheDemandsOfQNNAreMet(t *testing.T) {
	r := quantest.Runtime(t)
	m := run(t, r, convolutions, qnn, quantize.Options{Quick: true}).Model
	for _, conv := range nodes(m, "Conv")[:2] {
		_, input := gridOf(t, conv.Input(0))
		elem, _ := gridOf(t, conv.Input(2))
		weights, bias := numbers(t, quant.Of(conv.Input(1).Producer()).Scale), numbers(t, quant.Of(conv.Input(2).Producer()).Scale)
		for i := range 8 {
			if want := float32(input.Scale) * float32(weights[i]); elem != tensorvalue.Int32 || float32(bias[i]) != want {
				t.Errorf("the bias of %s is %s at %g, want int32 at %g", conv.Name(), elem, bias[i], want)
			}
		}
	}
	grid := func(name string) quant.Grid { _, g := gridOf(t, m.Graph().Value(name)); return g }
	if grid("gate") != (quant.Grid{Scale: 1.0 / 65536}) || grid("b") != grid("c") || grid("b").Zero != 0 || grid("e").Real(65535) > 6.0001 {
		t.Errorf("Sigmoid %v, Relu %v, MaxPool %v, Clip %v", grid("gate"), grid("b"), grid("c"), grid("e"))
	}

	for soc, want := range map[string]tensorvalue.Type{"v73": tensorvalue.Int16, "v68": tensorvalue.Uint8} {
		m = run(t, r, attention, epcompat.Target{EP: "qnn", SoC: soc}, quantize.Options{Quick: true}).Model
		products := nodes(m, "MatMul")
		for _, n := range append(products[len(products)-2:], nodes(m, "LayerNormalization")...) {
			if elem, g := gridOf(t, n.Input(1)); elem != want || elem == tensorvalue.Int16 && g.Zero != 0 {
				t.Errorf("%s: input 1 of %s is %s around %g", soc, n.Op(), elem, g.Zero)
			}
		}
	}
}

// The oldest chips round the factor of each channel to 11 bits, which shifts its result. These weights are exact in 8 bits.
func TestOldChipsComputeWhatIsSimulated(t *testing.T) {
	orttest.Runtime(t, "qnn")
	result := run(t, quantest.Runtime(t), `<ir_version: 8, opset_import: ["" : 17]> g (float[64,2] x) => (float[64,4] y)
		<float[2,4] k = {1, 0.3, -7, 2.1, -1, 0.3, 7, 2.1}> { y = MatMul(x, k) }`, epcompat.Target{EP: "qnn", SoC: "QCS6490"}, quantize.Options{Quick: true, Verify: true})
	if result.Verified == nil || result.Verified.Outputs[0].SQNR < 62 {
		t.Errorf("got %+v, %+v", result.Verified, result.Failure)
	}
}

func TestABiasThatWouldOverflowWidensTheWeights(t *testing.T) {
	wantSQNR(t, run(t, quantest.Runtime(t), `<ir_version: 8, opset_import: ["" : 17]>
		g (float[4,2] x) => (float[4,2] y) <float[2,2] tiny = {1e-9, 1, 2e-9, -1}, float[2] bias = {3, 0.5}> { y = Gemm(x, tiny, bias) }`,
		qnn, quantize.Options{}), 40)
}

func TestMasksOfEveryKindAreSoftened(t *testing.T) {
	r := quantest.Runtime(t)
	for name, body := range map[string]string{
		"where":    `keep = Cast<to = 9>(mask)  s = Where(keep, x, least)  y = Softmax(s)`,
		"legacy":   `m = Cast<to = 1>(mask)  n = Sub(m, one)  h = Mul(n, big)  s = Add(x, h)  y = Softmax(s)`,
		"fill":     `m = Cast<to = 1>(mask)  n = Sub(one, m)  b = Cast<to = 9>(n)  h = Where(b, least, n)  s = Add(x, h)  t = Max(s, least)  y = Softmax(t)`,
		"joined":   `m = Cast<to = 1>(mask)  h = Mul(m, least)  hidden = Equal(h, zero)  s = Where(hidden, least, x)  y = Softmax(s)`,
		"scaled":   `keep = Cast<to = 9>(mask)  s = Where(keep, x, least)  t = Div(s, eight)  y = Softmax(t)`,
		"infinite": `keep = Cast<to = 9>(mask)  h = Where(keep, zero, endless)  s = Add(x, h)  p = Softmax(s)  bad = IsNaN(p)  y = Where(bad, zero, p)`,
	} {
		t.Run(name, func(t *testing.T) {
			result := run(t, r, `<ir_version: 8, opset_import: ["" : 17]> g (float[4,8] x, int64[8] mask) => (float[4,8] y)
				<float least = {-3.4028235e38}, float endless = {-inf}, float big = {10000}, float one = {1}, float zero = {0}, float eight = {8}> {`+body+`}`,
				epcompat.Target{EP: "qnn", SoC: "SM8635"}, quantize.Options{Quick: true})
			if wantSQNR(t, result, 45); result.Mask > -16 || result.Mask < -400 || len(result.FloatNodes) > 0 {
				t.Errorf("softened to %g, with %v in floats", result.Mask, result.FloatNodes)
			}
		})
	}
}

func TestHugeNumbersThatAreNoMaskStay(t *testing.T) {
	r := quantest.Runtime(t)
	for name, body := range map[string]string{
		"temperature": `t = Tanh(x)  u = Mul(t, small)  v = Tanh(u)  s = Mul(v, big)  y = Softmax(s)`,
		"an output":   `keep = Cast<to = 9>(mask)  t = Tanh(x)  y = Where(keep, t, least)`,
	} {
		t.Run(name, func(t *testing.T) {
			result := run(t, r, `<ir_version: 8, opset_import: ["" : 17]> g (float[4,8] x, int64[8] mask) => (float[4,8] y)
				<float least = {-3.4028235e38}, float big = {10000}, float small = {0.0003}> {`+body+`}`, epcompat.Target{EP: "qnn"}, quantize.Options{
				Quick: true, Pins: []quantize.Pin{{Nodes: "*", Precision: quantize.Float}},
			})
			if wantSQNR(t, result, 80); result.Mask != 0 {
				t.Errorf("softened to %g", result.Mask)
			}
		})
	}
}

func TestFreeDimsAndTheirArithmeticSurvive(t *testing.T) {
	const text = `<ir_version: 8, opset_import: ["" : 17]> g (float[1,n,16] x, float[16,8] w, float[8] wb) => (float[1,n,8] y, int64[3] half) <float two = {2}> {
		p = MatMul(x, w)  y = Add(p, wb)
		s = Shape(x)  f = Cast<to = 1>(s)  d = Div(f, two)  r = Floor(d)  half = Cast<to = 7>(r)
	}`
	r := quantest.Runtime(t)
	for _, target := range []epcompat.Target{qnn, {EP: "cpu"}} {
		result := run(t, r, text, target, quantize.Options{})
		if wantSQNR(t, result, 20); !math.IsInf(result.Outputs[1].SQNR, 1) {
			t.Errorf("the sizes have %g dB", result.Outputs[1].SQNR)
		}
	}
}

// outlier has one channel of a thousand times the others' size, which the output does not depend on.
const outlier = `<ir_version: 8, opset_import: ["" : 17]>
	g (float[16,32] x, float[32,32] w1, float[32,32] w2, float[32,32] w3, float[32,32] w4, float[32,4] w5, float[4,32] w6) => (float[16,32] y)
	<float[4] spike = {3000, 0, 0, 0}, float[4] pick = {0, 1, 1, 1}> {
		a = MatMul(x, w1)  b = MatMul(a, w2)  c = MatMul(b, w3)  d = MatMul(c, w4)  e = MatMul(d, w5)
		n = Neg(e)  wild = Sub(spike, n)  tame = Min(wild, e)  y = MatMul(tame, w6)
	}`

func TestOnlyTheActivationsThatNeedItGet16Bits(t *testing.T) {
	result := run(t, quantest.Runtime(t), outlier, qnn, quantize.Options{Precision: quantize.W8A8})
	wantSQNR(t, result, 20)
	if narrow, wide := result.Activations[8], result.Activations[16]; result.Choices.Nodes["wild"] != quantize.W8A16 || narrow < 3*wide {
		t.Errorf("chose %v", result.Choices.Nodes)
	}
}

func TestTheLeastSQNRIsReachedCheaply(t *testing.T) {
	r := quantest.Runtime(t)
	wide := func(result *quantize.Result) int64 { return result.Activations[16] + result.Weights[16] }
	var last int64 = -1
	for _, least := range []float64{15, 36, 55} {
		result := run(t, r, outlier, qnn, quantize.Options{MinSQNR: least})
		if wantSQNR(t, result, least); wide(result) <= last {
			t.Errorf("%g dB take %d wide elements, and less took %d", least, wide(result), last)
		}
		last = wide(result)
	}
	if result := run(t, r, outlier, qnn, quantize.Options{MinSQNR: 150, Quick: true}); result.Failure == nil || result.Failure.Code != "min-sqnr" {
		t.Errorf("150 dB gave %+v", result.Failure)
	}
}

func TestPinsHold(t *testing.T) {
	r := quantest.Runtime(t)
	m := run(t, r, convolutions, qnn, quantize.Options{Quick: true, Pins: []quantize.Pin{
		{Nodes: "Conv", Precision: quantize.W8A8}, {Nodes: "depth*", Precision: quantize.Float}, {Nodes: "y", Precision: quantize.W16A16},
	}}).Model
	convs := nodes(m, "Conv")
	first, _ := gridOf(t, convs[0].Input(0))
	last, _ := gridOf(t, nodes(m, "Gemm")[0].Input(1))
	if first != tensorvalue.Uint8 || last != tensorvalue.Int16 || convs[1].Input(1).Constant() == nil || ops.IsDequantized(convs[1].Input(0)) {
		t.Errorf("got\n%s", modeltest.Ops(m))
	}
	for _, name := range []string{"query", "q0"} {
		result := run(t, r, attention, qnn, quantize.Options{Quick: true, Pins: []quantize.Pin{{Nodes: name, Precision: quantize.Float}}})
		if result.Weights[32] != 32*32 {
			t.Errorf("pinning %s gave %v", name, result.Weights)
		}
	}
	model, samples := build(t, attention)
	_, err := quantize.Run(t.Context(), r, model, qnn, quantize.Options{Samples: samples, Pins: []quantize.Pin{{Nodes: "qurey", Precision: quantize.Float}}})
	if !errors.Is(err, quantize.ErrOption) || !strings.Contains(err.Error(), `"query"`) {
		t.Errorf("got %v", err)
	}
}

func TestMistakesAreRefusedBeforeTheCalibration(t *testing.T) {
	r := quantest.Runtime(t)
	model, samples := build(t, convolutions)
	absent := epcompat.Target{EP: "openvino", Device: "npu"}
	for name, c := range map[string]struct {
		quantize.Options
		want error
	}{
		"a pin":      {quantize.Options{Pins: []quantize.Pin{{Nodes: "/setm/MatMul", Precision: quantize.Float}}}, quantize.ErrOption},
		"choices":    {quantize.Options{Quick: true, Choices: &quantize.Choices{Nodes: map[string]quantize.Precision{"other": quantize.W8A8}}}, quantize.ErrOption},
		"a provider": {quantize.Options{Verify: true}, live.ErrUnavailable},
	} {
		if c.Verify && r.CheckTarget(t.Context(), absent) == nil {
			continue
		}
		c.Samples, c.Progress = samples, func(stage string, _, _ int) {
			if !strings.Contains(stage, "fitting the float") {
				t.Errorf("%s is refused only after %s", name, stage)
			}
		}
		if _, err := quantize.Run(t.Context(), r, model, absent, c.Options); !errors.Is(err, c.want) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestASequenceAmongTheOutputsIsNotChecked(t *testing.T) {
	result := run(t, quantest.Runtime(t), `<ir_version: 8, opset_import: ["" : 17]>
		g (float[4,8] x, float[8,8] w) => (seq(float[1,8]) rows, float[4,8] y) { y = MatMul(x, w)  rows = SplitToSequence(y) }`, qnn, quantize.Options{})
	if len(result.Outputs) != 1 || result.Outputs[0].SQNR < 30 || len(result.Warnings) != 1 {
		t.Errorf("got %+v and %q", result.Outputs, result.Warnings)
	}
}

func TestFloat16WithoutWeightsIsQuantized(t *testing.T) {
	result := run(t, quantest.Runtime(t), `<ir_version: 8, opset_import: ["" : 17]>
		g (float16[4,8] x, float16[8,4] z) => (float16[4,4] y) { y = MatMul(x, z) }`, qnn, quantize.Options{Quick: true})
	if result.Outputs[0].SQNR < 30 {
		t.Errorf("got %+v", result.Outputs)
	}
}

func TestTheSameInputAndSavedChoicesGiveTheSameBytes(t *testing.T) {
	r := quantest.Runtime(t)
	first := run(t, r, attention, qnn, quantize.Options{Precision: quantize.W8A8})
	saved, err := first.Choices.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	choices, err := quantize.ParseChoices(append([]byte("\ufeff"), bytes.ReplaceAll(saved, []byte("\n"), []byte("\r\n"))...))
	if err != nil {
		t.Fatal(err)
	}
	searched := false
	noteSearch := func(step string, _, _ int) { searched = searched || strings.HasPrefix(step, "weighing") }
	for _, o := range []quantize.Options{{Choices: choices, Progress: noteSearch}, {Precision: quantize.W8A8}} {
		again := run(t, r, attention, qnn, o)
		if searched || !bytes.Equal(modeltest.Marshal(t, first.Model, onnxpb.Binary), modeltest.Marshal(t, again.Model, onnxpb.Binary)) {
			t.Errorf("another result; searched again: %v", searched)
		}
	}
	model, samples := build(t, `<ir_version: 8, opset_import: ["" : 17]> g (float[4] other) => (float[4] z) { z = Exp(other) }`)
	if _, err := quantize.Run(t.Context(), r, model, qnn, quantize.Options{Samples: samples, Choices: choices}); !errors.Is(err, quantize.ErrOption) {
		t.Errorf("another model's choices gave %v", err)
	}
}

func TestChipsWithoutFloat16GetFormsThatTheyHave(t *testing.T) {
	r := quantest.Runtime(t)
	for _, text := range []string{
		`(float[1,2,4,4,4] x, float[2,2,2,2,2] w) => (float[1,2,3,3,3] y) { y = Conv(x, w) }`,
		`(float[1,2,4,4] x, float[2,1,1] w) => (float[1,2,4,4] y) { p = PRelu(x, w)  n = ReduceL2<axes = [1]>(p)  y = Mul(p, n) }`,
		`(float[3,1,4] x, float[1,12,4] w, float[1,12,4] wr) => (float[3,1,1,4] y) { y = GRU<hidden_size = 4>(x, w, wr) }`,
		`(float[1,2,4,4] x, float[2] wg, float[2] wb) => (float[1,2,4,4] y) <float[2] v = {1, 2}> { y = BatchNormalization(x, wg, wb, wb, v) }`,
		`(float[4,4] x, float[4,4] w, float[4,1] wc) => (float[4,4] y) { y = Gemm<alpha = 0.5, transA = 1>(x, w, wc) }`,
	} {
		result := run(t, r, `<ir_version: 8, opset_import: ["" : 17]> g `+text, epcompat.Target{EP: "qnn", SoC: "SM8635"}, quantize.Options{Quick: true})
		if wantSQNR(t, result, 20); result.Placement.Verdict() != epcompat.Whole || len(result.FloatNodes) > 0 {
			t.Errorf("%s is %s, with %v in floats", text, result.Placement.Verdict(), result.FloatNodes)
		}
	}
}

func TestTheWorstLayerIsNamed(t *testing.T) {
	result := run(t, quantest.Runtime(t), outlier, qnn, quantize.Options{Pins: []quantize.Pin{{Nodes: "wild", Precision: quantize.W8A8}}})
	if len(result.Culprits) == 0 || result.Culprits[0].Name() != "wild" {
		t.Errorf("got %v", result.Culprits)
	}
}

func TestTheLogarithmsOfSmallProbabilitiesSurvive(t *testing.T) {
	wantSQNR(t, run(t, quantest.Runtime(t), `<ir_version: 8, opset_import: ["" : 17]> g (float[4,64] x, float[64,32] w) => (float[4,32] y) {
		logits = MatMul(x, w)  p = Softmax<axis = 1>(logits)  y = Log(p)
	}`, qnn, quantize.Options{}), 35)
}

func TestRubbishIsAFailure(t *testing.T) {
	result := run(t, quantest.Runtime(t), `<ir_version: 8, opset_import: ["" : 17]> g (float[64] x) => (float[64] y) <float far = {4000.5}, float small = {0.001}> {
		t = Mul(x, small)  up = Add(t, far)  a = Abs(up)  y = Sub(a, far)
	}`, qnn, quantize.Options{})
	document, err := json.Marshal(result)
	if err != nil || !bytes.Contains(document, []byte(`"failure":{"code":"inaccurate"`)) {
		t.Errorf("got %s, %v", document, err)
	}
}

func TestRefusals(t *testing.T) {
	m, samples := build(t, convolutions)
	quantized := modeltest.Parse(t, `<ir_version: 8, opset_import: ["" : 17]> g (float[4] x) => (float[4] y) {
		q, s, z = DynamicQuantizeLinear(x)  y = DequantizeLinear(q, s, z) }`)
	for i, c := range []struct {
		model  *graph.Model
		target epcompat.Target
		o      quantize.Options
		want   error
	}{
		{m, qnn, quantize.Options{}, quantize.ErrNoSamples},
		{m, qnn, quantize.Options{Samples: live.SamplesOf()}, quantize.ErrNoSamples},
		{quantized, qnn, quantize.Options{Samples: samples}, quantize.ErrQuantized},
		{m, epcompat.Target{EP: "coreml"}, quantize.Options{Samples: samples}, quantize.ErrOption},
		{m, qnn, quantize.Options{Samples: samples, Precision: quantize.Float}, quantize.ErrOption},
		{m, qnn, quantize.Options{Samples: samples, MinSQNR: math.NaN()}, quantize.ErrOption},
		{m, qnn, quantize.Options{Samples: samples, Dims: map[string]int64{"batch": 1}}, quantize.ErrOption},
		{m, qnn, quantize.Options{Samples: samples}, nil},
	} {
		if err := quantize.Check(c.model, c.target, c.o); !errors.Is(err, c.want) {
			t.Errorf("case %d: got %v, want %v", i, err, c.want)
		}
	}
}
