package facts

import (
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// A frame is one call of a function.
type frame struct {
	caller   *frame
	root     *graph.Node // the outermost call
	scope    string      // keeps the fresh symbols of different calls apart
	function *graph.Function
	attrs    []*graph.Attribute // those of the call, then the defaults
	omitted  []*graph.Value     // the function's inputs that the call leaves out
}

// A Visitor is given a node of a function's body, a node with the same operator
// and the attributes of this call, and the facts of this call.
type Visitor func(n, resolved *graph.Node, of func(*graph.Value) *shape.Fact)

// VisitCall visits the nodes that a call of one of the model's functions runs,
// in nested calls and subgraphs too, each after it is inferred. A node in a
// loop may be visited several times, and the last visit holds. Nothing is
// visited in a model whose calls multiply beyond reason.
func (t *Table) VisitCall(n *graph.Node, visit Visitor) {
	if t.tooCostly {
		return
	}
	w := t.walker()
	w.visit, w.quiet = visit, true
	w.callFunction(n, n.Callee(), make([]shape.Fact, len(n.Outputs())))
	w.visit, w.quiet = nil, false
}

func (w *walker) callFunction(n *graph.Node, callee *graph.Function, out []shape.Fact) OriginKind {
	entered := w.enter(n, callee)
	if entered == nil {
		return Invalid
	}
	body, arguments := callee.Body(), w.all(nil, n.Inputs())
	w.frame = entered
	for i, v := range body.Inputs() {
		if i < len(arguments) {
			w.set(v, arguments[i])
		} else {
			w.set(v, shape.Unknown)
		}
	}
	w.graph(body)
	results := w.outputs(body)
	w.frame = entered.caller
	for i := range min(len(out), len(results)) {
		out[i] = *results[i]
	}
	return UnknownOp
}

// enter returns the frame for a call, or nil if it is recursive or too costly.
func (w *walker) enter(n *graph.Node, callee *graph.Function) *frame {
	f := &frame{caller: w.frame, root: n, function: callee, scope: strconv.Itoa(n.ID()) + "_"}
	if w.frame != nil {
		f.root, f.scope = w.frame.root, w.frame.scope+f.scope
	}
	for outer := w.frame; outer != nil; outer = outer.caller {
		if outer.function == callee {
			return nil
		}
	}
	// The body itself is inferred for every call at once, where its references have no value.
	if w.steps < 0 || w.table.tooCostly || (w.frame == nil && query.HasReference(n)) {
		return nil
	}
	f.attrs = append(w.attributes(n), callee.Defaults()...)
	for i, v := range callee.Body().Inputs() {
		if w.isOmitted(n.Input(i)) {
			f.omitted = append(f.omitted, v)
		}
	}
	return f
}

func (w *walker) isOmitted(v *graph.Value) bool {
	return v == nil || (w.frame != nil && slices.Contains(w.frame.omitted, v))
}

// attributes returns those of n, with references replaced by what the call gives, or dropped.
func (w *walker) attributes(n *graph.Node) []*graph.Attribute {
	var attrs []*graph.Attribute
	for _, a := range n.Attrs() {
		if a.Ref() == "" {
			attrs = append(attrs, a)
		} else if i := slices.IndexFunc(w.frame.attrs, func(b *graph.Attribute) bool { return b.Name() == a.Ref() }); i >= 0 {
			attrs = append(attrs, w.frame.attrs[i].WithName(a.Name()))
		}
	}
	return attrs
}

// resolve returns n, or a stand-in for it if the current call supplies its
// attributes or omits an input. It is nil if only a call could tell what n does.
func (w *walker) resolve(n *graph.Node) *graph.Node {
	refers := query.HasReference(n)
	if w.frame == nil && refers {
		return nil
	}
	if w.frame == nil || (!refers && (w.frame.omitted == nil || !slices.ContainsFunc(n.Inputs(), w.isOmitted))) {
		return n
	}
	attrs := slices.DeleteFunc(w.attributes(n), func(a *graph.Attribute) bool {
		return a.Kind() == graph.AttrGraph || a.Kind() == graph.AttrGraphs // a graph belongs to one node
	})
	return query.StandIn(n, attrs, w.isOmitted)
}
