package transform

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// AddInput makes an input of a weight or a computed value, and removes what only
// served to compute it. A zero t means the inferred type. If the model has no
// such value and t is given, it gains an input that nothing reads.
func AddInput(m *graph.Model, name string, t graph.Type) error {
	v, err := findMainValue(m, name)
	if err != nil && isTyped(t) && name != "" {
		return Rename(m, m.Graph().AddInput(m.FreshName(name), t).Name(), name)
	} else if err != nil {
		return err
	} else if v.IsInput() && !query.HasInitializer(v) {
		return badName("%q is an input already", name)
	}
	e, t, err := typeOnInterface(v, t)
	if err != nil {
		return err
	}
	producer := v.Producer()
	makeInput(v, t)
	release(e, producer)
	return nil
}

// AddOutput makes a value of the main graph the last output. A zero t means the inferred type.
func AddOutput(m *graph.Model, name string, t graph.Type) error {
	v, err := findMainValue(m, name)
	if err != nil {
		return err
	} else if slices.Contains(m.Graph().Outputs(), v) {
		return badName("%q is an output already", name)
	}
	e, final, err := typeOnInterface(v, t)
	if err != nil {
		return err
	} else if !isTyped(t) && e.Facts.Disputed()[v] {
		final = withoutSizes(final, false)
	}
	makeOutput(v, final)
	return nil
}

func typeOnInterface(v *graph.Value, stated graph.Type) (*edit.Editor, graph.Type, error) {
	e, err := newEditor(v.Graph().Model())
	if err == nil && !isTyped(stated) {
		stated, err = boundaryType(e, v)
	}
	return e, stated, err
}

// release removes n if nothing needs it any more, and then what only n needed.
func release(e *edit.Editor, n *graph.Node) {
	if n != nil && !edit.Needed(n) {
		e.Remove(n)
		e.Prune()
		e.PruneFunctions()
	}
}

// DropInput removes an input that nothing reads, or makes a constant of one that has a default.
func DropInput(m *graph.Model, name string) error {
	g := m.Graph()
	v := g.Value(name)
	switch {
	case !v.IsInput() || v.Constant() != nil:
		return unknownName("input", name, query.RequiredInputs(m))
	case v.IsUsed() && !query.HasInitializer(v):
		return fmt.Errorf("input %q is still in use; give it a value as a weight, or drop the outputs that need it", name)
	case !v.IsUsed():
		g.RemoveInitializer(v)
	}
	g.RemoveInput(v)
	return nil
}

// DropOutput removes an output, and the nodes, weights and functions that only it needed. Inputs stay.
func DropOutput(m *graph.Model, name string) error {
	g := m.Graph()
	i := slices.Index(query.Names(g.Outputs()), name)
	if i < 0 {
		return unknownName("output", name, g.Outputs())
	} else if len(g.Outputs()) == 1 {
		return errors.New("a model needs an output; add another before dropping the last")
	}
	e, err := newEditor(m)
	if err != nil {
		return err
	}
	v := g.Outputs()[i]
	g.RemoveOutput(i)
	if !v.IsUsed() && !edit.Overridable(v) {
		g.RemoveInitializer(v)
	}
	release(e, v.Producer())
	return nil
}
