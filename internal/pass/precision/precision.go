// Package precision changes the floating-point type that a model computes in.
//
// It first finds the nodes whose values may not fit a narrower type. It then plans which inputs and outputs of
// the others take the new type, converts the constants, and puts a Cast wherever a value and its reader disagree.
package precision

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/limits"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Options adjust Convert.
type Options struct {
	To        tensorvalue.Type // Float16, BFloat16 or Float32
	Interface bool             // also convert the model's inputs and outputs
	// Keep selects nodes to leave as they are, with all that they hold or call.
	Keep     func(*graph.Node) bool
	Measured Measured
}

// Measured is what samples show of the new type's range. It overrules what the model alone suggests.
type Measured struct {
	Fits map[*graph.Value]bool  // has each value that was measured
	Kept map[*graph.Node]string // the nodes that meet one which does not, with the reason
}

func (m Measured) misfits(v *graph.Value) bool {
	fits, measured := m.Fits[v]
	return measured && !fits
}

// A Kept node stays in the type that it had.
type Kept struct {
	Node   *graph.Node
	Reason string
}

// A Report tells what Convert did.
type Report struct {
	Nodes, Tensors, Casts int // converted, converted and added
	Defaults              int // initializers that stay as they are because they are inputs too
	Kept                  []Kept
	Misfits               []Misfit
}

type conversion struct {
	e *edit.Editor
	Options
	*analysis
	report Report

	// By value id, for the values that the model had.
	was, now []tensorvalue.Type // Undefined for all but tensors

	plans   []plan // by node id
	kept    map[*graph.Node]bool
	givenAs map[*graph.Value][]tensorvalue.Type // as an output of a graph
	copies  map[copyKey]*graph.Value
}

// Convert changes float32, float16 and bfloat16 values to o.To wherever the
// operators allow. Weights are read once now, to find those that do not fit, and
// are converted only when they are read again.
func Convert(e *edit.Editor, o Options) (*Report, error) {
	if !convertible(o.To) {
		return nil, fmt.Errorf("the precision must be float16, bfloat16 or float32, not %v", o.To)
	}
	if cast := schema.Lookup("", "Cast", e.Model.Opset("")); cast == nil || !cast.Output(0).Types.Tensor.Has(o.To) || cast.Since < 6 {
		return nil, fmt.Errorf("opset %d cannot cast to %v; convert to opset 22 or later, where most operators take it", e.Model.Opset(""), o.To)
	}
	c := &conversion{
		e: e, Options: o, kept: map[*graph.Node]bool{}, givenAs: map[*graph.Value][]tensorvalue.Type{}, copies: map[copyKey]*graph.Value{},
	}
	roots, err := c.prepare()
	if err != nil {
		return nil, err
	}
	if c.analysis, err = analyze(e.Facts, o.To, o.Measured.Fits); err != nil {
		return nil, err
	}
	for _, g := range roots {
		c.planGraph(g)
	}
	slices.SortFunc(c.report.Kept, func(a, b Kept) int { return a.Node.ID() - b.Node.ID() })
	for _, g := range roots {
		c.retype(g)
	}
	for _, g := range roots {
		c.connect(g)
	}
	e.Prune()
	return &c.report, e.Reinfer()
}

func convertible(t tensorvalue.Type) bool {
	return t == tensorvalue.Float32 || t == tensorvalue.Float16 || t == tensorvalue.BFloat16
}

// prepare returns the main graph and the functions' bodies, sorted, each with one set of types.
func (c *conversion) prepare() (roots []*graph.Graph, err error) {
	m := c.e.Model
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if c.Keep != nil && c.Keep(n) || c.kept[g.Owner()] {
				c.kept[n] = true
			}
		}
	}
	if err := c.inlineKeptCalls(); err != nil {
		return nil, err
	}
	for mixed := c.e.BindCalls(); len(mixed) > 0; mixed = c.e.BindCalls() {
		if err := errors.Join(c.e.InlineCalls(mixed[0]), c.e.Reinfer()); err != nil {
			return nil, err
		}
	}
	c.was, c.plans = make([]tensorvalue.Type, m.ValueIDs()), make([]plan, m.NodeIDs())
	for g := range m.Graphs() {
		for v := range g.Values() {
			if f := c.e.Facts.Of(v); f.Kind == graph.TensorKind {
				c.was[v.ID()] = f.Elem
			}
		}
		if g.Owner() == nil {
			roots, err = append(roots, g), cmp.Or(err, g.Sort())
		}
	}
	c.now = slices.Clone(c.was)
	return roots, err
}

// inlineKeptCalls gives each call that must keep its type a body of its own.
func (c *conversion) inlineKeptCalls() error {
	m := c.e.Model
	_, tooLarge := limits.Expansion(m)
	for id := 0; id < m.NodeIDs(); id++ {
		n := m.NodeByID(id)
		if n == nil || !c.kept[n] || n.Callee() == nil {
			continue
		}
		if err := edit.CanInline(n, n.Callee()); err != nil {
			return err
		}
		if tooLarge != nil {
			return tooLarge
		}
		first := m.NodeIDs()
		c.e.InlineCall(n)
		for made := first; made < m.NodeIDs(); made++ {
			if n := m.NodeByID(made); n != nil {
				c.kept[n] = true
			}
		}
	}
	return nil
}

// changes reports whether v is a tensor of a type that is to be converted.
func (c *conversion) changes(v *graph.Value) bool {
	return v != nil && convertible(c.was[v.ID()]) && c.was[v.ID()] != c.To
}

func (c *conversion) narrows() bool { return c.To != tensorvalue.Float32 }
