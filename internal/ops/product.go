package ops

// Product multiplies the factors, with no check for overflow. The product of none is 1.
func Product[T ~int | ~int64 | ~uint64 | ~float32 | ~float64](factors []T) T {
	total := T(1)
	for _, factor := range factors {
		total *= factor
	}
	return total
}
