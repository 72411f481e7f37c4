package ruletest

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// SameResults runs both models in the real runtime, with every dynamic dim at
// 3, 1 and 0 and with each setting of the switches. Wherever before runs, after
// must give its results. The test fails if before runs in no trial.
func SameResults(t testing.TB, before, after *graph.Model) {
	t.Helper()
	SameResultsOn(t, before, after, trialInputs(t, before)...)
}

// SameResultsOn is SameResults with the caller's own trials.
func SameResultsOn(t testing.TB, before, after *graph.Model, feeds ...map[string]*tensorvalue.Value) {
	t.Helper()
	if ran, refusal := compare(t, before, after, feeds); !ran {
		comparedNothing(t, before, refusal)
	}
}

// SameResultsIfItRuns is SameResults for a model that the runtime may refuse. The caller must see to it that some do run.
func SameResultsIfItRuns(t testing.TB, before, after *graph.Model) (ran bool) {
	t.Helper()
	ran, _ = compare(t, before, after, trialInputs(t, before))
	return ran
}

func comparedNothing(t testing.TB, before *graph.Model, refusal error) {
	t.Helper()
	t.Errorf("nothing was compared, as the original ran in no trial: %v\n%s", refusal, modeltest.Text(t, before))
}

func compare(t testing.TB, before, after *graph.Model, feeds []map[string]*tensorvalue.Value) (ran bool, refusal error) {
	t.Helper()
	a, b := modeltest.Marshal(t, before, onnxpb.Binary), modeltest.Marshal(t, after, onnxpb.Binary)
	for _, inputs := range feeds {
		want, err := orttest.Try(t, a, inputs)
		if err != nil {
			refusal = err
			continue
		}
		ran = true
		got, err := orttest.Try(t, b, inputs)
		for i := 0; err == nil && i < len(want); i++ {
			if !Agree(got[i], want[i]) {
				err = fmt.Errorf("output %d is %v, want %v", i, got[i], want[i])
			}
		}
		if err != nil {
			t.Errorf("with %v: %v\nbefore: %s\nafter: %s", inputs, err, modeltest.Text(t, before), modeltest.Text(t, after))
			break
		}
	}
	return ran, refusal
}

func trialInputs(t testing.TB, m *graph.Model) (all []map[string]*tensorvalue.Value) {
	t.Helper()
	for _, size := range []int64{3, 1, 0} {
		sizes := freeDims(m, size)
		for _, values := range drawn(t, m, nil, sizes) {
			inputs := map[string]*tensorvalue.Value{}
			for name, value := range values {
				inputs[name] = value.Tensor
			}
			all = append(all, inputs)
		}
		if len(sizes) == 0 {
			break
		}
	}
	return all
}

// freeDims gives one size to each dim of the inputs that has none.
func freeDims(m *graph.Model, size int64) sample.Sizes {
	sizes := sample.Sizes{}
	for _, v := range m.Graph().Inputs() {
		for axis, d := range v.Type().Shape {
			if _, fixed := d.Size(); !fixed {
				sizes[sample.DimName(v.Name(), d, axis)] = size
			}
		}
	}
	return sizes
}

// drawn makes up the inputs that are not given, for each setting of the switches.
func drawn(t testing.TB, m *graph.Model, given map[string]*tensorvalue.Value, sizes sample.Sizes) (all []map[string]ort.Value) {
	t.Helper()
	sampler, err := sample.New(m, sample.Options{Given: given})
	if err != nil {
		t.Fatal(err)
	}
	for _, switches := range sampler.Switches() {
		inputs, err := sampler.Inputs(sample.Trial{Sizes: sizes, Switches: switches})
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, inputs)
	}
	return all
}

// Agree allows floats the rounding of a few operations on the tensor's largest number.
func Agree(got, want *tensorvalue.Value) bool {
	if got.Equal(want) {
		return true
	}
	if got == nil || want == nil || !want.Type().IsFloat() || got.Type() != want.Type() || !slices.Equal(got.Shape(), want.Shape()) {
		return false
	}
	x, _ := got.Float64s()
	y, _ := want.Float64s()
	largest := 0.1
	for _, number := range y {
		if !math.IsInf(number, 0) && math.Abs(number) > largest {
			largest = math.Abs(number)
		}
	}
	tolerance := 1e-4 * largest
	if want.Type().Bits() <= 16 {
		tolerance = 1e-2 * largest
	}
	return slices.EqualFunc(x, y, func(a, b float64) bool { return a == b || math.Abs(a-b) <= tolerance || math.IsNaN(a) && math.IsNaN(b) })
}
