package edit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// CanInline says why Inline would change the meaning of a call of f, or returns nil.
func CanInline(call *graph.Node, f *graph.Function) error {
	body := f.Body()
	if len(call.Inputs()) > len(body.Inputs()) || len(call.Outputs()) > len(body.Outputs()) {
		return fmt.Errorf("the call has more inputs or outputs than function %s", f)
	}
	for i, v := range body.Outputs() {
		omitted := v.IsInput() && call.Input(slices.Index(body.Inputs(), v)) == nil
		if call.Output(i) != nil && (omitted || !v.IsDefined()) {
			return fmt.Errorf("function %s does not compute its output %q", f, v.Name())
		}
	}
	for n := range body.AllNodes() {
		here := call.Graph().Opset(n.Domain())
		if here == 0 || here == n.Opset() || n.Callee() != nil {
			continue
		}
		if op := schema.Of(n); op == nil || op != schema.Lookup(n.Domain(), n.Op(), here) {
			return fmt.Errorf("function %s uses %s at opset %d, which differs from the caller's %d", f, n.Op(), n.Opset(), here)
		}
	}
	return nil
}

// Inline replaces a call by a copy of f's body, and returns the new nodes in
// order. F may belong to another model, as ONNX's definition of an operator does.
func (e *Editor) Inline(call *graph.Node, f *graph.Function) []*graph.Node {
	prefix := e.originOf(call).label + "/"
	c := &graph.Copier{
		Values: map[*graph.Value]*graph.Value{},
		Attr:   func(ref *graph.Attribute) *graph.Attribute { return argument(call, f, ref.Ref()) },
		Name:   func(name string) string { return prefix + name },
	}
	for i, v := range f.Body().Inputs() {
		c.Values[v] = call.Input(i)
	}
	return e.splice(c, call, f.Body(), func(copied, original *graph.Node) {
		if original.Name() != "" {
			copied.SetName(e.NodeName(prefix + original.Name()))
		}
	})
}

// argument returns the attribute that a call passes, or else the default, or else nil.
func argument(call *graph.Node, f *graph.Function, name string) *graph.Attribute {
	return cmp.Or(call.Attr(name), query.Attribute(f.Defaults(), name))
}

// InlineBranch replaces an If by one of its branches, and returns the new nodes
// in order. Each stands for the node of the branch that it copies.
func (e *Editor) InlineBranch(n *graph.Node, branch *graph.Graph) []*graph.Node {
	return e.splice(e.hoistInitializers(n, branch), n, branch, e.standIn)
}

// hoistInitializers gives the graph of n the initializers of one of its subgraphs, and returns a copier that reads those.
func (e *Editor) hoistInitializers(n *graph.Node, sub *graph.Graph) *graph.Copier {
	c := &graph.Copier{Values: map[*graph.Value]*graph.Value{}}
	for v := range sub.Initializers() {
		c.Values[v] = e.At(n).namedTensor(e.Model.FreshName(v.Name()), v.Constant())
	}
	return c
}

// standIn makes the copy of a subgraph's node count as that node.
func (e *Editor) standIn(copied, original *graph.Node) {
	e.Disown(copied)
	e.StandFor(copied, original)
	if name := copied.Name(); name != "" && e.nodeNameCounts()[name] > 1 {
		copied.SetName(e.NodeName(name))
	}
	if schema.Of(original) == nil { // nothing could infer these
		for i, v := range original.Outputs() {
			if v != nil {
				copied.Output(i).SetType(v.Type())
			}
		}
	}
}

// An adjuster sees each node that is copied, nested ones too.
type adjuster func(copied, original *graph.Node)

// splice writes body out at the place of call.
func (e *Editor) splice(c *graph.Copier, call *graph.Node, body *graph.Graph, adjust adjuster) []*graph.Node {
	originals, _ := body.Sorted() // a cycle is copied as far as it can be
	nodes := make([]*graph.Node, len(originals))
	for i, n := range originals {
		nodes[i] = e.copyBefore(c, call, n, adjust)
	}
	for i, v := range body.Outputs() {
		e.Replace(call.Output(i), cmp.Or(c.Values[v], v))
	}
	e.edits++
	e.Remove(call)
	return nodes
}

func (e *Editor) copyBefore(c *graph.Copier, place, n *graph.Node, adjust adjuster) *graph.Node {
	e.nodeNameCounts()
	copied := c.Node(place.Graph(), place, n)
	e.At(place).adoptCopy(copied, n, adjust)
	e.Facts.Update(copied)
	return copied
}

func (b Builder) adoptCopy(copied, original *graph.Node, adjust adjuster) {
	if copied.Opset() == 0 && original.Opset() > 0 {
		b.importDomain(original.Domain(), original.Opset())
	}
	b.adopt(copied)
	adjust(copied, original)
	b.Editor.inlined++
	// A graph that the call passes as an attribute has no counterpart in the body.
	if len(copied.Subgraphs()) != len(original.Subgraphs()) {
		return
	}
	for i, sub := range copied.Subgraphs() {
		originals, _ := original.Subgraphs()[i].Sorted()
		for j, inner := range slices.Collect(sub.Nodes()) {
			b.adoptCopy(inner, originals[j], adjust)
		}
	}
}
