// Package tensorvalue holds ONNX's element types and [Value], a dense tensor in
// memory.
//
// A Value keeps its elements as ONNX's raw_data does: little-endian, row-major,
// and packed where a type is narrower than a byte. [Data] views that memory as
// a Go slice without copying, so the package needs a little-endian processor.
// Types that Go lacks, such as float16 and int4, are read and made through
// [Value.Convert], [Value.Float64s] and [Value.Int64s].
package tensorvalue

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"unsafe"
)

// maxBytes keeps a request below the size at which make panics.
const maxBytes = min(math.MaxInt/2, 1<<40)

// A Value is a dense tensor. It refers to no file, model or caller's buffer.
// Any number of goroutines may read it at once.
type Value struct {
	typ     Type
	shape   []int64
	count   int
	raw     []byte   // aligned for any element type
	strings []string // instead of raw, for String
}

// Element lists the Go types that are also element types.
type Element interface {
	float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		bool | string | complex64 | complex128
}

// TypeOf returns the element type that corresponds to T.
func TypeOf[T Element]() Type {
	switch any((*T)(nil)).(type) {
	case *float32:
		return Float32
	case *float64:
		return Float64
	case *int8:
		return Int8
	case *int16:
		return Int16
	case *int32:
		return Int32
	case *int64:
		return Int64
	case *uint8:
		return Uint8
	case *uint16:
		return Uint16
	case *uint32:
		return Uint32
	case *uint64:
		return Uint64
	case *bool:
		return Bool
	case *complex64:
		return Complex64
	case *complex128:
		return Complex128
	}
	return String
}

// Zeros returns a tensor whose bits are all zero, or whose strings are all
// empty. Fill it through [Data] or [Value.Bytes].
func Zeros(t Type, shape []int64) (*Value, error) {
	if !t.Valid() {
		return nil, fmt.Errorf("%w: %v", ErrType, t)
	}
	n, err := Count(shape)
	if err != nil {
		return nil, err
	}
	const widestElement = 16
	if n > maxBytes/widestElement {
		return nil, fmt.Errorf("%w: shape %v is too large to hold in memory", ErrSize, shape)
	}
	return allocate(t, slices.Clone(shape), int(n)), nil
}

// allocate is Zeros for arguments known to be sound. It keeps shape.
func allocate(t Type, shape []int64, count int) *Value {
	v := &Value{typ: t, shape: shape, count: count}
	if t == String {
		v.strings = make([]string, count)
		return v
	}
	size := int((int64(count)*int64(t.Bits()) + 7) / 8)
	words := make([]uint64, (size+7)/8)
	v.raw = unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), size)
	return v
}

// New returns a tensor of the given shape that holds a copy of data.
func New[T Element](shape []int64, data []T) (*Value, error) {
	if err := checkCount(shape, len(data)); err != nil {
		return nil, err
	}
	return copyOf(slices.Clone(shape), data), nil
}

// Scalar returns a tensor of rank 0.
func Scalar[T Element](element T) *Value { return copyOf(nil, []T{element}) }

// Vector returns a tensor of rank 1 that holds a copy of the elements.
func Vector[T Element](elements ...T) *Value {
	return copyOf([]int64{int64(len(elements))}, elements)
}

func copyOf[T Element](shape []int64, data []T) *Value {
	v := allocate(TypeOf[T](), shape, len(data))
	copy(view[T](v), data)
	return v
}

func checkCount(shape []int64, have int) error {
	want, err := Count(shape)
	if err == nil && want != int64(have) {
		return fmt.Errorf("%w: have %d elements, shape %v needs %d", ErrSize, have, shape, want)
	}
	return err
}

// FromBytes returns a tensor that holds a copy of raw, which is in the layout of
// raw_data. Bool bytes become 0 or 1, and spare bits in the last byte become 0.
func FromBytes(t Type, shape []int64, raw []byte) (*Value, error) {
	want, err := ByteSize(t, shape)
	if err != nil {
		return nil, err
	}
	if int64(len(raw)) != want {
		return nil, fmt.Errorf("%w: have %d bytes, %v of shape %v needs %d", ErrSize, len(raw), t, shape, want)
	}
	v, err := Zeros(t, shape)
	if err == nil {
		copy(v.raw, raw)
		v.normalize()
	}
	return v, err
}

// Read is like [FromBytes], but reads exactly [ByteSize] bytes straight into
// the tensor. It allocates them first, so check an untrusted shape against the
// length of the source.
func Read(t Type, shape []int64, r io.Reader) (*Value, error) {
	if _, err := ByteSize(t, shape); err != nil {
		return nil, err
	}
	v, err := Zeros(t, shape)
	if err != nil {
		return nil, err
	}
	n, err := io.ReadFull(r, v.raw)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("%w: have %d bytes, %v of shape %v needs %d", ErrSize, n, t, shape, len(v.raw))
	}
	if err != nil {
		return nil, err
	}
	v.normalize()
	return v, nil
}

// normalize gives equal tensors equal bytes.
func (v *Value) normalize() {
	if v.typ == Bool {
		for i, b := range v.raw {
			v.raw[i] = min(b, 1)
		}
	}
	if used := v.count % 8 * v.typ.Bits() % 8; used != 0 {
		v.raw[len(v.raw)-1] &= 1<<used - 1
	}
}

// Data returns v's elements in row-major order. The slice is v's own memory:
// writing to it changes v. The error is [ErrType] unless T is v's element type.
func Data[T Element](v *Value) ([]T, error) {
	if want := TypeOf[T](); v.typ != want {
		return nil, fmt.Errorf("%w: the tensor holds %v, not %v; convert it first", ErrType, v.typ, want)
	}
	return view[T](v), nil
}

// view returns v's memory as elements of T, which must be as wide as v's own.
func view[T Element](v *Value) []T {
	if v.count == 0 {
		return []T{}
	}
	if v.typ == String {
		return any(v.strings).([]T)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(v.raw))), v.count)
}

// Type returns the element type.
func (v *Value) Type() Type { return v.typ }

// Shape returns the dims, none for a scalar. The caller must not change them.
func (v *Value) Shape() []int64 { return slices.Clip(v.shape) }

// Rank returns the number of dims.
func (v *Value) Rank() int { return len(v.shape) }

// Len returns the number of elements.
func (v *Value) Len() int { return v.count }

// Bytes returns v's own memory, in the layout of raw_data, or nil for strings.
func (v *Value) Bytes() []byte { return v.raw }

// Clone returns a copy that shares no elements with v.
func (v *Value) Clone() *Value {
	c := allocate(v.typ, slices.Clone(v.shape), v.count)
	copy(c.raw, v.raw)
	copy(c.strings, v.strings)
	return c
}

// Reshape returns a tensor that shares v's elements under another shape, which
// must have as many. Clone the result before changing only one of the two.
func (v *Value) Reshape(shape []int64) (*Value, error) {
	if err := checkCount(shape, v.count); err != nil {
		return nil, err
	}
	r := *v
	r.shape = slices.Clone(shape)
	return &r, nil
}

// Equal reports whether v and w have the same type, shape and bits. So a NaN
// equals itself, and 0 differs from -0. A nil Value equals only nil.
func (v *Value) Equal(w *Value) bool {
	if v == nil || w == nil {
		return v == w
	}
	return v.typ == w.typ && slices.Equal(v.shape, w.shape) &&
		bytes.Equal(v.raw, w.raw) && slices.Equal(v.strings, w.strings)
}
