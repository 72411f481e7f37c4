package precision

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An analysis finds the nodes that must not be narrowed. It goes forwards to estimate each value and pin the nodes that
// meet one which may not fit, and then backwards to pin those that must give them unrounded inputs.
type analysis struct {
	facts *facts.Table
	to    tensorvalue.Type
	format
	*boundaries

	fits      map[*graph.Value]bool // by measurement
	estimates []estimate            // by value id
	pins      []pin                 // by node id
	pending   []*graph.Node
	misfits   map[*graph.Value]*Misfit
	epsilons  map[*graph.Value]bool
	arguments map[argument]estimate
	entered   map[*graph.Graph]bool
	err       error

	// givesHalves says that the model has a result of 16 bits, so that the Cast of such an input is not just its way in.
	givesHalves bool
}

// An argument is an attribute of a function.
type argument struct {
	function *graph.Function
	name     string
}

func analyze(table *facts.Table, to tensorvalue.Type, fits map[*graph.Value]bool) (*analysis, error) {
	m := table.Model()
	a := &analysis{
		facts: table, to: to, fits: fits, format: formatOf(to), boundaries: findBoundaries(m), epsilons: map[*graph.Value]bool{},
		estimates: make([]estimate, m.ValueIDs()), pins: make([]pin, m.NodeIDs()),
		misfits: map[*graph.Value]*Misfit{}, arguments: map[argument]estimate{}, entered: map[*graph.Graph]bool{},
	}
	if to == tensorvalue.Float32 {
		return a, nil
	}
	a.givesHalves = slices.ContainsFunc(m.Graph().Outputs(), func(v *graph.Value) bool { return a.elem(v).IsFloat() && a.elem(v).Bits() == 16 })
	for g := range m.Graphs() {
		for v := range g.Values() {
			a.estimates[v.ID()] = a.initial(v)
		}
	}
	a.walk(m.Graph())
	for _, f := range m.Functions() {
		if !a.entered[f.Body()] {
			a.walk(f.Body())
		}
	}
	a.pinSources()
	return a, a.err
}

// initial estimates a value by what is stored for it, or else by its type.
func (a *analysis) initial(v *graph.Value) estimate {
	t := cmp.Or(v.Constant(), v.Initializer())
	if sparse := v.SparseInitializer(); sparse != nil {
		t = sparse.Values()
	}
	if n := v.Producer(); n.Is("ConstantOfShape") && !isReference(n.Attr("value")) {
		t = ops.Fill(n)
	}
	if t == nil {
		if a.isDiscrete(v) {
			return a.integers(varies, spanOfType(a.elem(v)))
		}
		return ordinary(varies)
	}
	e, misfit, err := a.measure(t)
	if err != nil {
		a.err = cmp.Or(a.err, fmt.Errorf("tensor %q: %w", v.Name(), err))
	}
	if misfit != nil {
		misfit.Name, a.misfits[v] = v.Name(), misfit
	}
	if v.SparseInitializer() != nil || v.Constant() == nil && v.IsInput() { // what is stored tells the scale, but is not all that it may hold
		e.span = anything()
	}
	return e
}

func isReference(attribute *graph.Attribute) bool { return attribute != nil && attribute.Ref() != "" }

func isModelInput(v *graph.Value) bool { return v.IsInput() && v.Graph() == v.Graph().Model().Graph() }

func (a *analysis) of(v *graph.Value) estimate {
	if v == nil {
		return ordinary(0)
	}
	return a.estimates[v.ID()]
}

func (a *analysis) anyHas(values []*graph.Value, t traits) bool {
	return slices.ContainsFunc(values, func(v *graph.Value) bool { return a.of(v).has(t) })
}

func (a *analysis) elem(v *graph.Value) tensorvalue.Type { return a.facts.Of(v).Elem }

func (a *analysis) isDiscrete(v *graph.Value) bool {
	return v != nil && a.facts.Of(v).Kind == graph.TensorKind && (a.elem(v).IsInteger() || a.elem(v) == tensorvalue.Bool)
}

// attribute estimates the numbers of an attribute, which in a function may be those of any caller so far.
func (a *analysis) attribute(n *graph.Node, attribute *graph.Attribute) estimate {
	if isReference(attribute) {
		if e, given := a.arguments[argument{n.Graph().Function(), attribute.Ref()}]; given {
			return e
		}
		return ordinary(0)
	}
	t := attributeTensor(attribute)
	if t == nil {
		return ordinary(0)
	}
	e, _, err := a.measure(t)
	a.err = cmp.Or(a.err, err)
	return e
}

func attributeTensor(attribute *graph.Attribute) *graph.Tensor {
	switch attribute.Kind() {
	case graph.AttrFloat:
		return graph.NewTensor(tensorvalue.Scalar(attribute.Float()))
	case graph.AttrFloats:
		return graph.NewTensor(tensorvalue.Vector(attribute.Floats()...))
	case graph.AttrInt:
		return graph.NewTensor(tensorvalue.Scalar(attribute.Int()))
	case graph.AttrInts:
		return graph.NewTensor(tensorvalue.Vector(attribute.Ints()...))
	case graph.AttrTensor:
		return attribute.Tensor()
	}
	return nil
}

func (a *analysis) walk(g *graph.Graph) {
	a.entered[g] = true
	for n := range g.Nodes() {
		switch {
		case n.Callee() != nil:
			a.call(n)
		case ops.IsControlFlow(n):
			a.control(n)
		case n.Is("Constant", "ConstantOfShape"):
			a.constant(n)
		default:
			a.compute(n)
		}
	}
	for i, v := range g.Outputs() {
		a.flow(v, a.leaving(g, i))
	}
}

func (a *analysis) constant(n *graph.Node) {
	v := n.Output(0)
	if v == nil {
		return
	}
	if i := slices.IndexFunc(n.Attrs(), isReference); i >= 0 {
		a.estimates[v.ID()] = a.attribute(n, n.Attrs()[i])
	}
	if n.Is("ConstantOfShape") && a.of(v).has(outOfRange) {
		a.pin(n, pin{reason: a.rangeReason(a.of(v))})
	}
}

func (a *analysis) compute(n *graph.Node) {
	in, data := a.operands(n)
	lineage, scale := a.lineage(n, data), a.scale(n, in, data)
	for _, g := range n.Subgraphs() { // of an operator that may pass any value on to any other
		for _, v := range g.Inputs() {
			a.estimates[v.ID()] = ordinary(scale.traits&(outOfRange|floored) | varies)
		}
		a.walk(g)
		for _, v := range g.Outputs() {
			scale.traits |= a.of(v).traits
		}
	}
	for _, v := range n.Outputs() {
		if v != nil {
			a.estimates[v.ID()] = a.tempered(v, a.estimateOf(v, lineage, scale))
		}
	}
	a.pin(n, a.pinFor(n))
}

// tempered drops the fear for the size of a value that was seen to fit. Integers may still be rounded.
func (a *analysis) tempered(v *graph.Value, e estimate) estimate {
	if a.fits[v] && e.traits&(counted|whole) == 0 {
		e.traits, e.gain = e.traits&^(large|small), 1
	}
	return e
}

// call goes through a function again only if this call brings something new, which can happen but a few times.
func (a *analysis) call(n *graph.Node) {
	f := n.Callee()
	changed := a.enter(n)
	for _, attribute := range slices.Concat(n.Attrs(), f.Defaults()) {
		if own := n.Attr(attribute.Name()); own != nil && own != attribute && !isReference(own) {
			continue
		}
		key, e := argument{f, attribute.Name()}, a.attribute(n, attribute)
		old, given := a.arguments[key]
		if given {
			e = merged(old, e)
		}
		a.arguments[key], changed = e, changed || e != old
	}
	if changed || !a.entered[f.Body()] {
		a.walk(f.Body())
	}
	a.receive(n.Outputs())
}

// control goes through a loop until its carried values bring nothing new.
func (a *analysis) control(n *graph.Node) {
	a.enter(n)
	for again := true; again; {
		again = false
		for _, g := range n.Subgraphs() {
			a.walk(g)
			again = a.receive(g.Inputs()) || again
		}
	}
	a.receive(n.Outputs())
	for _, v := range n.Outputs() {
		if v != nil {
			a.estimates[v.ID()].traits |= varies
		}
	}
}

// enter passes a node's inputs to its body, and reports whether that changed what is known there.
func (a *analysis) enter(n *graph.Node) (changed bool) {
	for i, v := range n.Inputs() {
		if !n.Is("Loop") || i > 1 {
			a.flow(v, a.entering(n, i))
		}
	}
	for _, g := range bodies(n) {
		changed = a.receive(g.Inputs()) || changed
	}
	return changed
}

func (a *analysis) flow(v *graph.Value, p *port) {
	if v == nil || p == nil {
		return
	}
	e := a.of(v)
	if p.reached {
		counts := p.carried && e.span != p.estimate.span
		if e = merged(p.estimate, e); counts && e.traits&(whole|learned) == whole {
			e.traits |= counted
		}
	}
	p.estimate, p.reached = e, true
	p.kept = p.kept || e.has(outOfRange|widened)
}

func (a *analysis) receive(values []*graph.Value) (changed bool) {
	for _, v := range values {
		if p := a.source(v); p != nil && p.reached && a.of(v) != p.estimate {
			a.estimates[v.ID()], changed = p.estimate, true
		}
	}
	return changed
}

// merged covers both estimates. Numbers that differ are given up, so that repeated merging soon ends.
func merged(e, f estimate) estimate {
	const shared = learned | whole
	e.traits = (e.traits|f.traits)&^shared | e.traits&f.traits&shared
	if e.span != f.span {
		e.span = anything()
	}
	if e.gain != f.gain {
		e.gain = 1
	}
	return e
}
