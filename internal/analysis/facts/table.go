// Package facts holds the types, symbolic shapes and constants of a model's
// values, in a table beside the model. It never changes the model.
package facts

import (
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/model/limits"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Options says what to assume about the inputs, and how much to know.
type Options struct {
	// Dims gives named dims a size.
	Dims map[string]int64
	// Shapes gives inputs a shape, which also gives their named dims a size.
	Shapes map[string][]int64
	// Runtime limits the table to what ONNX Runtime's own inference knows: dims
	// are numbers, names from the file, or unknown; only initializers and
	// Constant nodes are constant; and declared shapes are believed.
	Runtime bool
	// Proven makes the facts safe to rewrite by. It believes no declared shape
	// but those of the inputs and of unknown operators' outputs, and lets any dim
	// be 0. Otherwise a declared shape fills in wherever inference is blind, and
	// the first input is taken not to be empty, which keeps expressions plain.
	Proven bool
	// NotEmpty, with Proven, keeps expressions plain where they would differ only for a dim of 0.
	NotEmpty bool
}

// A Table holds a Fact for each value of one model. Unless Options.Runtime is
// set, every dim of a tensor is known, if only as a fresh symbol, so that equal
// expressions mean equal sizes. The facts of a function's values hold for every call.
//
// A Table is not safe for concurrent use, but its clones are independent.
type Table struct {
	model   *graph.Model
	options Options
	dims    map[string]sym.Expr // what the inputs' dim names stand for

	facts    []*shape.Fact     // by value id
	lent     []*shape.Fact     // those of another table, while a Variant is inferred
	problems map[int][]Problem // by node id
	symbols  map[string]symbol // by name

	tooCostly bool // to follow every call; see leastSteps
	cyclic    bool // so a node may have read other facts than the table has
	called    int  // the nodes that calls expand to
	scratch   walker
	constants map[*graph.Tensor]*shape.Fact // while the table is inferred; Constant nodes that are alike have one tensor
	latest    declaration                   // the next is mostly the same
	lastInput int                           // see inputIndex
	origins   []*Origin                     // by value id; dropped at each change
	exact     *Table                        // for the origins of a Runtime table; dropped likewise
}

// A declaration is a declared type with its fact.
type declaration struct {
	typ  graph.Type
	fact *shape.Fact
}

// Infer finds the facts of all values. A broken model gives Problems and
// unknown facts; the only error is an option that does not fit the model.
func Infer(m *graph.Model, o Options) (*Table, error) {
	sizes, err := FixedSizes(m, o)
	if err != nil {
		return nil, err
	}
	return infer(m, o, sizes, nil, nil), nil
}

// Variant infers m, which is the table's model or a clone of it, with Options.Runtime set or not.
// It is quicker than Infer, as both tables share the facts of constants. It only reads t.
func (t *Table) Variant(m *graph.Model, runtime bool) *Table {
	options := t.options
	options.Runtime = runtime
	sizes, _ := FixedSizes(m, options) // an edit may have fixed them for good
	return infer(m, options, sizes, t.facts, nil)
}

func infer(m *graph.Model, o Options, sizes map[string]int64, lent []*shape.Fact, earlier *Table) *Table {
	t := &Table{
		model: m, options: o, dims: inputDims(m, o, sizes), lent: lent, constants: map[*graph.Tensor]*shape.Fact{},
		facts: make([]*shape.Fact, m.ValueIDs()), problems: map[int][]Problem{}, symbols: map[string]symbol{},
	}
	for _, v := range m.Graph().Inputs() {
		t.Of(v)
	}
	called, err := limits.Expansion(m)
	t.called, t.tooCostly = called, err != nil
	w := t.walker()
	for g := range m.Graphs() {
		if g == m.Graph() && earlier.canLead(t) {
			w.follow(earlier)
		} else if g.Owner() == nil {
			w.graph(g)
		}
		if g == m.Graph() {
			t.tooCostly = t.tooCostly || w.steps < 0
		}
	}
	t.lent, t.constants = nil, nil
	return t
}

func (t *Table) stored(v *graph.Value, constant *graph.Tensor) *shape.Fact {
	if f := load(t.lent, v); f != nil && constant != nil && f.Source() == constant {
		return f
	}
	if t.constants == nil || v.Producer() == nil {
		return shape.Stored(constant)
	}
	f := t.constants[constant]
	if f == nil {
		f = shape.Stored(constant)
		t.constants[constant] = f
	}
	return f
}

// Model returns the model that the table describes.
func (t *Table) Model() *graph.Model { return t.model }

// Options returns those that the table was made with.
func (t *Table) Options() Options { return t.options }

// Of returns what is known of v, which may be nil. The result is never nil and
// must not be changed. An input or a constant needs no Update, even if it is new.
func (t *Table) Of(v *graph.Value) *shape.Fact {
	if v == nil {
		return shape.Unknown
	}
	f := load(t.facts, v)
	if v.Producer() == nil {
		constant := v.Constant()
		bound := constant == nil && v.IsInput() && v.Graph().Owner() != nil // by the node that owns the graph
		if f == nil || (!bound && f.Source() != constant) {
			f = t.source(v)
			store(&t.facts, v, f)
		}
	} else if f == nil {
		return shape.Stored(v.Constant())
	}
	return f
}

func load(facts []*shape.Fact, v *graph.Value) *shape.Fact {
	if id := v.ID(); id < len(facts) {
		return facts[id]
	}
	return nil
}

func store(facts *[]*shape.Fact, v *graph.Value, f *shape.Fact) {
	if v.ID() >= len(*facts) {
		*facts = lists.Extended(*facts, v.ID()+1)
	}
	(*facts)[v.ID()] = f
}

// TypeOf returns what a file can declare of v.
func (t *Table) TypeOf(v *graph.Value) graph.Type { return t.Of(v).Type() }

// Constant returns the tensor that v holds in every run, or nil. It reads an
// initializer of any size; Fact.IsConstant does not. A small tensor that is
// computed from constants or fixed dims counts too, unless it is dequantised.
// The caller must not change the result.
func (t *Table) Constant(v *graph.Value) *tensorvalue.Value { return t.Of(v).Value() }

// Ints returns the elements of v if it is a constant of an integer type.
func (t *Table) Ints(v *graph.Value) ([]int64, bool) { return t.Of(v).Ints() }

// Update infers one node again, with its subgraphs, and reports whether the
// fact of an output changed. With Options.Runtime, the new facts are merged
// into the old ones, as ONNX Runtime does; see Forget.
func (t *Table) Update(n *graph.Node) (changed bool) {
	t.origins, t.exact = nil, nil
	return t.walker().node(n)
}

// Set makes f the fact of v.
func (t *Table) Set(v *graph.Value, f *shape.Fact) {
	t.origins, t.exact = nil, nil
	store(&t.facts, v, f)
}

// Forget drops what is known of v. A node's output stays unknown until the node is updated.
func (t *Table) Forget(v *graph.Value) { t.Set(v, nil) }

// Clone returns a table for m, which must be a clone of the table's model.
func (t *Table) Clone(m *graph.Model) *Table {
	return &Table{
		model: m, options: t.options, dims: t.dims, tooCostly: t.tooCostly, called: t.called,
		facts: lists.Roomy(t.facts, len(t.facts)), problems: maps.Clone(t.problems), symbols: maps.Clone(t.symbols),
	}
}

// source returns the fact of a value that no node produces.
func (t *Table) source(v *graph.Value) *shape.Fact {
	if constant := v.Constant(); constant != nil {
		return t.stored(v, constant)
	}
	f := *t.declared(v)
	if !v.IsInput() || v.Graph() != t.model.Graph() {
		if t.options.Proven {
			f = *f.WithoutShape()
		}
		t.nameUnknownDims(&f, func(axis int) sym.Expr { return t.newSymbol(v, "", axis, symbol{node: -1}) })
		return &f
	}
	if dims, ok := t.options.Shapes[v.Name()]; ok {
		f.Kind, f.Ranked, f.Dims = graph.TensorKind, true, sym.Ints(dims)
	}
	if f.IsStatic() {
		return &f
	}
	input := t.inputIndex(v)
	t.nameUnknownDims(&f, func(axis int) sym.Expr { return t.newSymbol(v, "", axis, symbol{kind: InputDim, index: input}) })
	for axis, d := range f.Dims {
		if name, ok := d.Name(); ok && t.symbols[name].kind != InputDim {
			t.symbols[name] = symbol{kind: InputDim, index: input, axis: axis}
		}
	}
	return &f
}

// inputIndex returns the place of v among the model's inputs. They are mostly asked for in order.
func (t *Table) inputIndex(v *graph.Value) int {
	inputs := v.Graph().Inputs()
	if i := slices.Index(inputs[min(t.lastInput, len(inputs)):], v); i >= 0 {
		t.lastInput += i
	} else {
		t.lastInput = slices.Index(inputs, v)
	}
	return t.lastInput
}

// declared returns what the file states of v.
func (t *Table) declared(v *graph.Value) *shape.Fact {
	switch typ := v.Type(); {
	case typ.Kind == graph.UnknownKind:
		return shape.Unknown
	case v.IsInput() && v.Graph() == t.model.Graph():
		return shape.Declared(typ, t.dim)
	case !typ.Equal(t.latest.typ):
		t.latest.fact = shape.Declared(typ, t.innerDim)
		typ.Shape = append(t.latest.typ.Shape[:0], typ.Shape...)
		t.latest.typ = typ
	}
	return t.latest.fact
}

// innerDim is dim for a value that is no input of the model.
func (t *Table) innerDim(name string) sym.Expr {
	if e := t.dim(name); !e.IsInt() || t.options.Runtime || !query.IsPlaceholder(name) {
		return e
	}
	return sym.Expr{} // a size that is given to a placeholder holds for the inputs alone
}

// dim returns what a declared name stands for. ONNX Runtime alone takes a placeholder for a name.
func (t *Table) dim(name string) sym.Expr {
	if e, ok := t.dims[name]; ok {
		return e
	}
	if !t.options.Runtime && query.IsPlaceholder(name) {
		return sym.Expr{}
	}
	return sym.Name(name)
}
