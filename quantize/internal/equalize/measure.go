package equalize

import (
	"context"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize/internal/weights"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A spectrum sums up each channel of a value. Its extremes include 0, as a grid does.
type spectrum struct {
	low, high     []float32
	sums, squares []float64
	count         int
	// Sums over the samples of each channel's greatest magnitude, and of its square.
	peaks, peakSquares []float64
	samples            int
}

func newSpectrum(channels int) *spectrum {
	zeros := func() []float64 { return make([]float64, channels) }
	return &spectrum{low: make([]float32, channels), high: make([]float32, channels), sums: zeros(), squares: zeros(), peaks: zeros(), peakSquares: zeros()}
}

// unrest returns how much the peak of a channel varies between samples, as a share of its mean.
func (s *spectrum) unrest() float64 {
	var shares []float64
	for i, sum := range s.peaks {
		if sum > 0 {
			shares = append(shares, math.Sqrt(max(s.peakSquares[i]*float64(s.samples)/(sum*sum)-1, 0)))
		}
	}
	if len(shares) == 0 {
		return 0
	}
	slices.Sort(shares)
	return shares[len(shares)/2]
}

func (s *spectrum) power(channel int) float64 { return s.squares[channel] / float64(s.count) }

func (s *spectrum) variance(channel int) float64 {
	mean := s.sums[channel] / float64(s.count)
	return max(s.power(channel)-mean*mean, 0)
}

// usable reports whether something was seen, and all of it finite.
func (s *spectrum) usable() bool { return s.count > 0 && weights.AllFinite(s.squares) }

func measure(ctx context.Context, m *graph.Model, d weights.Data, strands []*strand, widths Widths) (map[point]*spectrum, error) {
	spectra := map[point]*spectrum{}
	var values []*graph.Value
	for _, s := range strands {
		for _, p := range s.points {
			spectra[p] = newSpectrum(s.channels)
			values = append(values, p.value)
		}
	}
	// Extremes take more samples than variances do.
	most := 8
	if widths.Activations == 8 {
		most = 64
	}
	var places []int
	for i := range min(most, d.Samples.Len()) {
		places = append(places, i*d.Samples.Len()/min(most, d.Samples.Len()))
	}
	d.Samples = live.PickSamples(d.Samples, places...)
	return spectra, d.Observe(ctx, "measuring channels", m, values, func(_ int, seen live.Tensors) error {
		for p, s := range spectra {
			value := seen[p.value.Name()]
			data, err := tensorvalue.Data[float32](value)
			if err != nil {
				return err
			}
			s.add(data, int(ops.Product(value.Shape()[p.axis+1:])))
		}
		return nil
	})
}

// add takes a sample's elements, of which inner in a row are of one channel.
func (s *spectrum) add(data []float32, inner int) {
	s.count += len(data) / len(s.sums)
	lows, highs := make([]float32, len(s.sums)), make([]float32, len(s.sums))
	for len(data) > 0 {
		for channel := range s.sums {
			low, high, sum, squares := lows[channel], highs[channel], float32(0), float32(0)
			for _, x := range data[:inner] {
				if x < low {
					low = x
				} else if x > high {
					high = x
				}
				sum, squares = sum+x, squares+x*x
			}
			lows[channel], highs[channel], data = low, high, data[inner:]
			s.sums[channel] += float64(sum)
			s.squares[channel] += float64(squares)
		}
	}
	s.samples++
	for i, low := range lows {
		peak := float64(max(-low, highs[i]))
		s.low[i], s.high[i] = min(s.low[i], low), max(s.high[i], highs[i])
		s.peaks[i], s.peakSquares[i] = s.peaks[i]+peak, s.peakSquares[i]+peak*peak
	}
}
