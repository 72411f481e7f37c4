package profile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// Host returns which operands the target's kernel for a node keeps in the host's memory.
func (t *Target) Host(n *graph.Node) Host {
	if op, _ := t.Entry(OpName(n)); op != nil {
		return op.Host
	}
	return Host{}
}

// Input reports whether input i is in the host's memory.
func (h Host) Input(i int) bool { return h.Inputs&RangeOf(i) != 0 }

// Output reports whether output i is in the host's memory.
func (h Host) Output(i int) bool { return h.Outputs&RangeOf(i) != 0 }

// otherKernel says how to reach an alternative that takes the unit's types: by an option, or else by another opset.
// It returns "" if there is none.
func (j *judge) otherKernel(alternatives []Rule, u *unit.Unit) string {
	var opsets Range
	for _, rule := range alternatives {
		withOptions, atAnyOpset := rule, rule
		withOptions.Options, atAnyOpset.Opsets = nil, 0
		if names := slices.Sorted(maps.Keys(rule.Options)); len(names) == 1 && j.check(&withOptions, u) == nil {
			return fmt.Sprintf("set the provider's option %s to %s", names[0], rule.Options[names[0]])
		}
		if rule.If == nil && rule.Opsets != 0 && j.typesAreKnown(&rule, u) && j.check(&atAnyOpset, u) == nil {
			opsets |= rule.Opsets
		}
	}
	if opsets == 0 {
		return ""
	}
	return wrongOpset(u.Node, opsets).Remedy
}

// typesAreKnown reports whether the node's schema has all of a rule's type variables, which versions may rename.
func (j *judge) typesAreKnown(rule *Rule, u *unit.Unit) bool {
	op := schema.Of(u.Node)
	for name := range rule.Types {
		if op == nil || !slices.ContainsFunc(slices.Concat(op.Inputs, op.Outputs), func(p schema.Param) bool { return p.TypeVar == name }) {
			return false
		}
	}
	return true
}
