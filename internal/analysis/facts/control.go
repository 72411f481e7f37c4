package facts

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// controlFlow infers an If, Loop, Scan or SequenceMap. It reports false for
// any other node, and for one too broken to follow.
func (w *walker) controlFlow(n, resolved *graph.Node, out []shape.Fact) bool {
	body := n.Attr("body").Graph()
	var results []*shape.Fact
	switch {
	case resolved == nil:
	case n.Is("If"):
		results = w.branches(n)
	case body == nil:
	case n.Is("Loop"):
		results = w.loop(n, body)
	case n.Is("Scan"):
		results = w.scan(resolved, body, w.all(nil, n.Inputs()))
	case n.Is("SequenceMap"):
		results = w.sequenceMap(n, body)
	}
	for i := range min(len(out), len(results)) {
		if out[i] = *results[i]; w.table.options.Runtime {
			out[i] = *results[i].WithoutValue()
		}
	}
	return results != nil
}

// body infers a subgraph from the facts of its inputs, and returns those of its outputs.
func (w *walker) body(g *graph.Graph, inputs []*shape.Fact) []*shape.Fact {
	for i, v := range g.Inputs() {
		if v.Constant() != nil {
			continue
		}
		f := shape.Fact{}
		if i < len(inputs) {
			f = *inputs[i]
		}
		switch declared := w.table.declared(v); {
		case w.table.options.Runtime:
			f.Merge(declared)
		case i >= len(inputs) && !w.table.options.Proven:
			f.Fill(declared)
		default:
			f.FillType(declared)
		}
		w.table.nameUnknownDims(&f, func(axis int) sym.Expr { return w.freshFor(v, g.Owner(), axis, DataDependent) })
		w.set(v, &f)
	}
	w.graph(g)
	return w.outputs(g)
}

func (w *walker) branches(n *graph.Node) []*shape.Fact {
	graphs := [2]*graph.Graph{n.Attr("else_branch").Graph(), n.Attr("then_branch").Graph()}
	if graphs[0] == nil || graphs[1] == nil {
		return nil
	}
	taken, decided := element(w.of(n.Input(0))).Int()
	decided = decided && !w.table.options.Runtime
	var results [2][]*shape.Fact
	quiet := w.quiet
	for i, g := range graphs {
		w.quiet = quiet || (decided && int64(i) != taken)
		results[i] = w.body(g, nil)
	}
	if w.quiet = quiet; decided {
		return results[taken&1]
	}
	joined := make([]*shape.Fact, min(len(results[0]), len(results[1])))
	for i := range joined {
		yes, no := results[1][i], results[0][i]
		if yes.ConflictsInType(no) {
			w.report(n, Problem{Kind: BadShape, Message: fmt.Sprintf("output %d is %s in one branch and %s in the other", i, yes, no)})
		}
		joined[i] = shape.Join(yes, no)
	}
	return joined
}

// element returns the only element of an integer or bool tensor.
func element(f *shape.Fact) sym.Expr {
	if len(f.Elements) != 1 {
		return sym.Expr{}
	}
	return f.Elements[0]
}

func (w *walker) loop(n *graph.Node, body *graph.Graph) []*shape.Fact {
	inputs := w.all(nil, n.Inputs())
	if len(inputs) < 2 || len(body.Outputs()) < len(inputs)-1 {
		return nil
	}
	counter, condition := shape.Tensor(tensorvalue.Int64), shape.Computed(tensorvalue.Scalar(true))
	if start := inputs[1]; start.Rank() > 0 || w.table.options.Runtime {
		condition = start.WithoutValue()
	}
	if inputs[0].Rank() > 0 || w.table.options.Runtime { // ONNX Runtime follows the rank that the body declares
		counter = counter.WithoutShape()
	}
	carried, results := w.iterate(body, []*shape.Fact{counter, condition}, inputs[2:], 1)
	var trips sym.Expr
	if element(results[0]).Is(1) && (n.Input(1) == nil || element(inputs[1]).Is(1)) && !w.table.options.Runtime {
		trips = sym.Max(element(inputs[0]), sym.Int(0))
	}
	for _, f := range results[1+len(carried):] {
		carried = append(carried, stacked(f, 0, trips))
	}
	return append([]*shape.Fact{}, carried...)
}

// iterate finds facts for the carried values that hold in every iteration. They
// follow the fixed inputs of the body, and its first skip outputs.
func (w *walker) iterate(body *graph.Graph, fixed, initial []*shape.Fact, skip int) (carried, results []*shape.Fact) {
	const deep = 3
	patience := 4 // rounds before all shapes are given up; those of nested loops multiply
	if w.loops >= deep {
		patience = 1
	}
	w.loops++
	defer func() { w.loops-- }()
	carried = slices.Clone(initial)
	for round, settled := 0, false; !settled; round++ {
		if settled = w.table.options.Runtime || round == patience || w.steps < 0; settled {
			for i, f := range carried {
				carried[i] = f.WithoutShape()
			}
		}
		results = w.body(body, slices.Concat(fixed, carried))
		widened := make([]*shape.Fact, len(carried))
		for i, f := range carried {
			widened[i] = shape.Join(f, w.acrossIterations(results[skip+i]))
		}
		settled = settled || slices.EqualFunc(carried, widened, (*shape.Fact).Equal)
		carried = widened
	}
	return carried, results
}

// acrossIterations drops those dims of a sequence's items that may differ from one iteration to the next.
func (w *walker) acrossIterations(f *shape.Fact) *shape.Fact {
	if f.Kind != graph.SequenceKind || !f.Inside().Item.Ranked {
		return f
	}
	dims := slices.Clone(f.Item.Dims)
	for i, d := range dims {
		if !w.table.Resolved(d) {
			dims[i] = sym.Expr{}
		}
	}
	return shape.Sequence(shape.Tensor(f.Item.Elem, dims...), f.Length)
}

// stacked returns the fact of count tensors like f, stacked along a new axis.
func stacked(f *shape.Fact, written int64, count sym.Expr) *shape.Fact {
	axis, ok := ops.Axis(written, f.Rank()+1)
	if !ok || !f.Ranked {
		return f.WithoutShape()
	}
	return shape.Tensor(f.Elem, slices.Insert(slices.Clone(f.Dims), axis, count)...)
}

// unstacked is the reverse of stacked.
func unstacked(f *shape.Fact, written int64) (*shape.Fact, sym.Expr) {
	axis, ok := ops.Axis(written, f.Rank())
	if !ok {
		return f.WithoutShape(), sym.Expr{}
	}
	return shape.Tensor(f.Elem, slices.Delete(slices.Clone(f.Dims), axis, axis+1)...), f.Dims[axis]
}

func (w *walker) scan(n *graph.Node, body *graph.Graph, inputs []*shape.Fact) []*shape.Fact {
	if n.Opset() >= 9 {
		return w.scanOnce(n, body, inputs)
	}
	// At opset 8 the first input holds lengths, and all others have a batch axis.
	var batch sym.Expr
	inputs = inputs[min(1, len(inputs)):]
	for i, f := range inputs {
		inputs[i], batch = unstacked(f, 0)
	}
	results := w.scanOnce(n, body, inputs)
	for i, f := range results {
		results[i] = stacked(f, 0, batch)
	}
	return results
}

func (w *walker) scanOnce(n *graph.Node, body *graph.Graph, inputs []*shape.Fact) []*shape.Fact {
	scanned := ops.Int(n, "num_scan_inputs")
	if scanned < 1 || scanned > int64(len(inputs)) || len(body.Outputs()) < len(inputs)-int(scanned) {
		return nil
	}
	states := len(inputs) - int(scanned)
	axisOf := func(attribute string, i int) int64 {
		if axes := ops.Ints(n, attribute); i-states < len(axes) {
			return axes[i-states]
		}
		return 0
	}
	var length sym.Expr
	for i, f := range inputs {
		if inputs[i] = f.WithoutValue(); i >= states { // a state keeps its shape
			var size sym.Expr
			if inputs[i], size = unstacked(f, axisOf("scan_input_axes", i)); size.IsInt() || !length.Known() {
				length = size
			}
		}
	}
	results := w.body(body, inputs)
	for i, f := range results {
		if i < states {
			results[i] = inputs[i]
		} else {
			results[i] = stacked(f, axisOf("scan_output_axes", i), length)
		}
	}
	return results
}

func (w *walker) sequenceMap(n *graph.Node, body *graph.Graph) []*shape.Fact {
	inputs := w.all(nil, n.Inputs())
	for i, f := range inputs {
		if f.Kind == graph.SequenceKind {
			inputs[i] = f.Inside().Item
		}
	}
	results := w.body(body, inputs)
	for i, f := range results {
		results[i] = w.acrossIterations(shape.Sequence(f, w.of(n.Input(0)).Inside().Length))
	}
	return results
}
