package fit_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// twoStages has a backbone, a choice of rows that gives "kept", and a head that makes "y" of "rows".
func twoStages(choice, head string) string {
	return `g (float[6,2] x) => (float[?,?] y, float[6,2] features)
	<float zero = {0}, float one = {1}, float half = {0.5}, uint8 middle = {128}, int64[1] first = {0}, int64[1] last = {1}, int64[1] four = {4}, int64[1] flat = {-1},
	 int64[3] boxed = {1, 6, 4}, int64[3] scored = {1, 1, 6}, int64 column = {2}, int64 left = {0}, float[2,2] w = {1, -2, 3, 4}, uint8[2,2] wq = {130, 124, 134, 136},
	 float[2,2,3] k = {1, -2, 3, 4, 0, 1, 2, 2, -1, 0, 3, 1}, float[2] bias = {1, -1}> {
		features = MatMul(x, w)  score = Gather<axis = 1>(features, left)  ` + choice + `  rows = Gather(features, kept)  ` + head + ` }`
}

const (
	byThreshold = `m = Greater(score, zero)  nz = NonZero(m)  again = Reshape(nz, flat)  kept = Slice(again, first, four)`
	suppressing = `corners = Concat<axis = 1>(x, features)  boxes = Reshape(corners, boxed)  scores = Reshape(score, scored)
		best = NonMaxSuppression(boxes, scores, four, half)  kept = Gather<axis = 1>(best, column)`
	inABranch = `m = Greater(score, zero)  nz = NonZero(m)  some = Reshape(nz, flat)  values = Gather(score, some)  s = Shape(values)  n = ReduceProd<keepdims = 0>(s)  none = Equal(n, left)
		kept = If(none) <then_branch = a () => (int64[0] nothing) { nothing = Constant<value = int64[0] {}>() },
			else_branch = b () => (int64[?] large) { big = Greater(values, half)  large = Compress(some, big) }>`
	unbounded = `m = Greater(score, zero)  f = Cast<to = 1>(m)  total = ReduceSum<keepdims = 0>(f)  grown = Exp(total)  count = Log(grown)  steps = Range(zero, count, one)
		halved = Mul(steps, half)  kept = Cast<to = 7>(halved)`

	rowByRow   = `p = Gemm(rows, w, bias)  r = Relu(p)  s2 = Shape(r)  same = Reshape(r, s2)  q = MatMul(same, w)  y = Hardmax<axis = 0>(q)`
	keptApart  = `p = Gemm(rows, w, bias)  r = Relu(p)  s2 = Shape(r)  same = Reshape(r, s2)  q = MatMul(same, w)  mean = ReduceMean(q, first)  y = Sub(q, mean)`
	alongRows  = `t = Transpose(rows)  u = Unsqueeze(t, first)  c = Conv<pads = [1, 1]>(u, k, bias)  d = ConvTranspose<strides = [2]>(c, k, bias)  e = Conv<pads = [1, 1]>(d, k)  y = Squeeze(e, first)`
	twice      = `p = MatMul(rows, w)  mean = ReduceMean(p, first)  centred = Sub(p, mean)  q = MatMul(centred, w)  y = Einsum<equation = "ij,ik->jk">(q, rows)`
	amongRows  = `t = Transpose(rows)  pairs = MatMul(rows, t)  soft = Softmax(pairs)  y = MatMul(soft, rows)`
	inIntegers = `a = QuantizeLinear(rows, half, middle)  da = DequantizeLinear(a, half, middle)  dw = DequantizeLinear(wq, half, middle)
		p = MatMul(da, dw)  q = QuantizeLinear(p, one, middle)  y = DequantizeLinear(q, one, middle)`
)

func openRuntime(t *testing.T, providers ...string) *live.Runtime {
	orttest.Runtime(t, providers...)
	runtime, err := live.Open(t.Context(), live.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = runtime.Close() })
	return runtime
}

func TestStages(t *testing.T) {
	runtime := openRuntime(t)
	for name, c := range map[string]struct {
		text string
		caps map[string]int64
	}{
		"rows over a threshold":      {text: twoStages(byThreshold, keptApart)},
		"boxes that are left":        {text: twoStages(suppressing, keptApart)},
		"a choice in a branch":       {text: twoStages(inABranch, keptApart)},
		"windows along the length":   {text: twoStages(suppressing, alongRows)},
		"attention among the rows":   {text: twoStages(byThreshold, amongRows)},
		"a quantized head":           {text: twoStages(byThreshold, inIntegers)},
		"a length that needs a cap":  {twoStages(unbounded, keptApart), map[string]int64{"rows": 8}},
		"a cap beyond what may come": {twoStages(suppressing, rowByRow), map[string]int64{"rows": 9}},
	} {
		t.Run(name, func(t *testing.T) {
			m := modeltest.Parse(t, c.text)
			chain := run(t, c.text, qnn, fit.Options{Allow: []fit.Kind{fit.Interface}, Caps: c.caps})
			if len(chain.Stages) != 3 || chain.After.Verdict() != epcompat.Whole || chain.Stages[1].After.Verdict() != epcompat.Whole || *chain.Share != 1 {
				t.Fatalf("%d more models after %v, with %+v left", len(chain.Stages), ruleNames(chain.Rewrites), chain.Remaining)
			}
			ways := [][]*graph.Model{chain.Models(), {chain.Model, chain.Tail}}
			if c.caps == nil {
				single := run(t, c.text, qnn, fit.Options{})
				if single.Share == nil || *single.Share != 1 || single.Tail != nil {
					t.Errorf("one model has not all MACs on the provider after %v: %+v", ruleNames(single.Rewrites), single.Remaining)
				}
				ways = append(ways, single.Models())
			}
			for _, models := range ways {
				checkChain(t, runtime, m, models)
			}
			checkValues(t, runtime, chain, fit.Options{}, ruletest.Extremes{})
			orttest.Runtime(t, "qnn")
			if err := runtime.ConfirmFit(t.Context(), chain, live.ConfirmOptions{SkipCompile: true}); err != nil {
				t.Fatal(err)
			} else if chain.Confirmed.Verdict() != epcompat.Whole || chain.Stages[1].Confirmed.Verdict() != epcompat.Whole {
				t.Errorf("the provider says %s and %s", chain.Confirmed.Verdict(), chain.Stages[1].Confirmed.Verdict())
			}
		})
	}
}

// rowsAbove returns an input of twoStages in which so many scores are above 0.
func rowsAbove(count int) live.Tensors {
	var x []float32
	for i := range 6 {
		x = append(x, float32(count-i)-0.25, float32(i%2)/16)
	}
	value, _ := tensorvalue.Vector(x...).Reshape([]int64{6, 2})
	return live.Tensors{"x": value}
}

// runChain does what the manual tells a user to.
func runChain(t *testing.T, runtime *live.Runtime, models []*graph.Model, inputs live.Tensors) (live.Tensors, error) {
	values := maps.Clone(inputs)
	for _, m := range models {
		fed := maps.Clone(values)
		maps.DeleteFunc(fed, func(name string, _ *tensorvalue.Value) bool {
			return !slices.Contains(query.Names(m.Graph().Inputs()), name)
		})
		outputs, err := runtime.Run(t.Context(), m, fed, live.RunOptions{})
		if err != nil {
			return nil, err
		}
		maps.Copy(values, outputs)
	}
	return values, nil
}

// checkChain compares with the original where no row is chosen, some are, and all.
func checkChain(t *testing.T, runtime *live.Runtime, original *graph.Model, models []*graph.Model) {
	for _, m := range models {
		if errs := ruletest.Errors(t, m); errs != nil {
			t.Fatalf("%v in\n%s", errs, modeltest.Text(t, m))
		}
	}
	for _, count := range []int{0, 3, 6} {
		want, err := runChain(t, runtime, []*graph.Model{original}, rowsAbove(count))
		if err != nil && count == 0 {
			continue
		}
		got, failure := runChain(t, runtime, models, rowsAbove(count))
		if err != nil || failure != nil {
			t.Fatalf("with %d rows: %v, %v", count, err, failure)
		}
		for name, value := range want {
			a, _ := value.Float64s()
			b, _ := got[name].Float64s()
			near := func(x, y float64) bool { return max(x-y, y-x) <= 1e-5*max(1, x, -x) }
			if !slices.Equal(value.Shape(), got[name].Shape()) || !slices.EqualFunc(a, b, near) {
				t.Errorf("with %d rows in %d models, %s is %v, want %v", count, len(models), name, b, a)
			}
		}
	}
}

func TestAPassedCapEndsTheRun(t *testing.T) {
	r := run(t, twoStages(unbounded, keptApart), qnn, fit.Options{Allow: []fit.Kind{fit.Interface}, Caps: map[string]int64{"rows": 4}})
	if _, err := runChain(t, openRuntime(t), r.Models(), rowsAbove(6)); err == nil || !strings.Contains(err.Error(), "the length of rows must be at most 4") {
		t.Errorf("got the error %v", err)
	}
}

func TestACapHoldsForEachRunOfLayers(t *testing.T) {
	text := twoStages(unbounded, twice)
	r := run(t, text, qnn, fit.Options{Allow: []fit.Kind{fit.Interface}, Caps: map[string]int64{"rows": 8}})
	if r.Share == nil || *r.Share != 1 {
		t.Errorf("MACs are left after %v: %+v", ruleNames(r.Rewrites), r.Remaining)
	}
	checkChain(t, openRuntime(t), modeltest.Parse(t, text), r.Models())
}

func TestNoCutHidesAnInvalidNode(t *testing.T) {
	const text = `g (float[2,2] x, bool[2,2] m) => (float[2,2] y) { p = MatMul(x, x)  y = Einsum<equation = "ij,ij->ij">(p, m) }`
	if r := run(t, text, qnn, fit.Options{Allow: []fit.Kind{fit.Interface}}); r.After.Loads != epcompat.No || r.Tail != nil {
		t.Errorf("%s, in %d models", r.After.Verdict(), len(r.Models()))
	}
}

func TestPlans(t *testing.T) {
	for want, text := range map[string]string{
		"--allow interface":                         twoStages(suppressing, keptApart),
		"--allow interface --cap rows=N":            twoStages(unbounded, keptApart),
		"--allow interface --cap steps=N":           twoStages(unbounded, alongRows),
		"--dim n=N":                                 `g (float[n,2] x, float[2,2] w) => (float[n,2] y) { y = MatMul(x, w) }`,
		"--shape x=N,2":                             `g (float[?,2] x, float[2,2] w) => (float[?,2] y) { y = MatMul(x, w) }`,
		"--allow interface --cap v=5000":            `g (float[5000,2] x, bool[5000] m, float[2,2] w) => (float[?,2] y) { r = MatMul(w, w)  v = Compress<axis = 0>(x, m)  y = MatMul(v, r) }`,
		"--dim n=N --allow interface --cap steps=N": strings.Replace(twoStages(unbounded, alongRows), "float[6,2] x) => (float[?,?] y, float[6,2]", "float[n,2] x) => (float[?,?] y, float[n,2]", 1),
		"--dim b=N": `g (float[b,2] x, float[3,b,2] rows, float[2,2] w) => (float[b,2] y) {
			y = Scan<num_scan_inputs = 1, body = s (float[b,2] h, float[b,2] row) => (float[b,2] next) { sum = Add(h, row)  next = MatMul(sum, w) }>(x, rows) }`,
		"": `g (float[3,2] x, float[2,2] w) => (float[3,2] y) { y = MatMul(x, w) }`,
	} {
		r := run(t, text, qnn, fit.Options{Suggest: true})
		if r.Plan == nil {
			if want != "" {
				t.Errorf("no plan, want %s", want)
			}
			continue
		} else if got := strings.Join(r.Plan.Flags(), " "); got != want {
			t.Errorf("the plan is %q, want %q", got, want)
		}
		for _, sizes := range []map[string]int64{r.Plan.Dims, r.Plan.Caps} {
			for name, size := range sizes {
				sizes[name] = max(size, 7)
			}
		}
		for _, shape := range r.Plan.Shapes {
			shape[0] = 7
		}
		next := run(t, text, qnn, fit.Options{Allow: r.Plan.Allow, Dims: r.Plan.Dims, Shapes: r.Plan.Shapes, Caps: r.Plan.Caps, Suggest: true})
		if next.Share == nil || *next.Share < 0.95 || len(next.Models()) != r.Plan.Models || next.Plan != nil {
			t.Errorf("%s gives %d models, and leaves %+v", want, len(next.Models()), next.Remaining)
		}
	}
}

func TestNoCapPassesAnAxisOfAnotherLength(t *testing.T) {
	for _, meeting := range []string{`t = Transpose(rows)  y = MatMul(t, same)`, `y = Einsum<equation = "ij,ik->jk">(rows, same)`} {
		m := modeltest.Parse(t, twoStages(`m = Greater(score, zero)  nz = NonZero(m)  kept = Reshape(nz, flat)`, `same = Compress<axis = 0>(x, m)  `+meeting))
		_, err := fit.Run(t.Context(), m, qnn, fit.Options{Allow: []fit.Kind{fit.Interface}, Caps: map[string]int64{"nz": 6}})
		if err == nil || !strings.Contains(err.Error(), "would mix spare elements") {
			t.Errorf("%s: got the error %v", meeting, err)
		}
	}
}

func TestAChainIsJoinedWithItsFunctionsAndPlainOutputs(t *testing.T) {
	text := strings.Replace(twoStages(byThreshold, `p = Gemm(rows, w, bias)  y = local.Best(p)`),
		"x) => (", "x, float[3] through) => (float[3] through, float[2] bias, float[2,2] w, int64[1] last, ", 1)
	text = `<ir_version: 10, opset_import: ["" : 21, "local" : 1]>` + text + `
		<domain: "local", opset_import: ["" : 21]> Best (a) => (b) { b = Hardmax<axis = 0>(a) }`
	r := run(t, text, qnn, fit.Options{Allow: []fit.Kind{fit.Interface}})
	if len(r.Stages) != 3 {
		t.Fatalf("%d more models after %v", len(r.Stages), ruleNames(r.Rewrites))
	}
	checkValues(t, openRuntime(t), r, fit.Options{}, ruletest.Extremes{})
}
