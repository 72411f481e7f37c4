package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// A Pattern describes a value, as package rewrite documents. It never changes.
type Pattern struct {
	kind     patternKind
	op       string
	ops      []string
	operands []*Pattern
	number   float64
	shared   bool
}

type patternKind uint8

const (
	anyKind patternKind = iota
	optionalKind
	constKind
	scalarKind
	opKind
)

// Any matches any value.
func Any() *Pattern { return &Pattern{kind: anyKind} }

// Optional matches any value, or an omitted input.
func Optional() *Pattern { return &Pattern{kind: optionalKind} }

// Const matches a constant that can be read.
func Const() *Pattern { return &Pattern{kind: constKind} }

// Scalar matches a constant of one element that is number.
func Scalar(number float64) *Pattern { return &Pattern{kind: scalarKind, number: number} }

// Op matches the first output of a node that nothing outside the match reads.
// Op may list several operators, divided by spaces.
func Op(op string, inputs ...*Pattern) *Pattern {
	return &Pattern{kind: opKind, op: op, ops: strings.Fields(op), operands: slices.Clone(inputs)}
}

// Shared is like Op for a node that may have other readers, and then stays for them.
func Shared(op string, inputs ...*Pattern) *Pattern {
	p := Op(op, inputs...)
	p.shared = true
	return p
}

// Root returns the operator of a pattern that Op has made, or else "".
func (p *Pattern) Root() string { return p.op }

// Validate catches a misspelt standard operator, which would silently never match.
func (p *Pattern) Validate() error {
	if p == nil {
		return errors.New("an input of Op is nil; use Any or Optional")
	}
	if p.kind == opKind && !strings.Contains(p.op, "::") && schema.Versions("", p.op) == nil {
		return unknownOp(p.op)
	}
	for _, operand := range p.operands {
		if err := operand.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func unknownOp(op string) error {
	var names []string
	for known := range schema.All() {
		if known.Domain == "" {
			names = append(names, known.Name)
		}
	}
	if nearest := suggest.Nearest(op, names); nearest != "" {
		return fmt.Errorf("ONNX has no operator %q; did you mean %s?", op, nearest)
	}
	return fmt.Errorf("ONNX has no operator %q; write one of another domain as \"domain::%s\"", op, op)
}
