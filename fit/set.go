package fit

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// runSet fits what is left of m once the inputs of Options.Set are constants.
func runSet(ctx context.Context, m *graph.Model, target epcompat.Target, o Options) (*Result, error) {
	constant := m.Clone()
	for _, name := range slices.Sorted(maps.Keys(o.Set)) {
		if err := o.setInput(constant, name); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrOption, err)
		}
	}
	reduced, err := folded(constant, m)
	if err != nil {
		return nil, err
	}
	r, err := Run(ctx, reduced, target, o.sizesOf(reduced))
	if err != nil {
		return nil, err
	}
	r.DroppedInputs, r.DroppedOutputs = missing(m.Graph().Inputs(), reduced.Graph().Inputs()), missing(m.Graph().Outputs(), reduced.Graph().Outputs())
	for i, v := range slices.Backward(slices.Clone(constant.Graph().Outputs())) {
		if slices.Contains(r.DroppedOutputs, v.Name()) {
			constant.Graph().RemoveOutput(i)
		}
	}
	// Results are compared with the model that still has its branches.
	r.original, r.options = constant, o.sizesOf(constant)
	r.given, r.asked = m, o
	r.Before, err = epcompat.Analyze(m, target, epcompat.Options{})
	return r, err
}

func (o *Options) setInput(m *graph.Model, name string) error {
	v, value := m.Graph().Value(name), o.Set[name]
	if !v.IsInput() {
		return fmt.Errorf("%s", suggest.Unknown("input", name, query.Names(m.Graph().Inputs())))
	} else if value == nil {
		return fmt.Errorf("input %q is given no value", name)
	}
	table, err := facts.Infer(m, facts.Options{Dims: o.sizesOf(m).Dims, Shapes: o.sizesOf(m).Shapes})
	if err != nil {
		return err
	}
	shape, static := table.Of(v).Static()
	switch rank := len(value.Shape()); {
	case static && rank == 0 && value.Type().Bits() >= 8:
		value, err = filled(value, shape)
	case static && rank == 1:
		if reshaped, err := value.Reshape(shape); err == nil {
			value = reshaped
		}
	case rank == 0 && len(v.Type().Shape) > 0:
		err = fmt.Errorf("it is %s, so one number cannot fill it until its dims have sizes", v.Type())
	}
	if err != nil {
		return fmt.Errorf("input %q: %w", name, err)
	}
	return transform.SetInput(m, name, value)
}

func filled(one *tensorvalue.Value, shape []int64) (*tensorvalue.Value, error) {
	const most = 1 << 28
	size, err := tensorvalue.ByteSize(one.Type(), shape)
	if err != nil || size > most {
		return nil, fmt.Errorf("the shape %v is too large for a constant", shape)
	}
	return tensorvalue.FromBytes(one.Type(), shape, slices.Repeat(one.Bytes(), int(size)/len(one.Bytes())))
}

// sizesOf returns the options without Set, and without the sizes of inputs that m no longer has.
func (o Options) sizesOf(m *graph.Model) Options {
	names := facts.DimNames(m)
	o.Set, o.Dims, o.Shapes = nil, maps.Clone(o.Dims), maps.Clone(o.Shapes)
	maps.DeleteFunc(o.Dims, func(name string, _ int64) bool { return !slices.Contains(names, name) })
	maps.DeleteFunc(o.Shapes, func(name string, _ []int64) bool { return !m.Graph().Value(name).IsInput() })
	return o
}

// folded returns a copy without the branches that no longer run, the inputs that only they read, and the
// outputs that only they filled. Given is the model before its inputs were set.
func folded(constant, given *graph.Model) (*graph.Model, error) {
	m := constant.Clone()
	cure.ImportStandard(m)
	e, err := edit.New(m, facts.Options{Proven: true})
	if err != nil {
		return nil, err
	}
	if _, err := cure.Fold.Apply(e, cure.Case{}); err != nil {
		return nil, err
	}
	g := m.Graph()
	for i, v := range slices.Backward(slices.Clone(g.Outputs())) {
		if shape, static := e.Facts.Of(v).Static(); static && slices.Contains(shape, 0) && len(g.Outputs()) > 1 {
			g.RemoveOutput(i)
		}
	}
	e.PruneAll()
	for _, v := range query.RequiredInputs(m) {
		if !v.IsUsed() && given.Graph().Value(v.Name()).IsUsed() {
			g.RemoveInput(v)
		}
	}
	if err := transform.StaysValid(m, given); err != nil {
		return nil, fmt.Errorf("%w: with the inputs so set: %w", ErrOption, err)
	}
	return m, nil
}

// missing names the values of all that some lacks.
func missing(all, some []*graph.Value) []string {
	kept := query.Names(some)
	return slices.DeleteFunc(query.Names(all), func(name string) bool { return slices.Contains(kept, name) })
}
