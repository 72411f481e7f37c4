package transpose

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// producer returns the node of this graph that computes v, unless a provider has it.
func (o *optimizer) producer(v *graph.Value) *graph.Node {
	if n := v.Producer(); n != nil && n.Graph() == o.graph && !o.taken(n) {
		return n
	}
	return nil
}

// pinned reports whether v is needed under its name: as an output, or in a subgraph.
func (o *optimizer) pinned(v *graph.Value) bool {
	return v.IsOutput() || o.nested && slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return use.Node.Graph() != o.graph })
}

// readers returns one node of this graph that reads v, and whether there are others.
func (o *optimizer) readers(v *graph.Value) (one *graph.Node, several bool) {
	for _, use := range v.Uses() {
		if use.Node.Graph() == o.graph {
			if one != nil && one != use.Node {
				return one, true
			}
			one = use.Node
		}
	}
	return one, false
}

// soleReader returns the node that alone needs v, or nil.
func (o *optimizer) soleReader(v *graph.Value) *graph.Node {
	if n, several := o.readers(v); !several && !o.pinned(v) {
		return n
	}
	return nil
}

// add creates a node with one output, of which fact holds. Most such nodes go
// again at the next step, so they get their names only in nameSurvivors.
func (o *optimizer) add(spec graph.NodeSpec, fact *shape.Fact) *graph.Node {
	spec.Name, spec.Outputs = spec.Op, []string{unnamed}
	n := o.graph.AddNode(spec)
	o.Disown(n)
	o.Facts.Set(n.Output(0), fact)
	o.changed = true
	return n
}

const unnamed = "(unnamed)"

// nameSurvivors names the nodes that were added and are still there, and the values that came with them.
func (o *optimizer) nameSurvivors() {
	for n := range o.graph.Nodes() {
		if n.ID() >= o.firstID && n.Domain() != schema.NHWC {
			n.SetName(o.NodeName(n.Op()))
		}
		for _, v := range n.Outputs() {
			if v.Name() == unnamed {
				v.Rename(o.Model.FreshName(cmp.Or(n.Name(), n.Op()) + "_out"))
			}
		}
	}
}

func (o *optimizer) addTranspose(v *graph.Value, p perm, fact *shape.Fact) *graph.Node {
	return o.add(graph.NodeSpec{Op: "Transpose", Inputs: []*graph.Value{v}, Attrs: []*graph.Attribute{graph.IntsAttr("perm", p...)}}, fact)
}

// addWithAxes creates a Squeeze or an Unsqueeze.
func (o *optimizer) addWithAxes(op string, v *graph.Value, axes []int64, fact *shape.Fact) *graph.Node {
	n := o.add(graph.NodeSpec{Op: op, Inputs: []*graph.Value{v}}, fact)
	o.setList(n, "axes", axes)
	return n
}

func (o *optimizer) addGather(v *graph.Value, indices []int64, fact *shape.Fact) *graph.Node {
	n := o.add(graph.NodeSpec{Op: "Gather", Inputs: []*graph.Value{v}}, fact)
	n.SetInput(1, o.At(n).Ints(indices...))
	return n
}

// splice puts a chain of new nodes between v's producer and v. The chain lacks its
// first input, and its output, which the producer gets instead, has the producer's fact.
func splice(v *graph.Value, first, last *graph.Node) {
	fresh := last.Output(0)
	v.Producer().SetOutput(v.Index(), fresh)
	last.SetOutput(0, v)
	first.SetInput(0, fresh)
}

// redirect makes the readers of old in this graph read v, except v's own producer.
func (o *optimizer) redirect(old, v *graph.Value) {
	for _, use := range slices.Backward(slices.Clone(old.Uses())) {
		if use.Node.Graph() == o.graph && use.Node != v.Producer() {
			use.Node.SetInput(use.Index, v)
		}
	}
	o.changed = true
}

// handOver makes v's producer compute heir in its place, for v's readers too.
func (o *optimizer) handOver(v, heir *graph.Value) {
	o.redirect(v, heir)
	v.Producer().SetOutput(v.Index(), heir)
}

func removeIfUnused(n *graph.Node) {
	if v := n.Output(0); len(v.Uses()) == 0 && !v.IsOutput() {
		n.Remove()
	}
}

// list returns an operand that is an attribute in some opsets and a constant input in others.
// It is nil if the node has none, and not known if it is computed.
func (o *optimizer) list(n *graph.Node, name string) (list []int64, known bool) {
	return ops.IntsOperand(n, o.Facts, name)
}

// setList gives n such an operand. An input gets a constant of its own.
func (o *optimizer) setList(n *graph.Node, name string, list []int64) {
	i := schema.Of(n).InputIndex(name)
	if i < 0 {
		n.SetAttr(graph.IntsAttr(name, list...))
		return
	}
	value := tensorvalue.Vector(list...)
	if n.Is("Slice") && o.Elem(n.Input(1)) == tensorvalue.Int32 {
		value, _ = value.Convert(tensorvalue.Int32) // axes always fit
	}
	n.SetInput(i, o.At(n).Const(value))
}

// typeOf returns the type and shape of v, without its elements.
func (o *optimizer) typeOf(v *graph.Value) *shape.Fact { return o.Facts.Of(v).WithoutValue() }

// permuted returns the type and shape of a Transpose of v.
func (o *optimizer) permuted(v *graph.Value, p perm) *shape.Fact {
	f := o.Facts.Of(v)
	if f.Rank() != len(p) {
		return f.WithoutShape()
	}
	return shape.Tensor(f.Elem, lists.Pick(f.Dims, p)...)
}
