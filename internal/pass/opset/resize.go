package opset

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const coordinates = "coordinate_transformation_mode"

// scaleRange returns the least and greatest of constant scales.
func (s *site) scaleRange(scales *graph.Value) (least, most float64, known bool) {
	value := s.Editor.Facts.Constant(scales)
	if value == nil || value.Len() == 0 {
		return 0, 0, false
	}
	list, err := value.Float64s()
	if err != nil {
		return 0, 0, false
	}
	return slices.Min(list), slices.Max(list), true
}

func resizeAsUpsample(s *site) error {
	if least, _, known := s.scaleRange(s.In(1)); !known || least < 1 {
		return s.needs("a scale that may be below 1")
	}
	return renamed("Upsample")(s)
}

// nearestMode names the rounding of opset 10: down when enlarging, and up when shrinking.
func nearestMode(least, most float64) (mode string, ok bool) {
	if least < 1 {
		return "ceil", most <= 1
	}
	return "floor", true
}

func (s *site) noFloats() *graph.Value { return s.Const(tensorvalue.Vector[float32]()) }

func upsampleAsResize(s *site) error {
	s.enlarges[s.Node] = true
	return renamed("Resize")(s)
}

// resizeWithModes spells out what opset 10 does, which is not the later default.
func resizeWithModes(s *site) error {
	x, scales := s.In(0), s.In(1)
	s.SetAttrs(graph.StringAttr(coordinates, "asymmetric"))
	if s.Text("mode") == "nearest" {
		mode, ok := "floor", s.enlarges[s.Node]
		if least, most, known := s.scaleRange(scales); known {
			mode, ok = nearestMode(least, most)
		}
		if !ok {
			x, scales, mode = s.enlarged(), s.Known(s.By("Min", scales, 1)), "ceil"
		}
		s.SetAttrs(graph.StringAttr("nearest_mode", mode))
	}
	s.Editor.SetInputs(s.Node, x, s.noFloats(), scales)
	return nil
}

// enlarged resizes a nearest Resize's input along the axes that grow, and leaves those that shrink.
func (s *site) enlarged() *graph.Value {
	x, scales := s.In(0), s.In(1)
	resize := func(x, scales *graph.Value) *graph.Value {
		y := s.With(graph.StringAttr("mode", "nearest")).Op("Resize", x, s.Known(scales))
		s.enlarges[y.Producer()] = true
		return y
	}
	one := s.Number(scales, 1)
	y := resize(x, s.Op("Max", scales, one))
	for axis, d := range s.Editor.Dims(x) {
		if sym.Less(d, s.Fact(y).Dim(axis)) {
			return y
		}
	}
	if _, most, known := s.scaleRange(scales); known && most >= 2 {
		return y
	}
	// ONNX Runtime merely copies if no dim changes, even by a scale above 1. So the other axes are doubled for a while.
	shrinks := s.Op("Less", scales, one)
	y = resize(x, s.Op("Where", shrinks, s.Number(scales, 2), scales))
	return resize(y, s.Op("Where", shrinks, s.Number(scales, 0.5), one))
}

// resizeWithoutModes succeeds where the node does what opset 10 does.
func resizeWithoutModes(s *site) error {
	r, err := ops.ResizeOf(s.Node, s.Editor.Facts, max(s.Rank(), 0))
	if err != nil {
		return s.needs("a size or scale that is not constant")
	}
	scales := r.Scales
	if r.Sizes != nil {
		dims, fixed := s.Fact(s.In(0)).Static()
		if !fixed {
			return s.needs("sizes for an input whose shape is not fixed")
		}
		_, scales = r.Output(dims)
		if back, _ := (&ops.Resize{Axes: r.Axes, Scales: scales}).Output(dims); !slices.Equal(back, r.Sizes) {
			return s.needs("a size that no scale gives")
		}
	}
	if len(scales) == 0 || !actsAsOpset10(r, scales) {
		return s.needs("mode %s with %s coordinates", r.Mode, r.Coordinates)
	}
	s.DropAttrs(coordinates, "nearest_mode", "cubic_coeff_a", "exclude_outside", "extrapolation_value")
	s.Editor.SetInputs(s.Node, s.In(0), s.Const(tensorvalue.Vector(scales...)))
	return nil
}

func actsAsOpset10(r ops.Resize, scales []float32) bool {
	if r.Mode != "nearest" {
		return r.Mode == "linear" && r.Coordinates == "asymmetric"
	}
	if r.Coordinates == "asymmetric" {
		mode, ok := nearestMode(float64(slices.Min(scales)), float64(slices.Max(scales)))
		return ok && mode == r.Nearest
	}
	// By a whole factor, rounding from pixel centres repeats each element too.
	whole := !slices.ContainsFunc(scales, func(scale float32) bool { return scale != float32(int64(scale)) })
	return whole && (r.Coordinates == "half_pixel" || r.Coordinates == "pytorch_half_pixel") && strings.HasPrefix(r.Nearest, "round")
}

func (s *site) isEmpty(v *graph.Value) bool { return s.Fact(v).Count().Is(0) }

func resizeWithOptionalInputs(s *site) error {
	if s.Text(coordinates) == "tf_half_pixel_for_nn" {
		if s.Text("mode") != "nearest" || s.Text("nearest_mode") != "floor" {
			return s.needs("tf_half_pixel_for_nn")
		}
		s.SetAttrs(graph.StringAttr(coordinates, "half_pixel"), graph.StringAttr("nearest_mode", "round_prefer_ceil"))
	}
	for i := 1; i <= 2; i++ {
		if s.isEmpty(s.In(i)) {
			s.Editor.SetInput(s.Node, i, nil)
		}
	}
	return nil
}

func resizeWithRequiredInputs(s *site) error {
	for i := 1; i <= 2; i++ {
		if s.In(i) == nil {
			s.Editor.SetInput(s.Node, i, s.noFloats())
		}
	}
	return nil
}

func resizeAllAxes(s *site) error {
	const roi, scales, sizes = 1, 2, 3
	given := func(i int) bool { return s.In(i) != nil && !s.isEmpty(s.In(i)) }
	if !given(sizes) {
		s.DropAttrs("keep_aspect_ratio_policy")
	}
	if s.Text("mode") == "nearest" {
		s.DropAttrs("antialias") // which filters only the other modes
	}
	if !ops.Has(s.Node, "axes") || s.Text("keep_aspect_ratio_policy") != "stretch" {
		return nil
	}
	axes, err := s.constantAxes()
	if err != nil {
		return err
	}
	ones := slices.Repeat([]float32{1}, s.Rank())
	if given(roi) {
		whole := s.Const(tensorvalue.Vector(append(make([]float32, len(ones)), ones...)...))
		s.Editor.SetInput(s.Node, roi, s.spread(s.In(roi), s.As(whole, s.Editor.Elem(s.In(roi))), 2, axes))
	}
	if given(scales) {
		s.Editor.SetInput(s.Node, scales, s.spread(s.In(scales), s.Const(tensorvalue.Vector(ones...)), 1, axes))
	}
	if given(sizes) {
		s.Editor.SetInput(s.Node, sizes, s.spread(s.In(sizes), s.Op("Shape", s.In(0)), 1, axes))
	}
	s.DropAttrs("axes")
	return nil
}

func resizeWithoutSymmetry(s *site) error {
	if s.Text(coordinates) == "half_pixel_symmetric" {
		return s.needs("half_pixel_symmetric")
	}
	return nil
}

func roiAlignWithMode(s *site) error {
	s.SetAttrs(graph.StringAttr(coordinates, "output_half_pixel"))
	return nil
}

func roiAlignWithoutMode(s *site) error {
	if s.Text(coordinates) != "output_half_pixel" {
		// Shifting the regions is not enough: the old operator makes each at least one pixel wide.
		return s.needs("half_pixel, which allows regions below one pixel,")
	}
	s.DropAttrs(coordinates)
	return nil
}
