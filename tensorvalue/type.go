package tensorvalue

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

var (
	// ErrType reports an element type that is missing, unknown, or wrong for the operation.
	ErrType = errors.New("invalid element type")
	// ErrSize reports an impossible shape, or data that disagrees with its shape.
	ErrSize = errors.New("invalid tensor size")
)

// A Type is the type of a tensor's elements. Its values are ONNX's codes.
type Type int32

// The element types of ONNX, through IR version 14.
const (
	Undefined Type = iota
	Float32
	Uint8
	Int8
	Uint16
	Int16
	Int32
	Int64
	String
	Bool
	Float16
	Float64
	Uint32
	Uint64
	Complex64
	Complex128
	BFloat16
	Float8E4M3FN
	Float8E4M3FNUZ
	Float8E5M2
	Float8E5M2FNUZ
	Uint4
	Int4
	Float4E2M1
	Float8E8M0
	Uint2
	Int2
	Float6E2M3
	Float6E3M2
)

type class uint8

const (
	classNone class = iota
	classFloat
	classSigned
	classUnsigned
	classBool
	classComplex
	classString
)

type typeInfo struct {
	name  string
	bits  uint8
	class class
}

var typeInfos = [...]typeInfo{
	Undefined:      {"undefined", 0, classNone},
	Float32:        {"float32", 32, classFloat},
	Uint8:          {"uint8", 8, classUnsigned},
	Int8:           {"int8", 8, classSigned},
	Uint16:         {"uint16", 16, classUnsigned},
	Int16:          {"int16", 16, classSigned},
	Int32:          {"int32", 32, classSigned},
	Int64:          {"int64", 64, classSigned},
	String:         {"string", 0, classString},
	Bool:           {"bool", 8, classBool},
	Float16:        {"float16", 16, classFloat},
	Float64:        {"float64", 64, classFloat},
	Uint32:         {"uint32", 32, classUnsigned},
	Uint64:         {"uint64", 64, classUnsigned},
	Complex64:      {"complex64", 64, classComplex},
	Complex128:     {"complex128", 128, classComplex},
	BFloat16:       {"bfloat16", 16, classFloat},
	Float8E4M3FN:   {"float8e4m3fn", 8, classFloat},
	Float8E4M3FNUZ: {"float8e4m3fnuz", 8, classFloat},
	Float8E5M2:     {"float8e5m2", 8, classFloat},
	Float8E5M2FNUZ: {"float8e5m2fnuz", 8, classFloat},
	Uint4:          {"uint4", 4, classUnsigned},
	Int4:           {"int4", 4, classSigned},
	Float4E2M1:     {"float4e2m1", 4, classFloat},
	Float8E8M0:     {"float8e8m0", 8, classFloat},
	Uint2:          {"uint2", 2, classUnsigned},
	Int2:           {"int2", 2, classSigned},
	Float6E2M3:     {"float6e2m3", 6, classFloat},
	Float6E3M2:     {"float6e3m2", 6, classFloat},
}

// Valid reports whether t is one of ONNX's element types. Undefined is not.
func (t Type) Valid() bool { return t > Undefined && int(t) < len(typeInfos) }

func (t Type) class() class {
	if !t.Valid() {
		return classNone
	}
	return typeInfos[t].class
}

// String returns a name such as "float32", or "type99" for an unknown code.
func (t Type) String() string {
	if t != Undefined && !t.Valid() {
		return fmt.Sprintf("type%d", int32(t))
	}
	return typeInfos[t].name
}

// Bits returns the stored width of one element, or 0 for String and invalid types.
func (t Type) Bits() int {
	if !t.Valid() {
		return 0
	}
	return int(typeInfos[t].bits)
}

// IsFloat reports whether t is a real floating-point type of any width.
func (t Type) IsFloat() bool { return t.class() == classFloat }

// IsInteger reports whether t is an integer type of any width. Bool is not.
func (t Type) IsInteger() bool { return t.class() == classSigned || t.class() == classUnsigned }

// IsSigned reports whether t is a signed integer type.
func (t Type) IsSigned() bool { return t.class() == classSigned }

// IsComplex reports whether t is Complex64 or Complex128.
func (t Type) IsComplex() bool { return t.class() == classComplex }

// ParseType is the inverse of [Type.String]. It ignores case, and also accepts
// ONNX's own names "float" and "double".
func ParseType(name string) (Type, error) {
	lower := strings.ToLower(name)
	switch lower {
	case "float":
		return Float32, nil
	case "double":
		return Float64, nil
	}
	for t := Float32; t.Valid(); t++ {
		if typeInfos[t].name == lower {
			return t, nil
		}
	}
	return Undefined, fmt.Errorf("%w %q: use a name such as float32, float16, int64 or uint8", ErrType, name)
}

// Count returns the number of elements in a tensor of the given shape, which is
// 1 for a scalar. Negative dims and products that overflow give [ErrSize].
func Count(shape []int64) (int64, error) {
	if slices.ContainsFunc(shape, func(d int64) bool { return d < 0 }) {
		return 0, fmt.Errorf("%w: shape %v has a negative dimension", ErrSize, shape)
	}
	if slices.Contains(shape, 0) {
		return 0, nil
	}
	n := int64(1)
	for _, d := range shape {
		if n > math.MaxInt64/d {
			return 0, fmt.Errorf("%w: shape %v has too many elements to count", ErrSize, shape)
		}
		n *= d
	}
	return n, nil
}

// ByteSize returns the length of a tensor's raw data, with types narrower than
// a byte packed. Strings have no raw form and give [ErrType].
func ByteSize(t Type, shape []int64) (int64, error) {
	bits := int64(t.Bits())
	if bits == 0 {
		return 0, fmt.Errorf("%w: %v has no raw form", ErrType, t)
	}
	n, err := Count(shape)
	if err != nil {
		return 0, err
	}
	if n/8 >= math.MaxInt64/bits {
		return 0, fmt.Errorf("%w: %v of shape %v has too many bytes to count", ErrSize, t, shape)
	}
	return n/8*bits + (n%8*bits+7)/8, nil
}
