package fit_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/cliff"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func parseWithWeights(t *testing.T, text string) *graph.Model {
	m := modeltest.Parse(t, text)
	for _, v := range slices.Clone(m.Graph().Inputs()) {
		if dims, _ := v.Type().Static(); strings.HasPrefix(v.Name(), "w") {
			numbers := make([]float32, ops.Product(dims))
			for i := range numbers {
				numbers[i] = float32(i%23-11) / 100
			}
			value, err := tensorvalue.New(dims, numbers)
			if err != nil {
				t.Fatal(err)
			}
			v.SetInitializer(graph.NewTensor(value))
			m.Graph().RemoveInput(v)
		}
	}
	return m
}

// The real compiler must find each cliff one.
func TestCliffs(t *testing.T) {
	orttest.Runtime(t, "qnn")
	runtime, err := live.Open(t.Context(), live.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer runtime.Close()
	archive, err := txtar.ParseFile("testdata/faster/cliffs.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range archive.Files {
		t.Run(c.Name, func(t *testing.T) {
			m := parseWithWeights(t, string(c.Data))
			r, err := fit.Run(t.Context(), m, qnn, fit.Options{Faster: true, Estimate: runtime.Estimator(t.Context(), nil)})
			if err != nil {
				t.Fatal(err)
			}
			if len(r.Before.Cliffs) != 1 || r.Before.Cliffs[0].Code != c.Name || len(r.After.Cliffs) > 0 {
				t.Fatalf("the cliffs go from %v to %v", r.Before.Cliffs, r.After.Cliffs)
			}
			if s := r.Speedup; !s.Live || s.Before < 2*s.After || r.After.Verdict() != epcompat.Whole {
				t.Errorf("got %+v, and a model that is %s", s, r.After.Verdict())
			}
			same, err := runtime.Compare(t.Context(), m, r.Model, live.CompareOptions{})
			if err != nil || !same.Equal() {
				t.Errorf("the results differ: %+v, %v", same, err)
			}
			if offline, err := fit.Run(t.Context(), m, qnn, fit.Options{Faster: true}); err != nil || len(offline.After.Cliffs) > 0 {
				t.Errorf("without the compiler, the cliff stays, or: %v", err)
			}
		})
	}
}

func TestFormsNameTheirCures(t *testing.T) {
	for _, form := range cliff.Forms() {
		for _, name := range form.Cures {
			if cure.Named(name) == nil {
				t.Errorf("%s: there is no cure %s", form.Code, name)
			}
		}
	}
}

const bounded = `g (float[1,64,64] x) => (float[1,64,64] y) <float low = {0.5}> { y = Max(x, low) }`

func TestAStepMustSaveTime(t *testing.T) {
	for name, c := range map[string]struct {
		clipped fit.Timing
		err     error
		want    string
	}{
		"faster":        {fit.Timing{Microseconds: 90}, nil, "Clip"},
		"hardly faster": {fit.Timing{Microseconds: 99.5}, nil, "Max"},
		"slower":        {fit.Timing{Microseconds: 110}, nil, "Max"},
		"not priced":    {fit.Timing{Microseconds: 1, Unpriced: 1}, nil, "Max"},
		"refused":       {fit.Timing{}, errors.New("no"), "Max"},
	} {
		r := run(t, bounded, qnn, fit.Options{Faster: true, Estimate: func(m *graph.Model, _ epcompat.Target) (fit.Timing, error) {
			if modeltest.Ops(m) == "Clip" {
				return c.clipped, c.err
			}
			return fit.Timing{Microseconds: 100}, nil
		}})
		if got := modeltest.Ops(r.Model); got != c.want || r.Speedup.Before != 100 || r.Speedup.After < 100 != (got == "Clip") {
			t.Errorf("%s: got %s, %+v", name, got, r.Speedup)
		}
	}
}

func TestFasterWithoutTheCompiler(t *testing.T) {
	absent := func(*graph.Model, epcompat.Target) (fit.Timing, error) { return fit.Timing{}, errors.New("absent") }
	r := run(t, bounded, epcompat.Target{EP: "qnn", SoC: "SM8750"}, fit.Options{Faster: true, Estimate: absent})
	if s := r.Speedup; s.Live || s.Unasked != "absent" || s.Chip != "QCS9100" || modeltest.Ops(r.Model) != "Clip" {
		t.Errorf("got %s, %+v", modeltest.Ops(r.Model), s)
	}
	if r := run(t, bounded, qnn, fit.Options{}); r.Speedup != nil || modeltest.Ops(r.Model) != "Max" {
		t.Errorf("unasked, got %s, %+v", modeltest.Ops(r.Model), r.Speedup)
	}
	if r := run(t, strings.ReplaceAll(bounded, "[1,", "[n,"), qnn, fit.Options{Faster: true}); r.Speedup.Chip != "" {
		t.Errorf("on the CPU, got %+v", r.Speedup)
	}
	if _, err := fit.Run(t.Context(), modeltest.Parse(t, bounded), epcompat.Target{EP: "coreml"}, fit.Options{Faster: true}); !errors.Is(err, fit.ErrOption) {
		t.Errorf("with no cost model: %v", err)
	}
}

func TestFasterNeedsConsentToApproximate(t *testing.T) {
	const stem = `g (float[1,1,8,8] x) => (float[1,1,3,3] y) <float[1,1,3,3] w = {1,2,3,4,5,6,7,8,9}> { y = Conv<strides=[2,2]>(x, w) }`
	o := fit.Options{Faster: true, Estimate: func(m *graph.Model, _ epcompat.Target) (fit.Timing, error) {
		return fit.Timing{Microseconds: 1 / float64(m.Graph().NumNodes())}, nil
	}}
	if r := run(t, stem, qnn, o); modeltest.Ops(r.Model) != "Conv" || !slices.Equal(r.Speedup.Untried, []string{"conv-on-blocks-unproved"}) {
		t.Errorf("got %s, %+v", modeltest.Ops(r.Model), r.Speedup)
	}
	o.Allow = []fit.Kind{fit.Approximate}
	if r := run(t, stem, qnn, o); modeltest.Ops(r.Model) != "SpaceToDepth Conv" || len(r.Speedup.Untried) > 0 {
		t.Errorf("got %s, %+v", modeltest.Ops(r.Model), r.Speedup)
	}
}

func TestTheCheaperCureIsTaken(t *testing.T) {
	m := parseWithWeights(t, `g (int32[1,32,64,64] x, float[32,32,3,3] w) => (float[1,32,112,112] y) {
		c = Cast<to=1>(x)  y = ConvTranspose<dilations=[24,24]>(c, w) }`)
	cured := func(skip ...string) *fit.Result {
		r, err := fit.Run(t.Context(), m, qnn, fit.Options{Skip: skip})
		if err != nil || r.After.Verdict() != epcompat.Whole {
			t.Fatalf("without %v: %+v, %v", skip, r, err)
		}
		return r
	}
	first, chosen := cured("dilation-by-phases"), cured()
	if !slices.Contains(ruleNames(first.Rewrites), "stuff-kernel") || chosen.After.Time.Microseconds > first.After.Time.Microseconds/2 {
		t.Errorf("%v takes %v, and %v takes %v", ruleNames(first.Rewrites), first.After.Time, ruleNames(chosen.Rewrites), chosen.After.Time)
	}
}

// Each of these has a faster form that is right on the CPU, and that the compiler gets wrong unless the cure takes care.
func TestFasterFormsAreRightOnTheProvider(t *testing.T) {
	orttest.Runtime(t, "qnn")
	runtime := openRuntime(t)
	for name, text := range map[string]string{
		"a part of a stem begins inside the image": `g (float[1,3,32,32] x, float[16,3,7,7] w) => (float[1,16,16,16] y) { y = Conv<strides=[2,2], pads=[2,2,3,3]>(x, w) }`,
		"a stem without padding":                   `g (float[1,3,32,32] x, float[16,3,5,5] w) => (float[1,16,14,14] y) { y = Conv<strides=[2,2]>(x, w) }`,
		"a copy ends in the padding":               `g (float[1,8,28,16] x, float[16,8,6,6] w) => (float[1,16,24,13] y) { y = Conv<pads=[0,0,1,2]>(x, w) }`,
		"one row with far taps":                    `g (float[1,16,1,8] x, float[16,16,3,3] w) => (float[1,16,1,8] y) { y = Conv<dilations=[6,6], pads=[6,6,6,6]>(x, w) }`,
		"padded tiles":                             `g (float[1,8,18,17] x) => (float[1,8,6,6] y) { y = AveragePool<kernel_shape=[3,3], strides=[3,3], pads=[0,0,1,1]>(x) }`,
		"a group norm with a gain": `g (float[1,8,16,16] x, float[8,8,1,1] w) => (float[1,8,16,16] y)
			<int64[3] groups = {1,2,-1}, int64[4] back = {1,8,16,16}, float[2] gain = {1,2}, float[2] shift = {0,1}> {
				c = Conv(x, w)  r = Reshape(c, groups)  n = InstanceNormalization(r, gain, shift)  b = Reshape(n, back)  y = Tanh(b) }`,
		"padding on a signed grid": `g (float[1,1,16,16] x) => (float[1,1,16,16] y)
			<int8[1,1,5,5] q = {-7,0,0,-4,4,9,-1,-5,-9,8,-8,9,-3,9,5,-4,7,-8,3,-3,2,-6,-3,9,4}, float s = {0.03}, int8 z = {-9}, int8 none = {0}> {
				a = QuantizeLinear(x, s, z)  b = DequantizeLinear(a, s, z)  w = DequantizeLinear(q, s, none)
				c = Conv<pads=[2,2,2,2]>(b, w)  d = QuantizeLinear(c, s, z)  y = DequantizeLinear(d, s, z) }`,
	} {
		t.Run(name, func(t *testing.T) {
			left := 1e9
			alwaysFaster := func(*graph.Model, epcompat.Target) (fit.Timing, error) {
				left /= 2
				return fit.Timing{Microseconds: left}, nil
			}
			r, err := fit.Run(t.Context(), parseWithWeights(t, text), qnn, fit.Options{Faster: true, Estimate: alwaysFaster})
			if err != nil {
				t.Fatal(err)
			}
			if c, err := runtime.VerifyOnTarget(t.Context(), r, live.CompareOptions{}); err != nil || !c.Equal() {
				t.Errorf("after %v: %+v, %v", r.Speedup.Rules, c, err)
			}
		})
	}
}
