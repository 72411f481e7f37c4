package transform

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/limits"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/dynamic"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
)

// A DynamicAxis is an axis of an input that is to have a name in place of a size.
type DynamicAxis struct {
	// Input "" means every input that has the axis at the size of the first. An
	// input that has the name already keeps it where it is.
	Input string
	Axis  int // from the end if negative
	Name  string
}

// A DynamicReport tells what MakeDynamic found.
type DynamicReport struct {
	Repaired []Remark // nodes that had the old size written in
	Stuck    []Remark // nodes that fail at other sizes, or cannot be shown to be right there
	Limits   []Remark // nodes that take other sizes but not all, such as the reader of a table that ends
	Inlined  []string // functions that had the old size written in
}

// MakeDynamic lets axes of the inputs have any size. It repairs the nodes and
// constants that have the old size written in, also for an axis that was open in
// name only, and infers the outputs' shapes again. Results at the old size stay
// the same. It then infers the model at other sizes and follows each freed dim
// through it; unless the report lists stuck nodes, the model takes other sizes.
func MakeDynamic(m *graph.Model, axes []DynamicAxis) (*DynamicReport, error) {
	types, sizes := map[*graph.Value]graph.Type{}, map[string]int64{}
	for _, axis := range axes {
		if err := planAxis(m, axis, types, sizes); err != nil {
			return nil, err
		}
	}
	retypeInputs(m.Graph(), types)
	report := &DynamicReport{}
	for {
		needed, err := functionsToRepair(m, sizes)
		if err != nil {
			return nil, err
		} else if len(needed) == 0 {
			break
		}
		e, err := newEditor(m)
		for _, f := range needed {
			if report.Inlined = append(report.Inlined, f.String()); err == nil {
				err = e.InlineCalls(f)
			}
		}
		if err != nil {
			return nil, err
		}
		e.Unshadow()
	}
	paths := map[int]string{}
	for n := range m.Graph().AllNodes() {
		paths[n.ID()] = n.Path()
	}
	result, err := dynamic.Free(m, sizes)
	if err != nil {
		return nil, err
	}
	remarks := func(notes []dynamic.Note) []Remark {
		var list []opset.Remark
		for _, note := range notes {
			list = append(list, opset.Remark{Node: paths[note.Node], Op: note.Op, Text: note.Text})
		}
		return groupRemarks(list)
	}
	report.Repaired, report.Stuck, report.Limits = remarks(result.Repaired), remarks(result.Obstacles), remarks(result.Limits)
	return report, restateShapes(m)
}

// functionsToRepair returns those in which a trial with all calls written out finds something, since a repair holds for one call only.
func functionsToRepair(m *graph.Model, sizes map[string]int64) (needed []*graph.Function, err error) {
	if len(m.Functions()) == 0 {
		return nil, nil
	} else if _, tooLarge := limits.Expansion(m); tooLarge != nil {
		return nil, tooLarge
	}
	e, err := newEditor(m.Clone())
	if err != nil {
		return nil, err
	}
	starts := []int{e.Model.NodeIDs()} // the nodes of function i have the ids from starts[i] on
	for _, f := range slices.Clone(e.Model.Functions()) {
		_ = e.InlineCalls(f) // a call that stays is judged by its shapes
		starts = append(starts, e.Model.NodeIDs())
	}
	e.Unshadow()
	result, err := dynamic.Free(e.Model, sizes)
	if err != nil {
		return nil, err
	}
	notes := slices.Concat(result.Repaired, result.Obstacles)
	for i, f := range m.Functions() {
		if slices.ContainsFunc(notes, func(note dynamic.Note) bool { return note.Node >= starts[i] && note.Node < starts[i+1] }) {
			needed = append(needed, f)
		}
	}
	return needed, nil
}

// retypeInputs also has the outputs forget the names that the inputs give up.
func retypeInputs(g *graph.Graph, types map[*graph.Value]graph.Type) {
	old := dimNames(slices.Values(g.Inputs()))
	for v, t := range types {
		v.SetType(t)
	}
	kept := dimNames(slices.Values(g.Inputs()))
	for _, v := range g.Outputs() {
		t := v.Type()
		t.Shape = slices.Clone(t.Shape)
		for i, d := range t.Shape {
			if old[d.Name()] && !kept[d.Name()] {
				t.Shape[i] = graph.Dim{}
			}
		}
		v.SetType(t)
	}
}

// A place is one axis of an input.
type place struct {
	input *graph.Value
	axis  int
}

// placesOf returns the axes that may be meant.
func placesOf(m *graph.Model, axis DynamicAxis) ([]place, error) {
	inputs := query.RequiredInputs(m)
	if axis.Input != "" {
		v := m.Graph().Value(axis.Input)
		if !v.IsInput() || v.Constant() != nil {
			return nil, unknownName("input", axis.Input, inputs)
		}
		inputs = []*graph.Value{v}
	}
	var all, named []place
	isUsual := false // the name, if it is in use, is that of the given axis
	for _, v := range inputs {
		shape, i := v.Type().Shape, axis.Axis
		if i < 0 {
			i += len(shape)
		}
		if at := slices.Index(shape, graph.Named(axis.Name)); at >= 0 && axis.Input == "" {
			named, isUsual, i = append(named, place{v, at}), isUsual || at == i, at
		}
		if i >= 0 && i < len(shape) {
			all = append(all, place{v, i})
		}
	}
	if all == nil {
		return nil, fmt.Errorf("there is no axis %d in %q", axis.Axis, query.Names(inputs))
	} else if named != nil && !isUsual {
		return named, nil
	}
	return all, nil
}

// planAxis notes the inputs' new types, and the size that each name takes the place of, or 0.
func planAxis(m *graph.Model, axis DynamicAxis, types map[*graph.Value]graph.Type, sizes map[string]int64) error {
	if axis.Name == "" {
		return badName("a dynamic axis needs a name")
	} else if query.IsPlaceholder(axis.Name) {
		return badName("%q does not say that the axes of that name are equal; choose a name such as batch", axis.Name)
	}
	places, err := placesOf(m, axis)
	if err != nil {
		return err
	}
	planned := false
	for _, p := range places {
		v, i := p.input, p.axis
		t, changed := types[v]
		if !changed {
			t = v.Type()
			t.Shape = slices.Clone(t.Shape)
		}
		size, fixed := t.Shape[i].Size()
		if old := sizes[axis.Name]; fixed && old > 0 && old != size && axis.Input != "" {
			return fmt.Errorf("%q cannot stand for both %d and %d", axis.Name, old, size)
		} else if fixed && (old > 0 && old != size || old == 0 && planned && size > 1) {
			continue
		} else if named := t.Shape[i].Name(); named != axis.Name && t.Shape[i] != v.Type().Shape[i] {
			return badName("axis %d of %q is named both %q and %q", i, v.Name(), named, axis.Name)
		}
		sizes[axis.Name] = max(sizes[axis.Name], size)
		t.Shape[i], types[v], planned = graph.Named(axis.Name), t, true
	}
	if !planned {
		return fmt.Errorf("%q stands for %d, which no input has on axis %d", axis.Name, sizes[axis.Name], axis.Axis)
	}
	return nil
}

// restateShapes replaces the shapes that the model stores, since any may be stale.
func restateShapes(m *graph.Model) error {
	e, err := edit.New(m, facts.Options{Proven: true, NotEmpty: true})
	if err != nil {
		return err
	}
	// Only its declaration tells the shape of an unknown operator's result, which holds if the inputs' shapes do.
	isGiven := func(v *graph.Value) bool {
		n := v.Producer()
		return n != nil && n.Callee() == nil && !shape.Knows(n) &&
			!slices.ContainsFunc(query.Reads(n), func(x *graph.Value) bool { return x != nil && !e.Facts.Of(x).IsStatic() })
	}
	var declared []*graph.Value
	for g := range m.Graphs() {
		for _, d := range g.Declarations() {
			if v := d.Value; query.Stored(v) == nil && (!v.IsInput() || g != m.Graph()) && v.Graph() == g && !isGiven(v) {
				declared = append(declared, v)
			}
		}
	}
	for _, v := range declared {
		v.SetType(withoutSizes(v.Type(), v.IsOutput() && v.Graph() == m.Graph()))
	}
	if err := e.Reinfer(); err != nil {
		return err
	}
	disputed := e.Facts.Disputed()
	for _, v := range declared {
		if v.Type().Ranked && !disputed[v] {
			v.SetType(restated(v.Type(), e.Facts.TypeOf(v), true))
		}
	}
	return nil
}

func withoutSizes(t graph.Type, keepNames bool) graph.Type {
	if t.Item != nil {
		t.Item = new(withoutSizes(*t.Item, keepNames))
	}
	t.Shape = slices.Clone(t.Shape)
	for i, d := range t.Shape {
		if d.Name() == "" || !keepNames {
			t.Shape[i] = graph.Dim{}
		}
	}
	return t
}
