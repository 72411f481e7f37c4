package edit

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
)

// Check reports the first broken invariant of the model, or the first value
// whose facts differ from those of a fresh inference. It is for tests, of models
// that were sound to begin with.
func (e *Editor) Check() error {
	if err := checkScope(e.Model.Graph(), map[string]*graph.Value{}); err != nil {
		return err
	}
	for _, f := range e.Model.Functions() {
		if err := checkScope(f.Body(), map[string]*graph.Value{}); err != nil {
			return err
		}
	}
	// A clone is flushed, so that checking does not change the order of work.
	flushed := e.Clone()
	flushed.Flush()
	return flushed.checkFacts()
}

// checkScope checks g and its subgraphs, given the values of the graphs around it.
func checkScope(g *graph.Graph, visible map[string]*graph.Value) error {
	if _, err := g.Sorted(); err != nil {
		return err
	}
	for v := range g.Values() {
		if other := visible[v.Name()]; other != nil && (other.Graph() == g || v.Producer() != nil && other.Producer() == nil) {
			return fmt.Errorf("two values are named %q", v.Name())
		}
		defer func(outer *graph.Value) { visible[v.Name()] = outer }(visible[v.Name()])
		visible[v.Name()] = v
	}
	for _, v := range g.Outputs() {
		if !v.IsDefined() || v.Graph() != g {
			return fmt.Errorf("graph %q does not define its output %q", g.Name(), v.Name())
		}
	}
	for n := range g.Nodes() {
		for _, v := range n.Inputs() {
			if v != nil && visible[v.Name()] != v {
				return fmt.Errorf("node %s (%s) reads %q, which is not defined there", n.Path(), n.Op(), v.Name())
			}
		}
		for _, sub := range n.Subgraphs() {
			if err := checkScope(sub, visible); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Editor) checkFacts() error {
	fresh, err := facts.Infer(e.Model, e.Facts.Options())
	if err != nil {
		return err
	}
	for g := range e.Model.Graph().Graphs() {
		for v := range g.Values() {
			if kept, want := e.Facts.Of(v), fresh.Of(v); !sameType(kept, want) {
				return fmt.Errorf("%q is held to be %s, but is inferred as %s", v.Name(), kept.Type(), want.Type())
			}
		}
	}
	return nil
}

// sameType ignores the names of symbolic dims, as fresh ones depend on the order of inference.
func sameType(a, b *shape.Fact) bool {
	if a.Kind != b.Kind || a.Elem != b.Elem || a.Rank() != b.Rank() {
		return false
	}
	for i, d := range a.Dims {
		if d != b.Dims[i] && (d.IsInt() || b.Dims[i].IsInt()) {
			return false
		}
	}
	return true
}
