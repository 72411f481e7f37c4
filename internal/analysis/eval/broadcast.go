package eval

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// mapped returns f of each element of x.
func mapped[T, R tensorvalue.Element](c *call, x *tensor, f func(T) R) (*tensor, error) {
	out, y, err := allocate[R](c, x.Shape())
	if err != nil {
		return nil, err
	}
	for i, element := range values[T](x) {
		y[i] = f(element)
	}
	return out, nil
}

// combined returns f of each pair of elements of a and b, which are broadcast together.
func combined[A, B, R tensorvalue.Element](c *call, a, b *tensor, f func(A, B) R) (*tensor, error) {
	shape, err := broadcastShape(a.Shape(), b.Shape())
	if err != nil {
		return nil, err
	}
	out, y, err := allocate[R](c, shape)
	if err != nil {
		return nil, err
	}
	left, right := values[A](a), values[B](b)
	for r := range rows(shape, broadcastStrides(a.Shape(), len(shape)), broadcastStrides(b.Shape(), len(shape))) {
		i, j, line := r.from[0], r.from[1], y[r.at:][:r.n]
		for k := range line {
			line[k] = f(left[i], right[j])
			i, j = i+r.step[0], j+r.step[1]
		}
	}
	return out, nil
}

// adjusted is combined for an operand b that may be omitted, and may not grow a.
func adjusted[T number](c *call, a, b *tensor, f func(T, T) T) (*tensor, error) {
	if b == nil {
		return a, nil
	}
	if err := needBroadcastTo(b.Shape(), a.Shape()); err != nil {
		return nil, err
	}
	return combined(c, a, b, f)
}

// alongAxis reshapes v, which may be nil, so that it broadcasts to the dims from axis on of a tensor of the given rank.
func alongAxis(v *tensor, axis, rank int) *tensor {
	if v == nil || axis+v.Rank() >= rank {
		return v
	}
	v, _ = v.Reshape(slices.Concat(v.Shape(), ones(rank-axis-v.Rank()))) // the count stays
	return v
}

// paired combines inputs 0 and 1.
func paired[A, B, R tensorvalue.Element](c *call, f func(A, B) R) (*tensor, error) {
	b := c.in[1]
	if c.flag("broadcast") && ops.Has(c.node, "axis") { // before opset 7
		axis, err := c.axis()
		if err != nil || axis+b.Rank() > c.rank() {
			return nil, fmt.Errorf("shape %v does not fit %v at axis %d", b.Shape(), c.shape(), c.int("axis"))
		}
		b = alongAxis(b, axis, c.rank())
	}
	return combined(c, c.in[0], b, f)
}

// onFinite wraps a kernel that sums over many elements of its first inputs. How
// far a NaN or an infinity among them spreads depends on a runtime's algorithm.
func onFinite(k kernel) kernel {
	return func(c *call) error {
		for _, v := range c.in[:min(len(c.in), 3)] {
			if v != nil && anyElement(v, notFinite) {
				return declinef("runtimes disagree on inputs that are not finite")
			}
		}
		return k(c)
	}
}

// unary makes the kernel of a function of one element.
func unary[T tensorvalue.Element](f func(T) T) kernel {
	return func(c *call) error { return c.emit(mapped(c, c.in[0], f)) }
}

// binary makes the kernel of a function of two elements.
func binary[T tensorvalue.Element](f func(a, b T) T) kernel {
	return func(c *call) error { return c.emit(paired(c, f)) }
}

// comparison makes the kernel of a test of two elements.
func comparison[T tensorvalue.Element](f func(a, b T) bool) kernel {
	return func(c *call) error { return c.emitExact(paired(c, f)) }
}

// variadic makes the kernel that combines any number of inputs, from the left.
func variadic[T number](f func(a, b T) T) kernel {
	return func(c *call) error { return c.emit(folded(c, f)) }
}

func folded[T number](c *call, f func(a, b T) T) (total *tensor, err error) {
	total = c.in[0]
	for _, next := range c.in[1:] {
		if total, err = combined(c, total, next, f); err != nil {
			return nil, err
		}
	}
	return total, nil
}

// concatStrings counts bytes as elements, since a chain of such nodes can double them at each step.
func concatStrings(c *call) error {
	left := c.budget.Elements
	return binary(func(a, b string) string {
		if left -= int64(len(a) + len(b)); left < 0 {
			c.undefined = "strings beyond the limit"
			return ""
		}
		return a + b
	})(c)
}
