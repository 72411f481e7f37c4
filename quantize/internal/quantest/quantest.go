// Package quantest makes small models and samples for tests of quantization.
package quantest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Runtime opens the real runtime for the length of a test, or skips it as orttest does.
func Runtime(t testing.TB) *live.Runtime {
	t.Helper()
	orttest.Runtime(t)
	r, err := live.Open(t.Context(), live.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

// Model parses nodes that compute y. Of the declared inputs, all but the first become random constants.
func Model(t testing.TB, inputs, nodes string) *graph.Model {
	t.Helper()
	m := modeltest.Parse(t, fmt.Sprintf(`<ir_version: 10, opset_import: ["": 21]> g (%s) => (float[] y) { %s }`, inputs, nodes))
	random := rand.New(rand.NewPCG(7, 7))
	for _, v := range slices.Clone(m.Graph().Inputs()[1:]) {
		v.SetInitializer(graph.NewTensor(fill(v, func(int) float32 { return float32(random.NormFloat64()) / 4 })))
		m.Graph().RemoveInput(v)
	}
	return m
}

func fill(v *graph.Value, element func(i int) float32) *tensorvalue.Value {
	shape, _ := v.Type().Static() // a test declares fixed sizes
	value, _ := tensorvalue.Zeros(tensorvalue.Float32, shape)
	data, _ := tensorvalue.Data[float32](value)
	for i := range data {
		data[i] = element(i)
	}
	return value
}

// Filled returns the samples numbered from first up to end of a model with one input.
func Filled(m *graph.Model, first, end int, element func(random *rand.Rand, i int) float32) live.Samples {
	var list []live.Tensors
	x := m.Graph().Inputs()[0]
	for number := first; number < end; number++ {
		random := rand.New(rand.NewPCG(uint64(number), 1))
		list = append(list, live.Tensors{x.Name(): fill(x, func(i int) float32 { return element(random, i) })})
	}
	return live.SamplesOf(list...)
}

// Samples is Filled with elements that have a mean and resemble their neighbours, as real activations do.
func Samples(m *graph.Model, first, end int) live.Samples {
	level := 0.0
	return Filled(m, first, end, func(random *rand.Rand, _ int) float32 {
		level = 0.995*level + 0.05*random.NormFloat64()
		return float32(1 + level)
	})
}

// Run returns the elements of y for all samples.
func Run(t testing.TB, r *live.Runtime, m *graph.Model, samples live.Samples) (all []float64) {
	t.Helper()
	s, err := r.Load(t.Context(), m, live.LoadOptions{Unoptimized: true})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for i := range samples.Len() {
		inputs, _ := samples.At(i) // they are in memory
		results, err := s.Run(t.Context(), inputs)
		if err != nil {
			t.Fatal(err)
		}
		y, _ := results["y"].Float64s()
		all = append(all, y...)
	}
	return all
}

// SQNR returns how near the y of one model is to that of another, in dB.
func SQNR(t testing.TB, r *live.Runtime, exact, other *graph.Model, samples live.Samples) float64 {
	t.Helper()
	var signal, noise float64
	got := Run(t, r, other, samples)
	for i, want := range Run(t, r, exact, samples) {
		signal, noise = signal+want*want, noise+(got[i]-want)*(got[i]-want)
	}
	return 10 * math.Log10(signal/noise)
}
