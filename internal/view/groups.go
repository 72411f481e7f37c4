package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// smallPicture is the most cells that are shown with nothing closed.
const smallPicture = 60

// An item is a cell or a group, in a tree. Between siblings, data flows only forward.
type item struct {
	step
	cell     *cell // nil for a group
	children []*item
	open     bool // at first
}

// cells yields all the cells in or below the item.
func (it *item) cells(yield func(*cell) bool) {
	if it.cell != nil {
		yield(it.cell)
	}
	for _, child := range it.children {
		child.cells(yield)
	}
}

func (it *item) size() (count int) {
	for range it.cells {
		count++
	}
	return count
}

// tree gathers the cells by their paths.
func (p *Picture) tree(paths pathFinder) *item {
	root := &item{children: gather(p.cells, paths, 0)}
	root.openAtFirst()
	return root
}

// gather returns the items for cells whose paths agree up to a depth.
func gather(cells []*cell, paths pathFinder, depth int) (items []*item) {
	stepOf := func(c *cell) step { return paths(c, depth) }
	for _, part := range divide(cells, stepOf) {
		if s := stepOf(part[0]); s.kind == "" {
			items = append(items, &item{cell: part[0]})
		} else {
			items = append(items, newGroup(s, gather(part, paths, depth+1)))
		}
	}
	if len(cells) > smallPicture {
		items = tuckAwayGlue(items)
	}
	return inRuns(items)
}

// tuckAwayGlue wraps each long stretch of bare nodes between modules, which would hide the model's outline.
func tuckAwayGlue(items []*item) (tidy []*item) {
	const long = 10
	isBare := func(it *item) bool { return it.cell != nil && it.cell.kind == nodeCell }
	if !slices.ContainsFunc(items, func(it *item) bool { return it.cell == nil && it.size() >= long }) {
		return items
	}
	for len(items) > 0 {
		n := 0
		for n < len(items) && isBare(items[n]) {
			n++
		}
		stretch := items[:max(n, 1)]
		if items = items[len(stretch):]; n >= long {
			title := stretch[0].cell.node.Op() + " … " + stretch[n-1].cell.node.Op()
			stretch = []*item{{step: step{kind: runGroup, title: title}, children: inRuns(stretch)}}
		}
		tidy = append(tidy, stretch...)
	}
	return tidy
}

// newGroup avoids a box around just one box, unless it has something to say.
func newGroup(s step, children []*item) *item {
	only := children[0]
	switch {
	case len(children) > 1:
	case only.kind == scopeGroup && s.kind == scopeGroup:
		if !strings.HasPrefix(only.title, s.title) {
			only.title = s.title + "/" + only.title
		}
		return only
	case only.kind == scopeGroup:
		children = only.children
	case s.kind == scopeGroup, s.kind == restGroup:
		return only
	}
	return &item{step: s, children: children}
}

// inRuns wraps a very long list of siblings in groups of consecutive ones.
func inRuns(items []*item) []*item {
	const most, run = 400, 100
	for len(items) > most {
		var runs []*item
		done := 0
		for part := range slices.Chunk(items, run) {
			group := &item{children: part}
			size := group.size()
			group.step = step{kind: runGroup, title: fmt.Sprintf("Steps %d–%d", done+1, done+size)}
			runs, done = append(runs, group), done+size
		}
		items = runs
	}
	return items
}

// openAtFirst opens all of a small picture, and of a large one the largest groups that fit.
func (it *item) openAtFirst() {
	const shown, minorShare = 26, 8
	it.open = true
	total, visible := it.size(), len(it.children)
	for closed := slices.Clone(it.children); len(closed) > 0; {
		closed = slices.DeleteFunc(closed, func(it *item) bool {
			return it.cell != nil || total > smallPicture && it.size()*minorShare < total
		})
		slices.SortStableFunc(closed, func(a, b *item) int { return cmp.Compare(b.size(), a.size()) })
		var next []*item
		for _, group := range closed {
			if total <= smallPicture || visible+len(group.children) <= shown {
				group.open, visible = true, visible+len(group.children)-1
				next = append(next, group.children...)
			}
		}
		closed = next
	}
}

// visible returns the cells and closed groups that are seen at first, in order.
func (it *item) visible() (items []*item) {
	if !it.open {
		return []*item{it}
	}
	for _, child := range it.children {
		items = append(items, child.visible()...)
	}
	return items
}
