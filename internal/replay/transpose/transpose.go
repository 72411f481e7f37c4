// Package transpose replays how ONNX Runtime moves Transposes through a graph,
// and how it makes operators channels-last for a provider that asks for that.
//
// As in package prepare, the aim is the runtime's own result: nodes are visited
// in its order and created in its sequence, and dead code stays. Nothing is
// inferred; each edit states the facts of what it changes. Nodes that are added
// come from no file node, and weights are transposed only if someone reads them.
package transpose

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/replay/order"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// MinOpset is the oldest opset in which the runtime moves Transposes. In an
// older model, a provider that asks for channels-last takes nothing.
const MinOpset = 7

// An optimizer works on one graph, and does not enter its subgraphs.
type optimizer struct {
	*edit.Editor
	graph   *graph.Graph
	release release.Release
	layout  *Layout // nil before partitioning
	firstID int     // of the nodes that it adds
	nested  bool    // whether a node has a subgraph

	// meets holds the perms of the Transposes that one would meet if it were pushed on from a value.
	meets   map[*graph.Value][]perm
	changed bool
}

func newOptimizer(e *edit.Editor, g *graph.Graph, r release.Release) *optimizer {
	o := &optimizer{Editor: e, graph: g, release: r, firstID: e.Model.NodeIDs(), meets: map[*graph.Value][]perm{}}
	for n := range g.Nodes() {
		o.nested = o.nested || len(n.Subgraphs()) > 0
	}
	return o
}

// Optimize replays the level 1 TransposeOptimizer of a release on g, but not
// on its subgraphs, and reports whether it changed anything. The editor's facts
// must be up to date and in runtime mode. Sorted lists the nodes in the runtime's order,
// and the caller sorts them again afterwards.
func Optimize(e *edit.Editor, g *graph.Graph, sorted []*graph.Node, r release.Release) bool {
	if g.Opset("") < MinOpset || !holds(g, "Transpose", "DequantizeLinear") {
		return false
	}
	o := newOptimizer(e, g, r)
	o.run(sorted)
	return o.changed
}

func holds(g *graph.Graph, ops ...string) bool {
	for n := range g.Nodes() {
		if slices.Contains(ops, n.Op()) {
			return true
		}
	}
	return false
}

func (o *optimizer) run(nodes []*graph.Node) {
	o.findMeetings(nodes)
	o.visit(nodes, o.pushInto)
	if slices.ContainsFunc(nodes, isDQ) {
		o.visit(order.Topological(o.graph), o.foldConstant)
		o.visit(order.Topological(o.graph), o.repairUnit)
	}
	o.nameSurvivors()
}

func (o *optimizer) visit(nodes []*graph.Node, step func(*graph.Node)) {
	for _, n := range nodes {
		if !n.Removed() && !o.taken(n) && n.Input(0) != nil && n.Output(0) != nil {
			step(n)
		}
	}
}

// taken reports whether n already belongs to a provider, and so must stay as it is.
func (o *optimizer) taken(n *graph.Node) bool { return o.layout != nil && o.layout.Taken(n) }

func (o *optimizer) findMeetings(sorted []*graph.Node) {
	for _, n := range slices.Backward(sorted) {
		if n.Is("Transpose") {
			o.noteMeeting(n.Input(0), n.Attr("perm").Ints())
		} else if h := o.handlerOf(n); h.push != nil && !h.absorbs && o.leadsToTranspose(n) {
			for _, i := range h.inputs(o, n) {
				for _, v := range n.Outputs() {
					o.noteMeeting(n.Input(i), o.meets[v]...)
				}
			}
		}
	}
}

func (o *optimizer) noteMeeting(v *graph.Value, perms ...perm) {
	const most = 24 // all of rank 4; the bound keeps the time linear
	for _, p := range perms {
		if known := o.meets[v]; v != nil && len(known) < most && !slices.ContainsFunc(known, p.is) {
			o.meets[v] = append(known, p)
		}
	}
}

func (o *optimizer) leadsToTranspose(n *graph.Node) bool {
	return slices.ContainsFunc(n.Outputs(), func(v *graph.Value) bool { return len(o.meets[v]) > 0 })
}

// pushInto moves past n the first Transpose among its inputs for which that works and pays.
func (o *optimizer) pushInto(n *graph.Node) {
	for i, v := range n.Inputs() {
		before := o.producer(v)
		p, ok := permOf(before)
		if !ok {
			continue
		}
		h := o.handlerOf(n)
		if h.push == nil {
			return
		}
		m := move{optimizer: o, node: n, before: before, perm: p, inputs: h.inputs(o, n)}
		if slices.Contains(m.inputs, i) && m.pays(h) && h.push(m) {
			o.changed = true
			return
		}
	}
}
