package quantize_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/decoder"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize"
	"github.com/onnxtool/onnxtool/quantize/internal/quantest"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// language has one layer. Its feed-forward block and its head see only the last token of a call.
const language = `<ir_version: 10, opset_import: ["" : 23]>
	g (int64[b,s] input_ids, float[b,2,p,16] keys, float[b,2,p,16] values, float[40,32] wtable, float[32] wgain,
		float[32,32] wq, float[32,32] wk, float[32,32] wv, float[32] wnorm, float[32,64] wup, float[64] wbias, float[64,32] wdown, float[32,40] whead)
	=> (float[b,s,40] logits, float[b,2,t,16] newKeys, float[b,2,t,16] newValues) <int64[4] heads = {0, 0, -1, 16}, int64[3] merged = {0, 0, -1}> {
		x = Gather(wtable, input_ids)  n = RMSNormalization(x, wgain)
		q3 = MatMul(n, wq)  q4 = Reshape(q3, heads)  q = Transpose<perm = [0, 2, 1, 3]>(q4)
		k3 = MatMul(n, wk)  k4 = Reshape(k3, heads)  k = Transpose<perm = [0, 2, 1, 3]>(k4)
		v3 = MatMul(n, wv)  v4 = Reshape(v3, heads)  v = Transpose<perm = [0, 2, 1, 3]>(v4)
		newKeys = Concat<axis = 2>(keys, k)  newValues = Concat<axis = 2>(values, v)
		turned = Transpose<perm = [0, 1, 3, 2]>(newKeys)  scores = MatMul(q, turned)  weights = Softmax(scores)
		mixed = MatMul(weights, newValues)  y4 = Transpose<perm = [0, 2, 1, 3]>(mixed)  y = Reshape(y4, merged)  sum = Add(x, y)
		m = RMSNormalization(sum, wnorm)  up = MatMul(m, wup)  biased = Add(up, wbias)  active = Relu(biased)  down = MatMul(active, wdown)
		last = Add(sum, down)  logits = MatMul(last, whead)
	}`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pairOf(t *testing.T, parts decoder.Parts, elem tensorvalue.Type) *decoder.Pair {
	m, random := modeltest.Parse(t, language), rand.New(rand.NewPCG(1, 2))
	for _, name := range query.Names(m.Graph().Inputs()[3:]) {
		shape, _ := m.Graph().Value(name).Type().Static()
		numbers := make([]float32, ops.Product(shape))
		for i := range numbers {
			numbers[i] = float32(random.NormFloat64() / 3)
		}
		value, _ := tensorvalue.New(shape, numbers)
		check(t, transform.SetInput(m, name, value))
	}
	_, err := transform.ConvertPrecision(m, elem, transform.PrecisionOptions{Interface: true})
	check(t, err)
	r, err := decoder.Convert(t.Context(), m, decoder.Options{Context: 16, Prefill: 4, Parts: parts})
	check(t, err)
	return &r.Pair
}

func passages(count, length int64) live.Samples {
	random, tokens := rand.New(rand.NewPCG(3, 4)), make([]int64, count*length)
	for i := range tokens {
		tokens[i] = random.Int64N(40)
	}
	rows, _ := tensorvalue.New([]int64{count, length}, tokens)
	return live.SamplesOf(live.Tensors{"input_ids": rows})
}

// rounded lists the weights of a stage's products, and the grids on which these read and write.
func rounded(t *testing.T, p *decoder.Pair, stage decoder.Stage) (list []string) {
	for _, file := range stage.Files {
		for _, n := range query.Nodes(p.Models[file], func(n *graph.Node) bool {
			return ops.IsWeighted(n) && quant.Integers(n.Input(1).Producer()).Constant() != nil
		}) {
			var text []byte
			for _, v := range slices.Concat(n.Input(1).Producer().Inputs(), n.Input(0).Producer().Inputs()[1:], n.Output(0).Uses()[0].Node.Inputs()[1:]) {
				if v.Constant() == nil {
					v = v.Producer().Input(0) // the scales of blocks are integers too
				}
				value, err := v.Constant().Value()
				check(t, err)
				text = append(text, value.Bytes()...)
			}
			list = append(list, string(text))
		}
	}
	slices.Sort(list)
	return list
}

func TestAPairHasOneSetOfWeightsAndGrids(t *testing.T) {
	runtime, float := quantest.Runtime(t), pairOf(t, decoder.Parts{}, tensorvalue.Float32)
	for precision, least := range map[quantize.Precision]float64{quantize.W8A16: 33, quantize.W8A8: 24, quantize.W4A16: 12} {
		r, err := quantize.RunPair(t.Context(), runtime, float, qnn, quantize.Options{Samples: passages(16, 16), Precision: precision})
		check(t, err)
		p := r.Pair
		if r.Failure != nil || r.Outputs[0].SQNR < least || r.Placement.Verdict() != epcompat.Whole || r.Calibrated != 14 {
			t.Errorf("%s: %v, %.1f dB, %s, on %d", precision, r.Failure, r.Outputs[0].SQNR, r.Placement.Verdict(), r.Calibrated)
		}
		if first := rounded(t, p, p.Prefill); len(first) != 6 || !slices.Equal(first, rounded(t, p, p.Decode)) {
			t.Errorf("%s: the %d products of prefill are not those of decode", precision, len(first))
		}
		for _, c := range p.Caches {
			for file, m := range p.Models {
				for _, n := range []*graph.Node{m.Graph().Value(c.Input).Uses()[0].Node, m.Graph().Value(c.Output).Producer()} {
					scale, _ := transform.Weight(m, n.Input(1).Name())
					zero, _ := transform.Weight(m, n.Input(2).Name())
					if zeros, _ := zero.Float64s(); !scale.Equal(tensorvalue.Scalar(c.Scale)) || zeros[0] != float64(c.ZeroPoint) || zero.Type().String() != c.Type {
						t.Errorf("%s: in %s, %s is not on the grid of %+v", precision, file, n, c)
					}
				}
			}
		}
	}
	if float.Caches[0].Type != "float32" || len(query.Nodes(float.Models["decode.onnx"], ops.IsQuantizer)) > 0 {
		t.Error("the float pair has changed")
	}
}

func TestAPairInPartsAndHalvesIsWholeOnTheProvider(t *testing.T) {
	orttest.Runtime(t, "qnn")
	float := pairOf(t, decoder.Parts{MaxSize: 9000, Head: true}, tensorvalue.Float16)
	// One long row is cut into sequences.
	r, err := quantize.RunPair(t.Context(), quantest.Runtime(t), float, qnn, quantize.Options{Samples: passages(1, 150), Quick: true, Verify: true})
	check(t, err)
	if r.Failure != nil || r.Verified.Outputs[0].SQNR < 25 || r.Calibrated+r.HeldOut != 10 {
		t.Errorf("got %v, %+v, of %d sequences", r.Failure, r.Verified, r.Calibrated+r.HeldOut)
	}
	if files := r.Pair.Decode.Files; len(files) < 3 || files[len(files)-1] != "head.onnx" {
		t.Errorf("decode is %v", files)
	}
	for file, placement := range r.Placements {
		if !placement.Live || placement.Verdict() != epcompat.Whole {
			t.Errorf("%s is %s", file, placement.Verdict())
		}
	}
	if _, err := quantize.RunPair(t.Context(), nil, r.Pair, qnn, quantize.Options{Samples: passages(1, 8)}); !errors.Is(err, quantize.ErrQuantized) {
		t.Errorf("a second time: %v", err)
	}
}

func TestShortSamplesServeTheWholeContext(t *testing.T) {
	r, err := quantize.RunPair(t.Context(), quantest.Runtime(t), pairOf(t, decoder.Parts{}, tensorvalue.Float32), qnn, quantize.Options{Samples: passages(16, 2), Quick: true})
	check(t, err)
	// Two sequences of two calls, and one that fills the context: two calls of prefill and eight steps.
	if o := r.Outputs[0]; o.Rows != 14 || o.SQNR < 25 || r.HeldOut != 2 {
		t.Errorf("got %+v, of %d sequences", o, r.HeldOut)
	}
}

func TestSamplesThatAreNoSequences(t *testing.T) {
	float, some := pairOf(t, decoder.Parts{}, tensorvalue.Float32), tensorvalue.Vector[int64](1, 2)
	for want, sample := range map[string]live.Tensors{
		"40 is no token":   {"input_ids": tensorvalue.Vector[int64](1, 40)},
		"-1 is no token":   {"input_ids": tensorvalue.Vector[int64](-1)},
		"must be integers": {"input_ids": tensorvalue.Vector[float32](1)},
		"has the shape":    {"input_ids": some, "attention_mask": tensorvalue.Vector[int64](1)},
		"real samples":     {"input_ids": some, "attention_mask": tensorvalue.Vector[int64](0, 0)},
	} {
		if _, err := quantize.RunPair(t.Context(), nil, float, qnn, quantize.Options{Samples: live.SamplesOf(sample)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
