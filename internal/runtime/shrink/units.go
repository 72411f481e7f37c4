package shrink

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// mains returns the main node of each unit. The rest of a unit is what quantizes that
// node and computes its weights: without those, a provider would see another operator.
func (k *cutter) mains() []*graph.Node {
	attached := k.units(slices.DeleteFunc(slices.Clone(k.nodes), k.mayAttach))
	return slices.DeleteFunc(slices.Clone(k.nodes), func(n *graph.Node) bool { return k.mayAttach(n) && attached[n] })
}

func (k *cutter) mayAttach(n *graph.Node) bool { return k.fixed[n] || ops.IsQuantizer(n) }

// units returns all the nodes of the units that have the given main nodes.
func (k *cutter) units(mains []*graph.Node) nodeSet {
	set := nodeSet{}
	var add func(*graph.Node)
	add = func(n *graph.Node) {
		if set[n] {
			return
		}
		set[n] = true
		for _, v := range query.Reads(n) {
			if from := v.Producer(); k.fixed[from] || ops.IsDequantize(from) {
				add(from)
			}
		}
	}
	for _, n := range mains {
		add(n)
		for _, v := range n.Outputs() {
			for _, use := range usesOf(v) {
				if use.Index == 0 && ops.IsQuantize(use.Node) && use.Node.Graph() == n.Graph() {
					add(use.Node)
				}
			}
		}
	}
	return set
}

func usesOf(v *graph.Value) []graph.Use {
	if v == nil {
		return nil
	}
	return v.Uses()
}

// around returns the main nodes within some steps of a node. A step passes any quantizers.
func (k *cutter) around(center *graph.Node, mains []*graph.Node, steps int) []*graph.Node {
	isMain, reached := lists.Set(mains), nodeSet{}
	var next []*graph.Node
	var reach func(*graph.Node)
	spread := func(n *graph.Node) {
		for _, v := range query.Reads(n) {
			reach(v.Producer())
		}
		for _, v := range n.Outputs() {
			for _, use := range usesOf(v) {
				reach(use.Node)
			}
		}
	}
	reach = func(n *graph.Node) {
		if n == nil || reached[n] {
			return
		}
		if reached[n] = true; isMain[n] {
			next = append(next, n)
		} else if k.mayAttach(n) {
			spread(n)
		}
	}
	reach(center)
	for range steps {
		frontier := next
		next = nil
		for _, n := range frontier {
			spread(n)
		}
	}
	return slices.DeleteFunc(slices.Clone(mains), func(n *graph.Node) bool { return !reached[n] })
}
