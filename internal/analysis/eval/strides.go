package eval

import (
	"fmt"
	"iter"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// This file does the arithmetic of shapes and offsets. Every shape that gets
// here has passed call.reserve, so no product overflows.

func length[T any](list []T) int64 { return int64(len(list)) }

func ones(count int) []int64 { return slices.Repeat([]int64{1}, count) }

func stridesOf(shape []int64) []int64 {
	strides, stride := make([]int64, len(shape)), int64(1)
	for i, dim := range slices.Backward(shape) {
		strides[i] = stride
		stride *= dim
	}
	return strides
}

// broadcastShape returns the shape that NumPy's rules give to a and b together.
func broadcastShape(a, b []int64) ([]int64, error) {
	long, short := a, b
	if len(a) < len(b) {
		long, short = b, a
	}
	shape := slices.Clone(long)
	tail := shape[len(long)-len(short):]
	for i, dim := range short {
		if tail[i] == 1 {
			tail[i] = dim
		} else if dim != 1 && dim != tail[i] {
			return nil, fmt.Errorf("shapes %v and %v do not broadcast", a, b)
		}
	}
	return shape, nil
}

// needBroadcastTo checks that shape broadcasts to target without growing it.
func needBroadcastTo(shape, target []int64) error {
	if joint, err := broadcastShape(shape, target); err != nil || !slices.Equal(joint, target) {
		return fmt.Errorf("shape %v does not broadcast to %v", shape, target)
	}
	return nil
}

// broadcastStrides returns the strides that read a tensor as if broadcast to the given rank.
func broadcastStrides(shape []int64, rank int) []int64 {
	strides := stridesOf(shape)
	for i, dim := range shape {
		if dim == 1 {
			strides[i] = 0
		}
	}
	return append(make([]int64, rank-len(shape), rank), strides...)
}

// offsets has one entry for each of the tensors that rows walks together.
type offsets [3]int64

// A row is n successive elements of a walk, from element at on. In tensor k
// they start at from[k] and lie step[k] apart.
type row struct {
	at, n      int64
	from, step offsets
}

// rows walks shape in row-major order, and with it up to three tensors of the
// given strides. Rows are as long as those strides allow.
func rows(shape []int64, strides ...[]int64) iter.Seq[row] {
	return func(yield func(row) bool) {
		dims, steps := coalesce(shape, strides)
		last := len(dims) - 1
		index := make([]int64, last)
		r := row{n: dims[last], step: steps[last]}
		for count := ops.Product(dims); r.at < count && yield(r); r.at += r.n {
			for axis := last - 1; axis >= 0; axis-- {
				move := int64(1)
				if index[axis]+1 == dims[axis] {
					move = -index[axis]
				}
				index[axis] += move
				for k := range r.from {
					r.from[k] += move * steps[axis][k]
				}
				if move == 1 {
					break
				}
			}
		}
	}
}

// coalesce merges neighbouring dims that every tensor walks as one. At least one dim remains.
func coalesce(shape []int64, strides [][]int64) (dims []int64, steps []offsets) {
	dims, steps = []int64{1}, []offsets{{}}
	for axis, dim := range shape {
		var step, span offsets
		for k := range strides {
			step[k], span[k] = strides[k][axis], strides[k][axis]*dim
		}
		switch last := len(dims) - 1; {
		case dim == 1:
		case dims[last] == 1 || steps[last] == span:
			dims[last], steps[last] = dims[last]*dim, step
		default:
			dims, steps = append(dims, dim), append(steps, step)
		}
	}
	return dims, steps
}

// lanes views a tensor as three dims. A lane runs along the middle one.
type lanes struct{ outer, size, inner int64 }

// lanesOf makes one lane of the dims from first up to but not including end.
func lanesOf(shape []int64, first, end int) lanes {
	return lanes{ops.Product(shape[:first]), ops.Product(shape[first:end]), ops.Product(shape[end:])}
}

func lanesAlong(shape []int64, axis int) lanes { return lanesOf(shape, axis, axis+1) }

// mapLanes has f compute each lane of dst from the same lane of src. L
// describes src; the lanes of dst may have another length.
func mapLanes[R, T any](dst []R, src []T, l lanes, f func(out []R, in []T)) {
	if len(dst) == 0 {
		return
	}
	size := length(dst) / (l.outer * l.inner)
	if l.inner == 1 {
		for o := range l.outer {
			f(dst[o*size:][:size], src[o*l.size:][:l.size])
		}
		return
	}
	out, in := make([]R, size), make([]T, l.size)
	for o := range l.outer {
		for i := range l.inner {
			for k := range l.size {
				in[k] = src[(o*l.size+k)*l.inner+i]
			}
			f(out, in)
			for k := range size {
				dst[(o*size+k)*l.inner+i] = out[k]
			}
		}
	}
}
