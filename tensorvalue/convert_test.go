package tensorvalue

import (
	"math"
	"strings"
	"testing"
)

func TestConvert(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	extremes := Vector(1e9, -inf, nan, -1e-30)
	exact := ConvertOptions{NoSaturate: true}
	for _, c := range []struct {
		from    *Value
		options ConvertOptions
		want    string
	}{
		{from: Vector(65519.0, 65520, 2049, 2051), want: "float16[4] {65504, +Inf, 2048, 2052}"},
		{from: Vector(257.0, 259, 257.00000001), want: "bfloat16[3] {256, 260, 258}"},
		{from: extremes, want: "float8e4m3fn[4] {448, -448, NaN, -0}"},
		{from: extremes, want: "float8e4m3fnuz[4] {240, -240, NaN, 0}"},
		{from: extremes, want: "float8e5m2[4] {57344, -57344, NaN, -0}"},
		{from: extremes, want: "float8e5m2fnuz[4] {57344, -57344, NaN, 0}"},
		{from: extremes, want: "float4e2m1[4] {6, -6, 6, -0}"},
		{from: extremes, want: "float6e2m3[4] {7.5, -7.5, 7.5, -0}"},
		{from: extremes, want: "float6e3m2[4] {28, -28, 28, -0}"},
		{extremes, exact, "float8e4m3fn[4] {NaN, NaN, NaN, -0}"},
		{extremes, exact, "float8e5m2[4] {+Inf, -Inf, NaN, -0}"},
		{extremes, exact, "float8e5m2fnuz[4] {NaN, NaN, NaN, 0}"},
		{from: Vector(1.1, 1.5, 2), want: "float8e8m0[3] {2, 2, 2}"},
		{Vector(1.1, 1.9, 2), ConvertOptions{Scale: RoundDown}, "float8e8m0[3] {1, 1, 2}"},
		{Vector(1.4, 1.5), ConvertOptions{Scale: RoundNearest}, "float8e8m0[2] {1, 2}"},
		{Vector(0, inf), exact, "float8e8m0[2] {NaN, NaN}"},
		{from: Vector(-1.9, 1.9, 300, -inf, nan), want: "int8[5] {-1, 1, 127, -128, 0}"},
		{from: Vector(-1, 1e19, 1e30), want: "uint64[3] {0, 10000000000000000000, 18446744073709551615}"},
		{from: Vector(1e19, -1e19), want: "int64[2] {9223372036854775807, -9223372036854775808}"},
		{from: Vector[int32](7, 8, -9), want: "int4[3] {7, -8, 7}"},
		{from: Vector[int64](256, 0), want: "bool[2] {true, false}"},
		{from: Vector(nan, 0.5, 0), want: "bool[3] {true, true, false}"},
		{from: Vector[int64](1<<60+1<<36, 1<<60+1<<36+1), want: "float32[2] {1.1529215e+18, 1.1529216e+18}"},
		{from: Vector[uint64](math.MaxUint64), want: "float64[1] {1.8446744073709552e+19}"},
		{from: Vector("9007199254740993", "-2.7"), want: "int64[2] {9007199254740993, -2}"},
		{from: Vector("1e-3", "-INF", "NaN"), want: "float32[3] {0.001, -Inf, NaN}"},
		{from: Vector[float32](0.1), want: `string[1] {"0.1"}`},
		{from: Vector[int8](3, -4), want: "complex64[2] {(3+0i), (-4+0i)}"},
		{from: Vector[complex64](1 + 2i), want: "complex128[1] {(1+2i)}"},
	} {
		name, _, _ := strings.Cut(c.want, "[")
		if got := must(c.from.ConvertWith(must(ParseType(name)), c.options)).String(); got != c.want {
			t.Errorf("%v: got %s, want %s", c.from, got, c.want)
		}
	}
}

// Every finite code survives a round trip, and the number halfway to its
// neighbour goes to the even one of the two.
func TestEveryCodeRoundsToEven(t *testing.T) {
	for typ, m := range minifloats {
		for code := range m.largest {
			low, high := m.decode(code), m.decode(code+1)
			middle := (low + high) / 2
			for f, want := range map[float64]uint16{
				low:                          code,
				math.Nextafter(middle, low):  code,
				middle:                       code + code&1,
				math.Nextafter(middle, high): code + 1,
				-high:                        (code + 1) | m.sign,
			} {
				if got := m.encode(f, false); got != want {
					t.Fatalf("%v: %g gives %#x, want %#x", Type(typ), f, got, want)
				}
			}
		}
	}
}

func TestConvertKeepsPlacesAcrossRuns(t *testing.T) {
	bits := make([]uint8, 3001)
	for i := range bits {
		bits[i] = uint8(i * i % 7 % 2)
	}
	v := Vector(bits...)
	for typ := Float32; typ.Valid(); typ++ {
		if typ.IsComplex() || typ == Float8E8M0 {
			continue
		}
		if back := must(must(v.Convert(typ)).Convert(Uint8)); !back.Equal(v) {
			t.Errorf("a round trip through %v gives %v", typ, back)
		}
	}
}

func BenchmarkConvert(b *testing.B) {
	data := make([]float32, 1<<20)
	for i := range data {
		data[i] = float32(math.Sin(float64(i)))
	}
	for _, pair := range [][2]Type{{Float32, Float16}, {Float16, Float32}, {Int8, Float32}} {
		v := must(Vector(data...).Convert(pair[0]))
		b.Run(pair[0].String()+"-"+pair[1].String(), func(b *testing.B) {
			for b.Loop() {
				must(v.Convert(pair[1]))
			}
		})
	}
}
