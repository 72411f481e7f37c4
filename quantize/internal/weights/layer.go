package weights

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/quantize/internal/scratch"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A layer is a job whose weights are in memory, on their way to integers.
type layer struct {
	*job
	least, most float32
	// weights holds the floats, and in the place of each that has been rounded, its integer.
	weights []float32
	scales  []float32 // by block and channel
	units   []float32 // with LPBQ, what the scales of each channel are multiples of
	drift   []float64 // the mean error of each channel; nil if the bias stays
}

func (p *job) load() (*layer, error) {
	value, err := p.Weights.Value()
	if err != nil {
		return nil, err
	}
	l := &layer{job: p}
	_, l.least, l.most = p.integers()
	if l.weights, err = tensorvalue.Data[float32](value); err != nil {
		return nil, err
	}
	for _, weight := range l.weights {
		if weight-weight != 0 {
			return nil, errors.New("some are infinite or NaN, which no integer stands for")
		}
	}
	return l, nil
}

// visit calls f with the indices of each weight, of its scale and of its term, in the order of memory.
func (l *layer) visit(f func(weight, scale, term int)) {
	_, blockRows := l.blocks()
	channels := make([]int, l.Columns)
	for group := range l.Groups {
		for column := range channels {
			channels[column] = l.Channel(group, column)
		}
		if l.RowStep == 1 {
			for column, channel := range channels {
				for row, start := 0, l.At(group, 0, column); row < l.Depth; row++ {
					f(start+row, row/blockRows*l.Channels+channel, group*l.Depth+row)
				}
			}
			continue
		}
		for row := range l.Depth {
			start, scales := l.At(group, row, 0), row/blockRows*l.Channels
			for column, channel := range channels {
				f(start+column, scales+channel, group*l.Depth+row)
			}
		}
	}
}

// nearest rounds a number of steps to the nearest integer within bounds.
func nearest(steps, least, most float32) float32 {
	const shift = 3 << 22 // adding it leaves no bits for a fraction
	if steps < least {
		return least
	} else if steps > most {
		return most
	}
	return float32(steps+shift) - shift
}

func (l *layer) roundToNearest() {
	l.visit(func(weight, scale, _ int) {
		l.weights[weight] = nearest(l.weights[weight]/l.scales[scale], l.least, l.most)
	})
}

// finish writes the integers to the file, and fills in the result.
func (l *layer) finish(file *scratch.File) error {
	packed, err := l.pack()
	if err != nil {
		return err
	}
	offset, err := file.Add(packed)
	if err != nil {
		return err
	}
	elem, shape := packed.Type(), l.Weights.Shape()
	l.result.Integers = graph.DeferredTensor(elem, shape, func() (*tensorvalue.Value, error) { return file.Read(elem, shape, offset) })
	if err := l.correctBias(); err != nil {
		return err
	}
	return l.writeScales()
}

func (l *layer) pack() (*tensorvalue.Value, error) {
	elem, _, _ := l.integers()
	packed, err := tensorvalue.Zeros(elem, l.Weights.Shape())
	if err != nil {
		return nil, err
	}
	raw := packed.Bytes()
	for i, integer := range l.weights {
		switch bits := int16(integer); elem {
		case tensorvalue.Int4:
			raw[i/2] |= byte(bits&15) << (i % 2 * 4)
		case tensorvalue.Int8:
			raw[i] = byte(bits)
		default:
			raw[2*i], raw[2*i+1] = byte(bits), byte(bits>>8)
		}
	}
	return packed, nil
}

func (l *layer) correctBias() (err error) {
	if l.drift == nil {
		return nil
	}
	bias := make([]float64, l.Channels)
	if l.Bias != nil {
		if bias, err = tensors.Numbers(l.Bias.Constant()); err != nil {
			return err
		}
	}
	for channel, drift := range l.drift {
		l.result.Bias = append(l.result.Bias, float32(bias[channel]-drift))
	}
	return nil
}

func (l *layer) writeScales() (err error) {
	r := l.result
	for _, scale := range l.scales {
		r.MeanScale += float64(scale) / float64(len(l.scales))
	}
	if l.Block <= 0 {
		if r.Scales = tensorvalue.Scalar(l.scales[0]); l.PerChannel {
			r.Scales, r.Axis = tensorvalue.Vector(l.scales...), l.ChannelAxis
		}
		return nil
	}
	blocks, _ := l.blocks()
	shape := slices.Clone(l.Weights.Shape())
	shape[l.DepthAxis] = int64(blocks)
	scales := make([]float32, len(l.scales))
	for i, scale := range l.scales {
		if l.LPBQ {
			scale = nearest(scale/l.units[i%l.Channels], 1, lpbqSteps)
		}
		if l.ChannelAxis < l.DepthAxis {
			i = i%l.Channels*blocks + i/l.Channels
		}
		scales[i] = scale
	}
	r.Axis, r.Block = l.DepthAxis, l.Block
	if r.Scales, err = tensorvalue.New(shape, scales); err == nil && l.LPBQ {
		r.Multiples, err = r.Scales.Convert(tensorvalue.Uint8)
		r.Scales = tensorvalue.Vector(l.units...)
	}
	return err
}
