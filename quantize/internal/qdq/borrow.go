package qdq

// Borrow gives a step the rounded weights of one in another layout, which has the same float weights.
func (w Weights) Borrow(s *Step, from Weights, twin *Step) {
	for _, bits := range []int{4, 8, 16} {
		if rounded, known := from[weightKey{twin, bits}]; known && s.HasWeights() {
			w[weightKey{s, bits}] = rounded
		}
	}
}
