package edit

import (
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Builder adds nodes and constants at one place. Each node is inferred at
// once, and is pruned if nothing comes to read it.
//
//	b := e.At(n)
//	e.Replace(n.Output(0), b.With(graph.FloatAttr("alpha", 0.1)).Op("LeakyRelu", b.Unsqueeze(x, 0)))
type Builder struct {
	Editor *Editor
	graph  *graph.Graph
	before *graph.Node // nil appends
	from   *graph.Node // gives the new nodes their origins; may be nil
	attrs  []*graph.Attribute
}

// At returns a builder whose nodes stand before n and come from it.
func (e *Editor) At(n *graph.Node) Builder {
	return Builder{Editor: e, graph: n.Graph(), before: n, from: n}
}

// After returns a builder whose nodes follow n and come from it.
func (e *Editor) After(n *graph.Node) Builder {
	return Builder{Editor: e, graph: n.Graph(), before: n.Next(), from: n}
}

// In returns a builder whose nodes end g and come from no file node. The graph may then need a sort.
func (e *Editor) In(g *graph.Graph) Builder { return Builder{Editor: e, graph: g} }

// Opset returns the version of the default domain at the builder's place.
func (b Builder) Opset() int { return b.graph.Opset("") }

// With returns a builder whose Op and Multi give their node these attributes.
// A later attribute replaces an earlier one of its name.
func (b Builder) With(attrs ...*graph.Attribute) Builder {
	b.attrs = slices.Concat(b.attrs, attrs)
	return b
}

// OnAxis returns a builder that gives its node an axis.
func (b Builder) OnAxis(axis int) Builder { return b.With(graph.IntAttr("axis", int64(axis))) }

// Op adds a node with one output and returns that. An operator of another
// domain is written "domain::Op". An attribute that the opset wants as an
// input, such as axes, pads or Clip's min, becomes a constant one.
func (b Builder) Op(op string, inputs ...*graph.Value) *graph.Value {
	return b.Multi(op, 1, inputs...)[0]
}

// Multi is Op for a node with several outputs.
func (b Builder) Multi(op string, outputs int, inputs ...*graph.Value) []*graph.Value {
	spec := graph.NodeSpec{Inputs: slices.Clone(inputs)}
	spec.Domain, spec.Op = query.SplitOpName(op)
	b.placeOperands(&spec)
	for len(spec.Inputs) > 0 && spec.Inputs[len(spec.Inputs)-1] == nil {
		spec.Inputs = spec.Inputs[:len(spec.Inputs)-1]
	}
	b.complete(&spec, outputs)
	for range outputs {
		spec.Outputs = append(spec.Outputs, b.valueName(spec.Op))
	}
	if b.from != nil && b.from.Name() != "" {
		spec.Name = b.Editor.NodeName(b.label(spec.Op))
	}
	return slices.Clone(b.Add(spec).Outputs())
}

// placeOperands gives spec the builder's attributes, each as the opset wants it.
func (b Builder) placeOperands(spec *graph.NodeSpec) {
	op := schema.Lookup(spec.Domain, spec.Op, b.graph.Opset(spec.Domain))
	for _, a := range b.attrs {
		i := op.InputIndex(a.Name())
		var input *graph.Value
		if i > 0 && op.Attribute(a.Name()) == nil && len(spec.Inputs) > 0 {
			input = b.operand(a, op.Input(i).Types, spec.Inputs[0])
		}
		if input == nil {
			spec.Attrs = append(spec.Attrs, a)
			continue
		}
		for len(spec.Inputs) <= i {
			spec.Inputs = append(spec.Inputs, nil)
		}
		spec.Inputs[i] = input
	}
}

// operand returns a's value as a constant, or nil for a kind that no input takes.
func (b Builder) operand(a *graph.Attribute, allowed *schema.TypeSet, data *graph.Value) *graph.Value {
	switch a.Kind() {
	case graph.AttrInt:
		return b.Const(tensorvalue.Scalar(a.Int()))
	case graph.AttrInts:
		return b.Ints(a.Ints()...)
	case graph.AttrFloats:
		return b.Const(tensorvalue.Vector(a.Floats()...))
	case graph.AttrFloat:
		if elem := b.Editor.Elem(data); allowed.Tensor.Has(elem) {
			return b.Scalar(elem, float64(a.Float()))
		}
		return b.Const(tensorvalue.Scalar(a.Float()))
	}
	return nil
}

// Add adds exactly the node described, and imports its domain if need be.
func (b Builder) Add(spec graph.NodeSpec) *graph.Node {
	if len(spec.Outputs) == 0 {
		spec.Outputs = []string{b.valueName(spec.Op)}
	}
	if spec.Domain != "" && b.graph.Opset(spec.Domain) == 0 {
		b.importDomain(spec.Domain, max(schema.Newest(spec.Domain), 1))
	}
	n := b.graph.InsertNode(b.before, spec)
	b.adopt(n)
	b.Editor.Facts.Update(n)
	return n
}

// adopt enters a new node in the editor's books.
func (b Builder) adopt(n *graph.Node) {
	e := b.Editor
	if b.from != nil {
		state := nodeState{origin: e.originOf(b.from), rank: e.state(b.from).rank}
		*e.state(n) = state
	}
	e.created = append(e.created, n)
	e.unsure = append(e.unsure, n.Outputs()...)
	e.enqueue(n)
}

func (b Builder) importDomain(domain string, version int) {
	if f := b.graph.Function(); f != nil {
		f.SetOpset(domain, version)
	}
	if b.Editor.Model.Opset(domain) == 0 {
		b.Editor.Model.SetOpset(domain, version)
	}
}

func (b Builder) label(suffix string) string {
	if b.from == nil {
		return suffix
	}
	return b.Editor.originOf(b.from).label + "/" + suffix
}

func (b Builder) valueName(suffix string) string { return b.Editor.Model.FreshName(b.label(suffix)) }

// NodeName returns base, or base with a numeric suffix, such that no node has
// the name. Runtimes refuse a graph in which two nodes share one.
func (e *Editor) NodeName(base string) string {
	names, name := e.nodeNameCounts(), base
	for suffix := 1; names[name] > 0; suffix = max(suffix+1, len(names)) {
		name = base + "_" + strconv.Itoa(suffix)
	}
	names[name]++
	return name
}

func (e *Editor) nodeNameCounts() map[string]int {
	if e.nodeNames == nil {
		e.nodeNames = make(map[string]int, len(e.nodes))
		for g := range e.Model.Graphs() {
			for n := range g.Nodes() {
				e.nodeNames[n.Name()]++
			}
		}
	}
	return e.nodeNames
}
