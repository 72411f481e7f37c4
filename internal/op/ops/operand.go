// Package ops says what an operator means, whatever its opset: whether the axes
// are an attribute or an input, how a slice clamps, where a window's padding
// goes. Shape inference, evaluation, rules and profiles all decode nodes here,
// so that they agree.
//
// A decoder returns ErrNotConstant when an input that it needs has no known
// value. An error of no named kind says how the node is invalid. Returned slices may be
// shared with the model and must not be changed.
package ops

import (
	"errors"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// ErrNotConstant reports that a node cannot be decoded before run time.
var ErrNotConstant = errors.New("an input is not constant")

// Constants tells the decoders which values are known.
type Constants interface {
	// Ints returns the elements of a known integer tensor.
	Ints(*graph.Value) ([]int64, bool)
	// Constant returns a known tensor, or nil.
	Constant(*graph.Value) *tensorvalue.Value
}

// Numbers returns the elements of a known tensor, or nil. The value may be nil.
func Numbers(c Constants, v *graph.Value) []float64 {
	if v == nil {
		return nil
	}
	value := c.Constant(v)
	if value == nil {
		return nil
	}
	numbers, _ := value.Float64s() // nil for what holds no numbers
	return numbers
}

// Number returns the element of a known tensor that has just one.
func Number(c Constants, v *graph.Value) (float64, bool) {
	if numbers := Numbers(c, v); len(numbers) == 1 {
		return numbers[0], true
	}
	return 0, false
}

// Given returns the Constants in which input i of n has the value inputs[i], which may be nil.
func Given(n *graph.Node, inputs []*tensorvalue.Value) Constants { return given{n, inputs} }

type given struct {
	node   *graph.Node
	inputs []*tensorvalue.Value
}

func (g given) Constant(v *graph.Value) *tensorvalue.Value {
	for i, value := range g.inputs {
		if g.node.Input(i) == v {
			return value
		}
	}
	return nil
}

func (g given) Ints(v *graph.Value) ([]int64, bool) {
	value := g.Constant(v)
	if value == nil {
		return nil, false
	}
	ints, err := value.Int64s()
	return ints, err == nil
}

// Operand returns the input that the node's schema calls name, or nil if the
// node omits it or its opset has no such input.
func Operand(n *graph.Node, name string) *graph.Value {
	if i := schema.Of(n).InputIndex(name); i >= 0 {
		return n.Input(i)
	}
	return nil
}

// IntsOperand returns the integers that a node holds under name, as an input or
// as an attribute, whichever its opset has. The list is nil, and known, when
// the node gives neither; one that is given but empty is not nil.
func IntsOperand(n *graph.Node, c Constants, name string) (list []int64, known bool) {
	if v := Operand(n, name); v != nil {
		if list, known = c.Ints(v); !known {
			return nil, false
		}
	} else if list = Ints(n, name); !Has(n, name) {
		return list, true
	}
	if list == nil {
		list = []int64{}
	}
	return list, true
}

// floatsOperand is IntsOperand for real numbers. It gives an empty list for an absent operand.
func floatsOperand(n *graph.Node, c Constants, name string) ([]float64, error) {
	if v := Operand(n, name); v != nil {
		value := c.Constant(v)
		if value == nil {
			return nil, ErrNotConstant
		}
		return value.Float64s()
	}
	var list []float64
	for _, f := range Floats(n, name) {
		list = append(list, float64(f))
	}
	return list, nil
}

// Version returns the opset at which the node's version of its operator
// begins, or 0 if the operator is unknown.
func Version(n *graph.Node) int {
	if op := schema.Of(n); op != nil {
		return op.Since
	}
	return 0
}
