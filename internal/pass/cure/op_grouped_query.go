package cure

import (
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/lower"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The inputs of a GroupQueryAttention, after the query, key and value.
const (
	groupedPastKey = 3 + iota
	groupedPastValue
	groupedLastKeys // the index of each sequence's last key
	groupedTotal
	groupedCos
	groupedSin
	groupedPositions
	groupedBias
	groupedInputs // those from here on have no equivalent
)

// A groupedQuery is a GroupQueryAttention of fixed sizes. Its cache has room for as many keys as it gives out.
type groupedQuery struct {
	site
	batch, tokens, heads, groups, headSize, room int64
	// places holds, as int32[batch, tokens], where in the cache each new token goes.
	places *graph.Value
	padded bool // it is a first prompt, whose end may be padding
}

func expandGroupedQuery(s site) error {
	g, err := newGroupedQuery(s)
	if err != nil {
		return err
	}
	queries, keys := g.part(0, 0, g.heads), g.part(1, g.heads, g.groups)
	if s.Int("do_rotary") != 0 {
		half, fixed := s.Size(s.In(groupedCos), 1)
		if !fixed || 2*half > g.headSize || !s.Editor.SameShape(s.In(groupedCos), s.In(groupedSin)) || s.In(groupedPositions) != nil {
			return errors.New("it takes its positions as an input, or lacks two tables of one fixed shape")
		}
		r := lower.Rotation{Cos: s.In(groupedCos), Sin: s.In(groupedSin), Half: half, Size: g.headSize, TokenAxis: 2, Interleaved: s.Int("rotary_interleaved") != 0}
		queries, keys = r.Of(s.Builder, queries, g.places), r.Of(s.Builder, keys, g.places)
	}
	keys = g.cached(s.In(groupedPastKey), keys)
	values := g.cached(s.In(groupedPastValue), g.part(2, g.heads+g.groups, g.groups))
	return s.Replace(g.attend(queries, keys, values), keys, values)
}

func newGroupedQuery(s site) (*groupedQuery, error) {
	given := func(v *graph.Value) bool { return v != nil }
	if extras := s.Node.Inputs()[min(len(s.Node.Inputs()), groupedInputs):]; slices.ContainsFunc(extras, given) || s.Int("smooth_softmax") > 0 || s.Int("sliding_window_cache") != 0 {
		return nil, errors.New("it has a sink, a norm, or a cache that is quantized or slides")
	}
	if given(s.In(1)) != given(s.In(2)) || given(s.In(groupedPastKey)) != given(s.In(groupedPastValue)) {
		return nil, errors.New("it has keys without values, or values without keys")
	}
	dims, fixed := s.Sizes(s.Node.Output(0), 0)
	total, known := s.Editor.Facts.Ints(s.In(groupedTotal))
	past, fixedPast := s.Fact(s.In(groupedPastKey)).Dim(2).Int()
	g := &groupedQuery{site: s, heads: s.Int("num_heads"), groups: s.Int("kv_num_heads")}
	if length := s.In(groupedTotal); length != nil && length.IsInput() && !known {
		return nil, errors.New("it needs a constant total_sequence_length, and that is an input")
	}
	if !fixed || len(dims) != 3 || !known || len(total) != 1 || !fixedPast && s.In(groupedPastKey) != nil {
		return nil, ErrNotFixed
	}
	g.batch, g.tokens, g.room = dims[0], dims[1], max(total[0], past)
	if g.groups < 1 || g.heads < 1 || g.heads%g.groups != 0 || g.room < g.tokens || g.room > maxTable/g.tokens {
		return nil, errTooLarge
	}
	if width, _ := s.Size(s.In(groupedBias), 3); s.In(groupedBias) != nil && width != g.room {
		return nil, errors.New("its bias is not as long as its cache")
	}
	g.headSize, g.places = dims[2]/g.heads, s.Reshape(s.counting(tensorvalue.Int32, g.tokens, 0), 1, g.tokens)
	if g.padded = total[0] <= g.tokens; !g.padded {
		g.places = s.Op("Add", g.places, s.By("Sub", s.Reshape(s.In(groupedLastKeys), g.batch, 1), float64(g.tokens-1)))
	}
	return g, nil
}

// part returns the query, key or value as [batch, count, tokens, size]. If they are packed, it begins at that head.
func (g *groupedQuery) part(input int, first, count int64) *graph.Value {
	x := g.In(input)
	if g.In(1) == nil {
		x = g.Cut(g.In(0), 2, first*g.headSize, (first+count)*g.headSize)
	}
	return g.Transpose(g.Reshape(x, g.batch, g.tokens, count, g.headSize), 0, 2, 1, 3)
}

// cached returns the past, which may be nil, up to the first new token, then the new ones, and then zeros.
func (g *groupedQuery) cached(past, fresh *graph.Value) *graph.Value {
	if g.room == g.tokens {
		return fresh
	}
	// Which new token belongs in each slot, as [batch, 1, room, 1]; it is negative for those of the past.
	token := g.Op("Sub", g.counting(tensorvalue.Int32, g.room, 1), g.Reshape(g.Cut(g.places, 1, 0, 1), -1, 1, 1, 1))
	placed := fresh
	if g.tokens > 1 {
		firsts := g.Table(tensorvalue.Int32, []int64{g.batch, g.groups, 1}, func(i int64) float64 { return float64(i * g.tokens) })
		rows := g.Op("Add", g.Reshape(g.Clip(token, 0, float64(g.tokens-1)), -1, 1, g.room), firsts)
		placed = g.Op("Gather", g.Reshape(fresh, -1, g.headSize), rows)
	}
	placed = g.Op("Where", g.By("Less", token, float64(g.tokens)), placed, g.Number(fresh, 0))
	length, filled := g.Size(past, 2)
	if !filled {
		past = g.Number(fresh, 0)
	} else if length < g.room {
		past = g.Concat(2, past, g.Op("Expand", g.Number(fresh, 0), g.Ints(g.batch, g.groups, g.room-length, g.headSize)))
	}
	return g.Op("Where", g.By("Less", token, 0), past, placed)
}

// attend stacks the queries of each group, so that its keys and values need no copies.
func (g *groupedQuery) attend(queries, keys, values *graph.Value) *graph.Value {
	stacked := func(x *graph.Value, width int64) *graph.Value {
		return g.Reshape(x, g.batch, g.groups, g.heads/g.groups*g.tokens, width)
	}
	scores := g.Reshape(g.scores(stacked(queries, g.headSize), keys), g.batch, g.heads, g.tokens, g.room)
	if limit := g.Float("softcap"); limit > 0 {
		scores = g.By("Mul", g.Op("Tanh", g.By("Div", scores, limit)), limit)
	}
	seen, mayBeBlind := g.visible()
	if bias := g.Wide(g.In(groupedBias)); bias != nil {
		scores, mayBeBlind = g.Op("Add", scores, bias), true
		seen = g.Op("And", seen, g.Op("Not", g.By("Less", bias, -math.MaxFloat32)))
	}
	weights := g.OnAxis(3).Op("Softmax", g.Op("Where", seen, scores, g.Number(scores, math.Inf(-1))))
	if mayBeBlind {
		weights = g.Op("Where", seen, weights, g.Number(weights, 0))
	}
	if g.padded { // a weight of 0 would not hide an infinity in the padding
		values = g.Op("Where", g.Op("LessOrEqual", g.counting(tensorvalue.Int32, g.room, 1), g.lastKeys()), values, g.Number(values, 0))
	}
	y := g.Reshape(g.Op("MatMul", stacked(g.converted(weights, g.Elem()), g.room), values), g.batch, g.heads, g.tokens, g.headSize)
	return g.Reshape(g.Transpose(y, 0, 2, 1, 3), g.batch, g.tokens, g.heads*g.headSize)
}

func (g *groupedQuery) lastKeys() *graph.Value {
	return g.Reshape(g.In(groupedLastKeys), g.batch, 1, 1, 1)
}

// visible tells, as [batch, 1, tokens, room], which keys each query sees. In a window, padding may see none.
func (g *groupedQuery) visible() (seen *graph.Value, windowed bool) {
	slots, places := g.counting(tensorvalue.Int32, g.room, 0), g.Reshape(g.places, -1, 1, g.tokens, 1)
	seen = g.Op("And", g.Op("LessOrEqual", slots, places), g.Op("LessOrEqual", slots, g.lastKeys()))
	window := g.Int("local_window_size")
	if window < 1 || window >= g.room {
		return seen, false
	}
	return g.Op("And", seen, g.Op("Greater", slots, g.By("Sub", places, float64(window)))), true
}
