package opset

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func scatterWithoutExtremes(s *site) error {
	if reduction := s.Text("reduction"); reduction == "max" || reduction == "min" {
		return scatterByLoop(s)
	}
	return nil
}

// scatterByLoop applies the updates one slice at a time, since indices may
// repeat and the older operator can only overwrite.
func scatterByLoop(s *site) error {
	if !slices.Contains([]string{"add", "mul", "max", "min"}, s.Text("reduction")) {
		return nil
	}
	data, indices, updates := s.In(0), s.In(1), s.In(2)
	if s.Rank() < 1 || s.Editor.Rank(indices) < 1 || s.Editor.Rank(updates) < 0 || !s.Elem().Valid() {
		return edit.ErrNoRank
	}
	axis, gather, along := 0, "GatherND", []*graph.Attribute{}
	if s.Node.Is("ScatterElements") { // within one slice across the axis, no two updates meet
		var err error
		if axis, err = s.Axis(); err != nil {
			return err
		}
		gather, along = "GatherElements", append(along, graph.IntAttr("axis", int64(axis)))
	} else {
		batch := s.Editor.Rank(indices) - 1
		indices = s.OnAxis(batch).Op("Flatten", indices)
		updates = s.reshape(updates, s.DimsAt(indices, 0), s.DimsAt(updates, ops.Span(batch, max(batch, s.Editor.Rank(updates)))...))
	}
	across, one := graph.IntAttr("axis", int64(axis)), s.Ints(1)
	s.warn("its reduction is now a Loop over the updates, which is slow")
	return s.replace(s.loop(s.Dim(indices, axis), data, func(b edit.Builder, turn, total *graph.Value) (next, item *graph.Value) {
		slice := b.Op("Reshape", turn, one)
		where := b.With(across).Op("Gather", indices, slice)
		merged := s.combine(b, b.With(along...).Op(gather, total, where), b.With(across).Op("Gather", updates, slice))
		return b.With(along...).Op(s.Node.Op(), total, where, merged), nil
	}))
}

// combine applies a scatter's reduction. Unlike Max and Min, a scatter lets an update replace a NaN.
func (s *site) combine(b edit.Builder, old, update *graph.Value) *graph.Value {
	reduction := s.Text("reduction")
	switch {
	case s.Elem() == tensorvalue.Bool && (reduction == "add" || reduction == "max"):
		return b.Op("Or", old, update)
	case s.Elem() == tensorvalue.Bool:
		return b.Op("And", old, update)
	case reduction == "add":
		return b.Op("Add", old, update)
	case reduction == "mul":
		return b.Op("Mul", old, update)
	case reduction == "max":
		return b.Op("Where", b.Op("Greater", old, update), old, update)
	}
	return b.Op("Where", b.Op("Less", old, update), old, update)
}

// tensorScatter spells out the place of each element of the update along the axis.
func tensorScatter(s *site) error {
	cache, update := s.In(0), s.In(1)
	axis, err := s.Axis()
	if err != nil {
		return err
	}
	places := s.Reshape(s.indices(update, axis), s.column(axis)...)
	if starts := s.In(2); starts != nil {
		places = s.Op("Add", places, s.Reshape(starts, s.column(0)...))
	}
	if s.Text("mode") == "circular" {
		places = s.Op("Mod", places, s.Dim(cache, axis))
	}
	places = s.Op("Expand", places, s.Op("Shape", update))
	return s.replace(s.OnAxis(axis).Op("ScatterElements", cache, places, update))
}
