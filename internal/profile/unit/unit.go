// Package unit presents a graph as providers judge it: in units, each an operator
// with the DequantizeLinear and QuantizeLinear nodes that make it a quantized one.
// The Go code that belongs to one provider builds on it.
package unit

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// An Operand is an input or an output of a unit. If it is omitted, Value is nil and the Fact says nothing.
type Operand struct {
	Value *graph.Value // beyond the DequantizeLinear or QuantizeLinear, if there is one
	*shape.Fact
	Layout    quant.Layout
	Quantizer *graph.Node // the node of the unit that gives the scale; may be nil
}

// Omitted returns the operand that a unit does not have.
func Omitted() Operand { return Operand{Fact: shape.Unknown} }

// A Unit is what a provider takes or refuses as one.
type Unit struct {
	Node *graph.Node // the operator
	// Nodes holds the DequantizeLinears, the operator, a Relu or Clip that the unit absorbs, and the QuantizeLinears.
	Nodes           []*graph.Node
	Inputs, Outputs []Operand
	// Built is set once the provider has taken the unit, unless it puts off its checks until the layout has changed.
	Built bool
	// Refusal is the code with which the provider has refused the unit, if it has.
	Refusal string

	fused bool
	// Crossing holds the values that enter or leave the partition, for the rules of a boundary.
	Crossing []*graph.Value
}

// Input returns input i, which may be omitted or beyond the last.
func (u *Unit) Input(i int) Operand { return at(u.Inputs, i) }

// Output returns output i, which may be omitted or beyond the last.
func (u *Unit) Output(i int) Operand { return at(u.Outputs, i) }

func at(operands []Operand, i int) Operand {
	if i < 0 || i >= len(operands) {
		return Omitted()
	}
	return operands[i]
}

// Is reports whether the unit, which may be nil, is one of these ONNX operators.
func (u *Unit) Is(names ...string) bool { return u != nil && u.Node.Is(names...) }

// Quantized reports whether the unit is more than one node.
func (u *Unit) Quantized() bool { return len(u.Nodes) > 1 }

// ChannelsLast reports whether the runtime has moved the operator to the NHWC layout.
func (u *Unit) ChannelsLast() bool { return u.Node.Domain() == schema.NHWC }

// Shape returns the operand's dims, or nil unless they are all fixed.
func (o Operand) Shape() []int64 {
	if dims, ok := o.Static(); ok {
		return dims
	}
	return nil
}

// Constant reports whether the operand is the same in every run.
func (o Operand) Constant() bool { return o.Value != nil && o.Value.Constant() != nil }

// Fuse withdraws units from further fusions.
func Fuse(parts []*Unit) {
	for _, u := range parts {
		u.fused = true
	}
}

// Fused reports whether a fusion holds the unit.
func (u *Unit) Fused() bool { return u.fused }
