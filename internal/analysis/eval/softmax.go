package eval

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// softmaxWith makes the kernel of Softmax, LogSoftmax or Hardmax. F gets a lane and its largest element.
func softmaxWith[T float](f func(out, in []T, top T)) kernel {
	return func(c *call) error {
		first, end, err := ops.SoftmaxAxes(c.node, c.rank())
		if err != nil {
			return err
		}
		y, err := result[T](c, c.shape())
		mapLanes(y, values[T](c.in[0]), lanesOf(c.shape(), first, end), func(out, in []T) {
			top := slices.Max(in)
			if isNaN(top) && c.node.Op() == "Hardmax" {
				c.undefined = "the largest of values that include NaN"
			}
			f(out, in, top)
		})
		return err
	}
}

func sumOfExps[T number](in []T, shift float64) (total float64) {
	for _, x := range in {
		total += math.Exp(float64(x) - shift)
	}
	return total
}

func softmax[T float](out, in []T, top T) {
	total := sumOfExps(in, float64(top))
	for i, x := range in {
		out[i] = T(math.Exp(float64(x-top)) / total)
	}
}

func logSoftmax[T float](out, in []T, top T) {
	shift := T(math.Log(sumOfExps(in, float64(top))))
	for i, x := range in {
		out[i] = x - top - shift
	}
}

func hardmax[T float](out, in []T, top T) {
	clear(out)
	out[max(slices.Index(in, top), 0)] = 1
}
