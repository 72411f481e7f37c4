package eval

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// reduction makes the kernel of a Reduce* operator from what it does to one lane.
func reduction[T number](f func(*call, []T) T) kernel {
	return func(c *call) error {
		r, err := ops.ReduceOf(c.node, c.known, c.rank())
		if err != nil {
			return err
		}
		if axes := c.input(1); axes != nil && axes.Rank() != 1 {
			return declinef("the axes are not a vector")
		}
		if c.in[0].Len() == 0 && (len(r.Axes) == 0 || ops.AnyNegative(c.ints("axes"))) {
			return declinef("runtimes disagree on an empty input with negative axes, or with none")
		}
		return c.emit(reduced(c, c.in[0], r, f))
	}
}

func reduced[T number](c *call, x *tensor, r ops.Reduce, f func(*call, []T) T) (*tensor, error) {
	var kept []int
	var shape []int64
	for i, dim := range x.Shape() {
		if !slices.Contains(r.Axes, i) {
			kept, shape = append(kept, i), append(shape, dim)
		} else if r.KeepDims {
			shape = append(shape, 1)
		}
	}
	x, err := c.transposed(x, slices.Concat(kept, r.Axes)...)
	if err != nil {
		return nil, err
	}
	out, y, err := allocate[T](c, shape)
	mapLanes(y, values[T](x), lanesOf(x.Shape(), len(kept), x.Rank()), func(out, in []T) { out[0] = f(c, in) })
	return out, err
}

// sumOf adds up f of each element in float64. That is exact for the integers that fromFloat lets pass.
func sumOf[T number](c *call, in []T, f curve) float64 {
	total, magnitude := 0.0, 0.0
	for _, x := range in {
		term := f(float64(x))
		total += term
		magnitude += math.Abs(term)
	}
	if magnitude >= 1<<53 && c.elem.IsInteger() {
		c.undefined = "a sum of integers beyond 2^53"
	}
	return total
}

func itself(x float64) float64 { return x }
func square(x float64) float64 { return x * x }

func reduceSum[T number](c *call, in []T) T       { return fromFloat[T](c, sumOf(c, in, itself)) }
func reduceSumSquare[T number](c *call, in []T) T { return fromFloat[T](c, sumOf(c, in, square)) }
func reduceL1[T number](c *call, in []T) T        { return fromFloat[T](c, sumOf(c, in, math.Abs)) }

func reduceL2[T number](c *call, in []T) T {
	return fromFloat[T](c, math.Sqrt(sumOf(c, in, square)))
}

func reduceLogSum[T number](c *call, in []T) T {
	return fromFloat[T](c, math.Log(sumOf(c, in, itself)))
}

func reduceMean[T number](c *call, in []T) T {
	if len(in) == 0 {
		c.undefined = "the mean of nothing"
	}
	return fromFloat[T](c, sumOf(c, in, itself)/float64(len(in)))
}

func reduceProd[T number](c *call, in []T) T {
	total := 1.0
	for _, x := range in {
		total *= float64(x)
	}
	return fromFloat[T](c, total)
}

func reduceLogSumExp[T float](c *call, in []T) T {
	top := float64(reduceMax(c, in))
	if math.IsInf(top, 0) {
		return T(top)
	}
	return T(top + math.Log(sumOfExps(in, top)))
}

func reduceMax[T number](c *call, in []T) T {
	low, _ := finiteRange[T](c.elem)
	return extreme(c, in, slices.Max, low)
}

func reduceMin[T number](c *call, in []T) T {
	_, high := finiteRange[T](c.elem)
	return extreme(c, in, slices.Min, high)
}

// extreme returns pick of a lane. An empty one gives bound, or for floats the infinity beyond it.
func extreme[T number](c *call, in []T, pick func([]T) T, bound T) T {
	if len(in) == 0 && c.elem.IsFloat() {
		return T(math.Inf(int(sign(bound))))
	}
	if len(in) == 0 {
		return bound
	}
	best := pick(in)
	if isNaN(best) {
		c.undefined = "the order of values that include NaN"
	}
	return best
}

// argExtreme makes the kernel of ArgMax or ArgMin.
func argExtreme[T number](pick func(*call, []T) T) kernel {
	return func(c *call) error {
		axis, err := c.axis()
		if err != nil {
			return err
		}
		if c.in[0].Len() == 0 {
			return declinef("runtimes disagree on an empty input")
		}
		shape, last := lists.With(c.shape(), axis, 1), c.flag("select_last_index")
		if !c.flag("keepdims") {
			shape = slices.Delete(shape, axis, axis+1)
		}
		y, err := resultAs[int64](c, tensorvalue.Int64, shape)
		mapLanes(y, values[T](c.in[0]), lanesAlong(c.shape(), axis), func(out []int64, in []T) {
			best := pick(c, in)
			for i, x := range in {
				if x == best {
					if out[0] = int64(i); !last {
						break
					}
				}
			}
		})
		return err
	}
}

// cumulative makes the kernel of CumSum or CumProd.
func cumulative[T number](f func(a, b T) T, neutral T) kernel {
	return func(c *call) error {
		axis, err := c.axisInput(1, 0)
		if err != nil {
			return err
		}
		exclusive, reverse := c.flag("exclusive"), c.flag("reverse")
		y, err := result[T](c, c.shape())
		mapLanes(y, values[T](c.in[0]), lanesAlong(c.shape(), axis), func(out, in []T) {
			total := neutral
			for i := range in {
				if reverse {
					i = len(in) - 1 - i
				}
				out[i] = total
				if total = f(total, in[i]); !exclusive {
					out[i] = total
				}
			}
		})
		return err
	}
}
