package opset

import (
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// gridSampleModes renames the modes. Before opset 20 the operator takes only images.
func gridSampleModes(s *site) error {
	mode := strings.TrimPrefix(s.text("mode"), "bi")
	if s.down() && s.rank() >= 0 && s.rank() != 4 {
		return gridSample(s)
	}
	if s.down() && mode != "nearest" {
		mode = "bi" + mode
	}
	s.set(graph.StringAttr("mode", mode))
	return nil
}

// A tap is one pixel along one axis that a sample reads, as an offset into the flattened image and a weight.
type tap struct{ offset, weight *graph.Value }

// gridSample gathers the pixels around each point from the flattened image, and weighs them.
func gridSample(s *site) error {
	x, grid, spatial := s.in(0), s.in(1), s.rank()-2
	switch {
	case spatial < 1:
		return errRank
	case !s.elem().IsFloat() || !s.e.Elem(grid).IsFloat() || spatial > 4:
		return s.needs("GridSample of this type or rank")
	case s.e.Facts.Of(x).Count().Is(0):
		return s.needs("GridSample of an empty image")
	}
	points := s.Reshape(s.as(grid, tensorvalue.Float32), 0, 1, -1, int64(spatial))
	var corners []tap
	for axis := range spatial {
		size := s.dim(x, 2+axis)
		// The grid lists the last axis first.
		place := s.With(graph.IntAttr("axis", 3)).Op("Gather", points, s.number(size, float64(spatial-1-axis)))
		corners = s.cross(corners, s.taps(place, s.as(size, tensorvalue.Float32)), size)
	}
	pixels, each := s.Reshape(x, 0, 0, -1), s.known(s.Concat(0, s.Ints(1), s.dims(x, 1), s.Ints(1)))
	var sum *graph.Value
	for _, corner := range corners {
		read := s.With(graph.IntAttr("axis", 2)).Op("GatherElements", pixels, s.Op("Expand", corner.offset, each))
		if term := s.Op("Mul", read, s.as(corner.weight, s.elem())); sum == nil {
			sum = term
		} else {
			sum = s.Op("Add", sum, term)
		}
	}
	return s.replace(s.reshape(sum, s.Ints(0, 0), s.dims(grid, ops.Span(1, 1+spatial)...)))
}

// cross combines the taps of the axes so far with those of one more, of that size.
func (s *site) cross(outer, inner []tap, size *graph.Value) (all []tap) {
	if outer == nil {
		return inner
	}
	for _, a := range outer {
		row := s.Op("Mul", a.offset, size)
		for _, b := range inner {
			all = append(all, tap{s.Op("Add", row, b.offset), s.Op("Mul", a.weight, b.weight)})
		}
	}
	return all
}

// taps lists the pixels that a place from -1 to 1 reads along an axis of that size.
func (s *site) taps(place, size *graph.Value) (list []tap) {
	number := func(value float64) *graph.Value { return s.number(size, value) }
	last := s.known(s.Op("Sub", size, number(1)))
	low, span := number(-0.5), size
	if s.int("align_corners") != 0 {
		low, span = number(0), last
	}
	place = s.Op("Add", s.Op("Mul", s.Op("Add", place, number(1)), s.known(s.Op("Div", span, number(2)))), low)
	var base *graph.Value
	weights := []*graph.Value{number(1)}
	if mode := s.text("mode"); mode == "nearest" {
		base = s.Op("Round", place)
	} else {
		base = s.Op("Floor", place)
		t := s.Op("Sub", place, base)
		if weights = []*graph.Value{s.Op("Sub", number(1), t), t}; strings.HasSuffix(mode, "cubic") {
			base, weights = s.Op("Sub", base, number(1)), s.cubicWeights(weights[0], t)
		}
	}
	for i, weight := range weights {
		pixel := base
		if i > 0 {
			pixel = s.Op("Add", base, number(float64(i)))
		}
		if s.text("padding_mode") == "reflection" {
			pixel = s.reflect(pixel, low, span)
		}
		inside := s.Op("Clip", pixel, number(0), last)
		if s.text("padding_mode") == "zeros" {
			weight = s.Op("Where", s.Op("Equal", inside, pixel), weight, number(0))
		}
		list = append(list, tap{s.Cast(inside, tensorvalue.Int64), weight})
	}
	return list
}

// reflect folds a pixel into the range that starts at low and is span long.
func (s *site) reflect(pixel, low, span *graph.Value) *graph.Value {
	period := s.known(s.Op("Max", s.Op("Add", span, span), s.number(span, 1)))
	phase := s.With(graph.IntAttr("fmod", 1)).Op("Mod", s.Op("Abs", s.Op("Sub", pixel, low)), period)
	return s.Op("Add", s.Op("Min", phase, s.Op("Sub", period, phase)), low)
}

// cubicWeights gives Keys' four weights for a place that is t past the second pixel and u before the third.
func (s *site) cubicWeights(u, t *graph.Value) []*graph.Value {
	const a = -0.75
	near := func(d *graph.Value) *graph.Value {
		slope := s.Op("Sub", s.Op("Mul", d, s.number(d, a+2)), s.number(d, a+3))
		return s.Op("Add", s.Op("Mul", slope, s.Op("Mul", d, d)), s.number(d, 1))
	}
	far := s.Op("Mul", s.Op("Mul", t, u), s.number(t, a))
	return []*graph.Value{s.Op("Mul", far, u), near(t), near(u), s.Op("Mul", far, t)}
}

// affineGrid adds up the columns of theta, each weighted by the places along one axis.
func affineGrid(s *site) error {
	theta, spatial := s.in(0), s.e.Rank(s.n.Output(0))-2
	if spatial < 1 || !s.elem().Valid() {
		return errRank
	}
	pick := func(x *graph.Value, axis int64, index int) *graph.Value {
		return s.known(s.With(graph.IntAttr("axis", axis)).Op("Gather", x, s.Scalar(tensorvalue.Int64, float64(index))))
	}
	column := func(i int) *graph.Value { return s.Unsqueeze(pick(theta, 2, i), ops.Span(1, 1+spatial)...) }
	number := func(value float64) *graph.Value { return s.Scalar(tensorvalue.Float32, value) }
	grid := column(spatial)
	for axis := range spatial {
		size := s.as(pick(s.in(1), 0, 2+axis), tensorvalue.Float32)
		pixels := s.Op("Range", number(0), size, number(1))
		if s.int("align_corners") != 0 {
			size = s.Op("Max", s.Op("Sub", size, number(1)), number(1))
		} else {
			pixels = s.Op("Add", pixels, number(0.5))
		}
		places := s.Op("Sub", s.Op("Mul", pixels, s.known(s.Op("Div", number(2), size))), number(1))
		places = s.known(s.Unsqueeze(s.as(places, s.elem()), ops.Span(1, 1+spatial-axis)...))
		grid = s.Op("Add", grid, s.Op("Mul", places, column(spatial-1-axis)))
	}
	return s.replace(grid)
}
