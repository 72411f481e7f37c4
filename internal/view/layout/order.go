package layout

import (
	"cmp"
	"slices"
)

// firstOrder fills the rows depth first, which leaves a tree with no crossing.
func (r *room) firstOrder(vertices []*vertex) (rows [][]*vertex) {
	var stack []*vertex
	for _, start := range vertices {
		for stack = append(stack, start); len(stack) > 0; {
			v := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if v.seen {
				continue
			}
			v.seen = true
			for len(rows) <= v.row {
				rows = append(rows, r.links.Take(2)[:0])
			}
			v.key = float64(len(rows[v.row]))
			rows[v.row] = append(rows[v.row], v)
			for _, next := range slices.Backward(v.below) {
				stack = append(stack, next)
			}
		}
	}
	for _, row := range rows {
		sortRow(row)
	}
	return rows
}

func sortRow(row []*vertex) {
	slices.SortStableFunc(row, func(a, b *vertex) int {
		return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.key, b.key))
	})
	for slot, v := range row {
		v.slot = slot
	}
}

// untangle sweeps down and up, and keeps the order with the fewest crossings.
func untangle(rows [][]*vertex) {
	const sweeps, patience = 24, 4
	best, fewest := slices.Concat(rows...), crossings(rows)
	for sweep, idle := 0, 0; sweep < sweeps && idle < patience && fewest > 0; sweep++ {
		if sweep%2 == 0 {
			for _, row := range rows {
				follow(row, func(v *vertex) []*vertex { return v.above })
			}
		} else {
			for _, row := range slices.Backward(rows) {
				follow(row, func(v *vertex) []*vertex { return v.below })
			}
		}
		for _, row := range rows {
			swapNeighbours(row)
		}
		idle++
		if count := crossings(rows); count < fewest {
			best, fewest, idle = slices.Concat(rows...), count, 0
		}
	}
	for i, v := range best {
		v.key = float64(i)
	}
	for _, row := range rows {
		sortRow(row)
	}
}

// follow sorts a row by the mean place of each vertex's neighbours on one side.
// A vertex with none stays beside the one to its left.
func follow(row []*vertex, neighbours func(*vertex) []*vertex) {
	key := -1.0
	for _, v := range row {
		if others := neighbours(v); len(others) > 0 {
			sum := 0
			for _, other := range others {
				sum += other.slot
			}
			key = float64(sum) / float64(len(others))
		}
		v.key = key
	}
	sortRow(row)
}

// swapNeighbours exchanges adjacent vertices wherever that removes a crossing.
func swapNeighbours(row []*vertex) {
	for i := 1; i < len(row); i++ {
		a, b := row[i-1], row[i]
		if a.Order == b.Order && gainOfSwap(a.above, b.above)+gainOfSwap(a.below, b.below) > 0 {
			row[i-1], row[i], a.slot, b.slot = b, a, i, i-1
		}
	}
}

func gainOfSwap(left, right []*vertex) (gain int) {
	const few = 8
	if min(len(left), len(right)) > few { // or two large fans would take quadratic time
		slots := sortedSlots(right, make([]int, len(right)))
		for _, a := range left {
			gain -= balance(a, slots)
		}
		return gain
	}
	for _, a := range left {
		for _, b := range right {
			gain += cmp.Compare(a.slot, b.slot)
		}
	}
	return gain
}

// crossings counts the inversions between each two rows with a Fenwick tree.
func crossings(rows [][]*vertex) (count int) {
	var tree []int
	for r := 1; r < len(rows); r++ {
		tree = append(tree[:0], make([]int, len(rows[r])+1)...)
		lines := 0
		for _, v := range rows[r-1] {
			for _, end := range v.below {
				count += lines
				for i := end.slot + 1; i > 0; i -= i & -i {
					count -= tree[i]
				}
			}
			for _, end := range v.below {
				lines++
				for i := end.slot + 1; i < len(tree); i += i & -i {
					tree[i]++
				}
			}
		}
	}
	return count
}
