// Package calibrate observes a float model's values on samples, and says which interval a grid should cover.
// Samples are streamed, and a value costs a few numbers or one histogram, whatever their number.
package calibrate

import (
	"context"
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/live"
)

// Statistics hold what was seen of each value, by name.
type Statistics struct {
	Ranges     infer.Ranges
	samples    int
	histograms map[string]*histogram
}

// Measure finds the ranges of the named values.
func Measure(ctx context.Context, runtime *live.Runtime, m *graph.Model, names []string, samples live.Samples, progress live.Progress) (*Statistics, error) {
	ranges, err := runtime.MeasureRanges(ctx, m, samples, live.RangeOptions{Values: names, Progress: progress})
	return &Statistics{Ranges: ranges, samples: samples.Len(), histograms: map[string]*histogram{}}, err
}

// Elements returns the mean size of a value.
func (s *Statistics) Elements(name string) float64 {
	return float64(s.Ranges[name].Finite) / float64(s.samples)
}

// An Interval holds the numbers from Low to High.
type Interval struct{ Low, High float64 }

// Everything holds all numbers.
var Everything = Interval{math.Inf(-1), math.Inf(1)}

// Within returns the common part of two intervals that hold 0.
func (i Interval) Within(other Interval) Interval {
	return Interval{max(i.Low, other.Low), min(i.High, other.High)}
}

// Join returns the least interval that holds both.
func (i Interval) Join(other Interval) Interval {
	return Interval{min(i.Low, other.Low), max(i.High, other.High)}
}

// Length returns High - Low.
func (i Interval) Length() float64 { return i.High - i.Low }

// Seen returns the interval of the observed numbers and 0.
func (s *Statistics) Seen(name string) Interval {
	r := s.Ranges[name]
	return Interval{min(r.Min, 0), max(r.Max, 0)}
}

// Interval returns what a grid of so many bits should cover of a value whose readers tell no numbers apart beyond matters.
func (s *Statistics) Interval(name string, bits int, matters Interval) Interval {
	seen := s.Seen(name).Within(matters)
	if bits > 8 {
		room := headroom(seen.Length(), s.Ranges[name].Typical)
		return Interval{seen.Low * room, seen.High * room}.Within(matters)
	}
	if h := s.histograms[name]; h != nil {
		return h.best(seen, matters)
	}
	return seen
}

// headroom spends on unseen data what precision 16 bits have to spare: all but a thousand steps for a typical element.
func headroom(length, typical float64) float64 {
	const least, most, steps = 1.25, 2.0, 1000
	if length == 0 {
		return 1
	}
	return min(max(typical/steps*(1<<16)/length, least), most)
}

// Renamed returns the statistics for another graph, whose values are those that names gives for them here.
func (s *Statistics) Renamed(names map[string]string) *Statistics {
	other := *s
	other.Ranges, other.histograms = renamed(s.Ranges, names), renamed(s.histograms, names)
	return &other
}

func renamed[T any](known map[string]T, names map[string]string) map[string]T {
	other := map[string]T{}
	for name, own := range names {
		if entry, has := known[own]; has {
			other[name] = entry
		}
	}
	return other
}
