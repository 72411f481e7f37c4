package shape

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/limits"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Constant returns the value of one of the node's inputs if it is a small constant, or nil.
func (c *Call) Constant(v *graph.Value) *tensorvalue.Value {
	return c.value(slices.Index(c.Node.Inputs(), v))
}

// Ints returns the elements of one of the node's inputs if it is a small integer constant.
func (c *Call) Ints(v *graph.Value) ([]int64, bool) { return c.ints(slices.Index(c.Node.Inputs(), v)) }

func (c *Call) value(i int) *tensorvalue.Value {
	if _, small := c.in(i).smallCount(maxReadable); !small {
		return nil
	}
	return c.in(i).Value()
}

func (c *Call) ints(i int) ([]int64, bool) {
	f := c.in(i)
	if f.hint != nil {
		return f.hint.values, true
	}
	if count, small := f.smallCount(maxReadable); !small || (count == 0 && !c.Runtime) {
		return nil, small
	}
	return f.Ints()
}

// vector returns the elements of input i, which is a list of sizes. Any of
// them may be unknown. It reports false if their number is.
func (c *Call) vector(i int) ([]sym.Expr, bool) {
	f := c.in(i)
	if f.Rank() > 1 {
		c.fail("%s has shape %s, but must be a vector", c.inputName(i), formatDims(f.Dims))
		return nil, false
	}
	if f.Elements != nil {
		return f.Elements, true
	}
	if ints, ok := c.ints(i); ok {
		return sym.Ints(ints), true
	}
	count, ok := f.smallCount(limits.Rank)
	return make([]sym.Expr, count), ok
}

// vectorOf is vector for a known length.
func (c *Call) vectorOf(i, length int) []sym.Expr {
	values, ok := c.vector(i)
	if ok && len(values) == length {
		return values
	}
	if ok {
		c.fail("%s has %d values, but must have %d", c.inputName(i), len(values), length)
	}
	return make([]sym.Expr, length)
}

// operand is vector for a list that some opsets hold in an attribute.
func (c *Call) operand(name string) ([]sym.Expr, bool) {
	if i := c.schema.InputIndex(name); i >= 0 {
		return c.vector(i)
	}
	return sym.Ints(ops.Ints(c.Node, name)), ops.Has(c.Node, name)
}

// whole returns the one element of input i if it is an integer.
func (c *Call) whole(i int) sym.Expr {
	f := c.in(i)
	if f.hint == nil {
		if n, ok := f.numbers(); ok && len(n.values) == 1 && n.denominator == 1 {
			return n.values[0]
		}
	}
	if ints, ok := c.ints(i); ok && len(ints) == 1 {
		return sym.Int(ints[0])
	}
	return sym.Expr{}
}

// scalar returns the one element of input i, a size, rounded down.
func (c *Call) scalar(i int) sym.Expr {
	if e := c.whole(i); e.Known() {
		return e
	}
	if x, ok := c.real(i); ok {
		return ceilOf(math.Floor(x))
	}
	return sym.Expr{}
}

func (c *Call) real(i int) (float64, bool) {
	v := c.value(i)
	if v == nil || v.Len() != 1 {
		return 0, false
	}
	reals, err := v.Float64s()
	if err != nil {
		return 0, false
	}
	return reals[0], true
}

// axis returns the "axis" attribute, counted from the front.
func (c *Call) axis(rank int) (int, bool) {
	axis, err := ops.AxisOf(c.Node, rank)
	return axis, !c.failed(err)
}

func (c *Call) axesOrAll(written []int64, rank int) ([]int, bool) {
	if len(written) == 0 {
		written = make([]int64, rank)
		for i := range written {
			written[i] = int64(i)
		}
	}
	axes, err := ops.Normalize(written, rank)
	return axes, !c.failed(err)
}

// intAttr returns an integer attribute, or its default, as a size.
func (c *Call) intAttr(name string) sym.Expr { return sym.Int(ops.Int(c.Node, name)) }

// positiveAttr is intAttr for one that must be above zero. The checker reports a missing one.
func (c *Call) positiveAttr(name string) (sym.Expr, bool) {
	n := ops.Int(c.Node, name)
	if n > 0 {
		return sym.Int(n), true
	}
	if ops.Has(c.Node, name) {
		c.failAttribute("%s is %d, but must be at least 1", name, n)
	}
	return sym.Expr{}, false
}

// typeAttr returns the element type that an attribute names, or else the fallback.
func (c *Call) typeAttr(name string, fallback tensorvalue.Type) tensorvalue.Type {
	return firstElem(ops.Elem(c.Node, name), fallback)
}
