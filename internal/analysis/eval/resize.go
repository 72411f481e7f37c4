package eval

import (
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A resizedDim is one dim of a Resize. Like ONNX Runtime it computes
// coordinates in float32, which decides the ties of nearest.
type resizedDim struct {
	*ops.Resize
	axis       int
	from, to   int64
	scale      float32
	start, end float32 // of the region of interest
}

// resize works on one dim after another.
func resize(c *call) error {
	r, err := ops.ResizeOf(c.node, c.known, c.rank())
	if err != nil {
		return err
	}
	dims, err := resizedDims(c, &r)
	if err != nil {
		return err
	}
	x := c.in[0]
	for _, d := range dims {
		switch {
		case r.Mode == "nearest":
			x, err = d.nearest(c, x)
		case c.elem == tensorvalue.Float64:
			x, err = interpolated[float64](c, d, x)
		default:
			x, err = interpolated[float32](c, d, x)
		}
		if err != nil {
			return err
		}
	}
	if r.ROI == nil {
		return c.emit(x, nil)
	}
	return c.emit(extrapolated(c, dims, x))
}

// resizedDims lists the dims that change, once it is sure that ONNX and ONNX Runtime agree on them.
func resizedDims(c *call, r *ops.Resize) ([]resizedDim, error) {
	if r.Mode != "nearest" && r.Mode != "linear" && (r.Mode != "cubic" || ops.Version(c.node) < 11) {
		return nil, fmt.Errorf("mode %q is unknown", r.Mode)
	}
	if (r.Mode != "nearest" || r.ROI != nil) && (!c.elem.IsFloat() || anyElement(c.in[0], notFinite)) {
		return nil, declinef("runtimes disagree on interpolating anything but finite floats")
	}
	if r.Sizes != nil && ops.AnyNegative(c.ints("axes")) {
		return nil, declinef("runtimes disagree on sizes for negative axes")
	}
	shape, scales := r.Output(c.shape())
	if err := c.reserve(shape...); err != nil {
		return nil, err
	}
	var dims []resizedDim
	for i, axis := range r.Axes {
		d := resizedDim{Resize: r, axis: axis, from: c.shape()[axis], to: shape[axis], scale: scales[axis], end: 1}
		if r.ROI != nil {
			d.start, d.end = float32(r.ROI[i]), float32(r.ROI[len(r.Axes)+i])
		}
		if d.scale == 1 && d.start == 0 && d.end == 1 {
			continue
		}
		if doubt := d.doubt(); doubt != "" {
			return nil, declinef("runtimes disagree on %s", doubt)
		}
		dims = append(dims, d)
	}
	return dims, nil
}

func (d resizedDim) doubt() string {
	fractional := d.Sizes == nil && float32(d.from)*d.scale != float32(d.to)
	switch {
	case d.from == 0 || d.to == 0:
		return "an empty dim"
	case d.from == d.to:
		return "a dim that is scaled or cropped but keeps its size"
	case fractional && (d.Coordinates == "align_corners" || d.ROI != nil):
		return d.Coordinates + " with a scale that gives no whole size"
	case d.to == 1 && d.Coordinates == "pytorch_half_pixel" && (d.Mode == "cubic" || d.Antialias):
		return "pytorch_half_pixel to a size of 1"
	case isNaN(d.source(0)) || isNaN(d.source(d.to-1)):
		return fmt.Sprintf("coordinates %q", d.Coordinates)
	}
	return ""
}

// source returns the place in the input that an index of the output stands for, or NaN for an unknown mode.
func (d resizedDim) source(index int64) float32 {
	x, from, to := float32(index), float32(d.from), float32(d.to)
	switch d.Coordinates {
	case "asymmetric":
		return x / d.scale
	case "half_pixel":
		return (x+0.5)/d.scale - 0.5
	case "half_pixel_symmetric":
		return float32(from/2*(1-to/(d.scale*from))) + (x+0.5)/d.scale - 0.5
	case "pytorch_half_pixel":
		if d.to == 1 {
			return 0
		}
		return (x+0.5)/d.scale - 0.5
	case "tf_half_pixel_for_nn":
		return (x + 0.5) / d.scale
	case "align_corners":
		return x * (from - 1) / max(to-1, 1)
	case "tf_crop_and_resize":
		if d.to == 1 {
			return (d.start + d.end) / 2 * (from - 1)
		}
		return float32(d.start*(from-1)) + x*(d.end-d.start)*(from-1)/(to-1)
	}
	return float32(math.NaN())
}

func (d resizedDim) nearest(c *call, x *tensor) (*tensor, error) {
	var round curve
	switch {
	case d.Nearest == "round_prefer_floor":
		round = func(f float64) float64 { return math.Ceil(f - 0.5) }
	case d.Nearest == "round_prefer_ceil":
		round = math.Round
	case d.Nearest == "ceil" || d.Nearest == "simple" && d.scale < 1:
		round = math.Ceil
	case d.Nearest == "floor" || d.Nearest == "simple":
		round = math.Floor
	default:
		return nil, fmt.Errorf("nearest_mode %q is unknown", d.Nearest)
	}
	sources := make([]int64, d.to)
	for i := range d.to {
		sources[i] = min(int64(round(d.within(i, 0))), d.from-1)
	}
	return c.take(x, d.axis, sources, nil)
}

// within returns the source of an index, moved to at most margin outside the input.
func (d resizedDim) within(index int64, margin float64) float64 {
	if x := float64(d.source(index)); x > -margin {
		return min(x, float64(d.from-1)+margin)
	}
	return -margin
}

// A tap is an index of the input and its weight in one element of the output.
type tap struct {
	index  int64
	weight float64
}

// filter returns the weight at a distance, and the distance from which it is zero.
func (d resizedDim) filter() (weight curve, reach float64) {
	stretch := 1.0
	if d.Antialias && d.scale < 1 {
		stretch = 1 / float64(d.scale)
	}
	if d.Mode == "linear" {
		return func(x float64) float64 { return 1 - x/stretch }, stretch
	}
	return func(x float64) float64 { return cubicWeight(x/stretch, float64(d.CubicA)) }, 2 * stretch
}

// cubicWeight is Keys's interpolation kernel at a distance from 0 to 2.
func cubicWeight(x, a float64) float64 {
	if x <= 1 {
		return ((a+2)*x-(a+3))*x*x + 1
	}
	return a * (((x-5)*x+8)*x - 4)
}

// taps appends the taps of an index of the output. Their weights add up to 1.
func (d resizedDim) taps(list []tap, index int64) []tap {
	weight, reach := d.filter()
	centre, total := d.within(index, 1), 0.0
	for i := int64(math.Floor(centre-reach)) + 1; float64(i) < centre+reach; i++ {
		if nearest := min(max(i, 0), d.from-1); nearest == i || !d.ExcludeOutside {
			list = append(list, tap{nearest, weight(math.Abs(float64(i) - centre))})
			total += list[len(list)-1].weight
		}
	}
	for i := range list {
		list[i].weight /= total
	}
	return list
}

func interpolated[T float](c *call, d resizedDim, x *tensor) (*tensor, error) {
	out, y, err := allocate[T](c, lists.With(x.Shape(), d.axis, d.to))
	if err != nil {
		return nil, err
	}
	in, l := values[T](x), lanesAlong(x.Shape(), d.axis)
	var taps []tap
	for i := range d.to {
		taps = d.taps(taps[:0], i)
		for o := range l.outer {
			for _, t := range taps {
				addScaled(y[(o*d.to+i)*l.inner:][:l.inner], in[(o*d.from+t.index)*l.inner:], T(t.weight))
			}
		}
	}
	return out, nil
}

// extrapolated fills the places of x whose source lies outside the input.
func extrapolated(c *call, dims []resizedDim, x *tensor) (*tensor, error) {
	fill, err := tensorvalue.Scalar(float32(c.float("extrapolation_value"))).Convert(x.Type())
	for _, d := range dims {
		if err != nil {
			break
		}
		sources := slices.Repeat([]int64{-1}, int(d.to))
		for i := range d.to {
			if at := d.source(i); at >= 0 && at <= float32(d.from-1) {
				sources[i] = i
			}
		}
		x, err = c.take(x, d.axis, sources, fill)
	}
	return x, err
}
