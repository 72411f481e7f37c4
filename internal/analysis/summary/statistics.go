package summary

import "math"

// Statistics describes the elements of a real or integer tensor. All but the
// counts are over the finite ones.
type Statistics struct {
	Min, Max                       string // exact; empty if no element is finite
	Mean, Deviation                float64
	Zeros, NaNs, Infinites, Finite int
}

// Statistics returns false for a tensor of strings or complex numbers.
func (v Values) Statistics() (Statistics, bool) {
	s, _, ok := v.Distribution(0)
	return s, ok
}

// Distribution is Statistics, with a count of the finite elements in each of
// some equal bins between the least and the greatest. If those are the same, there are no bins.
func (v Values) Distribution(bins int) (s Statistics, histogram []int, ok bool) {
	xs, err := v.Float64s()
	if err != nil {
		return Statistics{}, nil, false
	}
	finite := xs[:0]
	var low, high, sum float64
	lowest, highest, zeros := 0, 0, 0
	for i, x := range xs {
		const exact = 1 << 53 // beyond it, different integers may give the same float
		switch {
		case math.IsNaN(x):
			s.NaNs++
			continue
		case math.IsInf(x, 0):
			s.Infinites++
			continue
		case x == 0:
			zeros++
		}
		if x < low || len(finite) == 0 || x == low && math.Abs(x) >= exact && less(v.At(i), v.At(lowest)) {
			lowest, low = i, x
		}
		if x > high || len(finite) == 0 || x == high && math.Abs(x) >= exact && less(v.At(highest), v.At(i)) {
			highest, high = i, x
		}
		finite = append(finite, x)
		sum += x - finite[0] // which stays accurate when the mean dwarfs the deviation
	}
	if s.Zeros, s.Finite = zeros, len(finite); s.Finite > 0 {
		s.Min, s.Max, s.Mean = v.Text(lowest), v.Text(highest), finite[0]+sum/float64(s.Finite)
		s.Deviation, histogram = deviation(finite, s.Mean), countInBins(finite, low, high, bins)
	}
	return s, histogram, true
}

func deviation(xs []float64, mean float64) float64 {
	squares := 0.0
	for _, x := range xs {
		squares += (x - mean) * (x - mean)
	}
	return math.Sqrt(squares / float64(len(xs)))
}

func countInBins(xs []float64, low, high float64, bins int) []int {
	if bins == 0 || low == high {
		return nil
	}
	counts, scale := make([]int, bins), float64(bins)/(high-low)
	for _, x := range xs {
		counts[max(0, min(bins-1, int((x-low)*scale)))]++
	}
	return counts
}

// less compares two integer elements of one tensor exactly. It is false for any others.
func less(a, b any) bool {
	switch x := a.(type) {
	case int64:
		y, _ := b.(int64)
		return x < y
	case uint64:
		y, _ := b.(uint64)
		return x < y
	default:
		return false
	}
}
