package cure

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// operatorCures rewrite one operator each. Within a family, the rule that changes least comes first.
var operatorCures = sync.OnceValue(func() []*Cure {
	return slices.Concat([]*Cure{DropEmpty, AgreeOnShapes}, spellingCures(), vendorCures(), expertCures(), attentionCures(), poolCures(), convCures(), resizeCures(), layoutCures(),
		indexCures(), normCures(), productCures(), reduceCures(), mathCures(), angleCures(), recurrentCures(), loopCures(), regionCures(),
		integerCures(), castCures(), narrowingCures(), wideIntegerCures(), nanCures(), definitionCures(), speedCures())
})

// A rewrite is an edit.Rewrite that has the methods of site at hand.
type rewrite func(s site) error

// operator declares an exact cure. Operators is a list divided by spaces; an empty one means all.
func operator(name, doc, operators string, apply rewrite, codes ...string) *Cure {
	c := &Cure{Rule: edit.Rule{Name: name, Doc: doc, Ops: strings.Fields(operators), Cures: codes}}
	return c.rewriting(apply)
}

// rewriting makes the cure apply a rewrite at each node of its operators.
func (c *Cure) rewriting(apply rewrite) *Cure {
	c.rewrite, c.Careful = apply, true
	c.Whole = func(e *edit.Editor, at Case) (Outcome, error) {
		other := func(n *graph.Node) bool { return !c.Applies(query.OpName(n)) }
		count, err := rewriteEach(e, slices.DeleteFunc(slices.Clone(at.Nodes), other), apply)
		return Outcome{Count: count}, err
	}
	return c
}

// rewriteEach counts the nodes that it changes. If there are none, the error may say why.
func rewriteEach(e *edit.Editor, nodes []*graph.Node, apply rewrite) (count int, declined error) {
	for _, n := range nodes {
		switch changed, err := rewriteAt(e, n, apply); {
		case !changed:
			declined = cmp.Or(declined, err)
		case err != nil:
			return 0, err
		default:
			count++
		}
	}
	if count == 0 {
		return 0, declined
	}
	e.Unshadow()
	return count, nil
}

// rewriteAt applies a rewrite to one node. After a change with an error, the model is of no use.
func rewriteAt(e *edit.Editor, n *graph.Node, apply rewrite) (changed bool, err error) {
	if n.Removed() || schema.Of(n) == nil || !e.Sound(n) || !edit.Needed(n) {
		return false, nil
	}
	firstNew := e.Model.NodeIDs()
	if changed, err = e.Apply(n, func(s edit.Site) error { return apply(site{s}) }); changed && err == nil {
		err = checkBuilt(e, firstNew)
	}
	return changed, err
}

// within makes a cure approximate.
func (c *Cure) within(bound string) *Cure {
	c.Kind, c.Bound = Approximate, bound
	return c
}

// lacking returns the codes of an operator that a target does not have, and some more.
func lacking(more ...string) []string {
	return append([]string{reason.NoBuilder, reason.NoKernel, reason.Opset}, more...)
}

// lowered is the rewrite that the opset converter has for the same purpose.
func lowered(l edit.Rewrite) rewrite {
	return func(s site) error { return l(s.Site) }
}

// checkBuilt spares each rewrite the question of which opset first had an operator, attribute or type.
func checkBuilt(e *edit.Editor, firstNew int) error {
	for id := firstNew; id < e.Model.NodeIDs(); id++ {
		n := e.Model.NodeByID(id)
		if n == nil || n.Removed() || n.Callee() != nil || n.Domain() != "" && schema.Of(n) == nil { // those are copies from a loop's body
			continue
		}
		if op := schema.Of(n); op == nil || op.Deprecated || !e.Sound(n) || !suitsSchema(e, n, op) {
			return fmt.Errorf("it needs a form of %s that opset %d lacks", n.Op(), n.Opset())
		}
	}
	return nil
}

func suitsSchema(e *edit.Editor, n *graph.Node, op *schema.Op) bool {
	for i, v := range n.Inputs() {
		if f := e.Facts.Of(v); f.Kind == graph.TensorKind && f.Elem.Valid() && !op.Input(i).Types.Tensor.Has(f.Elem) {
			return false
		}
	}
	return !slices.ContainsFunc(n.Attrs(), func(a *graph.Attribute) bool { return op.Attribute(a.Name()) == nil })
}

func definitionCures() []*Cure {
	expand := operator("expand-function", "replace an operator by the nodes that ONNX defines it as", "", expandFunction,
		lacking(reason.Attribute, reason.Arity, reason.Rank, reason.ConstantInput, "small-partition", "lost-input")...)
	// A last resort, whose nodes are often refused too, unless they are plain arithmetic.
	expand.Suits = func(n *graph.Node) bool { return n.Is("Attention", "RotaryEmbedding") }
	return []*Cure{expand}
}

// expandFunction leaves the operators that are defined as a Loop, which is slower and which no accelerator takes.
func expandFunction(s site) error {
	if s.Node.Is("Range", "SequenceMap") {
		return nil
	}
	if s.Node.Is("ReduceL1") { // its definition passes on omitted axes, which crashes ONNX Runtime on an empty input
		return expandReduction(s)
	}
	return opset.Body(s.Site)
}
