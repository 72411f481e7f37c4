package eval

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The operators of this file select elements by the values of another input.

// inRange counts a possibly negative index from the front.
func inRange(index, size int64) (int64, error) {
	if index < -size || index >= size {
		return 0, fmt.Errorf("index %d is out of range for a dim of size %d", index, size)
	}
	if index < 0 {
		index += size
	}
	return index, nil
}

func gather(c *call) error {
	axis, err := c.axis()
	if err != nil {
		return err
	}
	shape, indices := c.shape(), c.ints("indices")
	if c.elem == tensorvalue.String && ops.Product(shape[axis+1:]) > 1 {
		return declinef("ONNX Runtime copies only the first string of each slice")
	}
	for i, index := range indices {
		if indices[i], err = inRange(index, shape[axis]); err != nil {
			return err
		}
	}
	shape = slices.Replace(shape, axis, axis+1, c.in[1].Shape()...)
	return c.emit(reshaped(shape)(c.take(c.in[0], axis, indices, nil)))
}

// A selection names slices of input 0, each of size elements, by their offsets.
type selection struct {
	offsets []int64
	size    int64
	shape   []int64 // of the slices together
}

// selectElements decodes the indices of GatherElements and ScatterElements.
func selectElements(c *call) (selection, error) {
	axis, err := c.axis()
	if err != nil {
		return selection{}, err
	}
	shape := c.shape()
	s := selection{offsets: c.ints("indices"), size: 1, shape: c.in[1].Shape()}
	if len(s.shape) != len(shape) {
		return s, fmt.Errorf("indices have rank %d, but data has %d", len(s.shape), len(shape))
	}
	for i, dim := range s.shape {
		if i != axis && dim > shape[i] {
			return s, fmt.Errorf("indices of shape %v reach beyond data of shape %v", s.shape, shape)
		}
	}
	strides := stridesOf(shape)
	for r := range rows(s.shape, lists.With(strides, axis, 0)) {
		for i := range r.n {
			index, err := inRange(s.offsets[r.at+i], shape[axis])
			if err != nil {
				return s, err
			}
			s.offsets[r.at+i] = r.from[0] + i*r.step[0] + index*strides[axis]
		}
	}
	return s, nil
}

// selectSlices decodes the indices of GatherND and ScatterND.
func selectSlices(c *call) (selection, error) {
	shape, tuples, batch := c.shape(), c.in[1].Shape(), c.int("batch_dims")
	last := length(tuples) - 1
	if batch < 0 || batch > last || tuples[last] < 1 || batch+tuples[last] > length(shape) ||
		!slices.Equal(shape[:batch], tuples[:batch]) {
		return selection{}, fmt.Errorf("indices of shape %v do not suit data of shape %v", tuples, shape)
	}
	end := batch + tuples[last]
	s := selection{size: ops.Product(shape[end:]), shape: slices.Concat(tuples[:last], shape[end:])}
	perBatch := ops.Product(tuples[batch:last])
	for tuple := range slices.Chunk(values[int64](c.in[1]), int(tuples[last])) {
		offset := length(s.offsets) / perBatch
		for i, dim := range shape[batch:end] {
			index, err := inRange(tuple[i], dim)
			if err != nil {
				return s, err
			}
			offset = offset*dim + index
		}
		s.offsets = append(s.offsets, offset*s.size)
	}
	return s, nil
}

func gatherBy(decode func(*call) (selection, error)) kernel {
	return func(c *call) error {
		s, err := decode(c)
		if err != nil {
			return err
		}
		out, err := c.zeros(c.in[0].Type(), s.shape)
		if err != nil {
			return err
		}
		move := moverOf(out, c.in[0])
		for i, from := range s.offsets {
			move(int64(i)*s.size, from, 1, s.size)
		}
		return c.emit(out, nil)
	}
}

func scatterBy(decode func(*call) (selection, error)) kernel {
	return func(c *call) error {
		s, err := decode(c)
		if err != nil {
			return err
		}
		if err := c.needShape(2, s.shape...); err != nil {
			return err
		}
		if how := c.string("reduction"); how != "" && how != "none" {
			return byComputeType(c, accumulate[float32](s), accumulate[float64](s),
				accumulate[int32](s), accumulate[int64](s), accumulate[uint64](s))
		}
		out := c.in[0].Clone()
		move := moverOf(out, c.in[2])
		for i, to := range s.offsets {
			move(to, int64(i)*s.size, 1, s.size)
		}
		return c.emit(out, nil)
	}
}

// accumulate is a scatter with a reduction.
func accumulate[T number](s selection) kernel {
	return func(c *call) error {
		var f func(a, b T) T
		switch how := c.string("reduction"); how {
		case "add":
			f = plus[T]
		case "mul":
			f = times[T]
		case "max":
			f = larger[T]
		case "min":
			f = smaller[T]
		default:
			return fmt.Errorf("reduction %q is unknown", how)
		}
		y, err := result[T](c, c.shape())
		if err != nil {
			return err
		}
		copy(y, values[T](c.in[0]))
		for i, update := range values[T](c.in[2]) {
			at := s.offsets[int64(i)/s.size] + int64(i)%s.size
			if y[at] = f(y[at], update); isNaN(y[at]) {
				c.undefined = "a reduction that meets NaN"
			}
		}
		return nil
	}
}

func tensorScatter(c *call) error {
	axis, err := c.axis()
	if err != nil || axis == 0 || c.in[1].Rank() != c.rank() {
		return fmt.Errorf("axis %d does not suit shapes %v and %v", c.int("axis"), c.shape(), c.in[1].Shape())
	}
	shape, count := c.shape(), c.in[1].Shape()[axis]
	if err := errors.Join(c.needShape(1, lists.With(shape, axis, count)...), c.needShape(2, shape[0])); err != nil {
		return err
	}
	starts := make([]int64, shape[0])
	copy(starts, values[int64](c.input(2)))
	out, l, circular := c.in[0].Clone(), lanesAlong(shape, axis), c.string("mode") == "circular"
	move := moverOf(out, c.in[1])
	for o := range l.outer {
		start := starts[o/(l.outer/shape[0])]
		if start < 0 || count > l.size || !circular && start > l.size-count {
			return fmt.Errorf("%d updates at %d do not fit a cache of length %d", count, start, l.size)
		}
		for k := range count {
			move((o*l.size+(start%l.size+k)%l.size)*l.inner, (o*count+k)*l.inner, 1, l.inner)
		}
	}
	return c.emit(out, nil)
}

func where(c *call) error {
	shape, err := broadcastShape(c.shape(), c.in[1].Shape())
	if err != nil {
		return err
	}
	if shape, err = broadcastShape(shape, c.in[2].Shape()); err != nil {
		return err
	}
	out, err := c.expanded(c.in[2], shape)
	if err != nil {
		return err
	}
	chosen, move := values[bool](c.in[0]), moverOf(out, c.in[1])
	for r := range rows(shape, broadcastStrides(c.shape(), len(shape)), broadcastStrides(c.in[1].Shape(), len(shape))) {
		for i := range r.n {
			if chosen[r.from[0]+i*r.step[0]] {
				move(r.at+i, r.from[1]+i*r.step[1], 1, 1)
			}
		}
	}
	return c.emitExact(out, nil)
}

// optionalAxis returns input 0 and the node's axis, or without one the input flattened and 0.
func optionalAxis(c *call) (*tensor, int, error) {
	if !ops.Has(c.node, "axis") {
		flat, err := c.in[0].Reshape([]int64{int64(c.in[0].Len())})
		return flat, 0, err
	}
	axis, err := c.axis()
	return c.in[0], axis, err
}

// trueAt returns the offsets of the elements that are not zero.
func trueAt(v *tensor) []int64 {
	var found []int64
	for i, set := range values[bool](v) {
		if set {
			found = append(found, int64(i))
		}
	}
	return found
}

func compress(c *call) error {
	x, axis, err := optionalAxis(c)
	if err != nil {
		return err
	}
	beyond := func(index int64) bool { return index >= x.Shape()[axis] }
	return c.emit(c.take(x, axis, slices.DeleteFunc(trueAt(c.in[1]), beyond), nil))
}

func nonZero(c *call) error {
	if c.rank() == 0 || c.elem == tensorvalue.String || c.elem.IsComplex() {
		return declinef("runtimes disagree on scalars, strings and complex numbers")
	}
	shape, found := c.shape(), trueAt(c.in[0])
	y, err := resultAs[int64](c, tensorvalue.Int64, []int64{length(shape), length(found)})
	if err != nil {
		return err
	}
	for axis, stride := range stridesOf(shape) {
		for i, offset := range found {
			y[axis*len(found)+i] = offset / stride % shape[axis]
		}
	}
	return nil
}

func oneHot(c *call) error {
	depth, err := scalar(c, 1, 0.0)
	axis, ok := ops.Axis(c.int("axis"), c.rank()+1)
	if err != nil || !ok || !(depth >= 1 && depth < math.MaxInt32) || c.in[2].Len() != 2 {
		return errors.New("it needs an axis in range, a positive depth and two values")
	}
	shape := slices.Insert(c.shape(), axis, int64(depth))
	out, err := c.filled(c.in[2].Type(), shape, c.in[2])
	if err != nil {
		return err
	}
	l, move := lanesAlong(shape, axis), moverOf(out, c.in[2])
	for i, written := range values[float64](c.in[0]) {
		if written != math.Trunc(written) {
			return declinef("runtimes disagree on an index that is not whole")
		}
		if size := float64(l.size); written >= -size && written < size {
			index := (int64(written) + l.size) % l.size
			move((int64(i)/l.inner*l.size+index)*l.inner+int64(i)%l.inner, 1, 1, 1)
		}
	}
	return c.emitExact(out, nil)
}

func reverseSequence(c *call) error {
	batch, time := c.int("batch_axis"), c.int("time_axis")
	if c.rank() < 2 || min(batch, time) != 0 || max(batch, time) != 1 {
		return errors.New("batch_axis and time_axis must be the first two dims")
	}
	shape := c.shape()
	if err := c.needShape(1, shape[batch]); err != nil {
		return err
	}
	out, strides := c.in[0].Clone(), stridesOf(shape)
	move := moverOf(out, c.in[0])
	for b, steps := range values[int64](c.in[1]) {
		if steps < 0 || steps > shape[time] {
			return fmt.Errorf("sequence length %d is out of range for a dim of size %d", steps, shape[time])
		}
		start := int64(b) * strides[batch]
		for t := range steps {
			move(start+t*strides[time], start+(steps-1-t)*strides[time], 1, strides[1])
		}
	}
	return c.emit(out, nil)
}
