package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// denseExperts is maskAsWhere for a provider that would otherwise leave the experts' MACs to the CPU.
var denseExperts = &Cure{
	Rule: edit.Rule{
		Name:  "dense-experts",
		Doc:   "compute each expert for all tokens, and keep the results of those that chose it",
		Ops:   []string{"NonZero"},
		Cures: []string{reason.DataDependent},
	},
	Costly:  true,
	Careful: true,
	Suits:   routes,
	Whole: func(e *edit.Editor, c Case) (Outcome, error) {
		if !slices.ContainsFunc(slices.Collect(e.Model.Graph().Nodes()), routes) {
			return Outcome{}, nil
		}
		o, err := computeAllRows(e, c)
		o.Notes = []string{"every expert now works on every token, so the MACs are those of a dense model with as many weights"}
		return o, err
	},
}

// routes reports whether n selects rows that are multiplied by weights, and then put back.
func routes(n *graph.Node) bool {
	work := selectedWork(n)
	multiplies := func(n *graph.Node) bool { return ops.IsWeighted(n) || n.Op() == "MatMulNBits" }
	return slices.ContainsFunc(work, isScatter) && slices.ContainsFunc(work, multiplies)
}

// A layout tells how a mask's elements form tokens, each with a slot for every choice that it may make.
type layout struct {
	tokens, slots int64
	slotsFirst    bool
}

// A byToken is a gather or a scatter that is indexed by the coordinates of the token alone.
type byToken struct {
	node *graph.Node
	layout
}

// coordinates returns the axes of the mask whose coordinates v holds for each selected row, or nil.
// A single one may be repeated along the other axes of v.
func (s *selection) coordinates(v *graph.Value) []int {
	n := v.Producer()
	if n == s.nonZero {
		return ops.Span(0, len(s.dims))
	} else if n == nil || len(s.axesOf(v)) != 1 || s.e.Dims(v)[s.axesOf(v)[0]] != s.length || !s.e.Sound(n) {
		return nil
	}
	from := s.coordinates(n.Input(0))
	switch {
	case from == nil:
	case ops.IsReshape(n) && (len(from) == 1 || s.reshapesInOrder(n.Input(0), v)), n.Is("Identity"), n.Is("Expand") && len(from) == 1:
		return from
	case n.Is("Cast") && (s.e.Elem(v) == tensorvalue.Int64 || s.e.Elem(v) == tensorvalue.Int32):
		return from
	case s.e.Rank(n.Input(0)) != 2:
	case n.Is("Transpose"):
		return from
	case s.e.Dims(n.Input(0))[1-s.axesOf(n.Input(0))[0]].Is(int64(len(from))):
		return lists.Pick(from, picked(s.e, v, 1-s.axesOf(n.Input(0))[0], int64(len(from))))
	}
	return nil
}

// picked returns the places along one axis of a matrix from which v is taken, if it has all of the other axis.
func picked(e *edit.Editor, v *graph.Value, axis int, size int64) (places []int64) {
	n := v.Producer()
	at, _ := ops.AxisOf(n, 2)
	switch {
	case n.Is("Gather") && at == axis:
		indices, _ := e.Facts.Ints(n.Input(1))
		places = lists.Map(indices, func(i int64) int64 { return (i%size + size) % size })
	case n.Is("Split") && at == axis:
		if sizes, err := ops.SplitOf(n, e.Facts, size); err == nil {
			var start int64
			for _, before := range sizes[:v.Index()] {
				start += before
			}
			places = lists.Convert[int64](ops.Span(int(start), int(start+sizes[v.Index()])))
		}
	case n.Is("Slice"):
		if s, err := ops.SliceOf(n, e.Facts, 2); err == nil && slices.Equal(s.Axes, []int{axis}) && s.Steps[0] == 1 {
			r := s.Ranges([]int64{size, size})[axis]
			places = lists.Convert[int64](ops.Span(int(r.Start), int(r.Start+r.Len)))
		}
	}
	return places
}

// tokensOf returns the layout in which the index of a gather or a scatter names a token of its data.
func (s *selection) tokensOf(n *graph.Node) (l layout, ok bool) {
	data, fixed := s.e.Facts.Of(n.Input(0)).Static()
	index, axes := n.Input(1), s.coordinates(n.Input(1))
	if !fixed || len(axes) == 0 {
		return l, false
	}
	switch axis, err := ops.AxisOf(n, len(data)); {
	case n.Is("GatherND", "ScatterND"):
		ok = s.e.Rank(index) == 2 && s.e.Dims(index)[1].Is(int64(len(axes))) && s.e.Dims(index)[0] == s.length && ops.Int(n, "batch_dims") == 0
	case err != nil || len(axes) > 1:
	case n.Is("Gather"):
		data, ok = data[axis:], s.e.Facts.Of(index).Count() == s.length
	case n.Is("ScatterElements"):
		ok = axis == 0 && edit.SameDims(s.e.Dims(index)[1:], s.e.Dims(n.Input(0))[1:])
	}
	first, sizes := axes[0], lists.Pick(s.dims, axes)
	ok = ok && slices.Equal(axes, ops.Span(first, first+len(axes))) && (first == 0 || first+len(axes) == len(s.dims))
	ok = ok && len(data) >= len(sizes) && slices.Equal(data[:len(sizes)], sizes)
	return layout{ops.Product(sizes), s.size / ops.Product(sizes), first > 0}, ok
}

// noteReturn files a scatter that writes or adds each row to its token, and reports whether n is one.
func (s *selection) noteReturn(n *graph.Node) bool {
	l, ok := s.tokensOf(n)
	if ok = ok && s.e.Elem(n.Input(0)) != tensorvalue.Bool; ok {
		s.returns = append(s.returns, byToken{n, l})
	}
	return ok
}

// giveBack replaces a scatter by arithmetic on whole tensors. Of two slots of a token that overwrite it, the later wins.
func (s *selection) giveBack(r byToken, rows *graph.Value) {
	n, b := r.node, s.e.At(r.node)
	dims, _ := s.e.Facts.Of(n.Input(0)).Static()
	grid, axis := []int64{r.tokens, r.slots}, 1
	if r.slotsFirst {
		grid, axis = []int64{r.slots, r.tokens}, 0
	}
	y := b.Reshape(n.Input(0), r.tokens, ops.Product(dims)/r.tokens)
	chosen, updates := b.Reshape(rows, grid[0], grid[1], 1), b.Reshape(n.Input(2), grid[0], grid[1], ops.Product(dims)/r.tokens)
	if ops.String(n, "reduction") == "add" {
		y = b.Op("Add", y, b.With(graph.IntAttr("keepdims", 0)).Along("ReduceSum", b.Op("Where", chosen, updates, b.Number(y, 0)), axis))
	} else {
		for slot := range r.slots {
			part := func(v *graph.Value) *graph.Value { return b.Reshape(b.Pick(v, axis, []int64{slot}), r.tokens, -1) }
			y = b.Op("Where", part(chosen), part(updates), y)
		}
	}
	s.e.Replace(n.Output(0), b.Reshape(y, dims...))
}

// tokenTakes returns the gathers that fetch a row for each token, in one layout.
func (s *selection) tokenTakes() (takes []byToken) {
	for n := range s.e.Model.Graph().Nodes() {
		if n.Is("Gather", "GatherND") && s.isPadded(n.Input(1)) && !slices.Contains(s.takes, n) {
			if l, ok := s.tokensOf(n); ok && (takes == nil || takes[0].layout == l) {
				takes = append(takes, byToken{n, l})
			}
		}
	}
	return takes
}

// computeOncePerToken gives what depends on the token alone a row for each token, and repeats that for the slots.
func (s *selection) computeOncePerToken(takes []byToken) {
	if len(takes) == 0 {
		return
	}
	e, l := s.e, takes[0].layout
	short := map[*graph.Value]*graph.Value{}
	var shortened []*graph.Value
	for _, n := range slices.Collect(e.Model.Graph().Nodes()) {
		v := n.Output(0)
		dims, known := s.allAt(e.Dims(v), l.tokens)
		if !known || len(s.axesOf(v)) != 1 || len(n.Outputs()) > 1 {
			continue
		}
		if slices.Contains(takes, byToken{n, l}) {
			short[v] = e.At(n).Reshape(n.Input(0), dims...)
		} else if inputs := s.shortInputs(n, short, l.tokens); inputs == nil {
			continue
		} else if ops.IsReshape(n) {
			short[v] = e.At(n).Reshape(inputs[0], dims...)
		} else {
			short[v] = e.At(n).Like(n, inputs...)
		}
		shortened = append(shortened, v)
	}
	for _, v := range shortened {
		b, axis := e.At(v.Producer()), s.axesOf(v)[0]
		dims, _ := s.allAt(e.Dims(v), l.tokens)
		wide := short[v]
		if l.slots > 1 {
			outer := ops.Product(dims[:axis])
			if !l.slotsFirst {
				outer *= l.tokens
			}
			inner := ops.Product(dims) / outer
			wide = b.Op("Expand", b.Reshape(wide, outer, 1, inner), b.Ints(outer, l.slots, inner))
			wide = b.Reshape(wide, lists.With(dims, axis, s.size)...)
		}
		e.ReplaceUses(v, wide)
	}
}

// shortInputs returns what n reads if it has a row for each token, or nil if it needs more than the token.
func (s *selection) shortInputs(n *graph.Node, short map[*graph.Value]*graph.Value, tokens int64) []*graph.Value {
	guarded := func(g guard) bool { return g.Node == n }
	if ops.IsRandom(n) || isScatter(n) || slices.ContainsFunc(s.guards, guarded) || !slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return short[v] != nil }) {
		return nil
	}
	inputs := slices.Clone(n.Inputs())
	for i, v := range inputs {
		if short[v] != nil {
			inputs[i] = short[v]
		} else if sizes, known := s.allAt(s.e.Facts.Of(v).Elements, tokens); s.holdsLength(v) && known {
			inputs[i] = s.e.At(n).Ints(sizes...)
		} else if s.isPadded(v) || s.holdsLength(v) {
			return nil
		}
	}
	return inputs
}
