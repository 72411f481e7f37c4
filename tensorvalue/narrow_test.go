package tensorvalue

import (
	"bytes"
	"math"
	"testing"
)

// The short path from float32 must give what the general one gives, at every tie and on both sides of it.
func TestNarrowingAgreesWithTheGeneralPath(t *testing.T) {
	var numbers []float32
	for high := range uint32(1 << 20) {
		for _, low := range []uint32{0, 1, 1<<12 - 1} {
			numbers = append(numbers, math.Float32frombits(high<<12|low))
		}
	}
	source := Vector(numbers...)
	for _, half := range []Type{Float16, BFloat16} {
		got, err := source.Convert(half)
		want := allocate(half, source.shape, source.count)
		want.fill(source, ConvertOptions{})
		if err != nil || !bytes.Equal(got.Bytes(), want.Bytes()) {
			t.Errorf("%v differs (%v)", half, err)
		}
	}
}
