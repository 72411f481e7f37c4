package profile

import (
	"fmt"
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
	var relaxed Rule
	for i := range alternatives {
		rule := &alternatives[i]
		if len(rule.Options) == 1 {
			relaxed = *rule
			relaxed.Options = nil
			if met, _ := j.holds(&relaxed, u); met {
				name := sortedKeys(rule.Options)[0]
				return fmt.Sprintf("set the provider's option %s to %s", name, rule.Options[name])
			}
		}
		if rule.If == nil && rule.Opsets != 0 && j.typesAreKnown(rule, u) {
			relaxed = *rule
			relaxed.Opsets = 0
			if met, _ := j.holds(&relaxed, u); met {
				opsets |= rule.Opsets
			}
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
		hasIt := func(p schema.Param) bool { return p.TypeVar == name }
		if op == nil || !slices.ContainsFunc(op.Inputs, hasIt) && !slices.ContainsFunc(op.Outputs, hasIt) {
			return false
		}
	}
	return true
}
