package cure

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/query"
	"github.com/onnxtool/onnxtool/internal/sym"
	"github.com/onnxtool/onnxtool/internal/tensors"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A site is a node to rewrite, with a builder that stands before it.
type site struct {
	edit.Builder
	e *edit.Editor
	n *graph.Node
}

// maxTable is the most elements of a constant or a temporary that a rewrite makes up.
const maxTable = 1 << 22

// ErrNotFixed is why a cure declines a node whose sizes it must know.
var ErrNotFixed = errors.New("it needs dims that are fixed and not 0")

var (
	errNoRank   = errors.New("the rank of its input is not known")
	errTooLarge = errors.New("the equivalent would be too large")
)

func (s site) in(i int) *graph.Value     { return s.n.Input(i) }
func (s site) rank() int                 { return s.e.Rank(s.in(0)) }
func (s site) elem() tensorvalue.Type    { return s.e.Elem(s.in(0)) }
func (s site) int(name string) int64     { return ops.Int(s.n, name) }
func (s site) float(name string) float64 { return float64(ops.Float(s.n, name)) }
func (s site) text(name string) string   { return ops.String(s.n, name) }

// wants reports whether an output of the node is used.
func (s site) wants(output int) bool { return s.n.Output(output).IsUsed() }

// replace gives the node's outputs to other values. Those of unused outputs may be nil.
func (s site) replace(values ...*graph.Value) error {
	for i, v := range s.n.Outputs() {
		if v.IsUsed() && (i >= len(values) || values[i] == nil) {
			return fmt.Errorf("there is no equivalent for its output %d", i)
		}
	}
	for i, v := range values {
		if s.wants(i) {
			s.e.Replace(s.n.Output(i), v)
		}
	}
	return nil
}

// again adds a node like the site's, with as many outputs, on other inputs.
func (s site) again(inputs ...*graph.Value) []*graph.Value {
	if len(s.n.Outputs()) == 1 {
		return []*graph.Value{s.Like(s.n, inputs...)}
	}
	return s.With(s.n.Attrs()...).Multi(query.OpName(s.n), len(s.n.Outputs()), inputs...)
}

// except returns a builder with the node's attributes, less some.
func (s site) except(names ...string) edit.Builder {
	return s.With(slices.DeleteFunc(slices.Clone(s.n.Attrs()), func(a *graph.Attribute) bool { return slices.Contains(names, a.Name()) })...)
}

// onAxis returns a builder that gives its node an axis.
func (s site) onAxis(axis int) edit.Builder { return s.With(graph.IntAttr("axis", int64(axis))) }

// axis returns the node's axis, counted from the front.
func (s site) axis() (int, error) {
	if s.rank() < 0 {
		return 0, errNoRank
	}
	return ops.AxisOf(s.n, s.rank())
}

// size returns one dim of x, and whether it is fixed and not 0.
func (s site) size(x *graph.Value, axis int) (int64, bool) {
	size, fixed := s.e.Facts.Of(x).Dim(axis).Int()
	return size, fixed && size > 0
}

// sizes returns the dims of x from an axis on, and whether all are fixed and not 0.
func (s site) sizes(x *graph.Value, from int) ([]int64, bool) {
	if s.e.Rank(x) < from {
		return nil, false
	}
	dims, fixed := sym.Static(s.e.Dims(x)[from:])
	return dims, fixed && !slices.Contains(dims, 0)
}

// dims gives the dims of x from first up to but not including end, as a vector.
func (s site) dims(x *graph.Value, first, end int) *graph.Value {
	if dims, fixed := sym.Static(s.e.Dims(x)[first:end]); fixed {
		return s.Ints(dims...)
	}
	return s.cut(s.Op("Shape", x), 0, int64(first), int64(end))
}

// shape gives all the dims of x, whose rank must be known.
func (s site) shape(x *graph.Value) *graph.Value { return s.dims(x, 0, s.e.Rank(x)) }

// number adds a scalar of the type of x.
func (s site) number(x *graph.Value, value float64) *graph.Value { return s.Scalar(s.e.Elem(x), value) }

// by applies an operator to x and a number.
func (s site) by(op string, x *graph.Value, value float64) *graph.Value {
	if op == "Mul" && value == 1 {
		return x
	}
	return s.Op(op, x, s.number(x, value))
}

// chain combines the values that are not nil, from left to right.
func (s site) chain(op string, values ...*graph.Value) (y *graph.Value) {
	for _, v := range values {
		switch {
		case y == nil:
			y = v
		case v != nil:
			y = s.Op(op, y, v)
		}
	}
	return y
}

// as casts x, unless it has that type. A constant is converted in the file.
func (s site) as(x *graph.Value, to tensorvalue.Type) *graph.Value {
	if s.e.Elem(x) == to {
		return x
	}
	return settled(s.e, s.Cast(x, to))
}

// wide gives 16-bit floats as float32, for sums that may pass their range on the way to a result within it.
func (s site) wide(x *graph.Value) *graph.Value {
	if elem := s.e.Elem(x); elem.IsFloat() && elem.Bits() < 32 {
		return s.Cast(x, tensorvalue.Float32)
	}
	return x
}

// replaceReshaped gives the node's output to y, in the shape of the input. A dim that is 0 at run time must not be taken for "as in y".
func (s site) replaceReshaped(y *graph.Value) error {
	const allowsZero = 14
	x, b := s.in(0), s.Builder
	_, restFixed := s.sizes(x, 1)
	for axis, d := range s.e.Dims(x) {
		if _, fixed := s.size(x, axis); fixed || axis == 0 && restFixed || edit.SameDim(d, s.e.Facts.Of(y).Dim(axis)) {
			continue
		}
		if s.Opset() < allowsZero {
			return ErrNotFixed
		}
		b = s.With(graph.IntAttr("allowzero", 1))
	}
	return s.replace(b.Op("Reshape", y, s.shape(x)))
}

// planes keeps the first two axes of x, and merges the others into the last of so many. It needs no -1, which fails beside a dim of 0.
func (s site) planes(x *graph.Value, rank int) *graph.Value {
	area := s.Ints(1)
	if s.e.Rank(x) > 2 {
		area = s.Op("ReduceProd", s.dims(x, 2, s.e.Rank(x)))
	}
	return s.Op("Reshape", x, s.Concat(0, s.Ints(append([]int64{0}, column(0, rank-3)...)...), area))
}

// table adds a constant with an element for each number, in row-major order.
func (s site) table(elem tensorvalue.Type, dims []int64, element func(i int64) float64) *graph.Value {
	numbers := make([]float64, ops.Product(dims))
	for i := range numbers {
		numbers[i] = element(int64(i))
	}
	return s.Deferred(elem, dims, func() (*tensorvalue.Value, error) { return tensors.New(elem, dims, numbers) })
}

// counting adds the constant 0, 1, ... with as many axes of size 1 after it.
func (s site) counting(elem tensorvalue.Type, size int64, after int) *graph.Value {
	return s.table(elem, column(size, after), func(i int64) float64 { return float64(i) })
}

// column is the shape of a vector that broadcasts along an axis with so many after it.
func column(size int64, after int) []int64 {
	return append([]int64{size}, slices.Repeat([]int64{1}, after)...)
}

// cut slices one axis.
func (s site) cut(x *graph.Value, axis int, start, end int64) *graph.Value {
	return s.Slice(x, []int64{start}, []int64{end}, []int{axis}, nil)
}

// backwards slices one axis from start down to but not including end.
func (s site) backwards(x *graph.Value, axis int, start, end int64) *graph.Value {
	return s.Slice(x, []int64{start}, []int64{end}, []int{axis}, []int64{-1})
}

// pick takes some indices of an axis: with nothing, a Slice or a Gather, whichever is the least that does.
func (s site) pick(x *graph.Value, axis int, indices []int64) *graph.Value {
	step := int64(1)
	if len(indices) > 1 {
		step = indices[1] - indices[0]
	}
	for i, index := range indices {
		if step < 1 || index != indices[0]+int64(i)*step {
			return s.onAxis(axis).Op("Gather", x, s.Ints(indices...))
		}
	}
	if size, _ := s.size(x, axis); size == int64(len(indices)) {
		return x
	}
	return s.Slice(x, []int64{indices[0]}, []int64{indices[len(indices)-1] + 1}, []int{axis}, []int64{step})
}

// swapped exchanges two axes. If x lacks one, the result is a node that checkBuilt refuses.
func (s site) swapped(x *graph.Value, a, b int) *graph.Value {
	if a == b {
		return x
	}
	perm := ops.Span(0, max(s.e.Rank(x), a+1, b+1))
	perm[a], perm[b] = b, a
	return s.Transpose(x, perm...)
}

// timesMatrix multiplies each line of x along an axis by a matrix of fixed size.
func (s site) timesMatrix(x *graph.Value, axis int, matrix *graph.Value) *graph.Value {
	const highest = 4 // accelerators multiply nothing of a higher rank
	last := s.e.Rank(x) - 1
	x = s.swapped(x, axis, last)
	if _, restFixed := s.sizes(x, 1); last < highest || !restFixed { // a Reshape takes a dim of 0 for a copy
		return s.swapped(s.Op("MatMul", x, matrix), axis, last)
	}
	y := s.Op("MatMul", s.onAxis(last).Op("Flatten", x), matrix)
	return s.swapped(s.Op("Reshape", y, s.Concat(0, s.dims(x, 0, last), s.dims(matrix, 1, 2))), axis, last)
}
