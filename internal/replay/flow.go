package replay

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/replay/order"
)

// A flow is a graph of units, in ONNX Runtime's orders.
type flow []vertex

// A vertex is a unit on offer, or else a node or a partition that is already taken.
type vertex struct {
	decision  *profile.Decision // nil if it is taken
	followers []int32           // one for each edge
	wanted    bool
	inputs    int32
	// During a sweep: the inputs that are still to come, and the last wave whose group feeds the vertex.
	waiting, borders int32
}

func (r *Result) newFlow(g *graph.Graph, decisions []profile.Decision) flow {
	sorted := order.Stored(g)
	decisionOf := make([]*profile.Decision, len(sorted)) // by position
	for i := range decisions {
		decisionOf[decisions[i].Main.Position()] = &decisions[i]
	}
	f := make(flow, 0, len(sorted))
	vertexOf := make([]int32, len(sorted)) // by position
	partitions := map[int]int32{}
	for _, n := range sorted {
		d, partition := decisionOf[n.Position()], 0
		if r.assigned(n) {
			partition = r.Of(n).Partition
		}
		switch index, seen := partitions[partition]; {
		case d != nil:
			for _, member := range d.Nodes {
				vertexOf[member.Position()] = int32(len(f))
			}
			f = append(f, vertex{decision: d, wanted: d.Verdict == profile.Accepted})
		case seen:
			vertexOf[n.Position()] = index
		case r.assigned(n):
			if vertexOf[n.Position()] = int32(len(f)); partition != 0 {
				partitions[partition] = int32(len(f))
			}
			f = append(f, vertex{})
		}
	}
	f.connect(sorted, vertexOf)
	return f
}

// overlookCaptures lets a node start before the values that its subgraphs read are there. The edges stay.
func (f flow) overlookCaptures() flow {
	for i, v := range f {
		if v.decision == nil {
			continue
		}
		for _, captured := range v.decision.Main.Captures() {
			if captured.Producer() != nil && captured.Graph() == v.decision.Main.Graph() {
				f[i].inputs--
			}
		}
	}
	return f
}

// connect lists each vertex's followers in the order of their creation.
func (f flow) connect(nodes []*graph.Node, vertexOf []int32) {
	if len(nodes) == 0 {
		return
	}
	type edge struct{ from, to int32 }
	edges, fanOut := make([]edge, 0, len(nodes)*3/2), make([]int32, len(f))
	var producers []*graph.Node
	for _, n := range order.ByIndex(nodes[0].Graph()) {
		to := vertexOf[n.Position()]
		producers = order.ProducersInto(producers[:0], n)
		for _, producer := range producers {
			if from := vertexOf[producer.Position()]; from != to {
				edges = append(edges, edge{from, to})
				fanOut[from]++
			}
		}
	}
	room := make([]int32, len(edges))
	for i, count := range fanOut {
		f[i].followers, room = room[:0:count], room[count:]
	}
	for _, e := range edges {
		f[e.from].followers = append(f[e.from].followers, e.to)
		f[e.to].inputs++
	}
}

// partitions returns the groups of a sweep.
func (f flow) partitions() []group {
	var groups []group
	room := make(group, len(f))
	f.sweep(make([]int32, 0, len(f)), func(wanted *vertex, opens bool) {
		if opens {
			groups = append(groups, room[:0])
		}
		last := &groups[len(groups)-1]
		*last, room = append(*last, wanted.decision), room[1:]
	})
	for i := range groups {
		groups[i] = slices.Clip(groups[i])
	}
	return groups
}

// sweep goes through the flow in waves, as ONNX Runtime does. A wanted unit joins the open group, or opens one.
// Any other is passed over, unless it reads from that group: then it waits for the next wave.
// So a partition need not be connected. The queue is an empty list, for its room.
func (f flow) sweep(queue []int32, join func(wanted *vertex, opens bool)) {
	queue = f.sources(queue)
	for i := range f {
		f[i].waiting, f[i].borders = f[i].inputs, 0
	}
	for wave := int32(1); len(queue) > 0; wave++ {
		deferred, open := queue[:0], false // it never overtakes the head
		for head := 0; head < len(queue); head++ {
			v := &f[queue[head]]
			if v.wanted {
				join(v, !open)
				open = true
			} else if v.borders == wave {
				deferred = append(deferred, queue[head])
				continue
			}
			for _, next := range v.followers {
				if v.wanted {
					f[next].borders = wave
				}
				if f[next].waiting--; f[next].waiting == 0 {
					queue = append(queue, next)
				}
			}
		}
		queue = deferred
	}
}

// canFuse reports whether no path leaves a group and enters it again.
func (r *Result) canFuse(g *graph.Graph, decisions []profile.Decision, groups []group) bool {
	f := r.newFlow(g, decisions)
	for _, candidate := range f.entangled(groups) {
		inside := map[*profile.Decision]bool{}
		for _, d := range candidate {
			inside[d] = true
		}
		for i := range f {
			f[i].wanted = inside[f[i].decision]
		}
		if len(f.partitions()) > 1 {
			return false
		}
	}
	return true
}

// entangled returns the groups that lie on a cycle, or after one, once each group is a single vertex.
func (f flow) entangled(groups []group) []group {
	groupOf := map[*profile.Decision]int32{} // as an index into fused, where groups follow the vertices of f
	for i, members := range groups {
		for _, d := range members {
			groupOf[d] = int32(len(f) + i)
		}
	}
	fusedAs := func(i int32) int32 { return cmp.Or(groupOf[f[i].decision], i) }
	fused := make(flow, len(f)+len(groups))
	for i, v := range f {
		from := fusedAs(int32(i))
		for _, next := range v.followers {
			if to := fusedAs(next); to != from {
				fused[from].followers = append(fused[from].followers, to)
				fused[to].inputs++
			}
		}
	}
	for ready := fused.sources(nil); len(ready) > 0; ready = ready[1:] {
		for _, next := range fused[ready[0]].followers {
			if fused[next].inputs--; fused[next].inputs == 0 {
				ready = append(ready, next)
			}
		}
	}
	var left []group
	for i, members := range groups {
		if fused[len(f)+i].inputs > 0 {
			left = append(left, members)
		}
	}
	return left
}

// sources appends the vertices that wait for none.
func (f flow) sources(list []int32) []int32 {
	for i, v := range f {
		if v.inputs == 0 {
			list = append(list, int32(i))
		}
	}
	return list
}

// PartitionSavings returns a function that estimates how many fewer partitions
// the first provider would have if it also took some nodes of the final graph.
func (r *Result) PartitionSavings() func(cured []*graph.Node) int {
	count := r.PartitionCounter()
	now := count(nil)
	return func(cured []*graph.Node) int { return max(0, min(now-count(cured), r.Partitions-1)) }
}

// PartitionCounter is like PartitionSavings, but estimates how many partitions there would be.
func (r *Result) PartitionCounter() func(cured []*graph.Node) int {
	main := r.Model.Graph()
	sorted := order.Stored(main)
	f, vertexOf := make(flow, len(sorted)), make([]int32, len(sorted))
	for i, n := range sorted {
		vertexOf[n.Position()], f[i].wanted = int32(i), r.OnFirst(n)
	}
	f.connect(sorted, vertexOf)
	queue := make([]int32, 0, len(f))
	countGroups := func() (count int) {
		f.sweep(queue, func(_ *vertex, opens bool) {
			if opens {
				count++
			}
		})
		return count
	}
	return func(cured []*graph.Node) int {
		mark := func(wanted bool) {
			for _, n := range cured {
				if n.Graph() == main {
					f[vertexOf[n.Position()]].wanted = wanted || r.OnFirst(n)
				}
			}
		}
		mark(true)
		defer mark(false)
		return countGroups()
	}
}
