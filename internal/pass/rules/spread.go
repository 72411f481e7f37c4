package rules

import (
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxFactor bounds a factor that is moved into a product, either way. The terms
// of the product grow or shrink by it, and with them the inputs at which they overflow.
const maxFactor = 1 << 24

var errRange = errors.New("a fused weight would overflow or underflow, or the factor is too extreme to move")

// A spread bounds the magnitudes of some numbers, zeros aside. With a NaN among them, it is NaN.
type spread struct{ least, most float64 }

var onlyZeros = spread{least: math.Inf(1)}

func (s spread) with(x float64) spread {
	if x == 0 {
		return s
	}
	return spread{min(s.least, math.Abs(x)), max(s.most, math.Abs(x))}
}

func spreadOf(list []float64) spread {
	s := onlyZeros
	for _, x := range list {
		s = s.with(x)
	}
	return s
}

// times bounds the products of the two sets of numbers. One that underflows is still not zero.
func (s spread) times(other spread) spread { return spread{s.least * other.least, s.most * other.most} }

func (s spread) within(bounds spread) bool { return s.least >= bounds.least && s.most <= bounds.most }

// normal returns the magnitudes that a float type holds at its full precision.
func normal(elem tensorvalue.Type) spread {
	if elem == tensorvalue.Float64 {
		return spread{0x1p-1022, math.MaxFloat64}
	}
	return spread{0x1p-126, math.MaxFloat32}
}

func finiteIn(elem tensorvalue.Type, list []float64) bool {
	return spreadOf(list).most <= normal(elem).most
}

// spreads remembers bounds for the large tensors that fusions have made, so that a chain of them reads its weights once.
type spreads map[*graph.Tensor]spread

// scaled bounds what the affine makes of t, and fails unless each weight stays zero or a normal number.
func (known spreads) scaled(t *graph.Tensor, a affine, run int, channelOf func(run int) int) (spread, error) {
	if s, ok := known[t]; ok && s.times(spreadOf(a.scale)).within(normal(t.Type())) {
		return s.times(spreadOf(a.scale)), nil
	}
	value, err := t.Value()
	if err != nil {
		return spread{}, ErrNoData
	}
	channels := slices.Repeat([]spread{onlyZeros}, len(a.scale))
	if t.Type() == tensorvalue.Float64 {
		err = measureRuns[float64](value, run, channelOf, channels)
	} else {
		err = measureRuns[float32](value, run, channelOf, channels)
	}
	total := onlyZeros
	for i, s := range channels {
		s = s.times(onlyZeros.with(a.scale[i]))
		total = spread{min(total.least, s.least), max(total.most, s.most)}
	}
	if err != nil || !total.within(normal(t.Type())) {
		return total, errRange
	}
	return total, nil
}

func measureRuns[T float32 | float64](value *tensorvalue.Value, run int, channelOf func(run int) int, channels []spread) error {
	data, err := tensorvalue.Data[T](value)
	for start := 0; start < len(data); start += run {
		s := &channels[channelOf(start/run)]
		for _, x := range data[start : start+run] {
			if size := math.Abs(float64(x)); !(size >= s.least && size <= s.most) {
				*s = s.with(size)
			}
		}
	}
	return err
}
