package check

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
)

func (c *checker) checkQuantization(n *graph.Node) {
	quantizer := n.Input(0).Producer()
	paired := ops.IsDequantize(n) && ops.IsQuantize(quantizer)
	if paired {
		c.checkPair(quantizer, n)
	}
	// A weight whose scale is zero is merely all zeros.
	if ops.IsQuantizer(n) && !paired {
		scales, _ := c.numbers(quant.Of(n).Scale)
		for _, scale := range scales {
			if math.IsNaN(scale) || math.IsInf(scale, 0) || scale == 0 && ops.IsQuantize(n) {
				c.report(&badScale, atNode(n), "the scale %q holds %v", quant.Of(n).Scale.Name(), scale)
				break
			}
		}
	}
}

func (c *checker) checkPair(q, dq *graph.Node) {
	there, back := quant.Of(q), quant.Of(dq)
	if role := c.differing(there, back); role != "" {
		c.report(&qdqMismatch, atNode(dq), "its %s differs from that of %s", role, describeNode(q))
		return
	}
	scale, rank := c.facts.Of(back.Scale), c.facts.Of(dq.Input(0)).Rank()
	if dims, static := scale.Static(); !static || len(dims) == 0 || slices.Max(dims) == 1 || rank < 0 {
		return
	}
	first, firstOK := quant.Axis(q, rank)
	second, secondOK := quant.Axis(dq, rank)
	if firstOK && secondOK && first != second {
		c.report(&qdqMismatch, atNode(dq), "its axis is %d, but that of %s is %d", second, describeNode(q), first)
	}
}

// differing names the first parameter that is known to differ, or is "".
func (c *checker) differing(a, b quant.Params) string {
	differ := func(a, b *graph.Value, same func(x, y []float64) bool) bool {
		if a == b {
			return false
		}
		x, knownX := c.numbers(a)
		y, knownY := c.numbers(b)
		return (knownX || a == nil) && (knownY || b == nil) && !same(x, y)
	}
	switch {
	case differ(a.Scale, b.Scale, slices.Equal):
		return "scale"
	case differ(a.Zero, b.Zero, quant.SameZeros):
		return "zero point"
	}
	return ""
}
