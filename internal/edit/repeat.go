package edit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A Repeater writes the body of a Loop or Scan out before that node, one step at a time.
// The steps share the body's weights, and all that does not depend on its inputs.
type Repeater struct {
	e      *Editor
	owner  *graph.Node
	body   *graph.Graph
	copier *graph.Copier
	nodes  []*graph.Node // that the next step copies
	steps  int
	// lent has the constants of the body's own subgraphs, which the steps read from the owner's graph.
	lent map[*graph.Value]*graph.Value
}

// mostRepeated is the most elements of a subgraph's constant that each step has for itself. Inference needs axes and shapes at hand.
const mostRepeated = 64

// Repeat prepares to write out body, a subgraph of n.
func (e *Editor) Repeat(n *graph.Node, body *graph.Graph) *Repeater {
	r := &Repeater{e: e, owner: n, body: body, copier: e.hoistInitializers(n, body), lent: map[*graph.Value]*graph.Value{}}
	r.nodes, _ = body.Sorted()
	r.copier.Name = func(name string) string { return fmt.Sprintf("%s.%d", name, r.steps) }
	return r
}

// Step adds one more copy of the body, which reads the given inputs, and returns its outputs.
func (r *Repeater) Step(inputs []*graph.Value) (outputs []*graph.Value) {
	for i, v := range r.body.Inputs()[:len(inputs)] {
		r.copier.Values[v] = inputs[i]
	}
	for _, n := range r.nodes {
		if n.Is("Identity") {
			r.copier.Values[n.Output(0)] = r.copyOf(n.Input(0))
			continue
		}
		r.e.copyBefore(r.copier, r.owner, n, r.standIn)
	}
	for _, v := range r.body.Outputs() {
		outputs = append(outputs, r.copyOf(v))
	}
	if r.steps++; r.steps == 1 {
		r.nodes = varying(r.body)
	}
	return outputs
}

func (r *Repeater) copyOf(v *graph.Value) *graph.Value { return cmp.Or(r.copier.Values[v], v) }

func (r *Repeater) standIn(copied, original *graph.Node) {
	if name := original.Name(); name != "" {
		copied.SetName(r.e.NodeName(r.copier.Name(name)))
	}
	r.e.standIn(copied, original)
	for i, v := range original.Inputs() {
		if t := v.Constant(); t != nil && t.Len() > mostRepeated && copied.Input(i).Graph() != r.owner.Graph() && copied.Input(i) != v {
			if r.lent[v] == nil {
				r.lent[v] = r.e.At(r.owner).namedTensor(r.e.Model.FreshName(v.Name()), t)
			}
			r.e.SetInput(copied, i, r.lent[v])
		}
	}
}

// MayVary reports whether a node may give other results for the same inputs, as far as its operator tells.
func MayVary(n *graph.Node) bool {
	return ops.IsRandom(n) || len(n.Subgraphs()) > 0 || n.Domain() != "" && !ops.IsQuantizer(n) || n.Callee() != nil
}

// varying returns, in order, the nodes of a Loop's or Scan's body whose results may differ from step to step.
func varying(body *graph.Graph) []*graph.Node {
	varies := map[*graph.Node]bool{}
	isNew := func(v *graph.Value) bool {
		return v != nil && v.Graph() == body && (v.IsInput() || varies[v.Producer()])
	}
	nodes, _ := body.Sorted()
	for _, n := range nodes {
		varies[n] = MayVary(n) || slices.ContainsFunc(n.Inputs(), isNew)
	}
	return slices.DeleteFunc(nodes, func(n *graph.Node) bool { return !varies[n] })
}
