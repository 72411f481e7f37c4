package eval

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/internal/model/limits"
)

// reserve accounts for making a tensor of this shape.
func (c *call) reserve(shape ...int64) error {
	if err := c.checkSize(shape); err != nil {
		return err
	}
	return c.spend(shape...)
}

// checkSize checks a shape against the limit on elements. A zero dim counts as
// one, so that loops over the other dims are bounded too.
func (c *call) checkSize(shape []int64) error {
	if len(shape) > limits.Rank {
		return declinef("rank %d is beyond the limit of %d", len(shape), limits.Rank)
	}
	if _, ok := productWithin(c.budget.Elements, shape); ok {
		return nil
	}
	if slices.Min(shape) < 0 {
		return fmt.Errorf("shape %v has a negative dimension", shape)
	}
	return declinef("shape %v is beyond the limit of %d elements", shape, c.budget.Elements)
}

// spend accounts for a nest of loops with these counts.
func (c *call) spend(counts ...int64) error {
	steps, ok := productWithin(c.budget.Steps, counts)
	if !ok {
		return declinef("it would take too long")
	}
	c.budget.Steps -= steps
	return nil
}

func productWithin(limit int64, factors []int64) (int64, bool) {
	total := int64(1)
	for _, f := range factors {
		if f < 0 || max(f, 1) > limit/total {
			return 0, false
		}
		total *= max(f, 1)
	}
	return total, true
}
