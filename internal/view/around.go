package view

import (
	"fmt"
	"slices"
)

// keepNeighbourhood drops all but the cells near p.Around. A flow that is cut
// ends in a cell with the name of its value.
func (p *Picture) keepNeighbourhood() error {
	at := slices.IndexFunc(p.cells, func(c *cell) bool { return c.node == p.Around })
	if at < 0 {
		return fmt.Errorf("node %s is in a function that the main graph does not call; name another node", p.Around.Path())
	}
	near := map[*cell]bool{}
	walk(p.cells[at], p.Hops, (*cell).sources, near)
	walk(p.cells[at], p.Hops, (*cell).readers, near)

	cells, flows := p.cells, p.flows
	p.cells, p.flows = nil, nil
	for _, f := range flows {
		if !near[f.from] && slices.ContainsFunc(f.to, func(c *cell) bool { return near[c] }) {
			f.from = p.add(&cell{kind: cutCell, value: f.value})
			near[f.from] = true
		}
	}
	for _, c := range cells {
		if near[c] {
			*c = cell{kind: c.kind, node: c.node, value: c.value, marked: c.marked}
			p.add(c)
		}
	}
	for _, old := range flows {
		if near[old.from] {
			p.keepFlow(old, near)
		}
	}
	return nil
}

func (p *Picture) keepFlow(old *flow, near map[*cell]bool) {
	f := p.addFlow(old.from, old.value)
	for _, c := range old.to {
		if near[c] {
			f.reach(c)
		}
	}
	if len(f.to) < len(old.to) && f.from.kind != cutCell {
		f.reach(p.add(&cell{kind: cutCell, value: f.value}))
	}
}

func walk(start *cell, hops int, next func(*cell) []*cell, reached map[*cell]bool) {
	reached[start] = true
	for front := []*cell{start}; hops > 0 && len(front) > 0; hops-- {
		var further []*cell
		for _, c := range front {
			for _, other := range next(c) {
				if !reached[other] {
					reached[other], further = true, append(further, other)
				}
			}
		}
		front = further
	}
}

func (c *cell) sources() (cells []*cell) {
	for _, f := range c.inputs {
		cells = append(cells, f.from)
	}
	return cells
}

func (c *cell) readers() (cells []*cell) {
	for _, f := range c.outputs {
		cells = append(cells, f.to...)
	}
	return cells
}
