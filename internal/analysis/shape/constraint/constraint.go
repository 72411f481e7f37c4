// Package constraint holds what operators demand of a node's attributes and inputs, beyond their
// schemas and what inference needs. Specifications say these things only in prose. The demands
// are grouped by when ONNX Runtime notices: as it loads the model, or as it runs the node.
package constraint

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Kind is a sort of violation.
type Kind uint8

// The kinds.
const (
	AttributeValue Kind = iota + 1
	ElemType            // an attribute names no element type
	InputShape
	InputValue // of a constant
	InputCount
	OutputCount
	TypeMismatch
)

// A Violation is a demand that a node does not meet.
type Violation struct {
	Kind    Kind
	Message string
	Remedy  string // may be empty
}

// Facts gives what is known of a value, which may be nil.
type Facts func(*graph.Value) *shape.Fact

// Constant returns what v holds in every run, or nil.
func (of Facts) Constant(v *graph.Value) *tensorvalue.Value { return of(v).Value() }

// Ints returns the elements of v if it is a constant of integers.
func (of Facts) Ints(v *graph.Value) ([]int64, bool) { return of(v).Ints() }

// A Checker finds violations. It remembers what it has read of large constants. The zero value is ready.
type Checker struct{ ranges map[columnsOf][]interval }

// AtLoad returns a violation for which the runtime does not load the model, or nil.
func AtLoad(n *graph.Node, of Facts) *Violation {
	s, known := new(Checker).site(n, n, of)
	if !known {
		return nil
	}
	for _, a := range n.Attrs() {
		if v := Attribute(n, s.op, a); v != nil && !passesAtLoad(n, a) {
			return v
		}
	}
	s.checkAtLoad()
	return s.found
}

// Any returns a violation that involves more than one attribute's value, or nil. Resolved is n,
// or for a node in a function a stand-in with the attributes and omitted inputs of one call.
func (c *Checker) Any(n, resolved *graph.Node, of Facts) *Violation {
	s, known := c.site(n, resolved, of)
	if !known {
		return nil
	}
	s.checkLayouts(layouts(resolved))
	if s.found == nil {
		s.checkAtLoad()
	}
	if s.found == nil {
		s.checkAtRun()
	}
	return s.found
}

// A site is one node while it is checked.
type site struct {
	*Checker
	node   *graph.Node
	inputs []*graph.Value
	op     *schema.Op
	of     Facts
	found  *Violation // the first
}

func (c *Checker) site(n, resolved *graph.Node, of Facts) (s site, known bool) {
	op := schema.Of(n)
	known = op != nil && n.Domain() == op.Domain && n.Opset() <= schema.Newest(n.Domain()) && n.Callee() == nil &&
		(n.Is("Constant") || !query.HasReference(resolved))
	return site{Checker: c, node: resolved, inputs: n.Inputs(), op: op, of: of}, known
}

// input returns nil for one that is omitted.
func (s *site) input(i int) *graph.Value {
	if s.node.Input(i) == nil {
		return nil
	}
	return s.inputs[i]
}

func (s *site) in(i int) *shape.Fact { return s.of(s.input(i)) }

// isStored reports whether an input is a constant that inference can read without computing it.
func (s *site) isStored(i int) bool {
	v := s.input(i)
	return s.of(v).Source() != nil && (v.Producer() == nil || v.Producer().Is("Constant"))
}

func (s *site) intAttr(name string) int64 { return ops.Int(s.node, name) }

func (s *site) fail(kind Kind, format string, args ...any) { s.failWith(kind, "", format, args...) }

func (s *site) failWith(kind Kind, remedy, format string, args ...any) {
	if s.found == nil {
		s.found = &Violation{kind, fmt.Sprintf(format, args...), remedy}
	}
}
