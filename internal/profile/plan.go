package profile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// A rulePlan holds the checks that a rule needs. It also fixes the order in which the
// rule's maps are checked, and so which refusal is reported.
type rulePlan struct {
	steps           []step
	inputs, outputs []tensorAt
	attributes      []string
}

type step func(*judge, *Rule, *unit.Unit) *Reason

type tensorAt struct {
	positions Range
	Tensor
}

func (op *Op) plan() {
	if op != nil {
		op.walk("", func(_ string, r *Rule) {
			r.planned = rulePlan{stepsOf(r), inOrder(r.Inputs), inOrder(r.Outputs), sortedKeys(r.Attributes)}
		}, func(string, *Finding) {})
	}
}

func stepsOf(r *Rule) (steps []step) {
	add := func(s step, needed bool) {
		if needed {
			steps = append(steps, s)
		}
	}
	add((*judge).machine, len(r.Devices)+len(r.SoCs)+len(r.Lacks)+len(r.Options) > 0)
	add((*judge).scope, r.Ops != nil || r.Opsets != 0 || r.Quantized != nil)
	add((*judge).counts, r.InputCount|r.OutputCount != 0)
	add((*judge).tensors, r.Tensors != nil || len(r.Inputs)+len(r.Outputs) > 0)
	add((*judge).typeVariables, len(r.Types) > 0)
	add((*judge).signatures, len(r.Signatures) > 0)
	add((*judge).attributes, len(r.Attributes) > 0)
	add((*judge).predicates, len(r.Predicates) > 0)
	add((*judge).nested, len(r.Refuse)+len(r.All) > 0 || r.Not != nil)
	add((*judge).alternatives, len(r.Any) > 0)
	return steps
}

func inOrder(tensors map[Range]Tensor) []tensorAt {
	return lists.Map(sortedKeys(tensors), func(positions Range) tensorAt { return tensorAt{positions, tensors[positions]} })
}

// sortedKeys allocates nothing for the many maps that are empty.
func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K {
	if len(m) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(m))
}

// narrowed returns an entry without the rules that never apply to the target, so that no node has to ask again.
func (t *Target) narrowed(op *Op) *Op {
	if op == nil {
		return nil
	}
	narrow := func(r Rule) *Rule {
		r.All = slices.DeleteFunc(slices.Clone(r.All), func(part Rule) bool { return part.If != nil && part.If.If == nil && !t.within(&part.If.Scope) })
		return &r
	}
	own := *op
	if own.Rule = *narrow(op.Rule); op.Compiles != nil {
		own.Compiles = narrow(*op.Compiles)
	}
	return &own
}
