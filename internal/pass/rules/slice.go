package rules

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// mergeSlices composes two cuts of one axis only if its length is known.
var mergeSlices = &edit.Rule{
	Name: "merge-slices",
	Doc:  "merge two Slices into one",
	Ops:  []string{"Slice"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		first := edit.Producer(n.Input(0), "Slice")
		if first == nil || e.Rank(first.Input(0)) < 0 {
			return nil
		}
		x := first.Input(0)
		a, errA := ops.SliceOf(first, e.Facts, e.Rank(x))
		b, errB := ops.SliceOf(n, e.Facts, e.Rank(x))
		if errA != nil || errB != nil {
			return nil
		}
		both, ok := composeSlices(a, b, e.Dims(x))
		if !ok {
			return nil
		}
		return s.Replace(s.Slice(x, both.Starts, both.Ends, both.Axes, both.Steps))
	},
}

func composeSlices(a, b ops.Slice, dims []sym.Expr) (ops.Slice, bool) {
	s := ops.Slice{Starts: slices.Clone(a.Starts), Ends: slices.Clone(a.Ends), Steps: slices.Clone(a.Steps), Axes: slices.Clone(a.Axes)}
	for j, axis := range b.Axes {
		i := slices.Index(a.Axes, axis)
		if i < 0 {
			s.Starts, s.Ends = append(s.Starts, b.Starts[j]), append(s.Ends, b.Ends[j])
			s.Steps, s.Axes = append(s.Steps, b.Steps[j]), append(s.Axes, axis)
			continue
		}
		size, static := dims[axis].Int()
		if !static {
			return s, false
		}
		outer := ops.Clamp(a.Starts[i], a.Ends[i], a.Steps[i], size)
		inner := ops.Clamp(b.Starts[j], b.Ends[j], b.Steps[j], outer.Len)
		start, step := outer.Start+inner.Start*outer.Step, int64(1)
		if inner.Len > 1 {
			step = outer.Step * inner.Step
		}
		end := start + (inner.Len-1)*step + 1
		switch {
		case inner.Len == 0:
			start, end = 0, 0
		case step < 0 && end < 2:
			end = math.MinInt64 // a -1 would count from the back
		case step < 0:
			end -= 2
		}
		s.Starts[i], s.Ends[i], s.Steps[i] = start, end, step
	}
	return s, true
}
