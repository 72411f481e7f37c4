package rewrite

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Builder appends nodes to a graph in the form that the model's opset wants,
// and infers each at once. A mistake does not stop it: Err gives the first.
//
// It sees what package graph adds meanwhile, such as inputs and named weights,
// but no change to what it has inferred. After one, make a new Builder.
type Builder struct {
	shared *building
	graph  *graph.Graph
	attrs  []*graph.Attribute
}

// A building is what a Builder shares with those that come from it.
type building struct {
	editor   *edit.Editor
	inferred int      // the nodes with ids below this have facts
	staged   *staging // set if the model is the draft of a replacement
	err      error
}

// NewBuilder returns a Builder that appends to g.
func NewBuilder(g *graph.Graph) *Builder { return newBuilder(g, facts.Options{}) }

func newBuilder(g *graph.Graph, o facts.Options) *Builder {
	e, _ := edit.New(g.Model(), o) // only dims and shapes can fail
	return &Builder{shared: &building{editor: e, inferred: g.Model().NodeIDs()}, graph: g}
}

// In returns a Builder that appends to another graph of the model: a function's
// body, or one from NewGraph that is to become a subgraph.
func (b *Builder) In(g *graph.Graph) *Builder {
	if g == nil || g.Model() != b.graph.Model() || b.shared.staged != nil && g != b.graph {
		b.fail(errors.New("In was given no graph of the builder's model"))
		return b
	}
	return &Builder{shared: b.shared, graph: g}
}

// Opset returns the version of ai.onnx that the nodes are built for.
func (b *Builder) Opset() int { return b.graph.Opset("") }

// With returns a Builder whose Op and Multi give their node these attributes.
// One that the opset wants as an input, such as axes, becomes a constant input.
// A Split gets num_outputs by itself where the opset demands it.
func (b *Builder) With(attrs ...*graph.Attribute) *Builder {
	return &Builder{b.shared, b.graph, slices.Concat(b.attrs, attrs)}
}

// Op adds a node, whose operator is written "Op" or "domain::Op", and returns
// its one output. A nil input is an omitted one. A new domain is imported.
func (b *Builder) Op(op string, inputs ...*graph.Value) *graph.Value {
	return b.Multi(op, 1, inputs...)[0]
}

// Multi is Op for a node with several outputs.
func (b *Builder) Multi(op string, outputs int, inputs ...*graph.Value) []*graph.Value {
	own := make([]*graph.Value, len(inputs))
	for i, v := range inputs {
		own[i] = b.own(v)
	}
	attrs := slices.DeleteFunc(slices.Clone(b.attrs), func(a *graph.Attribute) bool { return !b.admits(a) })
	results := b.engine().With(attrs...).Multi(op, max(outputs, 1), own...)
	b.shared.inferred = b.graph.Model().NodeIDs()
	if b.shared.staged == nil && b.Err() == nil { // a replacement is checked at the end
		b.fail(b.faultOf(results[0].Producer()))
	}
	return results
}

// Const adds a constant that holds a copy of value. For a weight, which wants
// a name and no copy, call the graph's AddConstant or AddInitializer.
func (b *Builder) Const(value *tensorvalue.Value) *graph.Value {
	if value == nil {
		b.fail(errors.New("Const was given nil"))
		return nil
	}
	return b.engine().Const(value.Clone())
}

// Ints adds a constant int64 vector.
func (b *Builder) Ints(values ...int64) *graph.Value { return b.engine().Ints(values...) }

// Scalar adds a value of rank 0 with the element type of like. Where that is
// not known, as in a function, it comes from a CastLike, or before opset 15 is a float32.
func (b *Builder) Scalar(like *graph.Value, number float64) *graph.Value {
	elem := b.fact(like).Elem
	if like != nil && !elem.Valid() && b.Opset() >= 15 {
		return b.In(b.graph).Op("CastLike", b.engine().Scalar(tensorvalue.Float64, number), like)
	}
	return b.engine().Scalar(elem, number)
}

// Type returns the inferred type and shape of a value.
func (b *Builder) Type(v *graph.Value) graph.Type { return b.fact(v).Type() }

// Constant returns a copy of the elements of a value that never varies, or nil.
func (b *Builder) Constant(v *graph.Value) *tensorvalue.Value { return copyOfValue(b.fact(v)) }

// Output makes v the graph's next output, with that name and its inferred type,
// and returns it. A value that must keep its own name goes through an Identity.
func (b *Builder) Output(name string, v *graph.Value) *graph.Value {
	g := b.graph
	if v = b.own(v); v == nil || name == "" || b.shared.staged != nil {
		b.fail(fmt.Errorf("output %q needs a name and a value, and cannot be part of a replacement", name))
		return v
	}
	if v.Producer() == nil || v.Graph() != g || v.IsOutput() {
		v = b.In(g).Op("Identity", v)
	}
	switch holder := g.Value(name); {
	case holder == v:
	case g != g.Model().Graph(): // only the position counts, and an outer value may have the name
		name = g.Model().FreshName(name)
	case holder.IsInput() || holder.IsOutput():
		b.fail(fmt.Errorf("an input or output is named %q already; give the output another name", name))
		return v
	case holder != nil:
		holder.Rename(g.Model().FreshName(name))
	}
	v.Rename(name)
	g.AddOutput(v)
	if t := b.Type(v); t.Kind != graph.UnknownKind && g.Function() == nil {
		if b.shared.editor.Facts.Disputed()[v] { // ONNX's checker would infer other sizes
			t.Shape = make([]graph.Dim, len(t.Shape))
		}
		v.SetType(t)
	}
	return v
}

// Err returns the first mistake: an operator that the opset lacks, or inputs or
// attributes that a node cannot run with. It costs nothing, so it can follow
// each layer. Package check also finds what shows only in the whole model.
func (b *Builder) Err() error { return b.shared.err }

func (b *Builder) fail(err error) { b.shared.err = cmp.Or(b.shared.err, err) }

// engine returns the engine's builder, once that knows of the nodes that were added without it.
func (b *Builder) engine() edit.Builder {
	s := b.shared
	for m := s.editor.Model; s.inferred < m.NodeIDs(); s.inferred++ {
		if n := m.NodeByID(s.inferred); n != nil {
			s.editor.Facts.Update(n)
		}
	}
	return s.editor.In(b.graph)
}

func (b *Builder) fact(v *graph.Value) *shape.Fact {
	switch {
	case b.shared.staged != nil:
		return b.shared.staged.fact(v)
	case v == nil || v.Graph().Model() != b.graph.Model():
		return shape.Unknown
	}
	return b.engine().Fact(v)
}

// own returns the value by which a new node reads v.
func (b *Builder) own(v *graph.Value) *graph.Value {
	s := b.shared.staged
	switch {
	case v == nil || v.Graph().Model() == b.graph.Model():
		return v
	case s == nil:
		b.fail(fmt.Errorf("%q is a value of another model", v.Name()))
		return nil
	case !s.editor.Available(v, s.root):
		b.fail(fmt.Errorf("the replacement reads %q, which is not computed before the match", v.Name()))
	}
	return s.bring(v)
}

func (b *Builder) admits(a *graph.Attribute) bool {
	switch {
	case b.shared.staged != nil && (a == nil || a.Graph() != nil || len(a.Graphs()) > 0 || a.Ref() != ""):
		b.fail(errors.New("an attribute of the replacement is nil, a graph or a reference"))
	case a == nil:
		b.fail(errors.New("With was given nil"))
	default:
		return true
	}
	return false
}

// faultOf checks a new node alone, so that the cost does not grow with the model.
func (b *Builder) faultOf(n *graph.Node) error {
	_, compiled := n.CompiledPart()
	if !compiled && n.Callee() == nil && len(n.Subgraphs()) == 0 && !query.HasReference(n) && n.Graph().Model().TypeFuncs()[query.OpName(n)] == nil {
		alone := query.StandIn(n, n.Attrs(), func(v *graph.Value) bool { return v == nil })
		for i, v := range alone.Inputs() {
			if v != nil {
				v.SetType(b.Type(n.Input(i)))
			}
		}
		if f, found := firstNodeError(alone.Graph().Model()); found {
			return fmt.Errorf("%s: %s; %s", n, f.Message, f.Remedy)
		}
	}
	if problems := b.shared.editor.Facts.ProblemsOf(n); len(problems) > 0 {
		return fmt.Errorf("%s: %s", n, problems[0].Message)
	}
	return nil
}

func firstNodeError(m *graph.Model) (check.Finding, bool) {
	findings, _ := check.Model(m, check.Options{}) // only options can be wrong
	for _, f := range findings {
		if f.Severity == check.Error && f.Node != nil {
			return f, true
		}
	}
	return check.Finding{}, false
}
