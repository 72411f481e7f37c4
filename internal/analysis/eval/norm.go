package eval

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// moments describe one lane of a tensor that is being normalised.
type moments struct{ mean, inverseDeviation float64 }

// standardized cuts input 0 into equal lanes, and gives each a deviation of 1 around its mean, or if not centred around 0.
func standardized[T float](c *call, count int64, centred bool) (*tensor, []moments, error) {
	if c.in[0].Len() == 0 {
		return nil, nil, declinef("an empty tensor has no mean")
	}
	out, y, err := allocate[T](c, c.shape())
	size, epsilon := int64(c.in[0].Len())/count, c.float("epsilon")
	var all []moments
	mapLanes(y, values[T](c.in[0]), lanes{count, size, 1}, func(out, in []T) {
		var m moments
		if centred {
			m.mean = sumOf(c, in, itself) / float64(size)
		}
		variance := sumOf(c, in, func(x float64) float64 { return square(x - m.mean) }) / float64(size)
		if variance+epsilon == 0 {
			c.undefined = "a variance of zero"
		}
		m.inverseDeviation = 1 / math.Sqrt(variance+epsilon)
		for i, x := range in {
			out[i] = T((float64(x) - m.mean) * m.inverseDeviation)
		}
		all = append(all, m)
	})
	return out, all, err
}

// affine returns x times scale, plus an optional bias.
func affine[T float](c *call, x, scale, bias *tensor) (*tensor, error) {
	x, err := adjusted(c, x, scale, times[T])
	if err != nil {
		return nil, err
	}
	return adjusted(c, x, bias, plus[T])
}

// layerNorm serves LayerNormalization, and RMSNormalization, which does not centre.
func layerNorm[T float](c *call) error {
	axis, err := c.axis()
	if err != nil {
		return err
	}
	centred := c.node.Op() == "LayerNormalization"
	x, all, err := standardized[T](c, ops.Product(c.shape()[:axis]), centred)
	if err != nil {
		return err
	}
	c.elem = c.in[1].Type()
	if err := c.emit(affine[T](c, x, c.in[1], c.input(2))); err != nil || !centred {
		return err
	}
	shape, stash := append(c.shape()[:axis], ones(c.rank()-axis)...), c.typeAttr("stash_type", tensorvalue.Float32)
	means, err := resultAs[T](c, stash, shape)
	if err != nil {
		return err
	}
	inverses, err := resultAs[T](c, stash, shape)
	for i := range inverses {
		means[i], inverses[i] = T(all[i].mean), T(all[i].inverseDeviation)
	}
	return err
}

// groupNorm serves GroupNormalization, and InstanceNormalization, where each channel is a group.
func groupNorm[T float](c *call) error {
	if err := c.needRank(0, 2); err != nil {
		return err
	}
	shape := c.shape()
	groups := shape[1]
	if c.node.Op() == "GroupNormalization" {
		if ops.Version(c.node) < 21 {
			return declinef("before opset 21 runtimes disagree on the shape of the scale")
		}
		groups = c.int("num_groups")
	}
	if groups < 1 || shape[1]%groups != 0 {
		return fmt.Errorf("%d channels do not divide into %d groups", shape[1], groups)
	}
	x, _, err := standardized[T](c, shape[0]*groups, true)
	if err = errors.Join(err, c.needShape(1, shape[1]), c.needShape(2, shape[1])); err != nil {
		return err
	}
	return c.emit(affine[T](c, x, alongAxis(c.in[1], 1, len(shape)), alongAxis(c.in[2], 1, len(shape))))
}

func batchNorm[T float](c *call) error {
	if ops.IsTraining(c.node, c.known) {
		return declinef("training mode")
	}
	perChannel := func(v *tensor) *tensor { return alongAxis(v, 1, c.rank()) }
	epsilon := c.float("epsilon")
	scale, err := combined(c, c.in[1], c.in[4], func(scale T, variance float64) T {
		return scale / T(math.Sqrt(variance+epsilon))
	})
	if err != nil {
		return err
	}
	x, err := adjusted(c, c.in[0], perChannel(c.in[3]), minus[T])
	if err != nil {
		return err
	}
	return c.emit(affine[T](c, x, perChannel(scale), perChannel(c.in[2])))
}

func meanVarianceNorm[T float](c *call) error {
	axes, err := ops.Normalize(c.ints("axes"), c.rank())
	if err != nil || len(axes) == 0 || ops.Version(c.node) < 9 {
		return declinef("it needs axes that are in range")
	}
	along := ops.Reduce{Axes: slices.Sorted(slices.Values(axes)), KeepDims: true}
	means, err := reduced(c, c.in[0], along, reduceMean[T])
	if err != nil {
		return err
	}
	x, err := combined(c, c.in[0], means, minus[T])
	if err != nil {
		return err
	}
	deviations, err := reduced(c, x, along, func(c *call, in []T) T {
		variance := sumOf(c, in, square) / float64(len(in))
		if variance == 0 {
			c.undefined = "a variance of zero"
		}
		return T(math.Sqrt(variance))
	})
	if err != nil {
		return err
	}
	return c.emit(combined(c, x, deviations, over[T]))
}

func lpNormalization[T float](c *call) error {
	axis, err := c.axis()
	if err != nil {
		return err
	}
	y, err := result[T](c, c.shape())
	mapLanes(y, values[T](c.in[0]), lanesAlong(c.shape(), axis), func(out, in []T) {
		clear(out)
		if norm := lpNorm(c, in); norm != 0 {
			for i, x := range in {
				out[i] = x / norm
			}
		}
	})
	return err
}

func localResponseNorm[T float](c *call) error {
	size := c.int("size")
	if size < 1 || c.rank() < 2 {
		return errors.New("it needs a positive size and a dim of channels")
	}
	y, err := result[T](c, c.shape())
	if err = errors.Join(err, c.spend(slices.Concat(c.shape(), []int64{size})...)); err != nil {
		return err
	}
	alpha, beta, bias := c.float("alpha")/float64(size), c.float("beta"), c.float("bias")
	mapLanes(y, values[T](c.in[0]), lanesAlong(c.shape(), 1), func(out, in []T) {
		for i := range length(in) {
			near := in[max(i-(size-1)/2, 0):min(i+size/2+1, length(in))]
			out[i] = T(float64(in[i]) / math.Pow(bias+alpha*sumOf(c, near, square), beta))
		}
	})
	return nil
}
