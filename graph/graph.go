package graph

import (
	"iter"
	"slices"
	"sync/atomic"

	"github.com/onnxtool/onnxtool/internal/base/wire"
)

// A Graph is the main graph, a subgraph held by an attribute, or a function's body.
type Graph struct {
	model    *Model
	owner    *Node // holds this subgraph
	function *Function

	first, last *Node
	numNodes    int
	misnumbered atomic.Bool // the nodes' positions are out of date

	inputs, outputs []*Value
	inputInfo       []*declaration
	outputInfo      []*declaration
	valueInfo       []*declaration
	initializers    []*Value // nil where one was removed
	undefined       []*Value // named in the file, but defined nowhere
	kept            wire.Fields
}

// NewGraph returns an empty graph, to become a subgraph through GraphAttr.
// Its nodes may read values of the graphs that will enclose it.
func (m *Model) NewGraph(name string) *Graph {
	m.nameCounts() // they could not be built from a graph that is not yet attached
	g := &Graph{model: m}
	g.SetName(name)
	return g
}

// Model returns the model that the graph belongs to.
func (g *Graph) Model() *Model { return g.model }

// Owner returns the node whose attribute holds the graph, or nil.
func (g *Graph) Owner() *Node { return g.owner }

// Parent returns the graph of the owner, or nil.
func (g *Graph) Parent() *Graph {
	if g.owner == nil {
		return nil
	}
	return g.owner.graph
}

// Function returns the function whose body this is or lies in, or nil.
func (g *Graph) Function() *Function {
	for g.owner != nil {
		g = g.owner.graph
	}
	return g.function
}

// Opset returns the version of a domain that the graph's nodes use, or 0.
func (g *Graph) Opset(domain string) int {
	if f := g.Function(); f != nil {
		if version := findOpset(f.opsets, domain); version != 0 {
			return version
		}
	}
	return g.model.Opset(domain)
}

// NumNodes returns the number of nodes, not counting those of subgraphs.
func (g *Graph) NumNodes() int { return g.numNodes }

// Nodes yields the nodes in stored order, which a file need not have sorted.
// The loop may remove any node, and sees those inserted after the current one.
func (g *Graph) Nodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for n := g.first; n != nil; n = n.next {
			if !n.removed && !yield(n) {
				return
			}
		}
	}
}

// AllNodes is like Nodes, with each node followed by those of its subgraphs.
func (g *Graph) AllNodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { g.walkNodes(yield) }
}

func (g *Graph) walkNodes(yield func(*Node) bool) bool {
	for n := range g.Nodes() {
		if !yield(n) {
			return false
		}
		for _, sub := range n.Subgraphs() {
			if !n.removed && !sub.walkNodes(yield) {
				return false
			}
		}
	}
	return true
}

// Graphs yields the graph and all that are nested in it, outer ones first.
func (g *Graph) Graphs() iter.Seq[*Graph] {
	return func(yield func(*Graph) bool) { g.walkGraphs(yield) }
}

func (g *Graph) walkGraphs(yield func(*Graph) bool) bool {
	if g == nil {
		return true
	}
	if !yield(g) {
		return false
	}
	for n := range g.Nodes() {
		for _, sub := range n.Subgraphs() {
			if !sub.walkGraphs(yield) {
				return false
			}
		}
	}
	return true
}

// Inputs returns the inputs, including those that have an initializer.
func (g *Graph) Inputs() []*Value { return g.inputs }

// Outputs returns the outputs.
func (g *Graph) Outputs() []*Value { return g.outputs }

// Initializers yields the values that have a dense or sparse initializer. The loop may remove them.
func (g *Graph) Initializers() iter.Seq[*Value] {
	return func(yield func(*Value) bool) {
		for i := 0; i < len(g.initializers); i++ {
			if v := g.initializers[i]; v != nil && !yield(v) {
				return
			}
		}
	}
}

// Values yields each value that the graph defines: inputs, initializers, then the nodes' outputs.
func (g *Graph) Values() iter.Seq[*Value] {
	return func(yield func(*Value) bool) {
		for _, v := range g.inputs {
			if !yield(v) {
				return
			}
		}
		for v := range g.Initializers() {
			if !v.isInput && !yield(v) {
				return
			}
		}
		for n := range g.Nodes() {
			for _, v := range n.Outputs() {
				if v != nil && !yield(v) {
					return
				}
			}
		}
	}
}

// Value searches the graph, but no other, for the value of that name; nil if it defines none.
func (g *Graph) Value(name string) *Value {
	for v := range g.Values() {
		if v.name == name {
			return v
		}
	}
	return nil
}

func (g *Graph) newValue(name string) *Value {
	m := g.model
	m.numValues++
	if m.names != nil {
		m.names[name]++
	}
	return &Value{id: int32(m.numValues - 1), name: name, graph: g}
}

// AddInput appends an input.
func (g *Graph) AddInput(name string, t Type) *Value {
	v := g.newValue(name)
	g.listAsInput(v, t)
	return v
}

func (g *Graph) listAsInput(v *Value, t Type) {
	d := newDeclaration(v, t)
	v.isInput = true
	v.own().declarations = slices.Insert(v.rest().declarations, 0, d)
	g.inputs, g.inputInfo = append(g.inputs, v), append(g.inputInfo, d)
}

// RemoveInput takes v off the inputs. It stays defined only if it has an initializer.
func (g *Graph) RemoveInput(v *Value) {
	i := len(g.inputs) - 1
	if i < 0 || g.inputs[i] != v {
		i = slices.Index(g.inputs, v)
	}
	if i < 0 {
		return
	}
	v.forget(g.inputInfo[i])
	v.isInput, v.dropped = false, true
	g.inputs = without(g.inputs, i)
	g.inputInfo = slices.Delete(g.inputInfo, i, i+1)
}

// without leaves list as it is, so that a caller's loop over it stays valid. To drop the last costs nothing.
func without(list []*Value, i int) []*Value { return append(list[:i:i], list[i+1:]...) }

// AddOutput appends an output, declared with the type that v has now. An output of
// the main graph needs one: call SetType, or let transform.StoreShapes infer it.
func (g *Graph) AddOutput(v *Value) {
	d := newDeclaration(v, v.Type())
	d.setKept(withText(d.kept, infoDoc, v.Doc()))
	g.outputs, g.outputInfo = append(g.outputs, v), append(g.outputInfo, d)
	v.listAsOutput(d)
}

// SetOutput makes v the output at position i, which keeps its declared type
// and doc string but now has v's name.
func (g *Graph) SetOutput(i int, v *Value) {
	old, d := g.outputs[i], g.outputInfo[i]
	old.forget(d)
	old.outputCount--
	g.outputs[i], d.value = v, v
	v.listAsOutput(d)
}

// RemoveOutput takes the output at position i off the list.
func (g *Graph) RemoveOutput(i int) {
	v := g.outputs[i]
	v.forget(g.outputInfo[i])
	v.outputCount--
	g.outputs = without(g.outputs, i)
	g.outputInfo = slices.Delete(g.outputInfo, i, i+1)
}

// AddInitializer adds a constant. The body of a function cannot hold one.
func (g *Graph) AddInitializer(name string, t *Tensor) *Value {
	v := g.newValue(name)
	v.SetInitializer(t)
	return v
}

// RemoveInitializer drops v's initializer. Before IR 4, it leaves the main graph's inputs too.
func (g *Graph) RemoveInitializer(v *Value) {
	if v.graph != g || !v.hasInitializer() {
		return
	}
	g.initializers[v.slot] = nil
	v.setInitializer(nil, nil)
	v.dropped = true
	if g.listsInitializers() {
		g.RemoveInput(v)
	}
}

func (g *Graph) listsInitializers() bool { return g.model.irVersion < 4 && g == g.model.graph }

// A Declaration is a type that a graph states for a value.
type Declaration struct {
	Value *Value
	Type  Type
}

// Declarations returns what the graph states of its inputs and outputs, then
// its value_info. An entry may be stale, or name a value that nothing defines.
func (g *Graph) Declarations() []Declaration {
	list := make([]Declaration, 0, len(g.inputInfo)+len(g.outputInfo)+len(g.valueInfo))
	for _, d := range slices.Concat(g.inputInfo, g.outputInfo, g.valueInfo) {
		if d.live() {
			list = append(list, Declaration{d.value, d.typ})
		}
	}
	return list
}

// ClearValueInfo drops the declared types of all values but inputs and outputs.
func (g *Graph) ClearValueInfo() {
	for _, d := range g.valueInfo {
		if d.value != nil {
			d.value.forget(d)
		}
	}
	g.valueInfo = nil
}
