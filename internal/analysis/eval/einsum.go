package eval

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A label names a dim in an Einsum equation.
type label = rune

// A labelled is a tensor with a label for each dim.
type labelled struct {
	*tensor
	labels []label
}

func einsum[T number](c *call) error {
	if slices.Contains(c.in, nil) {
		return errors.New("an operand is omitted")
	}
	e, err := ops.EinsumOf(c.node, func(i int) int { return c.in[i].Rank() })
	if err != nil {
		return err
	}
	total := labelled{tensor: tensorvalue.Scalar[T](1)}
	for i, labels := range e.Operands {
		next, keep := labelled{c.in[i], labels}, union(e.Result, union(e.Operands[i+1:]...))
		present := union(total.labels, next.labels)
		keep = slices.DeleteFunc(keep, func(l label) bool { return !slices.Contains(present, l) })
		if total, err = contract[T](c, total, next, keep); err != nil {
			return err
		}
	}
	return c.emit(total.tensor, nil)
}

func union(lists ...[]label) (all []label) {
	for _, l := range slices.Concat(lists...) {
		if !slices.Contains(all, l) {
			all = append(all, l)
		}
	}
	return all
}

// contract multiplies two operands and sums over the labels that are not to be kept.
func contract[T number](c *call, a, b labelled, keep []label) (labelled, error) {
	all := union(keep, a.labels, b.labels)
	shape := ones(len(all))
	var strides [2][]int64
	for k, operand := range []labelled{a, b} {
		strides[k] = make([]int64, len(all))
		for i, stride := range broadcastStrides(operand.Shape(), operand.Rank()) {
			at, dim := slices.Index(all, operand.labels[i]), operand.Shape()[i]
			diagonal := operand.Shape()[slices.Index(operand.labels, operand.labels[i])]
			if dim != diagonal || dim != 1 && shape[at] != 1 && dim != shape[at] {
				return a, fmt.Errorf("shape %v disagrees with the equation", operand.Shape())
			}
			if strides[k][at] += stride; dim != 1 {
				shape[at] = dim
			}
		}
	}
	out, y, err := allocate[T](c, shape[:len(keep)])
	if err = errors.Join(err, c.spend(shape...)); err != nil {
		return a, err
	}
	p, q := values[T](a.tensor), values[T](b.tensor)
	into := append(stridesOf(out.Shape()), make([]int64, len(all)-len(keep))...)
	for r := range rows(shape, strides[0], strides[1], into) {
		for i := range r.n {
			y[r.from[2]+i*r.step[2]] += times(p[r.from[0]+i*r.step[0]], q[r.from[1]+i*r.step[1]])
		}
	}
	return labelled{out, keep}, nil
}
