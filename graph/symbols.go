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

// A symbolID is 1 more than the place of a symbol in its table. Unlike a pointer, it is no work for the collector.
type symbolID uint32

// A symbolTable interns names. Unlike a map it keeps their hashes, so it grows without reading each name again.
type symbolTable struct {
	seed  maphash.Seed
	slots []symbolSlot // a power of two, at most three quarters full
	all   slab.List[symbol]
}

type symbolSlot struct {
	hash uint32
	id   symbolID // 0 if the slot is empty
}

func newSymbolTable(fileSize int64) symbolTable {
	const bytesPerName, usualNames = 128, 8000
	expected := uint(min(fileSize/bytesPerName, usualNames)) + 1
	return symbolTable{seed: maphash.MakeSeed(), slots: make([]symbolSlot, max(1<<bits.Len(expected), 32))}
}

// intern returns the symbol of a name. If that is new, keep gives the copy to hold on to.
func (t *symbolTable) intern(name []byte, keep func([]byte) string) symbolID {
	hash := uint32(maphash.Bytes(t.seed, name))
	slot := t.probe(hash, name)
	if slot.id != 0 {
		return slot.id
	}
	t.all.Add(symbol{name: keep(name)})
	id := symbolID(t.all.Len())
	if *slot = (symbolSlot{hash, id}); 4*t.all.Len() > 3*len(t.slots) {
		t.grow()
	}
	return id
}

func (t *symbolTable) at(id symbolID) *symbol { return t.all.At(int(id) - 1) }

// find returns the symbol of a name, or nil.
func (t *symbolTable) find(name []byte) *symbol {
	if id := t.probe(uint32(maphash.Bytes(t.seed, name)), name).id; id != 0 {
		return t.at(id)
	}
	return nil
}

// probe returns the slot that holds the name, or the empty one where it belongs.
func (t *symbolTable) probe(hash uint32, name []byte) *symbolSlot {
	for i := hash; ; i++ {
		slot := &t.slots[i&uint32(len(t.slots)-1)]
		if slot.id == 0 || slot.hash == hash && t.at(slot.id).name == string(name) {
			return slot
		}
	}
}

func (t *symbolTable) grow() {
	old := t.slots
	t.slots = make([]symbolSlot, 4*len(old))
	mask := uint32(len(t.slots) - 1)
	for _, slot := range old {
		if slot.id == 0 {
			continue
		}
		i := slot.hash & mask
		for t.slots[i].id != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = slot
	}
}
