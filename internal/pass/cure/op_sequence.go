package cure

import (
	"errors"

	"github.com/onnxtool/onnxtool/graph"
)

// convAsProducts lays the input out in rows of one stride each. The taps that fall into one row are one matrix, and the products are added with a shift.
func convAsProducts(s site) error {
	const mostTaps = 16
	c, err := s.convolution()
	batch, fixed := s.Size(s.In(0), 0)
	if err != nil || !fixed || len(c.from) != 1 || c.Group != 1 || c.stored != s.In(1) || c.Kernel[0] > mostTaps || c.from[0]%c.Strides[0] != 0 {
		return err
	} else if !c.hasFiniteWeights() {
		return errors.New("its weights are not finite")
	}
	stride, begin, step := c.Strides[0], c.Begin[0], c.Dilations[0]
	filters, _ := s.Size(c.stored, 0)
	rows := s.shaped(s.Transpose(s.In(0), 0, 2, 1), []int64{batch, c.from[0] / stride, stride * c.channels})
	var sum *graph.Value
	for tap := int64(0); tap < c.Kernel[0]; {
		place := ((tap*step-begin)%stride + stride) % stride
		taps := int64(1)
		if step == 1 {
			taps = min(stride-place, c.Kernel[0]-tap)
		}
		x := rows
		if taps < stride {
			x = s.Cut(rows, 2, place*c.channels, (place+taps)*c.channels)
		}
		matrix := settled(s.Editor, s.Transpose(settled(s.Editor, s.Cut(c.stored, 2, tap, tap+taps)), 2, 1, 0))
		product := s.Op("MatMul", x, s.shaped(matrix, []int64{taps * c.channels, filters}))
		sum = s.Chain("Add", sum, s.rowsFrom(product, (tap*step-begin-place)/stride, c.to[0]))
		tap += taps
	}
	if sum == nil {
		return nil
	}
	return s.Replace(s.Transpose(s.Chain("Add", sum, s.In(2)), 0, 2, 1))
}

// rowsFrom gives so many rows of each matrix of x from a first one on, with zeros for those that it lacks. It is nil if it lacks all.
func (s site) rowsFrom(x *graph.Value, first, count int64) *graph.Value {
	size, _ := s.Size(x, 1)
	start, end := max(first, 0), min(first+count, size)
	if start >= end {
		return nil
	} else if end-start < size {
		x = s.Cut(x, 1, start, end)
	}
	if end-start < count {
		x = s.With(graph.IntsAttr("pads", 0, start-first, 0, 0, first+count-end, 0)).Op("Pad", x)
	}
	return x
}
