package transform

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/dynamic"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/facts"
	"github.com/onnxtool/onnxtool/internal/opset"
	"github.com/onnxtool/onnxtool/internal/query"
)

// A DynamicAxis is an axis of an input that is to have a name in place of a size.
type DynamicAxis struct {
	Input string // "" means every input that has the axis at the size of the first
	Axis  int    // from the end if negative
	Name  string
}

// A DynamicReport tells what MakeDynamic found.
type DynamicReport struct {
	Repaired []Remark // nodes that had the old size written in
	Stuck    []Remark // nodes that still work only at the old size
	Inlined  []string // functions that had it written in

	calls []int // the ids of the stuck nodes that call a function
}

// MakeDynamic lets axes of the inputs have any size. It repairs the Reshape,
// Resize and Concat nodes that have the old size written in, infers the
// outputs' shapes again, and lists what else stands in the way. Results at the
// old size stay the same. Which axis of a Reshape carries the dim is deduced
// from the sizes, so try the result at another size.
func MakeDynamic(m *graph.Model, axes []DynamicAxis) (*DynamicReport, error) {
	var inlined []string
	for len(m.Functions()) > 0 {
		report, err := makeDynamic(m.Clone(), axes)
		if err != nil {
			return nil, err
		}
		name := inlineStuckFunction(m, report.calls)
		if name == "" {
			break
		}
		inlined = append(inlined, name)
	}
	report, err := makeDynamic(m, axes)
	if err == nil {
		report.Inlined = inlined
	}
	return report, err
}

// inlineStuckFunction inlines the first that it can, since a repair holds for one call only. It returns the name, or "".
func inlineStuckFunction(m *graph.Model, calls []int) string {
	for _, id := range calls {
		f := m.NodeByID(id).Callee()
		if e, err := newEditor(m); err == nil && e.InlineCalls(f) == nil {
			e.Unshadow()
			return f.String()
		}
	}
	return ""
}

func makeDynamic(m *graph.Model, axes []DynamicAxis) (*DynamicReport, error) {
	before, err := facts.Infer(m.Clone(), facts.Options{Proven: true})
	if err != nil {
		return nil, err
	}
	types, sizes := map[*graph.Value]graph.Type{}, map[string]int64{}
	for _, axis := range axes {
		if err := planAxis(m, axis, types, sizes); err != nil {
			return nil, err
		}
	}
	paths := map[*graph.Node]string{}
	for n := range m.Graph().AllNodes() {
		paths[n] = n.Path()
	}
	retypeInputs(m.Graph(), types)
	e, err := newEditor(m)
	if err != nil {
		return nil, err
	}
	var repaired, stuck []opset.Remark
	for _, n := range dynamic.Repair(e, before, sizes) {
		repaired = append(repaired, opset.Remark{Node: paths[n], Op: n.Op(), Text: "it had the old size written in"})
	}
	if err := restateShapes(e); err != nil {
		return nil, err
	}
	report := &DynamicReport{Repaired: groupRemarks(repaired)}
	obstacles, err := dynamic.Obstacles(e, before, sizes)
	for _, o := range obstacles {
		if o.Node.Callee() != nil {
			report.calls = append(report.calls, o.Node.ID())
		}
		stuck = append(stuck, opset.Remark{Node: cmp.Or(paths[o.Node], o.Node.Path()), Op: o.Node.Op(), Text: o.Reason})
	}
	report.Stuck = groupRemarks(stuck)
	return report, err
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

// planAxis notes the inputs' new types, and the size that each name takes the place of.
func planAxis(m *graph.Model, axis DynamicAxis, types map[*graph.Value]graph.Type, sizes map[string]int64) error {
	inputs, planned := query.RequiredInputs(m), false
	if axis.Name == "" {
		return badName("a dynamic axis needs a name")
	} else if axis.Input != "" {
		v := m.Graph().Value(axis.Input)
		if !v.IsInput() || v.Constant() != nil {
			return unknownName("input", axis.Input, inputs)
		}
		inputs = []*graph.Value{v}
	}
	for _, v := range inputs {
		t, changed := types[v]
		if !changed {
			t = v.Type()
			t.Shape = slices.Clone(t.Shape)
		}
		i := axis.Axis
		if i < 0 {
			i += len(t.Shape)
		}
		if i < 0 || i >= len(t.Shape) {
			continue
		}
		if size, fixed := t.Shape[i].Size(); fixed {
			if old, known := sizes[axis.Name]; known && old != size && axis.Input != "" {
				return fmt.Errorf("%q cannot stand for both %d and %d", axis.Name, old, size)
			} else if known && old != size {
				continue
			}
			sizes[axis.Name] = size
		}
		t.Shape[i], types[v], planned = graph.Named(axis.Name), t, true
	}
	if !planned {
		return fmt.Errorf("there is no axis %d in %q", axis.Axis, query.Names(inputs))
	}
	maps.DeleteFunc(sizes, func(_ string, size int64) bool { return size == 0 }) // nothing can be scaled from it
	return nil
}

// restateShapes replaces the shapes that the model stores, since any may be stale.
func restateShapes(e *edit.Editor) error {
	var declared []*graph.Value
	for g := range e.Model.Graph().Graphs() {
		for _, d := range g.Declarations() {
			if v := d.Value; query.Stored(v) == nil && (!v.IsInput() || g.Owner() != nil) && v.Graph() == g && v.Type().Ranked {
				declared = append(declared, v)
			}
		}
	}
	for _, v := range declared {
		t := v.Type()
		t.Shape = slices.Clone(t.Shape)
		for i, d := range t.Shape {
			if d.Name() == "" || !v.IsOutput() {
				t.Shape[i] = graph.Dim{}
			}
		}
		v.SetType(t)
	}
	if err := e.Reinfer(); err != nil {
		return err
	}
	for _, v := range declared {
		v.SetType(restated(v.Type(), e.Facts.TypeOf(v), true))
	}
	return nil
}
