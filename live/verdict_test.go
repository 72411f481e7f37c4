package live_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// ramp gives n numbers from 1 to 2, changed by edit.
func ramp(n int, edit func(numbers []float32)) *tensorvalue.Value {
	numbers := make([]float32, n)
	for i := range numbers {
		numbers[i] = 1 + float32(i)/float32(n)
	}
	if edit != nil {
		edit(numbers)
	}
	return tensorvalue.Vector(numbers...)
}

// errorsOf gives a sample with x as by ramp, and an error e that is zero unless edit changes it.
func errorsOf(n int, edit func(e []float32)) live.Tensors {
	return live.Tensors{"x": ramp(n, nil), "e": ramp(n, func(e []float32) { clear(e); edit(e) })}
}

func all(value float32) func([]float32) {
	return func(e []float32) {
		for i := range e {
			e[i] = value
		}
	}
}

func TestVerdictOnWholeOutputs(t *testing.T) {
	const (
		head      = `g (float[n] x, float[n] e) => (float[n] y) `
		exact     = head + `{ y = Identity(x) }`
		full      = head + `{ y = Add(x, e) }`
		half      = head + `{ s = Add(x, e) h = Cast<to = 10>(s) y = Cast<to = 1>(h) }`
		quantized = head + `<float k = {0.02}> { s = Add(x, e) q = QuantizeLinear(s, k) y = DequantizeLinear(q, k) }`
		flags     = `g (float[n] x, float[n] e) => (bool[n] y) <float16 k = {0}> `
		flagsA    = flags + `{ h = Cast<to = 10>(x) y = Greater(h, k) }`
		flagsB    = flags + `{ s = Add(x, e) h = Cast<to = 10>(s) y = Greater(h, k) }`
	)
	coarse := func(source string) string {
		return head + `<float k = {1}> { s = Add(x, e) q = QuantizeLinear(` + source + `, k) y = DequantizeLinear(q, k) }`
	}
	none, oneOff := errorsOf(1000, all(0)), errorsOf(1000, func(e []float32) { e[7] = 0.2 })
	outlier := errorsOf(1000, all(1))
	outlier["x"] = ramp(1000, func(x []float32) { x[0] = 60000 })
	nearZero := live.Tensors{"x": tensorvalue.Vector[float32](1e-4), "e": tensorvalue.Vector[float32](1e-3)}
	one := func(sample live.Tensors) []live.Tensors { return []live.Tensors{sample} }
	r := open(t)
	for _, c := range []struct {
		name, a, b string
		samples    []live.Tensors
		options    live.CompareOptions
		wrong      string
	}{
		{name: "one element in float16", b: half, samples: one(oneOff)},
		{name: "one element in float32", b: full, samples: one(oneOff), wrong: "1 of 1,000"},
		{name: "one element, with a tolerance", b: half, samples: one(oneOff), options: live.CompareOptions{RTol: new(0.01)}, wrong: "1 of 1,000"},
		{name: "7% in float16", b: half, samples: one(errorsOf(1000, all(0.11))), wrong: "is below 30"},
		{name: "7% when quantized", b: quantized, samples: []live.Tensors{errorsOf(1000, all(0.11)), errorsOf(1000, func(e []float32) { e[0] = 1 })}},
		{name: "25% when quantized", b: quantized, samples: one(errorsOf(1000, all(0.4))), wrong: "is below 20"},
		{name: "one step of a quantized output", a: coarse("x"), b: coarse("s"), samples: one(errorsOf(1000, all(0.4)))},
		{name: "two steps", a: coarse("x"), b: coarse("s"), samples: one(errorsOf(1000, all(1.4))), wrong: "is below 20"},
		{name: "one overflow", b: half, samples: one(errorsOf(1000, func(e []float32) { e[0] = 1e6 })), wrong: "infinite"},
		{name: "one wrong sample among many", b: half, samples: []live.Tensors{none, none, errorsOf(2, all(0.3)), none}, wrong: "one sample's"},
		{name: "a sample near zero", b: half, samples: []live.Tensors{none, nearZero, none}},
		{name: "an outlier hides the rest", b: half, samples: one(outlier), wrong: "far off"},
		{name: "one flag", a: flagsA, b: flagsB, samples: one(errorsOf(50, func(e []float32) { e[0] = -3 }))},
		{name: "all flags", a: flagsA, b: flagsB, samples: one(errorsOf(50, all(-3))), wrong: "50 of 50"},
		{name: "a gate in place of the tolerance", b: full, samples: one(oneOff), options: live.CompareOptions{Gates: live.AccuracyGates{MinSQNR: new(40.0)}}},
		{name: "a gate and a tolerance", b: full, samples: one(oneOff), options: live.CompareOptions{ATol: new(0.1), Gates: live.AccuracyGates{MinSQNR: new(40.0)}}, wrong: "1 of 1,000"},
		{name: "SQNR gate", b: half, samples: one(none), options: live.CompareOptions{Gates: live.AccuracyGates{MinSQNR: new(90.0)}}, wrong: "is below 90"},
		{name: "cosine gate", b: half, samples: one(oneOff), options: live.CompareOptions{Gates: live.AccuracyGates{MinCosine: new(0.999999)}}, wrong: "cosine"},
		{name: "top-1 gate met", b: full, samples: []live.Tensors{oneOff, errorsOf(4, func(e []float32) { e[0] = 9 })}, options: live.CompareOptions{Gates: live.AccuracyGates{MinTop1: new(0.5)}}},
		{name: "top-1 gate missed", b: full, samples: []live.Tensors{oneOff, errorsOf(4, func(e []float32) { e[0] = 9 })}, options: live.CompareOptions{Gates: live.AccuracyGates{MinTop1: new(0.6)}}, wrong: "top-1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.a == "" {
				c.a = exact
			}
			c.options.Samples, c.options.Overall = live.SamplesOf(c.samples...), true
			got := compare(t, r, c.a, c.b, c.options)
			if y := got.Outputs[0]; got.Equal() != (c.wrong == "") || !strings.Contains(y.String(), c.wrong) || y.Accuracy.Samples != len(c.samples) {
				t.Errorf("got %v, %+v", y, y.Accuracy)
			}
		})
	}

	// Only a change that coarsens the arithmetic is forgiven an element.
	o := live.CompareOptions{Samples: live.SamplesOf(none, oneOff)}
	if _, err := r.Verify(t.Context(), live.Change{Before: parse(exact), After: parse(half)}, o); err != nil {
		t.Errorf("to float16: %v", err)
	}
	_, err := r.Verify(t.Context(), live.Change{Before: parse(head + `{ h = Cast<to = 10>(x) y = Cast<to = 1>(h) }`), After: parse(half)}, o)
	if !errors.As(err, new(*live.VerifyError)) || !strings.Contains(err.Error(), "sample 1") {
		t.Errorf("within float16: %v", err)
	}
}

// readSamples records which samples are asked for.
type readSamples struct {
	live.Samples
	read []int
}

func (s *readSamples) At(i int) (live.Tensors, error) {
	s.read = append(s.read, i)
	return s.Samples.At(i)
}

func TestSamplesAreStreamedThroughOneLoad(t *testing.T) {
	const head = `g (float[n] x, float[n] other, float[k] unused) => (float[n] y) `
	samples := &readSamples{Samples: live.SamplesOf(feed(1, 2), feed(1, -2, 3), feed(4))}
	var steps []string
	c := compare(t, open(t), head+`{ a = Abs(x) y = Add(a, other) }`, head+`{ y = Add(x, other) }`, live.CompareOptions{
		Samples: samples,
		Progress: func(step string, done, total int) {
			steps = append(steps, fmt.Sprintf("%s %d/%d after %d", step, done, total, len(samples.read)))
		},
	})
	want := []string{
		"loading the first model 0/0 after 1", "loading the second model 0/0 after 1",
		"running the second model 0/3 after 1", "running the second model 1/3 after 2", "running the second model 2/3 after 3",
	}
	if !slices.Equal(steps, want) {
		t.Errorf("the steps are %q", steps)
	}
	if y := c.Outputs[0]; c.Equal() || c.Samples != 3 || y.Accuracy.Worst.Index != 1 || !strings.HasPrefix(y.Trial, "sample 1 and random inputs") {
		t.Errorf("got %+v, %+v", c, y.Accuracy)
	}
}

func TestAnInputThatNothingReadsNeedsNoSample(t *testing.T) {
	const text = `g (float[n] x, int64[k,2] unused) => (float[n] y) { y = Neg(x) }`
	r := open(t)
	if c := compare(t, r, text, text, live.CompareOptions{Inputs: feed(1, 2)}); !c.Equal() || !slices.Equal(c.Trials, []string{"the given inputs"}) {
		t.Errorf("got %+v", c)
	}
	if _, err := load(t, r, text, live.LoadOptions{Dims: map[string]int64{"k": 3}}).Run(t.Context(), feed(1)); err != nil {
		t.Error(err)
	}
}

func TestChosenOutputs(t *testing.T) {
	const (
		a = `g (float[2] x) => (y, k1, k2, lost) { inner = Exp(x) y = Neg(inner) k1 = Abs(x) k2 = Sin(x) lost = Cos(x) }`
		b = `g (float[2] x) => (y, k1, k2) { inner = Exp(x) y = Abs(inner) k1 = Abs(x) k2 = Sin(x) }`
	)
	r := open(t)
	for chosen, want := range map[string]string{"k*": "k1 k2 true", "k2 inner inner": "k2 inner true", "y": "y false", "lost": "lost false"} {
		c := compare(t, r, a, b, live.CompareOptions{Outputs: strings.Fields(chosen)})
		var got string
		for _, d := range c.Outputs {
			got += d.Name() + " "
		}
		if got += fmt.Sprint(c.Equal()); got != want {
			t.Errorf("%s: got %s", chosen, got)
		}
	}
}

func TestComparingOnSamplesRefuses(t *testing.T) {
	const (
		free  = `g (float[n] x) => (float[n] y) { y = Neg(x) }`
		fixed = `g (float[1] x) => (float[1] y) { y = Neg(x) }`
		count = `g (float[n] x) => (int64 y) { y = Size(x) }`
		pairs = `g (float[n] x) => (y) <int64[1] s = {2}> { y = Reshape(x, s) }`
	)
	r := open(t)
	for _, c := range []struct {
		a, b    string
		options live.CompareOptions
		want    string
	}{
		{free, fixed, live.CompareOptions{Samples: live.SamplesOf(feed(1), feed(1, 2))}, `sample 1: input "x": the model takes float32[1], and this is float32[2]`},
		{pairs, pairs, live.CompareOptions{Samples: live.SamplesOf(feed(1, 2), feed(1))}, "sample 1: the first model does not run"},
		{free, free, live.CompareOptions{Samples: live.SamplesOf()}, "no samples"},
		{free, free, live.CompareOptions{Outputs: []string{"z"}}, `unknown output "z"`},
		{fixed, fixed, live.CompareOptions{Gates: live.AccuracyGates{MinTop1: new(0.9)}}, "holds scores"},
		{count, count, live.CompareOptions{Gates: live.AccuracyGates{MinSQNR: new(9.0)}}, "output of floats"},
	} {
		if _, err := r.Compare(t.Context(), parse(c.a), parse(c.b), c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestFillSamplesMakesUpTheRest(t *testing.T) {
	m := parse(`g (float[n] x, float[n] other) => (y) { y = Add(x, other) }`)
	samples := live.FillSamples(m, live.PickSamples(live.SamplesOf(feed(1), feed(1, 2, 3)), 1), 0)
	if got, err := samples.At(0); err != nil || got["other"].Len() != 3 || samples.Len() != 1 || samples.Name(0) != "sample 1" {
		t.Errorf("got %v, %v", got, err)
	}
}
