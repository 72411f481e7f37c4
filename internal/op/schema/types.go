package schema

import (
	"math/bits"
	"strings"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Elems is a set of element types.
type Elems uint64

// Has reports whether t is in the set.
func (s Elems) Has(t tensorvalue.Type) bool { return t > 0 && s>>uint(t)&1 != 0 }

// Only returns the set's type if it has exactly one.
func (s Elems) Only() (tensorvalue.Type, bool) {
	if bits.OnesCount64(uint64(s)) != 1 {
		return tensorvalue.Undefined, false
	}
	return tensorvalue.Type(bits.TrailingZeros64(uint64(s))), true
}

// List returns the set's types in the order of their codes.
func (s Elems) List() []tensorvalue.Type {
	var types []tensorvalue.Type
	for ; s != 0; s &= s - 1 {
		types = append(types, tensorvalue.Type(bits.TrailingZeros64(uint64(s))))
	}
	return types
}

// String lists the set's types, separated by commas.
func (s Elems) String() string {
	var names []string
	for _, t := range s.List() {
		names = append(names, t.String())
	}
	return strings.Join(names, ", ")
}

// A TypeSet holds the types that a parameter takes, as the element types of each kind of container.
type TypeSet struct {
	Tensor, Sparse Elems
	// Sequence and Optional hold tensors; OptionalSequence holds a sequence of them.
	Sequence, Optional, OptionalSequence Elems
	// Maps are told apart by their keys, int64 or string.
	IntMap, StringMap                 Elems
	IntMapSequence, StringMapSequence Elems
}
