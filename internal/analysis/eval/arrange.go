package eval

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// The operators of this file rearrange elements in a way that does not depend on data.

func transpose(c *call) error {
	perm, err := ops.Perm(c.node, c.rank())
	if err != nil {
		return err
	}
	return c.emit(c.transposed(c.in[0], perm...))
}

func expand(c *call) error {
	shape, err := broadcastShape(c.shape(), c.ints("shape"))
	if err != nil {
		return err
	}
	return c.emit(c.expanded(c.in[0], shape))
}

func tile(c *call) error {
	repeats := c.ints("repeats")
	if len(repeats) != c.rank() {
		return fmt.Errorf("repeats has %d values for an input of rank %d", len(repeats), c.rank())
	}
	var shape, paired, strides []int64
	for i, stride := range stridesOf(c.shape()) {
		dim := c.in[0].Shape()[i]
		shape = append(shape, repeats[i]*dim)
		paired, strides = append(paired, repeats[i], dim), append(strides, 0, stride)
	}
	return c.emit(reshaped(shape)(c.strided(c.in[0], paired, 0, strides)))
}

func slice(c *call) error {
	s, err := ops.SliceOf(c.node, c.known, c.rank())
	if errors.Is(err, ops.ErrAmbiguousSlice) {
		return declinef("%v", err)
	} else if err != nil {
		return err
	}
	shape, strides, start := c.shape(), stridesOf(c.shape()), int64(0)
	for i, r := range s.Ranges(c.shape()) {
		shape[i] = r.Len
		start += r.Start * strides[i]
		strides[i] *= r.Step
	}
	return c.emit(c.strided(c.in[0], shape, start, strides))
}

func split(c *call) error {
	axis, err := c.axis()
	if err != nil {
		return err
	}
	shape := c.shape()
	sizes, err := ops.SplitOf(c.node, c.known, shape[axis])
	if err != nil {
		return err
	}
	strides, start := stridesOf(shape), int64(0)
	for _, size := range sizes {
		if err := c.emit(c.strided(c.in[0], lists.With(shape, axis, size), start, strides)); err != nil {
			return err
		}
		start += size * strides[axis]
	}
	return nil
}

func concat(c *call) error {
	axis, err := c.axis()
	if err != nil {
		return err
	}
	return c.emit(c.joined(c.in, axis))
}

// joined concatenates tensors of one type along an axis of the first.
func (c *call) joined(parts []*tensor, axis int) (*tensor, error) {
	shape := lists.With(parts[0].Shape(), axis, 0)
	for _, part := range parts {
		if part.Rank() != len(shape) || !slices.Equal(lists.With(part.Shape(), axis, shape[axis]), shape) {
			return nil, fmt.Errorf("shapes %v and %v do not join along axis %d", parts[0].Shape(), part.Shape(), axis)
		}
		shape[axis] += part.Shape()[axis]
	}
	out, err := c.zeros(parts[0].Type(), shape)
	if err != nil {
		return nil, err
	}
	l, start := lanesAlong(shape, axis), int64(0)
	for _, part := range parts {
		move, n := moverOf(out, part), part.Shape()[axis]*l.inner
		for o := range l.outer {
			move(o*l.size*l.inner+start, o*n, 1, n)
		}
		start += n
	}
	return out, nil
}

func depthToSpace(c *call) error {
	s, b, err := blocks(c)
	if err != nil {
		return err
	}
	depth := s[1] / (b * b)
	shape := []int64{s[0], depth, s[2] * b, s[3] * b}
	if c.string("mode") == "CRD" {
		return regroup(c, []int64{s[0], depth, b, b, s[2], s[3]}, []int{0, 1, 4, 2, 5, 3}, shape)
	}
	return regroup(c, []int64{s[0], b, b, depth, s[2], s[3]}, []int{0, 3, 4, 1, 5, 2}, shape)
}

func spaceToDepth(c *call) error {
	s, b, err := blocks(c)
	if err != nil {
		return err
	}
	perm := []int{0, 3, 5, 1, 2, 4}
	if c.string("mode") == "CRD" {
		perm = []int{0, 1, 3, 5, 2, 4}
	}
	return regroup(c, []int64{s[0], s[1], s[2] / b, b, s[3] / b, b}, perm, []int64{s[0], s[1] * b * b, s[2] / b, s[3] / b})
}

func blocks(c *call) (shape []int64, size int64, err error) {
	if size = c.int("blocksize"); size < 1 || c.rank() != 4 {
		return nil, 0, errors.New("it needs an input of rank 4 and a positive blocksize")
	}
	return c.shape(), size, c.reserve(size, size)
}

// regroup reshapes input 0 to parts, transposes it, and reshapes it to shape.
func regroup(c *call, parts []int64, perm []int, shape []int64) error {
	x, err := c.in[0].Reshape(parts)
	if err != nil {
		return fmt.Errorf("blocksize does not divide shape %v", c.shape())
	}
	return c.emit(reshaped(shape)(c.transposed(x, perm...)))
}

func trilu(c *call) error {
	k, err := scalar[int64](c, 1, 0)
	if err = errors.Join(err, c.needRank(0, 2)); err != nil {
		return err
	}
	shape := c.shape()
	out, err := c.zeros(c.in[0].Type(), shape)
	if err != nil {
		return err
	}
	height, width := shape[len(shape)-2], shape[len(shape)-1]
	k = min(max(k, -height), width)
	move, upper := moverOf(out, c.in[0]), c.flag("upper")
	for r := range ops.Product(shape[:len(shape)-1]) {
		first, end := int64(0), min(r%height+k+1, width)
		if upper {
			first, end = max(r%height+k, 0), width
		}
		if first < end {
			move(r*width+first, r*width+first, 1, end-first)
		}
	}
	return c.emit(out, nil)
}
