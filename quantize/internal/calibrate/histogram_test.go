package calibrate

import (
	"math"
	"testing"
)

// counted returns the histogram of samples that each spread evenly from 0 to their peak.
func counted(peaks ...float32) *histogram {
	h := &histogram{span: Interval{High: 1}, calmest: math.Inf(1)}
	for _, peak := range peaks {
		numbers := []float32{0, peak}
		for i := range 1000 {
			numbers = append(numbers, peak*float32(i)/1000)
		}
		h.add(numbers, 1)
	}
	return h
}

func TestOnlyValuesThatVaryBetweenSamplesGetRoom(t *testing.T) {
	seen := Interval{High: 1}
	bounded, varying := counted(1, 1).best(seen, Everything), counted(1, 0.5).best(seen, Everything)
	if bounded != seen || varying.High < 1.2 || varying.Low != 0 {
		t.Errorf("a bounded value gets %v, and one that varies %v", bounded, varying)
	}
	if clipped := counted(1, 0.5).best(seen, seen); clipped != seen {
		t.Errorf("a grid that does the work of a Clip to %v covers %v", seen, clipped)
	}
}
