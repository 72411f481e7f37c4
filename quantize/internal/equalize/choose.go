package equalize

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// Factors must divide the noise by freeGain. If they add nodes, they must divide it by paidGain, and remove nodeWorth for each.
const (
	freeGain  = 1.1
	paidGain  = 2
	nodeWorth = 2e-4
)

// choose returns the factors of a strand's channels, or nil if none are worth it.
func choose(s *strand, spectra map[point]*spectrum, widths Widths) ([]float32, error) {
	if slices.ContainsFunc(s.points, func(p point) bool { return !spectra[p].usable() }) {
		return nil, nil
	}
	model, err := newNoiseModel(s, spectra, widths)
	if err != nil {
		return nil, err
	}
	plain := model.noise(slices.Repeat([]float64{1}, s.channels))
	var best []float64
	least := plain
	for _, factors := range model.candidates() {
		if noise := model.noise(factors); noise < least {
			best, least = factors, noise
		}
	}
	worth := least*freeGain < plain
	if s.addedNodes() > 0 {
		worth = least*paidGain < plain && plain-least > nodeWorth*float64(s.addedNodes())
	}
	if !worth {
		return nil, nil
	}
	return s.settled(best)
}

// candidates trade the size of each channel against that of the weights that read it.
func (m *noiseModel) candidates() (all [][]float64) {
	sizes, weights := m.withRoom(m.sizes()), floored(m.weightSizes(), 0.1)
	weightPowers := []float64{0}
	if len(m.readers) > 0 {
		weightPowers = []float64{0, 0.25, 0.5, 1}
	}
	for _, sizePower := range []float64{0, 0.25, 0.5, 0.75, 1} {
		for _, weightPower := range weightPowers {
			factors := make([]float64, len(sizes))
			for i := range factors {
				factors[i] = math.Pow(sizes[i], sizePower) / math.Pow(weights[i], weightPower)
			}
			all = append(all, factors)
		}
	}
	return all
}

// withRoom enlarges the sizes of quiet channels, which other data may wake. Each gets the room that costs the same noise.
func (m *noiseModel) withRoom(sizes []float64) []float64 {
	share, noise := 1.0, 0.0
	if m.points[0].count < 1000 { // as after a pool, where a sample gives one number
		share = 4
	}
	for i, size := range sizes {
		noise += m.gains[i] * size * size / float64(len(sizes))
	}
	// Channels that answer to few samples, as the last of a classifier do, can be far larger on others.
	const usualUnrest, steepness = 0.25, 1.3
	more := 1.0
	for _, p := range m.points {
		if m.widths.Activations == 8 {
			more = max(more, math.Exp(steepness*(p.unrest()-usualUnrest)))
		}
	}
	widest, result := max(slices.Max(sizes), 1e-30), make([]float64, len(sizes))
	for i, size := range sizes {
		result[i] = max(min(more*math.Sqrt(size*size+share*noise/(m.gains[i]+1e-300)), widest), widest/255)
	}
	return result
}

// floored divides sizes by their mean, and adds a floor.
func floored(sizes []float64, floor float64) []float64 {
	total, result := 1e-30, make([]float64, len(sizes))
	for _, size := range sizes {
		total += size
	}
	for i, size := range sizes {
		result[i] = size*float64(len(sizes))/total + floor
	}
	return result
}

// settled moves the factors a little, so that a Mul or a norm that carries them loses nothing on the grid of its constant.
func (s *strand) settled(factors []float64) ([]float32, error) {
	// Most channels keep about their size, so that no constant or value nears the limits of its type.
	typical := slices.Sorted(slices.Values(factors))[len(factors)/2]
	for i := range factors {
		factors[i] /= typical
	}
	norm := slices.IndexFunc(s.constants, func(c constant) bool { return ops.IsNormalization(c.Node) })
	switch {
	case s.exit != nil:
		factors = snapped(factors, math.MaxUint8)
	case s.entry != nil:
		snapQuotients(slices.Repeat([]float64{1}, s.channels), factors, math.MaxUint8)
	case norm >= 0:
		scales, err := tensors.Numbers(s.constants[norm].Node.Input(1).Constant())
		if err != nil {
			return nil, err
		}
		snapQuotients(scales, factors, math.MaxInt8) // a norm's grid is symmetric
	}
	result := make([]float32, len(factors))
	for i, factor := range factors {
		result[i] = float32(factor)
	}
	return result, nil
}

// snapQuotients changes the factors so that the numbers divided by them are snapped.
func snapQuotients(numbers, factors []float64, steps float64) {
	quotients := make([]float64, len(numbers))
	for i, number := range numbers {
		quotients[i] = number / factors[i]
	}
	for i, quotient := range snapped(quotients, steps) {
		if quotient != 0 {
			factors[i] = numbers[i] / quotient
		}
	}
}

// snapped rounds numbers to a grid on which the greatest has so many steps. It leaves those that would change by much.
func snapped(numbers []float64, steps float64) []float64 {
	step, result := max(slices.Max(numbers), -slices.Min(numbers))/steps, slices.Clone(numbers)
	for i, number := range numbers {
		if math.Abs(number) > step {
			result[i] = math.Round(number/step) * step
		}
	}
	return result
}
