package opset

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// gridSampleModes renames the modes. Before opset 20 the operator takes only images.
func gridSampleModes(s *site) error {
	mode := strings.TrimPrefix(s.Text("mode"), "bi")
	if s.down() && s.Rank() >= 0 && s.Rank() != 4 {
		return gridSample(s)
	}
	if s.down() && mode != "nearest" {
		mode = "bi" + mode
	}
	s.SetAttrs(graph.StringAttr("mode", mode))
	return nil
}

// A tap is one pixel along one axis that a sample reads, as an offset into the flattened image
// and a weight, which is nil for the nearest pixel.
type tap struct{ offset, weight *graph.Value }

// gridSample gathers the pixels around each point from the flattened image, and weighs them.
func gridSample(s *site) error {
	x, grid, spatial := s.In(0), s.In(1), s.Rank()-2
	switch {
	case spatial < 1:
		return edit.ErrNoRank
	case !s.Elem().IsFloat() || !s.Editor.Elem(grid).IsFloat() || spatial > 4:
		return s.needs("GridSample of this type or rank")
	case sym.Product(s.Editor.Dims(x)[2:]...).Is(0):
		return s.needs("GridSample of an image without pixels")
	}
	image, inImage, inGrid := x, ops.Span(2, 2+spatial), ops.Span(1, 1+spatial)
	if s.Text("padding_mode") == "zeros" { // a weight of 0 would not do, as the pixel at the edge may be infinite
		margin := append([]int64{0, 0}, slices.Repeat([]int64{1}, spatial)...)
		image = s.With(graph.IntsAttr("pads", slices.Concat(margin, margin)...)).Op("Pad", x)
	}
	points := s.reshape(s.inReals(grid), s.DimsAt(grid, 0), s.Ints(1), s.Count(grid, inGrid...), s.Ints(int64(spatial)))
	var corners []tap
	for axis := range spatial {
		// The grid lists the last axis first.
		place := s.OnAxis(3).Op("Gather", points, s.Integer(int64(spatial-1-axis)))
		corners = s.cross(corners, s.taps(place, s.As(s.Dim(x, 2+axis), s.Editor.Elem(points))), s.Dim(image, 2+axis))
	}
	pixels, each := s.reshape(image, s.DimsAt(x, 0, 1), s.Count(image, inImage...)), s.Known(s.Concat(0, s.Ints(1), s.DimsAt(x, 1), s.Ints(1)))
	var sum *graph.Value
	for _, corner := range corners {
		term := s.OnAxis(2).Op("GatherElements", pixels, s.Op("Expand", corner.offset, each))
		if corner.weight != nil {
			term = s.Op("Mul", term, s.As(corner.weight, s.Elem()))
		}
		sum = s.Chain("Add", sum, term)
	}
	return s.replace(s.reshape(sum, s.DimsAt(sum, 0, 1), s.DimsAt(grid, inGrid...)))
}

// cross combines the taps of the axes so far with those of one more, of that size.
func (s *site) cross(outer, inner []tap, size *graph.Value) (all []tap) {
	if outer == nil {
		return inner
	}
	for _, a := range outer {
		row := s.Op("Mul", a.offset, size)
		for _, b := range inner {
			both := tap{offset: s.Op("Add", row, b.offset)}
			if a.weight != nil {
				both.weight = s.Op("Mul", a.weight, b.weight)
			}
			all = append(all, both)
		}
	}
	return all
}

// taps lists the pixels that a place from -1 to 1 reads along an axis of that size.
func (s *site) taps(place, size *graph.Value) (list []tap) {
	number := func(value float64) *graph.Value { return s.Number(size, value) }
	last := s.Known(s.Op("Sub", size, number(1)))
	low, span := number(-0.5), size
	if s.Int("align_corners") != 0 {
		low, span = number(0), last
	}
	place = s.Op("Add", s.Op("Mul", s.Op("Add", place, number(1)), s.Known(s.Op("Div", span, number(2)))), low)
	// ONNX Runtime takes the first edge for a place that is no number, or too far for an index.
	place = s.Op("Where", s.Op("Less", s.Op("Abs", place), number(1<<62)), place, low)
	base, weights, first := s.Op("Floor", place), []*graph.Value{nil}, 0
	switch mode, t := s.Text("mode"), s.Op("Sub", place, base); {
	case mode == "nearest":
		base = s.Op("Round", place)
	case strings.HasSuffix(mode, "cubic"):
		weights, first = s.cubicWeights(s.Op("Sub", number(1), t), t), -1
	default:
		weights = []*graph.Value{s.Op("Sub", s.Op("Add", base, number(1)), place), t}
	}
	if s.Text("padding_mode") == "zeros" { // the image has a margin then
		first, last = first+1, s.Known(s.Op("Add", last, number(2)))
	}
	for i, weight := range weights {
		pixel := base
		if first+i != 0 {
			pixel = s.Op("Add", base, number(float64(first+i)))
		}
		if s.Text("padding_mode") == "reflection" {
			pixel = s.reflect(pixel, low, span)
		}
		list = append(list, tap{s.Cast(s.Op("Min", s.Op("Relu", pixel), last), tensorvalue.Int64), weight})
	}
	return list
}

// reflect folds a pixel into the range that starts at low and is span long. It measures
// from the nearer edge, as ONNX Runtime does, so that a far pixel is rounded alike.
func (s *site) reflect(pixel, low, span *graph.Value) *graph.Value {
	high, half := s.Known(s.Op("Add", low, span)), s.Number(span, 0.5)
	above := s.Op("Greater", pixel, high)
	distance := s.Op("Abs", s.Op("Sub", pixel, s.Op("Where", above, high, low)))
	folds := s.Op("Floor", s.Op("Div", distance, s.Known(s.By("Max", span, 1))))
	rest, pairs := s.Op("Sub", distance, s.Op("Mul", folds, span)), s.Op("Mul", folds, half)
	odd := s.Op("Greater", pairs, s.Op("Floor", pairs))
	up, down := s.Op("Add", low, rest), s.Op("Sub", high, rest)
	return s.Op("Where", above, s.Op("Where", odd, up, down), s.Op("Where", odd, down, up))
}

// cubicWeights gives Keys' four weights for a place that is t past the second pixel and u before the third.
func (s *site) cubicWeights(u, t *graph.Value) []*graph.Value {
	const a = -0.75
	near := func(d *graph.Value) *graph.Value {
		slope := s.Op("Sub", s.Op("Mul", d, s.Number(d, a+2)), s.Number(d, a+3))
		return s.Op("Add", s.Op("Mul", slope, s.Op("Mul", d, d)), s.Number(d, 1))
	}
	far := s.Op("Mul", s.Op("Mul", t, u), s.Number(t, a))
	return []*graph.Value{s.Op("Mul", far, u), near(t), near(u), s.Op("Mul", far, t)}
}

// affineGrid adds up the columns of theta, each weighted by the places along one axis.
func affineGrid(s *site) error {
	theta, spatial := s.In(0), s.Editor.Rank(s.Node.Output(0))-2
	if spatial < 1 || !s.Elem().Valid() {
		return edit.ErrNoRank
	}
	pick := func(x *graph.Value, axis int64, index int) *graph.Value {
		return s.Known(s.With(graph.IntAttr("axis", axis)).Op("Gather", x, s.Integer(int64(index))))
	}
	column := func(i int) *graph.Value { return s.Unsqueeze(pick(theta, 2, i), ops.Span(1, 1+spatial)...) }
	number := func(value float64) *graph.Value { return s.Scalar(tensorvalue.Float32, value) }
	grid := column(spatial)
	for axis := range spatial {
		size := s.As(pick(s.In(1), 0, 2+axis), tensorvalue.Float32)
		pixels := s.Op("Range", number(0), size, number(1))
		end := s.Op("Sub", size, number(0.5))
		if s.Int("align_corners") != 0 {
			end = s.Op("Sub", size, number(1))
			size = s.Op("Max", end, number(1))
		}
		// The places count back from 1, which is where ONNX Runtime puts a single aligned pixel.
		places := s.Op("Add", s.Op("Mul", s.Op("Sub", pixels, s.Known(end)), s.Known(s.Op("Div", number(2), size))), number(1))
		places = s.Known(s.Unsqueeze(s.As(places, s.Elem()), ops.Span(1, 1+spatial-axis)...))
		grid = s.Op("Add", grid, s.Op("Mul", places, column(spatial-1-axis)))
	}
	return s.replace(grid)
}
