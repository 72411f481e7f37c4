// Package slab hands out parts of large allocations, as a model has thousands of small objects.
package slab

const maxBlock = 512

// Of holds zeroed items that are not yet in use. Its blocks grow with use, so a slab that serves once stays cheap.
type Of[T any] struct {
	free  []T
	block int
}

// Take returns count zeroed items, with no room beyond them.
func (s *Of[T]) Take(count int) []T {
	if len(s.free) < count {
		s.block = min(2*s.block+count, maxBlock)
		s.free = make([]T, max(count, s.block))
	}
	part := s.free[:count:count]
	s.free = s.free[count:]
	return part
}

// One returns a zeroed item.
func (s *Of[T]) One() *T { return &s.Take(1)[0] }

// Copy returns a copy of items, or nil if there are none.
func (s *Of[T]) Copy(items []T) []T {
	if len(items) == 0 {
		return nil
	}
	return append(s.Take(len(items))[:0], items...)
}
