package layout

import (
	"cmp"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/slab"
)

// The least room between two boxes, and beside a line.
const (
	boxGap  = 28
	lineGap = 18
)

// A column is vertices in consecutive rows that share one x.
type column struct {
	x           int
	left, right []spacing
	linked      []*column // once for each segment to another column
	waiting     int       // for sorting from left to right
}

// A spacing is the least distance to a neighbour in some row.
type spacing struct {
	*column
	distance int
}

// place gives every vertex a column with an x, and returns the whole width.
func (r *room) place(rows [][]*vertex) int {
	columns := leftToRight(r.formColumns(rows))
	spread(columns)
	const rounds = 6
	for range rounds {
		for _, c := range columns {
			c.settle()
		}
		slices.Reverse(columns)
	}
	low, high := math.MaxInt, math.MinInt
	for _, row := range rows {
		for _, v := range row {
			low, high = min(low, v.column.x-v.Width/2), max(high, v.column.x+v.Width/2)
		}
	}
	if len(columns) == 0 {
		return 0
	}
	for _, c := range columns {
		c.x -= low
	}
	return high - low
}

func (r *room) formColumns(rows [][]*vertex) (columns []*column) {
	for _, row := range rows {
		r.align(row)
		for i, v := range row {
			if v.continuing != nil {
				v.column = v.continuing.column
			} else {
				v.column = r.newColumn()
				columns = append(columns, v.column)
			}
			if i > 0 {
				keepApart(row[i-1], v)
			}
			for _, up := range v.above {
				if up.column != v.column {
					up.column.linked, v.column.linked = append(up.column.linked, v.column), append(v.column.linked, up.column)
				}
			}
		}
	}
	return columns
}

func keepApart(a, b *vertex) {
	distance := (a.Width+b.Width)/2 + boxGap
	if a.passing || b.passing {
		distance += lineGap - boxGap
	}
	a.column.right = append(a.column.right, spacing{b.column, distance})
	b.column.left = append(b.column.left, spacing{a.column, distance})
}

// An aligner has the room that align needs, from one row to the next.
type aligner struct {
	candidates, chosen []pair
	slots              slab.Of[int]
}

type pair struct {
	up, down *vertex
	cost     int
}

// align picks the segments into a row that are to be vertical. No two of them
// cross or share an end, so the columns can always be put in an order.
func (a *aligner) align(row []*vertex) {
	candidates, chosen := a.candidates[:0], a.chosen[:0]
	for _, v := range row {
		v.slotsAbove, v.slotsBelow = sortedSlots(v.above, a.slots.Take(len(v.above))), sortedSlots(v.below, a.slots.Take(len(v.below)))
		for _, up := range v.above {
			candidates = append(candidates, pair{up, v, alignmentCost(up, v)})
		}
	}
	slices.SortStableFunc(candidates, func(a, b pair) int { return cmp.Compare(a.cost, b.cost) })
	for _, p := range candidates {
		at, taken := slices.BinarySearchFunc(chosen, p, func(a, b pair) int { return cmp.Compare(a.down.slot, b.down.slot) })
		if taken || at > 0 && chosen[at-1].up.slot >= p.up.slot || at < len(chosen) && chosen[at].up.slot <= p.up.slot {
			continue
		}
		chosen = slices.Insert(chosen, at, p)
		p.down.continuing = p.up
	}
	a.candidates, a.chosen = candidates, chosen
}

// alignmentCost puts long lines first, then chains of boxes, and in a fan the middle.
func alignmentCost(up, down *vertex) int {
	const step = 1 << 20
	cost := offCentre(down, up.slotsBelow) + offCentre(up, down.slotsAbove)
	switch {
	case up.passing && down.passing:
		return cost
	case up.passing || down.passing:
		return cost + 3*step
	case len(up.above) == 0 && up.Pin == Free:
		return cost + 2*step
	}
	return cost + step
}

// offCentre says by how many the sorted slots on one side of v outnumber those on the other.
func offCentre(v *vertex, fan []int) int {
	surplus := balance(v, fan)
	return max(surplus, -surplus)
}

// balance is the number of sorted slots to the right of v, less that to its left.
func balance(v *vertex, fan []int) int {
	left, _ := slices.BinarySearch(fan, v.slot)
	right, _ := slices.BinarySearch(fan, v.slot+1)
	return len(fan) - right - left
}

// sortedSlots fills slots, which is as long as fan.
func sortedSlots(fan []*vertex, slots []int) []int {
	for i, v := range fan {
		slots[i] = v.slot
	}
	slices.Sort(slots)
	return slots
}

func leftToRight(columns []*column) (sorted []*column) {
	for _, c := range columns {
		if c.waiting = len(c.left); c.waiting == 0 {
			sorted = append(sorted, c)
		}
	}
	for i := 0; i < len(sorted); i++ {
		for _, next := range sorted[i].right {
			if next.waiting--; next.waiting == 0 {
				sorted = append(sorted, next.column)
			}
		}
	}
	return sorted
}

// spread starts each column midway between its places when all are pushed left and right.
func spread(columns []*column) {
	leftmost := make([]int, len(columns))
	for i, c := range columns {
		for _, s := range c.left {
			c.x = max(c.x, s.x+s.distance)
		}
		leftmost[i] = c.x
	}
	for _, c := range slices.Backward(columns) {
		c.x = 0
		for _, s := range c.right {
			c.x = min(c.x, s.x-s.distance)
		}
	}
	for i, c := range columns {
		c.x = (c.x + leftmost[i]) >> 1
	}
}

// settle moves a column as near to those that it is linked with as its neighbours allow.
func (c *column) settle() {
	if len(c.linked) == 0 {
		return
	}
	slices.SortFunc(c.linked, func(a, b *column) int { return cmp.Compare(a.x, b.x) })
	c.x = (c.linked[(len(c.linked)-1)/2].x + c.linked[len(c.linked)/2].x) / 2
	for _, s := range c.left {
		c.x = max(c.x, s.x+s.distance)
	}
	for _, s := range c.right {
		c.x = min(c.x, s.x-s.distance)
	}
}
