package rewrite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/schema"
	"github.com/onnxtool/onnxtool/internal/suggest"
)

// A Pattern describes a value. One that appears twice in a rule stands for the
// same value both times, and a [Match] tells which. Patterns never change, so
// rules and goroutines may share them.
type Pattern struct {
	kind     patternKind
	op       string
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

// Optional matches any value, or an omitted input, for which Match.Value gives nil.
func Optional() *Pattern { return &Pattern{kind: optionalKind} }

// Const matches a value whose elements Match.Constant can give.
func Const() *Pattern { return &Pattern{kind: constKind} }

// Scalar matches a constant of one element that is number, rounded to its float type.
// Unlike other patterns, it may stand for a different value each time that it appears.
func Scalar(number float64) *Pattern { return &Pattern{kind: scalarKind, number: number} }

// Op matches the first output of a node, whose operator is written "Op" or
// "domain::Op". The node must have exactly these inputs, in either order if there
// are two and the operator is commutative. With none given, it may have any.
// Attributes are for the rule's When to check.
//
// Inside a pattern, the node must have no reader outside the match, so that it goes away; see Shared.
func Op(op string, inputs ...*Pattern) *Pattern {
	return &Pattern{kind: opKind, op: op, operands: slices.Clone(inputs)}
}

// Shared is like Op for a node that may have other readers, and then stays for them.
func Shared(op string, inputs ...*Pattern) *Pattern {
	p := Op(op, inputs...)
	p.shared = true
	return p
}

// validate catches a misspelt standard operator, which would silently never match.
func (p *Pattern) validate() error {
	if p == nil {
		return errors.New("an input of Op is nil; use Any or Optional")
	}
	if p.kind == opKind && !strings.Contains(p.op, "::") && schema.Versions("", p.op) == nil {
		return unknownOp(p.op)
	}
	for _, operand := range p.operands {
		if err := operand.validate(); err != nil {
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
