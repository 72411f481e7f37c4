package shape

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// MaxElements is the size of the largest tensor whose elements are followed.
const MaxElements = 64

// maxDenominator keeps fractions within what float32 arithmetic gets right.
const maxDenominator = 1 << 10

// numbers are the elements of a small tensor, each divided by the denominator.
// Fractions let a size pass through floats, as in Cast, Div, Ceil, Cast.
type numbers struct {
	values      []sym.Expr
	denominator int64
	// signed says that a symbolic value may be negative. A dim never is, even
	// where its expression, such as height - 2, does not show it.
	signed bool
}

func (n numbers) nonNegative(i int) bool {
	return n.values[i].NonNegative() || (!n.signed && n.values[i].Known() && !n.values[i].IsInt())
}

// over returns the values as numerators over a multiple of the denominator.
func (n numbers) over(denominator int64) []sym.Expr {
	if denominator == n.denominator {
		return n.values
	}
	return lists.Map(n.values, func(e sym.Expr) sym.Expr { return sym.Mul(e, sym.Int(denominator/n.denominator)) })
}

func isIndexType(t tensorvalue.Type) bool {
	return t == tensorvalue.Int64 || t == tensorvalue.Int32 || t == tensorvalue.Bool
}

func isRealType(t tensorvalue.Type) bool { return t == tensorvalue.Float32 || t == tensorvalue.Float64 }

// smallCount returns the number of elements if it is known and at most limit.
func (f *Fact) smallCount(limit int64) (int, bool) {
	count := int64(1)
	for _, d := range f.Dims {
		n, ok := d.Int()
		if count *= n; !ok || n < 0 || n > limit || count > limit {
			return 0, false
		}
	}
	return int(count), f.Ranked
}

// symbolic reports whether an element is an expression in names.
func (f *Fact) symbolic() bool {
	return f.fractions != nil || slices.ContainsFunc(f.Elements, func(e sym.Expr) bool { return e.Known() && !e.IsInt() })
}

// numbers returns what is known of the elements. It reports false if the
// tensor is too large, or of a type, for them to be followed.
func (f *Fact) numbers() (numbers, bool) {
	if f.Elements != nil {
		return numbers{f.Elements, 1, f.signed}, true
	}
	if f.fractions != nil {
		return *f.fractions, true
	}
	count, small := f.smallCount(MaxElements)
	if !small || (!isIndexType(f.Elem) && !isRealType(f.Elem)) {
		return numbers{}, false
	}
	n := numbers{values: make([]sym.Expr, count), denominator: 1}
	if value := f.Value(); value != nil {
		if reals, err := value.Float64s(); err == nil && len(reals) == count {
			n.setReals(reals)
		}
	}
	return n, true
}

// setReals takes the reals that are small binary fractions and leaves the rest unknown.
func (n *numbers) setReals(reals []float64) {
	for _, x := range reals {
		if denominator, ok := binaryDenominator(x); ok {
			n.denominator = max(n.denominator, denominator)
		}
	}
	for i, x := range reals {
		if _, ok := binaryDenominator(x); ok {
			n.values[i] = sym.Int(int64(x * float64(n.denominator)))
		}
	}
}

func binaryDenominator(x float64) (int64, bool) {
	for d := int64(1); d <= maxDenominator && math.Abs(x) < 1<<24; d *= 2 {
		if scaled := x * float64(d); scaled == math.Trunc(scaled) {
			return d, true
		}
	}
	return 0, false
}

// tracks reports whether the elements of output i, whose shape is set, are
// worth computing. Reals that hold no name are left to the evaluator.
func (c *Call) tracks(i int) bool {
	out := &c.Out[i]
	if c.Runtime || c.Faults != nil || (!isIndexType(out.Elem) && !isRealType(out.Elem)) {
		return false
	}
	if _, small := out.smallCount(MaxElements); !small {
		return false
	}
	return isIndexType(out.Elem) || slices.ContainsFunc(c.In, (*Fact).symbolic)
}

// setNumbers records the elements of output i, for which tracks holds.
func (c *Call) setNumbers(i int, n numbers) {
	out := &c.Out[i]
	if count, _ := out.smallCount(MaxElements); count != len(n.values) || (count > 0 && !slices.ContainsFunc(n.values, sym.Expr.Known)) {
		return
	}
	switch {
	case isRealType(out.Elem):
		if n.denominator <= maxDenominator {
			out.fractions = &numbers{n.values, n.denominator, n.signed}
		}
	case n.denominator == 1 && (out.Elem != tensorvalue.Int32 || !slices.ContainsFunc(n.values, exceedsInt32)):
		if out.Elements, out.signed = n.values, n.signed; out.Elements == nil {
			out.Elements = []sym.Expr{}
		}
	}
}

func exceedsInt32(e sym.Expr) bool {
	n, _ := e.Int()
	return n != int64(int32(n))
}

// keepElements gives output 0 the elements of input 0, in the same order.
func keepElements(c *Call) {
	if !c.tracks(0) {
		return
	}
	if n, ok := c.in(0).numbers(); ok {
		c.setNumbers(0, n)
	}
}

// strides returns the distance between neighbours along each of the static dims.
func strides(dims []sym.Expr) []int {
	out := make([]int, len(dims))
	step := 1
	for i, d := range slices.Backward(dims) {
		n, _ := d.Int()
		out[i], step = step, step*int(n)
	}
	return out
}

// pick returns the elements of a small tensor of the given dims. That at an
// index is values[the sum over the axes of offset(axis, index[axis])].
func pick(values, dims []sym.Expr, offset func(axis, index int) int) []sym.Expr {
	count, _ := sym.Product(dims...).Int()
	out := make([]sym.Expr, count)
	for i := range out {
		at, rest := 0, i
		for axis, d := range slices.Backward(dims) {
			n, _ := d.Int()
			at += offset(axis, rest%int(n))
			rest /= int(n)
		}
		if at >= 0 && at < len(values) {
			out[i] = values[at]
		}
	}
	return out
}

// moveElements fills output i from input 0. Source maps an index along an axis
// of the output to an axis of the input and an index along it.
func (c *Call) moveElements(i int, source func(axis, index int) (int, int)) {
	n, ok := c.in(0).numbers()
	if !ok {
		return
	}
	steps := strides(c.in(0).Dims)
	n.values = pick(n.values, c.Out[i].Dims, func(axis, index int) int {
		axis, index = source(axis, index)
		return steps[axis] * index
	})
	c.setNumbers(i, n)
}

// spread returns the elements of input i, broadcast to the shape of output 0.
func (c *Call) spread(i int) (numbers, bool) {
	f, dims := c.in(i), c.Out[0].Dims
	n, ok := f.numbers()
	if !ok || len(f.Dims) > len(dims) {
		return n, false
	}
	if count, _ := c.Out[0].smallCount(MaxElements); count != len(n.values) {
		steps, lead := strides(f.Dims), len(dims)-len(f.Dims)
		n.values = pick(n.values, dims, func(axis, index int) int {
			if axis < lead || f.Dims[axis-lead].Is(1) {
				return 0
			}
			return steps[axis-lead] * index
		})
	}
	return n, true
}
