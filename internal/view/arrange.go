package view

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/view/layout"
)

// A plan is the layout of one group, with its children closed. A flow that
// crosses the group's border does so at a port in the top or the bottom row.
type plan struct {
	*item
	index  int // among the plans of its tree
	parent *plan
	slot   int // among the parent's children
	depth  int

	faces   []face  // of the children
	inner   []*plan // of the children; nil for a cell
	routes  []*route
	entries []*flow // the boxes of the drawing are the entries, the children and then the exits
	exits   []*flow
	layout.Drawing
}

// A route is the part of a flow that lies in one group.
type route struct {
	flow   *flow
	from   int   // a child, or outside
	to     []int // children
	leaves bool
	// The mean x at which the parent's drawing has the other end, for ordering ports.
	pull, pulls int
}

const outside = -1

// A spot is a child of a plan.
type spot struct {
	*plan
	child int
}

func (s spot) up() spot { return spot{s.parent, s.slot} }

// arrange lays out every group of a tree. A parent comes before its children.
func (p *Picture) arrange(root *item) []*plan {
	plans, spots := []*plan{{item: root}}, make([]spot, len(p.cells))
	for i := 0; i < len(plans); i++ {
		pl := plans[i]
		pl.inner, pl.faces = make([]*plan, 0, len(pl.children)), make([]face, 0, len(pl.children))
		for slot, child := range pl.children {
			var inner *plan
			if child.cell != nil {
				spots[child.cell.index] = spot{pl, slot}
			} else {
				inner = &plan{item: child, index: len(plans), parent: pl, slot: slot, depth: pl.depth + 1}
				plans = append(plans, inner)
			}
			pl.inner, pl.faces = append(pl.inner, inner), append(pl.faces, p.faceOf(child))
		}
	}
	for _, f := range p.flows {
		for _, to := range f.to {
			connect(f, spots[f.from.index], spots[to.index])
		}
	}
	for _, pl := range plans {
		pl.draw()
		pl.pullPorts()
	}
	return plans
}

// connect routes a flow out of the groups around its source, and into those around a reader.
func connect(f *flow, from, to spot) {
	for from.plan != to.plan {
		if from.depth >= to.depth {
			from.route(f, from.child).leaves = true
			from = from.up()
		} else {
			r := to.route(f, outside)
			r.to = append(r.to, to.child)
			to = to.up()
		}
	}
	r := from.route(f, from.child)
	r.to = append(r.to, to.child)
}

// route returns the flow's route in the plan. Flows are routed one after another.
func (pl *plan) route(f *flow, from int) *route {
	if len(pl.routes) == 0 || pl.routes[len(pl.routes)-1].flow != f {
		pl.routes = append(pl.routes, &route{flow: f, from: from})
	}
	return pl.routes[len(pl.routes)-1]
}

func (pl *plan) draw() {
	boxes := make([]layout.Box, 0, len(pl.faces)+2)
	port := func(r *route, pin layout.Pin) int {
		boxes = append(boxes, layout.Box{Pin: pin, Order: r.pull / max(r.pulls, 1)})
		return len(boxes) - 1
	}
	nets := make([]layout.Net, len(pl.routes))
	for i, r := range pl.routes {
		if r.from == outside {
			nets[i].From, pl.entries = port(r, layout.Top), append(pl.entries, r.flow)
		}
	}
	for _, f := range pl.faces {
		boxes = append(boxes, layout.Box{Width: f.Width})
	}
	for i, r := range pl.routes {
		if r.from != outside {
			nets[i].From = len(pl.entries) + r.from
		}
		slices.Sort(r.to)
		for _, child := range slices.Compact(r.to) {
			nets[i].To = append(nets[i].To, len(pl.entries)+child)
		}
		if r.leaves {
			nets[i].To, pl.exits = append(nets[i].To, port(r, layout.Bottom)), append(pl.exits, r.flow)
		}
	}
	pl.Drawing = layout.Arrange(boxes, nets)
}

// pullPorts tells each inner plan from which side its flows come, and to which they go.
func (pl *plan) pullPorts() {
	pull := func(f *flow, box, other int) {
		child := box - len(pl.entries)
		if child < 0 || child >= len(pl.inner) || pl.inner[child] == nil {
			return
		}
		routes := pl.inner[child].routes
		if at, ok := slices.BinarySearchFunc(routes, f, func(r *route, f *flow) int { return r.flow.index - f.index }); ok {
			routes[at].pull += pl.Points[other].X
			routes[at].pulls++
		}
	}
	for _, s := range pl.Segments {
		f := pl.routes[s.Net].flow
		pull(f, s.From, s.To)
		pull(f, s.To, s.From)
	}
}
