package tensorvalue

import (
	"errors"
	"math"
	"slices"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[T any](_ T, err error) error { return err }

func TestTypeNames(t *testing.T) {
	count := 0
	for typ := Float32; typ.Valid(); typ++ {
		count++
		if got, err := ParseType(typ.String()); got != typ || err != nil {
			t.Errorf("ParseType(%q) = %v, %v", typ, got, err)
		}
	}
	if count != 28 {
		t.Errorf("%d valid types, want 28", count)
	}
	if got := must(ParseType("DOUBLE")); got != Float64 {
		t.Errorf("DOUBLE is %v", got)
	}
	if odd := Type(-3); odd.String() != "type-3" || odd.Bits() != 0 || odd.IsFloat() {
		t.Errorf("an unknown code is %v of %d bits", odd, odd.Bits())
	}
}

func TestByteSize(t *testing.T) {
	for _, c := range []struct {
		typ   Type
		shape []int64
		want  int64
	}{
		{Float32, nil, 4},
		{Complex128, []int64{2, 3}, 96},
		{Int4, []int64{3, 3}, 5},
		{Uint2, []int64{5}, 2},
		{Float6E2M3, []int64{5}, 4},
		{Int64, []int64{math.MaxInt64, math.MaxInt64, 0}, 0},
	} {
		if got, err := ByteSize(c.typ, c.shape); got != c.want || err != nil {
			t.Errorf("ByteSize(%v, %v) = %d, %v, want %d", c.typ, c.shape, got, err, c.want)
		}
	}
}

func TestErrors(t *testing.T) {
	for name, c := range map[string]struct{ got, want error }{
		"unknown name":      {errorOf(ParseType("half")), ErrType},
		"negative dim":      {errorOf(Count([]int64{0, -1})), ErrSize},
		"count overflows":   {errorOf(Count([]int64{1 << 32, 1 << 32})), ErrSize},
		"bytes overflow":    {errorOf(ByteSize(Float64, []int64{1 << 61})), ErrSize},
		"beyond memory":     {errorOf(Zeros(Uint8, []int64{1 << 60})), ErrSize},
		"undefined":         {errorOf(Zeros(Undefined, nil)), ErrType},
		"raw strings":       {errorOf(FromBytes(String, nil, []byte("a"))), ErrType},
		"short data":        {errorOf(FromBytes(Int32, []int64{2}, make([]byte, 7))), ErrSize},
		"long data":         {errorOf(New([]int64{1}, []int8{1, 2})), ErrSize},
		"reshape":           {errorOf(Vector[int8](1, 2).Reshape([]int64{3})), ErrSize},
		"wrong view":        {errorOf(Data[int32](Scalar[float32](1))), ErrType},
		"floats as ints":    {errorOf(Scalar(1.0).Int64s()), ErrType},
		"uint64 beyond":     {errorOf(Scalar[uint64](1 << 63).Int64s()), ErrType},
		"strings as floats": {errorOf(Scalar("1").Float64s()), ErrType},
		"complex to real":   {errorOf(Scalar(1i).Convert(Float32)), ErrType},
		"not a number":      {errorOf(Scalar("one").Convert(Float32)), ErrType},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestOwnership(t *testing.T) {
	shape, data := []int64{2}, []int32{1, 2}
	v := must(New(shape, data))
	clone, converted, message := v.Clone(), must(v.Convert(Int32)), v.Proto("")
	reshaped := must(v.Reshape([]int64{1, 2}))
	shape[0], data[1] = 9, 9
	must(Data[int32](v))[0] = 7

	if !v.Equal(Vector[int32](7, 2)) || !slices.Equal(must(reshaped.Int64s()), []int64{7, 2}) {
		t.Errorf("after a write through Data: %v and %v", v, reshaped)
	}
	for _, c := range []*Value{clone, converted, must(FromProto(message))} {
		if !c.Equal(Vector[int32](1, 2)) {
			t.Errorf("a copy changed to %v", c)
		}
	}
}

func TestString(t *testing.T) {
	for want, v := range map[string]*Value{
		"float32[] {0.1}":                                    Scalar[float32](0.1),
		"float64[3] {-0, +Inf, NaN}":                         Vector(math.Copysign(0, -1), math.Inf(1), math.NaN()),
		"uint64[1] {18446744073709551615}":                   Vector[uint64](math.MaxUint64),
		`string[2] {"a\x1b[0m", ""}`:                         Vector("a\x1b[0m", ""),
		"complex64[1] {(1-0.1i)}":                            Vector[complex64](1 - 0.1i),
		"bool[2] {true, false}":                              must(FromBytes(Bool, []int64{2}, []byte{7, 0})),
		"int8[2,0] {}":                                       must(Zeros(Int8, []int64{2, 0})),
		"int2[99] {0, 0, 0, 0, 0, 0, ..., 0, 0, 0, 0, 0, 0}": must(Zeros(Int2, []int64{99})),
	} {
		if got := v.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
