// Package slab hands out parts of large allocations, as a model has thousands of small objects.
package slab

import "reflect"

// maxBlockBytes, with the allocator's header, fills a class of sizes.
const maxBlockBytes = 32<<10 - 8

// Of holds zeroed items that are not yet in use. Its blocks grow with use, so a slab that serves once stays cheap.
type Of[T any] struct {
	free   []T
	block  int
	blocks [][]T // all so far, for Reset
	next   int   // the first of them that is not in use
}

// Take returns count zeroed items, with no room beyond them.
func (s *Of[T]) Take(count int) []T {
	for len(s.free) < count {
		s.refill(count)
	}
	part := s.free[:count:count]
	s.free = s.free[count:]
	return part
}

func (s *Of[T]) refill(count int) {
	if s.next == len(s.blocks) {
		s.block = min(2*s.block+count, maxBlockBytes/int(reflect.TypeFor[T]().Size()))
		s.blocks = append(s.blocks, make([]T, max(count, s.block)))
	} else {
		clear(s.blocks[s.next])
	}
	s.free = s.blocks[s.next]
	s.next++
}

// Reset takes back all items, which nothing may use any more.
func (s *Of[T]) Reset() { s.free, s.next = nil, 0 }

// One returns a zeroed item.
func (s *Of[T]) One() *T { return &s.Take(1)[0] }

// Copy returns a copy of items, or nil if there are none.
func (s *Of[T]) Copy(items []T) []T {
	if len(items) == 0 {
		return nil
	}
	return append(s.Take(len(items))[:0], items...)
}
