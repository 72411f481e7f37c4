package opset

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func scatterWithoutExtremes(s *site) error {
	if reduction := s.text("reduction"); reduction == "max" || reduction == "min" {
		return scatterByLoop(s)
	}
	return nil
}

// scatterByLoop applies the updates one slice at a time, since indices may
// repeat and the older operator can only overwrite.
func scatterByLoop(s *site) error {
	combine, reduces := map[string]string{"add": "Add", "mul": "Mul", "max": "Max", "min": "Min"}[s.text("reduction")]
	if !reduces {
		return nil
	}
	data, indices, updates := s.in(0), s.in(1), s.in(2)
	if s.rank() < 1 || s.e.Rank(indices) < 1 || !s.elem().Valid() {
		return errRank
	}
	axis, gather, along := 0, "GatherND", []*graph.Attribute{}
	if s.n.Is("ScatterElements") { // within one slice across the axis, no two updates meet
		var err error
		if axis, err = s.axis(); err != nil {
			return err
		}
		gather, along = "GatherElements", append(along, graph.IntAttr("axis", int64(axis)))
	} else {
		batch := s.e.Rank(indices) - 1
		indices = s.With(graph.IntAttr("axis", int64(batch))).Op("Flatten", indices)
		updates = s.reshape(updates, s.dims(indices, 0), s.Slice(s.Op("Shape", updates), []int64{int64(batch)}, []int64{math.MaxInt64}, []int{0}, nil))
	}
	m := s.e.Model
	body := m.NewGraph("scatter")
	turn := body.AddInput(m.FreshName("turn"), graph.TensorType(tensorvalue.Int64))
	going := body.AddInput(m.FreshName("going"), graph.TensorType(tensorvalue.Bool))
	total := body.AddInput(m.FreshName("total"), graph.Type{Kind: graph.TensorKind, Elem: s.elem()})
	add := func(op string, attrs []*graph.Attribute, inputs ...*graph.Value) *graph.Value {
		return body.AddNode(graph.NodeSpec{Op: op, Attrs: attrs, Inputs: inputs}).Output(0)
	}
	across, one := []*graph.Attribute{graph.IntAttr("axis", int64(axis))}, add("Reshape", nil, turn, s.Ints(1))
	where := add("Gather", across, indices, one)
	merged := add(combine, nil, add(gather, along, total, where), add("Gather", across, updates, one))
	for i, v := range []*graph.Value{add("Identity", nil, going), add(s.n.Op(), along, total, where, merged)} {
		v.SetType(body.Inputs()[1+i].Type())
		body.AddOutput(v)
	}
	s.warn("its reduction is now a Loop over the updates, which is slow")
	return s.replace(s.With(graph.GraphAttr("body", body)).Op("Loop", s.dim(indices, axis), s.Const(tensorvalue.Scalar(true)), data))
}

// tensorScatter spells out the place of each element of the update along the axis.
func tensorScatter(s *site) error {
	cache, update := s.in(0), s.in(1)
	axis, err := s.axis()
	if err != nil {
		return err
	}
	places := s.Reshape(s.indices(update, axis), s.column(axis)...)
	if starts := s.in(2); starts != nil {
		places = s.Op("Add", places, s.Reshape(starts, s.column(0)...))
	}
	if s.text("mode") == "circular" {
		places = s.Op("Mod", places, s.dim(cache, axis))
	}
	places = s.Op("Expand", places, s.Op("Shape", update))
	return s.replace(s.With(graph.IntAttr("axis", int64(axis))).Op("ScatterElements", cache, places, update))
}
