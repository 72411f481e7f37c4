package edit

// A queue is a binary heap of node ids, ordered by rank and then by id. Taking
// the earliest node first means that a change reaches each node about once.
// Unlike container/heap, it allocates nothing for an entry.
type queue []uint64

func (q *queue) push(rank int32, id int) {
	heap := append(*q, uint64(rank)<<32|uint64(id))
	for i := len(heap) - 1; i > 0 && heap[i] < heap[(i-1)/2]; i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], heap[i]
	}
	*q = heap
}

func (q *queue) pop() (id int) {
	heap := *q
	top, last := heap[0], len(heap)-1
	heap[0] = heap[last]
	heap = heap[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && heap[child+1] < heap[child] {
			child++
		}
		if heap[i] <= heap[child] {
			break
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
	*q = heap
	return int(uint32(top))
}
