package transform

import (
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// ExtractOptions name the boundary of a part. A name is that of a value, or the
// id or name of a node for its first output. It may lie inside a subgraph.
type ExtractOptions struct {
	// Inputs are where the part begins; with none, at those of the model that it needs.
	Inputs []string
	// Outputs are where it ends; with none, at the model's.
	Outputs []string
	// Types states those of boundary values, by name, in place of inferred ones.
	// A type for any other value is an error.
	Types map[string]graph.Type
}

// Extract returns the part of m between the inputs and the outputs, with the
// weights and functions that it needs and all of m's metadata. It shares m's
// files, and leaves m unchanged.
func Extract(m *graph.Model, o ExtractOptions) (*graph.Model, error) {
	part, err := extract(m, o, len(o.Inputs) == 0)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(o.Types)) {
		if v := part.Graph().Value(name); v == nil || !v.IsInput() && !v.IsOutput() {
			return nil, badName("%q is not an input or output of the result, so its stated type has no effect", name)
		}
	}
	return part, keepCompiledParts(part, m)
}

// A cut is the boundary of a part, in the model that is to become the part.
type cut struct {
	*edit.Editor
	inputs, outputs []*graph.Value
	types           map[*graph.Value]graph.Type
}

// extract keeps the model's inputs that the part needs if implied is set, and otherwise calls them missing.
func extract(m *graph.Model, o ExtractOptions, implied bool) (*graph.Model, error) {
	c, err := newCut(m.Clone(), o)
	if err != nil {
		return nil, err
	}
	g := c.Model.Graph()
	restoreNames, err := c.hoist()
	if err != nil {
		return nil, err
	}
	named := lists.Set(c.inputs)
	needed, _ := query.Ancestry(c.outputs, func(v *graph.Value) bool { return named[v] })
	missing := slices.DeleteFunc(query.RequiredInputs(c.Model), func(v *graph.Value) bool { return !needed[v] || named[v] })
	inferred := slices.DeleteFunc(slices.Clone(c.outputs), func(v *graph.Value) bool { return v.IsOutput() || isTyped(o.Types[v.Name()]) })
	c.setInterface(needed, named)
	keepOnly(c.Editor)
	restoreNames()
	disputed := c.Facts.Disputed()
	for _, v := range inferred {
		if disputed[v] {
			v.SetType(withoutSizes(v.Type(), false))
		}
	}
	err = g.Sort()
	if len(missing) > 0 && !implied {
		return nil, &MissingInputsError{query.Names(missing), query.Names(nearestMissing(g, c.inputs, missing))}
	}
	return c.Model, err
}

func newCut(m *graph.Model, o ExtractOptions) (c *cut, err error) {
	c = &cut{outputs: slices.Clone(m.Graph().Outputs()), types: map[*graph.Value]graph.Type{}}
	if c.inputs, err = findValues(m, o.Inputs); err != nil {
		return nil, err
	}
	if len(o.Outputs) > 0 {
		if c.outputs, err = findValues(m, o.Outputs); err != nil {
			return nil, err
		}
	}
	if c.Editor, err = newEditor(m); err != nil {
		return nil, err
	}
	for _, v := range slices.Concat(c.inputs, c.outputs) {
		if f := v.Graph().Function(); f != nil {
			return nil, badName("%q lies in function %s, where it has a value for each call; cut at the inputs or outputs of a call", v.Name(), f)
		}
		t, stated := o.Types[v.Name()]
		if !stated {
			if t, err = boundaryType(c.Editor, v); err != nil {
				return nil, err
			}
		}
		c.types[v] = t
	}
	for _, v := range m.Graph().Inputs() {
		if _, stated := o.Types[v.Name()]; stated && !slices.Contains(c.inputs, v) && !slices.Contains(c.outputs, v) {
			return nil, badName("a type is stated for %q, which keeps the type that it has in the model; list it among the inputs to change that", v.Name())
		}
	}
	return c, nil
}

// enclosing returns the subgraphs in which the boundary lies, outer ones first.
func (c *cut) enclosing() (graphs []*graph.Graph) {
	holds := map[*graph.Graph]bool{}
	for _, v := range slices.Concat(c.inputs, c.outputs) {
		for g := v.Graph(); g.Parent() != nil; g = g.Parent() {
			holds[g] = true
		}
	}
	for g := range c.Model.Graph().Graphs() {
		if holds[g] {
			graphs = append(graphs, g)
		}
	}
	return graphs
}

// hoist copies the enclosing subgraphs into the main graph, and moves the
// boundary there. The copies can have their names only once the originals are gone.
func (c *cut) hoist() (restoreNames func(), err error) {
	main, copier := c.Model.Graph(), &graph.Copier{Values: map[*graph.Value]*graph.Value{}}
	var originals []*graph.Value
	for _, g := range c.enclosing() {
		nodes, err := g.Sorted()
		if err != nil {
			return nil, err
		}
		for _, v := range g.Inputs() {
			t, _ := boundaryType(c.Editor, v) // it matters only if the part needs v, and is checked then
			copier.Values[v] = main.AddInput(c.Model.FreshName(v.Name()), t)
		}
		for v := range g.Initializers() {
			if !v.IsInput() {
				copier.Initializer(main, v)
			}
		}
		for _, n := range nodes {
			copier.Node(main, nil, n)
		}
		originals = slices.AppendSeq(originals, g.Values())
	}
	for _, list := range [][]*graph.Value{c.inputs, c.outputs} {
		for i, v := range list {
			if v.Graph() != main {
				list[i], c.types[copier.Values[v]] = copier.Values[v], c.types[v]
			}
		}
	}
	return func() {
		if len(originals) == 0 {
			return
		}
		holders := query.ValuesByName(c.Model)
		for _, v := range originals {
			if copied := copier.Values[v]; copied.IsDefined() {
				claimName(copied, v.Name(), holders)
			}
		}
		c.Unshadow()
		renameRepeatedNodes(main)
	}, nil
}

func (c *cut) setInterface(needed, named map[*graph.Value]bool) {
	g := c.Model.Graph()
	if !slices.Equal(g.Outputs(), c.outputs) {
		docs, metadata := map[*graph.Value]string{}, map[*graph.Value][]graph.Property{}
		for i, v := range slices.Backward(g.Outputs()) {
			docs[v], metadata[v] = v.Doc(), v.Metadata()
			g.RemoveOutput(i)
		}
		for _, v := range c.outputs {
			makeOutput(v, c.types[v])
			annotate(v, docs[v], metadata[v])
		}
	}
	for _, v := range slices.Backward(g.Inputs()) {
		if !needed[v] && !named[v] {
			g.RemoveInitializer(v)
			g.RemoveInput(v)
		}
	}
	for _, v := range c.inputs {
		makeInput(v, c.types[v])
	}
	for _, v := range c.outputs {
		if !v.Type().Equal(c.types[v]) {
			v.SetType(c.types[v])
		}
	}
}

// keepOnly removes from the main graph what its outputs do not need, but for inputs.
func keepOnly(e *edit.Editor) {
	g := e.Model.Graph()
	_, needed := query.Ancestry(g.Outputs(), nil)
	for n := range g.Nodes() {
		if !needed[n] {
			n.Remove()
		}
	}
	for v := range g.Initializers() {
		if !v.IsUsed() && !edit.Overridable(v) {
			g.RemoveInitializer(v)
		}
	}
	e.PruneFunctions()
}
