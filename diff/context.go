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
	above, below, form := make([]uint64, count), make([]uint64, count), make([]uint64, count)
	// Going against the flow, a sweep reads the last sweep's hashes, and so reaches one step further.
	for steps, reach := 1, 0; reach < whole; steps++ {
		for i := range count {
			last := count - 1 - i
			above[last], below[i] = s.vertices[last].hashAbove(labels, above), s.vertices[i].hashBelow(labels, below)
			if steps <= 4 {
				form[last] = s.vertices[last].hashAbove(ops, form)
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
	for i, x := range s.vertices {
		last := s.vertices[count-1-i]
		above[i], below[last.position] = x.hashAbove(labels, above), last.hashBelow(labels, below)
		x.above[whole], last.below[whole] = above[i], below[last.position]
	}
}

func (x *vertex) hashAbove(labels, further []uint64) (h uint64) {
	for _, list := range [][]operand{x.operands, x.results} {
		for slot, o := range list {
			if o.from != nil {
				h = mix(h, uint64(slot)<<32|uint64(o.index), labels[o.from.position], further[o.from.position])
			}
		}
	}
	return h
}

// hashBelow adds, since readers come in no order.
func (x *vertex) hashBelow(labels, further []uint64) (h uint64) {
	for _, r := range x.readers {
		h += mix(uint64(r.slot)<<32|uint64(r.index), labels[r.position], further[r.position])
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
