package ops

import "slices"

// Product multiplies the factors, with no check for overflow. The product of none is 1.
func Product[T ~int | ~int64 | ~uint64 | ~float32 | ~float64](factors []T) T {
	total := T(1)
	for _, factor := range factors {
		total *= factor
	}
	return total
}

// AllAre reports whether each element is want, as it is if there are none.
func AllAre[T comparable](list []T, want T) bool {
	return !slices.ContainsFunc(list, func(x T) bool { return x != want })
}

// AnyNegative reports whether an element is below zero.
func AnyNegative(list []int64) bool { return len(list) > 0 && slices.Min(list) < 0 }

// Span returns the axes from first up to but not including end.
func Span(first, end int) (axes []int) {
	for axis := first; axis < end; axis++ {
		axes = append(axes, axis)
	}
	return axes
}
