package graph

import (
	"hash/maphash"
	"math/bits"

	"github.com/onnxtool/onnxtool/internal/base/slab"
)

// A symbol is a name in the file, and the value that it means in the scope being resolved.
type symbol struct {
	name  string
	value *Value
}

// A symbolTable interns names. Unlike a map it keeps their hashes, so it grows without reading each name again.
type symbolTable struct {
	seed  maphash.Seed
	slots []symbolSlot // a power of two, at most half full
	count int
	pool  slab.Of[symbol]
}

type symbolSlot struct {
	hash   uint64
	symbol *symbol
}

func newSymbolTable(fileSize int64) symbolTable {
	const bytesPerName, usualNames = 64, 2000
	expected := uint(min(fileSize/bytesPerName, usualNames)) + 1
	return symbolTable{seed: maphash.MakeSeed(), slots: make([]symbolSlot, 2<<bits.Len(expected))}
}

// intern returns the symbol of a name. If that is new, keep gives the copy to hold on to.
func (t *symbolTable) intern(name []byte, keep func([]byte) string) *symbol {
	hash := maphash.Bytes(t.seed, name)
	slot := t.probe(hash, name)
	if slot.symbol != nil {
		return slot.symbol
	}
	s := t.pool.One()
	s.name, *slot = keep(name), symbolSlot{hash, s}
	if t.count++; 2*t.count > len(t.slots) {
		t.grow()
	}
	return s
}

// find returns the symbol of a name, or nil.
func (t *symbolTable) find(name []byte) *symbol {
	return t.probe(maphash.Bytes(t.seed, name), name).symbol
}

// probe returns the slot that holds the name, or the empty one where it belongs.
func (t *symbolTable) probe(hash uint64, name []byte) *symbolSlot {
	for i := hash; ; i++ {
		slot := &t.slots[i&uint64(len(t.slots)-1)]
		if slot.symbol == nil || slot.hash == hash && slot.symbol.name == string(name) {
			return slot
		}
	}
}

func (t *symbolTable) grow() {
	old := t.slots
	t.slots = make([]symbolSlot, 4*len(old))
	mask := uint64(len(t.slots) - 1)
	for _, slot := range old {
		if slot.symbol == nil {
			continue
		}
		i := slot.hash & mask
		for t.slots[i].symbol != nil {
			i = (i + 1) & mask
		}
		t.slots[i] = slot
	}
}
