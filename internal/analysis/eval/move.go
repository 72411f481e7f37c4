package eval

import (
	"slices"
	"unsafe"

	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// This file moves elements without looking at them, so that one kernel serves
// every type of a byte or more.

// A mover copies n elements, step apart from offset from on, to successive places from offset to on.
type mover func(to, from, step, n int64)

// moverOf returns a mover between two tensors of one type.
func moverOf(dst, src *tensor) mover {
	switch dst.Type().Bits() {
	case 8:
		return sliceMover(dst.Bytes(), src.Bytes())
	case 16:
		return sliceMover(words[uint16](dst), words[uint16](src))
	case 32:
		return sliceMover(words[uint32](dst), words[uint32](src))
	case 64:
		return sliceMover(words[uint64](dst), words[uint64](src))
	case 128:
		return sliceMover(words[[2]uint64](dst), words[[2]uint64](src))
	}
	return sliceMover(values[string](dst), values[string](src))
}

// words views the elements of v as a type of the same width.
func words[T any](v *tensor) []T {
	if v.Len() == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(v.Bytes()))), v.Len())
}

func sliceMover[T any](dst, src []T) mover {
	return func(to, from, step, n int64) {
		out := dst[to:][:n]
		if step == 1 && n > 1 {
			copy(out, src[from:])
			return
		}
		for i := range out {
			out[i] = src[from]
			from += step
		}
	}
}

// unpack returns v in a type that a mover can handle and that holds it exactly. Nil gives nil.
func unpack(v *tensor) *tensor {
	if v == nil || v.Type().Bits() == 0 || v.Type().Bits() >= 8 {
		return v
	}
	wide := tensorvalue.Int8
	if v.Type().IsFloat() {
		wide = tensorvalue.Float8E4M3FN
	}
	v, _ = v.Convert(wide) // any number converts
	return v
}

// unpacked wraps a kernel that moves elements. Its outputs are packed again as it emits them.
func unpacked(k kernel) kernel {
	return func(c *call) error {
		c.in = slices.Clone(c.in)
		for i, v := range c.in {
			c.in[i] = unpack(v)
		}
		return k(c)
	}
}

// filled returns a tensor of type t that holds the first element of fill everywhere, or zeros if fill is nil.
func (c *call) filled(t tensorvalue.Type, shape []int64, fill *tensor) (*tensor, error) {
	out, err := c.zeros(t, shape)
	if err == nil && fill != nil {
		moverOf(out, fill)(0, 0, 0, int64(out.Len()))
	}
	return out, err
}

// strided returns the tensor that is read from x with these strides, from offset start on.
func (c *call) strided(x *tensor, shape []int64, start int64, strides []int64) (*tensor, error) {
	out, err := c.zeros(x.Type(), shape)
	if err != nil || out.Len() == 0 {
		return out, err
	}
	move := moverOf(out, x)
	dims, steps := coalesce(shape, [][]int64{strides})
	width := dims[len(dims)-1]
	strip := width
	if steps[len(dims)-1][0] > 1 {
		// Successive rows then read neighbouring elements. Narrow strips keep those in the cache.
		strip = 64
	}
	for left := int64(0); left < width; left += strip {
		for r := range rows(shape, strides) {
			move(r.at+left, start+r.from[0]+left*r.step[0], r.step[0], min(strip, width-left))
		}
	}
	return out, nil
}

// transposed returns x with its dims in the order of perm.
func (c *call) transposed(x *tensor, perm ...int) (*tensor, error) {
	if slices.IsSorted(perm) {
		return x, nil
	}
	return c.strided(x, lists.Pick(x.Shape(), perm), 0, lists.Pick(stridesOf(x.Shape()), perm))
}

// expanded returns x broadcast to shape, which must allow that.
func (c *call) expanded(x *tensor, shape []int64) (*tensor, error) {
	return c.strided(x, shape, 0, broadcastStrides(x.Shape(), len(shape)))
}

// take selects slices of x along an axis. Indices are in range, or negative for a slice of fill (see filled).
func (c *call) take(x *tensor, axis int, indices []int64, fill *tensor) (*tensor, error) {
	out, err := c.filled(x.Type(), lists.With(x.Shape(), axis, length(indices)), fill)
	if err != nil {
		return nil, err
	}
	l, move, to := lanesAlong(x.Shape(), axis), moverOf(out, x), int64(0)
	for o := range l.outer {
		for _, index := range indices {
			if index >= 0 {
				move(to, (o*l.size+index)*l.inner, 1, l.inner)
			}
			to += l.inner
		}
	}
	return out, nil
}

// reshaped returns a function that reshapes the result of another call, or passes its error on.
func reshaped(shape []int64) func(*tensor, error) (*tensor, error) {
	return func(v *tensor, err error) (*tensor, error) {
		if err != nil {
			return nil, err
		}
		return v.Reshape(shape)
	}
}
