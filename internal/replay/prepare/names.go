package prepare

import (
	"hash/maphash"
	"math/bits"
)

// A nameSet holds the hashes of names, which is a third of what a map would take. At 64 bits no two agree by chance.
type nameSet struct {
	slots []uint64 // a power of two, at most three quarters full; 0 is empty
	count int
}

var nameSeed = maphash.MakeSeed()

func newNameSet(expected int) *nameSet {
	return &nameSet{slots: make([]uint64, 1<<bits.Len(uint(expected)))}
}

// add reports whether the name is new.
func (s *nameSet) add(name string) bool {
	if s.count++; 4*s.count > 3*len(s.slots) {
		old := s.slots
		s.slots = make([]uint64, 2*len(old))
		for _, hash := range old {
			if hash != 0 {
				*s.find(hash) = hash
			}
		}
	}
	hash := max(maphash.String(nameSeed, name), 1)
	slot := s.find(hash)
	isNew := *slot == 0
	*slot = hash
	return isNew
}

// find returns the slot that holds the hash, or the empty one where it belongs.
func (s *nameSet) find(hash uint64) *uint64 {
	for i := hash; ; i++ {
		if slot := &s.slots[i&uint64(len(s.slots)-1)]; *slot == 0 || *slot == hash {
			return slot
		}
	}
}
