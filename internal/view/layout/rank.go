package layout

import (
	"cmp"
	"slices"
)

// rank puts each box below those that feed it. A side chain then sinks to just
// above its first reader, where it is easiest to follow.
func rank(vertices []*vertex, nets []Net) {
	readers, sources := make([][]int, len(vertices)), make([]int, len(vertices))
	for _, net := range nets {
		for _, to := range net.To {
			if to > net.From {
				readers[net.From] = append(readers[net.From], to)
				sources[to]++
			}
		}
	}
	first, last := 0, 0
	if slices.ContainsFunc(vertices, func(v *vertex) bool { return v.Pin == Top }) {
		first = 1
	}
	for i, v := range vertices {
		if v.Pin == Free {
			v.row = max(v.row, first)
			last = max(last, v.row)
		}
		for _, to := range readers[i] {
			vertices[to].row = max(vertices[to].row, v.row+1)
		}
	}
	for i, v := range slices.Backward(vertices) {
		switch {
		case v.Pin == Bottom:
			v.row = last + 1
		case v.Pin == Free && sources[i] <= 1 && len(readers[i]) > 0:
			v.row = last
			for _, to := range readers[i] {
				v.row = min(v.row, vertices[to].row-1)
			}
		}
	}
}

// thread gives each net one passing point in every row that it crosses, which
// all its readers share.
func (r *room) thread(vertices []*vertex, nets []Net) ([]*vertex, []Segment) {
	segments, readers := make([]Segment, 0, len(nets)+len(nets)/2), []int{}
	join := func(net, from, to int) {
		segments = append(segments, Segment{net, from, to})
		if a, b := vertices[from], vertices[to]; b.row == a.row+1 {
			a.below, b.above = append(a.below, b), append(b.above, a)
		}
	}
	longest := longestThread(vertices, nets)
	for i, net := range nets {
		readers = append(readers[:0], net.To...)
		slices.SortStableFunc(readers, func(a, b int) int { return cmp.Compare(vertices[a].row, vertices[b].row) })
		end := net.From
		for _, to := range readers {
			for vertices[to].row-vertices[net.From].row <= longest && vertices[end].row+1 < vertices[to].row {
				v := r.newVertex()
				v.passing, v.row = true, vertices[end].row+1
				vertices = append(vertices, v)
				join(i, end, len(vertices)-1)
				end = len(vertices) - 1
			}
			join(i, end, to)
		}
	}
	return vertices, segments
}

// longestThread returns the most rows that a threaded net may span. Without a
// limit, the passing points could grow with the square of the boxes.
func longestThread(vertices []*vertex, nets []Net) int {
	spans := make([]int, len(nets))
	for i, net := range nets {
		for _, to := range net.To {
			spans[i] = max(spans[i], vertices[to].row-vertices[net.From].row)
		}
	}
	slices.Sort(spans)
	budget := 1000 + 12*(len(vertices)+len(nets))
	for _, span := range spans {
		if budget -= span; budget < 0 {
			return span - 1
		}
	}
	return len(vertices)
}
