package calibrate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const (
	bins = 2048
	// drawn is about how many elements of a value leave the runtime for each sample.
	drawn = 32 << 10
)

// A histogram counts a value's elements over its observed range.
type histogram struct {
	span   Interval
	counts [bins]float32
	// calmest is the least of the samples' greatest magnitudes.
	calmest float64
}

// Count makes histograms of the named values, which Measure has seen, so that their 8-bit grids are chosen by their error.
func (s *Statistics) Count(ctx context.Context, runtime *live.Runtime, m *graph.Model, names []string, samples live.Samples, progress live.Progress) error {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return s.histograms[name] != nil || s.Seen(name).Length() == 0 })
	if len(names) == 0 {
		return nil
	}
	probed, outputs, err := s.withDraws(m, names)
	if err != nil {
		return err
	}
	session, err := runtime.Load(ctx, probed, live.LoadOptions{Values: outputs, Unoptimized: true})
	if err != nil {
		return err
	}
	defer session.Close()
	for _, name := range names {
		s.histograms[name] = &histogram{span: s.Seen(name), calmest: math.Inf(1)}
	}
	for i := range samples.Len() {
		progress.Report("counting values", i, samples.Len())
		inputs, err := samples.At(i)
		if err != nil {
			return err
		}
		results, err := session.Run(ctx, inputs)
		if err != nil {
			return fmt.Errorf("%s: %w", samples.Name(i), err)
		}
		for k, name := range names {
			numbers, err := tensorvalue.Data[float32](results[outputs[k]])
			if err != nil {
				return err
			}
			s.histograms[name].add(numbers, float32(s.stride(name)))
		}
	}
	return nil
}

// stride is prime, so that it meets every channel.
func (s *Statistics) stride(name string) int64 {
	least := int64(s.Elements(name) / drawn)
	for _, prime := range []int64{1, 5, 11, 23, 47, 97, 199, 401, 809} {
		if prime >= least {
			return prime
		}
	}
	return 1619
}

// withDraws adds for each value a result with its two extremes, which a draw would miss, and then some of its elements.
func (s *Statistics) withDraws(m *graph.Model, names []string) (probed *graph.Model, outputs []string, err error) {
	e, err := edit.New(m.Clone(), facts.Options{})
	if err != nil {
		return nil, nil, err
	}
	values, b := query.ValuesByName(e.Model), e.In(e.Model.Graph())
	outputs = make([]string, len(names))
	// The runtime starts with the result that was made last, and so frees each value before it computes the next.
	for i, name := range slices.Backward(names) {
		x := b.Reshape(values[name], -1)
		some := b.Slice(x, []int64{0}, []int64{math.MaxInt64}, []int{0}, []int64{s.stride(name)})
		outputs[i] = b.Concat(0, b.Op("ReduceMin", x), b.Op("ReduceMax", x), some).Name()
	}
	return e.Model, outputs, nil
}

// add counts the two extremes once, and the other numbers for all that they stand for.
func (h *histogram) add(numbers []float32, weight float32) {
	h.calmest = min(h.calmest, float64(max(-numbers[0], numbers[1])))
	low, density := float32(h.span.Low), float32(bins/h.span.Length())
	for i, x := range numbers {
		// 0 is on every grid.
		if at := (x - low) * density; x != 0 && at > -1 && at < bins+1 {
			if bin := min(int(at), bins-1); i < 2 {
				h.counts[bin]++
			} else {
				h.counts[bin] += weight
			}
		}
	}
}

// best returns the interval whose 8-bit grid has the least squared error, on the samples and on somewhat larger data.
func (h *histogram) best(seen, matters Interval) Interval {
	const tries, shrink = 32, 0.93
	seen = Interval{seen.Low * h.growth(), seen.High * h.growth()}.Within(matters)
	best, least := seen, h.error(seen, matters)
	for _, end := range []func(*Interval) *float64{highEnd, lowEnd, highEnd} {
		candidate := best
		*end(&candidate) = *end(&seen)
		for range tries {
			*end(&candidate) *= shrink
			if e := h.error(candidate, matters); e < least {
				best, least = candidate, e
			}
		}
	}
	return best
}

// growth returns by what factor other data may be larger. A value that peaks alike in all samples has a bound of its own.
func (h *histogram) growth() float64 {
	const most = 1.4
	return max(min(max(-h.span.Low, h.span.High)/max(h.calmest, 1e-30), most), 1)
}

func highEnd(i *Interval) *float64 { return &i.High }
func lowEnd(i *Interval) *float64  { return &i.Low }

func (h *histogram) error(covered, matters Interval) (sum float64) {
	// What is cut off is a network's strongest signal, and its error does not average out as rounding's does.
	const cutWeight = 4
	const grown = 0.25 // the share of the data that is taken to be larger than the samples
	step, width, growth := covered.Length()/255, h.span.Length()/bins, h.growth()
	cutOff := func(x float64) float64 {
		x = min(max(x, matters.Low), matters.High)
		cut := max(covered.Low-x, x-covered.High, 0)
		return cut * cut
	}
	for i, count := range h.counts {
		if count == 0 {
			continue
		}
		x := h.span.Low + (float64(i)+0.5)*width
		sum += float64(count) * (cutWeight*((1-grown)*cutOff(x)+grown*cutOff(growth*x)) + step*step/12)
	}
	return sum
}
