package slab

import (
	"slices"
	"testing"
)

func TestPartsAreZeroAndApart(t *testing.T) {
	var s Of[int]
	for range 2 {
		var parts [][]int
		for i, count := range []int{0, 1, 3, 700, 2, 512, 9, 2000, 1} {
			part := s.Take(count)
			if len(part) != count || cap(part) != count || slices.ContainsFunc(part, func(x int) bool { return x != 0 }) {
				t.Fatalf("Take(%d) gives %v", count, part)
			}
			for j := range part {
				part[j] = i + 1
			}
			parts = append(parts, part)
		}
		for i, part := range parts {
			if slices.ContainsFunc(part, func(x int) bool { return x != i+1 }) {
				t.Errorf("part %d was overwritten", i)
			}
		}
		s.Reset()
	}
}
