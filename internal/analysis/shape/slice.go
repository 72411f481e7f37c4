package shape

import (
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// endless is the least bound that means "to the end" of a symbolic dim.
const endless = math.MaxInt32 - 1

func slice(c *Call) {
	x := c.in(0)
	if !x.Ranked {
		return
	}
	s, err := ops.SliceOf(c.Node, c, x.Rank())
	if ambiguous := errors.Is(err, ops.ErrAmbiguousSlice); ambiguous && c.Runtime {
		err = nil // its inference follows the specification, though its kernel does not
	} else if ambiguous {
		err = ops.ErrNotConstant
	}
	if c.failed(err) {
		c.setRank(0, x.Rank())
		if !c.Runtime && c.Faults == nil {
			sliceBySymbols(c)
		}
		return
	}
	dims := slices.Clone(x.Dims)
	for i, axis := range s.Axes {
		start, end := sym.Int(s.Starts[i]), sym.Int(s.Ends[i])
		dims[axis] = c.computed(sliceLength(operand{start, s.Starts[i] >= 0}, operand{end, s.Ends[i] >= 0}, s.Steps[i], dims[axis]))
	}
	c.set(0, dims...)
	if !c.tracks(0) {
		return
	}
	if static, ok := x.Static(); ok {
		ranges := s.Ranges(static)
		c.moveElements(0, func(axis, index int) (int, int) {
			return axis, int(ranges[axis].Start + int64(index)*ranges[axis].Step)
		})
	}
}

// sliceBySymbols handles bounds that are not integers. Axes that are not sliced keep their size.
func sliceBySymbols(c *Call) {
	starts, startsOK := c.in(1).numbers()
	ends, endsOK := c.in(2).numbers()
	written, axesKnown := ops.Axes(c.Node, c)
	steps, stepsKnown := ops.IntsOperand(c.Node, c, "steps")
	if !axesKnown || (len(written) == 0 && !startsOK) {
		return
	}
	if len(written) == 0 {
		written = nil
		for i := range starts.values {
			written = append(written, int64(i))
		}
	}
	dims := slices.Clone(c.in(0).Dims)
	axes, err := ops.Normalize(written, len(dims))
	if c.failed(err) {
		return
	}
	if len(steps) == 0 {
		steps = slices.Repeat([]int64{1}, len(axes))
	}
	usable := startsOK && endsOK && stepsKnown && len(starts.values) == len(axes) && len(ends.values) == len(axes) && len(steps) == len(axes)
	for i, axis := range axes {
		size := dims[axis]
		if dims[axis] = (sym.Expr{}); !usable || steps[i] == 0 {
			continue
		}
		if last, _ := ends.values[i].Int(); !ops.IsAmbiguousEnd(last, steps[i]) {
			start, end := operand{starts.values[i], starts.nonNegative(i)}, operand{ends.values[i], ends.nonNegative(i)}
			dims[axis] = sliceLength(start, end, steps[i], size)
		}
	}
	c.set(0, dims...)
}

func sliceLength(start, end operand, step int64, size sym.Expr) sym.Expr {
	if bounds, ok := sym.Static([]sym.Expr{start.Expr, end.Expr, size}); ok {
		return sym.Int(ops.Clamp(bounds[0], bounds[1], step, bounds[2]).Len)
	}
	if !size.Known() {
		return size
	}
	var span sym.Expr
	if step > 0 {
		span = sym.Sub(position(end, size, zero, size), position(start, size, zero, sym.Expr{}))
	} else {
		last := sym.Sub(size, one)
		span = sym.Sub(position(start, size, zero, last), position(end, size, sym.Int(-1), sym.Expr{}))
	}
	if !sym.LessEqual(size, span) {
		span = sym.Max(span, zero)
	}
	if step == math.MinInt64 {
		step++
	}
	return sym.CeilDiv(span, sym.Int(max(step, -step)))
}

// position counts a bound from the front and clamps it. An unknown high leaves
// out the upper clamp, where a bound past the end gives an empty slice anyway.
func position(bound operand, size, low, high sym.Expr) sym.Expr {
	at := bound.Expr
	switch n, _ := bound.Int(); {
	case n >= endless && high.Known():
		return high
	case n >= endless:
		return size
	case n <= -endless:
		at = low
	case n < 0 || sym.Less(at, zero):
		if at = sym.Max(sym.Add(at, size), low); high == size {
			return at
		}
	case !bound.nonNegative:
		isNegative := sym.Min(sym.Max(sym.Neg(at), zero), one)
		at = sym.Max(sym.Add(at, sym.Mul(isNegative, size)), low)
	}
	if !high.Known() {
		return at
	}
	return sym.Min(at, high)
}
