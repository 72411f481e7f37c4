package eval

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

type (
	tensor = tensorvalue.Value

	// Kernels compute in one of five types. See byComputeType.
	float   interface{ float32 | float64 }
	integer interface{ int32 | int64 | uint64 }
	number  interface{ float | integer }
)

// A kernel computes one operator. It may rely on the node's schema: required
// inputs are there, and all inputs have the types that it allows.
type kernel func(*call) error

// A call is one evaluation of a node.
type call struct {
	node   *graph.Node
	in     []*tensor
	elem   tensorvalue.Type // of input 0, and by default of the outputs
	known  ops.Constants
	budget *Limits // what is left of them
	scope  scope   // of the enclosing body, if any
	out    []output

	// undefined is set by a loop that meets an element for which there is no
	// agreed result. It names the case.
	undefined string
}

// An output is converted to its type once the kernel has filled it.
type output struct {
	value *tensor
	typ   tensorvalue.Type
}

func declinef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnsupported, fmt.Sprintf(format, args...))
}

// input returns input i, or nil if it is omitted.
func (c *call) input(i int) *tensor {
	if i >= len(c.in) {
		return nil
	}
	return c.in[i]
}

// shape returns a copy of the shape of input 0.
func (c *call) shape() []int64 { return slices.Clone(c.in[0].Shape()) }

func (c *call) rank() int { return c.in[0].Rank() }

func (c *call) int(name string) int64     { return ops.Int(c.node, name) }
func (c *call) flag(name string) bool     { return c.int(name) != 0 }
func (c *call) float(name string) float64 { return float64(ops.Float(c.node, name)) }
func (c *call) string(name string) string { return ops.String(c.node, name) }
func (c *call) axis() (int, error)        { return ops.AxisOf(c.node, c.rank()) }

// typeAttr returns the element type that an attribute names, or fallback if it names none.
func (c *call) typeAttr(name string, fallback tensorvalue.Type) tensorvalue.Type {
	if code := c.int(name); code != 0 {
		return tensorvalue.Type(code)
	}
	return fallback
}

// ints returns the list that the node holds as an input or as an attribute.
func (c *call) ints(name string) []int64 {
	list, _ := ops.IntsOperand(c.node, c.known, name)
	return slices.Clone(list)
}

// emit adds the next output, which takes the type of input 0. It passes err on.
func (c *call) emit(v *tensor, err error) error {
	c.out = append(c.out, output{v, c.elem})
	return err
}

// emitExact adds the next output, which keeps its own type. It passes err on.
func (c *call) emitExact(v *tensor, err error) error {
	c.emitEach(v)
	return err
}

// emitEach adds outputs that keep their own types. Nil stands for one that is not computed.
func (c *call) emitEach(list ...*tensor) {
	for _, v := range list {
		next := output{value: v}
		if v != nil {
			next.typ = v.Type()
		}
		c.out = append(c.out, next)
	}
}

// result adds the next output, of the type of input 0, and returns its elements to be filled.
func result[T tensorvalue.Element](c *call, shape []int64) ([]T, error) {
	return resultAs[T](c, c.elem, shape)
}

// resultAs is result for an output of type t.
func resultAs[T tensorvalue.Element](c *call, t tensorvalue.Type, shape []int64) ([]T, error) {
	v, data, err := allocate[T](c, shape)
	c.out = append(c.out, output{v, t})
	return data, err
}

func allocate[T tensorvalue.Element](c *call, shape []int64) (*tensor, []T, error) {
	v, err := c.zeros(tensorvalue.TypeOf[T](), shape)
	if err != nil {
		return nil, nil, err
	}
	return v, values[T](v), nil
}

func (c *call) zeros(t tensorvalue.Type, shape []int64) (*tensor, error) {
	if err := c.reserve(shape...); err != nil {
		return nil, err
	}
	return tensorvalue.Zeros(t, shape)
}

// values returns the elements of v as T, without copying if that is their
// type. Unless it is, v must hold real numbers or bools. Nil gives nil.
func values[T tensorvalue.Element](v *tensor) []T {
	if v == nil {
		return nil
	}
	if t := tensorvalue.TypeOf[T](); v.Type() != t {
		v, _ = v.Convert(t)
	}
	data, _ := tensorvalue.Data[T](v)
	return data
}

// scalar returns the one element of input i, or fallback if the input is omitted.
func scalar[T number](c *call, i int, fallback T) (T, error) {
	v := c.input(i)
	if v == nil {
		return fallback, nil
	}
	if v.Len() != 1 {
		return fallback, fmt.Errorf("input %d has shape %v, but must be a scalar", i, v.Shape())
	}
	return values[T](v)[0], nil
}

// axisInput returns the axis that input i names, or fallback, counted from the front.
func (c *call) axisInput(i int, fallback int64) (int, error) {
	written, err := scalar(c, i, fallback)
	if err != nil {
		return 0, err
	}
	axes, err := ops.Normalize([]int64{written}, c.rank())
	if err != nil {
		return 0, err
	}
	return axes[0], nil
}

// needShape checks the shape of input i, unless the input is omitted.
func (c *call) needShape(i int, shape ...int64) error {
	if v := c.input(i); v != nil && !slices.Equal(v.Shape(), shape) {
		return fmt.Errorf("input %d has shape %v, but must have %v", i, v.Shape(), shape)
	}
	return nil
}

// needRank checks that input i has at least the given rank.
func (c *call) needRank(i, least int) error {
	if rank := c.in[i].Rank(); rank < least {
		return fmt.Errorf("input %d has rank %d, but must have at least %d", i, rank, least)
	}
	return nil
}

func (c *call) emitAll(results []*tensor, err error) error {
	c.emitEach(results...)
	return err
}
