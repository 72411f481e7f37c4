package fit_test

import (
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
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
