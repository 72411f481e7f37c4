package fit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
)

// runTimePadOpset is the first in which Pad and Slice take their amounts as inputs.
const runTimePadOpset = 11

// Comparable returns the original and the result in forms that take the same
// inputs and should give the same outputs, whatever became of the interface.
// The stages are joined on again; the original reads its noise from the new
// inputs, and pads its outputs with zeros where a cap has fixed their length.
func (r *Result) Comparable() (original, fitted *graph.Model, err error) {
	if fitted, err = joinStages(append([]Stage{{Model: r.Model}}, r.Stages...), r.original); err != nil {
		return nil, nil, err
	}
	for _, name := range r.DroppedInputs {
		if v := r.original.Graph().Value(name); v.IsInput() && v.Constant() == nil && fitted.Graph().Value(name) == nil {
			fitted.Graph().AddInput(name, v.Type())
		}
	}
	e, err := edit.New(r.original.Clone(), facts.Options{Dims: r.options.Dims, Shapes: r.options.Shapes, Proven: true})
	if err != nil {
		return nil, nil, err
	}
	if !cure.CanFreeze(fitted) {
		e.Freeze()
	}
	if len(r.changes) > 0 {
		if err := convert(e, max(e.Model.Opset(""), runTimePadOpset)); err != nil {
			return nil, nil, err
		}
	}
	for _, change := range r.changes {
		if change.Replaces != "" {
			readNoise(e, change, fitted.Graph().Value(change.Name).Type())
		}
	}
	if slices.ContainsFunc(r.changes, func(c cure.Change) bool { return c.Caps != "" }) {
		padOutputs(e, fitted.Graph())
	}
	e.Settle()
	return e.Model, fitted, e.Model.Graph().Sort()
}

func convert(e *edit.Editor, version int) error {
	if e.Model.Opset("") == version {
		return nil
	}
	report, err := opset.Convert(e, version, opset.Options{})
	if err == nil && len(report.Blockers) > 0 {
		return fmt.Errorf("cannot compare at opset %d: %s", version, report.Blockers[0].Text)
	}
	return err
}

// joinStages returns one model that does the work of several, and has the outputs of another.
func joinStages(stages []Stage, like *graph.Model) (m *graph.Model, err error) {
	results := map[string]*graph.Value{}
	for _, stage := range stages {
		part := stage.Model
		if stage.While != "" {
			part = looped(stage)
		}
		if m == nil {
			m = part.Clone()
			for _, v := range m.Graph().Outputs() {
				results[v.Name()] = v
			}
		} else if err := appendStage(m, part, results); err != nil {
			return nil, err
		}
		for _, v := range part.Graph().Outputs() {
			results[stage.FeedsBack(v.Name())] = results[v.Name()]
		}
	}
	g := m.Graph()
	types := map[*graph.Value]graph.Type{}
	for i, v := range slices.Backward(slices.Clone(g.Outputs())) {
		types[v] = v.Type()
		g.RemoveOutput(i)
	}
	for _, want := range like.Graph().Outputs() {
		v := results[want.Name()]
		if t, declared := types[v]; declared && !v.IsInput() {
			v.SetType(t)
		}
		g.AddOutput(v)
	}
	return m, nil
}

// appendStage copies a stage's nodes to the end of m, and adds its outputs to results.
func appendStage(m, stage *graph.Model, results map[string]*graph.Value) error {
	e, err := edit.New(stage.Clone(), facts.Options{Proven: true})
	if err == nil {
		err = convert(e, m.Opset(""))
	}
	if err != nil {
		return err
	}
	for _, imported := range e.Model.Opsets() {
		m.SetOpset(imported.Domain, imported.Version)
	}
	from, into := e.Model.Graph(), m.Graph()
	c := &graph.Copier{Values: map[*graph.Value]*graph.Value{}}
	for _, f := range e.Model.Functions() {
		if !slices.ContainsFunc(m.Functions(), func(had *graph.Function) bool { return had.String() == f.String() }) {
			c.Function(m, f)
		}
	}
	for _, v := range from.Inputs() {
		if source := cmp.Or(results[v.Name()], into.Value(v.Name())); source != nil {
			c.Values[v] = source
		}
	}
	for n := range from.Nodes() {
		c.Node(into, nil, n)
	}
	for _, v := range from.Outputs() {
		if v.Producer() == nil && c.Values[v] == nil { // an input or a constant that nothing reads
			if v.IsInput() && v.Initializer() == nil {
				c.Values[v] = into.AddInput(m.FreshName(v.Name()), v.Type())
			} else {
				c.Initializer(into, v)
			}
		}
		y := c.Values[v]
		if namesake := into.Value(v.Name()); namesake != nil && namesake != y { // each model has its own constants
			namesake.Rename(m.FreshName(v.Name()))
		}
		results[v.Name()] = y
		y.SetType(v.Type())
		y.Rename(v.Name())
	}
	return nil
}

// readNoise replaces a random value by the start of an input, which a cap may have made longer.
func readNoise(e *edit.Editor, change cure.Change, t graph.Type) {
	random := e.Model.Graph().Value(change.Replaces)
	if random == nil || random.Producer() == nil {
		return
	}
	n := random.Producer()
	b := e.At(n)
	noise := e.Model.Graph().AddInput(change.Name, t)
	if like := n.Input(0); like != nil && !e.Facts.Of(random).IsStatic() {
		noise = b.Op("Slice", noise, b.Ints(make([]int64, len(t.Shape))...), b.Op("Shape", like))
	}
	e.Replace(random, noise)
}

// padOutputs gives each output of varying length the fixed one that it has in the fitted graph.
func padOutputs(e *edit.Editor, fitted *graph.Graph) {
	g := e.Model.Graph()
	for i, v := range slices.Clone(g.Outputs()) {
		capped := fitted.Outputs()[i].Type()
		shape, static := capped.Static()
		if !static || e.Facts.Of(v).IsStatic() {
			continue
		}
		b := e.In(g)
		pads := b.Concat(0, b.Ints(make([]int64, len(shape))...), b.Op("Sub", b.Ints(shape...), b.Op("Shape", v)))
		padded, name := b.Op("Pad", v, pads), v.Name()
		g.SetOutput(i, padded)
		v.Rename(e.Model.FreshName(name))
		padded.Rename(name)
		padded.SetType(capped)
	}
}
