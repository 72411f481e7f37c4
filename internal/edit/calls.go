package edit

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
)

// BindCalls gives the values of each function's body the types and ranks that
// all its calls agree on, until the next Reinfer. It returns the functions whose
// element types differ from call to call.
func (e *Editor) BindCalls() (mixed []*graph.Function) {
	if len(e.Model.Functions()) == 0 {
		return nil
	}
	seen := make([]*shape.Fact, e.Model.ValueIDs())
	var values []*graph.Value
	visit := func(n, _ *graph.Node, of func(*graph.Value) *shape.Fact) {
		for _, v := range slices.Concat(n.Inputs(), n.Outputs()) {
			if v == nil || of(v).Kind == graph.UnknownKind {
				continue
			}
			f := of(v)
			if old := seen[v.ID()]; old == nil {
				values = append(values, v)
			} else if f = shape.Join(old, f); old.ConflictsInType(of(v)) && !slices.Contains(mixed, n.Graph().Function()) {
				mixed = append(mixed, n.Graph().Function())
			}
			seen[v.ID()] = f
		}
	}
	for n := range e.Model.Graph().AllNodes() {
		if n.Callee() != nil {
			e.Facts.VisitCall(n, visit)
		}
	}
	for _, v := range values {
		if f := seen[v.ID()]; !e.Facts.Of(v).IsConstant() {
			bound := *f.WithoutValue()
			bound.Dims, bound.Elements = make([]sym.Expr, len(f.Dims)), nil // a later call may bring other sizes
			e.Facts.Set(v, &bound)
		}
	}
	return mixed
}

// InlineCalls replaces every call of f by its body, and removes f.
func (e *Editor) InlineCalls(f *graph.Function) error {
	var calls []*graph.Node
	for g := range e.Model.Graphs() {
		for n := range g.Nodes() {
			if n.Callee() != f {
				continue
			}
			if g.Function() == f {
				return fmt.Errorf("function %s calls itself", f)
			}
			if err := CanInline(n, f); err != nil {
				return err
			}
			calls = append(calls, n)
		}
	}
	for _, call := range calls {
		e.InlineCall(call)
	}
	e.Model.RemoveFunctions(f)
	return nil
}

// InlineCall replaces a call by its function's body, and prunes.
func (e *Editor) InlineCall(call *graph.Node) {
	_, _ = e.Apply(call, func(Site) error { e.Inline(call, call.Callee()); return nil }) // it never declines
}
