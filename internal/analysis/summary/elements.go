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
