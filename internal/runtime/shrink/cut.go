package shrink

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Producer is the name that a shrunk model gives as its maker's.
const Producer = "onnxtool reduce"

// readAhead is how many bytes of inner values are fetched before they are needed, to spare runs of the whole model.
const readAhead = 256 << 20

// A cutter makes cases out of any nodes of one case.
type cutter struct {
	*Case
	judge Judge
	facts *facts.Table
	// nodes are those of the main graph in order, without Constants, which become initializers.
	nodes []*graph.Node
	// fixed marks the nodes that compute on weights alone.
	fixed map[*graph.Node]bool
	known Tensors
}

type nodeSet = map[*graph.Node]bool

func newCutter(c *Case, judge Judge) (*cutter, error) {
	sorted, err := c.Model.Graph().Sorted()
	if err != nil {
		return nil, err
	}
	k := &cutter{Case: c, judge: judge, fixed: nodeSet{}, known: Tensors{}}
	maps.Copy(k.known, c.Inputs)
	varies := func(v *graph.Value) bool { return v != nil && v.Constant() == nil && !k.fixed[v.Producer()] }
	for _, n := range sorted {
		if n.Output(0) == nil || n.Output(0).Constant() == nil {
			k.nodes = append(k.nodes, n)
			k.fixed[n] = !ops.IsRandom(n) && !slices.ContainsFunc(query.Reads(n), varies)
		}
	}
	k.facts, err = facts.Infer(c.Model, facts.Options{})
	return k, err
}

// uncut returns the whole case, in the form that cuts have. It runs nothing.
func (k *cutter) uncut() (*Case, error) {
	entries, _ := k.boundary(k.nodes)
	if c := k.assemble(k.nodes, entries, k.Model.Graph().Outputs()); c != nil {
		return c, nil
	}
	return nil, errors.New("the model cannot be cut; `onnxtool check` may say why")
}

// cut returns a case of the nodes, or nil if a value at its edge cannot be an input or an output.
// Later cuts are expected among the nodes ahead.
func (k *cutter) cut(ctx context.Context, nodes, ahead []*graph.Node) (*Case, error) {
	entries, exits := k.boundary(nodes)
	wanted := slices.DeleteFunc(slices.Clone(entries), func(v *graph.Value) bool { return v.Producer() == nil || v.Constant() != nil })
	for _, v := range exits {
		if !k.facts.TypeOf(v).Ranked {
			wanted = append(wanted, v)
		}
	}
	if err := k.fetch(ctx, wanted, ahead); err != nil || len(exits) == 0 {
		return nil, err
	}
	if slices.ContainsFunc(wanted, func(v *graph.Value) bool { return k.known[v.Name()] == nil && !v.IsOutput() }) {
		return nil, nil
	}
	return k.assemble(nodes, entries, exits), nil
}

// boundary returns the values that the nodes need, and those that they give to the rest of the model.
func (k *cutter) boundary(nodes []*graph.Node) (entries, exits []*graph.Value) {
	inside, readInside := lists.Set(nodes), map[*graph.Value]bool{}
	for _, n := range nodes {
		for _, v := range query.Reads(n) {
			if v != nil && !readInside[v] && !inside[v.Producer()] {
				entries = append(entries, v)
			}
			readInside[v] = true
		}
	}
	readOutside := map[*graph.Value]bool{}
	for _, n := range k.nodes {
		for _, v := range query.Reads(n) {
			readOutside[v] = readOutside[v] || !inside[n]
		}
	}
	for _, n := range nodes {
		dead := !slices.ContainsFunc(n.Outputs(), func(v *graph.Value) bool { return v != nil && v.IsUsed() })
		for _, v := range n.Outputs() {
			if v != nil && (dead || v.IsOutput() || readOutside[v] && (!k.fixed[n] || !readInside[v])) {
				exits = append(exits, v)
			}
		}
	}
	return entries, exits
}

// fetch learns the values that are not known yet, and as many of the nodes ahead as there is room for.
func (k *cutter) fetch(ctx context.Context, values []*graph.Value, ahead []*graph.Node) error {
	unknown := func(v *graph.Value) bool {
		_, asked := k.known[v.Name()]
		return v != nil && !asked
	}
	if !slices.ContainsFunc(values, unknown) {
		return nil
	}
	k.known = Tensors{} // which bounds the memory
	maps.Copy(k.known, k.Inputs)
	names, room := query.Names(values), int64(readAhead)
	for _, n := range ahead {
		for _, v := range slices.Concat(query.Reads(n), n.Outputs()) {
			if v.Producer() == nil || k.fixed[v.Producer()] || v.Constant() != nil {
				continue
			}
			shape, static := k.facts.TypeOf(v).Static()
			if size, err := tensorvalue.ByteSize(k.facts.TypeOf(v).Elem, shape); static && err == nil && size <= room {
				names, room = append(names, v.Name()), room-size
			}
		}
	}
	found, err := k.judge.Values(ctx, k.Case, names)
	for _, name := range names {
		k.known[name] = found[name]
	}
	return err
}

func (k *cutter) assemble(nodes []*graph.Node, entries, exits []*graph.Value) *Case {
	const initializersApart = 4 // the IR version from which they need not be inputs
	m := graph.New("reduced", k.Model.Opset(""))
	m.SetProducer(Producer, "")
	m.SetIRVersion(max(k.Model.IRVersion(), initializersApart))
	c, g, copier := &Case{m, Tensors{}}, m.Graph(), &graph.Copier{Values: map[*graph.Value]*graph.Value{}}
	inside := lists.Set(nodes)
	for _, v := range slices.Concat(entries, exits) {
		if copier.Values[v] == nil && !inside[v.Producer()] {
			copier.Values[v] = k.enter(c, v)
		}
	}
	for _, n := range nodes {
		copier.Node(g, nil, n)
		for _, v := range n.Outputs() {
			if v != nil && !slices.Contains(exits, v) {
				copier.Values[v].SetType(v.Type())
			}
		}
	}
	for _, v := range exits {
		g.AddOutput(copier.Values[v])
		copier.Values[v].SetType(k.typeOf(v))
	}
	for _, f := range k.Model.Functions() {
		copier.Function(m, f)
	}
	for n := range g.AllNodes() {
		m.SetOpset(n.Domain(), k.Model.Opset(n.Domain()))
	}
	for _, f := range m.Functions() {
		for n := range f.Body().AllNodes() {
			if version := k.Model.Opset(n.Domain()); version > 0 {
				m.SetOpset(n.Domain(), version)
			}
		}
	}
	return c.edited(dropMetadata)
}

// enter gives a case a value that it does not compute: as a weight if the provider would see one, and else as an input.
func (k *cutter) enter(c *Case, v *graph.Value) *graph.Value {
	g, value := c.Model.Graph(), k.known[v.Name()]
	switch {
	case v.Constant() != nil:
		return g.AddInitializer(v.Name(), bare(v.Constant()))
	case value != nil && v.Producer() != nil && (k.fixed[v.Producer()] || k.facts.Constant(v) != nil):
		return g.AddConstant(v.Name(), value)
	}
	input := g.AddInput(v.Name(), k.typeOf(v))
	if edit.Overridable(v) {
		input.SetInitializer(bare(query.Stored(v)))
	}
	if value != nil {
		c.Inputs[v.Name()] = value
	}
	return input
}

// bare returns a tensor's elements, without what the file says about them.
func bare(t *graph.Tensor) *graph.Tensor { return graph.DeferredTensor(t.Type(), t.Shape(), t.Value) }

// typeOf leaves free dims free, since a provider treats them differently.
func (k *cutter) typeOf(v *graph.Value) graph.Type {
	t, value := k.facts.TypeOf(v), k.known[v.Name()]
	switch {
	case v.IsInput(), v.IsOutput() && value == nil:
		return v.Type()
	case value == nil:
		return t
	case !t.Ranked:
		return graph.TensorType(value.Type(), make([]graph.Dim, value.Rank())...)
	case query.ShapesConflict(t, tensors.TypeOf(value)):
		return tensors.TypeOf(value)
	}
	return t
}

func dropMetadata(m *graph.Model) error {
	type annotated interface {
		Doc() string
		Metadata() []graph.Property
		SetDoc(string)
		SetMetadata([]graph.Property)
	}
	drop := func(a annotated) {
		if a.Doc() != "" || len(a.Metadata()) > 0 {
			a.SetDoc("")
			a.SetMetadata(nil)
		}
	}
	for g := range m.Graphs() {
		drop(g)
		for n := range g.Nodes() {
			drop(n)
		}
		for v := range g.Values() {
			drop(v)
		}
	}
	return nil
}

// inOrder lists the nodes of a set as the model has them.
func (k *cutter) inOrder(set nodeSet) []*graph.Node {
	return slices.DeleteFunc(slices.Clone(k.nodes), func(n *graph.Node) bool { return !set[n] })
}
