package decoder

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var qnn = &epcompat.Target{EP: "qnn"}

// sentence fills the small context. It has the token 0, which some models take for padding.
var sentence = []int64{3, 17, 5, 0, 11, 2, 19, 7, 7, 13, 1, 9, 16, 4}

// stepOriginal returns the original's logits after each token. It shares no code with Verify.
func stepOriginal(t *testing.T, runtime *live.Runtime, m *graph.Model, r *Result, tokens []int64) (logits []*tensorvalue.Value) {
	s, err := runtime.Load(t.Context(), m, live.LoadOptions{Unoptimized: true})
	must(t, err)
	defer s.Close()
	offered := live.Tensors{}
	for _, c := range r.Caches {
		offered[c.Input] = random("", c.withSlots(0)...)
	}
	for i, token := range tokens {
		offered["ids"], _ = tensorvalue.New([]int64{1, 1}, []int64{token})
		offered["position_ids"], _ = tensorvalue.New([]int64{1, 1}, []int64{int64(i)})
		offered["attention_mask"], _ = tensorvalue.New([]int64{1, int64(i + 1)}, slices.Repeat([]int64{1}, i+1))
		maps.DeleteFunc(offered, func(name string, _ *tensorvalue.Value) bool { return !m.Graph().Value(name).IsInput() })
		results, err := s.Run(t.Context(), offered)
		must(t, err)
		for _, c := range r.Caches {
			offered[c.Input] = results[c.Output]
		}
		logits = append(logits, results["out"])
	}
	return logits
}

// expectLogits feeds the tokens in chunks of these lengths, with spread in the unused slots.
func expectLogits(t *testing.T, s *Session, tokens []int64, want []*tensorvalue.Value, spread, tolerance float64, lengths ...int) {
	t.Helper()
	must(t, s.Start(t.Context(), nil))
	for name, cache := range s.caches {
		numbers, _ := random(name, cache.Shape()...).Float64s()
		for i := range numbers {
			numbers[i] = math.Copysign(spread, numbers[i])
		}
		s.caches[name], _ = tensors.New(cache.Type(), cache.Shape(), numbers)
	}
	for _, length := range lengths {
		got, err := s.Feed(t.Context(), tokens[s.Position():][:length]...)
		must(t, err)
		var meter live.Meter
		must(t, meter.Add("", want[s.Position()-1], got))
		if off := meter.Accuracy().MaxError; !(off < tolerance) {
			t.Errorf("after %d tokens, the logits are off by %g", s.Position(), off)
		}
	}
}

func TestThePairGivesTheOriginalsResultsUpToTheLastSlot(t *testing.T) {
	runtime := openRuntime(t)
	for name, e := range accepted {
		t.Run(name, func(t *testing.T) {
			m := e.model(t)
			before := modeltest.Text(t, m)
			r := convert(t, m, Options{Context: small.Context, Prefill: small.Prefill, Target: qnn})
			if modeltest.Text(t, m) != before {
				t.Error("the original has changed")
			}
			s, err := r.Load(t.Context(), runtime, live.LoadOptions{Unoptimized: true})
			must(t, err)
			defer s.Close()
			want := stepOriginal(t, runtime, m, r, sentence)
			expectLogits(t, s, sentence, want, 3e38, 1e-3, 3, 9, 2)
			expectLogits(t, s, sentence, want, 3e38, 1e-3, slices.Repeat([]int{1}, len(sentence))...)
			if v, err := r.Verify(t.Context(), runtime, nil); err != nil || v.Calls != 6 {
				t.Errorf("got %+v, %v", v, err)
			}
			for file, fitted := range r.Fitted {
				if fitted.After.Verdict() != epcompat.Whole {
					t.Errorf("%s is %s: %v", file, fitted.After.Verdict(), fitted.After.Causes[0].Message)
				}
			}
		})
	}
}

func TestACacheThatHoldsOnlyItsWindowGetsAllSlots(t *testing.T) {
	const window = ", local_window_size = 3"
	runtime := openRuntime(t)
	r := convert(t, groupedQuery("Sub(total, one)", window+", sliding_window_cache = 1").model(t), small)
	_, err := r.Verify(t.Context(), runtime, nil)
	must(t, err)
	s, err := r.Load(t.Context(), runtime, live.LoadOptions{})
	must(t, err)
	defer s.Close()
	expectLogits(t, s, sentence, stepOriginal(t, runtime, groupedQuery("Sub(total, one)", window).model(t), r, sentence), 100, 1e-3, 9, 1, 4)
}

func TestTheSmallestSizes(t *testing.T) {
	runtime, m := openRuntime(t), alibi.and(learnedPositions).model(t)
	for _, o := range []Options{{Context: 1, Prefill: 1}, {Context: 2, Prefill: 2}, {Context: 5, Prefill: 1}, {Context: 5, Prefill: 5}} {
		if v, err := convert(t, m, o).Verify(t.Context(), runtime, nil); err != nil || v.Calls == 0 {
			t.Errorf("%+v: got %+v, %v", o, v, err)
		}
	}
}

// Float16 cannot tell positions above 2048 apart, nor hold a bias of thousands to a tenth.
func TestMasksAndBiasesHoldInFloat16(t *testing.T) {
	runtime := openRuntime(t, "QNNExecutionProvider")
	for _, e := range []edits{window, alibi} {
		r := convert(t, e.model(t), Options{Context: 2304, Prefill: 2, Target: qnn})
		r.Prefill = r.Decode // one graph to compile
		var logits [2]*tensorvalue.Value
		for i, target := range []*epcompat.Target{nil, qnn} {
			s, err := r.Load(t.Context(), runtime, live.LoadOptions{Target: target})
			must(t, err)
			defer s.Close()
			s.position = 2201
			for _, c := range r.Caches {
				s.caches[c.Input] = random(c.Input, c.Shape...)
				junk, _ := tensorvalue.New(c.withSlots(1), slices.Repeat([]float32{6e4}, 32))
				c.copySlots(s.caches[c.Input].Bytes(), s.position, junk.Bytes(), 0, 1)
			}
			logits[i], err = s.Feed(t.Context(), 5)
			must(t, err)
		}
		var meter live.Meter
		must(t, meter.Add("", logits[0], logits[1]))
		if a := meter.Accuracy(); !(a.SQNR > 40) {
			t.Errorf("%v: got %+v", e, a)
		}
	}
}

func describe(values []*graph.Value) (list []string) {
	for _, v := range values {
		list = append(list, v.Name()+" "+v.Type().String())
	}
	return list
}

func TestTheInterface(t *testing.T) {
	r := convert(t, accepted["mask and positions as inputs"].model(t), small)
	for file, want := range map[string]string{
		"prefill.onnx": "input_ids int64[1,4], position int32[1], length int32[1], a float32[1,2,14,16], c float32[1,2,14,16], " +
			"logits float32[1,1,20], a2 float32[1,2,4,16], c2 float32[1,2,4,16]",
		"decode.onnx": "input_ids int64[1,1], position int32[1], a float32[1,2,14,16], c float32[1,2,14,16], " +
			"logits float32[1,1,20], a2 float32[1,2,1,16], c2 float32[1,2,1,16]",
	} {
		g := r.Models[file].Graph()
		if got := strings.Join(describe(slices.Concat(g.Inputs(), g.Outputs())), ", "); got != want {
			t.Errorf("%s has %s", file, got)
		}
	}
}

func TestWorkIsDoneOnlyWhereItIsNeeded(t *testing.T) {
	m := convert(t, accepted["repeated heads"].model(t), small).Models["prefill.onnx"]
	known, err := infer.Run(m, infer.Options{})
	must(t, err)
	head := m.Graph().Value("Head").Uses()[0].Node
	if got := known.Type(head.Input(0)).String(); got != "float32[1,1,32]" {
		t.Errorf("the head reads %s", got)
	}
	if strings.Contains(modeltest.Ops(m), "Expand") {
		t.Errorf("the cache is repeated: %s", modeltest.Ops(m))
	}
}

func TestWhatCannotBeProvedIsRefused(t *testing.T) {
	for want, e := range map[string]edits{
		"no input is a cache":                       {"a2 =": "a2 = Identity(k)", "c2 =": "c2 = Identity(v)"},
		`"mean" is not known to keep its tok`:       {"sum =": `mean = ReduceMean(y, axis1) sum = Add(x, mean)`},
		`"weights" is not known to keep its tokens`: {"weights =": "weights = Softmax<axis = 2>(scores)"},
		`"mixed" is not known to keep its keys`:     {"weights =": "weights = Sigmoid(scores)"},
		`"spread" is not known to keep its keys`:    {"mixed =": `bright = Exp(weights) spread = MatMul(bright, c2) mixed = Neg(spread)`},
		`"top" is not known to keep its keys`:       {"scores =": `top = ReduceMean(a2, axis2) tt = Transpose<perm = [0, 1, 3, 2]>(top) lift = MatMul(q, tt) scores = Mul(raw, lift)`},
		"shuffles the elements of different tokens": {"y4 =": "y4 = Identity(mixed)", "y =": `rows = Constant<value_ints = [1, -1, 32]>() y = Reshape(y4, rows)`},
		`"a2" is not known to keep its tokens`:      {"a2 =": "a2 = Concat<axis = 2>(k, a)"},
		`no output holds the cache "c"`: {
			"c2 =": `grown = Concat<axis = 2>(c, v) order = Constant<value_ints = [1, 0]>() c2 = Gather<axis = 1>(grown, order)`,
		},
		"something that is not its own":   {"keys =": `now = Cast<to = 1>(total) scaled = Mul(a2, now) keys = Transpose<perm = [0, 1, 3, 2]>(scaled)`},
		"takes one scale from all tokens": {"sum =": `whole, scale, point = DynamicQuantizeLinear(y) sum = DequantizeLinear(whole, scale, point)`},
		"takes only one token at a time":  {"y =": `single = Constant<value_ints = [1, 1, 32]>() y = Reshape(y4, single)`},
		"an infinity is cast":             {"scores =": `distance = Cast<to = 1>(behind) log = Log(distance) whole = Cast<to = 7>(log) bias = Cast<to = 1>(whole) scores = Add(raw, bias)`},
		"may count the steps":             {"ids,": "ids, int64[1] step,", "x =": `where = Gather(Places, step) x = Add(words, where)`},
		"does not count its keys":         groupedQuery("Min(past, three)", ""),
		"a fused attention that cannot":   {"sum =": `z = com.microsoft.LinearAttention(y) sum = Add(x, z)`},
		"different tokens": {"sum =": `width = Constant<value_ints = [-1, 32]>() rows = Reshape(y, width) twice = Constant<value_ints = [2, 1]>()
			copies = Tile(rows, twice) pairs = Constant<value_ints = [-1, 2, 32]>() each = Reshape(copies, pairs) voted = ReduceSum<keepdims = 0>(each, axis1) sum = Add(x, voted)`},
		"draws random numbers": {"sum =": `jitter = RandomNormalLike(y) sum = Add(y, jitter)`},
	} {
		if _, err := Convert(t.Context(), e.model(t), small); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOptionsThatDoNotSuit(t *testing.T) {
	for _, c := range []struct {
		edits
		Options
		want string
	}{
		{nil, Options{Prefill: 1}, "the context must be"},
		{nil, Options{Context: 4, Prefill: 5}, "from 1 to 4 tokens"},
		{learnedPositions, Options{Context: 17, Prefill: 4}, "only 16 positions"},
		{accepted["traced with one token"], Options{Context: 17, Prefill: 4}, "only 16 positions"},
		{accepted["RotaryEmbedding"], Options{Context: 17, Prefill: 4}, "only 16 positions"},
		{accepted["GroupQueryAttention"], Options{Context: 17, Prefill: 4}, "only 16 positions"},
		{withPast, small, "--dim e=N"},
		{edits{"float[b,2,p,16] a": "float[b,h,p,16] a"}, small, `--dim "h=N"`},
		{nil, Options{Context: 8, Prefill: 4, Dims: map[string]int64{"p": 7}}, "grows with the text"},
		{nil, Options{Context: 8, Prefill: 4, Dims: map[string]int64{"b": 2}}, "is the batch"},
		{nil, Options{Context: 8, Prefill: 4, Dims: map[string]int64{"frames": 2}}, `"frames"`},
		{nil, Options{Context: 8, Prefill: 4, First: firstStep.model(t)}, "needs no export for the first step"},
	} {
		if _, err := Convert(t.Context(), c.model(t), c.Options); !errors.Is(err, ErrOption) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestConvertEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Convert(ctx, window.model(t), small); !errors.Is(err, context.Canceled) || errors.Is(err, ErrRefused) {
		t.Errorf("got %v", err)
	}
}

func TestCrossAttention(t *testing.T) {
	runtime := openRuntime(t)
	for name, c := range map[string]struct {
		m, first *graph.Model
		inputs   string
	}{
		"with past alone":     {withPast.model(t), nil, "encoder_mask ev ek"},
		"with the first step": {withPast.model(t), firstStep.model(t), "states encoder_mask"},
		"merged":              {merged(t), nil, "states encoder_mask"},
	} {
		t.Run(name, func(t *testing.T) {
			r := convert(t, c.m, Options{Context: 8, Prefill: 4, Dims: map[string]int64{"e": 5}, First: c.first, Target: qnn})
			var inputs []string
			for _, input := range r.Inputs {
				inputs = append(inputs, input.Name)
			}
			if strings.Join(inputs, " ") != c.inputs || len(r.Dropped) > 0 {
				t.Errorf("the inputs are %v, and %v are dropped", inputs, r.Dropped)
			}
			_, err := r.Verify(t.Context(), runtime, nil)
			must(t, err)
			if len(r.Cross) == 0 {
				return
			}
			outputs := r.Models[crossFile].Graph().Outputs()
			names := query.Names(outputs)
			outputs[0].Rename(names[1])
			outputs[1].Rename(names[0])
			if _, err := r.Verify(t.Context(), runtime, nil); !errors.Is(err, ErrDiffers) {
				t.Errorf("with keys and values swapped, got %v", err)
			}
		})
	}
}

func TestVerifyIsStrictWithWeightsOfFourBits(t *testing.T) {
	packed := strings.TrimSuffix(strings.Repeat("7, 200, 93, 41, 158, 230, 19, 116, ", 64), ", ")
	m := edits{"v3 =": `packed = Constant<value = uint8[32,1,16] {` + packed + `}>() steps = Constant<value_floats = [` + strings.Repeat("0.1, ", 31) + `0.2]>()
		v3 = com.microsoft.MatMulNBits<K = 32, N = 32, block_size = 32, accuracy_level = 4>(x, packed, steps)`}.model(t)
	r := convert(t, m, small)
	if v, err := r.Verify(t.Context(), openRuntime(t), nil); err != nil || v.Tolerance != exactTolerance {
		t.Errorf("got %+v, %v", v, err)
	}
	if !strings.Contains(modeltest.Text(t, r.Models["decode.onnx"]), "accuracy_level") {
		t.Error("the pair has lost the attribute")
	}
}

func TestVerifyNoticesAWrongPair(t *testing.T) {
	runtime := openRuntime(t)
	for name, spoil := range map[string]func(*Result){
		"a window that is lost": func(r *Result) { r.Models = convert(t, edits{}.model(t), small).Models },
		"unused slots that show": func(r *Result) {
			for _, n := range query.Nodes(r.Models["decode.onnx"], func(n *graph.Node) bool { return n.Is("Softmax") }) {
				n.SetInput(0, n.Input(0).Producer().Input(1))
			}
		},
	} {
		r := convert(t, window.model(t), small)
		spoil(r)
		if _, err := r.Verify(t.Context(), runtime, nil); !errors.Is(err, ErrDiffers) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
