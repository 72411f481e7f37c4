package prepare

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/limits"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/replay/order"
)

// InlineFunctions is the step between Load and Level1, which the runtime takes
// only if the model has functions of its own. It expands each node that has a
// body, the model's or ONNX's, and that no provider takes, until none is left.
//
// Claimed returns the nodes of one graph that a provider other than the CPU
// would take as they are. It may be nil. The error is a *Failure.
func InlineFunctions(e *edit.Editor, o Options, claimed func(*graph.Graph) []*graph.Node) error {
	if len(e.Model.Functions()) == 0 {
		return nil
	}
	if _, err := limits.Expansion(e.Model); err != nil {
		return invalid(nil, "%v", err)
	}
	r := newReplay(e, o)
	for {
		var unclaimed []*graph.Node
		for _, g := range slices.Backward(slices.Collect(e.Model.Graph().Graphs())) {
			unclaimed = append(unclaimed, r.unclaimedCalls(g, claimed)...)
		}
		if changed, err := r.expandAll(unclaimed); err != nil || !changed {
			return err
		}
	}
}

func (r *replay) unclaimedCalls(g *graph.Graph, claimed func(*graph.Graph) []*graph.Node) []*graph.Node {
	calls := slices.DeleteFunc(order.ByIndex(g), func(n *graph.Node) bool { return !r.hasBody(n) || r.hasKernel(n) })
	if len(calls) == 0 || claimed == nil {
		return calls
	}
	taken := map[*graph.Node]bool{}
	for _, n := range claimed(g) {
		taken[n] = true
	}
	return slices.DeleteFunc(calls, func(n *graph.Node) bool { return taken[n] })
}

// Expand replaces those of the nodes that have a body by it, as the runtime does
// after partitioning with the nodes that no provider took. It reports whether
// there were any. The error is a *Failure.
func Expand(e *edit.Editor, o Options, nodes []*graph.Node) (changed bool, err error) {
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b *graph.Node) int { return a.ID() - b.ID() })
	return newReplay(e, o).expandAll(nodes)
}

func (r *replay) expandAll(nodes []*graph.Node) (changed bool, err error) {
	for _, n := range nodes {
		f := r.bodyOf(n)
		if f == nil || n.Removed() {
			continue
		}
		if failure := r.expand(n, f); failure != nil {
			return true, failure
		}
		changed = true
	}
	if changed {
		r.absorbConstants(r.Model.Graph())
		r.resolve()
		r.storeOrder()
	}
	return changed, nil
}

func (r *replay) expand(call *graph.Node, f *graph.Function) *Failure {
	for i, v := range call.Outputs() {
		if results := f.Body().Outputs(); v.IsUsed() && (i >= len(results) || !givesValue(call, results[i])) {
			return invalid(call, "function %s does not compute %q", f, v.Name())
		}
	}
	for _, n := range r.Inline(call, f) {
		if failure := r.checkNested(n); failure != nil {
			return failure
		}
	}
	return nil
}

// givesValue reports whether a function's result is computed, or is an input that the call provides.
func givesValue(call *graph.Node, result *graph.Value) bool {
	return result.Producer() != nil || call.Input(slices.Index(result.Graph().Inputs(), result)) != nil
}

func (r *replay) checkNested(n *graph.Node) *Failure {
	failure := r.checkNode(n)
	for _, sub := range n.Subgraphs() {
		for inner := range sub.AllNodes() {
			if failure == nil {
				failure = r.checkNode(inner)
			}
		}
	}
	return failure
}

func (r *replay) hasBody(n *graph.Node) bool {
	if op := schema.Of(n); op != nil {
		return op.HasBody || op.Vendor && r.bodyOf(n) != nil
	}
	return n.Callee() != nil
}

// bodyOf prefers an operator to a function of the same name, as the runtime does.
func (r *replay) bodyOf(n *graph.Node) *graph.Function {
	if schema.Of(n) == nil {
		return n.Callee()
	}
	if f, ok := ops.Body(n, r.Facts.TypeOf); ok && !ops.BodyIsStale(n, f) {
		return f
	}
	return nil
}
