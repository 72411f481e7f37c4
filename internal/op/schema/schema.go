// Package schema holds the signature of every version of every operator that
// ONNX and ONNX Runtime define: inputs, outputs, type constraints, attributes
// and their defaults.
//
// The tables are generated and need no work at start-up. They are shared:
// callers must not change anything that this package returns.
package schema

//go:generate python ../../../tools/profiles/update.py cpu 1.32.0 --run python ../../../tools/schemas/signatures.py tables.go

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
)

// Unbounded is the greatest count of an operator that ends in a variadic parameter.
const Unbounded = math.MaxInt32

// An Op is one version of an operator. It applies from opset Since until the next version.
type Op struct {
	Domain, Name string
	Since        int

	Deprecated bool // the operator is withdrawn at Since
	Vendor     bool // ONNX Runtime defines it and ONNX does not
	HasBody    bool // ONNX defines it as a function of other operators

	// The counts include omitted optional parameters that a later one follows.
	MinInputs, MaxInputs   int
	MinOutputs, MaxOutputs int

	Inputs, Outputs []Param
	Attributes      []Attribute // sorted by name
}

// A Param is a formal input or output.
type Param struct {
	Name string
	// TypeVar names the type constraint. Parameters that share one have the
	// same type, unless Mixed. It is empty when the type is fixed.
	TypeVar string
	Types   *TypeSet // never nil

	Optional bool
	Variadic bool // stands for all the remaining values
	Mixed    bool // the values of a variadic parameter may differ in type
}

// An Attribute is a formal attribute.
type Attribute struct {
	Name     string
	Kind     graph.AttrKind
	Required bool
	Default  *Default // nil if the schema gives none
}

// A Default holds an attribute's default in the field that its kind selects.
type Default struct {
	Int     int64
	Float   float32
	String  string
	Ints    []int64
	Floats  []float32
	Strings []string
}

// Input returns the parameter that a node's input i stands for, or nil if there is none.
func (op *Op) Input(i int) *Param { return paramAt(op.Inputs, i) }

// Output returns the parameter that a node's output i stands for, or nil if there is none.
func (op *Op) Output(i int) *Param { return paramAt(op.Outputs, i) }

func paramAt(params []Param, i int) *Param {
	last := len(params) - 1
	switch {
	case i < 0 || last < 0:
		return nil
	case i <= last:
		return &params[i]
	case params[last].Variadic:
		return &params[last]
	}
	return nil
}

// InputIndex returns the position of the named input, or -1. The receiver may be nil.
func (op *Op) InputIndex(name string) int {
	if op != nil {
		for i := range op.Inputs {
			if op.Inputs[i].Name == name {
				return i
			}
		}
	}
	return -1
}

// Attribute returns the named attribute, or nil. The receiver may be nil.
func (op *Op) Attribute(name string) *Attribute {
	if op != nil {
		for i := range op.Attributes {
			if op.Attributes[i].Name == name {
				return &op.Attributes[i]
			}
		}
	}
	return nil
}
