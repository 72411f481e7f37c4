package ops

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// A Slice holds the bounds of a Slice node. The four lists are equally long.
type Slice struct {
	Starts, Ends, Steps []int64 // as written: not clamped
	Axes                []int   // counted from the front
}

// ErrAmbiguousSlice reports a Slice for which IsAmbiguousEnd holds. The node is valid.
var ErrAmbiguousSlice = errors.New("runtimes disagree on a backward slice to the largest integer")

// IsAmbiguousEnd reports a backward slice to the largest integer, which ONNX Runtime
// reads as "to the front" and the specification as empty.
func IsAmbiguousEnd(end, step int64) bool {
	return step < 0 && (end == math.MaxInt32 || end == math.MaxInt64)
}

// SliceOf decodes a Slice node whose input has the given rank. With ErrAmbiguousSlice, the result is still set.
func SliceOf(n *graph.Node, c Constants, rank int) (Slice, error) {
	starts, knownStarts := IntsOperand(n, c, "starts")
	ends, knownEnds := IntsOperand(n, c, "ends")
	axes, knownAxes := Axes(n, c)
	steps, knownSteps := IntsOperand(n, c, "steps")
	if !knownStarts || !knownEnds || !knownAxes || !knownSteps {
		return Slice{}, ErrNotConstant
	}
	if len(steps) == 0 {
		steps = slices.Repeat([]int64{1}, len(starts))
	}
	if len(axes) == 0 {
		axes = make([]int64, len(starts))
		for i := range axes {
			axes[i] = int64(i)
		}
	}
	if len(ends) != len(starts) || len(axes) != len(starts) || len(steps) != len(starts) {
		return Slice{}, fmt.Errorf("starts, ends, axes and steps must be equally long, but have %d, %d, %d and %d values",
			len(starts), len(ends), len(axes), len(steps))
	}
	if slices.Contains(steps, 0) {
		return Slice{}, errors.New("steps holds a 0")
	}
	normal, err := Normalize(axes, rank)
	for i, end := range ends {
		if err == nil && IsAmbiguousEnd(end, steps[i]) {
			err = ErrAmbiguousSlice
		}
	}
	return Slice{Starts: starts, Ends: ends, Steps: steps, Axes: normal}, err
}

// A Range selects Len indices, Step apart, from Start on.
type Range struct{ Start, Step, Len int64 }

// Ranges returns what the slice selects from each dim of shape, which has the rank that SliceOf was given.
func (s Slice) Ranges(shape []int64) []Range {
	ranges := make([]Range, len(shape))
	for i, dim := range shape {
		ranges[i] = Range{Step: 1, Len: dim}
	}
	for i, axis := range s.Axes {
		ranges[axis] = Clamp(s.Starts[i], s.Ends[i], s.Steps[i], shape[axis])
	}
	return ranges
}

// Clamp returns what a slice selects from a dim of the given size. The step must not be 0.
func Clamp(start, end, step, size int64) Range {
	if start < 0 {
		start += size
	}
	if end < 0 {
		end += size
	}
	r := Range{Step: step}
	switch {
	case size == 0:
	case step > 0:
		r.Start, end = min(max(start, 0), size), min(max(end, 0), size)
		if end > r.Start {
			r.Len = (end-r.Start-1)/step + 1
		}
	default:
		r.Start, end = min(max(start, 0), size-1), min(max(end, -1), size-1)
		if end < r.Start {
			r.Len = (end-r.Start+1)/step + 1
		}
	}
	return r
}
