package fit_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// growing doubles a state, or more, until its sum passes a limit.
const growing = `g (float[1,2] x, int64 most) => (float[1,2] y, float[?] sums, float[1,?,2] seen)
	<float limit = {40}, float[2,2] w = {2, 0.5, 0, 2}, float[2,2] k = {1, 0, 0.25, 1}> {
		start = MatMul(x, k)  size = ReduceSum<keepdims = 0>(start)  small = Less(size, limit)  none = SequenceEmpty<dtype = 1>()
		last, list, sums = Loop<body = b (int64 i, bool c, float[1,2] h, seq(float[1,2]) l) => (bool more, float[1,2] next, seq(float[1,2]) longer, float sum) {
			fixed = MatMul(start, w)  p = MatMul(h, w)  at = Cast<to = 1>(i)  q = Add(p, at)  next = Add(q, fixed)
			sum = ReduceSum<keepdims = 0>(next)  more = Less(sum, limit)  longer = SequenceInsert(l, h)
		}>(most, small, start, none)
		y = MatMul(last, k)  seen = ConcatFromSequence<axis = 1, new_axis = 1>(list)
	}`

// runRepeating does what the manual tells a user to, and counts the steps.
func runRepeating(t *testing.T, runtime *live.Runtime, r *fit.Result, inputs live.Tensors) (values live.Tensors, steps int) {
	values = inputs
	for _, stage := range append([]fit.Stage{{Model: r.Model}}, r.Stages...) {
		for stage.While == "" || floatsOf(values[stage.While])[0] == 1 {
			var err error
			if values, err = runChain(t, runtime, []*graph.Model{stage.Model}, values); err != nil {
				t.Fatalf("%v in\n%s", err, modeltest.Text(t, stage.Model))
			} else if stage.While == "" {
				break
			}
			for _, v := range stage.Model.Graph().Outputs() {
				values[stage.FeedsBack(v.Name())] = values[v.Name()]
			}
			steps++
		}
	}
	return values, steps
}

func floatsOf(v *tensorvalue.Value) []float64 {
	numbers, _ := v.Float64s()
	return numbers
}

func TestALoopWithoutACountIsLifted(t *testing.T) {
	r := run(t, growing, qnn, fit.Options{Allow: []fit.Kind{fit.Interface}})
	if len(r.Stages) != 2 || r.Stages[0].While != "loop.again" || r.Stages[1].After.Verdict() != epcompat.Whole && r.Stages[1].After.Partitions != 1 || *r.Share != 1 {
		t.Fatalf("%d more models after %v, with %+v left", len(r.Stages), ruleNames(r.Rewrites), r.Remaining)
	}
	runtime := openRuntime(t)
	_, joined, err := r.Comparable()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		first float32
		most  int64
		steps int
	}{{0.25, 100, 4}, {0.25, 2, 2}, {30, 100, 1}} {
		x, _ := tensorvalue.Vector(c.first, 0).Reshape([]int64{1, 2})
		inputs := live.Tensors{"x": x, "most": tensorvalue.Scalar(c.most)}
		want, err := runtime.Run(t.Context(), modeltest.Parse(t, growing), inputs, live.RunOptions{})
		if err != nil {
			t.Fatal(err)
		}
		repeated, steps := runRepeating(t, runtime, r, inputs)
		if steps != c.steps {
			t.Errorf("%v took %d steps", c, steps)
		}
		ways := []live.Tensors{repeated}
		for _, models := range [][]*graph.Model{{r.Model, r.Tail}, {joined}} {
			got, err := runChain(t, runtime, models, inputs)
			if err != nil {
				t.Fatal(err)
			}
			ways = append(ways, got)
		}
		for way, got := range ways {
			for name, value := range want {
				if !slices.Equal(value.Shape(), got[name].Shape()) || !slices.Equal(floatsOf(value), floatsOf(got[name])) {
					t.Errorf("%v, way %d: %s is %v, want %v", c, way, name, floatsOf(got[name]), floatsOf(value))
				}
			}
		}
	}
	orttest.Runtime(t, "qnn")
	x, _ := tensorvalue.Vector[float32](0.25, 0).Reshape([]int64{1, 2})
	c, err := runtime.VerifyOnTarget(t.Context(), r, live.CompareOptions{Inputs: live.Tensors{"x": x, "most": tensorvalue.Scalar[int64](9)}})
	if err != nil || !c.Equal() || r.Stages[0].Confirmed.Partitions != 1 {
		t.Errorf("on the provider: %+v, %v", c, err)
	}
}

// repeating has a Loop with a count, whose step makes "next" of "h".
func repeating(count, step string) string {
	return `<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
	g (float[1,16] x, float[16,16] w, int64 given, float[2] through) => (float[1,16] y, float[2] through) <int64 three = {3}, bool yes = {1}, float zero = {0}> {
		y = Loop<body = b (int64 i, bool c, float[1,16] h) => (bool more, float[1,16] next) { more = Identity(c)  ` + step + ` }>(` + count + `, yes, x) }
	<domain: "local", opset_import: ["" : 21]> Layer (a, k) => (b) { p = MatMul(a, k)  b = Tanh(p) }`
}

func TestALoopMayCallFunctions(t *testing.T) {
	for count, rule := range map[string]string{"three": "unroll-loop", "given": "lift-loop"} {
		r := run(t, repeating(count, `next = local.Layer(h, w)`), qnn, fit.Options{Allow: []fit.Kind{fit.Interface}})
		if !slices.Contains(ruleNames(r.Rewrites), rule) || r.Share == nil || *r.Share != 1 {
			t.Errorf("MACs are left after %v: %+v", ruleNames(r.Rewrites), r.Remaining)
		}
	}
}

func TestNoKindIsNamedForWhatOnlyACutBrings(t *testing.T) {
	text := repeating("given", `k = Constant<value = float[16,16] {`+strings.Repeat("0.5, ", 255)+`1}>()  next = local.Layer(h, k)`)
	r := run(t, text, epcompat.Target{EP: "coreml"}, fit.Options{Allow: []fit.Kind{fit.Interface}, Suggest: true})
	if len(r.Stages) != 2 || len(r.Remaining) == 0 || slices.ContainsFunc(r.Remaining, func(left fit.Remainder) bool { return strings.Contains(left.Remedy, "--allow") }) {
		t.Errorf("there remains %+v", r.Remaining)
	}
}

func TestStepsShareTheWeightsOfABranch(t *testing.T) {
	weights := strings.Repeat("0.5, ", 255) + "1"
	r := run(t, repeating("three", `sum = ReduceSum<keepdims = 0>(h)  up = Greater(sum, zero)  next = If(up) <
		then_branch = t () => (float[1,16] u) <float[16,16] own = {`+weights+`}> { u = MatMul(h, own) },
		else_branch = e () => (float[1,16] v) { other = Constant<value = float[16,16] {`+weights+`}>()  v = MatMul(h, other) }>`), qnn, fit.Options{})
	large := 0
	for g := range r.Model.Graphs() {
		for v := range g.Values() {
			if weight := v.Constant(); weight != nil && weight.Len() == 256 {
				large++
			}
		}
	}
	if !slices.Contains(ruleNames(r.Rewrites), "unroll-loop") || large != 2 {
		t.Errorf("%d weights after %v", large, ruleNames(r.Rewrites))
	}
}

func TestARefusedLoopIsReportedAsOne(t *testing.T) {
	r := run(t, repeating("given", `p = MatMul(h, w)  m = Mish(p)  best = Det(w)  q = Add(m, best)  next = MatMul(q, w)`), qnn, fit.Options{Suggest: true})
	tried := lists.Map(r.Remaining[0].Declined, func(d fit.Decline) string { return d.Rule })
	if !slices.Equal(tried, []string{"unroll-loop", "unroll-past-exit"}) {
		t.Errorf("it has tried %v", tried)
	}
	if r.Plan == nil || r.Plan.After.Verdict() == epcompat.Whole {
		t.Errorf("a step with a Det is not whole, but the plan is %+v", r.Plan)
	}
}

func TestAListIsLiftedOnlyIfEachStepJustAddsToIt(t *testing.T) {
	for step, lifted := range map[string]bool{
		`a1 = SequenceInsert(a, h)  b1 = SequenceInsert(b, next)  size = Size(h)`:            true,
		`a1 = SequenceInsert(b, h)  b1 = SequenceInsert(a, next)  size = Size(h)`:            false,
		`a1 = SequenceInsert(a, h)  b1 = SequenceInsert(b, next)  size = SequenceLength(a1)`: false,
	} {
		r := run(t, `g (float[1,2] x, float[2,2] w, int64 n) => (float[?,2] y, float[?,2] z, int64[?] sizes) <bool yes = {1}> { none = SequenceEmpty<dtype = 1>()
			last, first, second, sizes = Loop<body = s (int64 i, bool c, float[1,2] h, seq(float[1,2]) a, seq(float[1,2]) b)
				=> (bool more, float[1,2] next, seq(float[1,2]) a1, seq(float[1,2]) b1, int64 size) { more = Identity(c)  next = MatMul(h, w)  `+step+` }>(n, yes, x, none, none)
			y = ConcatFromSequence<axis = 0>(first)  z = ConcatFromSequence<axis = 0>(second) }`, qnn, fit.Options{Allow: []fit.Kind{fit.Interface}})
		if slices.Contains(ruleNames(r.Rewrites), "lift-loop") != lifted {
			t.Errorf("%s gives %v", step, ruleNames(r.Rewrites))
		}
	}
}

func TestFasterReachesEachModelOfAChain(t *testing.T) {
	const text = `g (float[64,16] x, float[16,16] w, int64 n) => (float[64,16] y) <bool yes = {1}, float low = {0.5}> { a = MatMul(x, w)  first = Max(a, low)
		last = Loop<body = b (int64 i, bool c, float[64,16] h) => (bool more, float[64,16] next) { more = Identity(c)  p = MatMul(h, w)  next = Min(p, low) }>(n, yes, first)
		z = MatMul(last, w)  y = Max(z, low) }`
	r := run(t, text, qnn, fit.Options{Allow: []fit.Kind{fit.Interface}, Faster: true, Suggest: true, Estimate: func(m *graph.Model, _ epcompat.Target) (fit.Timing, error) {
		if strings.Contains(modeltest.Ops(m), "Clip") {
			return fit.Timing{Microseconds: 1, Chip: "any"}, nil
		}
		return fit.Timing{Microseconds: 10, Chip: "any"}, nil
	}})
	if s := r.Speedup; s.Before != 30 || s.After != 3 || !s.Live || !slices.Equal(s.Rules, []string{"bound-as-clip"}) || !slices.Contains(ruleNames(r.Rewrites), "lift-loop") {
		t.Errorf("got %+v after %v", s, ruleNames(r.Rewrites))
	}
	for i, m := range r.Models() {
		if !strings.Contains(modeltest.Ops(m), "Clip") {
			t.Errorf("model %d has %s", i+1, modeltest.Ops(m))
		}
	}
}

func TestAModelOnTheCPULeavesTheOthersTheirShare(t *testing.T) {
	r := run(t, `g (float[16,16] w, double[1,1] s) => (float[1,16] y, double[1,1] square) <bool yes = {1}, float limit = {9}, int64[2] dims = {1,16}> {
		square = MatMul(s, s)  x = ConstantOfShape<value = float[1] {1}>(dims)
		y = Loop<body = b (int64 i, bool c, float[1,16] h) => (bool more, float[1,16] next) {
			next = MatMul(h, w)  sum = ReduceSum<keepdims = 0>(next)  more = Less(sum, limit) }>("", yes, x) }`, qnn, fit.Options{Allow: []fit.Kind{fit.Interface}})
	if len(r.Stages) != 2 || r.After.Verdict() != epcompat.AllOnCPU || r.Share == nil || *r.Share < 0.9 {
		t.Errorf("the first of %d models is %v, and the share %v", len(r.Models()), r.After.Verdict(), *cmp.Or(r.Share, new(-1.0)))
	}
}

func TestALoopThatIsNotLiftedSaysWhy(t *testing.T) {
	r := run(t, repeating("given", `p = MatMul(h, w)  next = Tanh(p)`), epcompat.Target{EP: "openvino", Device: "npu"}, fit.Options{Allow: []fit.Kind{fit.Interface}})
	if tried := r.Remaining[0].Declined; !slices.ContainsFunc(tried, func(d fit.Decline) bool { return d.Rule == "lift-loop" && strings.Contains(d.Reason, "would not load") }) {
		t.Errorf("it has tried %+v", tried)
	}
}
