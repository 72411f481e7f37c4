package check

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
)

func (c *checker) checkQuantization(n *graph.Node) {
	quantizer := n.Input(0).Producer()
	paired := ops.IsDequantize(n) && ops.IsQuantize(quantizer)
	if paired {
		c.checkPair(quantizer, n)
	}
	// A weight whose scale is zero is merely all zeros.
	if ops.IsQuantize(n) || ops.IsDequantize(n) && !paired {
		scales, _ := c.numbers(n.Input(1))
		for _, scale := range scales {
			if math.IsNaN(scale) || math.IsInf(scale, 0) || scale == 0 && ops.IsQuantize(n) {
				c.report(&badScale, atNode(n), "the scale %q holds %v", n.Input(1).Name(), scale)
				break
			}
		}
	}
}

func (c *checker) checkPair(q, dq *graph.Node) {
	for i, role := range []string{"scale", "zero point"} {
		a, b := q.Input(i+1), dq.Input(i+1)
		if a != b && c.differ(a, b) {
			c.report(&qdqMismatch, atNode(dq), "its %s differs from that of %s", role, describeNode(q))
			return
		}
	}
	scale, rank := c.facts.Of(dq.Input(1)), c.facts.Of(dq.Input(0)).Rank()
	if dims, static := scale.Static(); !static || len(dims) == 0 || slices.Max(dims) == 1 || rank < 0 {
		return
	}
	first, errFirst := ops.AxisOf(q, rank)
	second, errSecond := ops.AxisOf(dq, rank)
	if errFirst == nil && errSecond == nil && first != second {
		c.report(&qdqMismatch, atNode(dq), "its axis is %d, but that of %s is %d", second, describeNode(q), first)
	}
}

// differ reports whether two parameters are known to differ. An omitted one is zero.
func (c *checker) differ(a, b *graph.Value) bool {
	x, knownX := c.numbers(a)
	y, knownY := c.numbers(b)
	switch {
	case a == nil:
		x, knownX = make([]float64, len(y)), true
	case b == nil:
		y, knownY = make([]float64, len(x)), true
	}
	return knownX && knownY && !slices.Equal(x, y)
}
