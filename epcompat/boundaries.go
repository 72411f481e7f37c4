package epcompat

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/replay"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// To returns where the tensor is copied to: OnCPU or OnEP.
func (b Boundary) To() Placement {
	if b.ToCPU {
		return OnCPU
	}
	return OnEP
}

// boundaries lists the tensors that pass between the first provider and any other.
func (m *mapping) boundaries() []Boundary {
	first := m.Providers[0]
	find := m.Copies
	if compiles(first) {
		find = m.crossings
	}
	copies := find()
	if len(copies) == 0 {
		return nil
	}
	return lists.Map(copies, func(c replay.Copy) Boundary { return m.newBoundary(c.Value, c.ToHost) })
}

// crossings lists the tensors that enter or leave the partitions.
func (m *mapping) crossings() (list []replay.Copy) {
	for _, n := range m.final {
		onFirst := m.OnFirst(n)
		for _, v := range n.Outputs() {
			if slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return m.OnFirst(use.Node) != onFirst }) {
				list = append(list, replay.Copy{Value: v, ToHost: onFirst})
			}
		}
	}
	return list
}

func (m *mapping) newBoundary(v *graph.Value, toCPU bool) Boundary {
	t := m.Facts.TypeOf(v)
	b := Boundary{Name: v.Name(), Type: t, Bytes: -1, ToCPU: toCPU, Value: m.fileValue(v)}
	if shape, static := t.Static(); static {
		if size, err := tensorvalue.ByteSize(t.Elem, shape); err == nil {
			b.Bytes = size
		}
	}
	return b
}

// fileValue returns the value of the file that one of the final graph is, or is a copy of in another layout or type.
func (m *mapping) fileValue(v *graph.Value) *graph.Value {
	if m.values == nil {
		m.values = make([]*graph.Value, m.file.ValueIDs())
		for g := range m.file.Graph().Graphs() {
			for own := range g.Values() {
				m.values[own.ID()] = own
			}
		}
	}
	own := m.ownValue(v)
	for n := v.Producer(); own == nil && keepsData(n); n = n.Input(0).Producer() {
		own = m.ownValue(n.Input(0))
	}
	for own == nil && v != nil && len(v.Uses()) == 1 && keepsData(v.Uses()[0].Node) {
		v = v.Uses()[0].Node.Output(0)
		own = m.ownValue(v)
	}
	return own
}

// keepsData reports whether a node, which may be nil, only changes the layout or the type of its first input.
func keepsData(n *graph.Node) bool {
	return n.Is("Transpose", "Cast", "QuantizeLinear", "DequantizeLinear") || ops.IsReshape(n)
}

// ownValue returns the file's value that v is, or that the node which v's producer replaces gives.
func (m *mapping) ownValue(v *graph.Value) *graph.Value {
	if v != nil && v.ID() < len(m.values) {
		return m.values[v.ID()]
	}
	if n := v.Producer(); n != nil {
		if nodes := m.fileNodes(n); len(nodes) == 1 && nodes[0].Op() == n.Op() {
			return nodes[0].Output(v.Index())
		}
	}
	return nil
}
