package equalize

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/quantize/internal/calibrate"
	"github.com/onnxtool/onnxtool/quantize/internal/product"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A noiseModel estimates the error that rounding a strand's values and weights causes, as a share of the signal.
type noiseModel struct {
	widths  Widths
	points  []*spectrum
	readers []*reader // those whose weights feel the factors; a depthwise column's scale takes them up
	gains   []float64 // how much of each channel's noise the sinks pass on
}

// A reader is some columns of a sink's weights.
type reader struct {
	input   *spectrum
	columns []column
	signal  float64
}

// A column holds the greatest magnitude among the weights of each channel that it reads.
type column struct {
	first int
	peaks []float32
	taps  int
}

// afterFeedback is about the share of the weights' noise that rounding with feedback leaves.
const afterFeedback = 0.3

// sampledColumns are enough to tell which rows of a weight are large.
const sampledColumns = 96

func newNoiseModel(s *strand, spectra map[point]*spectrum, widths Widths) (*noiseModel, error) {
	m := &noiseModel{widths: widths, gains: make([]float64, s.channels)}
	for _, p := range s.points {
		seen := spectra[p]
		if p.value == s.exit {
			seen = seen.saturated(calibrate.Matters(p.value))
		}
		m.points = append(m.points, seen)
	}
	for _, n := range s.sinks {
		at := slices.IndexFunc(s.points, func(p point) bool { return p.value == n.Input(0) })
		if err := m.addReader(n, m.points[at]); err != nil {
			return nil, err
		}
	}
	if len(s.sinks) == 0 {
		m.gains = slices.Repeat([]float64{1}, s.channels)
	}
	return m, nil
}

// saturated returns the spectrum as it is to readers that tell no numbers apart beyond an interval.
// A grid ends there for all channels at once, so each counts as reaching as far as any does.
func (s *spectrum) saturated(matters calibrate.Interval) *spectrum {
	cut := *s
	if slices.Min(s.low) < float32(matters.Low) {
		cut.low = slices.Repeat([]float32{float32(matters.Low)}, len(s.low))
	}
	if slices.Max(s.high) > float32(matters.High) {
		cut.high = slices.Repeat([]float32{float32(matters.High)}, len(s.high))
	}
	cut.squares = slices.Clone(s.squares)
	for i, sum := range cut.squares {
		peak := float64(max(-cut.low[i], cut.high[i]))
		cut.squares[i] = min(sum, peak*peak*float64(s.count)/4)
	}
	return &cut
}

func (m *noiseModel) addReader(n *graph.Node, input *spectrum) error {
	view, err := product.Of(n)
	if err != nil {
		return err
	}
	value, err := view.Weights.Value()
	if err != nil {
		return err
	}
	data, err := tensorvalue.Data[float32](value)
	if err != nil {
		return err
	}
	r, gains, width := &reader{input: input, signal: 1e-30}, make([]float64, len(m.gains)), len(m.gains)/view.Groups
	count := min(view.Columns, max(sampledColumns/view.Groups, 1))
	for group := range view.Groups {
		for i := range count {
			c := column{first: group * width, peaks: make([]float32, width), taps: view.Depth / width}
			for row := range view.Depth {
				weight, channel := data[view.At(group, row, i*view.Columns/count)], view.Input(group, row)
				c.peaks[channel-c.first] = max(c.peaks[channel-c.first], weight, -weight)
				gains[channel] += float64(weight) * float64(weight)
			}
			r.columns = append(r.columns, c)
		}
	}
	for channel, gain := range gains {
		r.signal += gain * input.power(channel)
	}
	for channel, gain := range gains {
		m.gains[channel] += gain / r.signal
	}
	if width > 1 {
		m.readers = append(m.readers, r)
	}
	return nil
}

// noise returns the estimate for channels that are divided by factors.
func (m *noiseModel) noise(factors []float64) (sum float64) {
	for _, p := range m.points {
		var low, high, passed float64
		signal := 1e-30
		for i, factor := range factors {
			low, high = min(low, float64(p.low[i])/factor), max(high, float64(p.high[i])/factor)
			passed, signal = passed+m.gains[i]*factor*factor, signal+m.gains[i]*p.power(i)
		}
		step := (high - low) / math.Exp2(float64(m.widths.Activations))
		sum += step * step / 12 * passed / signal
	}
	for _, r := range m.readers {
		sum += afterFeedback * r.noise(factors, m.widths.Weights)
	}
	return sum
}

func (r *reader) noise(factors []float64, bits int) (sum float64) {
	// before[i] is the variance of the channels before i.
	before := make([]float64, len(factors)+1)
	for i, factor := range factors {
		before[i+1] = before[i] + r.input.variance(i)/(factor*factor)
	}
	for _, c := range r.columns {
		peak := 0.0
		for i, size := range c.peaks {
			if scaled := float64(size) * factors[c.first+i]; scaled > peak {
				peak = scaled
			}
		}
		step := peak / math.Exp2(float64(bits-1))
		sum += step * step / 12 * float64(c.taps) * (before[c.first+len(c.peaks)] - before[c.first])
	}
	return sum / r.signal
}

// sizes returns what to even out of each channel: its range where that is scarce, and else its spread.
func (m *noiseModel) sizes() []float64 {
	sizes := make([]float64, len(m.gains))
	for _, p := range m.points {
		own := make([]float64, len(sizes))
		for i := range own {
			if own[i] = math.Sqrt(p.variance(i)); m.widths.Activations == 8 {
				own[i] = float64(p.high[i] - p.low[i])
			}
		}
		for i, size := range floored(own, 0) {
			sizes[i] = max(sizes[i], size)
		}
	}
	return sizes
}

// weightSizes returns how large the weights of each channel are, beside the others of their columns.
func (m *noiseModel) weightSizes() []float64 {
	sizes := make([]float64, len(m.gains))
	for _, r := range m.readers {
		for _, c := range r.columns {
			for i, size := range c.peaks {
				sizes[c.first+i] += float64(size) * float64(size) / r.signal
			}
		}
	}
	for i, size := range sizes {
		sizes[i] = math.Sqrt(size)
	}
	return sizes
}
