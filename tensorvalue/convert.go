package tensorvalue

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Rounding says how a number becomes a power of two.
type Rounding uint8

// The values of Cast's round_mode attribute.
const (
	RoundUp      Rounding = iota // away from zero
	RoundDown                    // toward zero
	RoundNearest                 // ties go up
)

// ConvertOptions mirror the attributes of ONNX's Cast. The zero value holds its defaults.
type ConvertOptions struct {
	// NoSaturate makes a number too large for an 8-bit float infinite, or NaN
	// where the type has no infinity, instead of the largest finite value.
	NoSaturate bool
	// Scale is the rounding to Float8E8M0.
	Scale Rounding
}

// Convert returns a copy of v with element type t, as ONNX's Cast does.
//
//   - To a float it rounds once, to nearest with ties to even. Overflow gives an
//     infinity at 16 bits and more, and the largest finite value below that.
//   - From a float to an integer it drops the fraction. Where Cast is undefined
//     it clamps to the type's range, and NaN becomes 0.
//   - Between integers it keeps the low bits. To Bool, all but zero is true.
//   - Strings are parsed and printed as decimal numbers.
//   - A complex number converts only to another complex type or to a string.
func (v *Value) Convert(t Type) (*Value, error) { return v.ConvertWith(t, ConvertOptions{}) }

// ConvertWith is [Value.Convert] with options.
func (v *Value) ConvertWith(t Type, o ConvertOptions) (*Value, error) {
	switch {
	case !t.Valid() || !v.typ.Valid() || v.typ.IsComplex() && !t.IsComplex() && t != String:
		return nil, fmt.Errorf("%w: cannot convert %v to %v", ErrType, v.typ, t)
	case t == v.typ:
		return v.Clone(), nil
	}
	out := allocate(t, slices.Clone(v.shape), v.count)
	var err error
	switch {
	case t == String:
		for i := range out.strings {
			out.strings[i] = v.Text(i)
		}
	case t.IsComplex():
		err = out.fillComplex(v)
	case v.typ == String:
		err = out.parse(v.strings, o)
	case v.typ == Float32 && (t == Float16 || t == BFloat16):
		minifloats[t].narrow(out.raw, v.raw)
	default:
		out.fill(v, o)
	}
	if err != nil {
		return nil, err
	}
	return out, nil
}

// fill converts between real types, a cache-sized run at a time.
func (v *Value) fill(src *Value, o ConvertOptions) {
	const run = 1024
	ints, floats := make([]int64, min(run, v.count)), make([]float64, min(run, v.count))
	for start := 0; start < v.count; start += run {
		n := min(run, v.count-start)
		ints, floats = ints[:n], floats[:n]
		switch {
		case src.typ.IsFloat() && v.typ.IsInteger():
			src.readFloats(floats, start)
			truncate(ints, floats, v.typ)
			v.writeInts(ints, start)
		case src.typ.IsFloat():
			src.readFloats(floats, start)
			v.writeFloats(floats, start, o)
		case v.typ.IsFloat():
			src.readInts(ints, start)
			widen(floats, ints, src.typ, v.typ)
			v.writeFloats(floats, start, o)
		default:
			src.readInts(ints, start)
			v.writeInts(ints, start)
		}
	}
}

// parts returns a view of a complex tensor as a vector of real and imaginary parts.
func (v *Value) parts() *Value {
	t := Float32
	if v.typ == Complex128 {
		t = Float64
	}
	return &Value{typ: t, shape: []int64{2 * int64(v.count)}, count: 2 * v.count, raw: v.raw}
}

func (v *Value) fillComplex(src *Value) error {
	parts := v.parts()
	if src.typ.IsComplex() {
		parts.fill(src.parts(), ConvertOptions{})
		return nil
	}
	reals, err := src.Convert(parts.typ)
	if err != nil {
		return err
	}
	size := parts.typ.Bits() / 8
	for i := range v.count {
		copy(v.raw[2*i*size:], reals.raw[i*size:][:size])
	}
	return nil
}

func (v *Value) parse(texts []string, o ConvertOptions) error {
	for i, text := range texts {
		text = strings.TrimSpace(text)
		if n, ok := parseInteger(text); ok && !v.typ.IsFloat() {
			v.writeInts([]int64{n}, i)
			continue
		}
		width := 64
		if v.typ == Float32 {
			width = 32
		}
		f, err := strconv.ParseFloat(text, width)
		if err != nil && f == 0 { // overflow gives an infinity, as elsewhere
			return fmt.Errorf("%w: element %d, %q, is not a number", ErrType, i, text)
		}
		if v.typ.IsInteger() {
			var n [1]int64
			truncate(n[:], []float64{f}, v.typ)
			v.writeInts(n[:], i)
		} else {
			v.writeFloats([]float64{f}, i, o)
		}
	}
	return nil
}

// parseInteger reads a bool, an int64, or the bits of a uint64.
func parseInteger(text string) (int64, bool) {
	switch text {
	case "false":
		return 0, true
	case "true":
		return 1, true
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return int64(n), true
	}
	return 0, false
}

// Float64s returns a copy of the elements of a float, integer or Bool tensor.
// Only integers beyond 2^53 are rounded.
func (v *Value) Float64s() ([]float64, error) {
	if !v.typ.IsFloat() && !v.typ.IsInteger() && v.typ != Bool {
		return nil, fmt.Errorf("%w: the tensor holds %v, not real numbers", ErrType, v.typ)
	}
	out := allocate(Float64, nil, v.count)
	out.fill(v, ConvertOptions{})
	return view[float64](out), nil
}

// Int64s returns an exact copy of the elements of an integer or Bool tensor.
// Other types, and a Uint64 element that does not fit, give [ErrType].
func (v *Value) Int64s() ([]int64, error) {
	if !v.typ.IsInteger() && v.typ != Bool {
		return nil, fmt.Errorf("%w: the tensor holds %v, not integers", ErrType, v.typ)
	}
	out := make([]int64, v.count)
	v.readInts(out, 0)
	if v.typ == Uint64 {
		if i := slices.IndexFunc(out, func(x int64) bool { return x < 0 }); i >= 0 {
			return nil, fmt.Errorf("%w: element %d, %d, does not fit int64", ErrType, i, uint64(out[i]))
		}
	}
	return out, nil
}
