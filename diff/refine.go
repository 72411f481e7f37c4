package diff

import "slices"

// refine corrects the pairs that looked alike, but turn out to cost more changes than they save.
func (m *matcher) refine() {
	for _, s := range []*side{m.a, m.b} {
		for _, x := range s.vertices {
			if x.free() {
				x.displace()
			}
		}
	}
	var moved []*vertex
	for _, x := range m.a.vertices {
		if x.node != nil && x.twin != nil && x.isMisplaced() {
			moved = append(moved, x)
		}
	}
	for _, x := range moved {
		x.twin.twin, x.twin = nil, nil
	}
}

// displace lets x take the twin of a neighbour with its operator, if that leaves fewer changes.
func (x *vertex) displace() {
	const mostReaders = 64 // keeps the time linear
	neighbours := []*vertex{x.source()}
	for _, r := range x.readers {
		neighbours = append(neighbours, r.vertex)
	}
	for _, other := range neighbours {
		if other == nil || other.twin == nil || other.op != x.op || len(x.results) > 0 || len(x.readers)+len(other.readers) > mostReaders {
			continue
		}
		twin, before := other.twin, x.cost()+other.cost()
		x.twin, other.twin, twin.twin = twin, nil, x
		if x.cost()+other.cost() < before {
			return
		}
		x.twin, other.twin, twin.twin = nil, twin, other
	}
}

// cost counts the changes that would be reported at x and its readers.
func (x *vertex) cost() (changes int) {
	if x.twin != nil && x.label != x.twin.label {
		changes++
	}
	for slot := range x.operands {
		if x.rewired(slot) {
			changes++
		}
	}
	for _, r := range x.readers {
		if r.rewired(r.slot) {
			changes++
		}
	}
	return changes
}

// agrees reports whether x and its twin read the same result in a slot.
func (x *vertex) agrees(slot int) bool {
	if x.twin == nil || slot < 0 {
		return false
	}
	a, b := x.operand(slot), x.twin.operand(slot)
	return a.from != nil && b.from != nil && a.from.twin == b.from && a.index == b.index
}

// rewired reports whether they read different results, though neither of those is new or gone.
func (x *vertex) rewired(slot int) bool {
	if x.twin == nil || slot < 0 {
		return false
	}
	a, b := x.operand(slot).from, x.twin.operand(slot).from
	return a != nil && b != nil && a.twin != nil && b.twin != nil && !x.agrees(slot)
}

// isMisplaced reports whether x shares no neighbour with its twin, so that one was removed and the other added.
func (x *vertex) isMisplaced() bool {
	for slot := range x.operands {
		if x.agrees(slot) {
			return false
		}
	}
	return max(x.cost(), x.twin.cost()) > 1 && learnedWeights(x) == 0 && len(x.results) == 0 &&
		!slices.ContainsFunc(x.readers, func(r reader) bool { return r.agrees(r.slot) })
}
