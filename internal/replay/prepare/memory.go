package prepare

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/base/lists"
)

// A Memory keeps what replays for one runtime have folded, so that the next, of a similar model, need not compute it again.
// It serves one replay at a time.
type Memory struct {
	folds []*folded // by node id
}

// A folded is a node with small results, and all that these depend on.
type folded struct {
	domain, op string
	opset      int
	attrs      []*graph.Attribute
	inputs     []*graph.Tensor
	inferred   []*shape.Fact // of the outputs, before the fold
	outputs    []*graph.Tensor
	made       int64 // see maxMadeElements
}

// remembers reports whether folds go through the memory. They do not if the state of the replay has a say in them.
func (r *replay) remembers() bool {
	return r.memory != nil && r.failure == nil && !r.inlinedBranch && r.made.Load() < maxMadeElements/2
}

// foldAgain folds n if the memory has a node like it, with the very same inputs.
func (r *replay) foldAgain(n *graph.Node) (done bool) {
	if !r.remembers() || n.ID() >= len(r.memory.folds) {
		return false
	}
	f := r.memory.folds[n.ID()]
	sameInput := func(t *graph.Tensor, v *graph.Value) bool { return t == v.Constant() }
	sameOutput := func(f *shape.Fact, v *graph.Value) bool { return shape.Interchangeable(f, r.Facts.Of(v)) }
	if f == nil || f.op != n.Op() || f.domain != n.Domain() || f.opset != n.Opset() || !slices.Equal(f.attrs, n.Attrs()) ||
		!slices.EqualFunc(f.inputs, n.Inputs(), sameInput) || !slices.EqualFunc(f.inferred, n.Outputs(), sameOutput) {
		return false
	}
	r.made.Add(f.made)
	r.becomeConstants(n, f.outputs...)
	return true
}

// remember notes the results of a node that is about to be folded.
func (r *replay) remember(n *graph.Node, outputs []*graph.Tensor, made int64) {
	if !r.remembers() || slices.ContainsFunc(n.Inputs(), r.isCostly) || made > maxEagerElements {
		return
	}
	if n.ID() >= len(r.memory.folds) {
		r.memory.folds = lists.Extended(r.memory.folds, r.Model.NodeIDs())
	}
	r.memory.folds[n.ID()] = &folded{
		n.Domain(), n.Op(), n.Opset(), n.Attrs(), lists.Map(n.Inputs(), (*graph.Value).Constant), lists.Map(n.Outputs(), r.Facts.Of), outputs, made,
	}
}

func (r *replay) isCostly(v *graph.Value) bool {
	return v != nil && (v.Constant().Len() > maxEagerElements || r.deferred[v.Constant()])
}
