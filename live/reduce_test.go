package live_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The mask saturates too, and does no harm.
const overflowAfterMask = `g (float[1,4] x, float[1,4] mask) => (float[1,4] y)
	<float lowest = {-3e38}, float[4,4] w = {900,0,0,0, 0,900,0,0, 0,0,900,0, 0,0,0,900}, float small = {0.001}> {
	bias = Mul(mask, lowest)  flipped = Neg(bias)  scores = Sub(x, flipped)  weights = Softmax(scores)
	big = MatMul(x, w)  size = Abs(big)  back = Mul(size, small)  y = Add(back, weights) }`

func operatorsOf(m *graph.Model) string {
	var ops []string
	for n := range m.Graph().Nodes() {
		ops = append(ops, n.Op())
	}
	return strings.Join(ops, " ")
}

func overflowingSamples(t *testing.T) live.Samples {
	row := func(numbers ...float32) *tensorvalue.Value {
		v, err := tensorvalue.New([]int64{1, 4}, numbers)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	return live.SamplesOf(live.Tensors{"x": row(1, 2, 3, 4), "mask": row(0, 0, 0, 1)}, live.Tensors{"x": row(400, 2, 300, 4), "mask": row(0, 0, 0, 1)})
}

func TestReduceKeepsTheFaultOfALoad(t *testing.T) {
	r := open(t, "qnn")
	for name, c := range map[string]struct {
		model, want, message string
		kind                 live.FaultKind
	}{
		"refusal": {`g (float[4] x) => (float[4] y) { a = Relu(x)  b = Sigmoid(a)  d = Cast<to = 11>(b)  i = IsInf(d)  y = Where(i, a, b) }`,
			"Cast IsInf", "FP64", live.FaultRefusal},
		// Cutting after the Cast would give another refusal.
		"one of two": {`g (float[1,1,2,2,2] x, float[1,2,2,2,3] grid) => (float[1,1,2,2,2] y) {
			d = Cast<to = 11>(x)  f = Cast<to = 1>(d)  a = Relu(f)  s = GridSample(a, grid)  y = Neg(s) }`, "GridSample", "OpType:GridSample", live.FaultRefusal},
	} {
		got, err := r.Reduce(t.Context(), modeltest.Parse(t, `<ir_version: 9, opset_import: ["": 20]> `+c.model), epcompat.Target{EP: "qnn"}, live.ReduceOptions{})
		if err != nil {
			t.Fatal(name, err)
		}
		if f := got.Fault; operatorsOf(got.Model) != c.want || f.Kind != c.kind || !f.AtLoad || !strings.Contains(f.Message, c.message) ||
			!got.Complete || len(got.Known) == 0 || got.Holds.Inputs != live.InputsMadeUp {
			t.Errorf("%s: got %s, %+v", name, operatorsOf(got.Model), got)
		}
		if _, err := r.Run(t.Context(), got.Model, got.Inputs, live.RunOptions{}); err != nil {
			t.Error(name, err)
		}
	}
}

func TestReduceFindsTheErrorThatMatters(t *testing.T) {
	r, qnn := open(t, "qnn"), epcompat.Target{EP: "qnn"}
	got, err := r.Reduce(t.Context(), modeltest.Parse(t, overflowAfterMask), qnn, live.ReduceOptions{Samples: overflowingSamples(t)})
	if err != nil {
		t.Fatal(err)
	}
	if operatorsOf(got.Model) != "MatMul" || got.Fault.Kind != live.FaultWrong || got.Fault.Output != "big" || got.Original.Output != "y" ||
		got.Sample != "sample 1" || got.Holds.Inputs != live.InputsSample || !slices.Equal(got.Holds.Constants, []string{"w"}) {
		t.Fatalf("got %s, %+v", operatorsOf(got.Model), got)
	}
	path := got.InputsPath(filepath.Join(t.TempDir(), "small.onnx"))
	if err := got.SaveInputs(path); err != nil {
		t.Fatal(err)
	}
	samples, err := live.OpenSamples(got.Model, path)
	if err != nil {
		t.Fatal(err)
	}
	if c, err := r.Compare(t.Context(), got.Model, got.Model, live.CompareOptions{Samples: samples, Target: &qnn, Overall: true}); err != nil || c.Equal() {
		t.Errorf("the fault does not show again: %+v, %v", c, err)
	}
	_, err = r.Reduce(t.Context(), modeltest.Parse(t, overflowAfterMask), qnn, live.ReduceOptions{Samples: live.PickSamples(overflowingSamples(t), 0)})
	if !errors.Is(err, live.ErrNoFault) {
		t.Errorf("with the harmless sample: %v", err)
	}
}

func TestReduceGivesTheBestSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := live.ReduceOptions{Samples: overflowingSamples(t), Progress: func(step string, _, _ int) {
		if strings.HasPrefix(step, "reducing") && !strings.Contains(step, "8 nodes left") {
			cancel()
		}
	}}
	got, err := open(t, "qnn").Reduce(ctx, modeltest.Parse(t, overflowAfterMask), epcompat.Target{EP: "qnn"}, o)
	if err != nil || got.Complete || got.Nodes >= 8 || !strings.Contains(operatorsOf(got.Model), "MatMul") {
		t.Errorf("got %+v, %v", got, err)
	}
}
