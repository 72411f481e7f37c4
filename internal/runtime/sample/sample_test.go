package sample_test

import (
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func sampler(t *testing.T, text string, o sample.Options) *sample.Sampler {
	t.Helper()
	s, err := sample.New(modeltest.Parse(t, text), o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func draw(t *testing.T, s *sample.Sampler, trial sample.Trial) *tensorvalue.Value {
	t.Helper()
	inputs, err := s.Inputs(trial)
	if err != nil {
		t.Fatal(err)
	}
	return inputs["x"].Tensor
}

func TestRanges(t *testing.T) {
	for _, c := range []struct {
		name, text string
		low, high  float64 // both must be reached, to within a tenth
	}{
		{"index", `g (int64[999] x, float[3,20] w) => (y) { y = Gather<axis = -1>(w, x) }`, 0, 19},
		{"index, cast", `g (int32[999] x, float[5] w) => (y) { i = Cast<to = 7>(x) y = Gather(w, i) }`, 0, 4},
		{"index of two tables", `g (int64[999] x, float[5] w, float[3] v) => (y, z) { y = Gather(w, x) z = Gather(v, x) }`, 0, 2},
		{"index in a function", `<ir_version: 10, opset_import: ["": 21, "l": 1]> g (int64[999] x) => (y) { y = l.F(x) }
			<domain: "l", opset_import: ["": 21]> F (i) => (b) { w = Constant<value_ints = [7, 8, 9]>() b = Gather(w, i) }`, 0, 2},
		{"index of a computed tensor", `g (int64[999] x, float[3] w) => (y) { c = Concat<axis = 0>(w, w) y = Gather(c, x) }`, 0, 5},
		{"tuples", `g (int64[999,2] x, float[9,4,2] w) => (y) { y = GatherND(w, x) }`, 0, 3},
		{"mask", `g (int64[9,8] x) => (y) { b = Cast<to = 9>(x) y = Not(b) }`, 0, 1},
		{"divisor", `g (int64[999] x, int64 a) => (y) { y = Div(a, x) }`, 1, 3},
		{"dividend", `g (int64[999] x, int64 a) => (y) { y = Div(x, a) }`, -8, 8},
		{"pixels", `g (uint8[9999] x) => (y) { y = Cast<to = 1>(x) }`, 0, 255},
		{"logarithm", `g (float16[999] x) => (y) { y = Log(x) }`, 0.1, 1},
		{"arcsine", `g (float[999] x) => (y) { y = Asin(x) }`, -0.9, 0.9},
	} {
		t.Run(c.name, func(t *testing.T) {
			numbers, err := draw(t, sampler(t, c.text, sample.Options{}), sample.Trial{}).Float64s()
			if err != nil {
				t.Fatal(err)
			}
			low, high := slices.Min(numbers), slices.Max(numbers)
			if low < c.low-0.001 || low > c.low+0.1 || high > c.high || high < c.high-0.1 {
				t.Errorf("drew from %v to %v, want %v to %v", low, high, c.low, c.high)
			}
		})
	}
}

func TestSizes(t *testing.T) {
	s := sampler(t, `g (float[n,"m + 1",?,k] x, float[m] z) => (y) { y = Neg(x) }`, sample.Options{Dims: map[string]int64{"k": 3}})
	sizings := s.Sizings()
	first, second := draw(t, s, sample.Trial{Sizes: sizings[0][0]}).Shape(), draw(t, s, sample.Trial{Sizes: sizings[1][0]}).Shape()
	if first[0] == second[0] || first[1] == second[1] || first[2] == second[2] || first[3] != 3 || second[3] != 3 {
		t.Errorf("shapes %v and %v", first, second)
	}
	if want := sizings[0][0]["m"] + 1; first[1] != want {
		t.Errorf("m + 1 is %d, want %d", first[1], want)
	}
}

func TestSeed(t *testing.T) {
	with := func(seed uint64) *tensorvalue.Value {
		return draw(t, sampler(t, `g (float[9] x) => (y) { y = Neg(x) }`, sample.Options{Seed: seed}), sample.Trial{})
	}
	if one := with(1); !one.Equal(with(1)) || one.Equal(with(2)) {
		t.Error("the inputs do not follow the seed")
	}
}

func TestAbsurdShape(t *testing.T) {
	if _, err := sampler(t, `g (float[999999,999999] x) => (y) { y = Neg(x) }`, sample.Options{}).Inputs(sample.Trial{}); err == nil {
		t.Error("no error")
	}
}
