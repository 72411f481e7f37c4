package transpose

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A perm is the attribute of a Transpose: axis i of the result is axis perm[i] of the input.
type perm []int64

// permOf returns the perm of a Transpose that states a valid one. N may be nil.
func permOf(n *graph.Node) (perm, bool) {
	if !n.Is("Transpose") || n.Attr("perm") == nil || n.Input(0) == nil {
		return nil, false
	}
	p := n.Attr("perm").Ints()
	axes, ok := fromFront(p, len(p))
	return p, ok && slices.Equal(axes, p)
}

// fromFront counts axes from the front. They must be distinct and below rank.
func fromFront(axes []int64, rank int) ([]int64, bool) {
	counted := make([]int64, len(axes))
	seen := make([]bool, rank)
	for i, written := range axes {
		axis, ok := ops.Axis(written, rank)
		if !ok || seen[axis] {
			return nil, false
		}
		counted[i], seen[axis] = int64(axis), true
	}
	return counted, true
}

// firstAxes returns 0 to count-1.
func firstAxes(count int) []int64 {
	axes := make([]int64, count)
	for i := range axes {
		axes[i] = int64(i)
	}
	return axes
}

// toChannelsLast returns the perm that makes axis 1 the last.
func toChannelsLast(rank int) perm {
	p := firstAxes(rank)
	if rank < 2 {
		return p
	}
	return append(slices.Delete(p, 1, 2), 1)
}

func toChannelsFirst(rank int) perm { return toChannelsLast(rank).inverse() }

// movesChannels reports whether p changes between channels-first and channels-last.
func (p perm) movesChannels() bool {
	return len(p) != 1 && (p.is(toChannelsLast(len(p))) || p.is(toChannelsFirst(len(p))))
}

func (p perm) is(q perm) bool { return slices.Equal(p, q) }

func (p perm) isIdentity() bool { return slices.IsSorted(p) }

func (p perm) inverse() perm {
	q := make(perm, len(p))
	for i, axis := range p {
		q[axis] = int64(i)
	}
	return q
}

// without returns p for an input that has lost these axes.
func (p perm) without(axes []int64) perm {
	kept := slices.DeleteFunc(slices.Clone(p), func(axis int64) bool { return slices.Contains(axes, axis) })
	ascending := slices.Sorted(slices.Values(kept))
	for i, axis := range kept {
		kept[i] = int64(slices.Index(ascending, axis))
	}
	return kept
}

// with returns p for an input that has gained these axes, which stay where they are.
func (p perm) with(axes []int64) perm {
	old := oldAxes(len(p), axes)
	wider := firstAxes(len(p) + len(axes))
	for i, axis := range p {
		wider[old[i]] = old[axis]
	}
	return wider
}

// oldAxes returns where each axis of a tensor lies once it has gained new ones.
func oldAxes(rank int, gained []int64) []int64 {
	return slices.DeleteFunc(firstAxes(rank+len(gained)), func(axis int64) bool { return slices.Contains(gained, axis) })
}

// unsqueezed returns dims with one at each of the axes, which are valid for the result.
func unsqueezed[T any](dims []T, axes []int64, one T) []T {
	wider := slices.Repeat([]T{one}, len(dims)+len(axes))
	for i, axis := range oldAxes(len(dims), axes) {
		wider[axis] = dims[i]
	}
	return wider
}
