package builders

import (
	"cmp"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// A resizing is what a Resize does to each axis of its input.
type resizing struct {
	ops.Resize
	input  unit.Operand
	scales []float64 // 1 for an axis that is kept; NaN where a size is given for an axis that is not fixed
}

// resizingOf reads a Resize whose input has at least three axes.
func resizingOf(g *unit.Graph, u *unit.Unit) (resizing, *reason.Reason) {
	r := resizing{input: u.Input(0)}
	if r.input.Value == nil || r.input.Rank() < 3 {
		return r, reason.New(reason.Rank, r.input.Value, "input 0 must have at least 3 axes")
	}
	var err error
	if r.Resize, err = ops.ResizeOf(u.Node, g.Facts, r.input.Rank()); err != nil {
		return r, reason.New(reason.ConstantInput, nil, "its scales or sizes must be constant")
	}
	r.scales = slices.Repeat([]float64{1}, r.input.Rank())
	for i, axis := range r.Axes {
		switch size := dim(r.input, axis); {
		case r.Sizes == nil:
			r.scales[axis] = float64(r.Scales[i])
		case size > 0:
			r.scales[axis] = float64(r.Sizes[i]) / float64(size)
		default:
			r.scales[axis] = math.NaN()
		}
	}
	return r, nil
}

// keeps refuses a resizing that changes one of these axes, or cannot be shown not to.
func (r resizing) keeps(axes ...int) *reason.Reason {
	for _, axis := range axes {
		if math.IsNaN(r.scales[axis]) {
			return reason.New(reason.DynamicShape, r.input.Value, "input 0 has no fixed size along axis %d", axis)
		}
		if r.scales[axis] != 1 {
			return reason.New(reason.InputValue, nil, "it resizes axis %d, which the provider cannot", axis)
		}
	}
	return nil
}

// plane returns the scales of the last two axes.
func (r resizing) plane() []float64 { return r.scales[len(r.scales)-2:] }

// shrinksEvenly demands, where scales shrink the plane, that they divide both its axes by whole factors.
func (r resizing) shrinksEvenly() *reason.Reason {
	if r.Sizes != nil || slices.Min(r.plane()) >= 1 {
		return nil
	}
	for i, scale := range r.plane() {
		factor := math.Round(1 / scale)
		if scale <= 0 || scale >= 1 || math.Abs(1/scale-factor) >= 1e-4 || math.Mod(float64(dim(r.input, i-2)), factor) != 0 {
			return reason.New(reason.InputValue, nil, "it shrinks, but does not divide both height and width by whole factors").
				WithRemedy("give sizes in place of scales")
		}
	}
	return nil
}

// halfPixel reports whether pytorch_half_pixel is the same as half_pixel here.
func halfPixel(u *unit.Unit) bool { return dim(u.Output(0), -1) > 1 && dim(u.Output(0), -2) > 1 }

func resizesTwoAxes(g *unit.Graph, u *unit.Unit) *reason.Reason {
	r, why := resizingOf(g, u)
	if why == nil && len(slices.DeleteFunc(r.scales, func(scale float64) bool { return scale == 1 })) > 2 {
		return reason.New(reason.InputValue, nil, "it resizes more than two axes")
	}
	return why
}

func webNNResize(g *unit.Graph, u *unit.Unit) *reason.Reason {
	r, why := resizingOf(g, u)
	switch named := len(ops.Ints(u.Node, "axes")); {
	case why != nil || named == 2:
		return why
	case named > 0:
		return reason.New(reason.Attribute, nil, "axes names %d axes; it must name 2", named)
	}
	return r.keeps(0, 1)
}

func nnapiResize(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if u.ChannelsLast() {
		return nil // it has passed before the layout changed
	}
	r, why := resizingOf(g, u)
	if why != nil {
		return why
	}
	if r.scales[1] == 1 {
		if why := r.keeps(0); why != nil {
			return why
		}
		return r.shrinksEvenly()
	}
	// The provider takes it for channels-last already.
	return r.keeps(0, len(r.scales)-1)
}

func xnnpackResize(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if u.ChannelsLast() {
		return nil // it has passed before the layout changed
	}
	r, why := resizingOf(g, u)
	if why != nil {
		return why
	}
	if r.Coordinates == "pytorch_half_pixel" && !halfPixel(u) {
		return reason.New(reason.Attribute, nil, "pytorch_half_pixel needs a result of fixed height and width above 1")
	}
	return cmp.Or(fixedAxes(u, 1), r.keeps(1), r.shrinksEvenly())
}

func coreMLResize(g *unit.Graph, u *unit.Unit) *reason.Reason {
	r, why := resizingOf(g, u)
	if why != nil {
		return why
	}
	for axis := range len(r.scales) - 2 {
		if why := r.keeps(axis); why != nil {
			return why
		}
	}
	if why := r.coreMLCoordinates(g, u); why != nil || r.Sizes != nil && isProgram(g) {
		return why
	}
	switch why := fixedAxes(u, -2, -1); {
	case why != nil:
		return why
	case isProgram(g) && slices.Max(r.plane()) <= 1:
		return r.shrinksEvenly()
	case slices.ContainsFunc(r.plane(), func(scale float64) bool { return scale < 1 || scale != math.Round(scale) }):
		return reason.New(reason.InputValue, nil, "it does not enlarge both height and width by whole factors").
			WithRemedy("give sizes in place of scales, and " + useProgram)
	}
	return nil
}

func (r resizing) coreMLCoordinates(g *unit.Graph, u *unit.Unit) *reason.Reason {
	taken := r.Coordinates == "asymmetric"
	if isProgram(g) && r.Mode == "linear" {
		taken = taken && r.Sizes != nil || r.Coordinates == "half_pixel" || r.Coordinates == "align_corners" ||
			r.Coordinates == "pytorch_half_pixel" && halfPixel(u)
	}
	if taken {
		return nil
	}
	why := reason.New(reason.Attribute, nil, "coordinate_transformation_mode is %s, which is not taken with mode %s", r.Coordinates, r.Mode)
	if !isProgram(g) && r.Mode == "linear" {
		why.Remedy = useProgram
	}
	return why
}
