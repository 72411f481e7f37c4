package eval

import (
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A sliding says which elements of an image a moving window covers. It lets
// convolutions and pools of any rank be loops over one list.
type sliding struct {
	ops.Window
	image, grid []int64 // the spatial dims, and the window's positions along each
	before      []int64 // the padding in front of each dim of the image
	strips      []strip
}

// A strip is what one tap of the kernel covers at n successive positions from
// at on: the image's elements from offset from on, step apart. For any one
// position, strips come in the order of their taps.
type strip struct{ tap, at, from, step, n int64 }

// windowOf decodes a node whose window moves along the given number of dims.
func windowOf(c *call, kernel []int64, rank int) (*sliding, error) {
	w, err := ops.WindowOf(c.node, kernel)
	if err != nil || len(w.Kernel) != rank || kernel != nil && !slices.Equal(w.Kernel, kernel) {
		return nil, fmt.Errorf("the window's attributes do not suit an input of shape %v", c.shape())
	}
	if slices.Max(slices.Concat(w.Kernel, w.Strides, w.Dilations, w.Begin, w.End, w.OutputPadding)) > math.MaxInt32 {
		return nil, declinef("the window is too large")
	}
	if w.Same() && slices.Max(w.Dilations) > 1 {
		return nil, declinef("runtimes disagree on auto_pad with dilations")
	}
	return &sliding{Window: w}, nil
}

// slideOver moves the window over an image.
func (s *sliding) slideOver(c *call, image []int64) error {
	s.image = image
	for i, size := range image {
		begin, end := s.Padding(i, size)
		if size == 0 || size+begin+end < s.Extent(i) {
			return declinef("the window does not fit the input")
		}
		if s.Same() && (s.Output(i, size)-1)*s.Strides[i]+s.Extent(i) < size {
			return declinef("runtimes disagree on auto_pad where the window skips the end of the input")
		}
		s.grid, s.before = append(s.grid, s.Output(i, size)), append(s.before, begin)
	}
	return s.cut(c)
}

// spreadFrom finds the image that a transposed convolution makes of a grid.
func (s *sliding) spreadFrom(c *call, grid []int64) error {
	s.grid = grid
	for i, size := range grid {
		output, begin, _ := s.Transposed(i, size)
		s.image, s.before = append(s.image, output), append(s.before, begin)
	}
	return s.cut(c)
}

// cut lists the strips.
func (s *sliding) cut(c *call) error {
	const weight = 16 // a strip takes about as much memory as this many elements
	last := len(s.image) - 1
	for _, shape := range [][]int64{s.image, s.grid, slices.Concat(s.Kernel, s.grid[:last], []int64{weight})} {
		if err := c.reserve(shape...); err != nil {
			return err
		}
	}
	s.strips = []strip{{}}
	for i := range s.image {
		var next []strip
		for _, outer := range s.strips {
			for k := range s.Kernel[i] {
				whole := s.stripAlong(i, k, outer)
				if i == last && whole.n > 0 {
					next = append(next, whole)
					continue
				}
				for j := range whole.n {
					next = append(next, strip{tap: whole.tap, at: whole.at + j, from: whole.from + j*whole.step})
				}
			}
		}
		s.strips = next
	}
	return nil
}

// stripAlong extends a place in the outer dims by tap k of dim i.
func (s *sliding) stripAlong(i int, k int64, outer strip) strip {
	step, origin := s.Strides[i], k*s.Dilations[i]-s.before[i]
	first := (max(-origin, 0) + step - 1) / step
	end := min((max(s.image[i]-origin, 0)+step-1)/step, s.grid[i])
	return strip{
		tap:  outer.tap*s.Kernel[i] + k,
		at:   outer.at*s.grid[i] + first,
		from: outer.from*s.image[i] + origin + first*step,
		step: step,
		n:    max(end-first, 0),
	}
}

// collect adds to each position of a grid the weighted elements of an image that the window covers there.
func collect[T number](s *sliding, grid, image, weights []T) {
	for _, r := range s.strips {
		weight := weights[r.tap]
		for i := range r.n {
			grid[r.at+i] += times(weight, image[r.from+i*r.step])
		}
	}
}

// spread is the transpose of collect.
func spread[T number](s *sliding, image, grid, weights []T) {
	for _, r := range s.strips {
		weight := weights[r.tap]
		for i := range r.n {
			image[r.from+i*r.step] += times(weight, grid[r.at+i])
		}
	}
}
