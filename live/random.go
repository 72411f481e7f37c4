package live

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// seeds make the random nodes of two models draw the same numbers, so that a
// random model is compared as strictly as any other.
type seeds struct {
	a, b map[int]*graph.Attribute // by node id
	// randomA holds the values of a that depend on a random node, and looseB
	// those of b that depend on one which will not repeat a's numbers.
	randomA, looseB map[*graph.Value]bool
}

func shareSeeds(a, b *graph.Model, onProvider bool) seeds {
	s := seeds{a: map[int]*graph.Attribute{}, b: map[int]*graph.Attribute{}}
	inA, inB := query.Nodes(a, ops.IsRandom), query.Nodes(b, ops.IsRandom)
	for i, n := range inA {
		if n.Attr("seed") == nil && n.Is("Dropout") {
			s.a[n.ID()] = graph.IntAttr("seed", int64(i+1))
		} else if n.Attr("seed") == nil {
			s.a[n.ID()] = graph.FloatAttr("seed", float32(i+1))
		}
	}
	s.randomA = downstream(inA)
	left, loose := slices.Clone(inA), slices.Clone(inB)
	for _, alike := range []func(x, y *graph.Node) bool{
		func(x, y *graph.Node) bool { return x.Output(0).Name() == y.Output(0).Name() },
		func(x, y *graph.Node) bool { return x.Name() != "" && x.Name() == y.Name() },
		func(_, _ *graph.Node) bool { return len(left) == len(loose) },
	} {
		for _, n := range slices.Clone(loose) {
			i := slices.IndexFunc(left, func(other *graph.Node) bool { return other.Op() == n.Op() && alike(other, n) })
			if i < 0 {
				continue
			}
			if seed := s.a[left[i].ID()]; seed != nil {
				s.b[n.ID()] = seed
			}
			left = slices.Delete(left, i, i+1)
			loose = slices.DeleteFunc(loose, func(other *graph.Node) bool { return other == n })
		}
	}
	// A provider has a generator of its own.
	if onProvider {
		loose = inB
	}
	s.looseB = downstream(loose)
	return s
}

// excuse reports whether two values may differ by chance alone.
func (s seeds) excuse(p pair) bool { return s.randomA[p.a] && s.looseB[p.b] }

// downstream returns the values that may depend on the nodes' results.
func downstream(nodes []*graph.Node) map[*graph.Value]bool {
	values, seen := map[*graph.Value]bool{}, map[*graph.Node]bool{}
	functions := map[*graph.Function]bool{}
	for queue := slices.Clone(nodes); len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if n == nil || seen[n] {
			continue
		}
		seen[n] = true
		queue = append(queue, n.Graph().Owner())
		if f := n.Graph().Function(); f != nil && !functions[f] {
			functions[f] = true
			queue = append(queue, query.Nodes(f.Body().Model(), func(call *graph.Node) bool { return call.Callee() == f })...)
		}
		for _, v := range n.Outputs() {
			values[v] = true
			for _, use := range v.Uses() {
				queue = append(queue, use.Node)
			}
		}
	}
	return values
}
