package weights

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A rowSource gives the vectors that a product multiplies its matrices by: the terms of the first group, then those of the second.
type rowSource struct {
	count int
	read  func(index int, into []float32)
}

func (s rowSource) only(indices []int) rowSource {
	return rowSource{len(indices), func(index int, into []float32) { s.read(indices[index], into) }}
}

func rowsOf(p *job, input *tensorvalue.Value) (rowSource, error) {
	data, err := tensorvalue.Data[float32](input)
	if err != nil || len(data) == 0 {
		return rowSource{}, err
	}
	shape, width := input.Shape(), p.Groups*p.Depth
	if !p.Node.Is("Conv", "ConvTranspose") {
		return rowSource{len(data) / width, func(index int, into []float32) { copy(into, data[index*width:]) }}, nil
	}
	window := p.Window
	if window == nil {
		ones, zeros := slices.Repeat([]int64{1}, len(p.Weights.Shape())-2), make([]int64, len(p.Weights.Shape())-2)
		window = &ops.Window{Kernel: ones, Strides: ones, Dilations: ones, Begin: zeros, End: zeros}
	}
	if len(shape) != len(p.Weights.Shape()) || shape[1]*ops.Product(window.Kernel) != int64(width) {
		return rowSource{}, fmt.Errorf("%s reads a tensor of the shape %v, which does not fit its weights", p.Node.Path(), shape)
	}
	return patches(data, shape, window), nil
}

// patches gives, for each position of a convolution's output, what the window covers in each channel.
func patches(data []float32, shape []int64, w *ops.Window) rowSource {
	sizes := shape[2:]
	outputs, pads := make([]int64, len(sizes)), make([]int64, len(sizes))
	for i, size := range sizes {
		outputs[i] = max(0, w.Output(i, size))
		pads[i], _ = w.Padding(i, size)
	}
	positions, plane, channels := int(ops.Product(outputs)), int(ops.Product(sizes)), int(shape[1])
	offsets := make([]int, ops.Product(w.Kernel)) // of each tap within a channel; -1 in the padding
	return rowSource{int(shape[0]) * positions, func(index int, into []float32) {
		for tap := range offsets {
			position, rest, offset, step := int64(index%positions), int64(tap), int64(0), int64(1)
			for i, size := range slices.Backward(sizes) {
				at := position%outputs[i]*w.Strides[i] - pads[i] + rest%w.Kernel[i]*w.Dilations[i]
				if at < 0 || at >= size {
					offset = -1
					break
				}
				position, rest, offset, step = position/outputs[i], rest/w.Kernel[i], offset+at*step, step*size
			}
			offsets[tap] = int(offset)
		}
		image := data[index/positions*channels*plane:]
		for channel := range channels {
			from, to := image[channel*plane:], into[channel*len(offsets):][:len(offsets)]
			for tap, offset := range offsets {
				if to[tap] = 0; offset >= 0 {
					to[tap] = from[offset]
				}
			}
		}
	}}
}
