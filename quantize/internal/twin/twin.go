// Package twin finds the nodes that do the same work in two graphs of one model, which differ in their sizes.
//
// A node is known by its operator, its constants and what it reads. A product is known by its weights alone,
// so a place at which the graphs differ hides only the nodes up to the next product.
package twin

import (
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// Marks tell tensors apart by their elements, and read each once. The zero value is ready for use.
type Marks struct {
	seed  maphash.Seed
	known map[*graph.Tensor]uint64
	// Err is the first failure to read a tensor, after which the marks mean nothing.
	Err error
}

// Of returns the mark of a constant, whatever its shape, or 0 for any other value.
func (m *Marks) Of(v *graph.Value) uint64 {
	if v == nil || v.Constant() == nil || m.Err != nil {
		return 0
	}
	t := v.Constant()
	if m.known == nil {
		m.seed, m.known = maphash.MakeSeed(), map[*graph.Tensor]uint64{}
	}
	if _, known := m.known[t]; !known {
		var hash maphash.Hash
		hash.SetSeed(m.seed)
		_, m.Err = t.WriteTo(&hash)
		m.known[t] = hash.Sum64()
	}
	return m.known[t]
}

// OfProduct is the same for two products only if one's rounded weights and bias can serve the other.
func (m *Marks) OfProduct(n *graph.Node) string {
	attrs := slices.Sorted(slices.Values(lists.Map(n.Attrs(), (*graph.Attribute).String)))
	return fmt.Sprint(n.Op(), attrs, n.Input(1).Constant().Shape(), m.Of(n.Input(1)), m.Of(n.Input(2)))
}

// Match gives, for the nodes of the follower's main graph that have one, the leader's. Both graphs must be sorted.
func (m *Marks) Match(leader, follower *edit.Editor) (map[*graph.Node]*graph.Node, error) {
	known, numbers := map[string][]*graph.Node{}, map[string]int{}
	for n, key := range m.keys(leader, numbers) {
		known[key] = append(known[key], n)
	}
	twins := map[*graph.Node]*graph.Node{}
	for n, key := range m.keys(follower, numbers) {
		if left := known[key]; len(left) > 0 {
			twins[n], known[key] = left[0], left[1:]
		}
	}
	return twins, m.Err
}

// A lineage stands for how a value is computed.
type lineage struct {
	number, output int
	products       int // on the longest path to it
}

// keys yields the nodes that give floats. Numbers keeps the keys short, and serves both graphs.
func (m *Marks) keys(e *edit.Editor, numbers map[string]int) func(yield func(*graph.Node, string) bool) {
	numbered := func(key string) int {
		if numbers[key] == 0 {
			numbers[key] = len(numbers) + 1
		}
		return numbers[key]
	}
	return func(yield func(*graph.Node, string) bool) {
		lineages := map[*graph.Value]lineage{}
		for _, v := range query.RequiredInputs(e.Model) {
			if e.Elem(v).IsFloat() {
				lineages[v] = lineage{number: numbered(v.Name())}
			}
		}
		for n := range e.Model.Graph().Nodes() {
			if !e.Elem(n.Output(0)).IsFloat() {
				continue
			}
			key, products := m.key(e, n, lineages)
			for i, y := range n.Outputs() {
				if y != nil {
					lineages[y] = lineage{numbered(key), i, products}
				}
			}
			if dependsOnSizes(n) {
				lineages[n.Output(0)] = lineages[n.Input(0)]
			}
			if !yield(n, key) {
				return
			}
		}
	}
}

func (m *Marks) key(e *edit.Editor, n *graph.Node, lineages map[*graph.Value]lineage) (key string, products int) {
	for _, x := range n.Inputs() {
		products = max(products, lineages[x].products)
	}
	if ops.IsWeighted(n) && n.Input(1).Constant() != nil {
		return m.OfProduct(n), products + 1
	}
	if key = query.OpName(n); ops.IsReshape(n) || n.Is("Transpose") {
		key = "reordered"
	}
	for i, x := range n.Inputs() {
		switch l := lineages[x]; {
		case x == nil:
		case x.Constant() != nil && (e.Elem(x).IsFloat() || n.Is("Slice") && i == 1):
			key += fmt.Sprint(" constant ", m.Of(x))
		case l.products == products || l.products == 0: // a skip connection would carry a difference through all layers
			key += fmt.Sprint(" ", l.number, ".", l.output)
		}
	}
	return key, products
}

// dependsOnSizes reports whether a node only moves or picks numbers, in a way that other sizes may not need.
func dependsOnSizes(n *graph.Node) bool {
	return n.Input(0) != nil && n.Input(0).Constant() == nil && (ops.IsReshape(n) || n.Is("Transpose", "Expand", "Gather"))
}
