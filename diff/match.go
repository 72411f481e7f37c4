package diff

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/model/query"
)

// A matcher pairs the nodes of two sides. Each pair proposes its neighbours, and
// so do features that only one node on each side has. The proposal with the
// most in common is always taken next, so a match grows from where it is sure.
type matcher struct {
	a, b    *side
	queues  [byLikeness + allPoints + 1][]pair
	matched int
}

type pair struct{ a, b *vertex }

// The ranks of proposals, weakest first.
const (
	byOrder      = iota // one of several nodes that nothing tells apart
	byName              // only the operator and a name agree
	byOrderNear         // one of several alike readers of a matched value
	byLikeness          // and one more for each point
	searchRounds = 4    // each finds the features that the round before made unique
)

func match(a, b *side) {
	m := &matcher{a: a, b: b}
	anchors := interfacePairs(a, b)
	for _, p := range anchors {
		p.b.op, p.b.label = p.a.op, p.a.label
	}
	a.survey()
	b.survey()
	for _, p := range anchors {
		m.join(p.a, p.b)
	}
	for _, f := range a.model.Functions() {
		if other := b.functions[f.String()]; other != nil {
			m.joinPorts(a.ports[f.Body()], b.ports[other.Body()])
		}
	}
	m.drain(byLikeness + allPoints - abovePoints) // all that is far from a change needs no search
	for round, before := 0, -1; round < searchRounds && m.matched > before; round++ {
		before = m.matched
		m.search(round > 0)
		m.drain(byOrder)
	}
	m.refine()
	m.joinSubstitutes()
	m.separateStrays()
}

func (m *matcher) propose(a, b *vertex, rank int) {
	if a.free() && b.free() && a.op == b.op {
		if rank == byLikeness {
			rank += likeness(a, b)
		}
		m.queues[rank] = append(m.queues[rank], pair{a, b})
	}
}

// drain takes proposals, the best first, down to a rank.
func (m *matcher) drain(lowest int) {
	for rank := len(m.queues) - 1; rank >= lowest; {
		if len(m.queues[rank]) == 0 {
			rank--
			continue
		}
		p := m.queues[rank][0]
		if len(m.queues[rank]) == 1 {
			m.queues[rank] = m.queues[rank][:0] // which keeps its room
		} else {
			m.queues[rank] = m.queues[rank][1:]
		}
		if p.a.free() && p.b.free() {
			m.join(p.a, p.b)
			rank = len(m.queues) - 1
		}
	}
}

func (m *matcher) join(a, b *vertex) {
	a.twin, b.twin = b, a
	m.matched++
	if a.node != nil {
		eachSubgraph(a.node, b.node, func(x, y query.Subgraph) { m.joinPorts(m.a.ports[x.Graph], m.b.ports[y.Graph]) })
	}
	m.proposeNeighbours(a, b)
}

func (m *matcher) joinPorts(a, b *ports) {
	for i := range min(len(a.inputs), len(b.inputs)) {
		m.join(a.inputs[i], b.inputs[i])
	}
	for i := range min(len(a.outputs), len(b.outputs)) {
		m.join(a.outputs[i], b.outputs[i])
	}
}

func (m *matcher) proposeNeighbours(a, b *vertex) {
	for slot, o := range a.operands {
		x, y := o.from, b.operand(slot).from
		if !x.free() || !y.free() {
			continue
		}
		m.propose(x, y, byLikeness)
		if x.op != y.op || x.form != y.form {
			m.proposeBeyond(x, y)
			if len(a.operands) == 2 { // they may have been swapped
				m.propose(x, b.operand(1-slot).from, byLikeness)
			}
		}
	}
	if len(a.readers) == 1 && len(b.readers) == 1 {
		m.propose(a.readers[0].vertex, b.readers[0].vertex, byLikeness)
	} else {
		m.proposeAmong(freeReaders(a), freeReaders(b), readerFeatures)
	}
}

// proposeBeyond looks past a few nodes that one side may have gained, lost or replaced.
func (m *matcher) proposeBeyond(x, y *vertex) {
	const most = 2 // a QuantizeLinear with its DequantizeLinear
	if x.op != y.op {
		m.propose(x.source(), y.source(), byLikeness)
	}
	for i, u, v := 0, x, y; i < most; i++ {
		if u.free() {
			u = u.source()
			m.propose(u, y, byLikeness)
		}
		if v.free() {
			v = v.source()
			m.propose(x, v, byLikeness)
		}
	}
}

func freeReaders(x *vertex) []reader {
	return slices.DeleteFunc(slices.Clone(x.readers), func(r reader) bool { return !r.free() })
}

// search proposes nodes wherever they are, and if asked the neighbours of all pairs again.
func (m *matcher) search(again bool) {
	var free [2][]reader
	for i, s := range []*side{m.a, m.b} {
		for _, x := range s.vertices {
			if x.free() {
				free[i] = append(free[i], reader{vertex: x})
			} else if again && s == m.a && x.twin != nil {
				m.proposeNeighbours(x, x.twin)
			}
		}
	}
	m.proposeAmong(free[0], free[1], landmarks)
}

// joinSubstitutes pairs nodes of different operators that are wired alike.
func (m *matcher) joinSubstitutes() {
	wiringA, wiringB := m.a.wiring(func(x *vertex) int { return x.position }), m.b.wiring(func(x *vertex) int { return x.twin.position })
	for _, a := range slices.Backward(m.a.vertices) {
		for slot, o := range a.operands {
			if a.twin == nil || !o.from.free() {
				continue
			}
			x, y := o.from, a.twin.operand(slot).from
			if y.free() && wiringA[x.position] == wiringB[y.position] && len(x.results)+len(y.results) == 0 {
				x.twin, y.twin = y, x
			}
		}
	}
}

// wiring hashes how each vertex hangs from matched ones, whatever the operators between.
func (s *side) wiring(identity func(*vertex) int) []uint64 {
	hashes := make([]uint64, len(s.vertices))
	for i, x := range s.vertices {
		if x.twin != nil {
			hashes[i] = mix(1, uint64(identity(x)))
			continue
		}
		for slot, o := range x.operands {
			if o.from != nil {
				hashes[i] = mix(hashes[i], uint64(slot), uint64(o.index), hashes[o.from.position])
			}
		}
	}
	return hashes
}

// separateStrays undoes the pairs that lie in subgraphs which do not correspond.
func (m *matcher) separateStrays() {
	for _, a := range slices.Backward(m.a.vertices) {
		if b := a.twin; b != nil && (a.owner != nil || b.owner != nil) && (a.owner == nil || b.owner == nil || a.owner.twin != b.owner) {
			a.twin, b.twin = nil, nil
		}
	}
}
