package eval

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A box holds the least and the greatest coordinate along each of two axes.
type box [2]struct{ low, high float32 }

func boxOf(numbers []float32, centred bool) (b box) {
	for i := range b {
		p, q := numbers[i], numbers[i+2]
		if centred {
			p, q = p-q/2, p+q/2
		}
		b[i].low, b[i].high = min(p, q), max(p, q)
	}
	return b
}

func (b box) area() float32 { return float32(max(b[0].high-b[0].low, 0) * max(b[1].high-b[1].low, 0)) }

// overlap returns the intersection over the union, or NaN if both are empty.
func (b box) overlap(other box) float32 {
	common := b
	for i := range b {
		common[i].low, common[i].high = max(b[i].low, other[i].low), min(b[i].high, other[i].high)
	}
	return common.area() / (b.area() + other.area() - common.area())
}

func nonMaxSuppression(c *call) error {
	most, mostErr := scalar[int64](c, 2, 0)
	overlap, overlapErr := scalar[float32](c, 3, 0)
	least, err := scalar(c, 4, float32(math.Inf(-1)))
	shape := c.in[1].Shape()
	if len(shape) != 3 {
		return fmt.Errorf("scores have shape %v, but must have rank 3", shape)
	}
	classes, count := shape[1], shape[2]
	err = errors.Join(err, mostErr, overlapErr, c.needShape(0, shape[0], count, 4), c.spend(shape[0], classes, count, min(max(most, 0), count)))
	if err != nil {
		return err
	}
	corners, centred := values[float32](c.in[0]), c.flag("center_point_box")
	var selected []int64
	for list := range shape[0] * classes {
		scores := values[float32](c.in[1])[list*count:][:count]
		var kept []box
		for _, i := range ordering(count, func(a, b int64) int { return cmp.Compare(scores[b], scores[a]) }) {
			numbers := corners[(list/classes*count+i)*4:]
			if centred && min(numbers[2], numbers[3]) < 0 {
				return declinef("runtimes disagree on a box of negative size")
			}
			b := boxOf(numbers, centred)
			if length(kept) < most && scores[i] > least && !slices.ContainsFunc(kept, func(k box) bool { return k.overlap(b) > overlap }) {
				kept, selected = append(kept, b), append(selected, list/classes, list%classes, i)
			}
		}
	}
	return c.emitExact(tensorvalue.New([]int64{length(selected) / 3, 3}, selected))
}
