package view

import (
	"cmp"
	"slices"
)

// A pool is the cells that share a step.
type pool struct {
	ready   []*cell // all their sources have been taken
	blocked int     // flows into the pool from cells of other pools that have not been taken
}

// A divider takes cells pool by pool.
type divider struct {
	whole []*pool // those that can be taken in one piece
}

// divide splits cells into parts that share a step, ordered so that data flows
// only forward. A step comes in several parts if data leaves it and comes back.
func divide(cells []*cell, stepOf func(*cell) step) (parts [][]*cell) {
	var d divider
	byStep, rest := map[step]*pool{}, &pool{}
	for _, c := range cells {
		s := stepOf(c)
		if s.kind == "" { // the cell alone
			d.add(c, &pool{})
			continue
		}
		if byStep[s] == nil {
			if byStep[s] = (&pool{}); s.kind == restGroup {
				rest = byStep[s]
			}
		}
		d.add(c, byStep[s])
	}
	for _, c := range cells {
		if p := c.pool; p.blocked == 0 {
			d.whole = append(d.whole, p)
		}
	}
	for _, first := range cells {
		for first.waiting >= 0 {
			if part := d.take(d.choose(first.pool, rest)); len(part) > 0 {
				parts = append(parts, part)
			}
		}
	}
	for _, c := range cells {
		c.pool, c.waiting = nil, 0
	}
	return parts
}

func (d *divider) add(c *cell, to *pool) {
	for _, f := range c.inputs {
		if from := f.from.pool; from != nil {
			c.waiting++
			if from != to {
				to.blocked++
			}
		}
	}
	if c.pool = to; c.waiting == 0 {
		to.ready = append(to.ready, c)
	}
}

// choose keeps to the model's order if it can, and otherwise avoids splitting a pool, above all a partition.
func (d *divider) choose(next, rest *pool) *pool {
	switch {
	case next.blocked == 0:
	case len(d.whole) > 0:
		next, d.whole = d.whole[0], d.whole[1:]
	case len(rest.ready) > 0:
		return rest
	}
	return next
}

// take returns as much of a pool as can run now.
func (d *divider) take(p *pool) []*cell {
	for i := 0; i < len(p.ready); i++ {
		c := p.ready[i]
		c.waiting = -1
		for _, f := range c.outputs {
			for _, reader := range f.to {
				if reader.pool != nil && reader.index > c.index {
					d.release(reader, p)
				}
			}
		}
	}
	part := p.ready
	p.ready = nil
	slices.SortFunc(part, func(a, b *cell) int { return cmp.Compare(a.index, b.index) })
	return part
}

// release notes that a source of the reader has been taken from a pool.
func (d *divider) release(reader *cell, from *pool) {
	to := reader.pool
	if reader.waiting--; reader.waiting == 0 {
		to.ready = append(to.ready, reader)
	}
	if to != from {
		if to.blocked--; to.blocked == 0 {
			d.whole = append(d.whole, to)
		}
	}
}
