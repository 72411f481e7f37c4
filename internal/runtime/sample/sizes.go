package sample

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// Sizes give each dynamic dimension a length, under its DimName.
type Sizes map[string]int64

// DimName returns a dimension's own name, or for a placeholder its place, as in "x[0]".
func DimName(input string, d graph.Dim, axis int) string {
	return cmp.Or(query.DimName(d), fmt.Sprintf("%s[%d]", input, axis))
}

// A role is what a dimension probably counts, to judge by its place.
type role int

const (
	batch   role = iota // the first axis
	length              // tokens, boxes and the like
	samples             // the last axis of floats, which may be sound
	pixels              // which a network halves up to five times
	roles
)

type symbol struct {
	name string
	role role
}

// A scale holds a size for each role.
type scale [roles]int64

// Sizings returns two lists of alternatives, each with the most searching
// first. Taking one from each gives every dynamic dimension two sizes.
func (s *Sampler) Sizings() [2][]Sizes {
	return [2][]Sizes{
		s.alternatives(scale{2, 5, 9, 64}, scale{2, 8, 8, 8}, scale{2, 2, 2, 2}, scale{2, 64, 1024, 256}, scale{2, 3, 3, 224}),
		s.alternatives(scale{1, 12, 16, 32}, scale{1, 16, 16, 16}, scale{3, 3, 3, 3}, scale{1, 128, 16000, 224}, scale{1, 1, 1, 1}),
	}
}

func (s *Sampler) alternatives(scales ...scale) []Sizes {
	// Unequal sizes expose a rewrite that takes two dims for one.
	unequal := s.sized(scales[0], scale{1, 2, 2, 32})
	all := append([]Sizes{unequal}, s.sums(unequal)...)
	for _, base := range scales {
		sizes := s.sized(base, scale{})
		if !slices.ContainsFunc(all, func(other Sizes) bool { return maps.Equal(other, sizes) }) {
			all = append(all, sizes)
		}
	}
	return all
}

// sized gives successive symbols of a role sizes that are a step apart.
func (s *Sampler) sized(base, step scale) Sizes {
	const distinct = 3
	sizes := maps.Clone(s.pinned)
	var seen scale
	for _, symbol := range s.symbols {
		r := symbol.role
		sizes[symbol.name] = base[r] + step[r]*(seen[r]%distinct)
		seen[r]++
	}
	return sizes
}

// sums tries each symbol as the sum of two dims, or one more than another. A
// decoder's mask covers the past and the present, and no file need say so.
func (s *Sampler) sums(sizes Sizes) []Sizes {
	const most = 4
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(sizes)), func(name string) bool {
		return slices.Contains(s.symbols, symbol{name, batch})
	})
	if len(names) > most {
		return nil
	}
	var all []Sizes
	for _, total := range names {
		if _, ok := s.pinned[total]; ok {
			continue
		}
		parts := []int64{1}
		for _, name := range names {
			if name == total {
				continue
			}
			for _, part := range parts {
				variant := maps.Clone(sizes)
				variant[total] = sizes[name] + part
				all = append(all, variant)
			}
			parts = append(parts, sizes[name])
		}
	}
	return all
}

// pin binds the names in a declared shape to the sizes of an actual one.
func (s *Sampler) pin(declared []graph.Dim, actual []int64) {
	for i, d := range declared {
		if query.DimName(d) != "" && len(declared) == len(actual) {
			s.pinned[d.Name()] = actual[i]
		}
	}
}

// nameDims names each unknown dim of a type, and notes the symbols in it.
func (s *Sampler) nameDims(owner string, t graph.Type) graph.Type {
	if t.Item != nil {
		t.Item = new(s.nameDims(owner, *t.Item))
		return t
	}
	t.Shape = slices.Clone(t.Shape)
	if !t.Ranked {
		t.Ranked, t.Shape = true, make([]graph.Dim, 2)
	}
	for axis, d := range t.Shape {
		if _, fixed := d.Size(); fixed {
			continue
		}
		t.Shape[axis] = graph.Named(DimName(owner, d, axis))
		names := []string{t.Shape[axis].Name()}
		if e, err := sym.Parse(query.DimName(d)); err == nil {
			names = e.Names()
		} else if size, given := s.options.Dims[d.Name()]; given {
			s.pinned[names[0]] = size
		}
		for _, name := range names {
			_, pinned := s.pinned[name]
			if !pinned && !slices.ContainsFunc(s.symbols, func(known symbol) bool { return known.name == name }) {
				s.symbols = append(s.symbols, symbol{name, roleOf(t, axis)})
			}
		}
	}
	return t
}

func roleOf(t graph.Type, axis int) role {
	switch rank := len(t.Shape); {
	case axis == 0:
		return batch
	case rank >= 4:
		return pixels
	case axis == rank-1 && t.Elem.IsFloat():
		return samples
	}
	return length
}

// of returns the sizes of a shape, with -1 for one that stays unknown.
func (sizes Sizes) of(shape []graph.Dim) []int64 {
	actual := make([]int64, len(shape))
	for i, d := range shape {
		size, ok := d.Size()
		if !ok {
			size, ok = sizes[d.Name()]
		}
		if !ok {
			e, _ := sym.Parse(d.Name()) // what does not parse does not evaluate
			size, ok = e.Eval(sizes)
		}
		if actual[i] = size; !ok {
			actual[i] = -1
		}
	}
	return actual
}
