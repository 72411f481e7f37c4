package shape

import (
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/sym"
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

func split(c *Call) {
	x := c.in(0)
	if !x.Ranked {
		return
	}
	axis, ok := c.axis(x.Rank())
	if !ok {
		return
	}
	offset := 0
	for i, part := range splitSizes(c, x.Dims[axis]) {
		c.set(i, replaced(x.Dims, axis, part)...)
		if c.tracks(i) {
			c.moveElements(i, func(along, index int) (int, int) {
				if along == axis {
					index += offset
				}
				return along, index
			})
		}
		n, _ := part.Int()
		offset += int(n)
	}
}

func splitSizes(c *Call, total sym.Expr) []sym.Expr {
	parts := make([]sym.Expr, len(c.Out))
	size, static := total.Int()
	if !static {
		if size = -1; c.Runtime {
			return parts
		}
	}
	if sizes, err := ops.SplitOf(c.Node, c, size); !c.failed(err) {
		return sym.Ints(sizes)
	}
	switch {
	case c.Faults != nil:
	case c.has(1):
		if given, ok := c.vector(1); ok && len(given) == len(parts) {
			return given
		}
	case ops.Has(c.Node, "num_outputs"):
		chunk := sym.CeilDiv(total, sym.Int(int64(len(parts))))
		parts = slices.Repeat([]sym.Expr{chunk}, len(parts))
		parts[len(parts)-1] = sym.Sub(total, sym.Sum(parts[1:]...))
	default:
		parts = slices.Repeat([]sym.Expr{sym.FloorDiv(total, sym.Int(int64(len(parts))))}, len(parts))
	}
	return parts
}

func concat(c *Call) {
	c.concatenate(0, c.In)
	if c.tracks(0) {
		concatElements(c)
	}
}

// concatenate gives output out the shape of parts joined along the "axis" attribute.
func (c *Call) concatenate(out int, parts []*Fact) {
	first := slices.IndexFunc(parts, func(f *Fact) bool { return f.Ranked })
	if first < 0 || (c.Runtime && slices.ContainsFunc(parts, func(f *Fact) bool { return !f.Ranked })) {
		return
	}
	dims := slices.Clone(parts[first].Dims)
	axis, ok := c.concatAxis(len(dims))
	if !ok {
		return
	}
	dims[axis] = zero
	for _, part := range parts {
		if part.Ranked && part.Rank() != len(dims) {
			c.fail("shapes %s and %s differ in rank", formatDims(parts[first].Dims), formatDims(part.Dims))
			return
		}
		for i := range dims {
			if i == axis {
				dims[i] = sym.Add(dims[i], part.Dim(i))
			} else {
				dims[i] = c.agree("sizes off the axis of concatenation", dims[i], part.Dim(i))
			}
		}
	}
	if len(parts) > 1 {
		dims[axis] = c.computed(dims[axis])
	}
	c.set(out, dims...)
}

func (c *Call) concatAxis(rank int) (int, bool) {
	if c.Node.Op() == "Concat" && c.Node.Opset() < 4 && !ops.Has(c.Node, "axis") {
		return 1, rank > 1
	}
	return c.axis(rank)
}

func concatElements(c *Call) {
	out := numbers{denominator: 1}
	parts := make([]numbers, len(c.In))
	for i, f := range c.In {
		var ok bool
		if parts[i], ok = f.numbers(); !ok {
			return
		}
		out.denominator = commonDenominator(out.denominator, parts[i].denominator)
		if out.signed = out.signed || parts[i].signed; out.denominator > maxDenominator {
			return
		}
	}
	axis, _ := c.concatAxis(c.Out[0].Rank())
	rows, _ := sym.Product(c.Out[0].Dims[:axis]...).Int()
	count, _ := c.Out[0].smallCount(MaxElements)
	out.values = make([]sym.Expr, 0, count)
	for row := range int(rows) {
		for _, part := range parts {
			width := len(part.values) / int(rows)
			out.values = append(out.values, part.over(out.denominator)[row*width:(row+1)*width]...)
		}
	}
	c.setNumbers(0, out)
}

func pad(c *Call) {
	x := c.in(0)
	if !x.Ranked {
		return
	}
	p, err := ops.PadOf(c.Node, c, x.Rank())
	if c.failed(err) {
		if c.setRank(0, x.Rank()); !c.Runtime && c.Faults == nil {
			padBySymbols(c)
		}
		return
	}
	dims := make([]sym.Expr, x.Rank())
	for i, d := range x.Dims {
		dims[i] = sym.Sum(d, sym.Int(p.Begin[i]), sym.Int(p.End[i]))
	}
	c.set(0, dims...)
}

func padBySymbols(c *Call) {
	dims := slices.Clone(c.in(0).Dims)
	written, known := ops.Axes(c.Node, c)
	axes, ok := c.axesOrAll(written, len(dims))
	if !known || !ok {
		return
	}
	pads, ok := c.vector(1)
	if !ok || len(pads) != 2*len(axes) {
		pads = make([]sym.Expr, 2*len(axes))
	}
	for i, axis := range axes {
		dims[axis] = sym.Sum(dims[axis], pads[i], pads[len(axes)+i])
	}
	c.set(0, dims...)
}

func centerCropPad(c *Call) {
	dims := slices.Clone(c.in(0).Dims)
	if !c.in(0).Ranked {
		return
	}
	if axes, ok := c.axesOrAll(ops.Ints(c.Node, "axes"), len(dims)); ok {
		for i, d := range c.vectorOf(1, len(axes)) {
			dims[axes[i]] = d
		}
		c.set(0, dims...)
	}
}
