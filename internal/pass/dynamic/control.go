package dynamic

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A state is a value that a Loop or Scan hands from one iteration to the next.
type state struct {
	slot        int // among the node's inputs
	inner, next *graph.Value
}

func statesOf(n *graph.Node) (states []state) {
	body := n.Attr("body").Graph()
	first, end, shift := 2, len(n.Inputs()), 1
	if n.Is("Scan") && n.Opset() >= 9 {
		first, end, shift = 0, end-int(ops.Int(n, "num_scan_inputs")), 0
	} else if !n.Is("Loop") {
		return nil
	}
	for slot := first; body != nil && slot < min(end, len(n.Inputs()), len(body.Inputs()), len(body.Outputs())+shift); slot++ {
		states = append(states, state{slot, body.Inputs()[slot], body.Outputs()[slot-shift]})
	}
	return states
}

// extendStates lets an initial state follow a freed dim that goes into the next one.
func (r *repairer) extendStates(n *graph.Node) (changed bool) {
	for _, s := range statesOf(n) {
		behind, _ := query.Ancestry([]*graph.Value{s.next}, func(v *graph.Value) bool { return v.Graph() != s.inner.Graph() })
		var dims []sym.Expr
		for _, v := range slices.Concat(s.inner.Graph().Inputs(), n.Captures()) {
			if behind[v] {
				dims = append(dims, r.Dims(v)...)
			}
		}
		for _, d := range dims {
			v := n.Input(s.slot)
			axis := slices.Index(r.Dims(v), sym.Int(r.old(d)))
			if axis < 0 || !r.grows(d) || slices.Contains(r.Dims(v), d) || r.choose(2, n.ID(), s.slot, d) == 1 {
				continue
			}
			if v = r.extend(axisOf{v, axis}, layout{d}, false); v != nil {
				r.SetInput(n, s.slot, v)
				changed = true
			}
		}
	}
	return changed
}

// assumeSteadyStates gives a Loop's body the shapes of the initial states that kept
// theirs at the old sizes. Until the body is repaired, inference cannot find that they do.
func (r *repairer) assumeSteadyStates(n *graph.Node) {
	old := statesOf(r.before.Model().NodeByID(n.ID()))
	for i, s := range statesOf(n) {
		initial := r.Facts.Of(n.Input(s.slot))
		now, known := all(initial.Dims, r.old)
		if was, _ := all(r.before.Of(old[i].inner).Dims, r.old); known && initial.Ranked && slices.Equal(now, was) {
			r.Facts.Set(s.inner, initial.WithoutValue())
		}
	}
}

// steppedDim returns the freed dim that a Loop's body goes through by its counter, if there is one.
func (t *tracker) steppedDim(loop *graph.Node) (d sym.Expr, found bool) {
	body := loop.Attr("body").Graph()
	if !loop.Is("Loop") || body == nil || len(body.Inputs()) == 0 || len(body.Outputs()) == 0 {
		return d, false
	}
	counted := map[*graph.Value]bool{body.Inputs()[0]: true}
	for _, n := range inOrder(body) {
		if !slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return counted[v] }) {
			continue
		}
		for _, v := range n.Outputs() {
			counted[v] = t.Elem(v).IsInteger()
		}
		if x := n.Input(0); n.Is("Gather", "Slice") && !counted[x] {
			for _, axis := range t.axesOfWork(n, 0) {
				if t.grows(t.Dims(x)[axis]) {
					return t.Dims(x)[axis], true
				}
			}
		}
	}
	return d, false
}

// countTrips lets a Loop that went through a freed axis go on to its end.
func (r *repairer) countTrips(n *graph.Node) bool {
	d, found := r.steppedDim(n)
	if trips, _ := r.Facts.Ints(n.Input(0)); !found || !slices.Equal(trips, []int64{r.old(d)}) {
		return false
	}
	count := r.measure(d)
	if r.Rank(n.Input(0)) == 0 {
		count = r.scalar(d)
	}
	if count != nil {
		r.SetInput(n, 0, count)
	}
	return count != nil
}

// joinBranches extends a result of one branch of an If where that of the other grows.
func (r *repairer) joinBranches(n *graph.Node) (changed bool) {
	branches := n.Subgraphs()
	if !n.Is("If") || len(branches) != 2 {
		return false
	}
	for i, g := range branches {
		r.graph, r.b = g, r.In(g)
		other := branches[1-i].Outputs()
		for slot := range min(len(g.Outputs()), len(other)) {
			for axis, d := range r.Dims(other[slot]) {
				v := g.Outputs()[slot]
				if r.grows(d) && r.Rank(v) == r.Rank(other[slot]) && r.lags(r.Dims(v)[axis], layout{d}, false) {
					changed = r.setOutput(g, slot, r.extend(axisOf{v, axis}, r.layoutOf(other[slot], axis), false)) || changed
				}
			}
		}
	}
	return changed
}
