package tensorvalue

import (
	"fmt"
	"strconv"
	"strings"
)

// At returns element i, counted in row-major order, without loss: a float64,
// int64 (signed types), uint64 (unsigned types), bool, complex128 or string.
// Like indexing a slice, it panics if i is out of range.
func (v *Value) At(i int) any {
	if i < 0 || i >= v.count {
		panic(fmt.Sprintf("tensorvalue: index %d out of range with length %d", i, v.count))
	}
	switch v.typ.class() {
	case classString:
		return v.strings[i]
	case classBool:
		return v.raw[i] != 0
	case classFloat:
		var f [1]float64
		v.readFloats(f[:], i)
		return f[0]
	case classComplex:
		var f [2]float64
		v.parts().readFloats(f[:], 2*i)
		return complex(f[0], f[1])
	default:
		var n [1]int64
		v.readInts(n[:], i)
		if v.typ.IsSigned() {
			return n[0]
		}
		return uint64(n[0])
	}
}

// Text returns element i as text that reads back as the same element. A string
// is returned as it is, unquoted. It panics if i is out of range.
func (v *Value) Text(i int) string {
	switch x := v.At(i).(type) {
	case float64:
		return strconv.FormatFloat(x, 'g', -1, max(v.typ.Bits(), 32))
	case complex128:
		return strconv.FormatComplex(x, 'g', -1, v.typ.Bits())
	default:
		return fmt.Sprint(x)
	}
}

// String returns one line such as "float32[2,2] {1, 2, 3, 4}". It quotes
// strings, and leaves out the middle of a long tensor.
func (v *Value) String() string {
	if v == nil {
		return "<nil>"
	}
	const whole, edge = 16, 6
	dims := make([]string, len(v.shape))
	for i, d := range v.shape {
		dims[i] = strconv.FormatInt(d, 10)
	}
	var elements []string
	for i := 0; i < v.count; i++ {
		if i == edge && v.count > whole {
			elements = append(elements, "...")
			i = v.count - edge
		}
		text := v.Text(i)
		if v.typ == String {
			text = strconv.Quote(text)
		}
		elements = append(elements, text)
	}
	return fmt.Sprintf("%v[%s] {%s}", v.typ, strings.Join(dims, ","), strings.Join(elements, ", "))
}
