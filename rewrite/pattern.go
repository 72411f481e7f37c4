package rewrite

import "github.com/onnxtool/onnxtool/internal/edit"

// A Pattern describes a value. One that appears twice in a rule stands for the
// same value both times, and a [Match] tells which. Patterns never change, so
// rules and goroutines may share them.
type Pattern struct{ own edit.Pattern }

// Any matches any value.
func Any() *Pattern { return &Pattern{*edit.Any()} }

// Optional matches any value, or an omitted input, for which Match.Value gives nil.
func Optional() *Pattern { return &Pattern{*edit.Optional()} }

// Const matches a value whose elements Match.Constant can give.
func Const() *Pattern { return &Pattern{*edit.Const()} }

// Scalar matches a constant of one element that is number, rounded to its float type.
// Unlike other patterns, it may stand for a different value each time that it appears.
func Scalar(number float64) *Pattern { return &Pattern{*edit.Scalar(number)} }

// Op matches the first output of a node, whose operator is written "Op" or
// "domain::Op". The node must have exactly these inputs, in either order if there
// are two and the operator is commutative. With none given, it may have any.
// Attributes are for the rule's When to check.
//
// Inside a pattern, the node must have no reader outside the match, so that it goes away; see Shared.
func Op(op string, inputs ...*Pattern) *Pattern { return &Pattern{*edit.Op(op, inner(inputs)...)} }

// Shared is like Op for a node that may have other readers, and then stays for them.
func Shared(op string, inputs ...*Pattern) *Pattern {
	return &Pattern{*edit.Shared(op, inner(inputs)...)}
}

func (p *Pattern) inner() *edit.Pattern {
	if p == nil {
		return nil
	}
	return &p.own
}

func inner(patterns []*Pattern) (list []*edit.Pattern) {
	for _, p := range patterns {
		list = append(list, p.inner())
	}
	return list
}
