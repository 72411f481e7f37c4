package dynamic

import (
	"cmp"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/facts"
	"github.com/onnxtool/onnxtool/internal/ops"
)

// An Obstacle is a node that works only at the old sizes.
type Obstacle struct {
	Node   *graph.Node
	Reason string
}

// Obstacles returns the nodes that fail at other sizes, or if there are none,
// those that are likely to give wrong results without failing.
func Obstacles(e *edit.Editor, before *facts.Table, sizes map[string]int64) (list []Obstacle, err error) {
	after, err := facts.Infer(e.Model, facts.Options{Dims: grown(sizes), Proven: true})
	if err != nil {
		return nil, err
	}
	for _, p := range after.Problems() {
		if old := before.Model().NodeByID(p.Node.ID()); p.Value == nil && (old == nil || len(before.ProblemsOf(old)) == 0) {
			list = append(list, Obstacle{p.Node, p.Message})
		}
	}
	if len(list) > 0 {
		return list, nil
	}
	r := &repairer{Editor: e, sizes: sizes}
	sorted, _ := e.Model.Graph().Sorted()
	if list = r.blindGathers(sorted); len(list) > 0 {
		return list, nil
	}
	return r.deadEnds(sorted), nil
}

// blindGathers pick from an axis into which a freed dim has been merged, at positions that nothing counts or searches for.
func (r *repairer) blindGathers(sorted []*graph.Node) (list []Obstacle) {
	informed := map[*graph.Node]bool{}
	isInformed := func(v *graph.Value) bool { return informed[v.Producer()] }
	for _, n := range sorted {
		informed[n] = n.Is("Range", "CumSum", "NonZero", "NonMaxSuppression", "TopK") || slices.ContainsFunc(n.Inputs(), isInformed)
		if !n.Is("Gather") || isInformed(n.Input(1)) {
			continue
		}
		dims := r.Dims(n.Input(0))
		if axis, err := ops.AxisOf(n, len(dims)); err != nil || axis != 0 || len(dims) == 0 {
			continue
		}
		if _, plain := dims[0].Name(); !plain && r.grows(dims[0]) {
			list = append(list, Obstacle{n, "it picks from a flattened axis, at positions that do not follow the new dim"})
		}
	}
	return list
}

// deadEnds are where a freed dim is lost, on the way to an output whose first dim is its old size.
func (r *repairer) deadEnds(sorted []*graph.Node) (list []Obstacle) {
	ends := map[*graph.Value]*graph.Node{}
	for _, n := range sorted {
		var end *graph.Node
		for _, v := range n.Inputs() {
			if end = cmp.Or(end, ends[v]); slices.ContainsFunc(r.Dims(v), r.grows) && !n.Is("Shape", "Size") && !ops.IsReduce(n) {
				end = n
			}
		}
		for _, v := range n.Outputs() {
			if v != nil && r.Facts.Of(v).IsStatic() {
				ends[v] = end
			}
		}
	}
	old := slices.Collect(maps.Values(r.sizes))
	for _, v := range r.Model.Graph().Outputs() {
		if n := ends[v]; n != nil && r.Rank(v) > 0 && slices.ContainsFunc(old, r.Dims(v)[0].Is) {
			list = append(list, Obstacle{n, "its result keeps the old size, and so does the output " + v.Name()})
		}
	}
	return list
}
