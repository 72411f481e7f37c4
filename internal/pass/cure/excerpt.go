package cure

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An excerpt holds as much around a node as the cure of one operator looks at.
const (
	excerptReaders = 8
	excerptNodes   = 32
)

// excerpt returns an editor of a small model with a copy of n and the nodes around it, and that copy.
// It returns nil if one of them is invalid, since nothing has checked the model and cures assume a valid one.
func excerpt(known *facts.Table, n *graph.Node) (*edit.Editor, *graph.Node) {
	from, m := n.Graph().Model(), graph.New("excerpt", 0)
	m.SetIRVersion(from.IRVersion())
	for _, imported := range from.Opsets() {
		m.SetOpset(imported.Domain, imported.Version)
	}
	ImportStandard(m)
	x := excerpter{
		known: known, into: m.Graph(), nodes: surroundings(known, n),
		copier: graph.Copier{Values: map[*graph.Value]*graph.Value{}}, twins: map[*graph.Node]*graph.Node{},
	}
	for _, near := range x.nodes {
		x.copy(near)
	}
	e, err := edit.New(m, facts.Options{Proven: true})
	if err != nil || slices.ContainsFunc(x.nodes, func(near *graph.Node) bool { return !e.Sound(x.twins[near]) }) {
		return nil, nil
	}
	return e, x.twins[n]
}

// surroundings lists n, its nearest readers, and the nearest nodes that compute what these read.
func surroundings(known *facts.Table, n *graph.Node) []*graph.Node {
	nodes := []*graph.Node{n}
	add := func(near *graph.Node, most int) {
		if near != nil && len(nodes) < most && near.Graph() == n.Graph() && len(near.Subgraphs()) == 0 && !slices.Contains(nodes, near) {
			nodes = append(nodes, near)
		}
	}
	for i := 0; i < len(nodes); i++ {
		for _, v := range nodes[i].Outputs() {
			for _, use := range v.Uses() {
				add(use.Node, 1+excerptReaders)
			}
		}
	}
	for i := 0; i < len(nodes); i++ {
		for _, v := range readBy(nodes[i]) {
			if !known.Of(v).IsConstant() {
				add(v.Producer(), excerptNodes)
			}
		}
	}
	return nodes
}

type excerpter struct {
	known  *facts.Table
	into   *graph.Graph
	nodes  []*graph.Node
	copier graph.Copier
	twins  map[*graph.Node]*graph.Node
}

// copy copies n after its producers. What it reads from elsewhere becomes a constant or an input.
func (x *excerpter) copy(n *graph.Node) {
	if _, begun := x.twins[n]; begun {
		return
	}
	x.twins[n] = nil
	for _, v := range readBy(n) {
		if slices.Contains(x.nodes, v.Producer()) {
			x.copy(v.Producer())
		}
		if x.copier.Values[v] != nil {
			continue
		}
		name := x.into.Model().FreshName(v.Name())
		if t := constantOf(x.known, v); t != nil {
			x.copier.Values[v] = x.into.AddInitializer(name, sealedIfLarge(t))
		} else {
			x.copier.Values[v] = x.into.AddInput(name, x.known.TypeOf(v))
		}
	}
	x.twins[n] = x.copier.Node(x.into, nil, n)
	for i, v := range n.Outputs() {
		if v.IsOutput() || slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return !slices.Contains(x.nodes, use.Node) }) {
			x.into.AddOutput(x.twins[n].Output(i))
		}
	}
}

// sealedIfLarge gives a weight's type without its elements, since a prediction reads no large weights.
func sealedIfLarge(t *graph.Tensor) *graph.Tensor {
	const large = 64 << 10
	if t.ByteSize() < large {
		return t
	}
	return graph.DeferredTensor(t.Type(), t.Shape(), func() (*tensorvalue.Value, error) {
		return nil, errors.New("an excerpt has no weights")
	})
}
