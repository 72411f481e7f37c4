package tensorvalue

import (
	"encoding/binary"
	"math"
)

// A minifloat describes a floating-point format narrower than float32.
type minifloat struct {
	mantissa int    // stored bits
	bias     int    // of the exponent
	sign     uint16 // mask of the sign bit
	largest  uint16 // code of the largest finite value
	infinity uint16 // code of +Inf; 0 if there is none
	nan      uint16 // code of NaN; 0 if there is none; the sign mask if it replaces -0
}

// minifloats omits Float8E8M0, which has no sign, mantissa or zero.
var minifloats = [...]minifloat{
	Float16:        {mantissa: 10, bias: 15, sign: 0x8000, largest: 0x7BFF, infinity: 0x7C00, nan: 0x7E00},
	BFloat16:       {mantissa: 7, bias: 127, sign: 0x8000, largest: 0x7F7F, infinity: 0x7F80, nan: 0x7FC0},
	Float8E4M3FN:   {mantissa: 3, bias: 7, sign: 0x80, largest: 0x7E, nan: 0x7F},
	Float8E4M3FNUZ: {mantissa: 3, bias: 8, sign: 0x80, largest: 0x7F, nan: 0x80},
	Float8E5M2:     {mantissa: 2, bias: 15, sign: 0x80, largest: 0x7B, infinity: 0x7C, nan: 0x7E},
	Float8E5M2FNUZ: {mantissa: 2, bias: 16, sign: 0x80, largest: 0x7F, nan: 0x80},
	Float4E2M1:     {mantissa: 1, bias: 1, sign: 0x8, largest: 0x7},
	Float6E2M3:     {mantissa: 3, bias: 1, sign: 0x20, largest: 0x1F},
	Float6E3M2:     {mantissa: 2, bias: 3, sign: 0x20, largest: 0x1F},
}

// The layout of a float64.
const (
	wideMantissa = 52
	wideBias     = 1023
	wideSign     = 1 << 63
	wideInfinity = 0x7FF << wideMantissa
)

func (m *minifloat) decode(code uint16) float64 {
	magnitude := code &^ m.sign
	var bits uint64
	switch {
	case magnitude > m.largest && magnitude == m.infinity:
		bits = wideInfinity
	case magnitude > m.largest || code == m.sign && m.nan == m.sign:
		return math.NaN()
	case magnitude>>m.mantissa == 0:
		bits = math.Float64bits(float64(magnitude) * powerOfTwo(1-m.bias-m.mantissa))
	default:
		bits = uint64(magnitude)<<(wideMantissa-m.mantissa) + uint64(wideBias-m.bias)<<wideMantissa
	}
	if code&m.sign != 0 {
		bits |= wideSign
	}
	return math.Float64frombits(bits)
}

func powerOfTwo(exponent int) float64 {
	return math.Float64frombits(uint64(exponent+wideBias) << wideMantissa)
}

// encode rounds f to the nearest code, and a tie to the even one.
func (m *minifloat) encode(f float64, saturate bool) uint16 {
	bits := math.Float64bits(f)
	sign := m.sign * uint16(bits>>63)
	bits &^= wideSign
	if bits > wideInfinity {
		if m.nan == 0 {
			return m.largest
		}
		return sign | m.nan
	}
	// The exponent field, were it unbounded. Below 1 the result is subnormal.
	exponent := int(bits>>wideMantissa) - wideBias + m.bias
	significand := bits&(1<<wideMantissa-1) | 1<<wideMantissa
	shift := min(wideMantissa-m.mantissa+max(0, 1-exponent), 63)
	rounded := (significand + 1<<(shift-1) - 1 + significand>>shift&1) >> shift
	// The significand's leading bit adds the missing 1 to the exponent field.
	code := rounded + uint64(max(exponent-1, 0))<<m.mantissa
	switch {
	case code > uint64(m.largest):
		return sign | m.overflow(saturate)
	case code == 0 && m.nan == m.sign:
		return 0
	}
	return sign | uint16(code)
}

// narrow encodes packed float32 elements in a 16-bit format. It is the path of
// a model's weights, so numbers that stay normal take a few integer operations.
func (m *minifloat) narrow(dst, src []byte) {
	shift := (23 - m.mantissa) & 31
	rebias := uint32(127-m.bias) << 23
	least, span := rebias+1<<23, uint32(m.largest)<<shift-1<<23
	for ; len(src) >= 4 && len(dst) >= 2; src, dst = src[4:], dst[2:] {
		bits := binary.LittleEndian.Uint32(src)
		magnitude := bits &^ (1 << 31)
		code := uint16(bits>>16)&0x8000 | uint16((magnitude-rebias+1<<(shift-1)-1+magnitude>>shift&1)>>shift)
		if magnitude-least > span {
			code = m.encode(float64(math.Float32frombits(bits)), false)
		}
		binary.LittleEndian.PutUint16(dst, code)
	}
}

func (m *minifloat) overflow(saturate bool) uint16 {
	switch {
	case saturate || m.nan == 0:
		return m.largest
	case m.infinity != 0:
		return m.infinity
	}
	return m.nan
}

// The layout of a Float8E8M0.
const (
	scaleBias = 127
	scaleNaN  = 0xFF
)

func decodeScale(code uint16) float64 {
	if code == scaleNaN {
		return math.NaN()
	}
	return powerOfTwo(int(code) - scaleBias)
}

// encodeScale rounds the magnitude of f to a power of two.
func encodeScale(f float64, o ConvertOptions) uint16 {
	if math.IsNaN(f) {
		return scaleNaN
	}
	bits := math.Float64bits(f) &^ wideSign
	code := int(bits>>wideMantissa) - wideBias + scaleBias
	fraction := bits & (1<<wideMantissa - 1)
	if o.Scale == RoundUp && fraction != 0 || o.Scale == RoundNearest && fraction >= 1<<(wideMantissa-1) {
		code++
	}
	clamped := min(max(code, 0), scaleNaN-1)
	if clamped != code && o.NoSaturate {
		return scaleNaN
	}
	return uint16(clamped)
}
