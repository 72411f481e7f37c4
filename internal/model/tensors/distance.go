package tensors

import "math"

// Sums add up how far numbers are from those that were wanted. The zero value has seen none.
type Sums struct {
	// MaxError is the largest distance that Add has returned.
	MaxError float64

	wantSquares, gotSquares, errorSquares, product float64
	count                                          int64
}

// Add returns the distance between two numbers. Two NaN, or equal infinities, are 0 apart.
// Any other pair that is not finite is infinitely far apart, and counts in MaxError alone.
func (s *Sums) Add(want, got float64) (distance float64) {
	distance = math.Abs(got - want)
	if distance < math.Inf(1) {
		s.wantSquares += want * want
		s.gotSquares += got * got
		s.errorSquares += distance * distance
		s.product += want * got
		s.count++
	} else if distance = math.Inf(1); want == got || math.IsNaN(want) && math.IsNaN(got) {
		return 0
	}
	if distance > s.MaxError {
		s.MaxError = distance
	}
	return distance
}

// Merge adds all that other has seen.
func (s *Sums) Merge(other Sums) {
	s.MaxError = max(s.MaxError, other.MaxError)
	s.wantSquares += other.wantSquares
	s.gotSquares += other.gotSquares
	s.errorSquares += other.errorSquares
	s.product += other.product
	s.count += other.count
}

// Power returns the mean squares of the wanted numbers and of their errors.
func (s *Sums) Power() (signal, noise float64) {
	count := float64(max(s.count, 1))
	return s.wantSquares / count, s.errorSquares / count
}

// RelativeError returns the norm of the error over that of the wanted numbers.
func (s *Sums) RelativeError() float64 {
	if s.errorSquares == 0 {
		return 0
	}
	return math.Sqrt(s.errorSquares / s.wantSquares)
}

// SQNR returns the ratio of signal to error in decibels: +Inf without an error, and -Inf with an infinite one.
func (s *Sums) SQNR() float64 {
	if ratio := s.RelativeError(); !math.IsInf(s.MaxError, 0) && !math.IsNaN(ratio) {
		return 0 - 20*math.Log10(ratio)
	}
	return math.Inf(-1)
}

// Cosine returns that of the angle between the two as vectors: 1 if both are zero, 0 if one is.
func (s *Sums) Cosine() float64 {
	if s.errorSquares == 0 {
		return 1
	}
	if norms := math.Sqrt(s.wantSquares) * math.Sqrt(s.gotSquares); norms > 0 {
		return max(-1, min(s.product/norms, 1))
	}
	return 0
}
