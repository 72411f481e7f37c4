package eval

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A pool is a window that moves over each plane of input 0.
type pool struct {
	*sliding
	shape  []int64 // of the result
	planes lanes   // of the input
}

func poolOf(c *call) (pool, error) {
	s, err := windowOf(c, nil, c.rank()-2)
	if err != nil {
		return pool{}, err
	}
	shape := c.shape()
	if err := s.slideOver(c, shape[2:]); err != nil {
		return pool{}, err
	}
	p := pool{s, slices.Concat(shape[:2], s.grid), lanesOf(shape, 2, len(shape))}
	if err := c.spend(slices.Concat(p.shape, s.Kernel)...); err != nil {
		return p, err
	}
	if slices.Contains(p.counts(false), 0) {
		return p, declinef("a window covers only padding")
	}
	return p, nil
}

// counts returns how many elements the window covers at each position. Padding
// may count, but never what ceil_mode adds beyond it.
func (p pool) counts(withPadding bool) []int64 {
	counts := []int64{1}
	for i, size := range p.image {
		first, end := int64(0), size
		if withPadding {
			before, after := p.Padding(i, size)
			first, end = -before, size+after
		}
		next := make([]int64, length(counts)*p.grid[i])
		for at := range length(next) {
			for k := range p.Kernel[i] {
				if place := at%p.grid[i]*p.Strides[i] - p.before[i] + k*p.Dilations[i]; place >= first && place < end {
					next[at] += counts[at/p.grid[i]]
				}
			}
		}
		counts = next
	}
	return counts
}

// sumWindows adds the output that holds finish of the sum of each window of x, and of its position.
func sumWindows[T float](c *call, p pool, x *tensor, finish func(sum T, at int) T) error {
	y, err := result[T](c, p.shape)
	weights := slices.Repeat([]T{1}, int(ops.Product(p.Kernel)))
	mapLanes(y, values[T](x), p.planes, func(out, in []T) {
		collect(p.sliding, out, in, weights)
		for at, sum := range out {
			out[at] = finish(sum, at)
		}
	})
	return err
}

func averagePool[T float](c *call) error {
	p, err := poolOf(c)
	if err != nil {
		return err
	}
	counts := p.counts(c.flag("count_include_pad"))
	return sumWindows(c, p, c.in[0], func(sum T, at int) T { return sum / T(counts[at]) })
}

// exponent returns the "p" of an Lp operator, which is a float at opset 1.
func exponent(c *call) float64 { return float64(c.int("p")) + c.float("p") }

func lpPool[T float](c *call) error {
	p, err := poolOf(c)
	if err != nil {
		return err
	}
	power := exponent(c)
	x, err := mapped(c, c.in[0], func(x T) T { return T(math.Pow(math.Abs(float64(x)), power)) })
	if err != nil {
		return err
	}
	return sumWindows(c, p, x, func(sum T, _ int) T { return T(math.Pow(float64(sum), 1/power)) })
}

func maxPool[T number](c *call) error {
	p, err := poolOf(c)
	if err != nil {
		return err
	}
	x := values[T](c.in[0])
	low, _ := finiteRange[T](c.elem)
	if slices.ContainsFunc(x, func(x T) bool { return x < low || isNaN(x) }) {
		return declinef("runtimes disagree on NaN and on negative infinity")
	}
	y, err := result[T](c, p.shape)
	if err != nil {
		return err
	}
	places, err := resultAs[int64](c, tensorvalue.Int64, p.shape)
	mapLanes(places, x, p.planes, func(out []int64, in []T) { placeMaxima(p.strips, out, in) })
	grid, columnMajor := ops.Product(p.grid), c.flag("storage_order")
	for i, place := range places {
		plane := int64(i) / grid * p.planes.size
		if y[i] = x[plane+place]; columnMajor {
			place = reversedOffset(place, p.image)
		}
		places[i] = plane + place
	}
	return err
}

// placeMaxima finds the first largest element of each window.
func placeMaxima[T number](strips []strip, places []int64, image []T) {
	for i := range places {
		places[i] = -1
	}
	for _, r := range strips {
		for i := range r.n {
			if best, from := places[r.at+i], r.from+i*r.step; best < 0 || image[from] > image[best] {
				places[r.at+i] = from
			}
		}
	}
}

// reversedOffset turns a row-major offset into a column-major one.
func reversedOffset(offset int64, shape []int64) (reversed int64) {
	for _, dim := range slices.Backward(shape) {
		reversed = reversed*dim + offset%dim
		offset /= dim
	}
	return reversed
}

func maxUnpool(c *call) error {
	s, err := windowOf(c, nil, c.rank()-2)
	if err = errors.Join(err, c.needShape(1, c.shape()...)); err != nil {
		return err
	}
	shape := c.shape()
	for i, size := range shape[2:] {
		shape[2+i], _, _ = s.Transposed(i, size)
	}
	if c.input(2) != nil && !slices.Equal(c.ints("output_shape"), shape) {
		return declinef("runtimes disagree on what indices mean under output_shape")
	}
	out, err := c.zeros(c.elem, shape)
	if err != nil {
		return err
	}
	move := moverOf(out, c.in[0])
	for i, place := range values[int64](c.in[1]) {
		if place < 0 || place >= int64(out.Len()) {
			return fmt.Errorf("index %d is out of range for shape %v", place, shape)
		}
		move(place, int64(i), 1, 1)
	}
	return c.emit(out, nil)
}

// globalPool makes the kernel that reduces each plane with f.
func globalPool[T float](f func(*call, []T) T) kernel {
	return func(c *call) error {
		if c.rank() < 3 || c.in[0].Len() == 0 {
			return declinef("shape %v has no plane to pool", c.shape())
		}
		y, err := result[T](c, append(c.shape()[:2], ones(c.rank()-2)...))
		mapLanes(y, values[T](c.in[0]), lanesOf(c.shape(), 2, c.rank()), func(out, in []T) { out[0] = f(c, in) })
		return err
	}
}

func lpNorm[T float](c *call, in []T) T {
	power := exponent(c)
	return T(math.Pow(sumOf(c, in, func(x float64) float64 { return math.Pow(math.Abs(x), power) }), 1/power))
}
