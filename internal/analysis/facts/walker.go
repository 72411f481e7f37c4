package facts

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/limits"
)

// Loops are inferred more than once and functions once a call, so nesting
// multiplies the work. Past this many steps for each node, they give unknown.
const stepsPerNode, stepsPerCalledNode, leastSteps = 64, 8, 1 << 16

// A walker infers nodes, of the model itself or of one call of a function.
type walker struct {
	table *Table
	frame *frame // nil outside a call
	quiet bool   // problems are not recorded
	steps int    // that remain
	loops int    // that are being iterated around the node

	callFacts []*shape.Fact // by value id, for the values of the functions being called
	visit     Visitor

	call shape.Call   // reused
	at   *graph.Node  // the node of call
	out  []shape.Fact // reused
	pool shape.Pool
}

func (t *Table) walker() *walker {
	w := &t.scratch
	if w.table == nil {
		w.table = t
		w.call.Runtime = t.options.Runtime
		w.call.MayBeEmpty = t.options.Proven && !t.options.NotEmpty && !t.options.Runtime
		w.call.Fresh = func(output, axis int) sym.Expr { return w.fresh(w.at, output, axis, DataDependent) }
	}
	w.steps = leastSteps + stepsPerNode*t.model.NodeIDs() + stepsPerCalledNode*t.called
	return w
}

func (w *walker) of(v *graph.Value) *shape.Fact {
	if w.frame == nil || v == nil {
		return w.table.Of(v)
	}
	if f := load(w.callFacts, v); f != nil {
		return f
	}
	return shape.Stored(v.Constant())
}

func (w *walker) set(v *graph.Value, f *shape.Fact) {
	if w.frame == nil {
		store(&w.table.facts, v, f)
	} else {
		store(&w.callFacts, v, f)
	}
}

func (w *walker) graph(g *graph.Graph) {
	for _, n := range w.sorted(g) {
		w.node(n)
	}
}

func (w *walker) sorted(g *graph.Graph) []*graph.Node {
	nodes, err := g.Sorted() // in a cycle, a value that is read too early is unknown
	w.table.cyclic = w.table.cyclic || err != nil
	return nodes
}

// outputs returns the facts of a graph's outputs.
func (w *walker) outputs(g *graph.Graph) []*shape.Fact { return w.all(nil, g.Outputs()) }

func (w *walker) all(facts []*shape.Fact, values []*graph.Value) []*shape.Fact {
	for _, v := range values {
		facts = append(facts, w.of(v))
	}
	return facts
}

func (w *walker) node(n *graph.Node) (changed bool) {
	w.steps--
	if w.frame == nil && len(w.table.problems) > 0 {
		delete(w.table.problems, n.ID())
	}
	resolved := w.resolve(n)
	if resolved.Is("Constant") && n.Output(0) != nil {
		changed = w.constant(n.Output(0), resolved.Output(0).Constant())
	} else {
		out := append(w.out[:0], make([]shape.Fact, len(n.Outputs()))...)
		w.out = nil // the nodes of a subgraph or a call need another
		cause := w.infer(n, resolved, out)
		for i, v := range n.Outputs() {
			changed = (v != nil && w.finish(v, &out[i], cause)) || changed
		}
		w.out = out
	}
	if w.visit != nil && resolved != nil {
		w.visit(n, resolved, w.of)
	}
	return changed
}

func (w *walker) constant(v *graph.Value, tensor *graph.Tensor) (changed bool) {
	old := load(w.table.facts, v)
	f := old
	if w.frame != nil || old == nil || old.Source() != tensor {
		f = w.table.stored(v, tensor)
		w.set(v, f)
	}
	w.checkDeclared(v, f, w.table.declared(v))
	return old == nil || !old.Equal(f)
}

// infer fills out, and returns the reason for whatever it leaves unknown.
func (w *walker) infer(n, resolved *graph.Node, out []shape.Fact) OriginKind {
	if callee := n.Callee(); callee != nil {
		return w.callFunction(n, callee, out)
	}
	if subgraphs := n.Subgraphs(); len(subgraphs) > 0 {
		if w.controlFlow(n, resolved, out) {
			return DataDependent
		}
		for _, g := range subgraphs {
			w.body(g, nil)
		}
	}
	if resolved == nil {
		return UnknownOp
	}
	c := &w.call
	c.Node, c.In, c.Out, c.Faults, w.at = resolved, w.all(c.In[:0], n.Inputs()), out, nil, n
	switch known := c.Infer(); {
	case !known:
		return w.custom(n, c)
	case c.Faults != nil:
		w.reportFaults(n, c.Faults)
		return Invalid
	}
	return DataDependent
}

// finish completes and stores the fact of a node's output.
func (w *walker) finish(v *graph.Value, f *shape.Fact, cause OriginKind) (changed bool) {
	t, n := w.table, v.Producer()
	if f.Rank() > limits.Rank {
		*f = shape.Fact{Kind: f.Kind, Elem: f.Elem}
	}
	declared := t.declared(v)
	w.checkDeclared(v, f, declared)
	var old *shape.Fact
	if w.frame == nil {
		old = load(t.facts, v)
	}
	switch complete := f.Ranked && !slices.Contains(f.Dims, sym.Expr{}); {
	case t.options.Runtime && old != nil:
		f.Merge(old)
	case t.options.Runtime:
		f.Merge(declared)
	case complete:
		f.FillType(declared)
	default:
		if cause == DataDependent && w.readsBlindValue(n) {
			cause = inherited
		}
		// A declaration may be stale, so it counts only where inference is blind.
		believed := cause != DataDependent && (!t.options.Proven || (cause == UnknownOp && n.Callee() == nil))
		if f.FillType(declared); believed {
			f.Fill(declared)
		}
		t.nameUnknownDims(f, func(axis int) sym.Expr { return w.fresh(n, v.Index(), axis, cause) })
	}
	if old != nil && old.Equal(f) {
		return false
	}
	w.set(v, w.pool.Keep(f))
	return true
}

func (w *walker) readsBlindValue(n *graph.Node) bool {
	return slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return v != nil && isBlind(w.of(v)) })
}

// isBlind reports whether a tensor's shape is unknown for another reason than data.
func isBlind(f *shape.Fact) bool {
	return f.Contents == nil && (!f.Ranked || slices.ContainsFunc(f.Dims, func(d sym.Expr) bool {
		return shape.DimOf(d) == graph.Dim{}
	}))
}
