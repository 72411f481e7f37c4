package prepare

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/replay/order"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const (
	// maxFoldedBytes is the runtime's limit on the results of one node.
	maxFoldedBytes = 1 << 30
	// maxEagerElements is the size up to which the replay computes a result at once.
	// That covers arithmetic on shapes, and leaves weights alone.
	maxEagerElements = 256
	// The replay computes no more than this in all, beyond what the file holds, and
	// spends at most maxFoldSteps on a node. Other results have a shape, but no value.
	maxMadeElements, maxFoldSteps = 1 << 25, 1 << 28
)

// foldNode replaces n by constants, or an If by its branch, where the runtime does.
func (r *replay) foldNode(n *graph.Node) {
	if len(n.Subgraphs()) > 0 {
		r.foldIf(n)
		return
	}
	r.Refresh(n)
	switch {
	case n.Is("Shape"):
		r.foldShape(n)
	case slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return v != nil && v.Constant() == nil }):
	case !isDeterministic(n), ops.IsDequantize(n) && !startsConstantUnit(n):
	case r.foldAgain(n):
	case r.release.Has(release.GuardsFolding) && !r.fitsFoldingLimit(n):
	case r.hasKernel(n):
		// The runtime infers the node again, now that its inputs are constants. After it has inlined a branch, it may miss a fault.
		if !r.inlinedBranch {
			r.failure = cmp.Or(r.failure, r.checkConstraints(n))
		}
		r.fold(n)
	}
}

func (r *replay) foldShape(n *graph.Node) {
	if dims, static := r.Facts.Of(n.Input(0)).Static(); static {
		start, end := ops.ShapeRange(n, len(dims))
		r.cut(n, 0)
		r.becomeConstants(n, graph.NewTensor(tensorvalue.Vector(dims[start:end]...)))
	}
}

func (r *replay) foldIf(n *graph.Node) {
	condition, known := r.single(n.Input(0))
	if !n.Is("If") || !known {
		return
	}
	name := "else_branch"
	if condition != 0 {
		name = "then_branch"
	}
	branch := n.Attr(name).Graph()
	r.inlinedBranch = true
	order.Store(branch)
	type reading struct {
		graph.Use
		fact *shape.Fact
	}
	var readings []reading
	for _, v := range n.Outputs() {
		if uses := v.Uses(); len(uses) > 0 {
			readings = append(readings, reading{uses[0], r.Facts.Of(v)})
		}
	}
	r.edits++
	firstCopy := r.Model.NodeIDs()
	for _, copied := range r.InlineBranch(n, branch) {
		copied.SetName("_if_" + name + "_" + copied.Op())
		r.Credit(copied, n)
		r.unlinked[copied] = n.Graph().Owner() == nil
	}
	// Until the next resolve, readers know only what held for both branches.
	for _, read := range readings {
		if v := read.Node.Input(read.Index); v.Producer() != nil && v.Producer().ID() >= firstCopy {
			r.Facts.Set(v, read.fact)
			r.Touch(v.Producer())
		}
	}
}

// startsConstantUnit reports whether a DequantizeLinear feeds an operator of one
// input, and that a QuantizeLinear. Any other stays, for the sake of quantized kernels.
func startsConstantUnit(dq *graph.Node) bool {
	n := child(dq)
	return n != nil && len(n.Inputs()) == 1 && len(n.Outputs()) == 1 && len(n.Subgraphs()) == 0 &&
		isDeterministic(n) && ops.IsQuantize(child(n))
}

// fitsFoldingLimit reports whether the runtime can tell the size of n's results in advance, and accepts it.
func (r *replay) fitsFoldingLimit(n *graph.Node) bool {
	if n.Is("Unique") { // it takes the input's size for a bound
		return true
	}
	var total int64
	for _, v := range n.Outputs() {
		if v == nil {
			continue
		}
		dims, static := r.Facts.Of(v).Static()
		count, err := tensorvalue.Count(dims)
		if !static || err != nil || count > maxFoldedBytes {
			return false
		}
		total += count * int64(max(1, r.Elem(v).Bits()/8))
	}
	return total <= maxFoldedBytes
}

// fold makes constants of the results of n, whose inputs are constant. It does
// nothing if they are no tensors, or their shapes cannot be had.
func (r *replay) fold(n *graph.Node) {
	static, small := true, true
	for _, v := range n.Outputs() {
		if v == nil {
			continue
		}
		if r.Facts.Of(v).Kind != graph.TensorKind {
			return
		}
		dims, known := r.Facts.Of(v).Static()
		count, err := tensorvalue.Count(dims)
		static, small = static && known && err == nil, small && count <= maxEagerElements
	}
	if small && !slices.ContainsFunc(n.Inputs(), r.isCostly) || !static {
		if done := r.foldNow(n); done || !static {
			return
		}
	}
	r.foldLater(n)
}

// foldNow computes n. It is false if the replay cannot, although the runtime could.
func (r *replay) foldNow(n *graph.Node) (done bool) {
	inputs := make([]*tensorvalue.Value, len(n.Inputs()))
	for i, v := range n.Inputs() {
		if v == nil {
			continue
		}
		if inputs[i] = r.Facts.Constant(v); inputs[i] == nil {
			return false
		}
	}
	made := r.made.Load()
	results, err := r.evaluate(n, inputs, r.storedElements(n))
	if errors.Is(err, eval.ErrUnsupported) {
		return false
	}
	if err != nil {
		if !r.release.Has(release.GuardsFolding) {
			r.breaks(n, "ONNX Runtime %s fails as it folds this %s: %v", r.release, n.Op(), err)
		}
		return true
	}
	tensors := make([]*graph.Tensor, len(n.Outputs()))
	for i, v := range n.Outputs() {
		if v != nil {
			tensors[i] = graph.NewTensor(results[i])
		}
	}
	r.remember(n, tensors, r.made.Load()-made)
	r.becomeConstants(n, tensors...)
	return true
}

// foldLater makes constants that are computed, once, if one of them is read.
// Any target that shares the preparation may do that, while another edits the model.
func (r *replay) foldLater(n *graph.Node) {
	sources := make([]*graph.Tensor, len(n.Inputs()))
	for i, v := range n.Inputs() {
		sources[i] = v.Constant()
	}
	recipe, stored := query.StandIn(n, n.Attrs(), func(v *graph.Value) bool { return v == nil }), r.storedElements(n)
	compute := sync.OnceValues(func() ([]*tensorvalue.Value, error) {
		inputs, err := tensors.ReadAll(sources)
		if err != nil {
			return nil, err
		}
		return r.evaluate(recipe, inputs, stored)
	})
	tensors := make([]*graph.Tensor, len(n.Outputs()))
	for i, v := range n.Outputs() {
		if v == nil {
			continue
		}
		dims, _ := r.Facts.Of(v).Static()
		tensors[i] = r.deferTensor(r.Elem(v), dims, func() (*tensorvalue.Value, error) {
			results, err := compute()
			if err != nil {
				return nil, err
			}
			return results[i].Clone(), nil
		})
	}
	r.becomeConstants(n, tensors...)
}

// storedElements counts the elements of n's inputs that take no computing.
func (r *replay) storedElements(n *graph.Node) (count int64) {
	for _, v := range n.Inputs() {
		if t := v.Constant(); t != nil && !r.deferred[t] {
			count += min(t.Len(), maxFoldedBytes)
		}
	}
	return count
}

func (r *replay) evaluate(n *graph.Node, inputs []*tensorvalue.Value, stored int64) ([]*tensorvalue.Value, error) {
	room := max(maxMadeElements-r.made.Load(), maxEagerElements)
	results, err := eval.Limits{Elements: stored + room, Steps: stored + maxFoldSteps}.Run(n, inputs)
	for _, v := range results {
		if v != nil {
			r.made.Add(max(int64(v.Len())-stored, 0))
		}
	}
	return results, err
}

// becomeConstants removes n, whose outputs stay as initializers.
func (r *replay) becomeConstants(n *graph.Node, tensors ...*graph.Tensor) {
	for i, t := range tensors {
		if t != nil {
			r.Materialize(n.Output(i), t)
		}
	}
	r.remove(n)
}
