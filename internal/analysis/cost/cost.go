// Package cost counts a model's parameters, arithmetic and memory, as
// expressions in its dims.
package cost

import (
	"strconv"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Cost is what a node or a model takes. A part that cannot be known is the unknown expression.
type Cost struct {
	// Parameters counts the elements of stored weights, which are all stored
	// tensors but scalar Constant nodes and those of type int64, bool or string.
	Parameters sym.Expr
	// MACs counts the multiply-accumulates of convolutions, matrix products, attention and recurrent layers.
	MACs sym.Expr
	// Bytes counts what is read and written, weights included.
	Bytes sym.Expr
}

var (
	zero = sym.Int(0)
	free = Cost{zero, zero, zero}
)

type lookup = func(*graph.Value) *shape.Fact

// Of returns the cost of running n once. That of a call includes the function's
// body. That of an If or a Loop leaves out the nodes of its subgraphs.
func Of(n *graph.Node, t *facts.Table) Cost {
	c := work(n, t)
	c.Parameters = Parameters(n)
	return c
}

// Parameters returns Of(n, t).Parameters, and is quicker.
func Parameters(n *graph.Node) sym.Expr {
	total, counted := zero, map[*graph.Value]bool{}
	for _, v := range n.Inputs() {
		if v == nil {
			continue
		}
		if count := parameters(v); count != zero && !counted[v] {
			total, counted[v] = sym.Add(total, count), true
		}
	}
	return total
}

// MACs returns Of(n, t).MACs, and is quicker.
func MACs(n *graph.Node, t *facts.Table) sym.Expr {
	if n.Callee() != nil {
		return work(n, t).MACs
	}
	return macs(n, n, t.Of)
}

// Total returns the cost of one run of the model. A shared weight counts once,
// an If as its dearer branch, and a loop's body once for each iteration.
func Total(t *facts.Table) Cost {
	return totalOf(t, func(n *graph.Node) Cost { return work(n, t) })
}

// TotalWithoutBytes is Total with Bytes left at 0, and is much quicker.
func TotalWithoutBytes(t *facts.Table) Cost {
	return totalOf(t, func(n *graph.Node) Cost { return Cost{zero, MACs(n, t), zero} })
}

func totalOf(t *facts.Table, costOf func(*graph.Node) Cost) Cost {
	total := sum(t.Model().Graph(), func(n *graph.Node) step { return step{costOf(n), repeats(n, n, t.Of)} })
	for g := range t.Model().Graphs() {
		for v := range g.Values() {
			total.Parameters = sym.Add(total.Parameters, parameters(v))
		}
	}
	return total
}

// A step is a node's own cost, and how often its subgraphs run.
type step struct {
	Cost
	repeats sym.Expr
}

// work is Of without the parameters.
func work(n *graph.Node, t *facts.Table) Cost {
	if n.Callee() == nil {
		return Cost{zero, macs(n, n, t.Of), traffic(n, t.Of)}
	}
	// A call is visited after its body, so the steps of a body are those of the latest call.
	steps := map[*graph.Node]step{}
	take := func(n *graph.Node) step {
		s := steps[n]
		delete(steps, n)
		return s
	}
	t.VisitCall(n, func(inner, resolved *graph.Node, of lookup) {
		if callee := inner.Callee(); callee != nil {
			steps[inner] = step{Cost: sum(callee.Body(), take)}
		} else {
			steps[inner] = step{Cost{zero, macs(inner, resolved, of), traffic(inner, of)}, repeats(inner, resolved, of)}
		}
	})
	return sum(n.Callee().Body(), take)
}

func sum(g *graph.Graph, stepOf func(*graph.Node) step) Cost {
	var operations, bytes sym.Tally
	for n := range g.Nodes() {
		s, dearest := stepOf(n), free
		for _, inner := range n.Subgraphs() {
			c := sum(inner, stepOf)
			dearest.MACs = sym.Max(dearest.MACs, sym.Mul(c.MACs, s.repeats))
			dearest.Bytes = sym.Max(dearest.Bytes, sym.Mul(c.Bytes, s.repeats))
		}
		for _, c := range []Cost{s.Cost, dearest} {
			operations.Add(c.MACs)
			bytes.Add(c.Bytes)
		}
	}
	return Cost{zero, operations.Expr(), bytes.Expr()}
}

// repeats returns how often the node runs a subgraph at most. Where only a run can tell, that is a fresh name.
func repeats(n, resolved *graph.Node, of lookup) sym.Expr {
	var count sym.Expr
	switch {
	case n.Is("Loop"):
		if limit := of(n.Input(0)).Elements; len(limit) == 1 && !sym.Less(sym.Int(1<<30), limit[0]) {
			count = sym.Max(limit[0], zero)
		}
	case n.Is("Scan"):
		axis := int64(0)
		if axes := ops.Ints(resolved, "scan_input_axes"); len(axes) > 0 {
			axis = axes[len(axes)-1]
		}
		if last := of(n.Input(len(n.Inputs()) - 1)); n.Opset() < 9 {
			count = sym.Mul(last.Dim(0), last.Dim(1))
		} else {
			count = last.Dim(int(axis))
		}
	case n.Is("SequenceMap"):
		count = of(n.Input(0)).Inside().Length
	default:
		return sym.Int(1)
	}
	if !count.Known() {
		return sym.Name("iterations_" + strconv.Itoa(n.ID()))
	}
	return count
}

// parameters returns the number of weights that v stores.
func parameters(v *graph.Value) sym.Expr {
	stored := query.Stored(v)
	if stored == nil || (v.Producer() != nil && len(stored.Shape()) == 0) {
		return zero
	}
	if t := stored.Type(); t == tensorvalue.Int64 || t == tensorvalue.Bool || t == tensorvalue.String {
		return zero
	}
	for _, use := range v.Uses()[:min(1, len(v.Uses()))] {
		if op := use.Node.Op(); use.Index == 1 && (op == "MatMulNBits" || op == "MatMulBnb4") { // several to a byte
			return sym.Mul(sym.Int(ops.Int(use.Node, "K")), sym.Int(ops.Int(use.Node, "N")))
		}
	}
	count, err := tensorvalue.Count(stored.Shape())
	if err != nil {
		return sym.Expr{}
	}
	return sym.Int(count)
}
