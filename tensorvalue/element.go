package tensorvalue

import "math"

// This file moves runs of elements between a tensor and the two types that can
// hold any of them exactly: float64 and int64 (which holds a uint64's bits).

type number interface {
	float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func cast[To, From number](dst []To, src []From) {
	for i := range min(len(dst), len(src)) {
		dst[i] = To(src[i])
	}
}

// code returns the bits of element i, for types of at most 16 bits.
func (v *Value) code(i, width int) uint16 {
	if width == 16 {
		return uint16(v.raw[2*i]) | uint16(v.raw[2*i+1])<<8
	}
	at, shift := i*width/8, i*width%8
	window := uint16(v.raw[at])
	if shift+width > 8 {
		window |= uint16(v.raw[at+1]) << 8
	}
	return window >> shift & (1<<width - 1)
}

// setCode stores the low bits of code in element i, which must still be zero.
func (v *Value) setCode(i, width int, code uint16) {
	at, shift := i*width/8, i*width%8
	window := code & (1<<width - 1) << shift
	v.raw[at] |= byte(window)
	if shift+width > 8 {
		v.raw[at+1] |= byte(window >> 8)
	}
}

// readInts fills dst from element start on. v holds integers or bools.
func (v *Value) readInts(dst []int64, start int) {
	switch v.typ {
	case Int64, Uint64:
		copy(dst, view[int64](v)[start:])
	case Int32:
		cast(dst, view[int32](v)[start:])
	case Uint32:
		cast(dst, view[uint32](v)[start:])
	case Int16:
		cast(dst, view[int16](v)[start:])
	case Uint16:
		cast(dst, view[uint16](v)[start:])
	case Int8:
		cast(dst, view[int8](v)[start:])
	case Uint8, Bool:
		cast(dst, v.raw[start:])
	default:
		width, extend := v.typ.Bits(), 0
		if v.typ.IsSigned() {
			extend = 64 - width
		}
		for i := range dst {
			dst[i] = int64(v.code(start+i, width)) << extend >> extend
		}
	}
}

// writeInts stores the low bits of src from element start on.
func (v *Value) writeInts(src []int64, start int) {
	switch width := v.typ.Bits(); {
	case v.typ == Bool:
		setNonZero(view[bool](v)[start:], src)
	case width == 64:
		copy(view[int64](v)[start:], src)
	case width == 32:
		cast(view[uint32](v)[start:], src)
	case width == 16:
		cast(view[uint16](v)[start:], src)
	case width == 8:
		cast(v.raw[start:], src)
	default:
		for i, x := range src {
			v.setCode(start+i, width, uint16(x))
		}
	}
}

func setNonZero[T number](dst []bool, src []T) {
	for i, x := range src {
		dst[i] = x != 0
	}
}

// readFloats fills dst from element start on. v holds floats.
func (v *Value) readFloats(dst []float64, start int) {
	switch v.typ {
	case Float64:
		copy(dst, view[float64](v)[start:])
	case Float32:
		cast(dst, view[float32](v)[start:])
	case Float8E8M0:
		for i := range dst {
			dst[i] = decodeScale(uint16(v.raw[start+i]))
		}
	default:
		format, width := &minifloats[v.typ], v.typ.Bits()
		for i := range dst {
			dst[i] = format.decode(v.code(start+i, width))
		}
	}
}

// writeFloats rounds src into v from element start on. v holds floats or bools.
func (v *Value) writeFloats(src []float64, start int, o ConvertOptions) {
	switch v.typ {
	case Bool:
		setNonZero(view[bool](v)[start:], src)
	case Float64:
		copy(view[float64](v)[start:], src)
	case Float32:
		cast(view[float32](v)[start:], src)
	case Float16, BFloat16:
		format, dst := &minifloats[v.typ], view[uint16](v)[start:]
		for i, f := range src {
			dst[i] = format.encode(f, false)
		}
	case Float8E8M0:
		for i, f := range src {
			v.raw[start+i] = byte(encodeScale(f, o))
		}
	default:
		format, width := &minifloats[v.typ], v.typ.Bits()
		for i, f := range src {
			v.setCode(start+i, width, format.encode(f, !o.NoSaturate))
		}
	}
}

// truncate drops the fractions of src and clamps to the range of t, since Go
// leaves the result of any other conversion to the processor.
func truncate(dst []int64, src []float64, t Type) {
	width, low := t.Bits(), 0.0
	if t.IsSigned() {
		width--
		low = -powerOfTwo(width)
	}
	limit := powerOfTwo(width)
	for i, f := range src {
		switch {
		case math.IsNaN(f):
			dst[i] = 0
		case f >= limit:
			dst[i] = int64(uint64(1)<<width - 1)
		case f > 0:
			dst[i] = int64(uint64(f))
		default:
			dst[i] = int64(max(f, low))
		}
	}
}

// widen turns integers into float64s that are bound for type to.
func widen(dst []float64, src []int64, from, to Type) {
	if from.Bits() < 64 {
		cast(dst, src)
		return
	}
	for i, x := range src {
		magnitude, sign := uint64(x), 1.0
		if x < 0 && from == Int64 {
			magnitude, sign = -magnitude, -1
		}
		// To round twice would be wrong at ties. Folding the bits that do not
		// fit into one that does makes the first step exact.
		const excess = 1<<11 - 1
		if to != Float64 && magnitude >= 1<<53 && magnitude&excess != 0 {
			magnitude = magnitude&^excess | (excess + 1)
		}
		dst[i] = sign * float64(magnitude)
	}
}
