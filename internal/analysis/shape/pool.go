package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/slab"
)

// A Pool keeps facts for good. A model has few different ones, so it mostly hands out one that it has already.
type Pool struct {
	recent *[1 << poolBits]*Fact // by hash
	facts  slab.Of[Fact]
}

const poolBits = 9

// Keep returns a fact that says the same as f, which the caller may then reuse.
func (p *Pool) Keep(f *Fact) *Fact {
	if p.recent == nil {
		p.recent = new([1 << poolBits]*Fact)
	}
	slot := &p.recent[f.hash()>>(64-poolBits)]
	if *slot == nil || !Interchangeable(*slot, f) {
		*slot = p.facts.One()
		**slot = *f
	}
	return *slot
}

func (f *Fact) hash() uint64 {
	const mixer = 0x9e3779b97f4a7c15
	hash := (uint64(f.Elem)<<8 + uint64(f.Rank()+1)) * mixer
	for _, d := range f.Dims {
		hash = (hash>>7 + d.Hash()) * mixer
	}
	for _, e := range f.Elements {
		hash = (hash>>7 + e.Hash()) * mixer
	}
	return hash
}

// Interchangeable is stricter than Fact.Equal, and reads no constant.
func Interchangeable(f, g *Fact) bool {
	return f == g || f.Kind == g.Kind && f.Elem == g.Elem && f.Ranked == g.Ranked && f.signed == g.signed &&
		f.Contents == g.Contents && f.fractions == g.fractions && f.data == g.data && bothOr(f.hint, g.hint, (*hint).equal) &&
		slices.Equal(f.Dims, g.Dims) && slices.Equal(f.Elements, g.Elements) && (f.Elements == nil) == (g.Elements == nil)
}
