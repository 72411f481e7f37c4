package diff

import "hash/maphash"

// Hashes are only ever tested for equality, so the seed does not reach a result.
var seed = maphash.MakeSeed()

func hashText(text string) uint64 { return maphash.String(seed, text) }

// mix hashes a sequence of numbers.
func mix(h uint64, more ...uint64) uint64 {
	for _, x := range more {
		h = (h+0x9e3779b97f4a7c15)*0xbf58476d1ce4e5b9 ^ x
		h = (h ^ h>>29) * 0x94d049bb133111eb
		h ^= h >> 32
	}
	return h
}

// A context hashes what surrounds a vertex, without the vertex itself.
type context struct {
	// The labels on the way to the inputs and to the outputs: within 1, 2, 4 and 8 steps, and all of them.
	above, below [reaches]uint64
	// The bare operators within 4 steps towards the inputs, which other weights leave alone.
	form uint64
}

const (
	reaches = 5
	whole   = reaches - 1
)

// survey gives each vertex its context.
func (s *side) survey() {
	count := len(s.vertices)
	labels, ops := make([]uint64, count), make([]uint64, count)
	for i, x := range s.vertices {
		labels[i], ops[i] = x.label, x.op
	}
	up, down := s.wires()
	above, below, form := make([]uint64, count), make([]uint64, count), make([]uint64, count)
	// Going against the flow, a sweep reads the last sweep's hashes, and so reaches one step further.
	for steps, reach := 1, 0; reach < whole; steps++ {
		for i := range count {
			last := count - 1 - i
			above[last], below[i] = hashAbove(up.of(last), labels, above), hashBelow(down.of(i), labels, below)
			if steps <= 4 {
				form[last] = hashAbove(up.of(last), ops, form)
			}
		}
		if steps == 1<<reach {
			for i, x := range s.vertices {
				x.above[reach], x.below[reach], x.form = above[i], below[i], form[i]
			}
			reach++
		}
	}
	// Going with the flow, one sweep reaches everything.
	for i := range count {
		last := count - 1 - i
		above[i], below[last] = hashAbove(up.of(i), labels, above), hashBelow(down.of(last), labels, below)
	}
	for i, x := range s.vertices {
		x.above[whole], x.below[whole] = above[i], below[i]
	}
}

// A wire is an edge as one of its ends sees it.
type wire struct{ other, slot, index int32 }

func (w wire) port() uint64 { return uint64(w.slot)<<32 | uint64(w.index) }

// wires lists the wires of each vertex in one block, which the many sweeps of a survey read far more quickly than vertices.
type wires struct {
	all    []wire
	starts []int32 // by position, and one more
}

func (w wires) of(position int) []wire { return w.all[w.starts[position]:w.starts[position+1]] }

func (s *side) wires() (up, down wires) {
	count := 0
	for _, x := range s.vertices {
		count += len(x.readers)
	}
	up = wires{make([]wire, 0, count), make([]int32, len(s.vertices)+1)}
	down = wires{make([]wire, 0, count), make([]int32, len(s.vertices)+1)}
	for i, x := range s.vertices {
		for _, list := range [][]operand{x.operands, x.results} {
			for slot, o := range list {
				if o.from != nil {
					up.all = append(up.all, wire{int32(o.from.position), int32(slot), int32(o.index)})
				}
			}
		}
		for _, r := range x.readers {
			down.all = append(down.all, wire{int32(r.position), int32(r.slot), int32(r.index)})
		}
		up.starts[i+1], down.starts[i+1] = int32(len(up.all)), int32(len(down.all))
	}
	return up, down
}

func hashAbove(sources []wire, labels, further []uint64) (h uint64) {
	for _, w := range sources {
		h = mix(h, w.port(), labels[w.other], further[w.other])
	}
	return h
}

// hashBelow adds, since readers come in no order.
func hashBelow(readers []wire, labels, further []uint64) (h uint64) {
	for _, w := range readers {
		h += mix(w.port(), labels[w.other], further[w.other])
	}
	return h
}

// The points that two nodes get for what they have in common. Equal operands say
// more than equal readers: a node inherits the readers of a removed one.
const (
	labelPoints = 5
	formPoints  = 3
	abovePoints = 2
	belowPoints = 1
	allPoints   = labelPoints + formPoints + reaches*(abovePoints+belowPoints)
)

func likeness(a, b *vertex) (points int) {
	award := func(same bool, worth int) {
		if same {
			points += worth
		}
	}
	award(a.label == b.label, labelPoints)
	award(a.form == b.form, formPoints)
	for reach := range reaches {
		award(a.above[reach] == b.above[reach], abovePoints)
		award(a.below[reach] == b.below[reach], belowPoints)
	}
	return points
}
