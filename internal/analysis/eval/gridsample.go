package eval

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A sampler holds the attributes of a GridSample.
type sampler struct {
	mode, padding string
	corners       bool
}

func gridSample[T float](c *call) error {
	shape, grid := c.shape(), c.in[1].Shape()
	rank := len(shape) - 2
	if rank < 1 || len(grid) != len(shape) || grid[0] != shape[0] || grid[rank+1] != int64(rank) {
		return fmt.Errorf("a grid of shape %v does not suit an input of shape %v", grid, shape)
	}
	s := sampler{c.string("mode"), c.string("padding_mode"), c.flag("align_corners")}
	if c.in[0].Len() == 0 || s.corners && slices.Contains(shape[2:], 1) {
		return declinef("runtimes disagree on an image with no extent")
	}
	y, err := result[T](c, slices.Concat(shape[:2], grid[1:rank+1]))
	const widest = 4 // taps along a dim
	if err = errors.Join(err, c.spend(append(slices.Repeat([]int64{widest}, rank), length(y))...)); err != nil {
		return err
	}
	x, points := values[T](c.in[0]), values[T](c.in[1])
	channels, plane, places := shape[1], ops.Product(shape[2:]), ops.Product(grid[1:rank+1])
	for i := range shape[0] * places {
		taps := []tap{{0, 1}}
		for d, size := range shape[2:] {
			// A point lists its coordinates from the last dim to the first.
			along, ok := s.taps(float64(denormalized(points[(i+1)*int64(rank)-1-int64(d)], size, s.corners)), size)
			if !ok {
				return declinef("an unknown mode, or a point that is very far outside")
			}
			taps = crossed(taps, along, size)
		}
		for channel := i / places * channels; channel < (i/places+1)*channels; channel++ {
			for _, t := range taps {
				y[channel*places+i%places] += times(T(t.weight), x[channel*plane+t.index])
			}
		}
	}
	return nil
}

func denormalized[T float](x T, size int64, corners bool) T {
	if corners {
		return (x + 1) / 2 * T(size-1)
	}
	return (times(x+1, T(size)) - 1) / 2
}

// crossed extends taps by those along one more dim.
func crossed(outer, inner []tap, size int64) (all []tap) {
	for _, a := range outer {
		for _, b := range inner {
			all = append(all, tap{a.index*size + b.index, a.weight * b.weight})
		}
	}
	return all
}

// taps returns the taps of a place along a dim.
func (s sampler) taps(x float64, size int64) (taps []tap, ok bool) {
	floor := int64(math.Floor(min(max(x, math.MinInt32), math.MaxInt32)))
	switch s.mode {
	case "nearest":
		taps = []tap{{int64(math.RoundToEven(x)), 1}}
	case "linear", "bilinear":
		taps = []tap{{floor, 1 - (x - float64(floor))}, {floor + 1, x - float64(floor)}}
	case "cubic", "bicubic":
		for i := floor - 1; i <= floor+2; i++ {
			taps = append(taps, tap{i, cubicWeight(math.Abs(x-float64(i)), -0.75)})
		}
	}
	for i, t := range taps {
		taps[i].index = s.padded(t.index, size)
	}
	ok = taps != nil && math.Abs(x) < 1<<20
	return slices.DeleteFunc(taps, func(t tap) bool { return t.index < 0 || t.index >= size }), ok
}

// padded returns the index that stands for one outside the image. For zeros it stays outside.
func (s sampler) padded(index, size int64) int64 {
	switch s.padding {
	case "border":
		return min(max(index, 0), size-1)
	case "reflection":
		period, mirror := 2*size, 2*size-1
		if s.corners {
			period, mirror = 2*size-2, 2*size-2
		}
		index = (index%period + period) % period
		return min(index, mirror-index)
	}
	return index
}
