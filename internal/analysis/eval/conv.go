package eval

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// filterOf decodes a convolution of x with the weights w.
func filterOf(c *call, x, w *tensor) (*sliding, error) {
	if x.Rank() < 3 || w.Rank() != x.Rank() {
		return nil, fmt.Errorf("weights of shape %v do not suit an input of shape %v", w.Shape(), x.Shape())
	}
	s, err := windowOf(c, w.Shape()[2:], x.Rank()-2)
	if err == nil && (x.Shape()[1]%s.Group != 0 || w.Shape()[0]%s.Group != 0 || w.Len() == 0) {
		return nil, fmt.Errorf("shapes %v and %v do not divide into %d groups", x.Shape(), w.Shape(), s.Group)
	}
	return s, err
}

// convolved returns the convolution of x with the weights w, plus an optional bias.
func convolved[T number](c *call, x, w, bias *tensor) (*tensor, error) {
	s, err := filterOf(c, x, w)
	if err != nil {
		return nil, err
	}
	batch, channels, filters, depth := x.Shape()[0], x.Shape()[1], w.Shape()[0], w.Shape()[1]
	if channels/s.Group != depth {
		return nil, fmt.Errorf("weights of shape %v do not suit %d channels in %d groups", w.Shape(), channels, s.Group)
	}
	if err := s.slideOver(c, x.Shape()[2:]); err != nil {
		return nil, err
	}
	image, grid, taps := ops.Product(s.image), ops.Product(s.grid), ops.Product(s.Kernel)
	out, y, err := allocate[T](c, slices.Concat([]int64{batch, filters}, s.grid))
	if err = errors.Join(err, c.spend(length(y), depth, taps)); err != nil {
		return nil, err
	}
	in, weights := values[T](x), values[T](w)
	for plane := range batch * filters {
		n, m := plane/filters, plane%filters
		first := n*channels + m/(filters/s.Group)*depth
		for d := range depth {
			collect(s, y[plane*grid:], in[(first+d)*image:], weights[(m*depth+d)*taps:])
		}
	}
	return adjusted(c, out, alongAxis(bias, 1, out.Rank()), plus[T])
}

func conv[T float](c *call) error { return c.emit(convolved[T](c, c.in[0], c.in[1], c.input(2))) }

func convTranspose[T float](c *call) error {
	x, w := c.in[0], c.in[1]
	s, err := filterOf(c, x, w)
	if err != nil {
		return err
	}
	batch, channels, depth := x.Shape()[0], x.Shape()[1], w.Shape()[1]
	if w.Shape()[0] != channels {
		return fmt.Errorf("weights of shape %v do not suit %d channels", w.Shape(), channels)
	}
	if err := s.spreadFrom(c, x.Shape()[2:]); err != nil {
		return err
	}
	filters, image, grid, taps := depth*s.Group, ops.Product(s.image), ops.Product(s.grid), ops.Product(s.Kernel)
	out, y, err := allocate[T](c, slices.Concat([]int64{batch, filters}, s.image))
	if err = errors.Join(err, c.spend(int64(x.Len()), depth, taps)); err != nil {
		return err
	}
	in, weights := values[T](x), values[T](w)
	for plane := range batch * channels {
		n, m := plane/channels, plane%channels
		first := n*filters + m/(channels/s.Group)*depth
		for d := range depth {
			spread(s, y[(first+d)*image:], in[plane*grid:], weights[(m*depth+d)*taps:])
		}
	}
	return c.emit(adjusted(c, out, alongAxis(c.input(2), 1, out.Rank()), plus[T]))
}

func col2Im[T number](c *call) error {
	image, block := c.ints("image_shape"), c.ints("block_shape")
	s, err := windowOf(c, block, len(image))
	if err != nil {
		return err
	}
	if err := c.reserve(image...); err != nil {
		return err
	}
	if err := s.slideOver(c, image); err != nil {
		return err
	}
	shape, size, grid, taps := c.shape(), ops.Product(image), ops.Product(s.grid), ops.Product(block)
	if len(shape) != 3 || shape[1]%taps != 0 || shape[2] != grid {
		return fmt.Errorf("shape %v does not hold %d blocks of shape %v", shape, grid, block)
	}
	y, err := result[T](c, slices.Concat([]int64{shape[0], shape[1] / taps}, image))
	x := values[T](c.in[0])
	for plane := range length(y) / size {
		for _, r := range s.strips {
			for i := range r.n {
				y[plane*size+r.from+i*r.step] += x[(plane*taps+r.tap)*grid+r.at+i]
			}
		}
	}
	return err
}
