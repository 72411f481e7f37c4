package prepare

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A merger finds the values of one graph that are computed alike.
type merger struct {
	*replay
	first map[string]*graph.Value       // by how it is computed
	same  map[*graph.Value]*graph.Value // graph outputs, which stay, and their equals
	key   []byte
	// Few nodes have an equal, so one is described only once another falls in its bucket.
	buckets []bucket
}

// A bucket is for the nodes of one hash.
type bucket struct {
	hash  uint32
	alone int32 // 1 more than the id of its only node, unless it is empty or crowded
}

const empty, crowded = 0, -1

// mergeSubexpressions lets the first of the nodes that compute the same thing serve all readers.
func (r *replay) mergeSubexpressions() {
	for _, g := range r.graphs {
		m := merger{replay: r, first: map[string]*graph.Value{}, same: map[*graph.Value]*graph.Value{}}
		m.buckets = make([]bucket, 1<<bits.Len(uint(len(r.sorted[g])*5/4)))
		for _, n := range r.sorted[g] {
			if isDeterministic(n) && !ops.IsDequantize(n) && len(n.Subgraphs()) == 0 {
				m.visit(n)
			}
		}
	}
}

func (m *merger) visit(n *graph.Node) {
	b := m.bucketOf(n)
	if b.alone == empty {
		b.alone = int32(n.ID() + 1)
		return
	}
	if alone := m.Model.NodeByID(int(b.alone) - 1); alone != nil && m.describe(alone) {
		m.merge(alone)
	}
	if b.alone = crowded; m.describe(n) {
		m.merge(n)
	}
}

func (m *merger) bucketOf(n *graph.Node) *bucket {
	const mixer = 0x9e3779b97f4a7c15
	wide := uint64(len(n.Op()))
	for _, v := range n.Inputs() {
		if v != nil {
			wide = (wide<<24 ^ wide>>40 ^ uint64(m.standIn(v).ID())) * mixer
		}
	}
	hash := uint32(wide >> 32)
	for i := int(hash >> 1); ; i++ {
		if b := &m.buckets[i&(len(m.buckets)-1)]; b.alone == empty || b.hash == hash {
			b.hash = hash
			return b
		}
	}
}

func (m *merger) standIn(v *graph.Value) *graph.Value {
	if v.IsOutput() && m.same[v] != nil {
		return m.same[v]
	}
	return v
}

// merge goes output by output, so that nodes which differ only in their number of outputs merge too.
func (m *merger) merge(n *graph.Node) {
	merged := false
	for i, v := range n.Outputs() {
		if v == nil {
			continue
		}
		key := appendInts(m.key, int64(i))
		switch first, ok := m.first[string(key)]; {
		case !ok:
			m.first[string(key)] = v
		case v.IsOutput():
			m.same[v] = first
		default:
			m.ReplaceUses(v, first)
			m.edits++
			merged = true
		}
	}
	if merged && !edit.Needed(n) {
		m.remove(n)
	}
}

// describe sets the key for n, or returns false if the runtime cannot compare n to others.
func (m *merger) describe(n *graph.Node) bool {
	key := appendText(appendText(m.key[:0], n.Domain()), n.Op())
	for i, v := range n.Inputs() {
		if v != nil {
			key = appendInts(key, int64(i), int64(m.standIn(v).ID()))
		}
	}
	key = appendInts(key, -1)
	// The runtime compares hash tables in the order of their entries, which as a
	// rule is the same only if the attributes were written in the same order.
	for _, a := range n.Attrs() {
		if key = m.appendAttr(key, a); key == nil {
			return false
		}
	}
	if op := schema.Of(n); op != nil {
		for i := range op.Attributes {
			if a := &op.Attributes[i]; a.Default != nil && n.Attr(a.Name) == nil {
				key = m.appendAttr(key, a.Value())
			}
		}
	}
	m.key = slices.Grow(key, binary.MaxVarintLen64)
	return true
}

// appendAttr returns nil for an attribute that equals no other.
func (m *merger) appendAttr(key []byte, a *graph.Attribute) []byte {
	key = appendText(key, a.Name())
	switch a.Kind() {
	case graph.AttrInt:
		return appendInts(key, a.Int())
	case graph.AttrInts:
		return appendList(key, a.Ints())
	case graph.AttrFloat:
		return appendFloat(key, a.Float())
	case graph.AttrString:
		return appendText(key, a.Text())
	case graph.AttrFloats:
		key = appendInts(key, int64(len(a.Floats())))
		for _, number := range a.Floats() {
			key = appendFloat(key, number)
		}
		return key
	case graph.AttrStrings:
		key = appendInts(key, int64(len(a.Texts())))
		for _, text := range a.Texts() {
			key = appendText(key, text)
		}
		return key
	case graph.AttrTensor:
		if t := a.Tensor(); t != nil && m.isComparable(t) {
			if value, err := t.Value(); err == nil {
				return appendValue(key, value)
			}
		}
	}
	return nil
}

func (m *merger) isComparable(t *graph.Tensor) bool {
	elem := t.Type()
	return slices.Equal(t.Shape(), []int64{1}) && elem != tensorvalue.String &&
		(m.release.Has(release.MergesAnyScalar) || elem == tensorvalue.Float32 || elem == tensorvalue.Float16 || elem == tensorvalue.Int64)
}
