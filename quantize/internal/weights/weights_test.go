package weights

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize/internal/quantest"
	"github.com/onnxtool/onnxtool/quantize/internal/scratch"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// request asks for the first node of a model, with its input 2 as the bias.
func request(m *graph.Model, q Request) Request {
	q.Node = slices.Collect(m.Graph().Nodes())[0]
	q.Bias = q.Node.Input(2)
	return q
}

func round(t *testing.T, m *graph.Model, q Request, d *Data) Rounded {
	t.Helper()
	results, err := Round(t.Context(), m, []Request{request(m, q)}, d)
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

// dequantized returns a clone whose first node reads the rounded weights.
func dequantized(m *graph.Model, r Rounded) *graph.Model {
	m = m.Clone()
	g, n := m.Graph(), request(m, Request{}).Node
	scales := g.AddConstant("scales", r.Scales)
	if r.Multiples != nil {
		scales = g.InsertNode(n, graph.NodeSpec{
			Op:     "DequantizeLinear",
			Inputs: []*graph.Value{g.AddConstant("multiples", r.Multiples), scales},
			Attrs:  []*graph.Attribute{graph.IntAttr("axis", int64(1-r.Axis))},
		}).Output(0)
	}
	n.SetInput(1, g.InsertNode(n, graph.NodeSpec{
		Op:     "DequantizeLinear",
		Inputs: []*graph.Value{g.AddInitializer("integers", r.Integers), scales},
		Attrs:  []*graph.Attribute{graph.IntAttr("axis", int64(r.Axis)), graph.IntAttr("block_size", int64(r.Block))},
	}).Output(0))
	if r.Bias != nil {
		n.SetInput(2, g.AddConstant("corrected", tensorvalue.Vector(r.Bias...)))
	}
	return m
}

func TestFeedbackBeatsNearestOnOtherSamples(t *testing.T) {
	r := quantest.Runtime(t)
	eight, four := Request{Bits: 8, PerChannel: true}, Request{Bits: 4, PerChannel: true, Block: 16}
	lpbq := four
	lpbq.LPBQ = true
	for _, c := range []struct {
		name, inputs, node string
		request            Request
		nearest, gain      float64 // the least dB
	}{
		{"MatMul", "float[2,30,200] x, float[200,70] w", "MatMul(x, w)", eight, 38, 6},
		{"a vector", "float[30,64] x, float[64] w", "MatMul(x, w)", eight, 25, 3},
		{"one scale", "float[30,64] x, float[64,40] w", "MatMul(x, w)", Request{Bits: 8}, 33, 6},
		{"Gemm", "float[30,64] x, float[40,64] w, float[40] b", "Gemm<transB=1>(x, w, b)", eight, 38, 6},
		{"several parts", "float[40,1200] x, float[1200,24] w", "MatMul(x, w)", eight, 35, 6},
		{"several panels", "float[30,24] x, float[24,130] w", "MatMul(x, w)", eight, 38, 6},
		{"fewer rows than terms", "float[1,300] x, float[300,64] w, float[64] b", "Gemm(x, w, b)", eight, 35, 1},
		{"Conv", "float[1,6,11,9] x, float[16,6,3,2] w, float[16] b", "Conv<pads=[1,0,2,1], strides=[2,1], dilations=[1,2]>(x, w, b)", eight, 38, 6},
		{"groups", "float[2,12,40] x, float[18,4,5] w", `Conv<group=3, auto_pad="SAME_LOWER", strides=[2]>(x, w)`, eight, 38, 6},
		{"depthwise", "float[1,24,10,10] x, float[24,1,3,3] w, float[24] b", "Conv<group=24, pads=[1,1,1,1]>(x, w, b)", eight, 38, 6},
		{"ConvTranspose", "float[1,32,6,6] x, float[32,5,2,2] w", "ConvTranspose<strides=[2,2], group=2>(x, w)", eight, 36, 4},
		{"batched weights", "float[3,30,32] x, float[3,32,20] w", "MatMul(x, w)", eight, 36, 0},
		{"16 bits", "float[30,32] x, float[32,20] w", "MatMul(x, w)", Request{Bits: 16, PerChannel: true}, 85, 0},
		{"blocks", "float[30,72] x, float[72,41] w", "MatMul(x, w)", four, 17, 6},
		{"blocks of Gemm", "float[30,64] x, float[40,64] w", "Gemm<transB=1>(x, w)", four, 17, 6},
		{"LPBQ of Conv", "float[1,64,6,6] x, float[40,64,1,1] w", "Conv(x, w)", lpbq, 17, 6},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := quantest.Model(t, c.inputs, "y = "+c.node)
			d, others := &Data{Runtime: r, Samples: quantest.Samples(m, 0, 16)}, quantest.Samples(m, 16, 20)
			nearest := quantest.SQNR(t, r, m, dequantized(m, round(t, m, c.request, nil)), others)
			feedback := quantest.SQNR(t, r, m, dequantized(m, round(t, m, c.request, d)), others)
			t.Logf("nearest %.1f dB, feedback %.1f dB", nearest, feedback)
			if !(nearest >= c.nearest && feedback >= nearest+c.gain) {
				t.Errorf("want %v dB, and then %v more", c.nearest, c.gain)
			}
		})
	}
}

// A wrong patch would only cost decibels, so each is held against the convolution that it should explain.
func TestPatchesAreWhatAConvolutionReads(t *testing.T) {
	r := quantest.Runtime(t)
	for _, attributes := range []string{"pads=[1,0,2,1], strides=[2,1], dilations=[1,2]", `auto_pad="SAME_UPPER", strides=[3,2]`} {
		m := quantest.Model(t, "float[2,4,7,9] x, float[1,4,3,2] w", fmt.Sprintf("y = Conv<%s>(x, w)", attributes))
		samples := quantest.Samples(m, 0, 1)
		inputs, _ := samples.At(0)
		want := quantest.Run(t, r, m, samples)
		j, _ := jobOf(request(m, Request{}), nil)
		weights, _ := tensors.Numbers(j.Weights)
		source, err := rowsOf(j, inputs["x"])
		if err != nil || source.count != len(want) {
			t.Fatalf("%d patches for %d results: %v", source.count, len(want), err)
		}
		patch := make([]float32, len(weights))
		for i := range want {
			source.read(i, patch)
			for k, element := range patch {
				want[i] -= weights[k] * float64(element)
			}
			if math.Abs(want[i]) > 1e-4 {
				t.Fatalf("%s: patch %d is off by %v", attributes, i, want[i])
			}
		}
	}
}

func TestLPBQMultiplesFitAnEightBitGrid(t *testing.T) {
	m := quantest.Model(t, "float[4,128] x, float[128,3] w", "y = MatMul(x, w)")
	r := round(t, m, Request{Bits: 4, Block: 8, LPBQ: true}, nil)
	multiples, _ := r.Multiples.Float64s()
	if len(multiples) != 48 || r.Scales.Len() != 3 || slices.Min(multiples) < 1 || slices.Max(multiples) != 16 {
		t.Errorf("%d scales, with the multiples %v", r.Scales.Len(), multiples)
	}
}

func TestScalesStayPositiveAndAboveTheirFloors(t *testing.T) {
	m := quantest.Model(t, "float[9,2] x", "w = Constant<value=float[2,3] {0, 1, 1, 0, -2, 1}>() y = MatMul(x, w)")
	q := Request{Node: slices.Collect(m.Graph().Nodes())[1], Bits: 8, PerChannel: true, MinScales: []float32{0, 0, 0.5}}
	for _, d := range []*Data{nil, {Runtime: quantest.Runtime(t), Samples: quantest.Samples(m, 0, 2)}} {
		results, err := Round(t.Context(), m, []Request{q}, d)
		if err != nil {
			t.Fatal(err)
		}
		if scales, _ := results[0].Scales.Float64s(); scales[0] <= 0 || scales[1] > 0.02 || scales[2] < 0.5 {
			t.Errorf("the scales are %v", scales)
		}
	}
}

func TestInputsThatSayNothingLeaveNearestRounding(t *testing.T) {
	r := quantest.Runtime(t)
	m := quantest.Model(t, "float[8,600] x, float[600,8] w", "y = MatMul(x, w)")
	q := Request{Bits: 8, PerChannel: true}
	want, _ := round(t, m, q, nil).Integers.Value()
	for _, element := range []float32{0, float32(math.NaN()), float32(math.Inf(1)), 1e30} {
		samples := quantest.Filled(m, 0, 2, func(*rand.Rand, int) float32 { return element })
		if got, _ := round(t, m, q, &Data{Runtime: r, Samples: samples}).Integers.Value(); !got.Equal(want) {
			t.Errorf("inputs of %v change the integers", element)
		}
	}
}

func TestResultsDoNotDependOnTheCores(t *testing.T) {
	m := quantest.Model(t, "float[100,260] x, float[260,2100] w, float[2100] b", "y = Gemm(x, w, b)")
	d := &Data{Runtime: quantest.Runtime(t), Samples: quantest.Samples(m, 0, 4)}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := round(t, m, Request{Bits: 8, PerChannel: true}, d)
	runtime.GOMAXPROCS(5)
	five := round(t, m, Request{Bits: 8, PerChannel: true}, d)
	a, _ := one.Integers.Value()
	b, _ := five.Integers.Value()
	if a == nil || !a.Equal(b) || !one.Scales.Equal(five.Scales) || !slices.Equal(one.Bias, five.Bias) {
		t.Error("the results differ")
	}
}

func TestTheRecordDoesNotGrowWithTheSamples(t *testing.T) {
	m := quantest.Model(t, "float[50,8] x, float[8,4] w", "y = MatMul(x, w)")
	r := quantest.Runtime(t)
	for _, count := range []int{20, 700} {
		sites, _ := sitesOf([]Request{request(m, Request{Bits: 8})}, make([]Rounded, 1))
		file, err := scratch.New()
		if err != nil {
			t.Fatal(err)
		}
		d := &Data{Runtime: r, Samples: quantest.Samples(m, 0, count)}
		if err := d.record(t.Context(), m, sites, file); err != nil || file.Size() != 512*8*4 {
			t.Errorf("%d samples take %d bytes: %v", count, file.Size(), err)
		}
	}
}

func TestBadWeightsAreNamed(t *testing.T) {
	m := quantest.Model(t, "float[1,2] x, float[2,1] w", "y = MatMul(x, w)")
	bad, _ := tensorvalue.New([]int64{2, 1}, []float32{1, float32(math.NaN())})
	m.Graph().Value("w").SetInitializer(graph.NewTensor(bad))
	_, err := Round(t.Context(), m, []Request{request(m, Request{Bits: 8})}, nil)
	if err == nil || !strings.Contains(err.Error(), "#0") || !strings.Contains(err.Error(), "NaN") {
		t.Errorf("the error is %v", err)
	}
}

func TestPaddingIsNotRecorded(t *testing.T) {
	m := quantest.Model(t, "float[1,4,2] x, float[2,3] w", "y = MatMul(x, w)")
	m.Graph().AddInput("attention_mask", graph.TensorType(tensorvalue.Int64, graph.Dims(1, 4)...))
	x, _ := tensorvalue.New([]int64{1, 4, 2}, []float32{9, 9, 1, 2, 1, 2, 9, 9})
	mask, _ := tensorvalue.New([]int64{1, 4}, []int64{0, 1, 1, 0})
	sites, _ := sitesOf([]Request{request(m, Request{Bits: 8})}, make([]Rounded, 1))
	file, err := scratch.New()
	if err != nil {
		t.Fatal(err)
	}
	d := &Data{Runtime: quantest.Runtime(t), Samples: live.SamplesOf(live.Tensors{"x": x, "attention_mask": mask})}
	if err := d.record(t.Context(), m, sites, file); err != nil || !slices.Equal(sites[0].sums, []float64{2, 4}) {
		t.Errorf("the rows add up to %v: %v", sites[0].sums, err)
	}
}
