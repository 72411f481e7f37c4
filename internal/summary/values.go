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
	if v.Type() == tensorvalue.String || v.Type().IsComplex() {
		return Statistics{}, false
	}
	var (
		s               Statistics
		lowest, highest int
		low, high       any
		squares         float64
	)
	for i := range v.Len() {
		element := v.At(i)
		x := asFloat(element)
		switch {
		case math.IsNaN(x):
			s.NaNs++
			continue
		case math.IsInf(x, 0):
			s.Infinites++
			continue
		case x == 0:
			s.Zeros++
		}
		if low == nil || less(element, low) {
			lowest, low = i, element
		}
		if high == nil || less(high, element) {
			highest, high = i, element
		}
		// Welford's update stays accurate when the mean dwarfs the deviation.
		s.Finite++
		delta := x - s.Mean
		s.Mean += delta / float64(s.Finite)
		squares += delta * (x - s.Mean)
	}
	if s.Finite > 0 {
		s.Min, s.Max, s.Deviation = v.Text(lowest), v.Text(highest), math.Sqrt(squares/float64(s.Finite))
	}
	return s, true
}

func asFloat(element any) float64 {
	switch x := element.(type) {
	case float64:
		return x
	case int64:
		return float64(x)
	case uint64:
		return float64(x)
	case bool:
		if x {
			return 1
		}
	}
	return 0
}

// less compares two elements of one tensor, integers exactly.
func less(a, b any) bool {
	switch x := a.(type) {
	case int64:
		y, _ := b.(int64)
		return x < y
	case uint64:
		y, _ := b.(uint64)
		return x < y
	default:
		return asFloat(a) < asFloat(b)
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
