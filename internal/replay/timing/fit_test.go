package timing

import (
	"math"
	"testing"

	"github.com/onnxtool/onnxtool/internal/profile"
)

// sampleOf has a cheap unary operator, a dear one, and weights to fetch.
func sampleOf(cheap, dear, bytes, slowness float64) Sample {
	steps := []Step{{class: class{Kind: unary, op: "Neg"}}, {class: class{Kind: unary, op: "Sqrt"}}, {class: class{Kind: weights}}}
	steps[0].amounts[vectors], steps[1].amounts[vectors], steps[2].amounts[moved] = cheap, dear, bytes
	return Sample{steps, slowness * (2*cheap + 50*dear + bytes/20)}
}

func samplesOf(slowness float64) (samples []Sample) {
	for i := range 125 {
		size := func(digit int) float64 { return math.Pow(6, float64(digit%5)) }
		samples = append(samples, sampleOf(20*size(i), size(i/5), 1000*size(i/25), slowness))
	}
	return samples
}

func expectPredicted(t *testing.T, unseen Sample, tables ...*profile.Times) {
	t.Helper()
	times, _ := Microseconds(unseen.Steps, tables)
	if ratio := (times[0] + times[1] + times[2]) / unseen.Cycles; math.Abs(ratio-1) > 0.1 {
		t.Errorf("the prediction is %.2f times the truth, with %v", ratio, tables[0].Prices)
	}
}

func TestFitFindsThePricesAndThoseOfALikeChip(t *testing.T) {
	samples := samplesOf(1)
	samples[7].Cycles *= 1000 // an outlier
	first := &profile.Times{Megahertz: 1, Prices: Fit(samples, nil)}
	expectPredicted(t, sampleOf(5000, 1, 10, 1), first)
	expectPredicted(t, sampleOf(1, 700, 900000, 1), first)

	second := &profile.Times{Megahertz: 1, Prices: Fit(samplesOf(3), []*profile.Times{first})}
	expectPredicted(t, sampleOf(300, 40, 50000, 3), second, first)
	if _, priced := Microseconds([]Step{{class: class{Kind: pool}}}, []*profile.Times{second, first}); priced[0] {
		t.Error("a kind that no sample had has a price")
	}
}
