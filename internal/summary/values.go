package summary

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Values is a tensor's elements. In JSON it is a flat list: integers are exact,
// complex numbers are pairs, and numbers that are not finite are strings.
type Values struct{ *tensorvalue.Value }

// MarshalJSON implements [json.Marshaler].
func (v Values) MarshalJSON() ([]byte, error) {
	bits := 64 // also for narrow floats, whose short forms would read back as other numbers
	if v.Type() == tensorvalue.Float32 || v.Type() == tensorvalue.Complex64 {
		bits = 32
	}
	b := []byte{'['}
	for i := range v.Len() {
		if i > 0 {
			b = append(b, ',')
		}
		switch x := v.At(i).(type) {
		case float64:
			b = appendFloat(b, x, bits)
		case complex128:
			b = appendFloat(append(b, '['), real(x), bits)
			b = append(appendFloat(append(b, ','), imag(x), bits), ']')
		case int64:
			b = strconv.AppendInt(b, x, 10)
		case uint64:
			b = strconv.AppendUint(b, x, 10)
		default:
			element, err := json.Marshal(x)
			if err != nil {
				return nil, err
			}
			b = append(b, element...)
		}
	}
	return append(b, ']'), nil
}

func appendFloat(b []byte, x float64, bits int) []byte {
	switch {
	case math.IsNaN(x):
		return append(b, `"NaN"`...)
	case math.IsInf(x, 1):
		return append(b, `"Infinity"`...)
	case math.IsInf(x, -1):
		return append(b, `"-Infinity"`...)
	case x == 0 && math.Signbit(x):
		return append(b, "-0.0"...) // many readers take -0 for the integer 0
	default:
		return strconv.AppendFloat(b, x, 'g', -1, bits)
	}
}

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

// Join returns the elements from one position up to another, as text.
func (v Values) Join(from, to int) string {
	texts := make([]string, 0, to-from)
	for i := from; i < to; i++ {
		text := v.Text(i)
		if v.Type() == tensorvalue.String {
			text = strconv.Quote(text)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ", ")
}
