package ops

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// A Resize is what a Resize or Upsample node does, in the terms of the newest Resize.
type Resize struct {
	Mode        string // nearest, linear or cubic
	Coordinates string // coordinate_transformation_mode
	// Nearest is nearest_mode. Before opset 11 it is "simple": round up when shrinking, else down.
	Nearest string
	Policy  string // keep_aspect_ratio_policy

	CubicA, Extrapolation     float32
	ExcludeOutside, Antialias bool

	Axes []int // the dims that are resized; all of them by default
	// Exactly one of Scales and Sizes is set, with an entry for each of Axes.
	Scales []float32
	Sizes  []int64
	// ROI holds the starts and then the ends for Axes. It is set only for tf_crop_and_resize.
	ROI []float64
}

// ResizeOf decodes a Resize or Upsample node whose input has the given rank.
// With ErrNotConstant, everything but Scales, Sizes and ROI is still set.
func ResizeOf(n *graph.Node, c Constants, rank int) (Resize, error) {
	r := resizeModes(n)
	var err error
	if r.Axes, err = axesOrAll(Ints(n, "axes"), rank); err != nil {
		return r, err
	}
	if err := r.readTarget(n, c); err != nil {
		return r, err
	}
	if r.Coordinates != "tf_crop_and_resize" {
		return r, nil
	}
	if r.ROI, err = floatsOperand(n, c, "roi"); err == nil && len(r.ROI) != 2*len(r.Axes) {
		err = fmt.Errorf("roi has %d values, but %d axes need %d", len(r.ROI), len(r.Axes), 2*len(r.Axes))
	}
	return r, err
}

func resizeModes(n *graph.Node) Resize {
	r := Resize{
		Mode:           String(n, "mode"),
		Coordinates:    String(n, "coordinate_transformation_mode"),
		Nearest:        String(n, "nearest_mode"),
		Policy:         String(n, "keep_aspect_ratio_policy"),
		CubicA:         Float(n, "cubic_coeff_a"),
		Extrapolation:  Float(n, "extrapolation_value"),
		ExcludeOutside: Int(n, "exclude_outside") != 0,
		Antialias:      Int(n, "antialias") != 0,
	}
	if Version(n) < 11 {
		r.Coordinates, r.Nearest = "asymmetric", "simple"
	}
	if r.Mode == "bilinear" { // Upsample at opset 1
		r.Mode = "linear"
	}
	if r.Policy == "" {
		r.Policy = "stretch"
	}
	return r
}

// readTarget sets Scales or Sizes. Whichever has values decides, as the other must then be empty.
func (r *Resize) readTarget(n *graph.Node, c Constants) error {
	sizes, knownSizes := IntsOperand(n, c, "sizes")
	scales, err := floatsOperand(n, c, "scales")
	if Has(n, "height_scale") { // Upsample at opset 1
		scales = []float64{1, 1, float64(Float(n, "height_scale")), float64(Float(n, "width_scale"))}
	}
	switch count := len(sizes) + len(scales); {
	case len(sizes) > 0 && len(scales) > 0:
		return errors.New("both scales and sizes are given; one must be empty")
	case count == 0 && err != nil:
		return err
	case count == 0 && !knownSizes:
		return ErrNotConstant
	case count != len(r.Axes):
		return fmt.Errorf("scales or sizes must have %d values, one for each axis, but have %d", len(r.Axes), count)
	}
	for _, size := range sizes {
		if size < 0 {
			return fmt.Errorf("sizes %v holds a negative value", sizes)
		}
		r.Sizes = append(r.Sizes, size)
	}
	for _, scale := range scales {
		if !(scale > 0) || math.IsInf(scale, 0) {
			return fmt.Errorf("scales %v holds a value that is not a positive number", scales)
		}
		r.Scales = append(r.Scales, float32(scale))
	}
	return nil
}

// Output returns the output's shape and the scale of each dim, for an input of
// the rank that ResizeOf was given. It computes in float32, as ONNX Runtime does.
func (r *Resize) Output(input []int64) (shape []int64, scales []float32) {
	shape = append(shape, input...)
	scales = slices.Repeat([]float32{1}, len(input))
	for i, axis := range r.Axes {
		if r.Sizes == nil {
			shape[axis], scales[axis] = int64(r.Scales[i]*float32(input[axis])), r.Scales[i]
		} else if shape[axis] = r.Sizes[i]; input[axis] != 0 {
			scales[axis] = float32(shape[axis]) / float32(input[axis])
		}
	}
	if r.Sizes == nil || r.Policy == "stretch" {
		return shape, scales
	}
	common := scales[r.Axes[0]]
	for _, axis := range r.Axes {
		if r.Policy == "not_larger" {
			common = min(common, scales[axis])
		} else {
			common = max(common, scales[axis])
		}
	}
	for _, axis := range r.Axes {
		shape[axis], scales[axis] = int64(math.Round(float64(common*float32(input[axis])))), common
	}
	return shape, scales
}
